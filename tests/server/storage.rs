//! What is acknowledged is kept, whole and once.

use std::collections::BTreeMap;
use std::io::Write;

use futures_util::future::join_all;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::harness::{Answer, Board, commit, gtest_xml, sum};

on_both_databases!(
    a_run_survives_a_kill_with_its_details,
    seeded_runs_read_back_as_they_were_sent,
    a_repeated_key_stores_one_run,
    servers_that_race_to_add_names_agree,
    a_server_learns_the_names_that_another_adds,
    a_pull_requests_names_stay_its_own,
    bodies_may_be_compressed_or_multipart,
    a_known_suites_rules_apply_to_uploads,
    text_that_postgres_refuses_is_kept,
);

fn outcomes(results: &[Value]) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    results.iter().map(|result| (text(&result["test"]), text(&result["outcome"]))).collect()
}

async fn a_run_survives_a_kill_with_its_details(mut board: Board) {
    let report = gtest_xml(&[("Shuffle", None), ("Ballot", Some("mask is 0x0"))]);
    let run = board.upload("tag=compiler:clang&env=rocm:7.2.0", report.clone()).await;
    board.restart();

    assert_eq!(board.get(&format!("/api/v1/runs/{}", run["id"])).await.json(200), run);
    assert_eq!(run["counts"], json!({"pass": 1, "fail": 1, "flaky": 0, "xfail": 0, "skip": 0, "not_run": 0}));
    assert_eq!(
        (&run["state"], &run["tags"], &run["environment"]),
        (&json!("failed"), &json!({"compiler": "clang"}), &json!({"rocm": "7.2.0"}))
    );
    let failure = &board.results(&run, "").await[0];
    assert_eq!((&failure["test"], &failure["duration_ms"]), (&json!("Wave.Ballot"), &json!(12)));
    assert_eq!(failure["location"], json!({"file": "wave.cpp", "line": 9}));
    assert!(failure["message"].as_str().unwrap().contains("mask is 0x0"));
    let files = board.list(&format!("/api/v1/runs/{}/files", run["id"])).await;
    assert_eq!(board.get(files[0]["url"].as_str().unwrap()).await.text(200), report);
}

async fn seeded_runs_read_back_as_they_were_sent(board: Board) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut sent = Vec::new();
    for round in 0..6 {
        let mut names: Vec<_> = (0..600 + round * 200).filter(|_| random.u8(..10) > 0).collect();
        if round % 2 == 1 {
            random.shuffle(&mut names);
        }
        let results = names.iter().map(|name| {
            let outcome = random.choice(["pass", "pass", "pass", "skip", "xfail", "flaky", "not_run"]).unwrap();
            json!({"test": format!("t{name}"), "outcome": outcome, "duration_ms": name, "message": "m".repeat(name + 1)})
        });
        let results: Vec<_> = results.collect();
        let query = if round % 3 == 2 { "pr=1" } else { "" };
        sent.push((board.upload(query, json!({"gfxboard": 1, "results": results}).to_string()).await, results));
    }
    for (run, mut results) in sent {
        let mut stored = board.results(&run, "limit=333").await;
        for list in [&mut results, &mut stored] {
            list.sort_by_key(|result| result["duration_ms"].as_u64());
        }
        assert_eq!(stored, results);
    }
}

async fn a_repeated_key_stores_one_run(board: Board) {
    let send = |query, verdict| {
        let request = board.upload_request(query).bearer_auth(&board.token).header("idempotency-key", "job-1");
        Answer::to(request.body(sum(&[verdict])))
    };
    let mut answers = join_all((0..4).map(|_| send("", "PASS: a.exp: x"))).await;
    answers.sort_by_key(|answer| answer.status);
    assert_eq!(answers.iter().map(|answer| answer.status).collect::<Vec<_>>(), [200, 200, 200, 201]);
    assert!(answers.iter().all(|answer| answer.body == answers[0].body));

    send("", "FAIL: a.exp: x").await.assert_problem(422, "its own key");
    send("arch=gfx90a", "PASS: a.exp: x").await.assert_problem(422, "its own key");
    assert_eq!((board.runs().await.len(), board.stored_files()), (1, 1));
}

