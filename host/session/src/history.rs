use civetta_core::Result;
use futures::future::BoxFuture;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Outcome, Page, Trace};

/// Hears of what is done in a session, whoever does it. It must not block.
pub trait Witness: Send + Sync {
    /// The page has been lent to a caller.
    fn lent(&self);

    /// Ends once the last step has its picture, if it is to have one. Only an [unhurried](Page::unhurried) caller waits.
    fn picturing<'a>(&'a self, page: &'a Page) -> BoxFuture<'a, ()>;

    /// An action is about to be taken, by the session's own caller.
    fn acting(&self, page: &Page, action: &Value);

    /// The step is now in the history, at index `number`. The next caller waits while a clone of `page` is kept.
    fn stepped(&self, page: &Page, number: usize, step: &Step);

    /// The session's caller has had the viewport pictured between two actions.
    fn pictured(&self, jpeg: &[u8]);

    /// The session's caller has been shown this observation, or these changes, between two actions.
    fn observed(&self, page: &Page, text: &str);
}

/// One action that a session was asked for, and how it ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    /// As it was asked for, but with dots for what went into a password field.
    pub action: Value,
    /// Without its data, if that is large.
    pub result: Result<Outcome>,
    /// The page's address afterwards.
    pub url: String,
    pub started_at: Timestamp,
    pub duration_ms: f64,
    /// Where the element was that it last pointed at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spot: Option<crate::Spot>,
    /// How many actions it was inside of: 1 for what a plugin's tool did.
    pub depth: u32,
    #[serde(default)]
    pub trace: Trace,
}
