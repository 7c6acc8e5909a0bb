//! The process that runs JavaScript for a node, one script at a time.

mod sandbox;

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rquickjs::function::Rest;
use rquickjs::{Ctx, Exception, Function, Object, Value};

use self::sandbox::{Sandbox, Thrown, compile, settle};
use super::wire::{self, Order, Report, TEXT_BYTES_MAX};

const CONTEXT: &str = include_str!("context.js");
/// After this a script's calls are declined, so that it can end by itself and keep its work.
const ACCEPTING_TIME: Duration = Duration::from_secs(4);
/// The global that holds the user-defined functions.
const SHELF: &str = "udf";

/// Sends a report, and returns the next order. `None` once the node has gone.
pub type Exchange<'a> = &'a mut dyn FnMut(Report) -> Option<Order>;

/// Serves the node at the other end of standard input, and ends when that does.
pub fn run_engine() -> io::Result<()> {
    let node = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    node.local_addr().map_err(|_| io::Error::other("only a node can start a script engine"))?;
    let (mut input, (sender, orders)) = (BufReader::new(node.try_clone()?), mpsc::sync_channel(1));
    // On a thread of its own, since a script may never let go of this one.
    std::thread::Builder::new().spawn(move || {
        while wire::receive(&mut input).is_ok_and(|order| sender.send(order).is_ok()) {}
        std::process::exit(0)
    })?;
    serve(orders.recv().ok(), &mut |report| {
        wire::send(&node, &report).ok().and_then(|()| orders.recv().ok())
    });
    Ok(())
}

pub fn serve(mut next: Option<Order>, exchange: Exchange) {
    let mut library = None;
    while let Some(order) = next {
        let outcome =
            match (order, library.take()) {
                (Order::Check(source), _) => Sandbox::new()
                    .and_then(|it| it.enter(|ctx| compile(ctx, &source).map(|_| None))),
                (Order::Run { source, setting }, _) => Sandbox::new()
                    .and_then(|it| it.enter(|ctx| drive(ctx, &source, setting, exchange))),
                (Order::Load(sources), _) => load(&sources).map(|loaded| {
                    library = Some(loaded);
                    None
                }),
                (Order::Call { name, arguments }, Some(loaded)) => {
                    library.insert(loaded).enter(|ctx| call(ctx, &name, arguments))
                }
                _ => return,
            };
        next = exchange(outcome.map_or_else(Report::Threw, Report::Done));
    }
}

fn drive(
    ctx: &Ctx,
    source: &str,
    setting: String,
    exchange: Exchange,
) -> rquickjs::Result<Option<String>> {
    let began = Instant::now();
    let is_late = Function::new(ctx.clone(), move || began.elapsed() >= ACCEPTING_TIME)?;
    let driver: Object = compile(ctx, CONTEXT)?.call((setting, is_late))?;
    let step = |name: &str| driver.get::<_, Function>(name);
    step("start")?.call::<_, ()>((compile(ctx, source)?,))?;
    loop {
        settle(ctx)?;
        let Some(errand) = limited(ctx, step("next")?.call(())?)? else {
            return limited(ctx, step("end")?.call(())?);
        };
        match exchange(Report::Errand(errand)) {
            Some(Order::Answer { result, continuation }) => {
                step("answer")?.call::<_, ()>((result, continuation))?
            }
            Some(Order::Refuse { status, message }) => step("refuse")?.call((status, message))?,
            _ => return Err(Exception::throw_internal(ctx, "the node has gone")),
        }
    }
}

fn load(sources: &[(String, String)]) -> Result<Sandbox, Thrown> {
    let sandbox = Sandbox::new()?;
    sandbox.enter(|ctx| {
        let shelf = Object::new(ctx.clone())?;
        sources.iter().try_for_each(|(name, source)| shelf.set(name, compile(ctx, source)?))?;
        ctx.globals().set(SHELF, shelf)
    })?;
    Ok(sandbox)
}

fn call(ctx: &Ctx, name: &str, arguments: Vec<Option<String>>) -> rquickjs::Result<Option<String>> {
    let parse = |text: Option<String>| {
        text.map_or(Ok(Value::new_undefined(ctx.clone())), |it| ctx.json_parse(it))
    };
    let arguments: Vec<_> = arguments.into_iter().map(parse).collect::<Result<_, _>>()?;
    let function: Function = ctx.globals().get::<_, Object>(SHELF)?.get(name)?;
    let returned: Value = function.call((Rest(arguments),))?;
    limited(ctx, ctx.json_stringify(returned)?.map(|text| text.to_string()).transpose()?)
}

fn limited(ctx: &Ctx, text: Option<String>) -> rquickjs::Result<Option<String>> {
    if text.as_ref().is_none_or(|text| text.len() <= TEXT_BYTES_MAX) {
        return Ok(text);
    }
    let message = format!("it hands over a value that is larger than {} MB", TEXT_BYTES_MAX >> 20);
    Err(Exception::throw_range(ctx, &message))
}
