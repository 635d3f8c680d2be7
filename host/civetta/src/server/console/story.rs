//! What happened in a session: its steps, and the runs of its agents.

use axum::Json;
use axum::extract::{Path, State};
use civetta_agent::AgentStep;
use civetta_session::Step;
use serde_json::{Value, json};

use crate::server::Server;
use crate::server::access::{Caller, Scope};
use crate::server::http::Answer;
use crate::server::sessions::Live;
use crate::server::wire::{AgentInfo, AgentStatus, SessionInfo};

/// Tells a viewer what it has not heard yet. Each list comes with the index of its first item.
pub struct Teller {
    sees_agents: bool,
    only_watches: bool,
    steps: usize,
    /// The runs before this one have ended.
    run: usize,
    /// The steps of that run before this one are final.
    run_step: usize,
}

impl Teller {
    pub fn new(caller: &Caller) -> Self {
        Self {
            sees_agents: caller.require(Scope::Agents).is_ok(),
            only_watches: caller.only_watches,
            steps: 0,
            run: 0,
            run_step: 0,
        }
    }

    pub fn news(&mut self, live: &Live, session: &SessionInfo) -> Value {
        let runs = if self.sees_agents { live.stage.runs.borrow().clone() } else { Vec::new() };
        let mut agents = Vec::new();
        for (index, run) in runs.iter().enumerate().skip(self.run) {
            let progress = run.progress.borrow();
            let first = if index == self.run { self.run_step } else { 0 };
            agents.push(agent(&progress.info, first, &progress.steps[first..]));
            if index == self.run {
                (self.run, self.run_step) = match progress.info.status {
                    AgentStatus::Closed => (index + 1, 0),
                    AgentStatus::Active => (index, progress.steps.len().saturating_sub(1)),
                };
            }
        }
        let (first, steps) = (self.steps, live.session().history(self.steps));
        self.steps += steps.len();
        self.story(session, first, &steps, agents)
    }

    fn story(&self, session: &SessionInfo, first_step: usize, steps: &[Step], agents: Vec<Value>) -> Value {
        json!({
            "type": "story",
            "only_watches": self.only_watches,
            "session": session,
            "first_step": first_step,
            "steps": steps,
            "agents": agents,
        })
    }
}

pub async fn whole(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Value>> {
    let mut teller = Teller::new(&caller);
    if let Some(live) = server.open_session(&caller, &id) {
        return Ok(Json(teller.news(&live, &live.info())));
    }
    let (session, steps) = (server.session_info(&caller, &id).await?, server.session_history(&caller, &id).await?);
    let runs = if teller.sees_agents { server.records().of_session(&caller.owner, &id).await? } else { Vec::new() };
    let agents = runs.iter().map(|run: &AgentInfo| agent(run, 0, run.report.as_ref().map_or(&[], |all| &all.steps)));
    Ok(Json(teller.story(&session, 0, &steps, agents.collect())))
}

/// What a step that has no picture is sketched from.
pub async fn seen(
    State(server): State<Server>,
    caller: Caller,
    Path((id, number)): Path<(String, usize)>,
) -> Answer<Json<Value>> {
    server.session_info(&caller, &id).await?;
    let text = server.album(&id)?.seen(number).await?;
    Ok(Json(json!({"text": text})))
}

fn agent(info: &AgentInfo, first_step: usize, steps: &[AgentStep]) -> Value {
    let AgentInfo { agent_id, task, model, status, created_at, closed_at, success, answer, question, report, .. } =
        info;
    json!({
        "agent_id": agent_id,
        "task": task,
        "model": model,
        "status": status,
        "created_at": created_at,
        "closed_at": closed_at,
        "success": success,
        "answer": answer,
        "question": question,
        "ending": report.as_ref().map(|report| report.ending),
        "error": report.as_ref().map(|report| &report.error),
        "first_step": first_step,
        "steps": steps,
    })
}
