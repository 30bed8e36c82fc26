//! `gfxboard-agent history` and `verdict`, and the OpenAPI document.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::harness::{Board, Engine, PROJECT, commit, fail, succeed};

on_both_databases!(
    a_tests_history_is_printed,
    a_commits_verdict_is_waited_for,
    a_commit_expects_what_ran_on_most_before_it,
    answers_match_the_openapi_document
);

async fn a_tests_history_is_printed(board: Board) {
    board.push(1, ".", "").await;
    board.push(2, "C", "arch=gfx90a").await;
    let history = |test| board.agent(&["history", test, "--project", PROJECT, "--suite", "gdb"]);
    let printed = succeed(&mut history("t0"));
    let lines: Vec<_> = printed.lines().collect();
    assert!(lines.len() == 2 && lines[0].contains("fail (crash)") && lines[0].ends_with("gfx90a"), "{printed}");
    assert_eq!(history("t9").output().unwrap().status.code(), Some(1));
}

async fn a_commits_verdict_is_waited_for(board: Board) {
    for (number, arch) in [(1, "arch=gfx942"), (1, "arch=gfx90a"), (2, "arch=gfx942")] {
        board.push(number, "F.", arch).await;
    }
    let second = commit(2);
    let verdict = |options: &[&str]| board.agent(&[&["verdict", &second, "--project", PROJECT], options].concat());
    assert_eq!(verdict(&["--wait=300ms"]).output().unwrap().status.code(), Some(3), "one arch is not the whole");

    let mut waiting = verdict(&["--wait"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert_eq!(progress.next().unwrap().unwrap(), "Waiting for gfx90a");
    board.push(2, "FF", "arch=gfx90a").await;
    let ended = waiting.wait_with_output().unwrap();
    let printed = String::from_utf8(ended.stdout).unwrap();
    assert!(ended.status.code() == Some(1) && printed.ends_with("1 new failure on gfx90a\n"), "{printed}");

    board.propose(2, "F.", "").await;
    board.propose(2, "FF", "arch=gfx90a").await;
    succeed(&mut board.agent(&["verdict", &commit(7000), "--project", PROJECT]));
}

async fn a_commit_expects_what_ran_on_most_before_it(board: Board) {
    let ran = ["gfx908 gfx942", "gfx908 gfx90a gfx942", "gfx90a gfx942", "gfx942 gfx950 gfx950", "gfx942", "gfx1100"];
    for (number, archs) in (1..).zip(ran) {
        for arch in archs.split(' ') {
            board.push(number, ".", &format!("arch={arch}")).await;
        }
    }
    let verdict = board.ask(&format!("commits/{}/verdict", commit(5))).await;
    let slots = verdict["items"].as_array().unwrap().iter();
    let slots: Vec<_> = slots.map(|slot| (slot["arch"].as_str().unwrap(), slot["run"].is_null())).collect();
    assert_eq!(slots, [("gfx90a", true), ("gfx942", false)]);
}

async fn answers_match_the_openapi_document(board: Board) {
    for (number, tests) in [(1, ".~.."), (2, "F~sC")] {
        board.push(number, tests, "env=rocm:7").await;
    }
    let document = board.get("/api/v1/openapi.json").await.json(200);
    let mut checked = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        let Some(schema) = operations.pointer("/get/responses/2XX/content/application~1json/schema") else { continue };
        let path = path
            .replace("{project}", PROJECT)
            .replace("{run}", "2")
            .replace("{suite}", "gdb")
            .replace("{commit}", &commit(2));
        let parameters = operations["get"]["parameters"].as_array().unwrap().iter();
        let required = parameters.filter(|parameter| parameter["in"] == "query" && parameter["required"] == true);
        let query = required.map(|parameter| {
            if parameter["name"] == "suite" {
                "suite=gdb".to_owned()
            } else {
                format!("{}=t0", parameter["name"].as_str().unwrap())
            }
        });
        let answer = board.get(&format!("{path}?{}", query.collect::<Vec<_>>().join("&"))).await;
        assert!(answer.status < 500, "{path}");
        if answer.status == 200 {
            let mut schema = schema.clone();
            schema["components"] = document["components"].clone();
            let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
            compiler.add_resource("urn:answer", schema).unwrap();
            let schema = compiler.compile("urn:answer", &mut schemas).unwrap();
            schemas.validate(&answer.json(200), schema).unwrap_or_else(|error| panic!("{path}: {error:#}"));
            checked += 1;
        }
    }
    assert!(checked >= 25, "only {checked} answers were checked");
}

#[tokio::test]
async fn only_a_public_project_is_asked_with_no_token() {
    let board = Board::start(Engine::Sqlite).await;
    board.push(1, ".", "").await;
    let mut history = board.agent(&["history", "--project", PROJECT, "--suite=gdb", "t0"]);
    assert!(fail(history.env_remove("GFXBOARD_TOKEN")).contains("GFXBOARD_TOKEN"));
    board.admin(&["project", "set", PROJECT, "--public", "true"]);
    assert!(succeed(&mut history).contains("pass"));
}
