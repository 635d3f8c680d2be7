//! The Model Context Protocol at `/mcp`. Its sessions are the server's: they have an owner, limits and a recording.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use civetta_core::Result;
use civetta_session::{Session, SessionOptions};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sessions::SESSIONS;
use crate::mcp::{Lender, McpOptions, McpServer};
use crate::server::Server;
use crate::server::access::{Caller, Scope};
use crate::server::http::{Answer, Api, Query, invalid};
use crate::server::wire::{CloseReason, ProfileUse, SessionRequest};

/// From this version on, the protocol has no connections to tell clients apart by.
const FIRST_STATELESS_VERSION: &str = "2026-07-28";
/// A person may leave a conversation for a while.
const IDLE_MINUTES: f64 = 30.0;
const TOTAL_MINUTES: f64 = 24.0 * 60.0;

type Service = StreamableHttpService<McpServer, LocalSessionManager>;

/// One service for each key, so that no key can take up another's connection.
#[derive(Default)]
struct Services(Mutex<HashMap<(Caller, Belongings, bool), Service>>);

/// What a client's sessions have. It is in the URL so that whoever sets the client up chooses it, and not the model.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Belongings {
    vault: Option<String>,
    persona: Option<String>,
    profile: Option<String>,
    save_profile: bool,
}

struct ForCaller(Server, Caller, Belongings);

pub fn add(api: &mut Api) {
    let services = Arc::new(Services::default());
    let serve = move |State(server): State<Server>,
                      caller: Caller,
                      Query(wanted): Query<Belongings>,
                      request: Request| async move {
        services.answer(server, caller, wanted, request).await
    };
    api.unlisted("/mcp", SESSIONS, any(serve));
}

pub fn is_stateless(headers: &axum::http::HeaderMap) -> bool {
    headers.get("mcp-protocol-version").is_some_and(|version| version.as_bytes() >= FIRST_STATELESS_VERSION.as_bytes())
}

impl Services {
    async fn answer(&self, server: Server, caller: Caller, wanted: Belongings, request: Request) -> Answer<Response> {
        let is_stateless = is_stateless(request.headers());
        let key = (caller.clone(), wanted.clone(), is_stateless);
        let is_known = self.0.lock().contains_key(&key);
        if !is_known {
            wanted.check(&server, &caller).await?;
        }
        let service = self.0.lock().entry(key).or_insert_with(|| service(server, caller, wanted, is_stateless)).clone();
        Ok(service.handle(request).await.into_response())
    }
}

impl Belongings {
    /// So that a mistake shows when the client connects.
    async fn check(&self, server: &Server, caller: &Caller) -> Result<()> {
        caller.may_use(&self.vault, &self.persona)?;
        let identity = server.identity(caller);
        if let Some(vault) = &self.vault {
            identity.vault(vault).await?;
        }
        if let Some(persona) = &self.persona {
            identity.persona(persona).await?;
        }
        match &self.profile {
            Some(profile) => {
                caller.require(Scope::Profiles)?;
                identity.profile(profile).await.map(drop)
            }
            None if self.save_profile => Err(invalid("`save_profile` needs a `profile`")),
            None => Ok(()),
        }
    }
}

fn service(server: Server, caller: Caller, wanted: Belongings, is_stateless: bool) -> Service {
    // Host and Origin have been checked, by the rule that all routes have.
    let mut config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    config.cancellation_token = server.0.closing.child_token();
    let mut connections = LocalSessionManager::default();
    connections.session_config.keep_alive = Some(std::time::Duration::from_secs_f64(IDLE_MINUTES * 60.0));
    let new = move || {
        let options = McpOptions {
            tool_prefix: server.options().tool_prefix.clone(),
            without_model: caller.require(Scope::Agents).is_err(),
        };
        McpServer::borrowing(
            server.host().clone(),
            options,
            Arc::new(ForCaller(server.clone(), caller.clone(), wanted.clone())),
        )
    };
    // A stateless client's sessions have to outlast its requests, so they are those of its key.
    let shared = is_stateless.then(&new);
    StreamableHttpService::new(move || Ok(shared.clone().unwrap_or_else(&new)), Arc::new(connections), config)
}

#[async_trait]
impl Lender for ForCaller {
    async fn lend(&self) -> Result<Session> {
        let Belongings { vault, persona, profile, save_profile } = self.2.clone();
        let request = SessionRequest {
            idle_timeout_minutes: Some(IDLE_MINUTES),
            max_duration_minutes: Some(TOTAL_MINUTES),
            vault_id: vault,
            persona_id: persona,
            profile: profile.map(|id| ProfileUse { id, persist: save_profile }),
            for_model: true,
            ..SessionRequest::default()
        };
        Ok(self.0.start_session(&self.1, request, None).await?.session().clone())
    }

    fn adjust(&self, options: &mut SessionOptions) {
        (options.vault, options.persona) = (self.2.vault.clone(), self.2.persona.clone());
    }

    async fn take_back(&self, session: &Session) -> Result<()> {
        if let Some(live) = self.0.open_session(&self.1, session.id()) {
            live.end(CloseReason::Manual).await;
        }
        Ok(())
    }

    fn let_go(&self, session: &Session) {
        if let Some(live) = self.0.open_session(&self.1, session.id()) {
            self.0.spawn(async move { live.end(CloseReason::Manual).await });
        }
    }
}
