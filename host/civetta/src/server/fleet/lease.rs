//! Which nodes live. Each renews an entry that expires, both in PostgreSQL and in NATS, and is dead only once both have.
//! So either service may restart, and no node has to tell that from being cut off.
//!
//! A node counts its lease from before it asked, and for less long than the services do. It has therefore stopped
//! before any other can find it dead, whatever their clocks say.

use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_nats::jetstream::{Context, kv, stream};
use civetta_core::{Error, Result};
use civetta_store::{LONGEST_OUTAGE, failed};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::{Fleet, nats_failed, streams};
use crate::server::records::{from_json, to_json};
use crate::server::{Server, Shared};

const RENEWAL: Duration = Duration::from_secs(1);
const RENEWAL_PATIENCE: Duration = Duration::from_secs(5);
/// As the node counts it.
const HELD_FOR: Duration = Duration::from_secs(8);
/// As the services count it.
const KEPT_FOR: Duration = Duration::from_secs(12);
/// The two services are asked one after the other. Within this time, a node cannot have passed from one to the other.
const JUDGING_PATIENCE: Duration = Duration::from_secs(3);

macro_rules! clock {
    () => {
        "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
    };
}

pub struct Lease {
    /// When the latest renewals that succeeded were asked for: in PostgreSQL, and in NATS.
    renewed: Mutex<[Instant; 2]>,
    can_lapse: bool,
    /// Once it has ended, it is never held again.
    ended: CancellationToken,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NodeInfo {
    pub node_id: String,
    /// Where it listens.
    pub address: SocketAddr,
    pub max_sessions: u16,
    pub sessions: usize,
    /// How many more it would take now.
    pub room: usize,
    pub draining: bool,
}

impl Lease {
    pub(super) fn new(can_lapse: bool) -> Self {
        Self { renewed: [Instant::now(); 2].into(), can_lapse, ended: CancellationToken::new() }
    }

    /// Asks the clock itself, since a process that was paused may get here before its timers have fired.
    pub fn holds(&self) -> bool {
        if self.can_lapse && Instant::now() >= self.ends_at() {
            self.ended.cancel();
        }
        !self.ended.is_cancelled()
    }

    /// A node that long lacks one of the services is of no use either.
    fn ends_at(&self) -> Instant {
        let [one, other] = *self.renewed.lock();
        (one.max(other) + HELD_FOR).min(one.min(other) + LONGEST_OUTAGE)
    }

    async fn keep<F: Future<Output = Result<()>>>(&self, service: usize, renew: impl Fn() -> F) {
        let mut had_failed = false;
        while self.holds() {
            let (asked_at, name) = (Instant::now(), ["PostgreSQL", "NATS"][service]);
            let result = timeout(RENEWAL_PATIENCE, renew()).await;
            let result = result.unwrap_or_else(|_| Err(Error::io(format!("use {name}"), "it does not answer")));
            match &result {
                _ if !self.holds() => return,
                Ok(()) if had_failed => tracing::info!("{name} answers again"),
                Err(error) if !had_failed => tracing::warn!("the lease was not renewed: {}", error.message),
                _ => {}
            }
            had_failed = result.is_err();
            if !had_failed {
                self.renewed.lock()[service] = asked_at;
            }
            sleep(RENEWAL).await;
        }
    }

    async fn until_lapsed(&self) {
        while self.holds() {
            let next_look = if self.can_lapse { self.ends_at() } else { Instant::now() + RENEWAL };
            self.ended.run_until_cancelled(sleep_until(next_look)).await;
        }
    }
}

impl Server {
    /// Goes on in a task of its own, for as long as the server is there.
    pub(in crate::server) async fn keep_lease(&self) -> Result<()> {
        let Some(fleet) = self.0.fleet.clone() else { return Ok(()) };
        fleet.renew_in_postgres(self.node_info()).await?;
        tokio::spawn(keep(fleet, Arc::downgrade(&self.0)));
        Ok(())
    }

    pub(in crate::server) fn node_info(&self) -> NodeInfo {
        let is_reachable = self.0.reach.is_some() && self.fleet().is_none_or(|fleet| fleet.is_connected());
        NodeInfo {
            node_id: self.records().node().to_owned(),
            address: self.options().listen,
            max_sessions: if self.0.reach.is_some() { self.options().max_sessions } else { 0 },
            sessions: self.all_open_sessions().len(),
            room: if is_reachable { self.room() } else { 0 },
            draining: self.is_draining(),
        }
    }
}

async fn keep(fleet: Arc<Fleet>, server: Weak<Shared>) {
    let in_postgres = || async {
        fleet.links.drop_stale();
        match server.upgrade().map(|server| Server(server).node_info()) {
            Some(info) => fleet.renew_in_postgres(info).await,
            None => {
                fleet.lease.ended.cancel();
                Ok(())
            }
        }
    };
    tokio::select! {
        () = fleet.lease.keep(0, in_postgres) => {}
        () = fleet.lease.keep(1, || fleet.renew_in_nats()) => {}
        () = fleet.lease.until_lapsed() => {}
    }
    let Some(server) = server.upgrade().map(Server) else { return };
    if !server.0.closing.is_cancelled() {
        tracing::error!("this node is cut off from the fleet, so it ends its sessions and gives up its work");
    }
    server.0.closing.cancel();
    // A page goes on by itself, and an orderly end would wait for the database.
    for live in server.all_open_sessions() {
        live.end_browser().await;
    }
    server.end_all_sessions().await;
}

impl Fleet {
    /// The nodes that listen, as they were at their last renewal, the one with most room first.
    pub async fn nodes(&self) -> Result<Vec<NodeInfo>> {
        let select = concat!("SELECT record FROM nodes WHERE lease_ends > ", clock!(), " ORDER BY id");
        let rows: Vec<String> = self.store.patiently(|pool| sqlx::query_scalar(select).fetch_all(pool)).await?;
        let mut nodes: Vec<NodeInfo> = rows.into_iter().map(from_json).collect::<Result<_>>()?;
        nodes.retain(|node| node.max_sessions > 0);
        nodes.sort_by_key(|node| std::cmp::Reverse(node.room));
        Ok(nodes)
    }

