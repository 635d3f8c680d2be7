use civetta_agent::Report;
use civetta_core::Error;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::server::records::Record;

/// A task for an agent, and how to do it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentRequest {
    /// Ours: without one, the agent is queued, and gets a session of its own that ends with it.
    #[serde(default)]
    pub session_id: String,
    /// Ours: how to start that session, as for `/sessions/start`.
    pub session: Option<super::SessionRequest>,
    #[schemars(length(min = 1))]
    pub task: String,
    /// Where to start.
    pub url: Option<String>,
    /// As `provider/model`. By default, the operator's.
    pub reasoning_model: Option<String>,
    /// Default 20.
    #[schemars(range(min = 1, max = 150))]
    pub max_steps: Option<usize>,
    /// Send the model screenshots where they help (default true).
    pub use_vision: Option<bool>,
    pub vault_id: Option<String>,
    pub persona_id: Option<String>,
    pub notifier_config: Option<Map<String, Value>>,
    /// A JSON Schema that the answer must fit.
    pub response_format: Option<Map<String, Value>>,
    /// Tell the model what the session has done from this offset on.
    pub session_offset: Option<usize>,
    /// Ours: wait for an answer when the agent has a question. Otherwise a question ends the run.
    #[serde(default)]
    pub interactive: bool,
    /// Ours: wait for approval before anything that may submit.
    #[serde(default)]
    pub approve: bool,
    /// Ours: have a second model call check a claim of success (default true).
    pub validate: Option<bool>,
    /// Ours: no step starts once this many tokens are spent.
    pub max_tokens: Option<u64>,
    /// Ours: private sites that the model may reach besides those that the task names, as far as the server may.
    #[serde(default)]
    pub allowed_sites: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AgentInfo {
    pub agent_id: String,
    /// Empty while it is queued.
    pub session_id: String,
    pub status: AgentStatus,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub closed_at: Option<Timestamp>,
    pub task: String,
    pub url: Option<String>,
    /// Ours: the model in use.
    pub model: String,
    /// Null until it is closed, as is `answer`.
    pub success: Option<bool>,
    pub answer: Option<String>,
    /// One for each action of a type that Notte has. Lists leave them out, and the report.
    pub steps: Vec<Value>,
    /// Ours: what the agent is waiting to be told.
    pub question: Option<Question>,
    /// Ours: once it is closed, every step and action, with times and tokens.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub report: Option<Report>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentStatus {
    Active,
    Closed,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Counts the run's questions, from 1.
    pub number: usize,
    pub text: String,
    /// If an approval is wanted: the `url`, the `action`, its `element` and the form's `fields`.
    pub submission: Option<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    /// Words for the model.
    pub answer: String,
    /// Whether the action that waits for approval may be taken.
    pub approve: bool,
    /// The question's number, so that a late reply cannot be taken for one to the next question.
    pub question: Option<usize>,
}

impl AgentInfo {
    pub(crate) fn begun(session_id: &str, task: String, url: Option<String>, model: &str) -> Self {
        Self {
            agent_id: uuid::Uuid::new_v4().to_string(),
            session_id: session_id.to_owned(),
            status: AgentStatus::Active,
            created_at: Timestamp::now(),
            closed_at: None,
            task,
            url,
            model: model.to_owned(),
            success: None,
            answer: None,
            steps: Vec::new(),
            question: None,
            report: None,
        }
    }
}

impl Record for AgentInfo {
    const KIND: &'static str = "agent";

    fn id(&self) -> &str {
        &self.agent_id
    }

    fn session_id(&self) -> &str {
        &self.session_id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn is_active(&self) -> bool {
        self.status == AgentStatus::Active
    }

    fn fail(&mut self, why: &Error) {
        (self.status, self.closed_at) = (AgentStatus::Closed, Some(Timestamp::now()));
        (self.success, self.answer) = (Some(false), Some(why.message.clone()));
    }
}
