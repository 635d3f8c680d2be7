//! Workflows: recorded, written, run, resumed, healed and reported.

pub mod functions;
mod healing;
mod language;
mod notifying;
mod recording;
mod resuming;

use civetta_test_support::{Run, Site, Workspace};
use serde_json::Value;

/// Runs a workflow in which `{{site}}` is the site's origin.
fn run(workspace: &Workspace, site: &Site, workflow: &Value, more: &[&str]) -> Run {
    Run::of(&mut command(workspace, site, workflow, more))
}

fn command(workspace: &Workspace, site: &Site, workflow: &Value, more: &[&str]) -> std::process::Command {
    workspace.write("flow.json", format!("{workflow:#}"));
    let mut command = workspace.command(["workflow", "run", "flow.json", "--var", &format!("site={}", site.url(""))]);
    if !more.contains(&"--timeout") {
        command.args(["--timeout", "120000"]);
    }
    command.args(more);
    command
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|cause| panic!("{cause}: {text}"))
}

/// The bodies of the POST requests so far.
fn posts(site: &Site) -> Vec<String> {
    let posted = site.requests().into_iter().filter(|request| request.method == "POST");
    posted.map(|request| String::from_utf8(request.body).unwrap()).collect()
}
