//! Which run is the baseline, and what follows from it.

use serde_json::{Value, json};

use crate::harness::{Board, commit, letters, sum};

on_both_databases!(
    the_baseline_is_the_nearest_at_or_before_the_base,
    nothing_else_is_borrowed_as_a_baseline,
    a_force_pushed_commit_is_no_baseline,
    time_chooses_when_ancestry_is_unknown,
    a_late_baseline_changes_the_verdict,
    since_when_survives_any_order_of_arrival,
    flakiness_comes_from_this_variants_branch_runs_alone,
    a_build_that_was_broken_already_is_not_blamed,
    namesakes_are_taken_together,
    a_commit_never_excuses_itself,
    a_night_on_which_nothing_ran_is_passed_over,
);

async fn baseline(board: &Board, run: &Value) -> (Value, Value) {
    let baseline = &board.verdict(run).await["baseline"];
    (baseline["commit"].clone(), baseline["behind"].clone())
}

async fn the_baseline_is_the_nearest_at_or_before_the_base(board: Board) {
    board.push(1, "F..", "").await;
    board.push(2, "F.F", "").await;
    board.push(3, "...", "arch=gfx90a").await;
    board.push(4, "...", "arch=gfx90a").await;
    board.push(5, "FFF", "").await;
    let run = board.propose(4, "FF.", "").await;

    assert_eq!(baseline(&board, &run).await, (json!(commit(2)), json!(2)));
    assert_eq!(board.judged(&run).await, "failure: new_failure t1, already_failing t0, fixed t2");
    let verdict = board.verdict(&run).await;
    assert_eq!((&verdict["headline"], &verdict["counts"]["lost_coverage"]), (&json!("1 new failure."), &json!(0)));
    let old = &board.findings(&run).await[1];
    assert!(old["evidence"].as_str().unwrap().contains(&commit(1)[..10]), "{old}");
    assert_eq!(old["links"][0]["url"], format!("{}/runs/1", board.url));
    assert!(board.get(run["url"].as_str().unwrap()).await.text(200).contains("2 commits behind"));

    // No branch run has named this base, but the pull request knows its ancestors.
    let run = board.propose(7, "FFF", &format!("parents={},{},{}", commit(7), commit(6), commit(5))).await;
    assert_eq!(baseline(&board, &run).await, (json!(commit(5)), json!(2)));
}

async fn nothing_else_is_borrowed_as_a_baseline(board: Board) {
    for other in
        ["arch=gfx90a", "tag=emulator:rocjitsu", "suite=other", "pr=3", "purpose=probe", "scope=selection", "shard=1/2"]
    {
        board.push(1, "F", other).await;
    }
    let run = board.propose(1, "F", "").await;
    assert_eq!(board.judged(&run).await, "failure: new_failure t0");
    assert!(board.verdict(&run).await["baseline"].is_null());
}

async fn a_force_pushed_commit_is_no_baseline(board: Board) {
    board.push(1, ".", "").await;
    board.push(2, "F", "").await;
    let rewritten = board.upload(&format!("commit={}&parents={}", commit(20), commit(1)), letters("F")).await;
    assert_eq!(baseline(&board, &rewritten).await, (json!(commit(1)), json!(1)));
    assert_eq!(board.judged(&rewritten).await, "failure: new_failure t0");
}

async fn time_chooses_when_ancestry_is_unknown(board: Board) {
    for day in [1, 5, 3] {
        board.upload(&format!("commit={}&committed_at=2026-05-0{day}T00:00:00Z", commit(day)), letters(".")).await;
    }
    assert_eq!(baseline(&board, &json!({"id": 3})).await, (json!(commit(1)), Value::Null));
    assert_eq!(baseline(&board, &board.propose(3, ".", "").await).await, (json!(commit(3)), json!(0)));
    assert_eq!(baseline(&board, &board.propose(99, ".", "").await).await, (json!(commit(5)), Value::Null));
    let dated = board.propose(99, ".", "committed_at=2026-05-02T00:00:00Z").await;
    assert_eq!(baseline(&board, &dated).await, (json!(commit(1)), Value::Null));
    let abbreviated = board.upload(&format!("pr=7&commit=beef&base={}", &commit(3)[..10]), letters(".")).await;
    assert_eq!(baseline(&board, &abbreviated).await, (json!(commit(3)), json!(0)));
}

async fn a_late_baseline_changes_the_verdict(board: Board) {
    board.push(1, ".", "").await;
    let run = board.propose(2, ".F", "").await;
    assert_eq!(board.judged(&run).await, "failure: new_failure t1");
    board.push(2, ".F", "").await;
    assert_eq!(board.judged(&run).await, "success: already_failing t1");
}

