//! Moves an installation from SQLite to PostgreSQL, and its files to another object store.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, PgConnection, PgPool, Postgres, QueryBuilder, Row, SqliteConnection, SqlitePool};

use super::database::Database;
use super::location::{self, SQLITE_FILE};
use super::objects::{ObjectStoreUrl, Objects};
use super::{Location, Store, installation};

const ROWS_AT_ONCE: usize = 100;

impl Store {
    /// Keeps every other process from a SQLite database until this one ends.
    pub async fn open_for_moving(location: &Location) -> Result<Self> {
        ensure!(location.has_database(), "{} holds no installation; check the path", location.data.display());
        let store = Self::open_with_objects(location).await?;
        if let Database::Sqlite { users, .. } = &store.database {
            ensure!(users.try_lock().is_ok(), "a server is using this data; stop it first");
        }
        Ok(store)
    }

    /// Copies the raw reports and logs, and has servers use the copies. Returns where the originals are, if elsewhere.
    pub async fn move_objects(&self, url: &ObjectStoreUrl) -> Result<Option<&str>> {
        let id = installation::get(&mut self.read().await?).await?.id;
        let target = Objects::open(&self.folder, Some(url), &id)?;
        if target.place == self.objects.place {
            return Ok(None);
        }
        self.objects.copy_to(&target).await?;
        let mut db = self.write().await?;
        installation::place_objects(&mut db, Some(url)).await?;
        db.commit().await?;
        self.objects.unmark().await?;
        Ok(Some(&self.objects.place))
    }

    /// Copies every row in one transaction, and has the data folder use the copy. Returns the original's new name.
    pub async fn move_database(&self, location: &Location, url: &str) -> Result<String> {
        let (Database::Sqlite { readers, .. }, Database::Postgres(target)) =
            (&self.database, location::open_postgres(url).await?)
        else {
            bail!("this installation is on PostgreSQL already; move that with pg_dump and pg_restore");
        };
        copy_tables(readers, &target).await?;
        self.close().await;
        location.remember_database(url)?;
        let retired = self.folder.join(format!("{SQLITE_FILE}.moved"));
        fs::rename(self.folder.join(SQLITE_FILE), &retired)?;
        Ok(retired.display().to_string())
    }
}

/// The databases themselves say what tables and columns there are, so a new one cannot be left behind.
async fn copy_tables(source: &SqlitePool, target: &PgPool) -> Result<()> {
    let (mut source, mut target) = (source.begin().await?, target.begin().await?);
    let in_use = "SELECT has_objects OR EXISTS (SELECT FROM audit_log) FROM installation FOR UPDATE";
    let in_use: bool = sqlx::query_scalar(in_use).fetch_one(&mut *target).await?;
    ensure!(!in_use, "that database holds an installation, which will not be overwritten; give an empty one");
    sqlx::query("DELETE FROM installation").execute(&mut *target).await?;

    // In the order of their making, each table follows those that it refers to.
    let tables = "SELECT name FROM sqlite_schema
                  WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations' ORDER BY rowid";
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut *source).await? {
        copy_rows(&mut source, &mut target, &table).await.with_context(|| format!("cannot copy the table {table}"))?;
    }
    // The id of a withdrawn run must not come to name another.
    let last_ids = sqlx::query_as::<_, (String, i64)>("SELECT name, seq FROM sqlite_sequence WHERE seq > 0");
    for (table, last_id) in last_ids.fetch_all(&mut *source).await? {
        let resume = sqlx::query("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)");
        resume.bind(table).bind(last_id).execute(&mut *target).await?;
    }
    sqlx::query("ANALYZE").execute(&mut *target).await?;
    Ok(target.commit().await?)
}

async fn copy_rows(source: &mut SqliteConnection, target: &mut PgConnection, table: &str) -> Result<()> {
    let columns = "SELECT attname::text, atttypid::regtype::text FROM pg_attribute
                   WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
    let columns: Vec<(String, String)> = sqlx::query_as(columns).bind(table).fetch_all(&mut *target).await?;
    let rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(source);
    let mut batches = rows.try_chunks(ROWS_AT_ONCE).map_err(|error| error.1);
    while let Some(rows) = batches.try_next().await? {
        let mut insert = QueryBuilder::new(format!("INSERT INTO {table} VALUES"));
        for (index, row) in rows.iter().enumerate() {
            push_row(insert.push(if index == 0 { " (" } else { ", (" }), row, &columns)?;
        }
        insert.build().persistent(false).execute(&mut *target).await?;
    }
    Ok(())
}

fn push_row(insert: &mut QueryBuilder<Postgres>, row: &SqliteRow, columns: &[(String, String)]) -> Result<()> {
    ensure!(row.len() == columns.len(), "its columns differ between the databases");
    let mut values = insert.separated(", ");
    for (name, kind) in columns.iter().map(|(name, kind)| (name.as_str(), kind.as_str())) {
        match kind {
            "boolean" => values.push_bind(row.try_get::<Option<bool>, _>(name)?),
            "bigint" => values.push_bind(row.try_get::<Option<i64>, _>(name)?),
            "bytea" => values.push_bind(row.try_get::<Option<Vec<u8>>, _>(name)?),
            _ => values.push_bind(row.try_get::<Option<String>, _>(name)?),
        };
    }
    values.push_unseparated(")");
    Ok(())
}
