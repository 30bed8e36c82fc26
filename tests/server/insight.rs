//! Views across variants, history and projects.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Answer, Board, PROJECT, commit, letters};

on_both_databases!(
    a_failure_shows_its_spread_and_its_onset,
    a_failure_that_keeps_to_one_node_says_so,
    a_steady_test_is_not_given_anothers_flakiness,
    old_failures_and_losses_are_traced_through_a_long_history,
    gaps_and_skips_show_what_goes_untested,
    a_lasting_slowdown_is_listed,
    one_cause_is_one_item_for_those_who_may_see_it,
);

async fn items(board: &Board, path: &str) -> Vec<Value> {
    board.list(&format!("/api/v1/projects/{PROJECT}/{path}")).await
}

async fn a_failure_shows_its_spread_and_its_onset(board: Board) {
    board.push(1, "....", "env=rocm:7.1").await;
    board.push(2, "F.F.", "env=rocm:7.2").await;
    board.push(3, "FFF_F", "env=rocm:7.2").await;
    board.push(3, ".FF.", "arch=gfx90a").await;
    board.push(3, "..F.", "arch=gfx1100").await;
    board.push(1, "....", "arch=gfx908&ran_at=2020-01-01T00:00:00Z").await;
    board.push(3, ".FF.", "tag=emulator:rocjitsu").await;

    let failures = items(&board, "failures?arch=gfx942&limit=3").await;
    let spreads: Vec<_> = failures.iter().take(4).map(|failure| &failure["spread"]).collect();
    assert_eq!(spreads, ["this_arch_alone", "this_wave_size", "every_arch", "unknown"]);
    assert_eq!([&failures[0]["last_good"]["commit"], &failures[0]["first_bad"]["commit"]], [&commit(1), &commit(2)]);
    assert_eq!(failures[0]["shifts"], json!([{"key": "rocm", "from": "7.1", "to": "7.2"}]));
    assert!(failures[3]["last_good"].is_null());
    assert_eq!(items(&board, "failures?spread=this_arch_alone").await.len(), 1);

    let disagreements = items(&board, "disagreements").await;
    assert_eq!(
        (disagreements.len(), &disagreements[0]["test"], &disagreements[0]["fails_on_hardware"]),
        (1, &json!("t0"), &json!(true))
    );
}

async fn a_failure_that_keeps_to_one_node_says_so(board: Board) {
    for number in 1..=15 {
        board.push(number, if number % 3 == 0 { "F" } else { "." }, &format!("env=node:n{}", number % 3)).await;
    }
    let blamed = json!({"key": "node", "value": "n0", "failures": 5, "runs_with": 5, "runs_without": 10});
    assert_eq!(items(&board, "failures").await[0]["only_on"], blamed);
}

async fn a_steady_test_is_not_given_anothers_flakiness(board: Board) {
    board.push(1, "~~.", "").await;
    for (test, flaky) in [("t1", json!(["t1"])), ("t2", json!([]))] {
        let listed = items(&board, &format!("flaky?test={test}")).await;
        assert_eq!(listed.iter().map(|item| item["test"].clone()).collect::<Value>(), flaky);
    }
}

async fn old_failures_and_losses_are_traced_through_a_long_history(board: Board) {
    let letter = |number, from, letter| if number < from { '.' } else { letter };
    for number in 1..=70 {
        let tests = [letter(number, 2, 'F'), letter(number, 38, 'F'), letter(number, 39, 'F'), letter(number, 3, 's')];
        board.push(number, &String::from_iter(tests), "").await;
    }
    let failures = items(&board, "failures").await;
    let began: Value = failures.iter().map(|failure| failure["first_bad"]["commit"].clone()).collect();
    assert_eq!(began, json!([commit(2), commit(38), commit(39)]));
    assert_eq!(items(&board, "gaps").await[0]["lost"]["names"], json!(["t3"]));
}

async fn gaps_and_skips_show_what_goes_untested(board: Board) {
    board.push(1, "....", "").await;
    board.push(1, "s_..", "arch=gfx90a&ran_at=2020-01-01T00:00:00Z").await;
    let skipping = board.push(2, "s_ss", "arch=gfx90a").await;

    let gaps = items(&board, "gaps").await;
    assert_eq!((&gaps[0]["idle"], &gaps[0]["last_executed"]["commit"]), (&json!(true), &json!(commit(1))));
    assert_eq!((&gaps[0]["never_executed"]["names"], &gaps[0]["lost"]["count"]), (&json!(["t0", "t1"]), &json!(2)));
    assert_eq!((&gaps[1]["idle"], &gaps[1]["never_executed"]["count"]), (&json!(false), &json!(0)));
    let reasons = board.list(&format!("/api/v1/runs/{}/skips", skipping["id"])).await;
    assert_eq!(reasons[0], json!({"reason": "needs 3 GPUs", "tests": {"count": 2, "names": ["t2", "t3"]}}));
}

async fn a_lasting_slowdown_is_listed(board: Board) {
    for (number, slow) in (1..).zip([400, 410, 390, 2000, 2100, 1900]) {
        let result = |test, duration: u32| json!({"test": test, "outcome": "pass", "duration_ms": duration});
        let report = json!({"gfxboard": 1, "results": [result("slow", slow), result("steady", 3000)]});
        board.upload(&format!("commit={}", commit(number)), report.to_string()).await;
    }
    let slow = items(&board, "slowdowns").await;
    assert_eq!(
        (slow.len(), &slow[0]["test"], &slow[0]["was_ms"], &slow[0]["now_ms"]),
        (1, &json!("slow"), &json!(400), &json!(2000))
    );
}

async fn one_cause_is_one_item_for_those_who_may_see_it(board: Board) {
    board.admin(&["project", "add", "open", "--public"]);
    board.push(1, "..", "env=rocm:7.1").await;
    board.push(2, "FF", "env=rocm:7.2").await;
    board.push(2, ".F", "arch=gfx90a").await;
    for (number, tests, rocm) in [(1, "..", "7.1"), (2, "FC", "7.2")] {
        let address = format!(
            "/api/v1/projects/open/runs?suite=s&arch=gfx950&branch=main&commit={}&env=rocm:{rocm}",
            commit(number)
        );
        Answer::to(board.anonymous(Method::POST, &address).bearer_auth(&board.token).body(letters(tests)))
            .await
            .json(201);
    }

    let causes = board.list("/api/v1/causes").await;
    let reach = |cause: &Value| {
        cause["affected"]
            .as_array()
            .unwrap()
            .iter()
            .map(|site| site["tests"]["count"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(causes.iter().map(reach).collect::<Vec<_>>(), [vec![2, 2], vec![1, 1, 2], vec![1]]);
    assert_eq!(causes[0]["upgrade"], json!({"key": "rocm", "from": "7.1", "to": "7.2"}));
    assert_eq!(
        [&causes[1]["signature"]["text"], &causes[1]["first_seen"]["project"]],
        ["lane differs at <address>", PROJECT]
    );

    let public = Answer::to(board.anonymous(Method::GET, "/api/v1/causes")).await.text(200);
    assert!(public.contains("lane differs") && !public.contains(PROJECT), "{public}");
}