async fn servers_that_race_to_add_names_agree(board: Board) {
    let servers = [&board, &board.twin()];
    let lines = |number| [format!("FAIL: a.exp: only {number}"), "PASS: a.exp: shared".to_owned()];
    let queries: Vec<_> = (1..=12).map(|number| format!("commit={}", commit(number))).collect();
    let uploads =
        queries.iter().enumerate().map(|(number, query)| servers[number % 2].upload(query, sum(&lines(number))));
    for (number, run) in join_all(uploads).await.iter().enumerate() {
        let expected =
            [(format!("a.exp: only {number}"), "fail".to_owned()), ("a.exp: shared".to_owned(), "pass".to_owned())];
        assert_eq!(outcomes(&servers[1 - number % 2].results(run, "").await), expected.into());
    }
}

async fn a_server_learns_the_names_that_another_adds(board: Board) {
    let reader = board.twin();
    board.push(1, ".", "").await;
    assert_eq!(reader.ask("history?suite=gdb&test=t0").await["items"][0]["outcome"], "pass");
    board.push(2, ".F", "").await;
    assert_eq!(reader.ask("history?suite=gdb&test=t1").await["items"][0]["outcome"], "fail");
    board.push(3, ".FF", "").await;
    assert_eq!(reader.ask("compare?old=2&new=3&change=new_failure").await["items"][0]["test"], "t2");
    let run = board.push(4, "...F", "").await;
    assert_eq!(reader.results(&run, "outcome=fail").await[0]["test"], "t3");
}

async fn a_pull_requests_names_stay_its_own(board: Board) {
    board.upload("", sum(&["PASS: a.exp: old"])).await;
    let proposed = board.upload("pr=7", sum(&["PASS: a.exp: old", "FAIL: a.exp: new"])).await;
    let before = board.results(&proposed, "").await;
    board.upload("", sum(&["PASS: a.exp: other", "PASS: a.exp: new"])).await;

    assert_eq!(board.results(&proposed, "").await, before);
    assert_eq!(outcomes(&before)["a.exp: new"], "fail");
    let history = board.ask("history?suite=gdb&test=a.exp:+new").await;
    assert_eq!(history["items"].as_array().unwrap().iter().map(|item| &item["outcome"]).collect::<Vec<_>>(), ["pass"]);
}

async fn bodies_may_be_compressed_or_multipart(board: Board) {
    let report = sum(&["PASS: a.exp: x"]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(report.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    let request = || board.upload_request("").bearer_auth(&board.token);
    let form = Form::new()
        .part("file", Part::bytes(gzip.clone()).file_name("gdb.sum.gz"))
        .part("file", Part::text(gtest_xml(&[("Shuffle", None)])).file_name("wave.xml"))
        .part("attachment", Part::text(sum(&["FAIL: never.exp: read"])).file_name("build.log"));

    for (request, passes) in [
        (request().body(gzip.clone()), 1),
        (request().header("content-encoding", "gzip").body(gzip), 1),
        (request().multipart(form), 2),
    ] {
        let run = Answer::to(request).await.json(201);
        assert_eq!((&run["state"], &run["counts"]["pass"]), (&json!("passed"), &json!(passes)));
    }
}

async fn a_known_suites_rules_apply_to_uploads(mut board: Board) {
    board.define_suite("gdb", "must_run = ['gpu.exp: *']\nrewrite = [{ from = 'wave \\d+', to = 'wave N' }]");
    let host_only = board.upload("", sum(&["PASS: host.exp: x", "UNSUPPORTED: gpu.exp: no device"])).await;
    assert_eq!((&host_only["state"], &host_only["unmet"]), (&json!("empty"), &json!(["gpu.exp: *"])));

    let run = board.upload("", sum(&["PASS: gpu.exp: wave 7 stops"])).await;
    assert_eq!(run["state"], "passed");
    assert_eq!(board.results(&run, "").await[0]["test"], "gpu.exp: wave N stops");
}

async fn text_that_postgres_refuses_is_kept(board: Board) {
    let report = json!({"gfxboard": 1, "gaps": ["a\u{0}b"], "results": [{"test": "x'); --", "outcome": "pass"}]});
    let run = board.upload("", report.to_string()).await;
    assert_eq!(board.runs().await[0]["gaps"], report["gaps"]);
    assert_eq!(board.results(&run, "search=%27);").await[0]["test"], "x'); --");
    assert_eq!(board.ask("history?suite=gdb&test=%00").await["items"], json!([]));
}
