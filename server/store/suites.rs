//! The suites that a project has runs of, and the variants that each has run on.

use anyhow::Result;
use gfxboard::model::{SuiteName, Variant};

use super::Connection;
use super::column::{FromRow, Json, Row, column, row_id};
use super::projects::ProjectId;
use super::sql::sql;

row_id!(SuiteId);
row_id!(VariantId);

/// One state of one variant's branch history. It is random, so that one that was rolled back never comes again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edition(i64);
column!(Edition as i64, |edition| edition.0, |number| Ok(Self(number)));

impl FromRow for Variant {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { arch: row.get("arch")?, tags: row.get::<Json<_>>("tags")?.0 })
    }
}

impl FromRow for (VariantId, Variant) {
    fn from_row(row: &Row) -> Result<Self> {
        Ok((row.get("id")?, Variant::from_row(row)?))
    }
}

impl FromRow for (SuiteId, SuiteName) {
    fn from_row(row: &Row) -> Result<Self> {
        Ok((row.get("id")?, row.get("name")?))
    }
}

pub async fn all(db: &mut Connection, project: ProjectId) -> Result<Vec<(SuiteId, SuiteName)>> {
    sql("SELECT id, name FROM suites WHERE project_id = $1 ORDER BY name").bind(project).all(db).await
}

pub async fn find(db: &mut Connection, project: ProjectId, name: &SuiteName) -> Result<Option<SuiteId>> {
    sql("SELECT id FROM suites WHERE project_id = $1 AND name = $2").bind(project).bind(name).optional(db).await
}

/// The caller holds the project's lock.
pub async fn find_or_insert(db: &mut Connection, project: ProjectId, name: &SuiteName) -> Result<SuiteId> {
    if let Some(id) = find(db, project, name).await? {
        return Ok(id);
    }
    sql("INSERT INTO suites (project_id, name) VALUES ($1, $2) RETURNING id").bind(project).bind(name).one(db).await
}

pub async fn variants(db: &mut Connection, suite: SuiteId) -> Result<Vec<(VariantId, Variant)>> {
    sql("SELECT id, arch, tags FROM variants WHERE suite_id = $1").bind(suite).all(db).await
}

/// The caller holds the project's lock.
pub async fn find_or_insert_variant(db: &mut Connection, suite: SuiteId, variant: &Variant) -> Result<VariantId> {
    let statement = |text| sql(text).bind(suite).bind(&variant.arch).bind(Json(&variant.tags));
    match statement("SELECT id FROM variants WHERE suite_id = $1 AND arch = $2 AND tags = $3").optional(db).await? {
        Some(id) => Ok(id),
        None => statement("INSERT INTO variants (suite_id, arch, tags) VALUES ($1, $2, $3) RETURNING id").one(db).await,
    }
}

/// Tells every server that what it has worked out from the variant's branch runs is out of date.
pub async fn renew_edition(db: &mut Connection, variant: VariantId) -> Result<()> {
    let edition = Edition(getrandom::u64()?.cast_signed());
    sql("UPDATE variants SET edition = $2 WHERE id = $1").bind(variant).bind(edition).execute(db).await
}

/// Deletes a variant that has no runs left, and then a suite that has no variants, with its names.
pub(super) async fn delete_if_unused(db: &mut Connection, suite: SuiteId, variant: VariantId) -> Result<()> {
    sql("DELETE FROM variants WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM runs WHERE variant_id = $1)
         AND NOT EXISTS (SELECT 1 FROM bisects WHERE variant_id = $1)")
    .bind(variant)
    .execute(db)
    .await?;
    sql("DELETE FROM suites WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM variants WHERE suite_id = $1)")
        .bind(suite)
        .execute(db)
        .await
}
