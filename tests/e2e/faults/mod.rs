//! Faults that are brought about on purpose, input past the stated limits, and load.

mod browser;
mod clients;
mod disk;
mod limits;
mod load;
mod models;
mod pages;
mod protocols;

use std::path::PathBuf;
use std::process::Command;

use civetta_test_support::{Api, Process, Served, Site, Workspace, eventually};
use serde_json::{Value, json};

/// A workspace whose hosts have a temporary folder of their own, so that what they leave behind can be seen.
struct Bench {
    workspace: Workspace,
    temporary: tempfile::TempDir,
    site: Site,
}

impl Bench {
    fn new() -> Self {
        Self::with(axum::Router::new())
    }

    fn with(routes: axum::Router) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let site = Site::with_routes(&[("/", "<h1>Fine</h1><a href=/hang>Hang</a><input type=file>")], routes);
        Self { workspace: crate::workspace().with_env("TMPDIR", temporary.path()), temporary, site }
    }

    fn serve(&self) -> Served {
        self.workspace.serve(&["--no-recording"])
    }

    /// Starts a session on a page that works.
    fn session(&self, api: &Api) -> String {
        let session = api.start(json!({}));
        api.goto(&session, &self.site.url("/"));
        session
    }

    /// Sends a session to a page with this body.
    fn open(&self, api: &Api, session: &str, body: &str) {
        self.site.add("/page", body);
        api.goto(session, &self.site.url("/page"));
    }

    #[track_caller]
    fn still_works(&self, api: &Api, session: &str) {
        api.goto(session, &self.site.url("/"));
        assert_has(&observe(api, session), "# Fine");
    }

    /// Takes an action that waits for `/hang`, and brings a fault about once it does.
    fn in_mid_action<T: Send>(&self, act: impl FnOnce() -> T + Send, fault: impl FnOnce()) -> T {
        let hanging = || self.site.requests().iter().filter(|request| request.path == "/hang").count();
        let before = hanging();
        std::thread::scope(|scope| {
            let acting = scope.spawn(act);
            eventually(|| hanging() > before);
            fault();
            acting.join().unwrap()
        })
    }

    /// These processes end, and the temporary folder empties.
    #[track_caller]
    fn nothing_is_left_of(&self, processes: &[Process]) {
        eventually(|| !processes.iter().copied().any(Process::is_running));
        eventually(|| std::fs::read_dir(&self.temporary).unwrap().next().is_none());
    }

    /// But for the database's, whose pool grows and shrinks by itself.
    fn descriptors(&self, host: Process) -> Vec<PathBuf> {
        host.descriptors().into_iter().filter(|path| !path.starts_with(self.workspace.home())).collect()
    }
}

/// Requests whose connections do not linger among the server's descriptors.
fn api(served: &Served) -> Api<'_> {
    served.admin().header("connection", "close")
}

/// The same command, which a shell starts after running `script`.
fn after_shell(script: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"{script}; exec "$0" "$@""#)]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.current_dir(command.get_current_dir().unwrap()).stdin(std::process::Stdio::null());
    shell
}

fn click(selector: &str) -> Value {
    json!({"type": "click", "selector": selector})
}

fn observe(api: &Api, session: &str) -> String {
    let observation = api.post(&format!("{session}/page/observe"), json!({"screenshot": false})).json();
    observation["space"]["description"].as_str().unwrap().to_owned()
}

/// The message of an action that must fail.
#[track_caller]
fn failure(api: &Api, session: &str, action: Value) -> String {
    let result = api.execute(session, action);
    assert_eq!(result["success"], false, "{result}");
    result["message"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text:.2000}");
}
