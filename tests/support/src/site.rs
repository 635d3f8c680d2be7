use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

/// A web server on loopback, reachable as two sites: `127.0.0.1` and `localhost`.
///
/// `?delay=MS` delays any reply, `/hang` never answers, and `/redirect?to=URL` redirects. In bodies, `{{SELF}}` and
/// `{{OTHER}}` become the two origins.
pub struct Site {
    port: u16,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub host: String,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

type Headers = Vec<(String, String)>;

#[derive(Default)]
struct Shared {
    files: Mutex<HashMap<String, (Headers, Vec<u8>)>>,
    requests: Mutex<Vec<Request>>,
}

impl Site {
    /// Serves each `(path, body)`, with the type that the path's ending suggests, else as HTML.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::with_routes(files, Router::new())
    }

    /// The same, with `routes` taking precedence.
    pub fn with_routes(files: &[(&str, &str)], routes: Router) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::<Shared>::default();
        let app = routes.fallback_service(Router::new().fallback(answer).with_state(shared.clone()));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await });
        let site = Self { port, shared, runtime: Some(runtime) };
        for (path, body) in files {
            site.add(path, body);
        }
        site
    }

    pub fn add(&self, path: &str, body: &str) {
        let media_type = match path.rsplit('.').next() {
            Some("js") => "text/javascript",
            Some("css") => "text/css",
            Some("json") => "application/json",
            Some("svg") => "image/svg+xml",
            Some("txt") => "text/plain; charset=utf-8",
            _ => "text/html; charset=utf-8",
        };
        let body = body.replace("{{SELF}}", &self.url("")).replace("{{OTHER}}", &self.other(""));
        self.add_raw(path, &[("content-type", media_type)], body.as_bytes());
    }

    pub fn add_raw(&self, path: &str, headers: &[(&str, &str)], body: &[u8]) {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        self.shared.files.lock().insert(path.to_owned(), (headers, body.to_vec()));
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The same path on the other site.
    pub fn other(&self, path: &str) -> String {
        format!("http://localhost:{}{path}", self.port)
    }

    /// Every request so far, but for those that custom routes answered.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    Query(query): Query<HashMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default().to_owned();
    let request = Request { method: method.to_string(), host, path: uri.to_string(), headers, body: body.to_vec() };
    shared.requests.lock().push(request);
    if let Some(delay) = query.get("delay") {
        tokio::time::sleep(Duration::from_millis(delay.parse().unwrap())).await;
    }
    let file = shared.files.lock().get(uri.path()).cloned();
    match (uri.path(), file) {
        (_, Some((headers, body))) => {
            let headers: HeaderMap = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap())).collect();
            (headers, body).into_response()
        }
        ("/hang", _) => std::future::pending().await,
        ("/redirect", _) => Redirect::to(&query["to"]).into_response(),
        _ => (StatusCode::NOT_FOUND, "not found").into_response(),
    }
}
