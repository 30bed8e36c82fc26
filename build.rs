//! Tells Cargo about the folders that macros embed, which it cannot see for itself.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=test-suites");
}
