//! HTTP to another node, through a pipe. Streams and WebSockets pass as they would through any proxy.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;

use super::Fleet;
use super::peers::{ORIGIN_HEADER, Origin};
use crate::server::records::to_json;

/// Only a new link shows at once that its node has died, so an old one is not kept for long.
const LONGEST_IDLE: Duration = Duration::from_secs(2);

/// With the time of its last use.
type IdleLink = (Instant, SendRequest<Body>);

/// By node.
#[derive(Default)]
pub(super) struct Idle(Mutex<HashMap<String, Vec<IdleLink>>>);

/// Ready for one request.
pub(super) struct Link {
    fleet: Arc<Fleet>,
    node: String,
    sender: SendRequest<Body>,
}

impl Idle {
    pub fn drop_stale(&self) {
        self.0.lock().retain(|_, links| {
            links.retain(is_fresh);
            !links.is_empty()
        });
    }
}

fn is_fresh((used_at, sender): &IdleLink) -> bool {
    used_at.elapsed() < LONGEST_IDLE && sender.is_ready()
}

impl Fleet {
    /// `None` if the node does not answer.
    pub(super) async fn link_to(self: &Arc<Self>, node: &str) -> Option<Link> {
        let idle = self.links.0.lock().get_mut(node).and_then(Vec::pop).filter(is_fresh);
        let sender = match idle {
            Some((_, sender)) => sender,
            None => {
                let (sender, connection) = http1::handshake(TokioIo::new(self.open_pipe(node).await?)).await.ok()?;
                tokio::spawn(connection.with_upgrades());
                sender
            }
        };
        Some(Link { fleet: self.clone(), node: node.to_owned(), sender })
    }
}

impl Link {
    /// Passes on a request that has been authorised here. `None` if no answer came, in which case it may have arrived.
    pub async fn forward(self, parts: &Parts, body: Body) -> Option<Response> {
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut()) = (parts.method.clone(), parts.uri.clone());
        let headers = request.headers_mut();
        headers.clone_from(&parts.headers);
        let upgrade = parts.extensions.get::<OnUpgrade>().cloned();
        let about_this_hop = [header::AUTHORIZATION, header::EXPECT, header::TRANSFER_ENCODING];
        for name in about_this_hop.into_iter().chain(upgrade.is_none().then_some(header::CONNECTION)) {
            headers.remove(name);
        }
        headers.insert(ORIGIN_HEADER, HeaderValue::from_bytes(to_json(&Origin::of(parts)).as_bytes()).ok()?);
        let mut response = self.send(request).await?;
        response.headers_mut().remove(header::TRANSFER_ENCODING);
        if let Some(near) = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
            let far = hyper::upgrade::on(&mut response);
            tokio::spawn(async move {
                let (near, far) = tokio::try_join!(near, far).ok()?;
                tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut TokioIo::new(far)).await.ok()
            });
        }
        Some(response)
    }

    pub async fn send(self, request: Request) -> Option<Response> {
        let Self { fleet, node, mut sender } = self;
        let response = sender.send_request(request).await.ok()?;
        tokio::spawn(async move {
            // That is once the answer has been read to its end.
            if sender.ready().await.is_ok() {
                fleet.links.0.lock().entry(node).or_default().push((Instant::now(), sender));
            }
        });
        Some(response.map(Body::new))
    }
}
