//! What the server remembers of sessions and agents, also after a restart.

use std::fs::File;
use std::path::PathBuf;

use civetta_core::{Error, Home, Result};
use civetta_session::Step;
use civetta_store::{Store, failed};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::http::{Listed, Paging, not_found};

/// Several servers may share a home. Each holds the lock on a file of its own, by which the others know that it lives.
pub struct Records {
    store: Store,
    nodes: PathBuf,
    node: String,
    _lock: NamedTempFile,
}

pub trait Record: Serialize + DeserializeOwned + Sync {
    const KIND: &'static str;

    fn id(&self) -> &str;
    fn session_id(&self) -> &str;
    fn created_at(&self) -> Timestamp;
    fn is_active(&self) -> bool;
    /// Ends it, since the server that ran it has gone.
    fn abandon(&mut self);
}

impl Records {
    pub fn open(home: &Home, store: Store) -> Result<Self> {
        let nodes = home.folder("servers")?;
        let lock = tempfile::Builder::new().prefix("node-").rand_bytes(16).tempfile_in(&nodes);
        let lock = lock.and_then(|file| file.as_file().lock().map(|()| file));
        let lock = lock.map_err(|cause| Error::io(format!("write in {}", nodes.display()), cause))?;
        let node = lock.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { store, nodes, node, _lock: lock })
    }

    pub async fn save<R: Record>(&self, owner: &str, record: &R) -> Result<()> {
        let upsert = sqlx::query(
            "INSERT INTO server_records (owner, kind, id, session_id, node, created_at, saved_at, record)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE SET node = $5, saved_at = $7, record = $8",
        );
        let upsert = upsert.bind(owner).bind(R::KIND).bind(record.id()).bind(record.session_id());
        let upsert = upsert.bind(if record.is_active() { self.node.as_str() } else { "" });
        let upsert = upsert.bind(record.created_at().as_microsecond()).bind(Timestamp::now().as_microsecond());
        upsert.bind(to_json(record)).execute(self.store.pool().await?).await.map(drop).map_err(failed)
    }

    /// Saves `new` only if the stored record is still `old`, and says whether it was.
    pub async fn replace<R: Record>(&self, old: &R, new: &R) -> Result<bool> {
        let update = sqlx::query(
            "UPDATE server_records SET node = $1, saved_at = $2, record = $3 WHERE id = $4 AND record = $5",
        );
        let update =
            update.bind(if new.is_active() { self.node.as_str() } else { "" }).bind(Timestamp::now().as_microsecond());
        let updated =
            update.bind(to_json(new)).bind(old.id()).bind(to_json(old)).execute(self.store.pool().await?).await;
        Ok(updated.map_err(failed)?.rows_affected() == 1)
    }

    pub async fn get<R: Record>(&self, owner: &str, id: &str) -> Result<R> {
        let query = sqlx::query_scalar("SELECT record FROM server_records WHERE owner = $1 AND kind = $2 AND id = $3");
        let row = query.bind(owner).bind(R::KIND).bind(id).fetch_optional(self.store.pool().await?).await;
        from_json(row.map_err(failed)?.ok_or_else(|| not_found(R::KIND, id))?)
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

    /// Ends the records that a server left open when it died.
    pub async fn end_abandoned<R: Record>(&self) -> Result<()> {
        let query = sqlx::query_as("SELECT owner, node, record FROM server_records WHERE node > '' AND kind = $1");
        let rows: Vec<(String, String, String)> =
            query.bind(R::KIND).fetch_all(self.store.pool().await?).await.map_err(failed)?;
        for (owner, node, json) in rows {
            let lock = self.nodes.join(node);
            if File::open(&lock).is_ok_and(|file| file.try_lock().is_err()) {
                continue;
            }
            let mut record: R = from_json(json)?;
            record.abandon();
            self.save(&owner, &record).await?;
            let _ = std::fs::remove_file(lock);
        }
        Ok(())
    }

    /// The owners and IDs of the sessions that had ended by then.
    pub async fn ended_before(&self, time: Timestamp) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT owner, id FROM server_records WHERE node = '' AND saved_at < $1 AND kind = 'session'",
        );
        query.bind(time.as_microsecond()).fetch_all(self.store.pool().await?).await.map_err(failed)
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
        let mut transaction = self.store.begin().await?;
        for (number, step) in steps {
            let insert = sqlx::query(
                "INSERT INTO session_steps (owner, session_id, number, record) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (session_id, number) DO UPDATE SET record = $4",
            );
            let insert = insert.bind(owner).bind(session_id).bind(*number as i64).bind(to_json(step));
            insert.execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)
    }

    /// A session's whole history.
    pub async fn steps(&self, owner: &str, session_id: &str) -> Result<Vec<Step>> {
        let query =
            sqlx::query_scalar("SELECT record FROM session_steps WHERE owner = $1 AND session_id = $2 ORDER BY number");
        let rows = query.bind(owner).bind(session_id).fetch_all(self.store.pool().await?).await;
        rows.map_err(failed)?.into_iter().map(from_json).collect()
    }
}

pub fn to_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records have only string keys")
}

pub fn from_json<T: DeserializeOwned>(json: String) -> Result<T> {
    serde_json::from_str(&json).map_err(|cause| Error::io("read a stored record", cause))
}
