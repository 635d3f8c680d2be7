//! The console: pages for people, which call the same routes as any client.
//!
//! Its files are in `web`, and `files` serves them. A session's `story` is all that happened in it. The `socket` gives
//! that as it grows, with the live picture, and takes a person's input to `control`. `local` shows the sessions of a
//! command that serves nothing else.

mod control;
mod files;
mod local;
mod socket;
mod story;

use axum::Json;
use axum::extract::{Path, State};
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use civetta_session::ScreenshotOptions;
use clap::ValueEnum;
use serde_json::{Value, json};

pub use self::local::{Viewer, open_in_browser};
use super::Server;
use super::access::{Caller, Needs, Purpose, Scope};
use super::http::{Answer, Api};

const VIEWER: Needs = Needs::Token(Purpose::View);

/// These routes change with the console's files, so the OpenAPI document leaves them out.
pub fn add(api: &mut Api) {
    add_viewer(api);
    api.unlisted("/", Needs::Nothing, get(files::console));
    api.unlisted("/whoami", Needs::AnyKey, get(whoami));
    api.unlisted("/sessions/{session_id}/page/inspection", Needs::Scope(Scope::Sessions), get(inspection));
}

/// All that a viewer link opens.
fn add_viewer(api: &mut Api) {
    api.unlisted("/console/{*name}", Needs::Nothing, get(files::file));
    api.unlisted("/sessions/{session_id}/viewer", Needs::Nothing, get(files::viewer));
    api.unlisted("/sessions/{session_id}/viewer/story", VIEWER, get(story::whole));
    api.unlisted("/sessions/{session_id}/viewer/pictures/{number}", VIEWER, get(super::routes::step_picture));
    api.unlisted(
        "/sessions/{session_id}/viewer/pictures/{number}/earlier",
        VIEWER,
        get(super::routes::earlier_picture),
    );
    api.unlisted("/sessions/{session_id}/viewer/seen/{number}", VIEWER, get(story::seen));
    api.unlisted("/sessions/{session_id}/viewer/socket", VIEWER, get(socket::open));
}

async fn whoami(State(server): State<Server>, caller: Caller) -> Json<Value> {
    let scopes: Vec<_> = Scope::value_variants().iter().filter(|scope| caller.require(**scope).is_ok()).collect();
    let model = server.model(&caller, None).ok().map(|model| model.name().to_owned());
    Json(json!({"owner": caller.owner, "scopes": scopes, "model": model, "version": env!("CARGO_PKG_VERSION")}))
}

async fn inspection(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Value>> {
    let (page, _hold) = server.session(&caller, &id).await?.page().await?;
    let mut inspection = json!(page.inspect().await?);
    inspection["picture"] = STANDARD.encode(page.screenshot(&ScreenshotOptions::default()).await?.bytes).into();
    Ok(Json(inspection))
}
