//! The OpenAPI document, made from the routes that are served.

use gfxboard::api::Problem;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

/// Path parameters that are names. The rest are numbers.
const NAMED: [&str; 5] = ["commit", "format", "node", "project", "suite"];

pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub summary: &'static str,
    pub describe: fn(&mut Operation<'_>),
}

/// A handler's argument or answer, which may have something to add to its operation.
pub trait Describe {
    fn describe(_: &mut Operation<'_>) {}
}

pub struct Operation<'a> {
    schemas: &'a mut SchemaGenerator,
    parameters: Vec<Value>,
    body: Option<Value>,
    answer: Value,
}

impl Operation<'_> {
    pub fn takes_query<T: JsonSchema>(&mut self) {
        let whole = T::json_schema(self.schemas).to_value();
        let is_required = |name| whole["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        for (name, schema) in whole["properties"].as_object().into_iter().flatten() {
            self.parameters.push(json!({"name": name, "in": "query", "required": is_required(name), "schema": schema}));
        }
    }

    pub fn takes_json<T: JsonSchema>(&mut self) {
        self.body = Some(json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}}));
    }

    pub fn takes_reports(&mut self) {
        let files = json!({"type": "array", "items": {"type": "string", "format": "binary"}});
        let form = json!({"type": "object", "properties": {"report": files, "log": files, "attachment": files}});
        self.body = Some(json!({"application/octet-stream": {}, "multipart/form-data": {"schema": form}}));
        self.parameters.push(json!({"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}));
    }

    pub fn gives_json<T: JsonSchema>(&mut self) {
        self.answer = json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}});
    }

    pub fn gives_file(&mut self) {
        self.answer = json!({"*/*": {}});
    }
}

pub fn document(routes: &[Route]) -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let problem = json!({"application/problem+json": {"schema": schemas.subschema_for::<Problem>()}});
    let mut paths = json!({});
    for route in routes {
        let in_path = route.path.split('/').filter_map(|part| part.strip_circumfix('{', '}')).map(|name| {
            let kind = if NAMED.contains(&name) { "string" } else { "integer" };
            json!({"name": name, "in": "path", "required": true, "schema": {"type": kind}})
        });
        let mut operation =
            Operation { schemas: &mut schemas, parameters: in_path.collect(), body: None, answer: json!({}) };
        (route.describe)(&mut operation);

        let entry = &mut paths[format!("/api{}", route.path)][route.method];
        *entry = json!({
            "summary": route.summary,
            "parameters": operation.parameters,
            "responses": {
                "2XX": {"description": "Done.", "content": operation.answer},
                "default": {"description": "The cause, and what to do next.", "content": problem},
            },
        });
        if let Some(content) = operation.body {
            entry["requestBody"] = json!({"required": true, "content": content});
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "gfxboard", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}
