//! The fleet runs a pull request's base when that could clear it.

use super::node::Node;
use super::{jobs, prepare};
use crate::harness::{Board, commit};

on_both_databases!(a_baseline_is_queued_only_when_it_could_help);

async fn a_baseline_is_queued_only_when_it_could_help(mut board: Board) {
    prepare(&mut board, &[]);
    board.push(1, "..", "suite=kernel").await;
    board.push(2, "..", "suite=kernel&arch=gfx90a").await;
    board.propose(2, "F.", "suite=kernel").await;
    assert!(jobs(&board).await.is_empty(), "there is no node");

    let node = Node::join(&board, "a", &["gfx942"]).await;
    board.propose(2, "..", "suite=kernel").await;
    board.propose(1, "F.", "suite=kernel").await;
    board.propose(99, "F.", "suite=kernel").await;
    assert!(jobs(&board).await.is_empty(), "nothing blocks, the baseline is at the base, or no branch holds the base");

    let blamed = board.propose(2, "F.", "suite=kernel").await;
    board.propose(2, "FF", "suite=kernel").await;
    let queued = jobs(&board).await;
    assert_eq!(queued.len(), 1);
    assert_eq!([&queued[0]["commit"], &queued[0]["branch"], &queued[0]["purpose"]], [&commit(2), "main", "branch"]);

    let assignment = node.claim(&board).await.unwrap();
    node.pass(&board, &assignment).await.json(201);
    assert_eq!(board.verdict(&blamed).await["baseline"]["behind"], 0);
}
