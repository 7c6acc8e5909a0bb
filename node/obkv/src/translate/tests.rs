use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use table::expr::Context;
use table::schema::{ColumnDefinition, Schema, TableDefinition};
use table::value::{ColumnType, Zone};

use super::*;

/// With the columns `n`, `s` and `at`.
fn table() -> Table {
    let columns =
        [("n", ColumnType::INT), ("s", ColumnType::varchar(9)), ("at", ColumnType::Timestamp(0))];
    let columns = columns.map(|(name, kind)| ColumnDefinition::new(name, kind)).into();
    let definition = TableDefinition { columns, ..Default::default() };
    let schema = Schema::new(definition, &Zone::utc(), &Zone::utc()).unwrap();
    let table = json!({
        "id": 1, "tenant": 1, "database": 1, "name": "t", "schema": schema, "tablets": [], "state": "Ready"
    });
    serde_json::from_value(table).unwrap()
}

/// Whether the filter takes the row `(2, "It's a:b", NULL)`. `F` is short for a comparison's name.
fn takes(filter: &str) -> Result<bool, ResultCode> {
    let text = filter.replace("F(", "TableCompareFilter(");
    let filter = filter::parse(&table(), text.as_bytes(), &Zone::utc()).map_err(|it| it.code)?;
    let row = [Value::Int(2), "It's a:b".into(), Value::Null];
    Ok(filter.is_none_or(|filter| {
        filter.check().unwrap();
        filter.accepts(&row, &Context::default()).unwrap()
    }))
}

#[test]
fn a_filter_compares_as_its_column_does() {
    for (filter, is_taken) in [
        (" ", true),
        ("F(<, 'n:10')", true),
        ("F(<=,'N:1')", false),
        ("tablecomparefilter ( >= , 'n:2' )", true),
        ("F(!=, 'n:9999999999')", true),
        ("F(=, 's:IT''S A:B  ')", true),
        ("F(IS, 'at:') && F(is_not, 's:ignored')", true),
        ("F(!=, 'at:2024-01-01 00:00:00') || F(=, 'at:2024-01-01 00:00:00')", false),
        ("F(=, 'n:2') || F(=, 'n:3') && F(=, 'n:4')", true),
        ("(F(=, 'n:2') || F(=, 'n:3')) && F(=, 'n:4')", false),
    ] {
        assert_eq!(takes(filter), Ok(is_taken), "{filter}");
    }
}

#[test]
fn a_bad_filter_is_refused() {
    let unfinished = ["F(=, 'n:1", "F(=, 'n:1') &&", "(F(=, 'n:1')", "F(=, 'n:1'))", "F(=, 'n')"];
    for filter in unfinished.into_iter().chain(["F(~, 'n:1')", "F(=, 'n:x')", "F(=, 'at:noon')"]) {
        assert_eq!(takes(filter), Err(ResultCode::BAD_FILTER), "{filter}");
    }
    assert_eq!(takes("F(=, 'nope:1')"), Err(ResultCode::UNKNOWN_COLUMN));
}

#[test]
fn the_deepest_filter_that_is_taken_can_be_evaluated() {
    let nested = |depth| {
        "F(=,'n:1') || F(IS_NOT,'n:') && (".repeat(depth) + "F(IS_NOT,'n:')" + &")".repeat(depth)
    };
    assert_eq!(takes(&nested(60)), Ok(true));
    assert_eq!(takes(&nested(61)), Err(ResultCode::BAD_FILTER));
    assert_eq!(takes(&"(".repeat(1 << 20)), Err(ResultCode::BAD_FILTER));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn brackets_around_a_filter_change_nothing(
        filter in r"(F\((=|<|IS|!),'(n|s|at|):(2|é|''|)'\)|&&|\|\||'| ){1,5}"
    ) {
        prop_assume!(!filter.trim().is_empty());
        prop_assert_eq!(takes(&filter).ok(), takes(&format!("({filter})")).ok());
    }
}
