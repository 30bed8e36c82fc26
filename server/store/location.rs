//! Finds an installation's database from its data folder.

use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use super::database::Database;
use super::objects::ObjectStoreUrl;

pub(super) const SQLITE_FILE: &str = "gfxboard.sqlite";
pub(super) const DATABASE_URL_FILE: &str = "database-url";

#[derive(clap::Args)]
pub struct Location {
    /// The folder for the SQLite database, raw reports and logs, unless they are put elsewhere.
    #[arg(long, env = "GFXBOARD_DATA", value_name = "DIR")]
    pub data: PathBuf,
    /// A PostgreSQL database to use in place of SQLite, as in `postgres://USER@HOST/DATABASE`. It is remembered.
    #[arg(long, env = "GFXBOARD_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
    /// Where raw reports and logs are kept, as in `s3://BUCKET/PREFIX` or `file:///FOLDER`. It is remembered.
    #[arg(long, env = "GFXBOARD_OBJECT_STORE", value_name = "URL")]
    pub(super) object_store: Option<ObjectStoreUrl>,
}

impl Location {
    /// `--data DIR`, quoted for a command that the user is to copy.
    pub fn as_argument(&self) -> String {
        let folder = self.data.to_string_lossy();
        format!("--data {}", shlex::try_quote(&folder).unwrap_or_default())
    }

    pub(super) fn has_database(&self) -> bool {
        self.database_url.is_some() || [SQLITE_FILE, DATABASE_URL_FILE].iter().any(|file| self.data.join(file).exists())
    }

    pub(super) async fn open_database(&self) -> Result<Database> {
        create_private_folder(&self.data)?;
        let (sqlite, remembered) = (self.data.join(SQLITE_FILE), self.data.join(DATABASE_URL_FILE));
        let url = match (&self.database_url, fs::read_to_string(&remembered)) {
            (Some(url), _) => url.clone(),
            (None, Ok(url)) => url,
            (None, Err(error)) if error.kind() == ErrorKind::NotFound => return Database::sqlite(&sqlite).await,
            (None, Err(error)) => bail!("cannot read {}: {error}", remembered.display()),
        };
        // Otherwise commands that are given only `--data` would go on with the SQLite database.
        ensure!(
            remembered.exists() || !sqlite.exists(),
            "{} holds a SQLite database; run `gfxboard-server move --to-database URL` without --database-url or \
             GFXBOARD_DATABASE_URL, or give another --data",
            self.data.display()
        );
        let database = open_postgres(&url).await?;
        if self.database_url.is_some() {
            self.remember_database(&url)?;
        }
        Ok(database)
    }

    /// Without this, a later command given only `--data` would quietly start an empty SQLite database.
    pub(super) fn remember_database(&self, url: &str) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.data)?;
        file.write_all(without_password(url)?.as_str().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.data.join(DATABASE_URL_FILE))?;
        Ok(File::open(&self.data)?.sync_all()?)
    }
}

/// Private projects stay private from the machine's other users too.
pub(super) fn create_private_folder(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create the folder {}", path.display()))
}

pub(super) async fn open_postgres(url: &str) -> Result<Database> {
    let public = without_password(url)?;
    let connected = Database::connect_postgres(url.trim()).await.with_context(|| {
        format!("cannot use {public}; check that it is running, and give any password in the URL or in PGPASSWORD")
    })?;
    connected.migrate().await
}

fn without_password(url: &str) -> Result<Url> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"));
    let mut url =
        url.context("the database URL must look like postgres://USER@HOST/DATABASE; leave it out to use SQLite")?;
    // This fails only for a URL with no host, which has no password either.
    url.set_password(None).ok();
    if url.query().is_some() {
        let kept: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| key != "password").collect();
        url.query_pairs_mut().clear().extend_pairs(kept);
    }
    Ok(url)
}
