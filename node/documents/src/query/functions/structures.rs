//! Tests of type, and functions of arrays.

use table::document::Json::{self, *};

use super::{Arguments, Function, Outcome, function};

pub static ALL: &[Function] = &[
    function("IS_DEFINED", 1..=1, |it| Ok(it.value(0).is_defined().into())),
    function("IS_NULL", 1..=1, |it| Ok(matches!(it.value(0), Null).into())),
    function("IS_BOOL", 1..=1, |it| Ok(matches!(it.value(0), Bool(_)).into())),
    function("IS_NUMBER", 1..=1, |it| Ok(matches!(it.value(0), Number(_)).into())),
    function("IS_STRING", 1..=1, |it| Ok(matches!(it.value(0), String(_)).into())),
    function("IS_ARRAY", 1..=1, |it| Ok(matches!(it.value(0), Array(_)).into())),
    function("IS_OBJECT", 1..=1, |it| Ok(matches!(it.value(0), Object(_)).into())),
    function("IS_PRIMITIVE", 1..=1, |it| {
        Ok(matches!(it.value(0), Null | Bool(_) | Number(_) | String(_)).into())
    }),
    function("ARRAY_LENGTH", 1..=1, |it| Ok(it.array(0)?.len().into())),
    function("ARRAY_CONTAINS", 2..=3, contains),
    function("ARRAY_CONCAT", 2..=usize::MAX, |it| {
        let arrays: Vec<_> = (0..it.values.len()).map(|at| it.array(at)).collect::<Outcome<_>>()?;
        Ok(Json::array(arrays.concat()))
    }),
    function("ARRAY_SLICE", 2..=3, slice),
];

/// The third argument lets an object match one that has more members.
fn contains(arguments: &Arguments) -> Outcome {
    let (elements, sought, is_partial) =
        (arguments.array(0)?, arguments.value(1), arguments.flag(2)?);
    let is_match = |element: &Json| match (element, sought) {
        (Object(_), Object(members)) if is_partial => {
            members.iter().all(|(name, value)| element.get(name) == value)
        }
        _ => element == sought,
    };
    Ok(elements.iter().any(is_match).into())
}

/// A start below zero counts from the end.
fn slice(arguments: &Arguments) -> Outcome {
    let (elements, start) = (arguments.array(0)?, arguments.number(1)?.trunc());
    let start = if start < 0.0 { elements.len() as f64 + start } else { start };
    let length = if arguments.has(2) { arguments.size(2)? } else { usize::MAX };
    Ok(Json::array(elements.iter().skip(start as usize).take(length).cloned()))
}
