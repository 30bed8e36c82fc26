//! `gfxboard-server`: keeps the history of test runs, and serves it as pages and an API.
//!
//! Imports point one way: handlers (`api`, `web`), use cases (`ingest`, `verdict` and the rest), `store`, the library.

mod access;
mod api;
mod app;
mod background;
mod bisect;
mod cache;
mod commands;
mod error;
mod github;
mod history;
mod http;
mod ingest;
mod insight;
mod links;
mod notify;
mod operations;
mod outbound;
mod outbox;
mod queue;
mod store;
mod triage;
mod verdict;
mod web;

use std::process::ExitCode;

use clap::Parser;

/// An upload allocates tens of megabytes briefly, which the system allocator would map and fault in afresh each time.
/// It serves SQLite and zstd too, whose every column and frame is an allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Keeps GPU test history per arch, and serves its dashboard and API.
#[derive(Parser)]
#[command(name = "gfxboard-server", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

#[tokio::main]
async fn main() -> ExitCode {
    match Arguments::parse().command.run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // A use case keeps an internal error's cause from its caller, but this caller is the operator.
            let error = match error.downcast() {
                Ok(error::Error::Internal(cause)) | Err(cause) => cause,
                Ok(refusal) => refusal.into(),
            };
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
