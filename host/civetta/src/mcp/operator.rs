//! The `operator` tool: a whole task for the host's agent, with each step told to the client as progress.

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use serde::Deserialize;
use serde_json::{Value, json};

use super::McpServer;
use crate::{Agent, AgentOptions, AgentType, Ending, Error, ErrorCode, Event, Report, Result, Schema, Session, Task};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Operation {
    task: String,
    url: Option<String>,
    response_format: Option<Value>,
    max_steps: Option<usize>,
    agent_type: AgentType,
    use_vision: bool,
    follow_up: bool,
}

impl Operation {
    /// Shorter than a derived one, since every client pays for it in tokens.
    pub fn schema() -> Value {
        json!({"type": "object", "required": ["task"], "properties": {
            "task": {"type": "string"},
            "url": {"type": "string", "description": "Where to start."},
            "response_format": {"type": "object", "description": "A JSON Schema for the answer."},
            "max_steps": {"type": "integer", "minimum": 1},
            "agent_type": {"type": "string", "enum": ["falco", "gufo"]},
            "use_vision": {"type": "boolean"},
            "follow_up": {"type": "boolean", "description": "Go on from its last task or question."},
        }})
    }
}

impl McpServer {
    pub(super) async fn operate(
        &self,
        session: &Session,
        operation: Operation,
        context: &RequestContext<RoleServer>,
    ) -> Result<String> {
        let Operation { task, url, response_format, max_steps, agent_type, use_vision, follow_up } = operation;
        let task = Task { url, response_format: response_format.map(Schema::new).transpose()?, ..Task::new(task) };
        let options = AgentOptions { agent_type, use_vision, ..AgentOptions::default() };
        let max_steps = max_steps.unwrap_or(options.max_steps);
        let mut agent = match follow_up {
            true => self.last_agent_of(session)?,
            false => self.host.agent(session, self.model()?, options),
        };
        agent.set_max_steps(max_steps);

        // A cancelled call is dropped. The run has a task of its own, so that it still ends in order and is recorded.
        let _cancel_when_dropped = task.cancellation.clone().drop_guard();
        let (mut events, last_agent) = (agent.events(), self.last_agent.clone());
        let running = tokio::spawn(async move {
            let report = agent.run(task).await;
            // The client has not seen the page as the agent last did.
            agent.session().page().await.iter().for_each(|page| page.forget_observation());
            *last_agent.lock() = Some(agent);
            report
        });
        let mut told = 0;
        while let Some(event) = events.recv().await.filter(|event| !matches!(event, Event::Ended { .. })) {
            if let Some((token, words)) = context.meta.get_progress_token().zip(event.in_words()) {
                told += 1;
                let progress = ProgressNotificationParam::new(token, told.into()).with_message(words.trim());
                let _ = context.peer.notify_progress(progress).await;
            }
        }
        answer(&running.await.map_err(|cause| Error::io("finish the task", cause))?)
    }

    fn last_agent_of(&self, session: &Session) -> Result<Agent> {
        self.last_agent.lock().take_if(|agent| agent.session().id() == session.id()).ok_or_else(|| {
            Error::new(ErrorCode::NotFound, "the last task has not ended, or was not in this session")
                .hint("give the whole task, without follow_up")
        })
    }
}

/// With hints for this client, in place of those for the command line.
fn answer(report: &Report) -> Result<String> {
    report.outcome().map(str::to_owned).map_err(|error| match report.ending {
        Ending::NeedsPerson => error.hint("call again with follow_up, and the answer as the task"),
        Ending::StepLimit => error.hint("call again with follow_up to let it go on"),
        _ => error,
    })
}
