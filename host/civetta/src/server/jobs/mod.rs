//! Work that needs a session of its own, and so may have to wait for one: function runs, agents and scrapes.
//!
//! A job is stored with its record before anything is done. A server with room takes it from the `queue`, and has a
//! `claim` on it until it ends. If that server dies, the job waits again, unless it has done what cannot be repeated.
//! Callers see only the record, by `following` it, so it does not matter to them where the job runs.

mod claim;
mod following;
mod queue;

use std::collections::HashSet;

use civetta_core::{Error, ErrorCode, Result};
use civetta_store::failed;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, broadcast};

pub use self::claim::Claim;
use super::Server;
use super::access::Caller;
use super::http::invalid;
use super::records::{DUE, Record, from_json, to_json};
use super::scrapes::OneShot;
use super::wire::{AgentRequest, RunInput};

/// For each owner.
const MOST_WAITING: i64 = 10_000;

pub struct Jobs {
    /// The IDs of those that run here.
    claimed: Mutex<HashSet<String>>,
    arrived: Notify,
    news: broadcast::Sender<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    Function(RunInput),
    Agent(AgentRequest),
    Scrape(OneShot),
}

#[derive(Serialize, Deserialize)]
struct Job {
    /// The key that asked for it, whose rights it has for as long as that key lasts.
    key_id: Option<String>,
    work: Work,
}

impl Jobs {
    pub fn new() -> Self {
        Self { claimed: Mutex::default(), arrived: Notify::new(), news: broadcast::Sender::new(64) }
    }
}

impl Server {
    /// Stores all of them or none. They start here and now if there is room and nothing else waits.
    pub(super) async fn submit<R: Record>(&self, caller: &Caller, jobs: Vec<(&R, Work)>) -> Result<()> {
        let (waiting, own) = self.records().count_waiting(&caller.owner).await?;
        if own + jobs.len() as i64 > MOST_WAITING {
            let message = format!("the queue has no room: at most {MOST_WAITING} of an owner's jobs may wait");
            return Err(Error::new(ErrorCode::Overloaded, message).hint("try again later"));
        }
        // An application's own server takes nothing from the queue, and gives it nothing.
        let (has_queue, mut sealed) = (self.0.reach.is_some(), Vec::new());
        for (record, work) in jobs {
            let job = Job { key_id: caller.key_id().map(str::to_owned), work };
            sealed.push((record, self.seal(record.id(), &job).await?));
        }
        let (mut transaction, node) =
            (self.store().begin().await?, if has_queue { DUE } else { self.records().node() });
        for (record, job) in &sealed {
            if !self.records().start(&mut transaction, &caller.owner, *record, node).await? {
                return Err(invalid("this run has been started or stopped already").hint("create another"));
            }
            let insert = sqlx::query("INSERT INTO jobs (owner, id, attempts, sealed) VALUES ($1, $2, 0, $3)");
            insert.bind(&caller.owner).bind(record.id()).bind(job).execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)?;
        for (record, _) in sealed.iter().filter(|_| waiting == 0 || !has_queue) {
            let Some(place) = self.free_place() else { break };
            self.take_job(record.id(), place).await?;
        }
        self.0.jobs.arrived.notify_one();
        Ok(())
    }

    /// For what may hold a secret, such as a variable, a proxy's password or a notifier's token.
    pub(super) async fn seal(&self, id: &str, content: &(impl Serialize + Sync)) -> Result<Vec<u8>> {
        self.host().identity().cipher().await?.seal(id, to_json(content).as_bytes())
    }

    pub(super) async fn unseal<T: serde::de::DeserializeOwned>(&self, id: &str, sealed: &[u8]) -> Result<T> {
        from_json(String::from_utf8_lossy(&self.host().identity().cipher().await?.open(id, sealed)?).into_owned())
    }
}
