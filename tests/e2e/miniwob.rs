//! Runs tests/miniwob: scripted solvers for MiniWoB++, and a check of what every task's observation holds.

use std::process::Command;

use civetta_test_support::Run;

use crate::agent::tiny_model::slow_test_file;
use crate::plugins::guests::repository;
use crate::plugins::servers::test_tool;

fn pytest(file: &str) {
    let workspace = crate::workspace();
    let host = workspace.command(["mcp"]);
    let mut command = Command::new(test_tool("notte-sdk-1.10.0/bin/python"));
    command.args(["-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]);
    command.arg(repository().join("tests/miniwob").join(file)).current_dir(workspace.folder());
    command.envs(host.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Run::of(command.env("CIVETTA", host.get_program()).env("MINIWOB_PAGES", slow_test_file("pages"))).success();
}

#[test]
#[ignore = "slow"]
fn scripted_solvers_earn_the_pages_rewards() {
    pytest("test_solvers.py");
}

#[test]
#[ignore = "slow"]
fn every_tasks_words_and_fields_are_observed() {
    pytest("test_observations.py");
}
