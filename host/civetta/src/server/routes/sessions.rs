//! Starting, listing and stopping sessions, and the URLs that lead to one.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use civetta_core::{Error, ErrorCode};
use civetta_session::Step;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::observation::{Tab, tabs_of};
use crate::server::Server;
use crate::server::access::{BaseUrl, Caller, Needs, Purpose, Scope, TOKEN_LIFE};
use crate::server::http::{Answer, Api, Body, Listed, Paging, Problem, Query, not_found};
use crate::server::sessions::Reserved;
use crate::server::wire::{CloseReason, Executed, SessionInfo, SessionRequest, SessionStatus};

pub const SESSIONS: Needs = Needs::Scope(Scope::Sessions);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Stop {
    close_reason: StopReason,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum StopReason {
    #[default]
    Manual,
    Error,
}

#[derive(Serialize, JsonSchema)]
struct History {
    #[schemars(with = "Vec<serde_json::Value>")]
    steps: Vec<Step>,
}

#[derive(Serialize, JsonSchema)]
struct Offset {
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
struct SessionUrls {
    /// The viewer, in which the page can be taken over.
    debug_url: String,
    /// Ours: the viewer for somebody who may only watch.
    watch_url: String,
    ws: Sockets,
    tabs: Vec<TabUrls>,
}

#[derive(Serialize, JsonSchema)]
struct Sockets {
    /// The DevTools protocol. It has a token only for the admin key.
    cdp: String,
    /// A JPEG in each message.
    recording: String,
    /// A step in each message. Its token also opens the logs of the session's agents.
    logs: String,
}

#[derive(Serialize, JsonSchema)]
struct TabUrls {
    metadata: Tab,
    debug_url: String,
    ws_url: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct WhichTab {
    tab_idx: usize,
}

pub fn add(api: &mut Api) {
    api.route("POST /sessions/start", SESSIONS, "Start a session", start);
    api.route("GET /sessions", SESSIONS, "List sessions, the newest first", list);
    api.route("GET /sessions/{session_id}", SESSIONS, "Tell a session's state and steps", status);
    api.route("DELETE /sessions/{session_id}/stop", SESSIONS, "End a session, if it has not ended", stop);
    api.route("GET /sessions/{session_id}/history", SESSIONS, "Give every step, also those inside tools", history);
    api.route("GET /sessions/{session_id}/offset", SESSIONS, "Count a session's steps", offset);
    api.route("GET /sessions/{session_id}/debug", SESSIONS, "Give fresh URLs for a session", urls);
    api.route("GET /sessions/{session_id}/debug/tab", SESSIONS, "Give fresh URLs for a tab", tab_urls);
}

async fn start(
    State(server): State<Server>,
    caller: Caller,
    base: BaseUrl,
    Reserved(place): Reserved,
    Body(request): Body<SessionRequest>,
) -> Answer<Json<SessionInfo>> {
    let info = server.start_session(&caller, request, place).await?.info();
    Ok(Json(Links { server: &server, caller: &caller, base: &base }.added_to(info)))
}

async fn list(
    State(server): State<Server>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Listed<SessionInfo>>> {
    let mut listed = server.records().list::<SessionInfo>(&caller.owner, &paging).await?;
    let open = listed.items.iter().filter(|info| info.status == SessionStatus::Active);
    let mut elsewhere = server.live_elsewhere(&caller, open.map(|info| info.session_id.clone()).collect()).await;
    for info in &mut listed.items {
        let here = server.open_session(&caller, &info.session_id).map(|live| live.info());
        here.or_else(|| elsewhere.remove(&info.session_id)).into_iter().for_each(|latest| *info = latest);
    }
    Ok(Json(listed))
}

async fn status(
    State(server): State<Server>,
    caller: Caller,
    base: BaseUrl,
    Path(id): Path<String>,
) -> Answer<Json<SessionInfo>> {
    let mut info = server.session_info(&caller, &id).await?;
    let own_steps = server.session_history(&caller, &id).await?.into_iter().filter(|step| step.depth == 0);
    info.steps = own_steps.map(|step| json!({"type": "execution_result", "value": Executed::from(step)})).collect();
    Ok(Json(Links { server: &server, caller: &caller, base: &base }.added_to(info)))
}

async fn stop(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(Stop { close_reason }): Query<Stop>,
) -> Answer<Json<SessionInfo>> {
    let info = match (server.open_session(&caller, &id), close_reason) {
        (Some(live), reason) => {
            let was_alive = live.session().is_alive();
            let info =
                live.end(if reason == StopReason::Error { CloseReason::Error } else { CloseReason::Manual }).await;
            // It has ended all the same, but the caller must hear that its profile was not written.
            if let Some(failure) = info.error.clone().filter(|_| was_alive && info.status == SessionStatus::Error) {
                return Err(Problem::new(StatusCode::CONFLICT, Error::new(ErrorCode::Io, failure)));
            }
            info
        }
        (None, _) => server.session_info(&caller, &id).await?,
    };
    // Notte's clients take any other status for a failure to stop. `close_reason` tells how it really ended.
    Ok(Json(SessionInfo { status: SessionStatus::Closed, ..info }))
}

async fn history(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<History>> {
    Ok(Json(History { steps: server.session_history(&caller, &id).await? }))
}

async fn offset(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Offset>> {
    let offset = match server.open_session(&caller, &id) {
        Some(live) => live.session().offset(),
        None => server.session_history(&caller, &id).await?.len(),
    };
    Ok(Json(Offset { offset }))
}

async fn urls(
    State(server): State<Server>,
    caller: Caller,
    base: BaseUrl,
    Path(id): Path<String>,
) -> Answer<Json<SessionUrls>> {
    let live = server.session(&caller, &id).await?;
    let links = Links { server: &server, caller: &caller, base: &base };
    let onlookers = Links { caller: &caller.as_onlooker(), ..links };
    let socket = |path, purpose| base.websocket(&onlookers.path(&id, path, purpose)).unwrap_or_default();
    let ws = Sockets {
        cdp: socket("debug/cdp", Purpose::Cdp),
        recording: socket("debug/recording", Purpose::View),
        logs: socket("debug/logs", Purpose::Logs),
    };
    let debug_url = links.viewer(&id).unwrap_or_default();
    // Not waiting for the page: a client asks for these while its agent is acting.
    let tabs = tabs_of(live.session().tabs().await?);
    let tabs =
        tabs.map(|metadata| TabUrls { metadata, debug_url: debug_url.clone(), ws_url: ws.cdp.clone() }).collect();
    Ok(Json(SessionUrls { debug_url, watch_url: onlookers.viewer(&id).unwrap_or_default(), ws, tabs }))
}

async fn tab_urls(
    server: State<Server>,
    caller: Caller,
    base: BaseUrl,
    id: Path<String>,
    Query(WhichTab { tab_idx }): Query<WhichTab>,
) -> Answer<Json<TabUrls>> {
    let tab = urls(server, caller, base, id).await?.0.tabs.into_iter().nth(tab_idx);
    Ok(Json(tab.ok_or_else(|| not_found("tab", &tab_idx.to_string()))?))
}

/// Makes the URLs that carry a token.
pub struct Links<'a> {
    pub server: &'a Server,
    pub caller: &'a Caller,
    pub base: &'a BaseUrl,
}

impl Links<'_> {
    pub fn path(&self, session_id: &str, rest: &str, purpose: Purpose) -> String {
        let token = match purpose {
            Purpose::Cdp if !self.caller.is_admin() => String::new(),
            _ => self.server.tokens().issue(self.caller, session_id, purpose),
        };
        format!("/sessions/{session_id}/{rest}?token={token}")
    }

    fn viewer(&self, session_id: &str) -> Option<String> {
        self.base.http(&self.path(session_id, "viewer", Purpose::View))
    }

    fn added_to(&self, mut info: SessionInfo) -> SessionInfo {
        if info.status == SessionStatus::Active {
            info.viewer_url = self.viewer(&info.session_id);
            // A client keeps this one for as long as the session lasts.
            if self.caller.is_admin() && i64::from(info.max_duration_minutes) <= TOKEN_LIFE.as_mins() {
                info.cdp_url = self.base.websocket(&self.path(&info.session_id, "debug/cdp", Purpose::Cdp));
            }
        }
        info
    }
}
