//! The real server, driven over HTTP and by the real agent, on each database.
/// Runs each named scenario once on SQLite and once on PostgreSQL.
macro_rules! on_both_databases {
    ($($scenario:ident),+ $(,)?) => {
        on_both_databases!(@ sqlite, Sqlite, $($scenario),+);
        on_both_databases!(@ postgres, Postgres, $($scenario),+);
    };
    (@ $module:ident, $engine:ident, $($scenario:ident),+) => {
        mod $module {$(
            #[tokio::test]
            async fn $scenario() {
                super::$scenario(crate::harness::Board::start(crate::harness::Engine::$engine).await).await;
            }
        )+}
    };
}

mod access;
mod agent_run;
mod agent_upload;
mod bisect;
mod browser;
mod daemons;
mod github;
mod harness;
mod history;
mod insight;
mod notify;
mod operations;
mod pages;
mod provenance;
mod questions;
mod queue;
mod refusals;
mod shards;
mod storage;
mod triage;
mod verdicts;
mod views;
