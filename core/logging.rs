//! The log of a server or a daemon, on standard error.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;

#[derive(Debug, Clone, Copy, clap::Args)]
#[group(id = "logging")]
pub struct Options {
    /// How lines of the log are written. `GFXBOARD_LOG` chooses among them, as in `gfxboard=debug`
    #[arg(long, env = "GFXBOARD_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Options {
    pub fn start(self) {
        let filter = EnvFilter::try_from_env("GFXBOARD_LOG").unwrap_or_else(|_| EnvFilter::new("warn,gfxboard=info"));
        // To complain of a log that cannot be written, as on a full disk, would be to panic.
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).log_internal_errors(false);
        match self.log_format {
            Format::Text => log.with_target(false).with_ansi(io::stderr().is_terminal()).init(),
            Format::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
    }
}
