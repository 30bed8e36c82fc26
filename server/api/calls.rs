//! Routes that learn from each handler's own types what to say of it in the OpenAPI document.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use schemars::JsonSchema;

use super::openapi::{Describe, Operation, Route};
use crate::access::Caller;
use crate::app::App;
use crate::error::Result;
use crate::http::Routes;
use crate::http::extract::{Body, Here, InJob, InProject, InRun, OnNode, Path, Query};

#[derive(Default)]
pub struct Calls {
    pub routes: Routes,
    pub described: Vec<Route>,
}

macro_rules! methods {
    ($($method:ident => $filter:ident),+) => {$(
        pub fn $method<H, T>(mut self, path: &'static str, handler: H, summary: &'static str) -> Self
        where
            H: Handler<T, Arc<App>> + Signature<T>,
            T: 'static,
        {
            self.routes = self.routes.on(Method::$filter, path, handler);
            self.described.push(Route { method: stringify!($method), path, summary, describe: H::describe });
            self
        }
    )+};
}

impl Calls {
    methods!(get => GET, post => POST, patch => PATCH, delete => DELETE);

    pub fn merge(mut self, other: Self) -> Self {
        self.routes = self.routes.merge(other.routes);
        self.described.extend(other.described);
        self
    }
}

/// A handler, all of whose arguments and whose answer can be described.
pub trait Signature<T> {
    fn describe(operation: &mut Operation<'_>);
}

macro_rules! signatures {
    () => {};
    ($first:ident $(, $rest:ident)*) => {
        impl<H, F, M, $first: Describe $(, $rest: Describe)*> Signature<(M, $first, $($rest),*)> for H
        where
            H: FnOnce($first, $($rest),*) -> F,
            F: Future<Output: Describe>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $first::describe(operation);
                $($rest::describe(operation);)*
                F::Output::describe(operation);
            }
        }
        signatures!($($rest),*);
    };
}
signatures!(T1, T2, T3, T4, T5, T6);

// These take nothing from a request but its path, which describes itself, and its token.
impl Describe for State<Arc<App>> {}
impl Describe for Caller {}
impl Describe for Here {}
impl Describe for InProject {}
impl Describe for InRun {}
impl Describe for InJob {}
impl Describe for OnNode {}
impl<T> Describe for Path<T> {}

impl<T: JsonSchema> Describe for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_query::<T>();
    }
}

impl<T: JsonSchema> Describe for Body<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.takes_json::<T>();
    }
}

impl<T: Describe> Describe for Result<T> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl<T: JsonSchema> Describe for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.gives_json::<T>();
    }
}

impl<T: Describe> Describe for (StatusCode, T) {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

impl Describe for StatusCode {}

/// A log, an export or an image, as the route's summary says.
impl Describe for Response {
    fn describe(operation: &mut Operation<'_>) {
        operation.gives_file();
    }
}
