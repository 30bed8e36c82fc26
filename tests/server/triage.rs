//! Known issues, acceptances and declared emptiness.

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Board, PROJECT, commit, letters};

on_both_databases!(
    a_known_issue_excuses_its_own_failure_only,
    a_known_issue_that_no_longer_holds_is_flagged,
    bad_declarations_are_refused,
    an_acceptance_is_for_one_commit,
    what_a_missing_shard_lost_cannot_be_accepted,
    a_branchs_loss_stays_until_it_returns_or_is_accepted,
    an_empty_run_blocks_unless_declared,
);

fn issue(test: &str, lasting: SignedDuration) -> Value {
    json!({
        "suite": "gdb", "test": test, "archs": ["gfx94*"], "signature": "lane differs", "owner": "runtime team",
        "link": "https://example.org/1", "expires_at": Timestamp::now() + lasting,
    })
}

const A_DAY: SignedDuration = SignedDuration::from_hours(24);

async fn declare(board: &Board, kind: &str, body: &Value) -> Answer {
    board.send_json(Method::POST, &format!("/api/v1/projects/{PROJECT}/{kind}"), body).await
}

async fn accept(board: &Board, run: &Value, kind: &str, test: Option<&str>) -> Answer {
    let body = json!({"kind": kind, "test": test, "reason": "Removed on purpose."});
    board.send_json(Method::POST, &format!("/api/v1/runs/{}/acceptances", run["id"]), &body).await
}

async fn a_known_issue_excuses_its_own_failure_only(board: Board) {
    board.push(1, "F.", "").await;
    let filed = declare(&board, "known-issues", &issue("t?", A_DAY)).await.json(201);
    let run = board.propose(1, "FFF", "").await;
    assert_eq!(board.judged(&run).await, "success: known_issue t0, known_issue t1, known_issue t2");
    assert_eq!(board.judged(&board.propose(1, "G.", "").await).await, "failure: new_failure t0");
    for elsewhere in ["arch=gfx90a", "tag=emulator:rocjitsu", "suite=other"] {
        assert_eq!(board.judged(&board.propose(1, "F", elsewhere).await).await, "failure: new_failure t0");
    }

    let address = format!("/api/v1/projects/{PROJECT}/known-issues/{}", filed["id"]);
    board.send_json(Method::DELETE, &address, &Value::Null).await.json(200);
    assert_eq!(board.verdict(&run).await["conclusion"], "failure");
}

async fn a_known_issue_that_no_longer_holds_is_flagged(board: Board) {
    let brief = issue("t2", SignedDuration::from_secs(2));
    for body in [&brief, &issue("t0", A_DAY), &issue("t1", A_DAY)] {
        declare(&board, "known-issues", body).await.json(201);
    }
    board.push(1, "FG.", "").await;
    let expiry: Timestamp = serde_json::from_value(brief["expires_at"].clone()).unwrap();
    tokio::time::sleep(expiry.duration_since(Timestamp::now()).try_into().unwrap_or_default()).await;

    let listed = board.ask("known-issues").await;
    let standings: Vec<_> =
        listed["items"].as_array().unwrap().iter().map(|item| [&item["test"], &item["standing"]]).collect();
    assert_eq!(standings, [["t2", "expired"], ["t1", "unmatched"], ["t0", "active"]]);
    let blocked = &board.findings(&board.propose(1, "FGF", "").await).await[0];
    assert!(blocked["kind"] == "new_failure" && blocked["evidence"].as_str().unwrap().contains("expired"), "{blocked}");
}

