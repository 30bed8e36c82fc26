//! When each project first showed each failure signature.

use std::collections::BTreeSet;

use anyhow::Result;
use gfxboard::model::RunId;

use super::Connection;
use super::runs::Run;
use super::sql::sql;

/// Takes the keys of the run's signatures.
pub async fn record(db: &mut Connection, run: &Run, mut keys: BTreeSet<String>) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let seen_earlier = sql("SELECT signature FROM sightings WHERE project_id = $1 AND ran_at <= $2 AND signature IN")
        .bind(run.filing.project)
        .bind(run.context.ran_at)
        .push_list(&Vec::from_iter(&keys))
        .all::<String>(db);
    for key in seen_earlier.await? {
        keys.remove(&key);
    }
    for key in keys {
        sql("INSERT INTO sightings (signature, project_id, run_id, ran_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (signature, project_id) DO UPDATE SET run_id = excluded.run_id, ran_at = excluded.ran_at")
        .bind(key)
        .bind(run.filing.project)
        .bind(run.id)
        .bind(run.context.ran_at)
        .execute(db)
        .await?;
    }
    Ok(())
}

/// The first run of each project that has shown the signature.
pub async fn of(db: &mut Connection, key: &str) -> Result<Vec<RunId>> {
    sql("SELECT run_id FROM sightings WHERE signature = $1").bind(key).all(db).await
}
