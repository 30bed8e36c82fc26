//! Real headless Chromium, driven through `chromedriver`.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};

use super::{Answer, Board, eventually};

/// The key under which the protocol names an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

/// The driver leads a process group, which ends with it.
struct Driver(Child);

impl Drop for Driver {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.0), Signal::KILL).unwrap();
        self.0.wait().unwrap();
    }
}

pub struct Browser {
    site: String,
    session: String,
    http: reqwest::Client,
    _driver: Driver,
}

impl Browser {
    pub async fn start(board: &Board) -> Self {
        let (home, log) = (board.scratch(), board.scratch().join("chromedriver.log"));
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("HOME", &home).env("TMPDIR", &home).stdout(File::create(&log).unwrap());
        let driver = Driver(command.process_group(0).spawn().expect("`./dev test` installs chromedriver"));
        let port = eventually(async || {
            let said = fs::read_to_string(&log).unwrap();
            Some(said.split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        })
        .await;

        let mut flags = vec!["--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1366,900"];
        // It has no business anywhere but on this machine.
        flags.extend(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        flags.extend(geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"implicit": 60_000, "script": 120_000},
        });
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let sessions = format!("http://127.0.0.1:{port}/session");
        let made = Answer::to(http.post(&sessions).json(&json!({"capabilities": {"alwaysMatch": wanted}}))).await;
        let session = format!("{sessions}/{}", made.json(200)["value"]["sessionId"].as_str().unwrap());
        Self { site: board.url.clone(), session, http, _driver: driver }
    }

    async fn send(&self, path: &str, body: Value) -> Value {
        Answer::to(self.http.post(format!("{}/{path}", self.session)).json(&body)).await.json(200)["value"].take()
    }

    pub async fn visit(&self, path: &str) {
        self.send("url", json!({"url": format!("{}{path}", self.site)})).await;
    }

    /// Waits for the first element that a CSS selector matches.
    async fn element(&self, selector: &str) -> String {
        let found = self.send("element", json!({"using": "css selector", "value": selector})).await;
        format!("element/{}", found[ELEMENT].as_str().unwrap())
    }

    pub async fn click(&self, selector: &str) {
        self.send(&format!("{}/click", self.element(selector).await), json!({})).await;
    }

    pub async fn type_in(&self, selector: &str, keys: &str) {
        self.send(&format!("{}/value", self.element(selector).await), json!({"text": keys})).await;
    }

    /// Runs the body of a function in the page.
    pub async fn run(&self, script: &str) -> Value {
        self.send("execute/sync", json!({"script": script, "args": []})).await
    }

    /// Waits until a reader could see the words within the first element that a selector matches.
    pub async fn sees(&self, selector: &str, words: &str) {
        let script = format!("return document.querySelector({})?.innerText ?? ''", json!(selector));
        eventually(async || self.run(&script).await.as_str().unwrap().contains(words).then_some(())).await;
    }

    pub async fn sign_in(&self, token: &str) {
        self.visit("/sign-in").await;
        self.type_in("#token", &format!("{token}\n")).await;
        self.sees(".account", "Sign out").await;
    }

    /// Checks that nothing has gone wrong in the console, and that axe-core finds nothing serious in either theme.
    pub async fn audit(&self) {
        let axe =
            std::env::var("GFXBOARD_TEST_AXE").expect("`./dev test` installs axe-core and sets GFXBOARD_TEST_AXE");
        let check = r"
            const found = [];
            for (const [theme, runOnly] of [['light', undefined], ['dark', ['color-contrast']]]) {
                document.documentElement.dataset.theme = theme;
                const { violations } = await axe.run({ runOnly, resultTypes: ['violations'], preload: false });
                for (const { id, impact, nodes } of violations)
                    if (['serious', 'critical'].includes(impact)) found.push([location.href, theme, id, nodes[0].html]);
            }
            return found;";
        assert_eq!(self.run(&format!("{};{check}", fs::read_to_string(axe).unwrap())).await, json!([]));
        assert_eq!(self.send("se/log", json!({"type": "browser"})).await, json!([]));
    }
}
