//! SQLite and PostgreSQL behind one type.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, PgPool, Postgres, Sqlite, SqlitePool, Transaction};
use tokio::task::block_in_place;

use super::sql::sql;

const PATIENCE: Duration = Duration::from_secs(30);
const TRUSTED_IDLE: Duration = Duration::from_millis(500);
const TOO_NEW: &str = "a newer gfxboard-server has upgraded this database; upgrade this one too, or restore a backup \
                       from before";

static SQLITE_MIGRATIONS: Migrator = sqlx::migrate!("migrations/sqlite");
static POSTGRES_MIGRATIONS: Migrator = sqlx::migrate!("migrations/postgres");

pub(super) enum Database {
    /// SQLite has one writer at a time, so writers queue here in order instead of polling its lock.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
        /// Every process that has the database open holds a shared lock on this.
        users: File,
    },
    Postgres(PgPool),
}

impl Database {
    pub async fn sqlite(file: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(file)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // Each time that this fills, the query and its reader must wake one another.
            .row_buffer_size(1024)
            .busy_timeout(PATIENCE);
        let pool =
            |size| SqlitePoolOptions::new().max_connections(size).acquire_timeout(PATIENCE).test_before_acquire(false);
        let cannot_open = || format!("cannot open {}; run this as the owner of its folder", file.display());

        let users = File::create(file.with_extension("users")).with_context(cannot_open)?;
        let is_free = users.try_lock_shared().is_ok();
        ensure!(is_free, "`gfxboard-server move` is at work on this data; try again when it has ended");
        // sqlx takes no lock for SQLite's migrations, and a command may start beside the server.
        let migrating = File::create(file.with_extension("lock"))?;
        block_in_place(|| migrating.lock())?;
        // Its thread would have an upload's low priority if an upload opened it again.
        let writer = pool(1).idle_timeout(None).max_lifetime(None);
        let writer = writer.connect_with(options.clone()).await.with_context(cannot_open)?;
        let readers = pool(8).connect_lazy_with(options.pragma("query_only", "on"));
        Self::Sqlite { readers, writer, users }.migrate().await
    }

    pub async fn connect_postgres(url: &str) -> Result<Self> {
        let options: PgConnectOptions = url.parse()?;
        // A pool would retry a refused connection in silence, and then report only a timeout.
        sqlx::Connection::close(tokio::time::timeout(PATIENCE, options.connect()).await??).await?;
        let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(PATIENCE).test_before_acquire(false);
        // A ping costs as much as a query, and a connection that was in use a moment ago is all but surely alive.
        let pool = pool.before_acquire(|connection, usage| {
            Box::pin(async move {
                if usage.idle_for > TRUSTED_IDLE {
                    sqlx::Connection::ping(connection).await?;
                }
                Ok(true)
            })
        });
        Ok(Self::Postgres(pool.connect_lazy_with(options)))
    }

    pub async fn migrate(self) -> Result<Self> {
        let migrated = match &self {
            Self::Sqlite { writer, .. } => SQLITE_MIGRATIONS.run(writer).await,
            Self::Postgres(pool) => POSTGRES_MIGRATIONS.run(pool).await,
        };
        match migrated {
            Ok(()) => Ok(self),
            Err(MigrateError::VersionMissing(_)) => Err(anyhow!(TOO_NEW)),
            Err(error) => Err(error).context("cannot upgrade the database"),
        }
    }

    /// Whether no newer server has migrated the database since this one did.
    pub async fn is_current(&self) -> Result<bool> {
        let newest: i64 =
            sql("SELECT MAX(version) AS newest FROM _sqlx_migrations").one(&mut self.read().await?).await?;
        Ok(SQLITE_MIGRATIONS.version_exists(newest))
    }

    /// Tells this database from a restored copy of it, which has all the same rows.
    pub async fn identity(&self) -> Result<String> {
        Ok(match self {
            Self::Sqlite { writer, .. } => format!("{:x}", writer.connect_options().get_filename().metadata()?.ino()),
            Self::Postgres(pool) => {
                let select = "SELECT to_hex(system_identifier # oid::bigint) FROM pg_control_system(), pg_database
                              WHERE datname = current_database()";
                sqlx::query_scalar(select).fetch_one(pool).await?
            }
        })
    }

    pub async fn read(&self) -> Result<Connection> {
        Ok(Connection(match self {
            Self::Sqlite { readers, .. } => Engine::Sqlite(Held::Pooled(readers.acquire().await?)),
            Self::Postgres(pool) => Engine::Postgres(Held::Pooled(pool.acquire().await?)),
        }))
    }

    pub async fn write(&self) -> Result<Connection> {
        Ok(Connection(match self {
            // A deferred transaction fails at once if another process writes between its read and its write.
            Self::Sqlite { writer, .. } => Engine::Sqlite(Held::Writing(writer.begin_with("BEGIN IMMEDIATE").await?)),
            Self::Postgres(pool) => Engine::Postgres(Held::Writing(pool.begin().await?)),
        }))
    }

    pub async fn close(&self) {
        match self {
            Self::Sqlite { readers, writer, .. } => {
                readers.close().await;
                writer.close().await;
            }
            Self::Postgres(pool) => pool.close().await,
        }
    }
}

/// A connection to either database, perhaps inside a transaction.
pub struct Connection(pub(super) Engine);

impl Connection {
    pub async fn commit(self) -> Result<()> {
        match self.0 {
            Engine::Sqlite(held) => held.commit().await,
            Engine::Postgres(held) => held.commit().await,
        }
    }
}

pub(super) enum Engine {
    Sqlite(Held<Sqlite>),
    Postgres(Held<Postgres>),
}

pub(super) enum Held<DB: sqlx::Database> {
    Pooled(PoolConnection<DB>),
    Writing(Transaction<'static, DB>),
}

impl<DB: sqlx::Database> Held<DB> {
    pub fn connection(&mut self) -> &mut DB::Connection {
        match self {
            Self::Pooled(connection) => connection,
            Self::Writing(transaction) => transaction,
        }
    }

    async fn commit(self) -> Result<()> {
        match self {
            Self::Pooled(_) => Ok(()),
            Self::Writing(transaction) => Ok(transaction.commit().await?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn sqlite_is_built_to_keep_its_plans() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::sqlite(&folder.path().join("plans.sqlite")).await.unwrap();
        let asked = sql("SELECT sqlite_compileoption_used('ENABLE_QPSG')");
        assert!(asked.one::<bool>(&mut database.read().await.unwrap()).await.unwrap(), "see .cargo/config.toml");
    }
}
