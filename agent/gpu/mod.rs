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

pub use lease::lease;
pub use node::Node;
