//! Runs tests/sdk with both releases of Notte's SDK, and schemathesis on the OpenAPI document.

use std::path::Path;
use std::process::Command;

use civetta_test_support::{Asked, Reply, Run, ScriptedModel, Served, Workspace};
use serde_json::json;

use crate::plugins::servers::test_tool;
use crate::workspace;

pub const NEWER_FILES: &[&str] = &["test_sessions.py", "test_identity.py", "test_functions.py", "test_newer.py"];
pub const OLDER_FILES: &[&str] = &["test_sessions.py", "test_identity.py", "test_functions.py", "test_agents.py"];

/// Does the tasks that the Python tests give.
pub fn script(asked: &Asked) -> Reply {
    let is_first = !asked.messages.iter().any(|message| message.from_model);
    let is_about = |words: &str| asked.text().contains(words);
    match () {
        () if asked.is_validation() => Reply::json(json!({"is_valid": true, "reason": "the page shows it"})),
        () if asked.tools.is_empty() => {
            Reply::json(json!({"success": true, "error": null, "data": {"heading": "Order form"}}))
        }
        () if is_about("Think for ever") => Reply::Hang,
        () if is_about("Count the fields") => Reply::done(json!({"fields": 5})),
        () if is_about("Ask for the size") => Reply::Actions(json!([{"type": "help", "reason": "Which size?"}])),
        () if !is_first => Reply::done("ordered"),
        () if is_about("Type the password") => Reply::Actions(
            json!([{"type": "fill", "id": "@Password", "value": "mycoolpassword"}, {"type": "click", "id": "@Send"}]),
        ),
        () => {
            Reply::Actions(json!([{"type": "fill", "id": "@Name", "value": "Ada"}, {"type": "click", "id": "@Send"}]))
        }
    }
}

/// A Python that keeps to the test's own folders, and has no proxy.
fn python(release: &str, workspace: &Workspace) -> Command {
    let mut command = Command::new(test_tool(&format!("notte-sdk-{release}/bin/python")));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("PYTHONUTF8", "1");
    command.env("HOME", workspace.folder()).current_dir(workspace.folder());
    command
}

fn pytest(release: &str, files: &[&str]) {
    let (workspace, model) = (workspace(), ScriptedModel::new(script));
    let served = Served::start(model.serve(&mut workspace.serve_command(&["--warm-sessions", "1"])));
    pytest_against(&served.url, release, files);
}

pub fn pytest_against(url: &str, release: &str, files: &[&str]) {
    let (workspace, folder) = (workspace(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/sdk"));
    let mut command = python(release, &workspace);
    command
        .args(["-B", "-m", "pytest", "-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider"])
        .args(files.iter().map(|file| folder.join(file)));
    Run::of(command.env("NOTTE_API_URL", url).env("NOTTE_API_KEY", Served::KEY)).success();
}

#[test]
fn the_newer_sdk_works_unmodified() {
    pytest("1.10.0", NEWER_FILES);
}

/// Only the older release has agents. Its other files call the routes that the newer one's do.
#[test]
fn the_older_sdk_runs_agents() {
    pytest("1.9.7", &["test_agents.py"]);
}

#[test]
#[ignore = "slow"]
fn the_older_sdk_works_unmodified() {
    pytest("1.9.7", OLDER_FILES);
}

#[test]
fn the_api_keeps_to_its_openapi_document() {
    schemathesis("fuzzing");
}

#[test]
#[ignore = "slow"]
fn the_api_keeps_to_its_openapi_document_at_every_boundary() {
    schemathesis("coverage");
}

fn schemathesis(phase: &str) {
    let workspace = workspace();
    // Made-up addresses are never opened: the browser may reach one site, which is not there.
    let served = workspace.serve(&["--only-site", "nowhere.invalid", "--no-recording", "--max-sessions", "100"]);
    let (owner, admin) = (json!({"name": "schemathesis", "owner": "local"}), served.admin());
    // Without the admin's rights it cannot start other browsers, attach to one or fetch a plugin.
    let key = admin.post("/keys", owner).json()["key"].as_str().unwrap().to_owned();
    let session = admin.start(json!({"idle_timeout_minutes": 30}));
    ["vaults", "personas", "profiles"]
        .into_iter()
        .for_each(|kind| drop(admin.post(&format!("/{kind}/create"), json!({"name": "one"})).json()));
    let settings =
        include_str!("../../sdk/schemathesis.toml").replace("SESSION", session.trim_start_matches("/sessions/"));
    workspace.write("schemathesis.toml", settings);
    let mut command = python("1.10.0", &workspace);
    command.args(["-m", "schemathesis.cli", "run", &format!("{}/openapi.json", served.url)]);
    Run::of(command.args(["--header", &format!("Authorization: Bearer {key}"), "--no-color", "--phases", phase]))
        .success();
}

/// With the official client, from PyPI.
#[test]
fn mcp_is_served_behind_the_same_keys() {
    pytest("1.10.0", &["test_mcp.py"]);
}
