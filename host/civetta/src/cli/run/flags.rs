//! The flags of the commands that use a model.

use std::path::Path;
use std::time::Duration;

use civetta::{AgentOptions, AgentType, Error, ErrorCode, Model, Result, Schema, SitePattern};
use clap::builder::RangedU64ValueParser;

#[derive(clap::Args)]
pub struct ModelFlag {
    /// The model, as provider/model [default: CIVETTA_MODEL, else one of the first provider whose key is set].
    #[arg(long)]
    model: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Agent")]
pub struct AgentFlags {
    #[command(flatten)]
    pub model: ModelFlag,
    /// falco for native tool calls, or gufo for a model without them.
    #[arg(long, value_name = "TYPE", default_value = "falco")]
    agent_type: AgentType,
    /// Stop after this many model calls that choose actions.
    #[arg(long, value_name = "N", default_value_t = AgentOptions::default().max_steps, value_parser = positive())]
    max_steps: usize,
    /// Stop once this many tokens are spent, input and output together.
    #[arg(long, value_name = "N", value_parser = positive())]
    max_tokens: Option<usize>,
    /// Stop after this long.
    #[arg(long, value_name = "N", value_parser = positive())]
    max_seconds: Option<usize>,
    /// Take at most this many actions for each model call.
    #[arg(long, value_name = "N", default_value_t = AgentOptions::default().max_actions_per_step, value_parser = positive())]
    max_actions: usize,
    /// Send screenshots where they help; the model must take images.
    #[arg(long)]
    vision: bool,
    /// Take the model's word that it succeeded, and save the call that checks it.
    #[arg(long)]
    no_validator: bool,
    /// Show the model the whole page at each step, not only its changes.
    #[arg(long)]
    whole_pages: bool,
    /// Let the model run JavaScript in pages.
    #[arg(long)]
    allow_script: bool,
    /// Let the model reach this private or loopback site, besides those that the task names.
    #[arg(long, value_name = "SITE")]
    allow_site: Vec<SitePattern>,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u32::MAX.into())
}

impl ModelFlag {
    pub fn model(&self) -> Result<Model> {
        Model::from_env(self.model.as_deref())
    }

    /// For a command that may never need a model.
    pub fn model_if_named(&self) -> Result<Option<Model>> {
        self.model.is_some().then(|| self.model()).transpose()
    }
}

impl AgentFlags {
    pub fn options(&self) -> AgentOptions {
        AgentOptions {
            agent_type: self.agent_type,
            max_steps: self.max_steps,
            max_tokens: self.max_tokens.map(|tokens| tokens as u64),
            max_time: self.max_seconds.map(|seconds| Duration::from_secs(seconds as u64)),
            max_actions_per_step: self.max_actions,
            use_vision: self.vision,
            validate: !self.no_validator,
            approve: false,
            allow_script: self.allow_script,
            allowed_sites: self.allow_site.clone(),
            whole_pages: self.whole_pages,
        }
    }
}

/// A JSON Schema, given in place or as a file's path.
pub fn response_format(given: Option<&str>) -> Result<Option<Schema>> {
    let read = |given: &str| match given.trim_start() {
        json if json.starts_with('{') => {
            serde_json::from_str(json).map_err(|cause| not_json("the response format", cause))
        }
        path => read_json(Path::new(path.strip_prefix('@').unwrap_or(path))),
    };
    given.map(|given| Schema::new(read(given)?)).transpose()
}

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&civetta_core::read_text(path)?).map_err(|cause| not_json(&path.to_string_lossy(), cause))
}

fn not_json(what: &str, cause: serde_json::Error) -> Error {
    Error::new(ErrorCode::InvalidInput, format!("{what} is not the JSON that was expected: {cause}"))
}
