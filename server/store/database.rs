//! SQLite and PostgreSQL behind one type.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, PgPool, Postgres, Sqlite, SqlitePool, Transaction};

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) enum Database {
    /// SQLite has one writer at a time, so writers queue here in order instead of polling its lock.
    Sqlite {
        readers: SqlitePool,
        writer: SqlitePool,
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

        // sqlx takes no lock for SQLite's migrations, and a command may start beside the server.
        let migrating = std::fs::File::create(file.with_extension("lock"))?;
        tokio::task::block_in_place(|| migrating.lock())?;
        let writer = pool(1).connect_with(options.clone()).await;
        let writer = writer.with_context(|| format!("cannot open {}", file.display()))?;
        sqlx::migrate!("migrations/sqlite").run(&writer).await?;
        Ok(Self::Sqlite { readers: pool(8).connect_lazy_with(options.pragma("query_only", "on")), writer })
    }

    pub async fn postgres(url: &str) -> Result<Self> {
        let options: PgConnectOptions = url.parse()?;
        // A pool would retry a refused connection in silence, and then report only a timeout.
        let mut connection = tokio::time::timeout(PATIENCE, options.connect()).await??;
        sqlx::migrate!("migrations/postgres").run(&mut connection).await?;
        sqlx::Connection::close(connection).await?;
        Ok(Self::Postgres(
            PgPoolOptions::new().max_connections(16).acquire_timeout(PATIENCE).connect_lazy_with(options),
        ))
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
            Self::Sqlite { readers, writer } => {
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
