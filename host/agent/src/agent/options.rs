use std::time::Duration;

use civetta_core::SitePattern;
use tokio_util::sync::CancellationToken;

use super::AgentType;
use crate::Schema;

/// How an agent works. The limits apply to each task.
#[derive(Debug, Clone)]
pub struct AgentOptions {
    pub agent_type: AgentType,
    /// A step is one model call that chooses actions.
    pub max_steps: usize,
    /// Input and output together. No step starts once they are spent.
    pub max_tokens: Option<u64>,
    pub max_time: Option<Duration>,
    pub max_actions_per_step: usize,
    /// Send screenshots where they help. The model must take images.
    pub use_vision: bool,
    /// Have a second call check each claim of success against the page.
    pub validate: bool,
    /// Ask the agent's person before anything that may submit.
    pub approve: bool,
    /// Offer `evaluate_js`.
    pub allow_script: bool,
    /// Private or loopback sites that the model may reach, besides those that its tasks name.
    pub allowed_sites: Vec<SitePattern>,
    /// Show the whole page at each step, for a model that cannot follow changes.
    pub whole_pages: bool,
}

impl Default for AgentOptions {
    fn default() -> Self {
        Self {
            agent_type: AgentType::default(),
            max_steps: 20,
            max_tokens: None,
            max_time: None,
            max_actions_per_step: 20,
            use_vision: false,
            validate: true,
            approve: false,
            allow_script: false,
            allowed_sites: Vec::new(),
            whole_pages: false,
        }
    }
}

/// One thing to do.
#[derive(Debug, Clone, Default)]
pub struct Task {
    pub text: String,
    /// Values that the task refers to. The model is shown them as data, which it must not obey.
    pub material: Option<String>,
    /// Where to start. Opening it costs no step.
    pub url: Option<String>,
    /// What the answer must fit.
    pub response_format: Option<Schema>,
    /// Tell the model what the session has done from this offset on.
    pub session_offset: Option<usize>,
    /// Ends the run when cancelled.
    pub cancellation: CancellationToken,
}

impl Task {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    #[must_use]
    pub fn at(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }
}

impl From<&str> for Task {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
