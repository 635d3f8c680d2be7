use std::collections::BTreeMap;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Outcome, Step};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObserveRequest {
    /// How many elements to list as actions. The text is not cut by it.
    pub max_nb_actions: usize,
    /// Notte's clients send it. It has no effect.
    pub min_nb_actions: Option<usize>,
    /// Have a model choose the actions that these words call for.
    pub instructions: Option<String>,
    pub perception_type: Option<Perception>,
    /// Ours: false leaves the picture out, which is much faster.
    pub screenshot: bool,
    /// Ours: give only what changed since the last observation.
    pub changes: bool,
    /// Ours: about how many tokens of text to give (default 8000; 0 means no limit).
    pub max_tokens: Option<usize>,
    /// Ours: read on from a cursor that an earlier observation gave.
    pub cursor: Option<usize>,
    /// Ours: give only the lines that contain this text, with their neighbours.
    pub search: Option<String>,
}

/// With `deep`, a model describes the page and its actions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Perception {
    Fast,
    Deep,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScrapeRequest {
    pub selector: Option<String>,
    pub scrape_links: bool,
    pub scrape_images: bool,
    pub only_images: bool,
    pub only_main_content: bool,
    pub ignored_tags: Option<Vec<String>>,
    pub use_link_placeholders: bool,
    /// Have a model extract this.
    pub instructions: Option<String>,
    /// Have a model extract data that fits this JSON Schema.
    pub response_format: Option<Map<String, Value>>,
    pub model: Option<String>,
    /// Ours: a plugin's scraper by name, or `builtin`.
    pub scraper: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Scraped {
    pub markdown: String,
    /// With `only_images`: the `url` and `description` of each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub images: Option<Vec<Value>>,
    pub structured: Option<ExtractedData>,
    /// Ours, as is `title`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub url: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// Ours: the address that each link placeholder stands for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ExtractedData {
    pub success: bool,
    pub error: Option<String>,
    pub data: Value,
}

/// An action and how it ended. A failure in the page is a result, not an HTTP error.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Executed {
    pub action: Value,
    pub success: bool,
    pub message: String,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    #[schemars(with = "String")]
    pub ended_at: Timestamp,
    /// What the action gave, as text in `markdown`.
    pub data: Option<Scraped>,
    pub exception: Option<String>,
    /// Tells Notte's clients which class to raise.
    pub exception_detail: Option<Value>,
    /// Ours: `message`, `events`, `data` as JSON, and `page_replaced`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub outcome: Option<Outcome>,
    /// Ours: `code`, `message` and `hint`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub error: Option<Error>,
}

impl Default for ObserveRequest {
    fn default() -> Self {
        Self {
            max_nb_actions: 100,
            min_nb_actions: None,
            instructions: None,
            perception_type: None,
            screenshot: true,
            changes: false,
            max_tokens: None,
            cursor: None,
            search: None,
        }
    }
}

impl Default for ScrapeRequest {
    fn default() -> Self {
        Self {
            selector: None,
            scrape_links: true,
            scrape_images: false,
            only_images: false,
            only_main_content: false,
            ignored_tags: None,
            use_link_placeholders: false,
            instructions: None,
            response_format: None,
            model: None,
            scraper: None,
        }
    }
}

impl Executed {
    pub(crate) fn new(action: Value, result: Result<Outcome>, started_at: Timestamp, ended_at: Timestamp) -> Self {
        let (message, data) = match &result {
            Ok(Outcome { message, events, data, .. }) => {
                // A script's value is always given, even if it is nothing.
                let data = data.as_ref().or((action["type"] == "evaluate_js").then_some(&Value::Null));
                let lines: Vec<_> = std::iter::once(message).chain(events).map(String::as_str).collect();
                (lines.join("\n"), data.map(|data| Scraped { markdown: as_text(data), ..Scraped::default() }))
            }
            Err(error) => (error.to_string(), None),
        };
        let (outcome, error) = result.map_or_else(|error| (None, Some(error)), |outcome| (Some(outcome), None));
        let detail = |error: &Error| json!({"error_type": class_of(error.code), "dev_message": message, "user_message": message, "agent_message": message});
        Self {
            action,
            success: error.is_none(),
            started_at,
            ended_at: ended_at.max(started_at),
            data,
            exception: error.is_some().then(|| message.clone()),
            exception_detail: error.as_ref().map(detail),
            message,
            outcome,
            error,
        }
    }

    pub fn into_result(self) -> Result<Outcome> {
        self.error.map_or(Ok(self.outcome.unwrap_or_default()), Err)
    }
}

impl From<Step> for Executed {
    fn from(Step { action, result, started_at, duration_ms, .. }: Step) -> Self {
        Self::new(action, result, started_at, started_at + SignedDuration::from_secs_f64(duration_ms / 1000.0))
    }
}

/// As Notte's clients are used to reading a script's value.
fn as_text(data: &Value) -> String {
    match data {
        Value::String(text) => text.clone(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        _ => data.to_string(),
    }
}

fn class_of(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::UnknownId | ErrorCode::StaleId | ErrorCode::InvalidInput | ErrorCode::InvalidSelector => {
            "InvalidActionError"
        }
        ErrorCode::Timeout => "NotteTimeoutError",
        _ => "ActionExecutionError",
    }
}

/// An action or a plugin's tool.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ActionInfo {
    /// Its `type`.
    pub name: String,
    pub description: String,
    /// The JSON Schema of its parameters.
    pub schema: Value,
    pub read_only: bool,
    /// The plugin that provides it.
    pub plugin: Option<String>,
}
