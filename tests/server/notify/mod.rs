//! Notifications, as a destination on loopback receives them.

mod branches;
mod destinations;
mod upkeep;

use serde_json::json;

use crate::harness::{Board, Receiver};

/// A receiver whose path `all` hears of everything.
async fn listen(board: &mut Board) -> Receiver {
    board.restart_with(&[Receiver::OPTION]);
    let receiver = Receiver::start().await;
    receiver.subscribe(board, "all", json!({})).await;
    receiver
}

const NOTHING: [&str; 0] = [];
