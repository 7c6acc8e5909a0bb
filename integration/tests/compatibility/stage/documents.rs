//! The command `http`, and what it remembers from one request to the next.

use anyhow::{Context, Result, bail};
use history::rest::{Connection, Credential};
use serde_json::Value;

#[derive(Default)]
pub struct Documents {
    pub credential: Option<Credential>,
    /// Of the permission that was read last.
    token: Option<String>,
    pub forgets_etags: bool,
}

impl Documents {
    pub fn take_token(&mut self) -> Result<()> {
        self.credential = Some(Credential::Token(self.token.clone().context("no token was read")?));
        Ok(())
    }

    /// A write answers nothing, since its time, and so its etag, differ from one run to the next.
    pub async fn send(&mut self, mut client: Connection, request: &str) -> Result<String> {
        let body_at = [" {", " ["].iter().filter_map(|start| request.find(start)).min();
        let (head, body) = request.split_at(body_at.unwrap_or(request.len()));
        let body = if body.is_empty() { Value::Null } else { serde_json::from_str(body)? };
        let [method, path, ref headers @ ..] = Vec::from_iter(head.split(' '))[..] else {
            bail!("it needs a method and a path")
        };
        let mut headers = Vec::from_iter(headers.iter().filter_map(|it| it.split_once(':')));
        for (name, _) in headers.iter_mut().filter(|(name, _)| *name == "pk") {
            *name = "x-ms-documentdb-partitionkey";
        }
        let is_query = body.get("query").is_some();
        headers.extend(is_query.then_some(("content-type", "application/query+json")));

        client.credential = self.credential.clone().context("there is no key or token")?;
        let mut response = client.send(method, path, &headers, &body).await?;
        let token = response.body.as_object_mut().and_then(|it| it.remove("_token"));
        self.token = token.and_then(|it| Some(it.as_str()?.to_owned())).or(self.token.take());
        if self.forgets_etags && !path.contains("/docs") {
            remove_etags(&mut response.body);
        }
        response.body.sort_all_objects();
        Ok(match (response.status, method) {
            (status @ 300.., _) => format!("error {status}"),
            _ if is_query => response.body["Documents"].to_string(),
            (_, "GET") => response.body.to_string(),
            (_, "POST") if path.contains("/sprocs/") => response.body.to_string(),
            _ => String::new(),
        })
    }
}

fn remove_etags(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_etags),
        Value::Object(fields) => {
            fields.remove("_etag");
            fields.values_mut().for_each(remove_etags);
        }
        _ => {}
    }
}
