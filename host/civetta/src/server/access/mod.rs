//! Who is asking, and whether they may. A request comes with a key, or with a token that stands for a key on one
//! session, and becomes a [`Caller`]. Every record is looked up under the caller's owner.

mod keys;
mod origin;
mod tokens;

use std::fmt;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use civetta_core::{Error, ErrorCode, Result};
use civetta_session::Page;
use civetta_store::LOCAL_OWNER;
use serde_json::{Value, json};

pub use self::keys::{Key, Keys, NewKey, Scope};
pub(super) use self::keys::{check_owner, hash};
pub(super) use self::origin::{BaseUrl, check_host_and_origin};
pub(super) use self::tokens::{Purpose, TOKEN_LIFE, Tokens};
use super::Server;
use super::http::{Answer, Describe, Problem};

/// With this header, the admin key acts for another owner.
const OWNER_HEADER: &str = "x-civetta-owner";

/// What a route asks of its caller.
#[derive(Debug, Clone, Copy)]
pub enum Needs {
    Nothing,
    AnyKey,
    Scope(Scope),
    Admin,
    /// A token in the URL, or a key that could have been given one.
    Token(Purpose),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Caller {
    pub owner: String,
    /// `None` for the key in `CIVETTA_API_KEY`, and for the application that the server is part of.
    key_id: Option<String>,
    scopes: Vec<Scope>,
    /// The one session that a token opens.
    only_session: Option<String>,
    /// Its token does not let it take a page over or answer an agent.
    pub only_watches: bool,
}

impl Caller {
    pub fn admin() -> Self {
        Self {
            owner: LOCAL_OWNER.to_owned(),
            key_id: None,
            scopes: vec![Scope::Admin],
            only_session: None,
            only_watches: false,
        }
    }

    /// One who asked earlier, with the rights that their key has now. `None` if it was revoked.
    pub(super) async fn again(owner: String, key_id: Option<String>, keys: &Keys) -> Result<Option<Self>> {
        let caller = match key_id {
            Some(key_id) => keys.get(&key_id).await?.map(Self::from),
            None => Some(Self::admin()),
        };
        Ok(caller.map(|caller| Self { owner, ..caller }))
    }

    pub(super) fn key_id(&self) -> Option<&str> {
        self.key_id.as_deref()
    }

    pub fn is_admin(&self) -> bool {
        self.scopes.contains(&Scope::Admin)
    }

    pub fn require(&self, scope: Scope) -> Result<()> {
        if self.is_admin() || self.scopes.contains(&scope) {
            return Ok(());
        }
        Err(Error::new(ErrorCode::PermissionDenied, format!("this key lacks the scope `{scope}`"))
            .hint(format!("the operator can make one that has it: `civetta key create NAME --scope {scope}`")))
    }

    pub fn require_admin(&self, what: &str) -> Result<()> {
        let refusal = || Error::new(ErrorCode::PermissionDenied, format!("{what} is for the admin key"));
        self.is_admin().then_some(()).ok_or_else(refusal)
    }

    /// Giving a vault or a persona to a session takes its scope.
    pub fn may_use(&self, vault: &Option<String>, persona: &Option<String>) -> Result<()> {
        vault.iter().try_for_each(|_| self.require(Scope::Vaults))?;
        persona.iter().try_for_each(|_| self.require(Scope::Personas))
    }

    /// The page as this caller may use it. A key with more rights may have started the session.
    pub fn limit(&self, page: Page) -> Page {
        let page = if self.is_admin() { page } else { page.for_model() };
        if self.require(Scope::Agents).is_ok() { page } else { page.without_model() }
    }

    pub fn as_onlooker(&self) -> Self {
        Self { only_watches: true, ..self.clone() }
    }

    pub fn require_control(&self) -> Result<()> {
        let refusal = || Error::new(ErrorCode::PermissionDenied, "this link only lets you watch");
        (!self.only_watches).then_some(()).ok_or_else(refusal)
    }

    pub fn may_see(&self, session_id: &str) -> bool {
        self.only_session.as_ref().is_none_or(|own| own == session_id)
    }
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        Self { owner: key.owner, key_id: Some(key.key_id), scopes: key.scopes, only_session: None, only_watches: false }
    }
}

/// Runs before each route's handler, and before its body is read.
pub(super) async fn authorise(
    State((server, needs)): State<(Server, Needs)>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    if matches!(needs, Needs::Nothing) {
        return Ok(next.run(request).await);
    }
    let (mut parts, body) = request.into_parts();
    let caller = identify(&server, needs, &parts).await?;
    match needs {
        Needs::Nothing | Needs::AnyKey => {}
        Needs::Scope(scope) => caller.require(scope)?,
        Needs::Admin => caller.require_admin("this route")?,
        Needs::Token(Purpose::Cdp) => caller.require_admin("a CDP connection")?,
        Needs::Token(Purpose::Source) => caller.require(Scope::Functions)?,
        Needs::Token(_) => caller.require(Scope::Sessions)?,
    }
    let owner = caller.owner.clone();
    parts.extensions.insert(caller);
    tracing::Span::current().record("owner", owner);
    Ok(next.run(Request::from_parts(parts, body)).await)
}

async fn identify(server: &Server, needs: Needs, parts: &Parts) -> Answer<Caller> {
    // Only code in this process can put one there, as it does for what another node has authorised.
    if let Some(caller) = parts.extensions.get::<Caller>() {
        return Ok(caller.clone());
    }
    let unknown = |message: &str, hint: &str| {
        Problem::new(StatusCode::UNAUTHORIZED, Error::new(ErrorCode::PermissionDenied, message).hint(hint))
    };
    let mut query = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
    if let (Needs::Token(purpose), Some((_, token))) = (needs, query.find(|(name, _)| name == "token")) {
        let hint = match purpose {
            Purpose::Cdp => "only the admin key is given CDP URLs; ask for the session's URLs again with it",
            _ => "ask for the session's URLs again",
        };
        let caller = server.tokens().redeem(&token, purpose, server.keys()).await?;
        return caller.ok_or_else(|| unknown("the token has expired, or is not one for this URL", hint));
    }
    let text = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
    let given = text(header::AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    let Some((_, secret)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(unknown("the request has no key", "send the header `Authorization: Bearer KEY`"));
    };
    let mut caller = match server.is_admin_key(secret.trim()) {
        true => Caller::admin(),
        false => server.keys().find(secret.trim()).await?.map(Caller::from).ok_or_else(|| {
            unknown("the key is unknown or was revoked", "the operator can make one with `civetta key create NAME`")
        })?,
    };
    if let Some(owner) = parts.headers.get(OWNER_HEADER) {
        caller.require_admin("acting for another owner")?;
        caller.owner = check_owner(&String::from_utf8_lossy(owner.as_bytes()))?;
    }
    Ok(caller)
}

impl FromRequestParts<Server> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &Server) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}

impl Describe for Caller {}

impl Needs {
    /// As OpenAPI writes it.
    pub(super) fn security(self) -> Value {
        match self {
            Self::Nothing => json!([]),
            Self::Token(_) => json!([{"key": []}, {"token": []}]),
            _ => json!([{"key": []}]),
        }
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("Needs no key."),
            Self::AnyKey => f.write_str("Needs any key."),
            Self::Scope(scope) => write!(f, "Needs the scope `{scope}`."),
            Self::Admin => f.write_str("Needs the admin key."),
            Self::Token(_) => f.write_str("Needs a key, or the token in the URL that the server gave."),
        }
    }
}
