//! One server's hold on a job. Each write checks the claim, so a server that has lost one can change nothing more.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result};
use civetta_workflow::{JournalKeeper, RowJournal};
use futures::StreamExt;
use tokio_util::sync::CancellationToken;

use super::following::stop_topic;
use super::{Job, Work};
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::records::Record;
use crate::server::sessions::Place;

/// A job that brings its server down is not given to all the others in turn.
const MOST_ATTEMPTS: i64 = 5;

pub struct Claim {
    server: Server,
    owner: String,
    id: String,
    may_repeat: AtomicBool,
    /// Is cancelled when the job is stopped, or the server is leaving.
    pub cancellation: CancellationToken,
}

struct StoredJournal {
    server: Server,
    id: String,
    next: i64,
}

impl Server {
    /// Starts it, unless another server has, or it has been stopped.
    pub(in crate::server) async fn take_job(&self, id: &str, place: Place) -> Result<()> {
        if !self.0.jobs.claimed.lock().insert(id.to_owned()) {
            return Ok(());
        }
        let (cancellation, may_repeat) = (self.0.closing.child_token(), true.into());
        let mut claim =
            Claim { server: self.clone(), owner: String::new(), id: id.to_owned(), may_repeat, cancellation };
        if let Some(owner) = self.records().claim(id).await? {
            claim.owner = owner;
            self.spawn(async move { claim.see_through(place).await });
        }
        Ok(())
    }
}

impl Claim {
    pub async fn record<R: Record>(&self) -> Result<R> {
        self.server.records().get(&self.owner, &self.id).await
    }

    /// Fails if the claim is lost.
    pub async fn save<R: Record>(&self, record: &R) -> Result<()> {
        self.server.records().update(record).await?.then_some(()).ok_or_else(stopped)?;
        self.server.tell(&self.id).await;
        Ok(())
    }

    /// From here on, the job fails with its server.
    pub async fn forbid_repeat(&self) -> Result<()> {
        let (records, store) = (self.server.records(), self.server.store());
        let delete = "DELETE FROM jobs WHERE id IN (SELECT id FROM server_records WHERE id = $1 AND node = $2)";
        store.patiently(|pool| sqlx::query(delete).bind(&self.id).bind(records.node()).execute(pool)).await?;
        self.may_repeat.store(false, Ordering::Relaxed);
        self.is_held().await?.then_some(()).ok_or_else(stopped)
    }

    /// Whether a failure now is only this server's leaving, after which another goes on.
    pub fn is_handed_on(&self) -> bool {
        self.server.is_leaving() && self.may_repeat.load(Ordering::Relaxed)
    }

    /// With what earlier attempts did.
    pub async fn journal(&self) -> Result<RowJournal> {
        let (server, cipher) = (self.server.clone(), self.server.host().identity().cipher().await?);
        let select = "SELECT sealed FROM job_journals WHERE id = $1 ORDER BY number";
        let sealed: Vec<Vec<u8>> =
            server.store().patiently(|pool| sqlx::query_scalar(select).bind(&self.id).fetch_all(pool)).await?;
        let entries = sealed.iter().map(|entry| cipher.open(&self.id, entry)).collect::<Result<Vec<_>>>()?;
        RowJournal::kept_by(StoredJournal { server, id: self.id.clone(), next: entries.len() as i64 }, &entries)
    }

    async fn see_through(&self, place: Place) {
        let watching = async {
            let mut news = self.server.news_of(&stop_topic(&self.id)).await;
            while news.next().await.is_some() && self.is_held().await.unwrap_or(true) {}
            self.cancellation.cancel();
            std::future::pending().await
        };
        let result = tokio::select! { result = self.carry_out(place) => result, never = watching => never };
        let records = self.server.records();
        let concluded = match result {
            Err(_) if self.is_handed_on() => return,
            Err(error) => records.fail(&self.id, Some(records.node()), &error).await,
            Ok(()) => records.forget_job(&self.id).await,
        };
        self.server.tell(&self.id).await;
        if let Err(error) = concluded {
            tracing::error!(job = self.id, "the job's end was not recorded: {}", error.message);
        }
    }

    async fn carry_out(&self, place: Place) -> Result<()> {
        let (server, count) =
            (&self.server, "UPDATE jobs SET attempts = attempts + 1 WHERE id = $1 RETURNING attempts, sealed");
        let mut rows = server.store().patiently(|pool| sqlx::query_as(count).bind(&self.id).fetch_all(pool)).await?;
        let (attempts, sealed): (i64, Vec<u8>) = rows.pop().ok_or_else(stopped)?;
        if attempts > MOST_ATTEMPTS {
            return Err(Error::io("finish it", format!("its server stopped {MOST_ATTEMPTS} times while it ran")));
        }
        let Job { key_id, work } = server.unseal(&self.id, &sealed).await?;
        let caller = Caller::again(self.owner.clone(), key_id, server.keys()).await?;
        let caller =
            caller.ok_or_else(|| Error::new(ErrorCode::PermissionDenied, "its key was revoked while it waited"))?;
        match work {
            Work::Function(input) => Box::pin(server.run_function(self, &caller, input, place)).await,
            Work::Agent(request) => Box::pin(server.run_queued_agent(self, &caller, request, place)).await,
            Work::Scrape(request) => Box::pin(server.run_queued_scrape(self, &caller, request, place)).await,
        }
    }

    async fn is_held(&self) -> Result<bool> {
        let records = self.server.records();
        Ok(records.node_of(&self.id).await?.as_deref() == Some(records.node()))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.server.0.jobs.claimed.lock().remove(&self.id);
    }
}

#[async_trait]
impl JournalKeeper for StoredJournal {
    async fn keep(&mut self, entry: &[u8], _must_last: bool) -> Result<()> {
        let Self { server, id, next } = &*self;
        let sealed = server.host().identity().cipher().await?.seal(id, entry)?;
        // The number is taken only by this very write, if its answer was lost, or else by another server's.
        let insert = "INSERT INTO job_journals SELECT owner, id, $3, $4 FROM server_records WHERE id = $1 AND node = $2
             ON CONFLICT (id, number) DO UPDATE SET sealed = $4 WHERE job_journals.sealed = $4";
        let node = server.records().node();
        let inserted = server
            .store()
            .patiently(|pool| sqlx::query(insert).bind(id).bind(node).bind(*next).bind(&sealed).execute(pool));
        (inserted.await?.rows_affected() == 1).then_some(()).ok_or_else(stopped)?;
        self.next += 1;
        Ok(())
    }
}

pub(super) fn stopped() -> Error {
    Error::new(ErrorCode::Cancelled, "the run was stopped")
}
