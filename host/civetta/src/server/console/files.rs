//! The console's own files, which are part of the binary.

use axum::extract::{Path, RawQuery, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::server::Server;
use crate::server::access::Purpose;
use crate::server::http::{Answer, not_found};

/// Only the console's own files run or load. With no trusted type, no text can be made into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";
const PAGE: &str = include_str!("web/index.html");

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "api.js",
    "base.css",
    "connection.js",
    "dom.js",
    "forms.js",
    "icons.js",
    "input.js",
    "logo.svg",
    "main.js",
    "pictures.js",
    "report.js",
    "session.css",
    "shell.js",
    "steps.js",
    "story.js",
    "widgets.js",
    "words.js",
    "views/files.js",
    "views/inspector.js",
    "views/live.js",
    "views/personas.js",
    "views/plugins.js",
    "views/profiles.js",
    "views/question.js",
    "views/replay.js",
    "views/session.js",
    "views/sessions.js",
    "views/task.js",
    "views/vaults.js",
    "views/workflows.js",
];

pub async fn console() -> Response {
    page("console/")
}

/// The page is the same for a bad link, and explains itself. Its status tells the difference.
pub async fn viewer(
    State(server): State<Server>,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
) -> Answer<Response> {
    let query = query.unwrap_or_default();
    let token = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "token").unwrap_or_default().1;
    let status = match server.tokens().redeem(&token, Purpose::View, server.keys()).await? {
        Some(caller) if caller.may_see(&id) => StatusCode::OK,
        Some(_) => StatusCode::NOT_FOUND,
        None => StatusCode::UNAUTHORIZED,
    };
    Ok((status, page("../../console/")).into_response())
}

pub async fn file(Path(name): Path<String>) -> Answer<Response> {
    let (_, content) = FILES.iter().find(|(known, _)| *known == name).ok_or_else(|| not_found("file", &name))?;
    Ok(respond(mime_guess::from_path(&name).first_raw().unwrap_or_default(), *content))
}

/// Addresses are relative, so that a reverse proxy may serve it under a path.
fn page(folder: &str) -> Response {
    respond("text/html", PAGE.replace("\"./", &format!("\"{folder}")))
}

fn respond(media_type: &str, body: impl IntoResponse) -> Response {
    let media_type = format!("{media_type}; charset=utf-8");
    ([(header::CONTENT_TYPE, &*media_type), (header::CONTENT_SECURITY_POLICY, POLICY)], body).into_response()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_embedded() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/server/console/web");
        let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let names = files.map(|entry| entry.path().strip_prefix(folder).unwrap().to_string_lossy().into_owned());
        let served = |name: &str| name == "index.html" || super::FILES.iter().any(|(known, _)| *known == name);
        assert_eq!(names.filter(|name| !served(name) && !name.ends_with(".d.ts")).collect::<Vec<_>>(), [""; 0]);
    }
}
