//! What pages say, and what they must never do with users' text.

use crate::harness::{Board, PROJECT, commit, gtest_xml, sum};

on_both_databases!(
    links_lead_from_the_overview_to_a_failure_on_every_arch,
    only_a_fresh_pass_on_hardware_is_green,
    users_text_stays_text,
    every_page_of_a_simulated_project_says_so,
);

/// The address of the first link that starts so.
fn link(page: &str, start: &str) -> String {
    let (_, rest) =
        page.split_once(&format!("href=\"{start}")).unwrap_or_else(|| panic!("no link to {start} in {page}"));
    format!("{start}{}", rest.split('"').next().unwrap().replace("&#38;", "&"))
}

async fn links_lead_from_the_overview_to_a_failure_on_every_arch(board: Board) {
    let name = "Ballot/0 a+b&c=#d%41";
    board.upload("arch=gfx90a", gtest_xml(&[("Shuffle", None), (name, Some("mask is 0x0"))])).await;
    board.upload("arch=gfx1100", gtest_xml(&[("Shuffle", None), (name, None)])).await;

    let overview = board.get("/").await.text(200);
    let run = board.get(&link(&overview, "/runs/")).await.text(200);
    assert!(run.contains("gdb on gfx90a") && run.contains("1 fail") && run.contains("mask is 0x0"), "{run}");
    let test = board.get(&link(&run, &format!("/p/{PROJECT}/test"))).await.text(200);
    for expected in ["gfx90a", "gfx1100", "mask is 0x0", "wave.cpp:9", &commit(1)] {
        assert!(test.contains(expected), "{expected} is not in {test}");
    }
}

async fn only_a_fresh_pass_on_hardware_is_green(board: Board) {
    let pass = sum(&["PASS: a.exp: x"]);
    board.upload("suite=empty", sum(&["UNSUPPORTED: a.exp: x"])).await;
    board.upload("suite=skipped", sum(&["PASS: a.exp: x", "UNSUPPORTED: a.exp: y", "UNSUPPORTED: a.exp: z"])).await;
    for query in
        ["suite=killed&exit_code=137", "suite=old&ran_at=2020-01-01T00:00:00Z", "tag=emulator:rocjitsu", "shard=1/2"]
    {
        board.upload(query, pass.clone()).await;
    }
    let green_cells = async || board.get(&format!("/p/{PROJECT}")).await.text(200).matches("cell good").count();
    assert_eq!(green_cells().await, 0);
    let badge = async |query: &str| board.get(&format!("/p/{PROJECT}/badge.svg?arch=gfx942&{query}")).await.text(200);
    for (suite, words) in [("old", "stale"), ("empty", "nothing ran"), ("killed", "incomplete"), ("none", "no runs")] {
        assert!(badge(&format!("suite={suite}")).await.contains(&format!("gfx942: {words}\"")), "{suite}");
    }
    let page = board.get(&format!("/p/{PROJECT}/suites/old")).await.text(200);
    assert!(page.contains("mark stale") && !page.contains(" good"), "{page}");

    board.upload("suite=real", pass).await;
    assert_eq!(green_cells().await, 1);
    assert_eq!(board.get(&format!("/p/{PROJECT}/badge.svg?arch=cpu")).await.header("content-type"), "image/svg+xml");
    assert!(badge("suite=real").await.contains("gfx942: passed\""));
    assert!(badge("").await.contains("gfx942: 1 of 6 passed\""));
}

async fn users_text_stays_text(board: Board) {
    let hostile = "\"><script>alert(1)</script>";
    let query = format!("branch={hostile}&tag=k:{hostile}&env=k:{hostile}");
    let run = board.upload(&query, gtest_xml(&[(hostile, Some(hostile))])).await;
    let run = board.get(&format!("{}?search={hostile}", run["url"].as_str().unwrap())).await;
    assert!(run.header("content-security-policy").contains("default-src 'none'"));

    let test = link(&run.body, &format!("/p/{PROJECT}/test"));
    for path in [
        "/",
        &format!("/p/{PROJECT}"),
        &format!("/p/{PROJECT}/runs?branch={hostile}"),
        &format!("/p/{PROJECT}/timeline?branch={hostile}"),
        &format!("/p/{PROJECT}/suites/gdb?group=Wave"),
        &format!("/p/{PROJECT}/failures"),
        &format!("/p/{PROJECT}/known-issues?test={hostile}"),
        &format!("/p/{PROJECT}/compare?old=1&new={hostile}"),
        "/causes",
        "/search?q=alert",
        "/runs/1/log",
        &test,
        &format!("/runs/1?outcome={hostile}"),
    ] {
        let page = board.get(path).await.body;
        assert!(page.contains("alert(1)") && !page.contains("<script>alert"), "{path}");
    }
    assert!(!run.body.contains("<script>alert"));
    assert_eq!(
        board.get(&link(&run.body, "/api/v1/runs/1/files/")).await.header("content-type"),
        "text/plain; charset=utf-8"
    );
}

async fn every_page_of_a_simulated_project_says_so(board: Board) {
    board.admin(&["project", "add", "made-up", "--simulated"]);
    let upload = board
        .anonymous(reqwest::Method::POST, "/api/v1/projects/made-up/runs?suite=s&arch=gfx942&commit=abcd&branch=main");
    let run =
        crate::harness::Answer::to(upload.bearer_auth(&board.token).body(sum(&["PASS: a.exp: x"]))).await.json(201);
    assert_eq!(run["simulated"], true);
    for path in
        ["/", "/p/made-up", "/p/made-up/runs", "/runs/1", "/runs/1/log", "/p/made-up/test?suite=s&test=a.exp:+x"]
    {
        assert!(board.get(path).await.text(200).contains("Simulated data"), "{path}");
    }
    for path in ["/p/made-up/badge.svg?arch=gfx942", "/search?q=a.exp"] {
        assert!(board.get(path).await.text(200).contains("simulated"), "{path}");
    }
    assert!(!board.get(&format!("/p/{PROJECT}")).await.text(200).contains("Simulated"));
}
