//! What the server remembers of sessions, agents, runs and scrapes, also after a restart.
//!
//! While a record is active, its `node` names the server that runs it, or is one of the words below. Only that server
//! may save it. Anyone may make it fail.

mod holders;

use std::path::PathBuf;

use civetta_core::{Error, Home, Result};
use civetta_session::Step;
use civetta_store::{Store, failed};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection};
use tempfile::NamedTempFile;

pub use self::holders::{has_running_server, is_node};
use super::http::{Listed, Paging, not_found};
use super::wire::{AgentInfo, BatchItem, FunctionRun, SessionInfo};

/// A run that was created, and that no request has started.
pub const UNSTARTED: &str = "unstarted";
/// A job that waits for a server.
pub const DUE: &str = "due";
/// The same, once a fleet's queue has been told of it.
pub const QUEUED: &str = "queued";
const NODE_PREFIX: &str = "node-";
const NODES_FOLDER: &str = "servers";

/// Several servers may share a home. Each holds the lock on a file of its own, by which the others know that it lives.
pub struct Records {
    store: Store,
    nodes: PathBuf,
    node: String,
    _lock: NamedTempFile,
}

pub trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: &'static str;

    fn id(&self) -> &str;
    /// What it is listed and forgotten with: its session, function or batch.
    fn session_id(&self) -> &str;
    fn created_at(&self) -> Timestamp;
    fn is_active(&self) -> bool;
    /// Ends it from outside.
    fn fail(&mut self, why: &Error);
}

