//! Civetta's records. A [`Store`] is a database that opens on first use and brings its tables up to date.
//!
//! Queries go through sqlx's `Any` driver and must suit both SQLite and PostgreSQL: `$1` placeholders, the column types
//! `TEXT`, `BIGINT` and `BYTEA`, `ON CONFLICT` for upserts, and `CAST(.. AS BIGINT)` around sums. Every table has an
//! `owner` column. To add a table, put a numbered file in `migrations/` and name it in `MIGRATIONS`.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use civetta_core::{Error, ErrorCode, Home, Result};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{Any, AnyPool, SqlSafeStr, Transaction};
use tokio::sync::OnceCell;

/// The owner of what the machine's own user stores.
pub const LOCAL_OWNER: &str = "local";

/// A released migration is never edited.
const MIGRATIONS: &[(i64, &str)] = &[
    (1, include_str!("../migrations/0001_plugins.sql")),
    (2, include_str!("../migrations/0002_agent_runs.sql")),
    (3, include_str!("../migrations/0003_identity.sql")),
    (4, include_str!("../migrations/0004_server.sql")),
    (5, include_str!("../migrations/0005_functions.sql")),
];

/// With these, a commit has reached the disk when it returns, and a writer waits for another process's turn to end.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL;";

/// The database. Clones share its connections, and several processes may use it at once.
#[derive(Debug, Clone)]
pub struct Store {
    home: Home,
    pool: Arc<OnceCell<AnyPool>>,
}

impl Store {
    /// Touches nothing until the first query.
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), pool: Arc::default() }
    }

    /// Whether anything was ever stored. A reader that asks first need not create a database to find it empty.
    pub fn exists(&self) -> bool {
        self.path().exists()
    }

    pub async fn pool(&self) -> Result<&AnyPool> {
        self.pool.get_or_try_init(|| self.open()).await
    }

    /// Starts a transaction that will write. SQLite cannot wait for its turn once a transaction has read, so this one
    /// takes its turn at the start.
    pub async fn begin(&self) -> Result<Transaction<'static, Any>> {
        self.pool().await?.begin_with("BEGIN IMMEDIATE").await.map_err(failed)
    }

    fn path(&self) -> PathBuf {
        self.home.path().join("records/civetta.db")
    }

    async fn open(&self) -> Result<AnyPool> {
        let path = self.path();
        let unusable = |cause: &dyn std::fmt::Display| Error::io(format!("open {}", path.display()), cause);
        // SQLite has no lock of its own for migrations, nor for the switch to write-ahead logging.
        let lock = self.home.folder("records")?.join("lock");
        let locking = tokio::task::spawn_blocking(|| File::create(lock).and_then(|file| file.lock().map(|()| file)));
        let _lock = locking.await.map_err(|cause| unusable(&cause))?.map_err(|cause| unusable(&cause))?;

        sqlx::any::install_default_drivers();
        let file = url::Url::from_file_path(std::path::absolute(&path).map_err(|cause| unusable(&cause))?);
        let url = format!("sqlite://{}?mode=rwc", file.map_err(|()| unusable(&"it has no URL"))?.path());
        let pool = AnyPoolOptions::new()
            .max_connections(4)
            .test_before_acquire(false)
            .after_connect(|connection, _| {
                Box::pin(async { sqlx::Executor::execute(connection, SQLITE_SETTINGS).await.map(drop) })
            })
            .connect(&url)
            .await
            .map_err(|cause| unusable(&cause))?;
        sqlx::query("PRAGMA journal_mode = WAL").execute(&pool).await.map_err(|cause| unusable(&cause))?;

        let migrations = MIGRATIONS.iter().map(|&(version, sql)| {
            Migration::new(version, "".into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        match Migrator::with_migrations(migrations.collect()).run(&pool).await {
            Ok(()) => Ok(pool),
            Err(MigrateError::VersionMissing(version)) => {
                let message = format!("{} was written by a newer Civetta (format {version})", path.display());
                Err(Error::new(ErrorCode::Io, message).hint("upgrade Civetta, or set CIVETTA_HOME to another folder"))
            }
            Err(cause) => Err(unusable(&cause)),
        }
    }
}

/// A failed query as Civetta's error: `.map_err(civetta_store::failed)`.
pub fn failed(cause: sqlx::Error) -> Error {
    Error::io("use the database", cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn home() -> (tempfile::TempDir, Home) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::new(folder.path().join("a 100%41 odd? #hôme"));
        (folder, home)
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn opens_late_and_loses_no_write_among_many_openers() {
        let (_folder, home) = home();
        let store = Store::new(&home);
        assert!(!home.path().exists() && !store.exists());
        let writers = (0..8).map(|_| Store::new(&home)).map(|store| {
            tokio::spawn(async move {
                let mut transaction = store.begin().await.unwrap();
                let count = sqlx::query_scalar("SELECT COUNT(*) FROM plugin_state");
                let count: i64 = count.fetch_one(&mut *transaction).await.unwrap();
                let insert = sqlx::query("INSERT INTO plugin_state VALUES ('o', 'p', $1, $2, '')");
                insert.bind(count.to_string()).bind(b"007".to_vec()).execute(&mut *transaction).await.unwrap();
                transaction.commit().await.unwrap();
            })
        });
        for writer in writers.collect::<Vec<_>>() {
            writer.await.unwrap();
        }
        let values = sqlx::query_scalar("SELECT value FROM plugin_state").fetch_all(store.pool().await.unwrap());
        let values: Vec<Vec<u8>> = values.await.unwrap();
        assert_eq!(values, [b"007"; 8]);
        assert!(store.exists());
    }

    #[tokio::test]
    async fn refuses_data_from_a_newer_version() {
        let (_folder, home) = home();
        let newer = sqlx::query("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1");
        newer.execute(Store::new(&home).pool().await.unwrap()).await.unwrap();
        assert!(Store::new(&home).pool().await.unwrap_err().message.contains("newer Civetta"));
    }

    #[tokio::test]
    async fn every_table_has_an_owner() {
        let (_folder, home) = home();
        let ownerless = sqlx::query_scalar(
            "SELECT name FROM sqlite_schema AS s WHERE type = 'table'
             AND NOT EXISTS (SELECT 1 FROM pragma_table_info(s.name) WHERE name = 'owner')",
        );
        let ownerless: Vec<String> = ownerless.fetch_all(Store::new(&home).pool().await.unwrap()).await.unwrap();
        assert_eq!(ownerless, ["_sqlx_migrations"]);
    }
}
