//! Discovery and leases on simulated machines. The files, tools, locks and processes are real.

mod amd;
mod lease;
mod machine;
mod nvidia;
mod visibility;
