//! A request that waits for an agent's progress first waits for the agent to leave the queue. Only then is it known
//! which server can answer.

use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use tokio::time::{Instant, timeout};

use crate::server::Server;
use crate::server::access::Caller;

const LONGEST_WAIT_SECONDS: u64 = 60;

pub async fn for_queued_agent(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    mut request: Request,
    next: Next,
) -> Response {
    let (path, query) = (request.uri().path().to_owned(), request.uri().query().unwrap_or_default().to_owned());
    let asked = query.split('&').find_map(|pair| Some((pair, pair.strip_prefix("wait_seconds=")?.parse().ok()?)));
    if path.ends_with("/debug/logs") {
        server.until_agent_begins(&caller, &id).await;
    } else if let Some((pair, seconds @ 1..=LONGEST_WAIT_SECONDS)) = asked {
        let began = Instant::now();
        let _ = timeout(Duration::from_secs(seconds), server.until_agent_begins(&caller, &id)).await;
        let left = format!("wait_seconds={}", seconds.saturating_sub(began.elapsed().as_secs()));
        format!("{path}?{}", query.replacen(pair, &left, 1))
            .parse()
            .into_iter()
            .for_each(|uri| *request.uri_mut() = uri);
    }
    next.run(request).await
}
