//! Who may set a destination, and how messages reach it.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use serde_json::{Value, json};

use super::{NOTHING, listen};
use crate::harness::{Answer, Board, Engine, PROJECT, commit, gtest_xml};

fn destinations() -> String {
    format!("/api/v1/projects/{PROJECT}/destinations")
}

async fn try_out(board: &Board, destination: &Value) {
    board.post(&format!("{}/{}/trial", destinations(), destination["id"]), &json!({})).await.text(202);
}

#[tokio::test]
async fn a_webhook_is_signed_with_its_time_and_repeated_under_one_id() {
    let mut board = Board::start(Engine::Sqlite).await;
    let receiver = listen(&mut board).await;
    let destination = receiver.subscribe(&board, "busy", json!({})).await;
    let start = jiff::Timestamp::now().as_second();
    try_out(&board, &destination).await;

    let tries = receiver.take(&board, "busy").await;
    assert!(tries.len() == 2 && tries[0].headers["webhook-id"] == tries[1].headers["webhook-id"]);
    let header = |name| tries[1].headers[name].to_str().unwrap();
    assert!(header("webhook-timestamp").parse::<i64>().unwrap() >= start);
    let key = BASE64_STANDARD.decode(destination["secret"].as_str().unwrap().strip_prefix("whsec_").unwrap()).unwrap();
    let signed = format!("{}.{}.{}", header("webhook-id"), header("webhook-timestamp"), tries[1].body);
    let tag = BASE64_STANDARD.decode(header("webhook-signature").strip_prefix("v1,").unwrap()).unwrap();
    Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(signed).verify_slice(&tag).unwrap();
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_no_answer_holds_the_address() {
    let mut board = Board::start(Engine::Sqlite).await;
    let receiver = listen(&mut board).await;
    let destination = receiver.subscribe(&board, "moved", json!({})).await;
    try_out(&board, &destination).await;
    assert_eq!(receiver.events(&board, "elsewhere").await, NOTHING);
    assert_eq!(receiver.events(&board, "moved").await, ["trial"]);

    assert!(board.get("/api/v1/deliveries").await.text(200).contains("redirects are not followed"));
    for address in ["/api/v1/deliveries", &destinations(), &format!("/p/{PROJECT}/destinations")] {
        let shown = board.get(address).await.text(200);
        assert!(!shown.contains("moved") && !shown.contains("whsec_"), "{shown}");
    }
    board.send_json(Method::DELETE, &format!("{}/{}", destinations(), destination["id"]), &json!({})).await.text(204);
    assert_eq!(board.list(&destinations()).await.len(), 1);
}

#[tokio::test]
async fn only_an_admin_sets_destinations_and_only_the_operator_plain_http() {
    let mut board = Board::start(Engine::Sqlite).await;
    let receiver = listen(&mut board).await;
    let call = async |method, token: &str, url: &str| {
        let body = json!({"format": "slack", "url": url});
        Answer::to(board.anonymous(method, &destinations()).bearer_auth(token).json(&body)).await
    };
    let uploader = board.token(&["--role", "upload"]);
    for method in [Method::GET, Method::POST] {
        call(method, &uploader, &receiver.url).await.assert_problem(403, "--role admin");
    }
    let admin = board.token(&["--role", "admin", "--project", PROJECT]);
    call(Method::POST, &admin, &receiver.url).await.assert_problem(403, "only the operator");
    call(Method::POST, &admin, "not an address").await.assert_problem(400, "not a web address");

    let form = format!("format=webhook&url={}&archs=gfx90a,+gfx11*", receiver.url.replace("http:", "https:"));
    let page = board.anonymous(Method::POST, &format!("/p/{PROJECT}/destinations")).bearer_auth(&admin).body(form);
    assert!(Answer::to(page).await.text(200).contains("whsec_"));
    assert_eq!(board.list(&destinations()).await[1]["archs"], json!(["gfx90a", "gfx11*"]));
}

#[tokio::test]
async fn test_text_stays_text_in_slack() {
    let mut board = Board::start(Engine::Sqlite).await;
    let receiver = listen(&mut board).await;
    receiver.subscribe(&board, "slack", json!({"format": "slack"})).await;
    let (name, message) = ("` <!channel> *a* &amp;", "see\n<https://example.org|here> `@all`");
    board.upload("", gtest_xml(&[(name, None)])).await;
    let run = board.upload(&format!("commit={}", commit(2)), gtest_xml(&[(name, Some(message))])).await;

    let expected = format!(
        "Broken in `rccl`, branch `main`: `gdb` on `gfx942`\n\
         Tests (1): `Wave.' &lt;!channel&gt; *a* &amp;amp;`\n\
         Cause: `see &lt;https://example.org|here&gt; '@all'`\n\
         First seen at 0000000200, and not at 0000000100.\n<{}|Open in gfxboard>",
        run["url"].as_str().unwrap()
    );
    assert_eq!(receiver.take(&board, "slack").await[0].json()["text"], expected);
}
