//! The dashboard's views, through the API that has their data and through their pages.

mod history;
mod logs;
mod privacy;
mod reading;

use serde_json::Value;

/// One field of each item.
fn each(items: &Value, pointer: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}
