//! Search, export, and the causes on a run's page.

use serde_json::{Value, json};

use super::each;
use crate::harness::{Board, PROJECT, gtest_xml};

on_both_databases!(
    search_finds_a_part_of_one_name,
    an_export_is_whole_and_holds_no_formula,
    one_cause_of_many_failures_does_not_hide_another,
);

async fn search_finds_a_part_of_one_name(board: Board) {
    board.upload("", gtest_xml(&[("Ballot", None), ("Größe(a*)", Some("no")), ("BallotBallot", None)])).await;
    let find = async |text: &str| Value::from(board.list(&format!("/api/v1/search?limit=1&q={text}")).await);
    assert_eq!(each(&find("BALLOT").await, "/test"), json!(["Wave.Ballot", "Wave.BallotBallot"]));
    assert_eq!(each(&find("GRÖßE(a*").await, "/fails_on/0/arch"), json!(["gfx942"]));
    assert_eq!([find("BallotWave").await, find("+").await], [json!([]), json!([])]);
}

async fn an_export_is_whole_and_holds_no_formula(board: Board) {
    let awkward = json!({"test": "=1+1", "outcome": "fail", "kind": "assertion", "message": "@a,\"b\"\nc"});
    let passes = (0..4500).map(|index| json!({"test": format!("t{index}"), "outcome": "pass"}));
    board.upload("", json!({"gfxboard": 1, "results": passes.chain([awkward]).collect::<Vec<_>>()}).to_string()).await;

    let sheet = board.get("/api/v1/runs/1/results/csv").await.text(200);
    let rows: Vec<_> = csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][0], &rows[0][5]), (4501, "'=1+1", "'@a,\"b\"\nc"));
    let lines = board.get("/api/v1/runs/1/results/jsonl?outcome=fail").await.text(200);
    assert_eq!(serde_json::from_str::<Value>(&lines).unwrap()["test"], "=1+1");
    for path in ["runs/csv", "history/csv?suite=gdb&test=t1"] {
        let sheet = board.get(&format!("/api/v1/projects/{PROJECT}/{path}")).await.text(200);
        assert_eq!(csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap).count(), 1);
    }
}

async fn one_cause_of_many_failures_does_not_hide_another(board: Board) {
    board.push(1, &".".repeat(200), "").await;
    board.push(2, &format!("{}G", "F".repeat(199)), "").await;
    let page = board.get("/runs/2").await.text(200);
    assert!(page.contains("199 tests") && page.contains("hipErrorNoDevice"), "{page}");
}
