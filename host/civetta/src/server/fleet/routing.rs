//! Which node answers a request: the one that has its session, one with room for a new session, or else this one.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use civetta_core::{Error, ErrorCode, Result};
use percent_encoding::percent_decode_str;
use tokio::time::{Instant, sleep};

use super::Fleet;
use super::peers::Forwarded;
use crate::server::Server;
use crate::server::access::{Caller, hash};
use crate::server::http::{Answer, OVERLOADED, Problem, read_whole};
use crate::server::records::{is_node, to_json};
use crate::server::routes::is_stateless_mcp;
use crate::server::sessions::Place;

/// Long enough for a dead node to be found out, or for NATS to restart.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(45);
const PAUSE: Duration = Duration::from_millis(250);
const MOST_REMEMBERED: usize = 10_000;
/// In a fleet, its value begins with the node's ID and a dot.
const MCP_SESSION: HeaderName = HeaderName::from_static("mcp-session-id");

#[derive(Clone, Copy)]
pub enum Rule {
    /// The second part of the path is a session's or an agent's ID.
    IdInPath,
    IdInBody,
    NeedsRoom,
    Mcp,
}

enum Target {
    Record(String),
    Node(String),
    /// All of a key's stateless MCP clients, which share their sessions.
    McpClients,
}

impl Rule {
    /// `None` for a route that any node answers from the store.
    pub fn of(pattern: &str) -> Option<Self> {
        match pattern {
            "/sessions/start" | "/scrape" => Some(Self::NeedsRoom),
            "/agents/start" => Some(Self::IdInBody),
            "/mcp" => Some(Self::Mcp),
            _ => ["/sessions/{", "/agents/{"].iter().any(|start| pattern.starts_with(start)).then_some(Self::IdInPath),
        }
    }
}

/// Runs once the caller is known, and before the handler.
pub async fn route(State((server, rule)): State<(Server, Rule)>, request: Request, next: Next) -> Answer<Response> {
    let (Some(fleet), Some(caller)) = (server.fleet(), request.extensions().get::<Caller>().cloned()) else {
        return Ok(next.run(request).await);
    };
    let (is_forwarded, is_post) = (request.extensions().get::<Forwarded>().is_some(), request.method() == Method::POST);
    let (target, request) = match rule {
        Rule::NeedsRoom if is_post => return server.place(fleet, request, is_forwarded, next).await,
        _ if is_forwarded => (None, request),
        Rule::IdInPath => {
            let id = percent_decode_str(request.uri().path().split('/').nth(2).unwrap_or_default()).decode_utf8_lossy();
            (Some(Target::Record(id.into_owned())), request)
        }
        Rule::IdInBody if is_post => {
            let (parts, json) = read_whole(request, &server).await?;
            let fields = serde_json::from_slice::<serde_json::Value>(&json).unwrap_or_default();
            let id = fields["session_id"].as_str().map(str::to_owned);
            (id.map(Target::Record), Request::from_parts(parts, json.into()))
        }
        Rule::Mcp => match mcp_session(&request) {
            Some((node, _)) => (Some(Target::Node(node)), request),
            None if is_stateless_mcp(request.headers()) => (Some(Target::McpClients), request),
            None => (Some(Target::Node(server.node_with_room(fleet).await?)), request),
        },
        _ => (None, request),
    };
    let (parts, mut body) = request.into_parts();
    if let Some(target) = target
        && let Some(response) = server.deliver(fleet, &caller, &target, &parts, &mut body).await?
    {
        return Ok(response);
    }
    let request = Request::from_parts(parts, body);
    Ok(if matches!(rule, Rule::Mcp) { answer_mcp(fleet, request, next).await } else { next.run(request).await })
}

impl Server {
    /// The other node that runs this session or agent, if one does.
    pub(super) async fn holder_of(&self, fleet: &Fleet, caller: &Caller, id: &str) -> Result<Option<String>> {
        if self.open_session(caller, id).is_some() || self.running_agent(caller, id).is_some() {
            return Ok(None);
        } else if let Some(known) = fleet.holders.lock().get(id) {
            return Ok(Some(known.clone()));
        }
        let Some(node) = self.records().node_of(id).await?.filter(|node| is_node(node) && *node != fleet.node) else {
            return Ok(None);
        };
        let mut holders = fleet.holders.lock();
        if holders.len() >= MOST_REMEMBERED {
            holders.clear();
        }
        holders.insert(id.to_owned(), node.clone());
        Ok(Some(node))
    }

