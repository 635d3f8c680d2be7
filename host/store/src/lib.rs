//! Civetta's records. A [`Store`] is a database that opens on first use and brings its tables up to date, with
//! [`Objects`] beside it: SQLite and the home folder, or a fleet's PostgreSQL and bucket, as its [`Services`] name them.
//!
//! Queries go through sqlx's `Any` driver and must suit both SQLite and PostgreSQL: `$1` placeholders, the column types
//! `TEXT`, `BIGINT` and `BYTEA`, `ON CONFLICT` for upserts, and `CAST(.. AS BIGINT)` around sums. Every table has an
//! `owner` column and a primary key. To add a table, put a numbered file in `migrations/` and name it in `MIGRATIONS`.

mod copying;
mod objects;
mod services;

use std::fmt::Display;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use civetta_core::{Error, ErrorCode, Home, Result};
use object_store::ObjectStore;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{Any, AnyConnection, AnyPool, Connection, SqlSafeStr, Transaction};
use tokio::sync::OnceCell;

pub use self::copying::Copied;
pub use self::objects::Objects;
pub use self::services::Services;

/// The owner of what the machine's own user stores.
pub const LOCAL_OWNER: &str = "local";

/// A released migration is never edited.
const MIGRATIONS: &[(i64, &str)] = &[
    (1, include_str!("../migrations/0001_plugins.sql")),
    (2, include_str!("../migrations/0002_agent_runs.sql")),
    (3, include_str!("../migrations/0003_identity.sql")),
    (4, include_str!("../migrations/0004_server.sql")),
    (5, include_str!("../migrations/0005_functions.sql")),
    (6, include_str!("../migrations/0006_jobs.sql")),
];

/// With these, a commit has reached the disk when it returns, and a writer waits for another process's turn to end.
/// A connection's cache is small, since each write by another empties it, and the system caches the file anyway.
const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL; PRAGMA cache_size = -256;";
/// A node that is cut off in the middle of a transaction must not keep its locks.
const POSTGRES_SETTINGS: &str = "SET idle_in_transaction_session_timeout = 30000";
const POSTGRES_CONNECTIONS: u32 = 8;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// A connection that has rested for longer is tried before it is used, since its server may have restarted.
const SURELY_OPEN: Duration = Duration::from_millis(50);
/// How long a fleet waits for a service to come back.
pub const LONGEST_OUTAGE: Duration = Duration::from_mins(2);

/// The database. Clones share its connections, and several processes may use it at once.
#[derive(Debug, Clone)]
pub struct Store {
    home: Home,
    services: Option<Arc<Services>>,
    pool: Arc<OnceCell<AnyPool>>,
    bucket: Arc<OnceLock<Result<Arc<dyn ObjectStore>>>>,
}

impl Store {
    /// This machine's own. Touches nothing until the first query.
    pub fn new(home: &Home) -> Self {
        Self::on(home, None)
    }

    /// The fleet's, if there is one.
    pub fn on(home: &Home, services: Option<Services>) -> Self {
        Self { home: home.clone(), services: services.map(Arc::new), pool: Arc::default(), bucket: Arc::default() }
    }

    /// `None` on a single machine.
    pub fn services(&self) -> Option<&Services> {
        self.services.as_deref()
    }

    /// Whether anything was ever stored. A reader that asks first need not create a database to find it empty.
    pub fn exists(&self) -> bool {
        self.services.is_some() || self.path().exists()
    }

    pub async fn pool(&self) -> Result<&AnyPool> {
        let open = || async {
            sqlx::any::install_default_drivers();
            match self.services() {
                Some(services) => open_postgres(services).await,
                None => self.open_sqlite().await,
            }
        };
        self.pool.get_or_try_init(|| Box::pin(open())).await
    }

