//! Tokens, sessions and private projects.

use reqwest::Method;

use crate::harness::{Answer, Board, PROJECT, sum};

on_both_databases!(
    only_some_tokens_may_upload,
    a_private_project_looks_like_a_missing_one,
    a_public_project_is_read_by_all_and_written_by_few,
    the_first_starts_link_signs_in_once,
    revoking_a_token_ends_it_and_its_sessions,
    secrets_are_not_stored,
);

async fn upload_with(board: &Board, token: &str, query: &str) -> Answer {
    Answer::to(board.upload_request(query).bearer_auth(token).body(sum(&["PASS: a.exp: x"]))).await
}

async fn visit(board: &Board, path: &str, cookie: &str) -> Answer {
    Answer::to(board.anonymous(Method::GET, path).header("cookie", cookie)).await
}

async fn only_some_tokens_may_upload(board: Board) {
    board.admin(&["project", "add", "other"]);
    let elsewhere = board.token(&["--role", "upload", "--project", "other"]);
    let for_forks = board.token(&["--role", "upload", "--pull-requests-only"]);

    Answer::to(board.upload_request("").body("x")).await.assert_problem(401, "Authorization: Bearer");
    upload_with(&board, "gfxb_wrong", "").await.assert_problem(401, "token create");
    upload_with(&board, &board.token(&["--role", "read"]), "").await.assert_problem(403, "--role upload");
    upload_with(&board, &board.token(&["--role", "agent"]), "").await.assert_problem(403, "--role upload");
    upload_with(&board, &elsewhere, "").await.assert_problem(404, "the token's project");
    upload_with(&board, &for_forks, "").await.assert_problem(403, "only pull-request runs");
    let large = board.upload_request("").bearer_auth("gfxb_wrong").body(vec![b'x'; 20 << 20]);
    Answer::to(large).await.assert_problem(401, "token create");
    std::assert_matches!(board.runs().await[..], []);

    upload_with(&board, &for_forks, "pr=7").await.json(201);
    upload_with(&board, &board.token(&["--role", "upload", "--project", PROJECT]), "").await.json(201);
}

async fn a_private_project_looks_like_a_missing_one(board: Board) {
    board.upload("", sum(&["PASS: a.exp: x"])).await;
    board.admin(&["project", "add", "other"]);
    let outsider = board.token(&["--role", "admin", "--project", "other"]);
    let project_paths = [
        "/p/@",
        "/p/@/runs",
        "/p/@/test?suite=gdb&test=x",
        "/api/v1/projects/@",
        "/api/v1/projects/@/runs",
        "/api/v1/projects/@/matrix",
        "/api/v1/projects/@/history?suite=gdb&test=x",
    ];
    let run_paths =
        ["/runs/@", "/api/v1/runs/@", "/api/v1/runs/@/results", "/api/v1/runs/@/files", "/api/v1/runs/@/files/1"];
    let paths =
        project_paths.map(|path| (path, PROJECT, "nope")).into_iter().chain(run_paths.map(|path| (path, "1", "2")));
    for (path, real, missing) in paths {
        assert_eq!(board.get(&path.replace('@', real)).await.status, 200, "{path}");
        for name in [real, missing] {
            let request = || board.anonymous(Method::GET, &path.replace('@', name));
            assert_eq!(Answer::to(request()).await.status, 401, "{path}");
            assert_eq!(Answer::to(request().bearer_auth(&outsider)).await.status, 404, "{path}");
        }
    }
    for path in ["/", "/api/v1/projects"] {
        assert!(
            !Answer::to(board.anonymous(Method::GET, path).bearer_auth(&outsider)).await.text(200).contains(PROJECT)
        );
    }
}

async fn a_public_project_is_read_by_all_and_written_by_few(board: Board) {
    board.admin(&["project", "add", "open", "--public"]);
    for path in ["/healthz", "/p/open", "/api/v1/projects/open/matrix"] {
        assert_eq!(Answer::to(board.anonymous(Method::GET, path)).await.status, 200, "{path}");
    }
    let write = || board.anonymous(Method::POST, "/api/v1/projects/open/runs?suite=s&arch=cpu&commit=abcd&branch=main");
    Answer::to(write()).await.assert_problem(401, "token");
    let elsewhere = board.token(&["--role", "upload", "--project", PROJECT]);
    Answer::to(write().bearer_auth(elsewhere)).await.assert_problem(403, "--project open");
}

async fn the_first_starts_link_signs_in_once(mut board: Board) {
    assert!(board.greeting.contains("project add"), "{}", board.greeting);
    let link = board.greeting.split_whitespace().find(|word| word.contains("/sign-in/")).unwrap().to_owned();
    let welcome = visit(&board, &link, "").await;
    let cookie = welcome.header("set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    let cookie = cookie.split(';').next().unwrap();
    assert!(visit(&board, &link, "").await.text(401).contains("has been used"));

    board.restart();
    assert!(!board.greeting.contains("sign-in"));
    assert!(visit(&board, "/", cookie).await.text(200).contains(PROJECT));
    let forged = board.upload_request("").header("cookie", cookie).header("sec-fetch-site", "cross-site");
    assert_eq!(Answer::to(forged.body(sum(&["PASS: a.exp: x"]))).await.status, 403);

    Answer::to(board.anonymous(Method::POST, "/sign-out").header("cookie", cookie)).await.text(303);
    assert!(!visit(&board, "/", cookie).await.text(200).contains(PROJECT));
    assert_eq!(visit(&board, &board.admin(&["sign-in-link", "--public-url", &board.url]), "").await.status, 303);
}

async fn revoking_a_token_ends_it_and_its_sessions(board: Board) {
    let token = board.token(&["--role", "upload"]);
    let form = board.anonymous(Method::POST, "/sign-in").header("content-type", "application/x-www-form-urlencoded");
    let welcome = Answer::to(form.body(format!("token={token}&next=//example.org"))).await;
    assert_eq!(welcome.header("location"), "/");
    let (cookie, page) = (welcome.header("set-cookie").split(';').next().unwrap(), format!("/p/{PROJECT}"));
    assert_eq!(visit(&board, &page, cookie).await.status, 200);

    board.admin(&["token", "revoke", "upload"]);
    assert_eq!(visit(&board, &page, cookie).await.status, 401);
    upload_with(&board, &token, "").await.assert_problem(401, "revoked");
    let listing = board.admin(&["token", "list"]);
    assert!(listing.lines().any(|line| line.contains("upload") && !line.ends_with('-')), "{listing}");
    assert!(!board.command(&["token", "revoke", "upload"]).output().unwrap().status.success());
}

async fn secrets_are_not_stored(board: Board) {
    use std::os::unix::fs::PermissionsExt;

    board.runs().await;
    assert_eq!(board.data().metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(!board.admin(&["token", "list"]).contains(&board.token));
    for file in
        std::fs::read_dir(board.data()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
    {
        assert!(
            memchr::memmem::find(&std::fs::read(&file).unwrap(), board.token.as_bytes()).is_none(),
            "{}",
            file.display()
        );
    }
}
