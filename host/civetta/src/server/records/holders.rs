//! Which server has a record, and how one passes from a server to the queue and to another.

use std::fs::File;

use civetta_core::{Error, ErrorCode, Result};

use super::{DUE, QUEUED, Records, UNSTARTED};

impl Records {
    /// `None` if there is no such record.
    pub async fn node_of(&self, id: &str) -> Result<Option<String>> {
        let select = "SELECT node FROM server_records WHERE id = $1";
        self.store.patiently(|pool| sqlx::query_scalar(select).bind(id).fetch_optional(pool)).await
    }

    /// Makes a waiting job this server's, and gives its owner.
    pub async fn claim(&self, id: &str) -> Result<Option<String>> {
        let sql = "UPDATE server_records SET node = $1 WHERE id = $2 AND node IN ($1, $3, $4) RETURNING owner";
        let claim = || sqlx::query_scalar(sql).bind(&self.node).bind(id).bind(DUE).bind(QUEUED);
        Ok(self.store.patiently(|pool| claim().fetch_all(pool)).await?.pop())
    }

    pub async fn oldest_due(&self) -> Result<Option<String>> {
        let select = "SELECT id FROM server_records WHERE node = $1 ORDER BY created_at LIMIT 1";
        self.store.patiently(|pool| sqlx::query_scalar(select).bind(DUE).fetch_optional(pool)).await
    }

    /// How many jobs wait in all, and how many of those are this owner's.
    pub async fn count_waiting(&self, owner: &str) -> Result<(i64, i64)> {
        let count = "SELECT COUNT(*), COUNT(*) FILTER (WHERE owner = $1) FROM server_records WHERE node IN ($2, $3)";
        self.store.patiently(|pool| sqlx::query_as(count).bind(owner).bind(DUE).bind(QUEUED).fetch_one(pool)).await
    }

    /// The IDs of a function's or batch's jobs that wait or run, the newest first.
    pub async fn started_in(&self, parent_id: &str) -> Result<Vec<String>> {
        let select =
            "SELECT id FROM server_records WHERE session_id = $1 AND node NOT IN ('', $2) ORDER BY created_at DESC";
        self.store.patiently(|pool| sqlx::query_scalar(select).bind(parent_id).bind(UNSTARTED).fetch_all(pool)).await
    }

    /// Removes the job and the journal of a record that has ended.
    pub async fn forget_job(&self, id: &str) -> Result<()> {
        for delete in [
            "DELETE FROM jobs WHERE id IN (SELECT id FROM server_records WHERE id = $1 AND node = '')",
            "DELETE FROM job_journals WHERE id IN (SELECT id FROM server_records WHERE id = $1 AND node = '')",
        ] {
            self.store.patiently(|pool| sqlx::query(delete).bind(id).execute(pool)).await?;
        }
        Ok(())
    }

    /// The other servers that have active records.
    pub async fn other_nodes(&self) -> Result<Vec<String>> {
        // A range, so that the index finds the names that begin with `node-`.
        let select = "SELECT DISTINCT node FROM server_records WHERE node > 'node' AND node < 'nodf' AND node <> $1";
        self.store.patiently(|pool| sqlx::query_scalar(select).bind(&self.node).fetch_all(pool)).await
    }

    /// Whether a server with this home is running under that ID.
    pub fn has_lock(&self, node: &str) -> bool {
        File::open(self.nodes.join(node)).is_ok_and(|file| file.try_lock().is_err())
    }

    /// Makes a dead server's jobs wait again, and its other records fail.
    pub async fn release(&self, node: &str) -> Result<()> {
        let update = "UPDATE server_records SET node = $1 WHERE node = $2 AND id IN (SELECT id FROM jobs)";
        let jobs = self.store.patiently(|pool| sqlx::query(update).bind(DUE).bind(node).execute(pool)).await?;
        let select = "SELECT id FROM server_records WHERE node = $1";
        let others: Vec<String> =
            self.store.patiently(|pool| sqlx::query_scalar(select).bind(node).fetch_all(pool)).await?;
        for id in &others {
            self.fail(id, Some(node), &Error::new(ErrorCode::Io, "the server died before it had ended")).await?;
        }
        tracing::warn!(node, handed_on = jobs.rows_affected(), failed = others.len(), "a server has gone");
        let _ = std::fs::remove_file(self.nodes.join(node));
        Ok(())
    }
}
