//! The overview, the timeline, the grid of tests, comparisons and pull requests.

use serde_json::{Value, json};

use super::each;
use crate::harness::{Board, PROJECT, commit, letters};

on_both_databases!(
    only_what_broke_lately_and_still_fails_is_news,
    the_timeline_marks_breaks_and_mends_but_a_skip_is_no_mend,
    the_grid_opens_by_group_and_shows_where_archs_differ,
    runs_commits_and_archs_can_be_compared,
    a_pull_request_shows_its_newest_head_and_what_it_lacks,
);

async fn only_what_broke_lately_and_still_fails_is_news(board: Board) {
    for (number, tests, query) in [(1, "F....", ""), (2, "FF...", "ran_at=2020-01-01T00:00:00Z"), (3, "FFFF.", "")] {
        for arch in ["gfx942", "gfx90a"] {
            board.push(number, tests, &format!("arch={arch}&{query}")).await;
        }
    }
    board.push(4, "FF.F.", "").await;
    board.push(4, "FF.FC!", "arch=gfx90a").await;
    board.push(1, ".", "arch=gfx950&ran_at=2021-01-01T00:00:00Z").await;
    board.push(2, "s", "arch=gfx950").await;

    let overview = board.ask("overview").await;
    let news = &overview["breakages"];
    assert_eq!(each(news, "/tests/names"), json!([["t4"], ["t3"]]));
    assert_eq!(each(news, "/began/commit"), json!([commit(4), commit(3)]));
    assert_eq!(each(&news[1]["sites"], "/arch"), json!(["gfx90a", "gfx942"]));
    assert_eq!(overview["items"][2]["trend"]["last_executed_at"], "2021-01-01T00:00:00Z");
}

async fn the_timeline_marks_breaks_and_mends_but_a_skip_is_no_mend(board: Board) {
    for (number, tests) in [(3, ".F."), (1, "F.."), (2, "FFF"), (4, ".s.")] {
        board.push(number, tests, "").await;
    }
    board.push(2, ".", "suite=other").await;
    let rows = Value::from(board.list(&format!("/api/v1/projects/{PROJECT}/timeline?limit=3")).await);
    assert_eq!(each(&rows, "/commit"), json!([4, 3, 2, 1].map(commit)));
    let column = |name: &str| each(&rows, &format!("/runs/0/0/{name}"));
    assert_eq!(
        ["broke", "mended", "lost"].map(column),
        [json!([0, 0, 2, 0]), json!([0, 2, 0, 0]), json!([1, 0, 0, 0])]
    );
    assert_eq!(each(&rows, "/runs/1/0/state"), json!([null, null, "passed", null]));
}

async fn the_grid_opens_by_group_and_shows_where_archs_differ(board: Board) {
    for (arch, y) in [("gfx1100", "fail"), ("gfx942", "pass")] {
        let tests = [("a.exp", "x", "pass"), ("b.exp", "y", y), ("b.exp", "z", "pass"), ("c.exp", "w", "fail")];
        let results = tests.map(|(group, test, outcome)| {
            let kind = (outcome == "fail").then_some("assertion");
            json!({"test": format!("{group}: {test}"), "group": group, "outcome": outcome, "kind": kind})
        });
        board.upload(&format!("arch={arch}"), json!({"gfxboard": 1, "results": results}).to_string()).await;
    }
    let grid = board.ask("suites/gdb/grid").await;
    assert_eq!(each(&grid["columns"], "/arch"), json!(["gfx942", "gfx1100"]));
    assert_eq!(each(&grid["items"], "/name"), json!(["b.exp", "c.exp", "a.exp"]));
    assert_eq!(each(&grid["items"][0]["counts"], "/pass"), json!([2, 1]));
    for (query, names) in [
        ("only=differing", json!(["b.exp"])),
        ("only=failing", json!(["b.exp", "c.exp"])),
        ("group=b.exp", json!(["b.exp: y", "b.exp: z"])),
    ] {
        assert_eq!(each(&board.ask(&format!("suites/gdb/grid?{query}")).await["items"], "/name"), names, "{query}");
    }
}

async fn runs_commits_and_archs_can_be_compared(board: Board) {
    board.push(1, ".F.", "").await;
    board.push(2, "F.s", "").await;
    board.push(2, "...", "arch=gfx90a").await;
    let compare = async |query: &str| board.ask(&format!("compare?{query}")).await;
    assert_eq!(
        each(&compare("old=1&new=2").await["items"], "/change"),
        json!(["new_failure", "lost_coverage", "fixed"])
    );
    assert_eq!(compare("by=arch&old=gfx90a&new=gfx942").await["pairs"][0]["changes"]["new_failure"], 1);
    let commits = compare(&format!("by=commit&old={}&new={}", &commit(1)[..10], commit(2))).await;
    assert_eq!(each(&commits["pairs"], "/old/id"), json!([null, 1]));
    let ambiguous = format!("/api/v1/projects/{PROJECT}/compare?by=commit&old=0000&new=0000");
    board.get(&ambiguous).await.assert_problem(400, "several commits");

    // Each numbers the tests that no branch has had in its own way.
    let (first, second) = (board.propose(2, "...F.", "").await, board.propose(2, "..._.", "").await);
    let own = compare(&format!("old={}&new={}", second["id"], first["id"])).await;
    assert_eq!((each(&own["items"], "/test"), &own["items"][0]["old"]), (json!(["t3"]), &Value::Null));
}

async fn a_pull_request_shows_its_newest_head_and_what_it_lacks(board: Board) {
    board.push(1, "..", "").await;
    board.push(1, "..", "arch=gfx90a").await;
    board.propose(1, "..", "").await;
    let newer = format!("pr=7&commit={0}&head={0}&base={1}", commit(7002), commit(1));
    let run = board.upload(&newer, letters(".F")).await;
    board.propose(1, "..", "arch=gfx90a").await;

    let found = board.ask("pulls/7").await;
    assert_eq!(
        (each(&found["items"], "/id"), each(&found["untested"], "/arch")),
        (json!([run["id"]]), json!(["gfx90a"]))
    );
    let page = board.get(&format!("/p/{PROJECT}/pulls/7")).await.text(200);
    assert!(page.contains("1 new failure") && page.contains("Not tested: 1 variant"), "{page}");
    board.get(&format!("/p/{PROJECT}/pulls/8")).await.text(404);
}
