//! Every route with every role. A route that `routes.txt` lacks fails the test, so none can be added unguarded.

use std::collections::BTreeSet;
use std::process::Command;

use reqwest::Method;

use super::populated::{Fleet, known_issue, populate};
use crate::harness::{Answer, Board, Engine, PROJECT, Receiver, commit, eventually, letters, succeed};

/// Each role, and the kinds of route that it may use. The private project's least come first.
const ROLES: [(&str, &str); 9] = [
    ("no token", "anyone"),
    ("a bad token", ""),
    ("--role agent", "anyone node holder"),
    ("--role read --project rccl", "anyone people readers"),
    ("--role read", "anyone people readers monitors"),
    ("--role upload --project rccl", "anyone people readers uploaders"),
    ("--role admin --project rccl", "anyone people readers uploaders maintainers node"),
    ("--role admin --project other", "anyone people node"),
    ("--role admin", "anyone people readers monitors uploaders maintainers operators node"),
];

/// A line of `routes.txt`.
struct Route<'a> {
    kind: &'a str,
    /// What the first role that may use it gets.
    status: u16,
    method: Method,
    pattern: &'a str,
    address: String,
    body: &'a str,
}

impl<'a> Route<'a> {
    fn parse(line: &'a str) -> Self {
        let (route, body) = line.split_once(" < ").unwrap_or((line, ""));
        let mut words = route.split_whitespace();
        let [kind, status, method, address] = [(); 4].map(|()| words.next().unwrap());
        let given = words.map(|word| word.split_once('=').unwrap());
        let usual = [("project", PROJECT), ("run", "2"), ("job", "1"), ("node", "n1"), ("format", "csv")];
        let fill = |address: String, (name, value)| address.replace(&format!("{{{name}}}"), value);
        let pattern = address.split('?').next().unwrap();
        let address = given.chain(usual).fold(address.to_owned(), fill);
        Self { kind, status: status.parse().unwrap(), method: method.parse().unwrap(), pattern, address, body }
    }
}

#[tokio::test]
async fn every_route_admits_only_its_roles_and_audits_its_changes() {
    let (mut board, receiver) = (Board::start(Engine::Sqlite).await, Receiver::start().await);
    let Fleet { node, lease } = populate(&mut board, &receiver).await;
    let tokens = ROLES.map(|(role, _)| match role {
        "no token" => None,
        "a bad token" => Some("gfxb_wrong".to_owned()),
        "--role agent" => Some(node.token.clone()),
        options => Some(board.token(&options.split(' ').collect::<Vec<_>>())),
    });
    let table = fill_in(&board, &receiver).await.replace("$LEASE", &lease.to_string());
    let routes: Vec<_> =
        table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(Route::parse).collect();

    let served = succeed(Command::new(env!("CARGO_BIN_EXE_gfxboard-server")).arg("routes"));
    let served: BTreeSet<_> = served.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>()).collect();
    let listed: BTreeSet<_> = routes.iter().map(|route| vec![route.method.as_str(), route.pattern]).collect();
    let unlisted: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(unlisted.is_empty(), "routes.txt must say who may use each route: {unlisted:?}");

    let mut wrongs = Vec::new();
    for route in &routes {
        let found = walk(&board, route, &tokens).await;
        wrongs.extend(found.iter().map(|wrong| format!("{} {}: {wrong}", route.method, route.address)));
    }
    assert!(wrongs.is_empty(), "{}", wrongs.join("\n"));
}

async fn fill_in(board: &Board, receiver: &Receiver) -> String {
    receiver.subscribe(board, "moved", serde_json::json!({"suites": ["none"]})).await;
    board.post(&format!("/api/v1/projects/{PROJECT}/destinations/2/trial"), &().into()).await.text(202);
    let failing = async || Some(board.list("/api/v1/deliveries").await).filter(|failing| failing.len() == 2);
    let messages = eventually(failing).await;
    let values = [
        ("$COMMIT", commit(9)),
        ("$REPORT", letters(".")),
        ("$ISSUE", known_issue("t5").to_string()),
        ("$TOMORROW", (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48)).strftime("%F").to_string()),
        ("$RECEIVER", receiver.url.replace("http:", "https:")),
        ("$MESSAGE1", messages[0]["id"].to_string()),
        ("$MESSAGE2", messages[1]["id"].to_string()),
    ];
    values.iter().fold(include_str!("routes.txt").to_owned(), |table, (name, value)| table.replace(name, value))
}

/// Those who must be refused go first, while what the route acts on is still there.
async fn walk(board: &Board, route: &Route<'_>, tokens: &[Option<String>]) -> Vec<String> {
    let last_change = async || board.get("/api/v1/audit?limit=1").await.json(200)["items"][0]["id"].clone();
    let address = route.address.replace("$WAITING", &board.ask("jobs?limit=1").await["items"][0]["id"].to_string());
    let send = async |token: &Option<String>| {
        let request = board.anonymous(route.method.clone(), &address).body(route.body.to_owned());
        Answer::to(token.iter().fold(request, reqwest::RequestBuilder::bearer_auth)).await
    };
    let (mut wrongs, before) = (Vec::new(), last_change().await);
    let may = |kinds: &str| route.kind == "no-token" || kinds.split(' ').any(|kind| kind == route.kind);
    let (admitted, refused): (Vec<_>, Vec<_>) = ROLES.iter().zip(tokens).partition(|((_, kinds), _)| may(kinds));
    for ((role, _), token) in refused {
        let Answer { status, .. } = send(token).await;
        if ![401, 403, 404].contains(&status) {
            wrongs.push(format!("{role} got {status}"));
        }
    }
    if last_change().await != before {
        wrongs.push("a refusal changed something".to_owned());
    }

    for (index, ((role, kinds), token)) in admitted.into_iter().enumerate() {
        let Answer { status, body, .. } = send(token).await;
        // A change can be made only once.
        let is_repeat = index > 0 && !route.method.is_safe() && [200, 400, 404, 409, 410, 422].contains(&status);
        if status != route.status && !is_repeat {
            wrongs.push(format!("{role} got {status}: {:.300}", body.rsplit("<main").next().unwrap()));
        }
        if !kinds.contains("readers") && route.kind != "holder" && body.contains(PROJECT) {
            wrongs.push(format!("{role} was told of the private project"));
        }
    }
    let decides = !route.method.is_safe() && ["maintainers", "operators"].contains(&route.kind) && route.status < 400;
    if decides && last_change().await == before {
        wrongs.push("it is not in the audit log".to_owned());
    }
    wrongs
}
