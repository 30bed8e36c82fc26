//! Whether this server should be sent requests.

use std::time::Duration;

use crate::app::App;
use crate::error::{Error, Result};

/// Less than a load balancer waits, so that it hears the reason.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn check_ready(app: &App) -> Result<()> {
    match tokio::time::timeout(PATIENCE, app.store.is_current()).await {
        Ok(Ok(true)) => Ok(()),
        Ok(Ok(false)) => Err(Error::Unavailable("a newer server has upgraded the database; upgrade this one too")),
        Ok(Err(cause)) => Err(cause.into()),
        Err(_) => Err(Error::Unavailable("the database does not answer; check that it is running")),
    }
}