async fn bad_declarations_are_refused(board: Board) {
    let changed = |field: &str, value: Value| {
        let mut body = issue("t0", A_DAY);
        body[field] = value;
        body
    };
    let cases = [
        (changed("expires_at", Value::Null), "expires_at"),
        (issue("t0", A_DAY * 400), "a year at most"),
        (changed("archs", json!([])), "`archs` is empty"),
        (changed("archs", json!(["gfx94X"])), "family"),
        (changed("owner", json!(" ")), "`owner`"),
        (changed("link", json!("javascript:x")), "https://"),
    ];
    for (body, mentioning) in cases {
        declare(&board, "known-issues", &body).await.assert_problem(400, mentioning);
    }
    let request =
        board.anonymous(Method::POST, &format!("/api/v1/projects/{PROJECT}/known-issues")).json(&issue("t0", A_DAY));
    Answer::to(request.bearer_auth(board.token(&["--role", "upload"]))).await.assert_problem(403, "--role admin");
    assert_eq!(board.ask("known-issues").await["items"], json!([]));
}

async fn an_acceptance_is_for_one_commit(board: Board) {
    board.push(1, "...", "").await;
    let run = board.propose(1, "ss.", "").await;
    assert_eq!(accept(&board, &run, "lost_coverage", Some("t0")).await.json(201)["conclusion"], "action_required");
    assert_eq!(accept(&board, &run, "lost_coverage", None).await.json(201)["conclusion"], "success");
    assert_eq!(board.findings(&run).await[0]["evidence"], "admin accepted it for this commit: Removed on purpose.");
    accept(&board, &run, "new_failure", None).await.assert_problem(422, "no such");

    assert_eq!(
        board.judged(&board.propose(1, "s.s", "").await).await,
        "action_required: lost_coverage t2, accepted t0"
    );
    let next_push = board.upload(&format!("pr=7&commit=beef&base={}", commit(1)), letters("ss.")).await;
    assert_eq!(board.verdict(&next_push).await["conclusion"], "action_required");

    let cut_short = board.propose(1, "!!.", "").await;
    assert_eq!(board.judged(&cut_short).await, "action_required: accepted t0, accepted t1");
}

async fn what_a_missing_shard_lost_cannot_be_accepted(board: Board) {
    board.push(1, "..", "").await;
    let half = board.propose(1, "._", "shard=1/2").await;
    accept(&board, &half, "lost_coverage", None).await.assert_problem(422, "not a complete one");
}

async fn a_branchs_loss_stays_until_it_returns_or_is_accepted(board: Board) {
    board.push(1, "....", "").await;
    board.push(2, "s_s.", "").await;
    let later = board.push(3, "s_..", "").await;
    assert_eq!(board.judged(&later).await, "action_required: lost_coverage t0, lost_coverage t1");
    assert_eq!(board.judged(&board.propose(3, "s_..", "").await).await, "success:");
    assert_eq!(board.ask("gaps").await["items"][0]["lost"]["names"], json!(["t0", "t1"]));

    accept(&board, &later, "lost_coverage", Some("t1")).await.json(201);
    assert_eq!(board.judged(&board.push(4, "s_..", "").await).await, "action_required: lost_coverage t0");
    assert_eq!(board.judged(&board.push(5, "....", "").await).await, "success:");
    assert_eq!(board.judged(&board.push(6, ".s..", "").await).await, "action_required: lost_coverage t1");
    assert_eq!(board.judged(&board.push(7, ".s..", "").await).await, "action_required: lost_coverage t1");
}

async fn an_empty_run_blocks_unless_declared(mut board: Board) {
    board.push(1, "ss", "").await;
    let (here, there) = (board.propose(1, "ss", "").await, board.propose(1, "ss", "arch=sm_90").await);
    assert_eq!(board.verdict(&here).await["obstacle"], "nothing_ran");

    declare(&board, "expect-empty", &json!({"suite": "gdb", "archs": ["gfx*"], "reason": "No HIP support."}))
        .await
        .json(201);
    let verdict = board.verdict(&here).await;
    assert_eq!(
        [&verdict["conclusion"], &verdict["headline"]],
        ["success", "Nothing ran, as expected: No HIP support."]
    );
    assert_eq!(board.verdict(&there).await["conclusion"], "action_required");

    board.define_suite("gdb", "expect_empty = [{ archs = ['sm_*'], reason = 'No CUDA support.' }]");
    assert_eq!(board.verdict(&there).await["conclusion"], "success");
}
