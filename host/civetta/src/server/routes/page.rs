//! Acting on a session's page and reading it.

use axum::Json;
use axum::extract::{Path, State};
use civetta_core::Result;
use civetta_session::{Effect, Page, ScreenshotOptions};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::captcha::{Poll, Polled};
use super::observation::observe;
use super::sessions::SESSIONS;
use crate::server::Server;
use crate::server::access::{Caller, Needs};
use crate::server::http::{Answer, Api, Body, Query, Raw, not_offered};
use crate::server::scrapes::Scraping;
use crate::server::wire::{ActionInfo, Executed, ScrapeRequest, Scraped};

/// One action, with the parameters that `/actions` gives for its type.
#[derive(Serialize, Deserialize, JsonSchema)]
struct AnyAction {
    r#type: String,
    #[serde(flatten)]
    parameters: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FileAction {
    action: AnyAction,
    /// The tab to act in, as the DevTools protocol names it.
    target_id: String,
    /// Notte's clients send it. Every action is recorded.
    #[serde(default, rename = "record")]
    _record: bool,
}

#[derive(Serialize, JsonSchema)]
struct Registry {
    items: Vec<ActionInfo>,
}

pub fn add(api: &mut Api) {
    api.route("POST /sessions/{session_id}/page/observe", SESSIONS, "Observe the page", observe);
    api.route("POST /sessions/{session_id}/page/execute", SESSIONS, "Take an action or call a plugin's tool", execute);
    api.route(
        "POST /sessions/{session_id}/page/execute/file",
        SESSIONS,
        "Take an action in a named tab",
        execute_in_tab,
    );
    api.route("POST /sessions/{session_id}/page/scrape", SESSIONS, "Read the page as Markdown or data", scrape);
    api.route("POST /sessions/{session_id}/page/screenshot", SESSIONS, "Take a picture", screenshot);
    api.route("GET /actions", Needs::AnyKey, "List the actions and plugins' tools, with their schemas", actions);
}

async fn execute(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(poll): Query<Poll>,
    Body(action): Body<AnyAction>,
) -> Answer<Json<Polled>> {
    let (live, named) = (server.session(&caller, &id).await?, json!({"type": action.r#type}));
    let own = live.clone();
    let taking = async move {
        let (page, _hold) = own.page().await?;
        take(&caller.limit(page), action).await
    };
    Ok(Json(poll.answer(&live, named, Box::pin(taking)).await?))
}

async fn execute_in_tab(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(FileAction { action, target_id, .. }): Body<FileAction>,
) -> Answer<Json<Executed>> {
    let (page, _hold) = server.session(&caller, &id).await?.page().await?;
    let tabs = page.tabs().await?;
    let index = tabs
        .iter()
        .position(|tab| tab.id == target_id)
        .ok_or_else(|| crate::server::http::not_found("tab", &target_id))?;
    if !tabs[index].current {
        page.execute(json!({"type": "switch_tab", "tab_index": index})).await?;
    }
    Ok(Json(take(&caller.limit(page), action).await?))
}

/// An action that is malformed is the request's fault. Any other failure is a result.
async fn take(page: &Page, action: AnyAction) -> Result<Executed> {
    if action.r#type == "email_verification_read" {
        return Err(not_offered("`email_verification_read` (a persona has `email_read`)"));
    }
    let (action, started_at) = (json!(action), Timestamp::now());
    page.registry().check(&action)?;
    let result = page.execute(action.clone()).await;
    Ok(Executed::new(action, result, started_at, Timestamp::now()))
}

async fn scrape(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(request): Body<ScrapeRequest>,
) -> Answer<Json<Scraped>> {
    let (live, job) = (server.session(&caller, &id).await?, Scraping::of(&server, &caller, request)?);
    let (page, _hold) = live.page().await?;
    Ok(Json(job.run(caller.limit(page)).await?))
}

async fn screenshot(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(options): Body<ScreenshotOptions>,
) -> Answer<Raw> {
    let (page, _hold) = server.session(&caller, &id).await?.page().await?;
    let picture = page.screenshot(&options).await?;
    Ok(Raw::new(picture.media_type, picture.bytes))
}

async fn actions(State(server): State<Server>) -> Json<Registry> {
    let items = server.host().registry().actions().into_iter().map(|action| ActionInfo {
        name: action.name.clone(),
        description: action.description.clone(),
        schema: action.schema.clone(),
        read_only: action.effect == Effect::ReadOnly,
        plugin: action.plugin.clone(),
    });
    Json(Registry { items: items.collect() })
}
