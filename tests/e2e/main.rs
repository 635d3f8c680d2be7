//! End-to-end tests: the real binary, a real browser and real components. One test binary keeps linking cheap.

mod agent;
mod apps;
mod browsing;
mod console;
#[cfg(target_os = "linux")]
mod faults;
mod fleet;
mod fuzz;
mod identity;
mod manual;
mod miniwob;
mod plugins;
mod scrape;
mod selectors;
mod server;
mod store;
mod workflow;

use std::ffi::OsString;

use civetta::{Home, HostOptions};
use civetta_test_support::Workspace;

/// To their tests the browser is only a means, so they take the quicker one if `QUICK_BROWSER` names one.
const NOT_ABOUT_THE_BROWSER: &[&str] = &[
    "agent::",
    "console::",
    "identity::captchas::",
    "identity::every_feature::",
    "identity::personas::",
    "identity::vaults::",
    "manual::",
    "plugins::",
    "scrape::",
    "selectors::",
    "server::",
    "store::",
    "workflow::",
];

pub fn workspace() -> Workspace {
    let workspace = Workspace::new(env!("CARGO_BIN_EXE_civetta"));
    match quick_browser() {
        Some(path) => workspace.with_env("LOOPBACK_BROWSER", path),
        None => workspace,
    }
}

/// For a host in this process, with the home and the browser that the binary would have.
pub fn host_options(workspace: &Workspace) -> HostOptions {
    let (mut options, usual) = (HostOptions::new(Home::new(workspace.home())), Workspace::browser());
    options.browser.executable =
        Some(if quick_browser().is_some() { usual.with_file_name("quick-browser") } else { usual });
    options
}

fn quick_browser() -> Option<OsString> {
    let test = std::thread::current();
    let is_means = test.name().is_some_and(|name| NOT_ABOUT_THE_BROWSER.iter().any(|module| name.starts_with(module)));
    std::env::var_os("QUICK_BROWSER").filter(|path| is_means && !path.is_empty())
}
