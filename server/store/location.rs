//! Finds an installation's database from its data folder.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use url::Url;

use super::database::Database;

pub(super) const SQLITE_FILE: &str = "gfxboard.sqlite";
const DATABASE_URL_FILE: &str = "database-url";

#[derive(clap::Args)]
pub struct Location {
    /// The folder for raw reports, logs and, unless there is a database URL, the SQLite database.
    #[arg(long, env = "GFXBOARD_DATA", value_name = "DIR")]
    pub data: PathBuf,
    /// A PostgreSQL database to use in place of SQLite, as in `postgres://USER@HOST/DATABASE`.
    #[arg(long, env = "GFXBOARD_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
}

impl Location {
    /// `--data DIR`, quoted for a command that the user is to copy.
    pub fn as_argument(&self) -> String {
        let folder = self.data.to_string_lossy();
        format!("--data {}", shlex::try_quote(&folder).unwrap_or_default())
    }

    pub(super) async fn open_database(&self) -> Result<Database> {
        // Private projects stay private from the machine's other users too.
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.data);
        created.with_context(|| format!("cannot create the data folder {}", self.data.display()))?;

        let (sqlite, remembered) = (self.data.join(SQLITE_FILE), self.data.join(DATABASE_URL_FILE));
        let url = match (&self.database_url, fs::read_to_string(&remembered)) {
            (Some(url), _) => url.clone(),
            (None, Ok(url)) => url,
            (None, Err(error)) if error.kind() == ErrorKind::NotFound => return Database::sqlite(&sqlite).await,
            (None, Err(error)) => bail!("cannot read {}: {error}", remembered.display()),
        };
        let Some(public) = without_password(&url) else {
            bail!("the database URL must look like postgres://USER@HOST/DATABASE; leave it out to use SQLite");
        };
        let database = Database::postgres(url.trim()).await.with_context(|| {
            format!("cannot use {public}; check that it is running, and give any password in the URL or in PGPASSWORD")
        })?;
        // Without this, a later command given only `--data` would quietly start an empty SQLite database.
        if self.database_url.is_some() && !sqlite.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.data)?;
            std::io::Write::write_all(&mut file, public.as_str().as_bytes())?;
            file.persist(&remembered)?;
        }
        Ok(database)
    }
}

fn without_password(url: &str) -> Option<Url> {
    let mut url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "postgres" | "postgresql"))?;
    // This fails only for a URL with no host, which has no password either.
    url.set_password(None).ok();
    if url.query().is_some() {
        let kept: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| key != "password").collect();
        url.query_pairs_mut().clear().extend_pairs(kept);
    }
    Some(url)
}
