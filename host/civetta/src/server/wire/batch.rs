use civetta_core::Error;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{RunStatus, Scraped};
use crate::server::records::Record;

/// Scrapes that were queued together.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    pub batch_id: String,
    pub total: u32,
    /// How many have a result or an error.
    pub ended: u32,
    /// A page of them, in the order of the URLs.
    pub items: Vec<BatchItem>,
    pub has_next: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BatchItem {
    pub batch_id: String,
    pub item_id: String,
    /// As it was given.
    pub url: String,
    pub status: RunStatus,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    pub result: Option<Scraped>,
    #[schemars(with = "Option<Map<String, Value>>")]
    pub error: Option<Error>,
}

impl Record for BatchItem {
    const KIND: &'static str = "scrape";

    fn id(&self) -> &str {
        &self.item_id
    }

    fn session_id(&self) -> &str {
        &self.batch_id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn is_active(&self) -> bool {
        self.status == RunStatus::Active
    }

    fn fail(&mut self, why: &Error) {
        (self.status, self.error) = (RunStatus::Failed, Some(why.clone()));
    }
}
