//! The dashboard as people use it, in Chromium.

use std::fs;

use serde_json::json;

use crate::harness::{Board, Browser, Daemon, Engine, PROJECT, Repository, commit};

const ARCHS: [&str; 12] = [
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1150", "gfx1151", "gfx1200",
    "gfx1201", "sm_90",
];
const ARROW_DOWN: char = '\u{e015}';

#[tokio::test]
async fn a_maintainer_goes_from_a_red_cell_to_its_log_and_files_a_known_issue() {
    let board = Board::start(Engine::Sqlite).await;
    for arch in ARCHS {
        board.push(1, if arch == "gfx1030" { "sss." } else { "..s~" }, &format!("arch={arch}")).await;
    }
    let log = format!("{}\x1b[31m[  FAILED  ]\x1b[m t1 (3 ms)\n", "compiling\n".repeat(2000));
    let run = board.upload_with_log(&format!("commit={}&parents={}", commit(2), commit(1)), ".Fs.", log).await;
    let browser = Browser::start(&board).await;
    browser.sign_in(&board.token).await;

    browser.sees("main", "Newly broken").await;
    let fits = "const board = document.querySelector('.board'); return board.scrollWidth <= board.clientWidth";
    assert_eq!(browser.run(fits).await, true, "12 archs must fit a laptop's width");
    browser.audit().await;
    browser.click(".cell.bad").await;
    browser.sees(".cause", "new failure").await;
    browser.audit().await;
    browser.click(".cause a[href*='/log?']").await;
    browser.sees("#L2001.found .red", "FAILED").await;

    browser.type_in("body", "/").await;
    browser.type_in(":focus", "T1").await;
    browser.sees(".suggestions", "gfx942").await;
    browser.type_in(":focus", &ARROW_DOWN.to_string()).await;
    browser.type_in(":focus", "\n").await;
    browser.sees("main", "this arch alone").await;
    browser.audit().await;

    browser.click("a[href$='#file']").await;
    browser.type_in("[name=owner]", "lanes team").await;
    browser.type_in("[name=link]", "https://example.org/1\n").await;
    browser.sees("main", "Withdraw").await;
    browser.audit().await;
    assert_eq!(board.judged(&run).await, "success: known_issue t1");

    for page in ["timeline", "suites/gdb", "compare?by=arch&old=gfx90a&new=gfx942"] {
        browser.visit(&format!("/p/{PROJECT}/{page}")).await;
        browser.audit().await;
    }
}

#[tokio::test]
async fn an_admin_withdraws_a_run_and_finds_that_in_the_audit_log() {
    let board = Board::start(Engine::Sqlite).await;
    board.push(1, "F", "").await;
    let browser = Browser::start(&board).await;
    browser.sign_in(&board.token).await;
    browser.visit("/runs/1").await;
    browser.click("details:has([action$='/withdraw']) > summary").await;
    browser.audit().await;
    browser.click("[action$='/withdraw'] button").await;
    crate::harness::eventually(async || board.runs().await.is_empty().then_some(())).await;

    for page in ["/audit", &format!("/p/{PROJECT}/audit")] {
        browser.visit(page).await;
        browser.sees("main", "withdraw run").await;
        browser.audit().await;
    }
}

#[tokio::test]
async fn a_job_is_watched_live_until_the_server_is_lost() {
    let mut board = Board::start(Engine::Sqlite).await;
    let mailbox = board.scratch().join("mailbox");
    fs::create_dir(&mailbox).unwrap();
    let script = format!(
        r#"printf '\033[32mwarming up\033[m\n'
           until [ -e {}/go ]; do sleep 0.05; done
           echo '<testsuite tests="1"><testcase name="ok"/></testsuite>' >"$GFXBOARD_RESULTS_DIR/r.xml""#,
        mailbox.display()
    );
    let definition = format!("name = 's'\n[[test]]\nframework = 'junit'\nrun = '''\n{script}\n'''\n");
    fs::write(board.suites().join("s.toml"), definition).unwrap();
    let repository = Repository::init(&board.scratch().join("origin"));
    repository.commit("version", "1");
    board.admin(&["project", "set", PROJECT, "--repo", repository.0.to_str().unwrap()]);
    board.restart();

    let job = board.queue(&json!({"suite": "s", "branch": "main"})).await;
    let browser = Browser::start(&board).await;
    browser.sign_in(&board.token).await;
    browser.visit(&format!("/jobs/{}", job["id"])).await;
    browser.sees(".badge", "waiting").await;
    browser.run("window.neverReloaded = true").await;

    let _daemon = Daemon::start(&board, "node", &["--share", mailbox.to_str().unwrap()]).await;
    browser.sees(".log .green", "warming up").await;
    fs::write(mailbox.join("go"), "").unwrap();
    browser.sees(".badge", "passed").await;
    assert_eq!(browser.run("return window.neverReloaded").await, true);
    browser.audit().await;

    let unserved = board.queue(&json!({"suite": "s", "branch": "main", "labels": ["absent"]})).await;
    browser.visit(&format!("/jobs/{}", unserved["id"])).await;
    board.kill();
    browser.sees("header", "Out of date").await;
}
