//! Runs that are killed at a chosen request, and then run again.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::header;
use axum::response::{Html, IntoResponse, Redirect};
use civetta_test_support::{Site, Workspace};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{command, parsed, run};
use crate::workspace;

#[derive(Default)]
struct Records {
    logins: usize,
    customers: usize,
    /// The next request for this path is never answered, and whether it takes effect all the same.
    stall: Option<(&'static str, bool)>,
}

struct Office {
    site: Site,
    records: Arc<Mutex<Records>>,
    stalled: Receiver<()>,
    workspace: Workspace,
}

impl Office {
    fn new() -> Self {
        let (records, (sender, stalled)) = (Arc::<Mutex<Records>>::default(), channel());
        let shared = records.clone();
        let answer = async move |request: Request| {
            let path = request.uri().path();
            let stall = shared.lock().stall.take_if(|(own, _)| *own == path);
            let form = |action| {
                Html(format!("<form method=post action={action}><input name=n required><button>Send</button></form>"))
                    .into_response()
            };
            let response = match path {
                _ if stall.is_some_and(|(_, takes_effect)| !takes_effect) => ().into_response(),
                "/login" => {
                    shared.lock().logins += 1;
                    ([(header::SET_COOKIE, "in=1; HttpOnly")], Redirect::to("/new")).into_response()
                }
                _ if !request.headers().contains_key(header::COOKIE) => form("/login"),
                "/create" => {
                    shared.lock().customers += 1;
                    Redirect::to("/list").into_response()
                }
                "/new" => form("/create"),
                _ => {
                    Html(format!("<h1>Customers</h1><p>{}</p>", "Ada ".repeat(shared.lock().customers))).into_response()
                }
            };
            if stall.is_some() {
                sender.send(()).unwrap();
                std::future::pending::<()>().await;
            }
            response
        };
        let routes = Router::new().route("/{path}", axum::routing::any(answer));
        Self { site: Site::with_routes(&[], routes), records, stalled, workspace: workspace() }
    }

    fn crash_at(&self, path: &'static str, takes_effect: bool, workflow: &Value) {
        self.records.lock().stall = Some((path, takes_effect));
        let mut process =
            command(&self.workspace, &self.site, workflow, &[]).stderr(std::process::Stdio::null()).spawn().unwrap();
        self.stalled.recv_timeout(Duration::from_secs(120)).unwrap();
        process.kill().unwrap();
        process.wait().unwrap();
    }

    /// Log-ins and customers.
    fn counts(&self) -> (usize, usize) {
        let records = self.records.lock();
        (records.logins, records.customers)
    }
}

fn workflow(check: Value) -> Value {
    json!([
        {"type": "goto", "url": "{{site}}/start"},
        {"type": "read", "selector": "button", "into": "label"},
        {"type": "fill", "selector": "input", "value": "me", "press_enter": true},
        {"type": "fill", "selector": "input", "value": "Ada"},
        {"type": "click", "selector": "button", "expect": {"url": "/list"}, "check": check},
        {"type": "goto", "url": "{{site}}/last"},
        {"type": "read", "selector": "p", "into": "names"},
    ])
}

#[test]
fn a_run_goes_on_after_what_it_had_submitted() {
    let (office, workflow) = (Office::new(), workflow(Value::Null));
    office.crash_at("/last", false, &workflow);
    let again = || parsed(&run(&office.workspace, &office.site, &workflow, &[]).success());
    assert_eq!(again(), json!({"label": "Send", "names": "Ada"}));
    assert_eq!(office.counts(), (1, 1));
    // A run that has finished is forgotten.
    assert_eq!(again()["names"], "Ada Ada");
}

#[test]
fn a_step_in_doubt_is_reported_and_not_repeated() {
    let (office, workflow) = (Office::new(), workflow(Value::Null));
    office.crash_at("/create", true, &workflow);
    for _ in 0..2 {
        let again = run(&office.workspace, &office.site, &workflow, &["--json"]);
        assert_eq!(parsed(&again.stdout)["status"], "uncertain");
        assert!(again.failure().contains("--assume done"));
    }
    run(&office.workspace, &office.site, &workflow, &["--assume", "done"]).success();
    assert_eq!(office.counts(), (1, 1));
}

#[test]
fn a_check_decides_whether_a_step_is_taken_again() {
    for took_effect in [true, false] {
        let (office, workflow) =
            (Office::new(), workflow(json!({"goto": "{{site}}/list", "text": "Ada", "timeout": 0})));
        office.crash_at("/create", took_effect, &workflow);
        run(&office.workspace, &office.site, &workflow, &[]).success();
        assert_eq!(office.counts(), (1, 1));
    }
}

#[test]
fn trying_a_failed_run_again_submits_nothing_twice() {
    let (office, mut workflow) = (Office::new(), workflow(Value::Null));
    workflow[6] = json!({"type": "assert", "text": "Never", "timeout": 0});
    for _ in 0..3 {
        assert!(run(&office.workspace, &office.site, &workflow, &[]).failure().contains("--restart"));
    }
    assert_eq!(office.counts(), (1, 1));
    run(&office.workspace, &office.site, &workflow, &["--restart"]).failure();
    assert_eq!(office.counts(), (2, 2));
}
