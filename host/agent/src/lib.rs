//! What Civetta does with language models.
//!
//! A [`Model`] answers one [`Prompt`], extracts data from a page, describes it, or takes one action given in words. An
//! [`Agent`] does a whole [`Task`] in a session and leaves a [`Report`]. A [`Fallback`] runs scripted steps, and calls
//! an agent only when they fail. Everything here reaches the browser through a session's actions, and no other way.

mod agent;
mod backoff;
mod element;
mod extract;
mod fallback;
mod guard;
mod model;
mod perceive;
mod runs;
mod text;

pub use agent::{
    ActionRecord, Agent, AgentOptions, AgentStep, AgentType, Approval, Ending, Event, Person, Report, Submission, Task,
    Verdict,
};
pub use backoff::Backoff;
use civetta_core::{Error, ErrorCode};
pub use extract::{Extracted, Extraction};
pub use fallback::{Failure, FailureClass, Fallback, FallbackHooks, FallbackReport};
pub use model::{Answer, Model, ModelOptions, Prompt, Schema, Usage};
pub use perceive::{ActionGroup, ActionSpace, DescribedElement, PageCategory};
pub use runs::Runs;
pub use tokio_util::sync::CancellationToken;

/// Whether nothing more can be done in the session.
fn is_fatal(error: &Error) -> bool {
    matches!(error.code, ErrorCode::BrowserNotFound | ErrorCode::BrowserFailed | ErrorCode::SessionClosed)
}
