//! Shows errors to a browser as pages.

use askama::Template;
use askama_web::WebTemplate;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use gfxboard::api::Problem;

use super::session::SignInPage;
use super::{Frame, words};
use crate::access::Caller;
use crate::error::Result;
use crate::http::AppState;

#[derive(Template, WebTemplate)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    problem: Problem,
}

pub async fn show_errors(State(app): AppState, caller: Result<Caller>, request: Request, next: Next) -> Response {
    let is_signing_in = request.uri().path().starts_with("/sign-in");
    let asked_for = (request.method() == Method::GET && !is_signing_in).then(|| request.uri().to_string());
    let (mut parts, body) = next.run(request).await.into_parts();
    let Some(problem) = parts.extensions.remove::<Problem>() else { return Response::from_parts(parts, body) };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);

    let has_bad_credentials = is_signing_in || caller.is_err();
    let frame = Frame::new(caller.unwrap_or(Caller::Anonymous));
    if parts.status == StatusCode::UNAUTHORIZED {
        (
            parts,
            SignInPage {
                frame,
                next: asked_for,
                refusal: has_bad_credentials.then_some(problem.detail),
                offers_github: app.github.offers_sign_in(),
            },
        )
            .into_response()
    } else {
        (parts, ErrorPage { frame, problem }).into_response()
    }
}
