//! The five built-in definitions, run by the real agent on stand-ins for upstream's trees and for GPUs.

mod libhipcxx;
mod node;
mod rccl_ir;
mod rccl_version_gate;
mod rocgdb;
mod rocjitsu;
#[expect(dead_code, reason = "other test binaries use the rest")]
#[path = "../support/run.rs"]
mod run;
#[expect(dead_code, reason = "other test binaries use the rest")]
#[path = "../support/scratch.rs"]
mod scratch;
