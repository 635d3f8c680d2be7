use std::collections::BTreeMap;
use std::fmt;

use civetta_core::Error;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::server::records::Record;

/// How to start a session.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionRequest {
    /// It ends after this long unused (default 3).
    #[schemars(range(min = 0.01, max = 1440))]
    pub idle_timeout_minutes: Option<f64>,
    /// An older name for `idle_timeout_minutes`.
    #[schemars(range(min = 0.01, max = 1440))]
    pub timeout_minutes: Option<f64>,
    /// It ends after this long in any case (default 15, or the idle time if that is longer).
    #[schemars(range(min = 0.01, max = 1440))]
    pub max_duration_minutes: Option<f64>,
    #[schemars(range(min = 100, max = 8192))]
    pub viewport_width: Option<u32>,
    #[schemars(range(min = 100, max = 8192))]
    pub viewport_height: Option<u32>,
    /// In place of a width and a height.
    pub aspect_ratio: Option<AspectRatio>,
    pub user_agent: Option<String>,
    pub extra_http_headers: Option<BTreeMap<String, String>>,
    /// Ours: such as `fr-CA`.
    pub locale: Option<String>,
    /// Ours: such as `Europe/Paris`.
    pub timezone: Option<String>,
    /// `chromium` or `chrome`.
    pub browser_type: Option<String>,
    /// Start a browser of its own, with these arguments. For the admin key.
    pub chrome_args: Option<Vec<String>>,
    /// Use the running browser at this address. For the admin key.
    pub cdp_url: Option<String>,
    pub profile: Option<ProfileUse>,
    /// The vault whose secrets its placeholders stand for.
    pub vault_id: Option<String>,
    /// Ours: the persona whose inbox and vault it has.
    pub persona_id: Option<String>,
    /// True, the default, means the operator's proxies if there are any.
    pub proxies: Option<Proxies>,
    /// True, the default, means the operator's captcha provider if there is one.
    pub solve_captchas: Option<bool>,
    /// Ours: whether to keep a picture of each step (default: yes, unless the operator says otherwise).
    pub recording: Option<bool>,
    /// Ours: whatever helps the caller to tell its sessions apart.
    pub labels: BTreeMap<String, String>,
    /// Ours: keep its script apart from secrets, as a model's is. That always holds for keys other than the admin's.
    pub for_model: bool,
    /// Only true is taken.
    pub headless: Option<bool>,
    /// Not offered here, so only false is taken. The same holds for `block_ads`, `web_bot_auth` and `demonstrate`.
    pub advanced_stealth: bool,
    pub block_ads: bool,
    pub web_bot_auth: bool,
    pub demonstrate: bool,
    /// Not offered here, so only an empty list is taken.
    pub auth_ids: Option<Vec<String>>,
    /// Notte's clients send it. It has no effect, nor have `wait_for_authentication` and `screenshot_type`.
    pub auth_retry: u8,
    pub wait_for_authentication: bool,
    pub screenshot_type: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub enum AspectRatio {
    #[serde(rename = "5:4")]
    FiveByFour,
    #[serde(rename = "16:9")]
    SixteenByNine,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProfileUse {
    pub id: String,
    /// Write the session's cookies and storage back to it at the end.
    #[serde(default)]
    pub persist: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Proxies {
    Operators(bool),
    /// Not offered here.
    Country(String),
    /// Sessions take them in turn.
    These(Vec<ProxyChoice>),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ProxyChoice {
    External(ExternalProxy),
    /// Not offered here.
    Notte(Map<String, Value>),
    /// Not offered here.
    Tailnet(Map<String, Value>),
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExternalProxy {
    /// Such as `http://proxy.example:3128` or `socks5://proxy.example:1080`.
    pub server: String,
    pub username: Option<String>,
    pub password: Option<String>,
    /// Hosts to reach directly, with commas between.
    pub bypass: Option<String>,
}

/// A session, and what is in force in it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    pub session_id: String,
    pub status: SessionStatus,
    pub close_reason: Option<CloseReason>,
    pub error: Option<String>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    #[schemars(with = "String")]
    pub last_accessed_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub closed_at: Option<Timestamp>,
    /// In seconds.
    pub duration: f64,
    /// Rounded up, as is `max_duration_minutes`.
    pub idle_timeout_minutes: u32,
    pub max_duration_minutes: u32,
    pub proxies: bool,
    pub solve_captchas: bool,
    pub browser_type: String,
    pub user_agent: Option<String>,
    pub viewport_width: u32,
    pub viewport_height: u32,
    /// Ours: whether a picture of each step is kept.
    pub recording: bool,
    /// Ours.
    pub profile: Option<ProfileUse>,
    /// Ours.
    pub labels: BTreeMap<String, String>,
    /// Ours: in a fleet, the node that runs it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    /// Ours: the current tab's address.
    pub url: String,
    /// For the admin key. Null if the session may outlast the URL's token: `debug` always has a fresh one.
    pub cdp_url: Option<String>,
    pub viewer_url: Option<String>,
    /// Each action and its result. Lists leave them out.
    pub steps: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    Active,
    Closed,
    Error,
    TimedOut,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CloseReason {
    Manual,
    IdleTimeout,
    MaxDuration,
    Error,
    /// The server was shut down.
    Unknown,
}

impl SessionInfo {
    /// With no limits and no options.
    pub(crate) fn begun(session: &civetta_session::Session) -> Self {
        let (now, (viewport_width, viewport_height)) = (Timestamp::now(), session.options().viewport);
        Self {
            session_id: session.id().to_owned(),
            status: SessionStatus::Active,
            close_reason: None,
            error: None,
            created_at: now,
            last_accessed_at: now,
            closed_at: None,
            duration: 0.0,
            idle_timeout_minutes: 0,
            max_duration_minutes: 0,
            proxies: false,
            solve_captchas: false,
            browser_type: "chromium".to_owned(),
            user_agent: session.options().emulation.user_agent.clone(),
            viewport_width,
            viewport_height,
            recording: false,
            profile: None,
            labels: Default::default(),
            node_id: None,
            url: session.url().into(),
            cdp_url: None,
            viewer_url: None,
            steps: Vec::new(),
        }
    }
}

impl Record for SessionInfo {
    const KIND: &'static str = "session";

    fn id(&self) -> &str {
        &self.session_id
    }

    fn session_id(&self) -> &str {
        &self.session_id
    }

    fn created_at(&self) -> Timestamp {
        self.created_at
    }

    fn is_active(&self) -> bool {
        self.status == SessionStatus::Active
    }

    fn fail(&mut self, why: &Error) {
        (self.status, self.close_reason) = (SessionStatus::Error, Some(CloseReason::Error));
        (self.error, self.closed_at) = (Some(why.message.clone()), Some(Timestamp::now()));
    }
}

impl fmt::Debug for ExternalProxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExternalProxy").finish_non_exhaustive()
    }
}

impl fmt::Display for SessionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for CloseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
