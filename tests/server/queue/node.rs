//! A node that does only what its test tells it to.

use gfxboard::api::fleet::{
    Abilities, Assignment, Claim, Gpu, Health, Heartbeat, LeaseId, Orders, Registration, SessionId, Welcome,
};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::eventually;
use crate::harness::{Answer, Board, gtest_xml};

pub struct Node {
    pub token: String,
    pub registration: Registration,
    session: SessionId,
}

impl Node {
    /// One that has yet to register.
    pub fn new(token: &str, name: &str, archs: &[&str]) -> Self {
        let gpu = |(index, arch): (usize, &&str)| Gpu {
            id: format!("gpu{index}"),
            arch: arch.parse().unwrap(),
            product: None,
            health: Health::Healthy,
        };
        let registration = Registration {
            version: "test".to_owned(),
            name: name.parse().unwrap(),
            abilities: Abilities::default(),
            gpus: archs.iter().enumerate().map(gpu).collect(),
            environment: [].into(),
            holding: Vec::new(),
        };
        Self { token: token.to_owned(), registration, session: SessionId(String::new()) }
    }

    /// A registered node with a token of its own.
    pub async fn join(board: &Board, name: &str, archs: &[&str]) -> Self {
        let mut node = Self::new(&board.token(&["--role", "agent"]), name, archs);
        node.register(board).await;
        node
    }

    fn call(&self, board: &Board, path: &str) -> RequestBuilder {
        board.anonymous(Method::POST, &format!("/api/v1/agent/{path}")).bearer_auth(&self.token)
    }

    pub async fn try_register(&self, board: &Board) -> Answer {
        Answer::to(self.call(board, "register").json(&self.registration)).await
    }

    pub async fn register(&mut self, board: &Board) {
        self.session = serde_json::from_value::<Welcome>(self.try_register(board).await.json(200)).unwrap().session;
    }

    pub async fn try_claim(&self, board: &Board, lease: LeaseId, free: usize) -> Answer {
        let free_gpus = self.registration.gpus.iter().take(free).map(|gpu| gpu.arch.clone()).collect();
        Answer::to(self.call(board, "claim").json(&Claim {
            session: self.session.clone(),
            lease,
            free_gpus,
            gpu_jobs_only: false,
        }))
        .await
    }

    pub async fn claim_with(&self, board: &Board, free: usize) -> Option<Assignment> {
        let answer = self.try_claim(board, LeaseId::random(), free).await;
        (answer.status != 204).then(|| serde_json::from_value(answer.json(200)).unwrap())
    }

    /// One claim, with all of its GPUs free.
    pub async fn claim(&self, board: &Board) -> Option<Assignment> {
        self.claim_with(board, usize::MAX).await
    }

    pub async fn await_job(&self, board: &Board) -> Assignment {
        eventually(async || self.claim(board).await).await
    }

    pub async fn heartbeat(&self, board: &Board, holding: &[LeaseId]) -> Orders {
        let (session, gpus) = (self.session.clone(), self.registration.gpus.clone());
        let heartbeat = Heartbeat { session, holding: holding.to_vec(), gpus, stopping: false };
        serde_json::from_value(Answer::to(self.call(board, "heartbeat").json(&heartbeat)).await.json(200)).unwrap()
    }

    pub async fn log(&self, board: &Board, lease: LeaseId, offset: usize, text: &str) -> Answer {
        Answer::to(self.call(board, &format!("leases/{lease}/log?offset={offset}")).body(text.to_owned())).await
    }

    /// Reports the one test `Wave.Sum`, which fails if it is given a message.
    pub async fn report(&self, board: &Board, lease: LeaseId, query: &str, failure: Option<&str>) -> Answer {
        Answer::to(self.call(board, &format!("leases/{lease}/result?{query}")).body(gtest_xml(&[("Sum", failure)])))
            .await
    }

    pub async fn pass(&self, board: &Board, assignment: &Assignment) -> Answer {
        self.report(board, assignment.lease, &format!("arch={}", assignment.variant.arch), None).await
    }

    pub async fn release(&self, board: &Board, lease: LeaseId, setback: &str, suspects: &[&str]) -> Answer {
        let release = json!({"setback": setback, "message": "the disk is\u{0} <full>", "suspects": suspects});
        Answer::to(self.call(board, &format!("leases/{lease}/release")).json(&release)).await
    }
}
