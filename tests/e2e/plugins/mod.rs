//! The plugin platform, driven as authors and operators drive it, with real components.

mod authoring;
mod first_party;
mod grants;
pub mod guests;
mod limits;
mod live;
mod network;
mod page;
mod scrapers;
pub mod servers;
mod sources;
mod storage;

use std::process::Command;

use civetta_test_support::{Mcp, Run, Workspace};
use serde_json::{Value, json};

/// A running host with a guest installed under the name `probe`.
struct Probe {
    host: Mcp,
    workspace: Workspace,
}

impl Probe {
    /// The pack in `tests/guests/probe`. `asks` is the manifest after its name and version. All of it is granted.
    fn asking(asks: &str) -> Self {
        Self::start(installed(asks), |_| {})
    }

    /// The same, with one of the misbehaving guests.
    fn of(guest: &str, asks: &str) -> Self {
        Self::start(with_guest(guest, asks), |_| {})
    }

    /// `prepare` sets the host's environment.
    fn start(workspace: Workspace, prepare: impl FnOnce(&mut Command)) -> Self {
        let mut command = workspace.command(["mcp"]);
        prepare(&mut command);
        Self { host: Mcp::start(command), workspace }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        call(&mut self.host, &format!("probe__{tool}"), arguments)
    }

    /// The error of a call that must fail, after which the plugin must still answer.
    #[track_caller]
    fn refused(&mut self, tool: &str, arguments: Value) -> String {
        let error = self.call(tool, arguments).unwrap_err();
        assert_eq!(self.call("ping", json!({})).unwrap(), "pong");
        error
    }

    /// Runs a `plugin` command that changes the probe, and waits until the host has heard of it.
    #[track_caller]
    fn change(&mut self, words: &str) {
        plugin(&self.workspace, words).success();
        self.host.notification(LIST_CHANGED);
    }

    /// Pastes the command that an error's hint gives.
    #[track_caller]
    fn follow(&mut self, error: &str) {
        let command = error.split("`civetta plugin ").nth(1).and_then(|rest| rest.split('`').next());
        self.change(command.unwrap_or_else(|| panic!("no command in: {error}")));
    }

    fn audit(&self) -> String {
        plugin(&self.workspace, "audit").success()
    }
}

const LIST_CHANGED: &str = "notifications/tools/list_changed";

/// The arguments of a guest's tool that takes one text.
fn text(text: &str) -> Value {
    json!({"text": text})
}

/// What a tool returned, without the host's words around it.
fn call(host: &mut Mcp, tool: &str, mut arguments: Value) -> Result<String, String> {
    arguments["type"] = tool.into();
    let text = host.call("execute", json!({"action": arguments, "observe": false}))?;
    Ok(text.lines().skip(1).last().unwrap_or_default().to_owned())
}

#[track_caller]
fn call_for_json(host: &mut Mcp, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&call(host, tool, arguments).unwrap()).unwrap()
}

/// Runs `civetta plugin` with these words, split as a shell would.
fn plugin(workspace: &Workspace, words: &str) -> Run {
    workspace.run(["plugin".to_owned()].into_iter().chain(shlex::split(words).unwrap()))
}

/// Puts the probe in the working folder's `probe`, as a built plugin.
fn write_probe(workspace: &Workspace, version: &str, asks: &str) {
    write_plugin(workspace, &guests::component("tests/guests/probe"), version, asks);
}

fn write_plugin(workspace: &Workspace, component: &[u8], version: &str, asks: &str) {
    workspace.write("probe/plugin.toml", format!("name = 'probe'\nversion = '{version}'\n{asks}"));
    workspace.write("probe/plugin.wasm", component);
}

fn installed(asks: &str) -> Workspace {
    with_component(&guests::component("tests/guests/probe"), asks)
}

fn with_guest(guest: &str, asks: &str) -> Workspace {
    with_component(&guests::misbehaving(guest), asks)
}

fn with_component(component: &[u8], asks: &str) -> Workspace {
    let workspace = crate::workspace();
    write_plugin(&workspace, component, "1.0.0", asks);
    plugin(&workspace, "install probe --yes").success();
    workspace
}

/// A host in this process, as a program that uses the library has it.
async fn in_process(workspace: &Workspace) -> civetta::Host {
    civetta::Host::start(crate::host_options(workspace)).await.unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}

#[test]
fn every_promise_in_the_security_page_names_a_test_that_exists() {
    let root = guests::repository();
    let page = std::fs::read_to_string(root.join("docs/security.md")).unwrap();
    let named: Vec<_> = page.split('`').filter_map(|code| code.rsplit_once("::")).collect();
    assert!(named.len() > 20);
    for (module, test) in named {
        let source = std::fs::read_to_string(root.join(format!("tests/e2e/{}.rs", module.replace("::", "/")))).unwrap();
        assert!(source.contains(&format!("fn {test}()")), "no test {module}::{test}");
    }
}
