use axum::Json;
use axum::extract::ws::Message;
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::get;
use futures::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::sockets::send_all;
use crate::server::Server;
use crate::server::access::{Caller, Needs, Purpose, Scope};
use crate::server::agents::{closing_frame, frames_of};
use crate::server::http::{Answer, Api, Body, Done, Listed, Paging, Query, invalid};
use crate::server::wire::{AgentInfo, AgentRequest, AgentStatus, Reply};

const AGENTS: Needs = Needs::Scope(Scope::Agents);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Waiting {
    /// Ours: answer only when the agent has ended or has a question, or after this long.
    #[schemars(range(max = 60))]
    wait_seconds: u64,
}

pub fn add(api: &mut Api) {
    api.route("POST /agents/start", AGENTS, "Start an agent in a session, or queue one", start);
    api.route("GET /agents", AGENTS, "List agents, the newest first", list);
    api.route("GET /agents/{agent_id}", AGENTS, "Tell an agent's state, steps and answer", status);
    api.route("DELETE /agents/{agent_id}/stop", AGENTS, "Stop an agent, if it has not ended", stop);
    api.route("POST /agents/{agent_id}/answer", AGENTS, "Answer an agent's question, or approve its action", answer);
    api.unlisted("/agents/{agent_id}/debug/logs", Needs::Token(Purpose::Logs), get(logs));
}

async fn start(
    State(server): State<Server>,
    caller: Caller,
    Body(request): Body<AgentRequest>,
) -> Answer<Json<AgentInfo>> {
    Ok(Json(server.start_agent(&caller, request).await?))
}

async fn list(
    State(server): State<Server>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Listed<AgentInfo>>> {
    let mut listed = server.records().list::<AgentInfo>(&caller.owner, &paging).await?;
    let running = listed.items.iter().filter(|info| info.status == AgentStatus::Active && !info.session_id.is_empty());
    let mut elsewhere = server.live_elsewhere(&caller, running.map(|info| info.agent_id.clone()).collect()).await;
    for info in &mut listed.items {
        let here = server.running_agent(&caller, &info.agent_id).and_then(|run| run.info().question);
        info.question = here.or_else(|| elsewhere.remove(&info.agent_id));
        (info.steps, info.report) = (Vec::new(), None);
    }
    Ok(Json(listed))
}

async fn status(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(Waiting { wait_seconds }): Query<Waiting>,
) -> Answer<Json<AgentInfo>> {
    if let Some(run) = server.running_agent(&caller, &id).filter(|_| wait_seconds > 0) {
        let patience = std::time::Duration::from_secs(wait_seconds);
        let _ = tokio::time::timeout(patience, run.until(|info| info.question.is_some())).await;
    }
    Ok(Json(server.agent_info(&caller, &id).await?))
}

async fn stop(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<AgentInfo>> {
    match server.running_agent(&caller, &id) {
        Some(run) => Ok(Json(run.stop().await)),
        None => {
            server.agent_info(&caller, &id).await?;
            server.stop_job(&id).await?;
            Ok(Json(server.agent_info(&caller, &id).await?))
        }
    }
}

async fn answer(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(reply): Body<Reply>,
) -> Answer<Json<Done>> {
    server.agent_info(&caller, &id).await?;
    server.running_agent(&caller, &id).ok_or_else(|| invalid("the agent has ended, or has not begun"))?.reply(reply)?;
    Ok(Done::saying("the agent has the reply"))
}

/// The client connects after the start, so the stream begins with what it has missed.
async fn logs(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Answer<Response> {
    caller.require(Scope::Agents)?;
    let as_message = |frame: Value| Message::text(frame.to_string());
    let Some(run) = server.running_agent(&caller, &id) else {
        return Ok(send_all(upgrade, stream::iter(frames_of(&server.agent_info(&caller, &id).await?)).map(as_message)));
    };
    let batches = stream::unfold(Some((run.progress.subscribe(), 0)), async |state| {
        let (mut progress, sent) = state?;
        let (frames, is_over) = {
            let now = progress
                .wait_for(|now| now.frames.len() > sent || now.info.status == AgentStatus::Closed)
                .await
                .ok()?;
            let closing = (now.info.status == AgentStatus::Closed).then(|| closing_frame(&now.info));
            let is_over = closing.is_some();
            (now.frames[sent..].iter().cloned().chain(closing).collect::<Vec<_>>(), is_over)
        };
        let sent = sent + frames.len();
        Some((stream::iter(frames), (!is_over).then_some((progress, sent))))
    });
    Ok(send_all(upgrade, batches.flatten().map(as_message)))
}
