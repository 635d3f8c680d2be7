//! A route is declared once: its path, who may call it, and its handler. The handler's own argument and result types
//! write its part of the OpenAPI document.

use std::sync::Arc;

use axum::extract::{Path, State, WebSocketUpgrade};
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::problem::Problem;
use crate::server::access::{Needs, authorise};
use crate::server::{Server, fleet};

/// The routes so far.
pub struct Api {
    server: Server,
    router: Router<Server>,
    entries: Vec<Entry>,
}

struct Entry {
    method: &'static str,
    path: &'static str,
    needs: Needs,
    summary: &'static str,
    describe: fn(&mut Operation),
}

/// One route's part of the document.
pub struct Operation<'a> {
    pub json: Value,
    schemas: &'a mut SchemaGenerator,
}

/// A handler's argument or result.
pub trait Describe {
    fn describe(_operation: &mut Operation) {}
}

pub trait Documented<Arguments> {
    fn describe(operation: &mut Operation);
}

impl Api {
    pub fn new(server: &Server) -> Self {
        Self { server: server.clone(), router: Router::new(), entries: Vec::new() }
    }

    /// `signature` is a method and a path, such as `GET /sessions/{session_id}`.
    pub fn route<H, T, A>(&mut self, signature: &'static str, needs: Needs, summary: &'static str, handler: H)
    where
        H: Handler<T, Server> + Documented<A>,
        T: 'static,
    {
        let (method, path) = signature.split_once(' ').expect("a method and a path");
        let filter = method.parse::<Method>().ok().and_then(|method| MethodFilter::try_from(method).ok());
        self.unlisted(path, needs, on(filter.expect("a known method"), handler));
        self.entries.push(Entry { method, path, needs, summary, describe: H::describe });
    }

    /// A route that the document leaves out, since it speaks another protocol or only refuses.
    pub fn unlisted(&mut self, path: &str, needs: Needs, mut methods: MethodRouter<Server>) {
        // The layer that is added last runs first.
        if let Some(rule) = self.server.fleet().and_then(|_| fleet::Rule::of(path)) {
            methods = methods.layer(from_fn_with_state((self.server.clone(), rule), fleet::route));
        }
        if path.starts_with("/agents/{agent_id}") {
            methods = methods.layer(from_fn_with_state(self.server.clone(), super::waiting::for_queued_agent));
        }
        let guarded = methods.layer(from_fn_with_state((self.server.clone(), needs), authorise));
        self.router = std::mem::take(&mut self.router).route(path, guarded);
    }

    /// Adds `/openapi.json`, which is written when it is asked for.
    pub fn finish(mut self) -> Router {
        let entries = Arc::new(std::mem::take(&mut self.entries));
        self.unlisted("/openapi.json", Needs::Nothing, axum::routing::get(|| async move { Json(document(&entries)) }));
        self.router.with_state(self.server)
    }
}

fn document(entries: &[Entry]) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|all| all.definitions_path = "/components/schemas".into());
    let mut schemas = settings.for_serialize().into_generator();
    let problem = schemas.subschema_for::<Problem>();
    let mut paths = json!({});
    for Entry { method, path, needs, summary, describe } in entries {
        let words: Vec<_> = path.split(['/', '-']).filter(|word| !word.is_empty()).collect();
        let names = words.iter().filter_map(|word| word.strip_prefix('{')?.strip_suffix('}'));
        let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        let json = json!({
            "operationId": format!("{}_{}", method.to_lowercase(), words.join("_").replace(['{', '}', '.'], "")),
            "tags": [words[0]],
            "summary": summary,
            "description": needs.to_string(),
            "security": needs.security(),
            "parameters": names.map(parameter).collect::<Vec<_>>(),
            "responses": {"default": {"description": "A failure", "content": {"application/json": {"schema": problem}}}},
        });
        let mut operation = Operation { json, schemas: &mut schemas };
        describe(&mut operation);
        paths[path][method.to_lowercase()] = operation.json;
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Civetta", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "key": {"type": "http", "scheme": "bearer"},
                "token": {"type": "apiKey", "in": "query", "name": "token"},
            },
        },
    })
}

impl Operation<'_> {
    pub fn takes(&mut self, media_type: &str, schema: &Value) {
        let required = schema.get("required").is_some();
        self.json["requestBody"] = json!({"required": required, "content": {media_type: {"schema": schema}}});
    }

    pub fn gives(&mut self, media_type: &str, schema: Value) {
        self.json["responses"]["200"] = json!({"description": "Done", "content": {media_type: {"schema": schema}}});
    }
}

impl<T: JsonSchema> Describe for Json<T> {
    fn describe(operation: &mut Operation) {
        let schema = operation.schemas.subschema_for::<T>();
        operation.gives("application/json", schema.to_value());
    }
}

impl<T: Describe, E> Describe for Result<T, E> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl<T> Describe for State<T> {}
impl<T> Describe for Path<T> {}
impl Describe for WebSocketUpgrade {}

macro_rules! document_handlers {
    ($(($($argument:ident),*))*) => {$(
        impl<F, R, $($argument: Describe),*> Documented<($($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> R,
            R: Future<Output: Describe>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                R::Output::describe(operation);
            }
        }
    )*};
}
document_handlers!(()(A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));
