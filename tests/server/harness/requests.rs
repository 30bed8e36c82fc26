//! What users ask of a server, with its admin's token.

use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{Answer, Board, PROJECT, commit, letters};

impl Board {
    pub async fn get(&self, address: &str) -> Answer {
        Answer::to(self.anonymous(Method::GET, address).bearer_auth(&self.token)).await
    }

    pub async fn post(&self, address: &str, body: &Value) -> Answer {
        Answer::to(self.anonymous(Method::POST, address).bearer_auth(&self.token).json(body)).await
    }

    /// The JSON at a path under the project's API.
    pub async fn ask(&self, path: &str) -> Value {
        self.get(&format!("/api/v1/projects/{PROJECT}/{path}")).await.json(200)
    }

    /// Every item of a list, following its pages.
    pub async fn list(&self, address: &str) -> Vec<Value> {
        let (mut items, mut next) = (Vec::new(), Some(address.to_owned()));
        while let Some(address) = next {
            let page = self.get(&address).await.json(200);
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            next = page["next"].as_str().map(str::to_owned);
        }
        items
    }

    pub async fn runs(&self) -> Vec<Value> {
        self.list(&format!("/api/v1/projects/{PROJECT}/runs")).await
    }

    pub async fn results(&self, run: &Value, query: &str) -> Vec<Value> {
        self.list(&format!("/api/v1/runs/{}/results?{query}", run["id"])).await
    }

    /// An upload with no token or body yet. The query's parameters join or replace those of a branch run on gfx942.
    pub fn upload_request(&self, query: &str) -> RequestBuilder {
        let defaults = ["suite=gdb", "arch=gfx942", "branch=main", &format!("commit={}", commit(1))].map(str::to_owned);
        let is_given = |pair: &String| query.split('&').any(|given| given.split('=').next() == pair.split('=').next());
        let defaults: Vec<_> = defaults.into_iter().filter(|pair| !is_given(pair)).collect();
        self.anonymous(Method::POST, &format!("/api/v1/projects/{PROJECT}/runs?{}&{query}", defaults.join("&")))
    }

    pub async fn try_upload(&self, query: &str, report: impl Into<reqwest::Body>) -> Answer {
        Answer::to(self.upload_request(query).bearer_auth(&self.token).body(report)).await
    }

    pub async fn upload(&self, query: &str, report: impl Into<reqwest::Body>) -> Value {
        self.try_upload(query, report).await.json(201)
    }

    /// Uploads [`letters`] as a run of the numbered commit, whose parent is the number before.
    pub async fn push(&self, number: u32, tests: &str, query: &str) -> Value {
        self.upload(&format!("commit={}&parents={}&{query}", commit(number), commit(number - 1)), letters(tests)).await
    }

    /// Uploads [`letters`] as a run of a pull request on top of the numbered commit.
    pub async fn propose(&self, base: u32, tests: &str, query: &str) -> Value {
        let commits = format!("commit={}&head={}&base={}", commit(7001), commit(7000), commit(base));
        self.upload(&format!("pr=7&{commits}&{query}"), letters(tests)).await
    }

    /// Uploads [`letters`] with a log beside them.
    pub async fn upload_with_log(&self, query: &str, tests: &str, log: impl Into<Vec<u8>>) -> Value {
        let files =
            Form::new().text("report", letters(tests)).part("attachment", Part::bytes(log.into()).file_name("log"));
        Answer::to(self.upload_request(query).bearer_auth(&self.token).multipart(files)).await.json(201)
    }

    pub async fn verdict(&self, run: &Value) -> Value {
        self.get(&format!("/api/v1/runs/{}/verdict", run["id"])).await.json(200)
    }

    pub async fn findings(&self, run: &Value) -> Vec<Value> {
        self.list(&format!("/api/v1/runs/{}/findings?limit=2", run["id"])).await
    }

    /// A run's verdict in a line, such as `failure: new_failure t0, fixed t1`.
    pub async fn judged(&self, run: &Value) -> String {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let finding = |finding: &Value| format!("{} {}", text(&finding["kind"]), text(&finding["test"]));
        let findings: Vec<_> = self.findings(run).await.iter().map(finding).collect();
        format!("{}: {}", text(&self.verdict(run).await["conclusion"]), findings.join(", ")).trim_end().to_owned()
    }

    pub async fn send_json(&self, method: Method, address: &str, body: &Value) -> Answer {
        Answer::to(self.anonymous(method, address).bearer_auth(&self.token).json(body)).await
    }
}
