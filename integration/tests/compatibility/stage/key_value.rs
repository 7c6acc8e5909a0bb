//! The command `obkv`.

use anyhow::{Result, bail};
use integration::kv;
use obkv::wire::{Obj, OperationType};

pub async fn send(mut client: kv::Client, request: &str) -> Result<String> {
    let [verb, table, key, ref columns @ ..] = Vec::from_iter(request.split(' '))[..] else {
        bail!("it needs a verb, a table and a key")
    };
    let key = [key.parse::<i64>().map_or(Obj::from(key), Obj::from)];
    let operation = match (verb, columns) {
        ("get", _) => kv::get(key, columns),
        ("add", [name]) => kv::operation(OperationType::INCREMENT, key, &[(name, 1.into())]),
        _ => bail!("it is no get and no add"),
    };
    let cells = client.execute(table, operation).await?.entity.properties;
    Ok(Vec::from_iter(cells.iter().map(|(_, cell)| spell(cell))).join(" | "))
}

fn spell(cell: &Obj) -> String {
    match cell {
        Obj::Null | Obj::Min | Obj::Max => "NULL".into(),
        Obj::Int(_, number) | Obj::DateTime(number) | Obj::Timestamp(number) => number.to_string(),
        Obj::UInt(_, number) => number.to_string(),
        Obj::Float(number) => number.to_string(),
        Obj::Double(number) => number.to_string(),
        Obj::String { bytes, .. } => bytes.escape_ascii().to_string(),
    }
}
