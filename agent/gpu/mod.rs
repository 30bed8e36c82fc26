//! What GPUs a node has, and who may use them.
//!
//! Discovery never fails and never guesses: what it could not learn, it explains in [`Node::notes`].

mod amd;
mod device;
mod host;
mod kfd;
mod lease;
mod lock;
mod node;
mod notes;
mod nvidia;
mod rocm;
mod rocminfo;
mod visibility;

#[cfg(test)]
mod tests;

pub use device::{Gpu, Vendor};
pub use lease::{Lease, lease, showing, try_lease};
pub use lock::FOLDER_VARIABLE as LOCK_FOLDER_VARIABLE;
pub use node::Node;