    /// Starts a transaction that will write. SQLite cannot wait for its turn once a transaction has read, so there it
    /// takes its turn at the start.
    pub async fn begin(&self) -> Result<Transaction<'static, Any>> {
        self.patiently(|pool| pool.begin_with(if self.services.is_some() { "BEGIN" } else { "BEGIN IMMEDIATE" })).await
    }

    /// The same, for one that relies on what it has read: no other with this `subject` runs beside it.
    pub async fn begin_alone(&self, subject: &str) -> Result<Transaction<'static, Any>> {
        let mut transaction = self.begin().await?;
        if self.services.is_some() {
            let lock = sqlx::query("SELECT 1 FROM pg_advisory_xact_lock(hashtext($1))").bind(subject);
            lock.execute(&mut *transaction).await.map_err(failed)?;
        }
        Ok(transaction)
    }

    /// Runs a statement that may be repeated without harm, again and again while PostgreSQL is away.
    pub async fn patiently<'a, T, F>(&'a self, statement: impl Fn(&'a AnyPool) -> F) -> Result<T>
    where
        F: Future<Output = sqlx::Result<T>>,
    {
        let (pool, began) = (self.pool().await?, Instant::now());
        loop {
            match statement(pool).await {
                Err(cause) if self.services.is_some() && is_outage(&cause) && began.elapsed() < LONGEST_OUTAGE => {}
                result => return result.map_err(failed),
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    fn path(&self) -> PathBuf {
        self.home.path().join("records/civetta.db")
    }

    async fn open_sqlite(&self) -> Result<AnyPool> {
        let path = self.path();
        let unusable = |cause: &dyn Display| Error::io(format!("open {}", path.display()), cause);
        // SQLite has no lock of its own for migrations, nor for the switch to write-ahead logging.
        let lock = self.home.folder("records")?.join("lock");
        let locking = tokio::task::spawn_blocking(|| File::create(lock).and_then(|file| file.lock().map(|()| file)));
        let _lock = locking.await.map_err(|cause| unusable(&cause))?.map_err(|cause| unusable(&cause))?;

        let file = url::Url::from_file_path(std::path::absolute(&path).map_err(|cause| unusable(&cause))?);
        let url = format!("sqlite://{}?mode=rwc", file.map_err(|()| unusable(&"it has no URL"))?.path());
        let options = pool_options(SQLITE_SETTINGS).max_connections(4);
        let pool = options.connect(&url).await.map_err(|cause| unusable(&cause))?;
        sqlx::query("PRAGMA journal_mode = WAL").execute(&pool).await.map_err(|cause| unusable(&cause))?;
        migrate(pool, path.display().to_string(), "set CIVETTA_HOME to another folder").await
    }
}

async fn open_postgres(services: &Services) -> Result<AnyPool> {
    let (url, name) = (services.database.as_str(), services.database_name());
    let unusable = |cause: &dyn Display| Error::io(format!("reach {name}"), cause).hint("check CIVETTA_DATABASE_URL");
    // A pool would try for a long time, and then not say what was wrong.
    let first = tokio::time::timeout(CONNECT_PATIENCE, AnyConnection::connect(url)).await;
    let first = first.map_err(|_| unusable(&"it does not answer"))?.map_err(|cause| unusable(&cause))?;
    let _ = first.close().await;
    let options = pool_options(POSTGRES_SETTINGS)
        .max_connections(POSTGRES_CONNECTIONS)
        .idle_timeout(Duration::from_mins(1))
        .before_acquire(|connection, facts| {
            Box::pin(async move { Ok(facts.idle_for < SURELY_OPEN || connection.ping().await.map(|()| true)?) })
        });
    let pool = options.connect_lazy(url).map_err(|cause| unusable(&cause))?;
    migrate(pool, name, "name another database in CIVETTA_DATABASE_URL").await
}

fn pool_options(settings: &'static str) -> AnyPoolOptions {
    AnyPoolOptions::new().test_before_acquire(false).after_connect(move |connection, _| {
        Box::pin(async move { sqlx::Executor::execute(connection, settings).await.map(drop) })
    })
}

async fn migrate(pool: AnyPool, name: String, otherwise: &str) -> Result<AnyPool> {
    let migrations = MIGRATIONS
        .iter()
        .map(|&(version, sql)| Migration::new(version, "".into(), MigrationType::Simple, sql.into_sql_str(), false));
    match Migrator::with_migrations(migrations.collect()).run(&pool).await {
        Ok(()) => Ok(pool),
        Err(MigrateError::VersionMissing(version)) => {
            let message = format!("{name} was written by a newer Civetta (format {version})");
            Err(Error::new(ErrorCode::Io, message).hint(format!("upgrade Civetta, or {otherwise}")))
        }
        Err(cause) => Err(Error::io(format!("open {name}"), cause)),
    }
}

fn is_outage(cause: &sqlx::Error) -> bool {
    // PostgreSQL's classes for a lost connection, and for a server that is stopping or starting.
    matches!(cause, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) || has_code(cause, "08") || has_code(cause, "57P")
}

fn has_code(cause: &sqlx::Error, start: &str) -> bool {
    cause.as_database_error().and_then(|error| error.code()).is_some_and(|code| code.starts_with(start))
}

/// A failed query as Civetta's error: `.map_err(civetta_store::failed)`.
pub fn failed(cause: sqlx::Error) -> Error {
    match has_code(&cause, "22021") {
        true => Error::new(ErrorCode::InvalidInput, "a name or an ID cannot hold the character NUL"),
        false => Error::io("use the database", cause),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn home() -> (tempfile::TempDir, Home) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::new(folder.path().join("a 100%41 odd? #hôme"));
        (folder, home)
    }

    #[tokio::test]
    async fn opens_late() {
        let (_folder, home) = home();
        let store = Store::new(&home);
        assert!(!home.path().exists() && !store.exists());
        store.pool().await.unwrap();
        assert!(store.exists());
    }

    #[tokio::test]
    async fn every_table_has_an_owner_and_a_key() {
        let (_folder, home) = home();
        let ownerless = sqlx::query_scalar(
            "SELECT name FROM sqlite_schema AS s WHERE type = 'table'
             AND NOT (SELECT MAX(name = 'owner') AND MAX(pk) FROM pragma_table_info(s.name))",
        );
        let ownerless: Vec<String> = ownerless.fetch_all(Store::new(&home).pool().await.unwrap()).await.unwrap();
        assert_eq!(ownerless, ["_sqlx_migrations"]);
    }
}