    /// None, unless both services say so.
    pub async fn dead_among(&self, nodes: Vec<String>) -> Result<Vec<String>> {
        let judging = async {
            let select = sqlx::query_scalar(concat!("SELECT id FROM nodes WHERE lease_ends > ", clock!()));
            let living: Vec<String> = select.fetch_all(self.store.pool().await?).await.map_err(failed)?;
            let mut dead = Vec::new();
            for node in nodes.iter().filter(|node| !living.contains(node)) {
                if self.leases.get(node).await.map_err(nats_failed)?.is_none() {
                    dead.push(node.clone());
                }
            }
            Ok(dead)
        };
        match nodes.is_empty() || !self.is_connected() {
            true => Ok(Vec::new()),
            false => timeout(JUDGING_PATIENCE, judging).await.unwrap_or(Ok(Vec::new())),
        }
    }

    pub async fn forget_dead_nodes(&self) -> Result<()> {
        let delete = sqlx::query(concat!("DELETE FROM nodes WHERE lease_ends < ", clock!()));
        delete.execute(self.store.pool().await?).await.map(drop).map_err(failed)
    }

    /// Gives the lease back, so that what is left of its work is handed on at once.
    pub async fn leave(&self) {
        self.pipes.close();
        let _ = timeout(2 * RENEWAL, self.pipes.wait()).await;
        self.lease.ended.cancel();
        let leaving = async {
            let delete = sqlx::query("DELETE FROM nodes WHERE id = $1").bind(&self.node);
            delete.execute(self.store.pool().await?).await.map_err(failed)?;
            self.leases.delete(&self.node).await.map_err(nats_failed)
        };
        let _ = timeout(RENEWAL_PATIENCE, leaving).await;
    }

    async fn renew_in_postgres(&self, info: NodeInfo) -> Result<()> {
        let upsert = sqlx::query(concat!(
            "INSERT INTO nodes VALUES ('', $1, $2 + ",
            clock!(),
            ", $3) ON CONFLICT (id) DO UPDATE SET lease_ends = excluded.lease_ends, record = $3"
        ));
        let upsert = upsert.bind(&self.node).bind(KEPT_FOR.as_millis() as i64).bind(to_json(&info));
        upsert.execute(self.store.pool().await?).await.map(drop).map_err(failed)
    }

    pub(super) async fn renew_in_nats(&self) -> Result<()> {
        if !self.is_connected() {
            return Err(nats_failed("the connection is lost"));
        }
        match self.leases.put(&self.node, "alive".into()).await {
            Ok(_) => Ok(()),
            // It may have come back without its data.
            Err(cause) => streams(&self.nats, &self.name).await.and(Err(nats_failed(cause))),
        }
    }
}

/// Made as the stream that it is, since the client's own way to make one needs NATS 2.10.
pub(super) async fn bucket(context: &Context, fleet: &str) -> Result<kv::Store> {
    let bucket = format!("{fleet}-nodes");
    let stream = stream::Config {
        name: format!("KV_{bucket}"),
        subjects: vec![format!("$KV.{bucket}.>")],
        max_age: KEPT_FOR,
        max_messages_per_subject: 1,
        allow_rollup: true,
        ..Default::default()
    };
    context.get_or_create_stream(stream).await.map_err(nats_failed)?;
    context.get_key_value(bucket).await.map_err(nats_failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_service_keeps_it_for_a_while_and_it_never_comes_back() {
        // Far ahead, since the clock may have begun only just now.
        let (lease, now) = (Lease::new(true), Instant::now() + 2 * LONGEST_OUTAGE);
        *lease.renewed.lock() = [now - 5 * HELD_FOR, now];
        assert_eq!(lease.ends_at(), now + HELD_FOR);
        *lease.renewed.lock() = [now, now - LONGEST_OUTAGE];
        assert_eq!(lease.ends_at(), now);
        assert!(lease.holds() && HELD_FOR + JUDGING_PATIENCE < KEPT_FOR);
        *lease.renewed.lock() = [Instant::now() - HELD_FOR; 2];
        assert!(!lease.holds());
        *lease.renewed.lock() = [now; 2];
        assert!(!lease.holds());
    }
}
