//! A fresh QuickJS runtime, with bounds on its heap and its stack, and no I/O, timers or modules.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::context::{EvalOptions, intrinsic};
use rquickjs::{Coerced, Context, Ctx, Exception, Function, Runtime, Value};

const HEAP_BYTES_MAX: usize = 64 << 20;
const STACK_BYTES_MAX: usize = 1 << 20;

/// The language, without weak references or the host's timer.
type Language = (
    intrinsic::Date,
    intrinsic::Eval,
    intrinsic::RegExpCompiler,
    intrinsic::RegExp,
    intrinsic::Json,
    intrinsic::Proxy,
    intrinsic::MapSet,
    intrinsic::TypedArrays,
    intrinsic::Promise,
);

/// What a script threw, as text.
pub type Thrown = String;

pub struct Sandbox {
    context: Context,
    /// How many rejected promises have no handler yet, and the reason of the last.
    unhandled: Rc<RefCell<(usize, Thrown)>>,
}

impl Sandbox {
    pub fn new() -> Result<Self, Thrown> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_memory_limit(HEAP_BYTES_MAX);
        runtime.set_max_stack_size(STACK_BYTES_MAX);
        let context = Context::custom::<Language>(&runtime).map_err(|error| error.to_string())?;
        let sandbox = Self { context, unhandled: Rc::default() };

        let unhandled = sandbox.unhandled.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, _, reason, is_handled| {
                // It may run the script's own code, which may reject another promise.
                let reason = (!is_handled).then(|| describe(&ctx, reason));
                let (count, last) = &mut *unhandled.borrow_mut();
                match reason {
                    Some(reason) => (*count, *last) = (*count + 1, reason),
                    None => *count = count.saturating_sub(1),
                }
            },
        )));
        Ok(sandbox)
    }

    /// A rejected promise that nothing has handled counts as a throw.
    pub fn enter<T>(&self, work: impl FnOnce(&Ctx) -> rquickjs::Result<T>) -> Result<T, Thrown> {
        let value = self.context.with(|ctx| {
            work(&ctx).map_err(|error| match error {
                rquickjs::Error::Exception => describe(&ctx, ctx.catch()),
                other => other.to_string(),
            })
        })?;
        match self.unhandled.take() {
            (0, _) => Ok(value),
            (_, reason) => Err(reason),
        }
    }
}

/// Runs what promises have queued.
pub fn settle(ctx: &Ctx) -> rquickjs::Result<()> {
    ctx.drain_jobs().map_err(|_| Exception::throw_internal(ctx, "a queued job failed"))
}

/// `source` is that of one function, which need have no name.
pub fn compile<'js>(ctx: &Ctx<'js>, source: &str) -> rquickjs::Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    let source =
        format!("({}\n)", source.trim_end_matches(|it: char| it == ';' || it.is_whitespace()));
    let function = ctx.eval_with_options::<Value, _>(source, options)?.into_function();
    function.ok_or_else(|| Exception::throw_type(ctx, "its body must be one function"))
}

fn describe<'js>(ctx: &Ctx<'js>, thrown: Value<'js>) -> Thrown {
    if thrown.is_null() {
        return "null was thrown, or it ran out of memory".to_owned();
    }
    let text = match thrown.is_object() && !thrown.is_error() {
        true => ctx.json_stringify(thrown).ok().flatten().and_then(|text| text.to_string().ok()),
        false => thrown.get::<Coerced<String>>().ok().map(|text| text.0),
    };
    // Describing it may have thrown in turn.
    ctx.catch();
    format!("{:.2000}", text.as_deref().unwrap_or("it threw what has no text"))
}
