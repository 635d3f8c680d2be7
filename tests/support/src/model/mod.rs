//! A model server on loopback that follows a script. It speaks OpenAI's, Anthropic's and Gemini's formats, refuses
//! what their documentation says they refuse, and counts tokens as a provider with a prompt cache would.

mod anthropic;
mod bill;
mod gemini;
mod openai;
mod rules;

use std::collections::{HashSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use self::bill::Bill;
use crate::{Site, id_of};

/// No provider caches a shorter start of a prompt.
const MIN_CACHED_TOKENS: usize = 1024;

/// What the scripted model does with one request.
#[derive(Debug, Clone)]
pub enum Reply {
    /// A JSON list of actions, sent as tool calls if the request has tools. An `id` of `@Name` stands for the ID that
    /// the prompt last gave the element of that name.
    Actions(Value),
    Text(String),
    /// A status, headers and a body.
    Raw(u16, Vec<(&'static str, String)>, Value),
    Hang,
}

/// A request, in terms that all the formats share.
#[derive(Debug, Clone, Default)]
pub struct Asked {
    pub path: String,
    pub body: Value,
    pub system: String,
    /// Each tool's name and parameters.
    pub tools: Vec<(String, Value)>,
    pub format: Option<Value>,
    pub messages: Vec<Message>,
    /// The pieces of the prompt that a cache compares, and after which it may keep them.
    blocks: Vec<(String, bool)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message {
    pub from_model: bool,
    pub text: String,
    pub pictures: usize,
}

/// What a format writes in a reply.
struct Said {
    text: String,
    calls: Vec<(String, Value)>,
    serial: usize,
    input_tokens: usize,
    cached_tokens: usize,
}

type Script = Box<dyn FnMut(&Asked) -> Reply + Send>;

struct Shared {
    script: Script,
    asked: Vec<Asked>,
    faults: Vec<String>,
    cache: HashSet<String>,
    busy: Duration,
}

/// Dropping it fails the test if it had to refuse a request.
pub struct ScriptedModel {
    site: Site,
    shared: Arc<Mutex<Shared>>,
}

impl ScriptedModel {
    pub const KEY: &str = "scripted-key";
    /// One model in each format.
    pub const NAMES: [&str; 3] = ["openai/scripted", "anthropic/scripted", "gemini/scripted"];

    pub fn new(script: impl FnMut(&Asked) -> Reply + Send + 'static) -> Self {
        let (asked, faults, cache, busy) = Default::default();
        let shared = Arc::new(Mutex::new(Shared { script: Box::new(script), asked, faults, cache, busy }));
        let routes = Router::new().route("/{*path}", post(answer)).with_state(shared.clone());
        Self { site: Site::with_routes(&[], routes), shared }
    }

    /// Gives `replies` in order, and finds every claim of success valid.
    pub fn playing(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: VecDeque<_> = replies.into_iter().collect();
        Self::new(move |asked| match asked.is_validation() {
            true => Reply::json(json!({"is_valid": true, "reason": "the page shows it"})),
            false => replies.pop_front().unwrap_or_else(|| panic!("the script is over, after:\n{}", asked.news())),
        })
    }

    /// The base URL for the provider of the model called `name`.
    pub fn base_url(&self, name: &str) -> String {
        self.site.url(if name.starts_with("anthropic/") || name.starts_with("gemini/") { "" } else { "/v1" })
    }

    /// Points a command at this server, with the first of [`Self::NAMES`] as its model.
    pub fn serve<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in Self::NAMES {
            let prefix = name.split('/').next().unwrap().to_uppercase();
            command.env(format!("{prefix}_BASE_URL"), self.base_url(name)).env(format!("{prefix}_API_KEY"), Self::KEY);
        }
        command.env("CIVETTA_MODEL", Self::NAMES[0])
    }

    /// Every request that was not refused.
    pub fn asked(&self) -> Vec<Asked> {
        self.shared.lock().asked.clone()
    }

    /// Why each refused request was refused. Taking them keeps them from failing the test.
    pub fn take_faults(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.lock().faults)
    }

    /// How long the server itself has worked.
    pub fn busy(&self) -> Duration {
        self.shared.lock().busy
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let faults = self.take_faults();
        assert!(faults.is_empty() || std::thread::panicking(), "the model server refused requests: {faults:#?}");
    }
}

impl Reply {
    pub fn json(value: Value) -> Self {
        Self::Text(value.to_string())
    }

    /// A claim of success.
    pub fn done(answer: impl Into<Value>) -> Self {
        Self::Actions(json!([{"type": "completion", "success": true, "answer": answer.into()}]))
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Raw(status, Vec::new(), json!({"error": {"message": message}}))
    }
}

impl Asked {
    pub fn is_validation(&self) -> bool {
        self.tools.is_empty() && self.system.contains("is_valid")
    }

    /// All the messages' text.
    pub fn text(&self) -> String {
        self.messages.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// What came after the model's last reply.
    pub fn news(&self) -> String {
        let news = self.messages.rsplit(|message| message.from_model).next().unwrap_or_default();
        news.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn pictures(&self) -> usize {
        self.messages.iter().map(|message| message.pictures).sum()
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|(tool, _)| tool == name)
    }

    /// The ID that the prompt last gave the element called `name`.
    pub fn id(&self, name: &str) -> String {
        let shown = self.messages.iter().filter(|message| !message.from_model);
        id_of(&shown.flat_map(|message| message.text.lines()).rev().collect::<Vec<_>>().join("\n"), name)
    }

    fn say(&mut self, from_model: bool, text: &str, pictures: usize, may_cache: bool) {
        self.messages.push(Message { from_model, text: text.to_owned(), pictures });
        self.blocks.push((format!("{from_model} {text}{}", " ".repeat(pictures * 4000)), may_cache));
    }
}

async fn answer(State(shared): State<Arc<Mutex<Shared>>>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let started = Instant::now();
    let response = {
        let mut shared = shared.lock();
        let response = shared.respond(uri.path(), &headers, &body);
        shared.busy += started.elapsed();
        response
    };
    match response {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

impl Shared {
    fn respond(&mut self, path: &str, headers: &HeaderMap, body: &str) -> Option<Response> {
        type Format = (&'static str, fn(&mut Asked) -> Result<(), String>, fn(Said) -> Value);
        let (key_header, read, write): Format = match path {
            "/v1/chat/completions" => ("authorization", openai::read, openai::write),
            "/v1/messages" if headers.contains_key("anthropic-version") => {
                ("x-api-key", anthropic::read, anthropic::write)
            }
            _ if !path.ends_with(":generateContent") => return self.refuse(404, format!("no route {path}")),
            _ if path.starts_with("/v1/projects/") => ("authorization", gemini::read, gemini::write),
            _ if path.starts_with("/v1beta/models/") => ("x-goog-api-key", gemini::read, gemini::write),
            _ => return self.refuse(404, format!("no route {path}")),
        };
        let key = headers.get(key_header).and_then(|key| key.to_str().ok()).unwrap_or_default();
        if key.trim_start_matches("Bearer ") != ScriptedModel::KEY {
            return self.refuse(401, format!("Incorrect API key provided: {key}"));
        }
        let mut asked = Asked { path: path.to_owned(), body: serde_json::from_str(body).unwrap(), ..Asked::default() };
        if let Err(fault) = read(&mut asked) {
            return self.refuse(400, fault);
        }
        self.asked.push(asked.clone());
        let reply = catch_unwind(AssertUnwindSafe(|| with_ids((self.script)(&asked), &asked)));
        let (text, calls) = match reply {
            Ok(Reply::Hang) => return None,
            Ok(Reply::Raw(status, headers, body)) => {
                let headers: HeaderMap =
                    headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap())).collect();
                return Some((StatusCode::from_u16(status).unwrap(), headers, Json(body)).into_response());
            }
            Ok(Reply::Text(text)) => (text, Vec::new()),
            Ok(Reply::Actions(actions)) if asked.tools.is_empty() => {
                (json!({"actions": actions}).to_string(), Vec::new())
            }
            Ok(Reply::Actions(actions)) => (String::new(), items(&actions).cloned().map(as_call).collect()),
            Err(panic) => return self.refuse(400, format!("the script failed: {:?}", panic.downcast_ref::<String>())),
        };
        let (input_tokens, cached_tokens) = self.count(&asked);
        Some(Json(write(Said { text, calls, serial: self.asked.len(), input_tokens, cached_tokens })).into_response())
    }

    fn refuse(&mut self, status: u16, message: String) -> Option<Response> {
        self.faults.push(message.clone());
        let body = json!({"error": {"type": "invalid_request_error", "message": message}});
        Some((StatusCode::from_u16(status).unwrap(), Json(body)).into_response())
    }

    /// The prompt's tokens, at four bytes each, and how many of them begin an earlier prompt too.
    fn count(&mut self, asked: &Asked) -> (usize, usize) {
        let (mut prompt, mut cached) = (String::new(), 0);
        for (block, may_cache) in &asked.blocks {
            prompt += block;
            if self.cache.contains(&prompt) {
                cached = prompt.len() / 4;
            } else if *may_cache && prompt.len() / 4 >= MIN_CACHED_TOKENS {
                self.cache.insert(prompt.clone());
            }
        }
        (prompt.len() / 4, cached)
    }
}

impl Said {
    fn output_tokens(&self) -> usize {
        (self.text.len() + json!(self.calls).to_string().len()) / 4
    }
}

fn with_ids(mut reply: Reply, asked: &Asked) -> Reply {
    if let Reply::Actions(Value::Array(actions)) = &mut reply {
        for action in actions {
            if let Some(name) = action["id"].as_str().and_then(|id| id.strip_prefix('@')) {
                action["id"] = asked.id(name).into();
            }
        }
    }
    reply
}

fn as_call(mut action: Value) -> (String, Value) {
    let name = action.as_object_mut().unwrap().shift_remove("type").unwrap();
    (name.as_str().unwrap().to_owned(), action)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn require(holds: bool, otherwise: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
