//! Who may see each view, and who may change settings.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Answer, Board, PROJECT};

on_both_databases!(a_private_project_shows_in_no_view, settings_are_the_operators);

async fn a_private_project_shows_in_no_view(board: Board) {
    board.upload_with_log("", "F", "secret").await;
    board.propose(1, "F", "").await;
    board.admin(&["project", "add", "open", "--public"]);
    let outsider = board.token(&["--role", "admin", "--project", "open"]);
    let get = async |path: &str, token: Option<&str>| {
        let request = board.anonymous(Method::GET, path);
        Answer::to(token.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth)).await
    };

    let pages = "timeline suites/gdb failures flaky gaps slowdowns known-issues compare?old=1&new=2 pulls/7 settings \
                 badge.svg?arch=gfx942";
    let calls =
        "overview timeline suites/gdb/grid compare?old=1&new=2 pulls/7 runs/csv history/jsonl?suite=gdb&test=t0";
    let of_run = ["/runs/1/log", "/api/v1/runs/1/log", "/api/v1/runs/1/results/csv", "/api/v1/runs/1/timings?test=t0"];
    let pages = pages.split(' ').map(|page| format!("/p/{PROJECT}/{page}"));
    let calls = calls.split(' ').map(|call| format!("/api/v1/projects/{PROJECT}/{call}"));
    for path in pages.chain(calls).chain(of_run.map(str::to_owned)) {
        let statuses = [board.get(&path).await, get(&path, None).await, get(&path, Some(&outsider)).await];
        assert_eq!(statuses.map(|answer| answer.status), [200, 401, 404], "{path}");
    }
    for path in ["/", "/causes", "/search?q=t0", "/api/v1/search?q=t0", "/p/open/compare?old=1&new=2"] {
        for token in [None, Some(&*outsider)] {
            let page = get(path, token).await.text(200);
            assert!(!page.contains(PROJECT) && !page.contains("gdb"), "{path}");
        }
    }
}

async fn settings_are_the_operators(board: Board) {
    let submit = async |path: &str, form: &str, token: &str| {
        Answer::to(board.anonymous(Method::POST, path).bearer_auth(token).body(form.to_owned())).await
    };
    let page = submit("/settings/tokens", &format!("name=lead&role=admin&project={PROJECT}"), &board.token).await;
    assert_eq!(page.header("cache-control"), "no-store");
    let page = page.text(200);
    let lead = page[page.find("gfxb_").unwrap()..].split('<').next().unwrap();

    for (path, form) in [
        ("/settings/tokens", "name=x&role=admin"),
        ("/settings/tokens/1/revoke", ""),
        ("/settings/projects", "name=x"),
        ("/api/v1/tokens", r#"{"name": "x", "role": "admin"}"#),
        ("/api/v1/projects", r#"{"name": "x"}"#),
    ] {
        submit(path, form, lead).await.text(403);
    }
    submit(&format!("/p/{PROJECT}/settings"), "repo=elsewhere&default_branch=next", lead).await.text(303);
    let settings = board.ask("settings").await;
    assert_eq!(json!([settings["repo"], settings["default_branch"], settings["public"]]), json!([null, "next", false]));

    assert_eq!(board.post("/api/v1/projects", &json!({"name": "new"})).await.json(201)["public"], false);
    let listed = board.get("/api/v1/tokens").await.json(200);
    let id = listed["items"][1]["id"].as_str().unwrap();
    submit(&format!("/settings/tokens/{id}/revoke"), "", &board.token).await.text(303);
    submit(&format!("/p/{PROJECT}/settings"), "public=true", lead).await.text(401);
}
