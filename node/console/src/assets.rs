//! The files of `ui/`, as they are.

use actix_web::HttpResponse;

use crate::{Refusal, Result};

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../ui/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "api.js",
    "chart.js",
    "dom.js",
    "format.js",
    "frame.js",
    "icon.svg",
    "index.html",
    "login.js",
    "main.js",
    "pages/backlog.js",
    "pages/charts.js",
    "pages/history.js",
    "pages/overview.js",
    "pages/settings.js",
    "pages/tablet-map.js",
    "pages/tablets.js",
    "pages/task.js",
    "pages/ttl.js",
    "style/base.css",
    "style/frame.css",
    "style/parts.css",
    "widgets.js",
];

pub fn file(name: &str) -> Result<HttpResponse> {
    let name = if name.is_empty() { "index.html" } else { name };
    let (_, text) =
        FILES.iter().find(|(known, _)| *known == name).ok_or_else(Refusal::not_found)?;
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Ok(HttpResponse::Ok().content_type(media_type).body(*text))
}
