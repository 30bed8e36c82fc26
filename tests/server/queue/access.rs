//! What each token may see of the fleet, and do to it.

use gfxboard::api::fleet::{Health, LeaseId};
use reqwest::Method;
use serde_json::json;

use super::node::Node;
use super::{prepare, request};
use crate::harness::{Answer, Board, PROJECT};

on_both_databases!(an_agent_reports_only_on_its_own_jobs, a_private_job_shows_nowhere, only_admins_change_things);

async fn an_agent_reports_only_on_its_own_jobs(mut board: Board) {
    prepare(&mut board, &[]);
    board.admin(&["project", "add", "other"]);
    let owner = Node::join(&board, "a", &["gfx942"]).await;
    let mut outsider = Node::new(&board.token(&["--role", "agent", "--project", "other"]), "a", &["gfx942"]);
    outsider.try_register(&board).await.assert_problem(403, "another token");
    outsider.registration.name = "b".parse().unwrap();
    outsider.register(&board).await;
    request(&board, json!({})).await;
    assert!(outsider.claim(&board).await.is_none());

    let assignment = owner.claim(&board).await.unwrap();
    outsider.pass(&board, &assignment).await.assert_problem(403, "another token");
    outsider.log(&board, assignment.lease, 0, "x").await.assert_problem(403, "another token");
    outsider.release(&board, assignment.lease, "wedged", &[]).await.assert_problem(403, "another token");
    outsider.try_claim(&board, assignment.lease, 1).await.assert_problem(410, "new id");
    owner.log(&board, LeaseId::random(), 0, "x").await.assert_problem(404, "drop it");

    let mut successor = Node::new(&owner.token, "a", &["gfx942"]);
    successor.register(&board).await;
    owner.try_claim(&board, LeaseId::random(), 1).await.assert_problem(409, "another daemon");
    Node::new(&board.token(&["--role", "upload"]), "c", &[])
        .try_register(&board)
        .await
        .assert_problem(403, "--role agent");
}

async fn a_private_job_shows_nowhere(mut board: Board) {
    prepare(&mut board, &[]);
    board.admin(&["project", "add", "other", "--public"]);
    let mut node = Node::join(&board, "a", &["gfx942", "gfx942"]).await;
    node.registration.gpus[1].health = Health::Quarantined { evidence: format!("hung in {PROJECT}") };
    node.registration.abilities.repositories = vec![format!("*{PROJECT}*").parse().unwrap()];
    node.register(&board).await;
    let id = request(&board, json!({})).await;
    node.claim(&board).await.unwrap();

    let outsider = board.token(&["--role", "admin", "--project", "other"]);
    let get = async |path: &str| Answer::to(board.anonymous(Method::GET, path).bearer_auth(&outsider)).await;
    let visit = async |path: &str| Answer::to(board.anonymous(Method::GET, path)).await;
    for path in [format!("/jobs/{id}"), format!("/api/v1/jobs/{id}"), format!("/api/v1/jobs/{id}/log")] {
        assert_eq!((get(&path).await.status, visit(&path).await.status), (404, 401), "{path}");
    }
    let tells = |text: String| text.contains(PROJECT) || text.contains(&format!("/jobs/{id}"));
    for path in ["/queue", "/api/v1/queue", "/nodes", "/nodes/a", "/api/v1/nodes", "/api/v1/nodes/a/events"] {
        assert!(tells(board.get(path).await.text(200)), "{path}");
        assert!(!tells(get(path).await.text(200)) && !tells(visit(path).await.body), "{path}");
    }
    assert_eq!(get("/api/v1/nodes/a").await.json(200)["jobs"], json!([]));
    assert_eq!(visit("/api/v1/queue").await.json(200)["running"], 0);
}

async fn only_admins_change_things(mut board: Board) {
    prepare(&mut board, &[]);
    board.admin(&["project", "set", PROJECT, "--public"]);
    let (node, id) = (Node::join(&board, "a", &[]).await, request(&board, json!({})).await);
    let (uploader, maintainer) =
        (board.token(&["--role", "upload"]), board.token(&["--role", "admin", "--project", PROJECT]));
    let send = async |token: &str, method: &Method, path: &str, body: &str| {
        Answer::to(board.anonymous(method.clone(), path).bearer_auth(token).body(body.to_owned())).await.status
    };
    let settings = format!("/api/v1/projects/{PROJECT}/settings");
    let of_projects = [
        (Method::POST, format!("/api/v1/projects/{PROJECT}/jobs"), r#"{"suite": "host"}"#),
        (Method::POST, format!("/p/{PROJECT}/queue"), "suite=host"),
        (Method::POST, format!("/api/v1/jobs/{id}/cancel"), ""),
        (Method::POST, format!("/jobs/{id}/retry"), ""),
        (Method::GET, settings.clone(), ""),
        (Method::PATCH, settings.clone(), "{}"),
    ];
    for (method, path, body) in &of_projects {
        for token in [&uploader, &node.token] {
            assert_eq!(send(token, method, path, body).await, 403, "{path}");
        }
    }
    for (method, path, body) in [
        (Method::POST, "/api/v1/nodes/a/drain", ""),
        (Method::POST, "/nodes/a/drain", ""),
        (Method::DELETE, "/api/v1/nodes/a", ""),
        (Method::PATCH, &settings, r#"{"repo": "/nonexistent/other.git"}"#),
    ] {
        assert_eq!(send(&maintainer, &method, path, body).await, 403, "{path}");
    }
    assert_eq!(send(&maintainer, &Method::PATCH, &settings, r#"{"default_branch": "develop"}"#).await, 200);
}
