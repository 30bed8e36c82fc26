//! Keys and signatures, the tokens of workflows, and signing in.

use std::collections::HashMap;
use std::process::Command;
use std::sync::LazyLock;

use axum::extract::{Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::super::succeed;
use super::{APP_ID, CLIENT_SECRET, FakeGitHub, REPOSITORY_ID, Shared};

/// A person's token is this and their login.
pub const USER_TOKEN: &str = "user-";

/// One key serves the App and the OIDC issuer, since each takes a while to make.
pub static KEY: LazyLock<String> = LazyLock::new(|| succeed(Command::new("openssl").args(["genrsa", "2048"])));

fn private_key() -> EncodingKey {
    EncodingKey::from_rsa_pem(KEY.as_bytes()).unwrap()
}

fn public_key() -> Jwk {
    let mut key = Jwk::from_encoding_key(&private_key(), Algorithm::RS256).unwrap();
    key.common.key_id = Some("current".to_owned());
    key
}

pub fn is_apps(token: &str) -> bool {
    let key = DecodingKey::from_jwk(&public_key()).unwrap();
    let issuer = jsonwebtoken::decode::<Value>(token, &key, &Validation::new(Algorithm::RS256));
    issuer.is_ok_and(|token| token.claims["iss"].to_string().trim_matches('"') == APP_ID.to_string())
}

pub fn signature(secret: &str, body: &str) -> String {
    let hmac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body);
    format!("sha256={}", hex::encode(hmac.finalize().into_bytes()))
}

/// The token of a workflow for a push to main, but for what the changes say.
fn workflow_token(github: &str, changes: &Value) -> String {
    let mut claims = json!({"iss": format!("{github}/_services/token"), "exp": jiff::Timestamp::now().as_second() + 300,
        "repository_id": REPOSITORY_ID.to_string(), "event_name": "push", "ref": "refs/heads/main", "sha": "0000"});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let header = Header { kid: public_key().common.key_id, ..Header::new(Algorithm::RS256) };
    jsonwebtoken::encode(&header, &claims, &private_key()).unwrap()
}

impl FakeGitHub {
    pub fn workflow_token(&self, changes: &Value) -> String {
        workflow_token(&self.url, changes)
    }
}

pub fn router() -> Router<Shared> {
    let discovery =
        async |State(world): State<Shared>| Json(json!({"jwks_uri": format!("{}/keys", world.lock().unwrap().url)}));
    let issue = async |State(world): State<Shared>, Query(query): Query<HashMap<String, String>>| {
        Json(json!({"value": workflow_token(&world.lock().unwrap().url, &json!({"aud": query["audience"]}))}))
    };
    Router::new()
        .route("/_services/token/.well-known/openid-configuration", get(discovery))
        .route("/keys", get(async || Json(json!({"keys": [public_key()]}))))
        .route("/id-token", get(issue))
        .route("/login/oauth/access_token", post(exchange))
}

/// A code is a login, a dot, and the PKCE challenge that it was issued for.
async fn exchange(Json(request): Json<HashMap<String, String>>) -> Json<Value> {
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&request["code_verifier"]));
    Json(match request["code"].strip_suffix(&format!(".{challenge}")) {
        Some(login) if request["client_secret"] == CLIENT_SECRET => {
            json!({"access_token": format!("{USER_TOKEN}{login}")})
        }
        _ => json!({"error": "bad_verification_code"}),
    })
}
