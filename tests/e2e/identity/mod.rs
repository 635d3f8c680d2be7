//! Vaults, personas, captchas, profiles, cookie files, proxies and emulation, through the real binary.

mod captchas;
mod emulation;
mod every_feature;
mod leaks;
mod mail_server;
mod personas;
mod profiles;
mod proxies;
mod typing;
mod vaults;

use std::io::Write;
use std::process::Stdio;

use civetta_test_support::{Mcp, Run, Site, Workspace};
use serde_json::{Value, json};

use crate::workspace;

const USER: &str = "ann.lee-7731";
const PASSWORD: &str = "Tr0ub4dor&3 <é>\"q";
const SEED: &str = "JBSWY3DPEHPK3PXPJBSWY3DP";

/// Runs the binary with these words, split as a shell would.
fn civetta(workspace: &Workspace, words: &str) -> Run {
    workspace.run(shlex::split(words).unwrap())
}

/// The same, with something piped in.
fn piping(workspace: &Workspace, words: &str, input: impl AsRef<[u8]>) -> Run {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input.as_ref()).unwrap();
    drop(writer);
    Run::of(workspace.command(shlex::split(words).unwrap()).stdin(reader))
}

/// A workspace whose default vault has a login for `site`.
fn with_login(site: &str) -> Workspace {
    let workspace = workspace();
    piping(&workspace, &format!("vault add-login {site} --totp"), format!("{USER}\n{PASSWORD}\n{SEED}\n")).success();
    workspace
}

fn fill(host: &mut Mcp, selector: &str, value: &str) -> Result<String, String> {
    host.execute(json!({"type": "fill", "selector": selector, "value": value}))
}

#[track_caller]
fn click(host: &mut Mcp, selector: &str) -> String {
    host.execute(json!({"type": "click", "selector": selector})).unwrap()
}

/// The fields of the last form that was sent to `path`.
#[track_caller]
fn posted(site: &Site, path: &str) -> Value {
    let request = site.requests().into_iter().rfind(|request| request.path == path).expect("nothing was sent");
    url::form_urlencoded::parse(&request.body).collect()
}

/// Installs one of the repository's plugins, and runs these `plugin` commands for it.
fn install(workspace: &Workspace, name: &str, set: &str, grant: &str) {
    crate::plugins::guests::install(workspace, &format!("plugins/{name}"));
    civetta(workspace, &format!("plugin set {name} {set}")).success();
    civetta(workspace, &format!("plugin grant {name} {grant}")).success();
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