async fn since_when_survives_any_order_of_arrival(board: Board) {
    let runs = ["F...", "FF..", "F.F.", "FFF.", "FFFs", "FFFs"];
    for seed in 0..6 {
        let mut order: Vec<u32> = (1..=6).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let (suite, mut tip) = (format!("suite=s{seed}"), Value::Null);
        for number in order {
            let run = board.push(number, runs[number as usize - 1], &suite).await;
            tip = if number == 6 { run } else { tip };
        }
        let since = async || {
            board.findings(&tip).await.iter().map(|finding| finding["since"]["commit"].clone()).collect::<Vec<_>>()
        };
        assert_eq!(since().await, [5, 1, 4, 3].map(commit), "seed {seed}");
        board.admin(&["reindex"]);
        assert_eq!(since().await, [5, 1, 4, 3].map(commit));
    }
}

async fn flakiness_comes_from_this_variants_branch_runs_alone(board: Board) {
    for (number, tests) in (1..).zip(["....", "FF..", "....", "F...", "...."]) {
        board.push(number, tests, "").await;
        board.push(number, "..~.", "arch=gfx90a").await;
        board.propose(number, "...~", "").await;
    }
    let run = board.propose(5, "FFFF", "").await;
    assert_eq!(board.judged(&run).await, "failure: new_failure t1, new_failure t2, new_failure t3, known_flaky t0");
    assert!(board.findings(&run).await[3]["evidence"].as_str().unwrap().contains("40.0% of attempts, in 2 of 5"));

    let attempts = vec![json!({"outcome": "fail", "kind": "assertion"}); 30];
    let stubborn = json!({"gfxboard": 1, "results": [{"test": "t0", "outcome": "fail", "kind": "assertion", "attempts": attempts}]});
    let run = board.upload(&format!("pr=7&scope=selection&base={}", commit(5)), stubborn.to_string()).await;
    assert_eq!(board.judged(&run).await, "failure: new_failure t0");

    let flaky = board.ask("flaky?suite=gdb").await;
    let found: Vec<_> = flaky["items"].as_array().unwrap().iter().map(|item| [&item["test"], &item["arch"]]).collect();
    assert_eq!(found, [["t2", "gfx90a"], ["t0", "gfx942"]]);
}

async fn a_build_that_was_broken_already_is_not_blamed(board: Board) {
    let broken =
        json!({"gfxboard": 1, "aborted": {"kind": "build_failed", "message": "a.h:1: error: no"}, "results": []})
            .to_string();
    board.push(1, ".", "").await;
    for number in [2, 3] {
        board.upload(&format!("commit={}&parents={}", commit(number), commit(number - 1)), broken.clone()).await;
    }
    let on = async |base| board.upload(&format!("pr=7&commit=beef&base={}", commit(base)), broken.clone()).await;
    assert_eq!(board.judged(&on(1).await).await, "failure: new_failure the build");
    let innocent = on(3).await;
    assert_eq!(board.judged(&innocent).await, "action_required: already_failing the build");
    assert_eq!(board.findings(&innocent).await[0]["since"]["commit"], commit(2));
}

async fn namesakes_are_taken_together(board: Board) {
    let (pass, fail) = ("PASS: a.exp: x", "FAIL: a.exp: x");
    board.upload("", sum(&[pass, fail])).await;
    assert_eq!(board.judged(&board.upload("", sum(&[fail, pass])).await).await, "success: already_failing a.exp: x");
    assert_eq!(board.ask("flaky").await["items"], json!([]));
}

async fn a_commit_never_excuses_itself(board: Board) {
    board.push(1, ".", "").await;
    board.push(2, "F", "").await;
    assert_eq!(board.judged(&board.push(2, "F", "").await).await, "failure: new_failure t0");

    board.push(10, "F", "branch=topic").await;
    let baseless = format!("pr=7&commit=beef&parents={},{},{}", commit(10), commit(9), commit(1));
    assert_ne!(baseline(&board, &board.upload(&baseless, letters("F")).await).await.0, json!(commit(10)));
}

async fn a_night_on_which_nothing_ran_is_passed_over(board: Board) {
    board.push(1, "F..", "").await;
    board.push(2, "sss", "").await;
    let change = board.propose(2, "F.s", "").await;
    assert_eq!(board.judged(&change).await, "action_required: lost_coverage t2, already_failing t0");

    board.push(3, "F..", "").await;
    assert_eq!(board.ask("failures").await["items"][0]["first_bad"]["commit"], commit(1));
}
