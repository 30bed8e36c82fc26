//! The suites that a project has runs of, and the variants that each has run on.

use std::collections::HashMap;

use anyhow::Result;
use gfxboard::model::{SuiteName, Variant};

use super::Connection;
use super::column::{FromRow, Json, Row, column, row_id};
use super::projects::ProjectId;
use super::sql::sql;

row_id!(SuiteId);
row_id!(VariantId);

/// One state of a variant's or a suite's branch history. It is random, so that one that was rolled back never comes again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edition(i64);
column!(Edition as i64, |edition| edition.0, |number| Ok(Self(number)));

impl FromRow for Variant {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { arch: row.get("arch")?, tags: row.get::<Json<_>>("tags")?.0 })
    }
}

struct Member {
    suite: SuiteId,
    id: VariantId,
    variant: Variant,
    edition: Edition,
}

impl FromRow for Member {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            suite: row.get("suite_id")?,
            id: row.get("id")?,
            variant: Variant::from_row(row)?,
            edition: row.get("edition")?,
        })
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

/// A suite with its variants, of which it has one at least.
pub struct Suite {
    pub id: SuiteId,
    pub variants: HashMap<VariantId, Variant>,
    /// Changes whenever any variant's does.
    pub edition: Edition,
}

pub async fn named(db: &mut Connection, project: ProjectId, name: &SuiteName) -> Result<Option<Suite>> {
    let select =
        sql("SELECT suite_id, variants.id, arch, tags, edition FROM suites JOIN variants ON suite_id = suites.id
                      WHERE project_id = $1 AND name = $2");
    let members: Vec<Member> = select.bind(project).bind(name).all(db).await?;
    Ok(members.first().map(|first| first.suite).map(|id| Suite {
        id,
        edition: Edition(members.iter().fold(0, |all, member| all ^ member.edition.0)),
        variants: members.into_iter().map(|member| (member.id, member.variant)).collect(),
    }))
}

/// The caller holds the project's lock.
pub async fn find_or_insert(
    db: &mut Connection,
    project: ProjectId,
    name: &SuiteName,
    variant: &Variant,
) -> Result<(SuiteId, VariantId)> {
    let suite = match named(db, project, name).await? {
        Some(Suite { id: suite, variants, .. }) => match variants.into_iter().find(|(_, known)| known == variant) {
            Some((known, _)) => return Ok((suite, known)),
            None => suite,
        },
        None => {
            sql("INSERT INTO suites (project_id, name) VALUES ($1, $2) RETURNING id")
                .bind(project)
                .bind(name)
                .one(db)
                .await?
        }
    };
    let insert = sql("INSERT INTO variants (suite_id, arch, tags) VALUES ($1, $2, $3) RETURNING id");
    Ok((suite, insert.bind(suite).bind(&variant.arch).bind(Json(&variant.tags)).one(db).await?))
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