    /// `None` if the request is this node's to answer, as it is once the one that it was meant for is known to be dead.
    async fn deliver(
        &self,
        fleet: &Arc<Fleet>,
        caller: &Caller,
        target: &Target,
        parts: &Parts,
        body: &mut Body,
    ) -> Answer<Option<Response>> {
        let (deadline, mut has_failed) = (Instant::now() + DELIVERY_PATIENCE, false);
        loop {
            let node = match target {
                Target::Record(id) => self.holder_of(fleet, caller, id).await?,
                Target::Node(node) if has_failed => {
                    fleet.nodes().await?.into_iter().map(|node| node.node_id).find(|id| id == node)
                }
                Target::Node(node) => Some(node.clone()),
                Target::McpClients => Some(self.home_of_mcp_clients(fleet, caller).await?),
            };
            let Some(node) = node.filter(|node| *node != fleet.node) else { return Ok(None) };
            if let Some(link) = fleet.link_to(&node).await {
                match link.forward(parts, std::mem::take(body)).await {
                    Some(response) => return Ok(Some(response)),
                    None if matches!(parts.method, Method::GET | Method::DELETE) => {}
                    None => {
                        let lost = Error::io("finish the request", "the node that has its session stopped answering");
                        return Err(lost.hint("it may have taken effect; ask for the session's state").into());
                    }
                }
            }
            if let Target::Record(id) = target {
                fleet.holders.lock().remove(id);
            }
            if Instant::now() >= deadline {
                let away = Error::io("pass the request on", "the node that has its session cannot be reached");
                return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, away));
            }
            has_failed = true;
            sleep(PAUSE).await;
        }
    }

    /// Here if there is room, else on the first other node that has some, until the time to wait is over.
    async fn place(&self, fleet: &Arc<Fleet>, request: Request, is_forwarded: bool, next: Next) -> Answer<Response> {
        let (mut parts, json) = read_whole(request, self).await?;
        let place = match self.free_place() {
            Some(place) => place,
            None if is_forwarded => return Err(Error::new(ErrorCode::Overloaded, "this node is full").into()),
            None => match self.wait_for_room_anywhere(fleet, &parts, &json).await? {
                Ok(place) => place,
                Err(answer_of_another) => return Ok(answer_of_another),
            },
        };
        parts.extensions.insert(Arc::new(place));
        Ok(next.run(Request::from_parts(parts, json.into())).await)
    }

    async fn wait_for_room_anywhere(
        &self,
        fleet: &Arc<Fleet>,
        parts: &Parts,
        json: &Bytes,
    ) -> Result<Result<Place, Response>> {
        let deadline = Instant::now() + Duration::from_secs(self.options().queue_seconds.into());
        let mut in_line = None;
        loop {
            // What is known of a node's room is a second old, so at first each is asked.
            let is_first = in_line.is_none();
            let mut others = fleet.nodes().await?;
            others.retain(|node| node.node_id != fleet.node && !node.draining && (is_first || node.room > 0));
            for node in others {
                let Some(link) = fleet.link_to(&node.node_id).await else { continue };
                // If no answer comes, the most that is left behind is a session that nobody uses.
                if let Some(response) =
                    link.forward(parts, json.clone().into()).await.filter(|it| it.status() != OVERLOADED)
                {
                    return Ok(Err(response));
                }
            }
            in_line = in_line.or_else(|| self.join_line());
            if in_line.is_none() || Instant::now() >= deadline || self.0.closing.is_cancelled() {
                return Err(self.no_room("no node of the fleet has room for a session".to_owned()));
            } else if let Some(place) = self.place_within(PAUSE).await {
                return Ok(Ok(place));
            }
        }
    }

    /// This one, unless only another has.
    async fn node_with_room(&self, fleet: &Fleet) -> Result<String> {
        let nodes = if self.room() > 0 { Vec::new() } else { fleet.nodes().await? };
        let other = nodes.into_iter().find(|node| node.room > 0 && node.node_id != fleet.node);
        Ok(other.map_or_else(|| fleet.node.clone(), |node| node.node_id))
    }

    async fn home_of_mcp_clients(&self, fleet: &Fleet, caller: &Caller) -> Result<String> {
        let id = format!("mcp-{}", hash(&to_json(caller)));
        match self.records().node_of(&id).await?.filter(|node| is_node(node)) {
            Some(node) => Ok(node),
            None => self.records().settle(&caller.owner, &id, &self.node_with_room(fleet).await?).await,
        }
    }
}

/// The node, and the ID that it knows the connection by.
fn mcp_session(request: &Request) -> Option<(String, HeaderValue)> {
    let (node, id) = request.headers().get(MCP_SESSION)?.to_str().ok()?.split_once('.')?;
    Some((is_node(node).then(|| node.to_owned())?, id.parse().ok()?))
}

async fn answer_mcp(fleet: &Fleet, mut request: Request, next: Next) -> Response {
    if let Some((_, id)) = mcp_session(&request) {
        request.headers_mut().insert(MCP_SESSION, id);
    }
    let mut response = next.run(request).await;
    if let Some(id) = response.headers_mut().get_mut(MCP_SESSION) {
        let whole = [fleet.node.as_bytes(), b".", id.as_bytes()].concat();
        HeaderValue::from_bytes(&whole).into_iter().for_each(|whole| *id = whole);
    }
    response
}
