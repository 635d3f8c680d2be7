//! What a node answers to the others: the requests that they pass on, and what only its memory holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::post;
use axum::{Json, Router};
use civetta_core::Result;
use futures::future::join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::Fleet;
use crate::server::Server;
use crate::server::access::{BaseUrl, Caller};
use crate::server::http::{Answer, drain_if_unread};
use crate::server::records::to_json;

/// It means something only in a pipe, which nobody without the fleet's key can open.
pub(super) const ORIGIN_HEADER: HeaderName = HeaderName::from_static("x-civetta-origin");
const ASKING_PATIENCE: Duration = Duration::from_secs(3);

/// What the first node found out about a request.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    caller: Option<Caller>,
    base: Option<BaseUrl>,
}

/// Marks a request that another node has passed on. It goes no further.
#[derive(Clone)]
pub(super) struct Forwarded;

impl Origin {
    pub fn of(parts: &Parts) -> Self {
        Self { caller: parts.extensions.get().cloned(), base: parts.extensions.get().cloned() }
    }
}

impl Server {
    /// Answers in a task of its own, until the server closes.
    pub(in crate::server) async fn serve_peers(
        &self,
        fleet: &Arc<Fleet>,
        routes: Router,
    ) -> Result<JoinHandle<std::io::Result<()>>> {
        let own = Router::new().route("/peer/live", post(live)).route("/peer/logs", post(logs));
        let routes = routes.merge(own.with_state(self.clone())).layer(from_fn_with_state(self.clone(), attend));
        let serving = axum::serve(fleet.listen().await?, routes.into_make_service());
        Ok(tokio::spawn(serving.with_graceful_shutdown(self.0.closing.clone().cancelled_owned()).into_future()))
    }

    /// For those of the caller's sessions or agents that run on other nodes: a session's state, or an agent's question.
    pub(in crate::server) async fn live_elsewhere<T: DeserializeOwned>(
        &self,
        caller: &Caller,
        ids: Vec<String>,
    ) -> HashMap<String, T> {
        let Some(fleet) = self.fleet() else { return HashMap::new() };
        let mut by_node: HashMap<String, Vec<String>> = HashMap::new();
        for id in ids {
            if let Ok(Some(node)) = self.holder_of(fleet, caller, &id).await {
                by_node.entry(node).or_default().push(id);
            }
        }
        let asking = by_node
            .iter()
            .map(|(node, ids)| fleet.ask::<HashMap<String, T>>(node, "/peer/live", to_json(&(caller, ids))));
        join_all(asking).await.into_iter().flatten().flatten().collect()
    }

    /// A plugin's latest lines on all nodes, the newest first.
    pub(in crate::server) async fn plugin_logs(&self, name: &str) -> Result<Vec<Value>> {
        let mut lines: Vec<_> = self.host().plugins().logs(name).iter().map(|line| json!(line)).collect();
        if let Some(fleet) = self.fleet() {
            let nodes = fleet.nodes().await?;
            let others = nodes.iter().filter(|node| node.node_id != fleet.node);
            let asking = others.map(|node| fleet.ask::<Vec<Value>>(&node.node_id, "/peer/logs", to_json(&name)));
            lines.extend(join_all(asking).await.into_iter().flatten().flatten());
            lines.sort_by_cached_key(|line| std::cmp::Reverse(jiff::Timestamp::deserialize(&line["at"]).ok()));
        }
        Ok(lines)
    }
}

impl Fleet {
    /// `None` if the node does not answer in time.
    async fn ask<T: DeserializeOwned>(self: &Arc<Self>, node: &str, path: &str, json: String) -> Option<T> {
        let asking = async {
            let request =
                Request::post(path).header(header::CONTENT_TYPE, "application/json").body(json.into()).ok()?;
            let answer = self.link_to(node).await?.send(request).await?;
            serde_json::from_slice(&axum::body::to_bytes(answer.into_body(), usize::MAX).await.ok()?).ok()
        };
        tokio::time::timeout(ASKING_PATIENCE, asking).await.ok()?
    }
}

async fn attend(State(server): State<Server>, mut request: Request, next: Next) -> Answer<Response> {
    let origin = request.headers().get(ORIGIN_HEADER).and_then(|json| serde_json::from_slice(json.as_bytes()).ok());
    if let Some(Origin { caller, base }) = origin {
        caller.map(|caller| request.extensions_mut().insert(caller));
        base.map(|base| request.extensions_mut().insert(base));
    }
    request.extensions_mut().insert(Forwarded);
    Ok(server.finishing(next.run(drain_if_unread(request))).await?)
}

async fn live(
    State(server): State<Server>,
    Json((caller, ids)): Json<(Caller, Vec<String>)>,
) -> Json<HashMap<String, Value>> {
    let state = |id: String| {
        let session = server.open_session(&caller, &id).map(|live| json!(live.info()));
        let state = session.or_else(|| Some(json!(server.running_agent(&caller, &id)?.info().question?)))?;
        Some((id, state))
    };
    Json(ids.into_iter().filter_map(state).collect())
}

async fn logs(State(server): State<Server>, Json(name): Json<String>) -> Json<Value> {
    Json(json!(server.host().plugins().logs(&name)))
}