impl Records {
    pub fn open(home: &Home, store: Store) -> Result<Self> {
        let nodes = home.folder(NODES_FOLDER)?;
        let lock = tempfile::Builder::new().prefix(NODE_PREFIX).rand_bytes(16).tempfile_in(&nodes);
        let lock = lock.and_then(|file| file.as_file().lock().map(|()| file));
        let lock = lock.map_err(|cause| Error::io(format!("write in {}", nodes.display()), cause))?;
        let node = lock.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { store, nodes, node, _lock: lock })
    }

    /// This server's ID.
    pub fn node(&self) -> &str {
        &self.node
    }

    pub async fn save<R: Record>(&self, owner: &str, record: &R) -> Result<()> {
        let node = self.node_for(record);
        self.store.patiently(|pool| upsert(owner, record, node, &self.node).execute(pool)).await.map(drop)
    }

    pub async fn save_unstarted<R: Record>(&self, owner: &str, record: &R) -> Result<()> {
        self.store.patiently(|pool| upsert(owner, record, UNSTARTED, UNSTARTED).execute(pool)).await.map(drop)
    }

    /// Saves a record that is new or unstarted as `node`'s, and says whether it was.
    pub async fn start<R: Record>(
        &self,
        within: &mut AnyConnection,
        owner: &str,
        record: &R,
        node: &str,
    ) -> Result<bool> {
        Ok(upsert(owner, record, node, UNSTARTED).execute(within).await.map_err(failed)?.rows_affected() == 1)
    }

    /// Saves a record only if it is there and this server's, and says whether it was.
    pub async fn update<R: Record>(&self, record: &R) -> Result<bool> {
        // The last condition holds if this is the second try of a write whose answer was lost.
        let sql = "UPDATE server_records SET node = $1, saved_at = $2, record = $3 WHERE id = $4 AND (node = $5 OR (node = $1 AND record = $3))";
        let update =
            || sqlx::query(sql).bind(self.node_for(record)).bind(now()).bind(to_json(record)).bind(record.id());
        Ok(self.store.patiently(|pool| update().bind(&self.node).execute(pool)).await?.rows_affected() == 1)
    }

    /// Saves a record that no server runs or is about to, and says whether that was so.
    pub async fn amend<R: Record>(&self, record: &R) -> Result<bool> {
        let sql = "UPDATE server_records SET node = $1, saved_at = $2, record = $3 WHERE id = $4 AND node IN ('', $5)";
        let update =
            sqlx::query(sql).bind(if record.is_active() { UNSTARTED } else { "" }).bind(now()).bind(to_json(record));
        let updated = update.bind(record.id()).bind(UNSTARTED).execute(self.store.pool().await?).await;
        Ok(updated.map_err(failed)?.rows_affected() == 1)
    }

    /// Ends a record if it is active, and if `only_on` is given, only if it is that server's.
    pub async fn fail(&self, id: &str, only_on: Option<&str>, why: &Error) -> Result<()> {
        let select = "SELECT kind, node, record FROM server_records WHERE id = $1 AND node <> ''";
        let update = "UPDATE server_records SET node = '', saved_at = $1, record = $2 WHERE id = $3 AND node = $4 AND record = $5";
        loop {
            let row: Option<(String, String, String)> =
                self.store.patiently(|pool| sqlx::query_as(select).bind(id).fetch_optional(pool)).await?;
            let Some((kind, node, old)) = row.filter(|(_, node, _)| only_on.is_none_or(|only| only == node)) else {
                return self.forget_job(id).await;
            };
            let new = with_failure(&kind, old.clone(), why)?;
            let ending = || sqlx::query(update).bind(now()).bind(&new).bind(id).bind(&node).bind(&old);
            self.store.patiently(|pool| ending().execute(pool)).await?;
        }
    }

    pub async fn get<R: Record>(&self, owner: &str, id: &str) -> Result<R> {
        let select = "SELECT record FROM server_records WHERE owner = $1 AND kind = $2 AND id = $3";
        let row = self
            .store
            .patiently(|pool| sqlx::query_scalar(select).bind(owner).bind(R::KIND).bind(id).fetch_optional(pool));
        from_json(row.await?.ok_or_else(|| not_found(R::KIND, id))?)
    }

    /// The newest first.
    pub async fn list<R: Record>(&self, owner: &str, paging: &Paging) -> Result<Listed<R>> {
        let query = sqlx::query_scalar(
            "SELECT record FROM server_records WHERE owner = $1 AND kind = $2 AND (node <> '' OR $3 = 0)
             ORDER BY created_at DESC LIMIT $4 OFFSET $5",
        );
        let query = query.bind(owner).bind(R::KIND).bind(i64::from(paging.only_active));
        let rows = query.bind(paging.limit()).bind(paging.offset()).fetch_all(self.store.pool().await?).await;
        Ok(paging.starting(rows.map_err(failed)?.into_iter().map(from_json).collect::<Result<Vec<R>>>()?))
    }

    /// The oldest first.
    pub async fn of_session<R: Record>(&self, owner: &str, session_id: &str) -> Result<Vec<R>> {
        let query = sqlx::query_scalar(
            "SELECT record FROM server_records WHERE owner = $1 AND kind = $2 AND session_id = $3 ORDER BY created_at",
        );
        let rows = query.bind(owner).bind(R::KIND).bind(session_id).fetch_all(self.store.pool().await?).await;
        rows.map_err(failed)?.into_iter().map(from_json).collect()
    }

    /// The owners and IDs of the sessions that had ended by then.
    pub async fn ended_before(&self, time: Timestamp) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT owner, id FROM server_records WHERE node = '' AND saved_at < $1 AND kind = 'session'",
        );
        query.bind(time.as_microsecond()).fetch_all(self.store.pool().await?).await.map_err(failed)
    }

    /// Forgets the records that had ended by then, and that do not go with a session.
    pub async fn forget_others_before(&self, time: Timestamp) -> Result<()> {
        let pool = self.store.pool().await?;
        let delete = sqlx::query(
            "DELETE FROM server_records WHERE node IN ('', $1) AND saved_at < $2
             AND (kind NOT IN ('session', 'agent') OR session_id = '')",
        );
        delete.bind(UNSTARTED).bind(time.as_microsecond()).execute(pool).await.map_err(failed)?;
        // A crash between the end of a record and the removal of its job leaves these.
        for delete in [
            "DELETE FROM jobs WHERE NOT EXISTS (SELECT 1 FROM server_records AS r WHERE r.id = jobs.id AND node <> '')",
            "DELETE FROM job_journals WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = job_journals.id)",
        ] {
            sqlx::query(delete).execute(pool).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Forgets a session, its steps and its agents.
    pub async fn forget(&self, session_id: &str) -> Result<()> {
        let mut transaction = self.store.begin().await?;
        for delete in
            ["DELETE FROM session_steps WHERE session_id = $1", "DELETE FROM server_records WHERE session_id = $1"]
        {
            sqlx::query(delete).bind(session_id).execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)
    }

    pub async fn add_steps(&self, owner: &str, session_id: &str, steps: &[(usize, Step)]) -> Result<()> {
        let insert = "INSERT INTO session_steps (owner, session_id, number, record) VALUES ($1, $2, $3, $4)
             ON CONFLICT (session_id, number) DO UPDATE SET record = $4";
        // Its first statement writes, so it needs no turn of its own.
        let adding = self.store.patiently(|pool| async move {
            let mut transaction = pool.begin().await?;
            for (number, step) in steps {
                let insert = sqlx::query(insert).bind(owner).bind(session_id).bind(*number as i64).bind(to_json(step));
                insert.execute(&mut *transaction).await?;
            }
            transaction.commit().await
        });
        adding.await
    }

    /// A session's whole history.
    pub async fn steps(&self, owner: &str, session_id: &str) -> Result<Vec<Step>> {
        let query =
            sqlx::query_scalar("SELECT record FROM session_steps WHERE owner = $1 AND session_id = $2 ORDER BY number");
        let rows = query.bind(owner).bind(session_id).fetch_all(self.store.pool().await?).await;
        rows.map_err(failed)?.into_iter().map(from_json).collect()
    }

    fn node_for(&self, record: &impl Record) -> &str {
        if record.is_active() { &self.node } else { "" }
    }
}

/// Inserts a record, or replaces it if its node is `before`.
fn upsert<R: Record>(owner: &str, record: &R, node: &str, before: &str) -> Query<'static, Any, AnyArguments> {
    let upsert = sqlx::query(
        "INSERT INTO server_records (owner, kind, id, session_id, node, created_at, saved_at, record)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (id) DO UPDATE SET session_id = $4, node = $5, saved_at = $7, record = $8 WHERE server_records.node = $9",
    );
    let upsert = upsert.bind(owner).bind(R::KIND).bind(record.id()).bind(record.session_id()).bind(node);
    upsert.bind(record.created_at().as_microsecond()).bind(now()).bind(to_json(record)).bind(before)
}

fn with_failure(kind: &str, json: String, why: &Error) -> Result<String> {
    fn of<R: Record>(json: String, why: &Error) -> Result<String> {
        let mut record: R = from_json(json)?;
        record.fail(why);
        Ok(to_json(&record))
    }
    match kind {
        SessionInfo::KIND => of::<SessionInfo>(json, why),
        AgentInfo::KIND => of::<AgentInfo>(json, why),
        FunctionRun::KIND => of::<FunctionRun>(json, why),
        BatchItem::KIND => of::<BatchItem>(json, why),
        _ => Ok(json),
    }
}

fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

pub fn to_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records have only string keys")
}

pub fn from_json<T: DeserializeOwned>(json: String) -> Result<T> {
    serde_json::from_str(&json).map_err(|cause| Error::io("read a stored record", cause))
}
