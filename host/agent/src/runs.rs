use civetta_core::{Error, ErrorCode, Result};
use civetta_store::{Store, failed};

use crate::Report;

/// The reports of one owner's past runs.
#[derive(Debug, Clone)]
pub struct Runs {
    store: Store,
    owner: String,
}

impl Runs {
    /// Saving a run drops any beyond this many, oldest first.
    pub const KEPT: i64 = 1000;

    pub fn new(store: Store, owner: impl Into<String>) -> Self {
        Self { store, owner: owner.into() }
    }

    pub async fn save(&self, report: &Report) -> Result<()> {
        let json = serde_json::to_string(report).map_err(|cause| Error::io("write a run's report", cause))?;
        let mut transaction = self.store.begin().await?;
        let insert = sqlx::query("INSERT INTO agent_runs (owner, id, started_at, report) VALUES ($1, $2, $3, $4)");
        let insert = insert.bind(&self.owner).bind(&report.id).bind(report.started_at.as_microsecond()).bind(json);
        insert.execute(&mut *transaction).await.map_err(failed)?;
        let prune = sqlx::query(
            "DELETE FROM agent_runs WHERE owner = $1 AND started_at <=
             (SELECT started_at FROM agent_runs WHERE owner = $1 ORDER BY started_at DESC LIMIT 1 OFFSET $2)",
        );
        prune.bind(&self.owner).bind(Self::KEPT).execute(&mut *transaction).await.map_err(failed)?;
        transaction.commit().await.map_err(failed)
    }

    /// The latest first.
    pub async fn latest(&self, count: u32) -> Result<Vec<Report>> {
        self.starting_with("", count).await
    }

    /// The run with this ID, or the only one whose ID starts so.
    pub async fn get(&self, id: &str) -> Result<Report> {
        let mut found = self.starting_with(id, 2).await?;
        let problem = if found.is_empty() { "no run's" } else { "more than one run's" };
        found.pop().filter(|_| found.is_empty()).ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("{problem} ID starts with `{id}`"))
                .hint("`civetta runs` lists them")
        })
    }

    async fn starting_with(&self, prefix: &str, count: u32) -> Result<Vec<Report>> {
        if !self.store.exists() {
            return Ok(Vec::new());
        }
        let query = sqlx::query_scalar(
            "SELECT report FROM agent_runs WHERE owner = $1 AND substr(id, 1, length($2)) = $2
             ORDER BY started_at DESC LIMIT $3",
        );
        let query = query.bind(&self.owner).bind(prefix).bind(i64::from(count));
        let rows: Vec<String> = query.fetch_all(self.store.pool().await?).await.map_err(failed)?;
        rows.iter()
            .map(|json| serde_json::from_str(json).map_err(|cause| Error::io("read a run's report", cause)))
            .collect()
    }
}
