//! What the made-up fleet's maintainers have declared.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// Each body, with its path under the project's API.
pub fn declarations(now: Timestamp) -> [(&'static str, Value); 3] {
    let in_days = |days: i64| now + SignedDuration::from_hours(24 * days);
    let hang = json!({
        "suite": "debugger", "test": "CoreDump.ManyWaves", "archs": ["gfx90a"], "signature": "No prompt came",
        "owner": "debugger team", "link": "https://example.org/tickets/41", "expires_at": in_days(21),
    });
    let emulation = json!({
        "suite": "device-ir", "test": "LaneMask.Nested", "archs": ["gfx950"], "tags": {"emulator": "rocjitsu"},
        "owner": "emulator team", "link": "https://example.org/tickets/17", "expires_at": in_days(4),
    });
    let unported = json!({"suite": "pipeline", "archs": ["gfx1*"], "reason": "It has not been ported to 32 lanes."});
    [("known-issues", hang), ("known-issues", emulation), ("expect-empty", unported)]
}
