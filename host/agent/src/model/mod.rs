//! Language models, named `provider/model`. A [`Model`] knows its provider's address and key, [`Model::ask`] puts one
//! question to it, and `exchange` is the one place where a request is sent, and tried again.

mod ask;
mod exchange;
mod fault;
mod keys;
mod perplexity;
mod provider;
pub(crate) mod schema;
mod schema_limits;
mod usage;
mod vertex;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use civetta_core::{AddressScope, Error, ErrorCode, Result};
use genai::adapter::AdapterKind;
use parking_lot::Mutex;
use url::Url;

pub use self::ask::{Answer, Prompt};
pub(crate) use self::ask::{MAX_REPAIRS, image_part, json_in};
pub(crate) use self::exchange::Request;
pub(crate) use self::fault::FaultKind;
use self::keys::variable;
use self::provider::{DEFAULT_MODELS, Provider};
pub use self::schema::Schema;
pub use self::usage::Usage;
use self::vertex::GoogleAccount;
use crate::Backoff;

/// A model and the means to reach it. Clones share their connections.
#[derive(Clone)]
pub struct Model(Arc<Connection>);

/// What would otherwise come from the environment.
#[derive(Clone)]
pub struct ModelOptions {
    pub base_url: Option<String>,
    pub key: Option<String>,
    /// How many tokens the model holds.
    pub context_window: Option<usize>,
    /// For rate limits, overload and broken connections.
    pub backoff: Backoff,
    /// For one request.
    pub timeout: Duration,
}

struct Connection {
    name: String,
    provider: &'static Provider,
    /// The name as its provider knows it.
    model: String,
    endpoint: Url,
    redirected: bool,
    credentials: Credentials,
    context_window: usize,
    backoff: Backoff,
    http: reqwest::Client,
    client: genai::Client,
    /// The schemas that the provider would not take as a response format.
    refused_formats: Mutex<HashSet<String>>,
    /// The provider has said that this model takes tools only with its reasoning off.
    refuses_reasoning: AtomicBool,
}

enum Credentials {
    Key(String),
    Google(GoogleAccount),
    /// A server of the user's own may need none.
    None,
}

impl Default for ModelOptions {
    fn default() -> Self {
        let backoff = Backoff { tries: 5, total: Duration::from_secs(180), ..Backoff::default() };
        Self { base_url: None, key: None, context_window: None, backoff, timeout: Duration::from_secs(600) }
    }
}

impl Model {
    /// The model called `name`, else `CIVETTA_MODEL`, else a default of the first provider whose key is set.
    pub fn from_env(name: Option<&str>) -> Result<Self> {
        let name = match name.map(str::to_owned).or_else(|| variable("CIVETTA_MODEL")) {
            Some(name) => name,
            None => default_name()?.to_owned(),
        };
        Self::new(&name, ModelOptions::default())
    }

    /// Nothing is sent until the model is asked something.
    pub fn new(name: &str, options: ModelOptions) -> Result<Self> {
        let (provider, model) = route(name.trim())?;
        let redirection = options.base_url.or_else(|| provider.redirection());
        let mut endpoint = provider.endpoint(redirection.as_deref())?;
        let credentials = if provider.adapter == AdapterKind::Vertex {
            let account = GoogleAccount::from_env()?;
            endpoint = account.endpoint(endpoint)?;
            Credentials::Google(account)
        } else {
            let key_variable = provider.key_variable();
            match options.key.map_or_else(|| keys::key(&key_variable), |key| Ok(Some(key)))? {
                Some(key) => Credentials::Key(key),
                None if redirection.is_some() || provider.name == "ollama" => Credentials::None,
                None => {
                    return Err(Error::new(
                        ErrorCode::MissingKey,
                        format!("{name} needs a key: {key_variable} is not set"),
                    )
                    .hint(format!("set {key_variable} in the environment, or in a .env file in this folder")));
                }
            }
        };

        let failed = |cause: &dyn std::fmt::Display| Error::io("set up an HTTP client", cause);
        // A redirect would carry the key's header to another host.
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(20))
            .timeout(options.timeout);
        if AddressScope::is_loopback(&endpoint) {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|cause| failed(&cause))?;
        Ok(Self(Arc::new(Connection {
            name: name.trim().to_owned(),
            provider,
            model,
            endpoint,
            redirected: redirection.is_some(),
            credentials,
            context_window: context_window(options.context_window, provider)?,
            backoff: options.backoff,
            client: genai::Client::builder().with_reqwest(http.clone()).build().map_err(|cause| failed(&cause))?,
            http,
            refused_formats: Mutex::default(),
            refuses_reasoning: AtomicBool::default(),
        })))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How many tokens a prompt and its reply may have together.
    pub fn context_window(&self) -> usize {
        self.0.context_window
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Model").field(&self.name()).finish()
    }
}

fn default_name() -> Result<&'static str> {
    for name in DEFAULT_MODELS {
        if keys::key(&route(name)?.0.key_variable())?.is_some() {
            return Ok(name);
        }
    }
    Err(Error::new(ErrorCode::MissingKey, "this needs a model, but none is named and no provider's key is set").hint(
        "set GEMINI_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, or name a model with --model or CIVETTA_MODEL, \
         such as ollama/qwen3",
    ))
}

/// The provider that serves `name`, and what it calls the model.
fn route(name: &str) -> Result<(&'static Provider, String)> {
    let (provider, model) = Provider::of(name)?;
    let all_through_openrouter = variable("ENABLE_OPENROUTER").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    // A local model's prompts stay local.
    if all_through_openrouter && !matches!(provider.name, "openrouter" | "ollama") {
        return route(&format!("openrouter/{}/{model}", provider.openrouter_name()));
    }
    // Perplexity names every model with its maker, its own too.
    let maker = if provider.name == "perplexity" && !model.contains('/') { "perplexity/" } else { "" };
    Ok((provider, format!("{maker}{model}")))
}

fn context_window(given: Option<usize>, provider: &Provider) -> Result<usize> {
    let typed = variable("CIVETTA_CONTEXT_WINDOW").map(|tokens| tokens.parse().unwrap_or(0));
    match given.or(typed).unwrap_or(provider.context_window) {
        tokens @ 4096.. => Ok(tokens),
        _ => Err(Error::new(ErrorCode::InvalidInput, "a context window is a number of tokens, 4096 or more")
            .hint("set CIVETTA_CONTEXT_WINDOW to a number such as 32768")),
    }
}
