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

use super::functions::deploy;
use super::{command, parsed, run};
use crate::workspace;

const COOKIE: &str = "the-office-s-ticket";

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
                    ([(header::SET_COOKIE, format!("in={COOKIE}; HttpOnly"))], Redirect::to("/new")).into_response()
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

fn home_holds(workspace: &Workspace, text: &str) -> bool {
    let files =
        walkdir::WalkDir::new(workspace.home()).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut contents = files.flat_map(|file| std::fs::read(file.path()));
    contents.any(|content| {
        [text.to_owned(), hex::encode(text)].iter().any(|form| String::from_utf8_lossy(&content).contains(form))
    })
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
    assert!(
        !home_holds(&office.workspace, COOKIE)
            && office.workspace.home().join("journals").read_dir().unwrap().count() == 1
    );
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

#[test]
fn a_function_run_goes_on_after_its_server_has_died() {
    let check = json!({"goto": "{{site}}/list", "text": "Ada", "timeout": 0});
    for (path, check, result) in [
        ("/last", Value::Null, r#""names":"Ada""#),
        ("/create", check, r#""names":"Ada""#),
        ("/create", Value::Null, "may have submitted"),
    ] {
        let office = Office::new();
        office.records.lock().stall = Some((path, true));
        let server = office.workspace.serve(&[]);
        let function = deploy(&server.admin(), workflow(check).to_string());
        let input = json!({"variables": {"site": office.site.url("")}, "wait": false, "callback_url": office.site.url("/to/hook-s-token")});
        let run = server.admin().post(&format!("{function}/runs/start"), input).json();
        office.stalled.recv_timeout(Duration::from_secs(120)).unwrap();
        server.kill();
        assert!(!home_holds(&office.workspace, COOKIE) && !home_holds(&office.workspace, "hook-s-token"));

        let server = office.workspace.serve(&[]);
        let path = format!("{function}/runs/{}", run["function_run_id"].as_str().unwrap());
        let ended = server.admin().until(&path, |run| run.json()["status"] != "active").json();
        assert!(ended["result"].as_str().unwrap().contains(result), "{ended}");
        assert_eq!(office.counts(), (1, 1));
    }
}
