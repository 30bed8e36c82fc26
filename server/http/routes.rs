//! A router that can list its routes, so that a test can try every one of them with every role.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::on;

use crate::app::App;

#[derive(Default)]
pub struct Routes {
    pub router: Router<Arc<App>>,
    pub listed: Vec<(Method, String)>,
}

impl Routes {
    pub fn get<H: Handler<T, Arc<App>>, T: 'static>(self, path: &str, handler: H) -> Self {
        self.on(Method::GET, path, handler)
    }

    pub fn post<H: Handler<T, Arc<App>>, T: 'static>(self, path: &str, handler: H) -> Self {
        self.on(Method::POST, path, handler)
    }

    #[expect(clippy::disallowed_methods, reason = "this is the one place that adds routes")]
    pub fn on<H: Handler<T, Arc<App>>, T: 'static>(mut self, method: Method, path: &str, handler: H) -> Self {
        let filter = method.clone().try_into().expect("routes use the standard methods");
        self.router = self.router.route(path, on(filter, handler));
        self.listed.push((method, path.to_owned()));
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.listed.extend(other.listed);
        Self { router: self.router.merge(other.router), ..self }
    }

    pub fn nest(mut self, prefix: &str, other: Self) -> Self {
        self.listed.extend(other.listed.into_iter().map(|(method, path)| (method, format!("{prefix}{path}"))));
        Self { router: self.router.nest(prefix, other.router), ..self }
    }

    /// Adds layers and fallbacks.
    pub fn wrap(self, wrap: impl FnOnce(Router<Arc<App>>) -> Router<Arc<App>>) -> Self {
        Self { router: wrap(self.router), ..self }
    }
}
