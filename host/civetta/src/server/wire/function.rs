//! Functions and their runs. Notte's clients know each ID by two names, from when functions were called workflows.

use civetta_core::Error;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::server::records::Record;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct FunctionInfo {
    pub function_id: String,
    pub workflow_id: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub status: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    /// The version that runs.
    pub latest_version: String,
    pub versions: Vec<String>,
    pub variables: Vec<Parameter>,
    /// Other owners may read and fork it.
    pub shared: bool,
    /// The function that it was forked from.
    pub reference_workflow_id: Option<String>,
    /// Whether the server's model takes a step whose element cannot be found.
    pub self_healing: bool,
    pub domain: Option<String>,
    pub instructions: Option<String>,
    pub response_format: Option<Value>,
    pub schedule_cron: Option<String>,
    pub schedule_variables: Option<Map<String, Value>>,
    pub schedule_state: Option<String>,
    /// Where its file is fetched from, with no key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// As JSON.
    pub default: Option<String>,
    /// Ours: its value is kept out of logs and records.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FunctionRun {
    pub function_id: String,
    pub workflow_id: String,
    pub function_run_id: String,
    pub workflow_run_id: String,
    pub status: RunStatus,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub updated_at: Timestamp,
    /// Null until it has been started.
    pub function_version: Option<String>,
    pub session_id: Option<String>,
    /// Without the secret ones.
    pub variables: Map<String, Value>,
    pub logs: Vec<String>,
    /// What it gave, as JSON, or why it failed.
    pub result: Option<String>,
    /// Ours: the workflow as the run healed it, to upload as a new version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repaired_workflow: Option<String>,
    /// Ours: the same as a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Active,
    Closed,
    Failed,
}

/// What a run is given, whether a request or a schedule starts it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunInput {
    pub variables: Option<Map<String, Value>>,
    /// Ours: how to start its session, as for `/sessions/start`.
    pub session: Option<super::SessionRequest>,
    /// Ours: whom to tell when it ends, as for an agent.
    pub notifier_config: Option<Map<String, Value>>,
    /// A webhook to tell when it ends.
    pub callback_url: Option<String>,
}

impl Record for FunctionRun {
    const KIND: &'static str = "function run";

    fn id(&self) -> &str {
        &self.function_run_id
    }

    /// A run is kept and forgotten with its function.
    fn session_id(&self) -> &str {
        &self.function_id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn is_active(&self) -> bool {
        self.status == RunStatus::Active
    }

    fn fail(&mut self, why: &Error) {
        (self.status, self.result, self.updated_at) = (RunStatus::Failed, Some(why.to_string()), Timestamp::now());
    }
}
