//! One job in the Django admin: done step by step from the output alone, and by its workflow.

use std::io::Write;
use std::process::Stdio;

use civetta_test_support::id_of;

use super::*;
use crate::plugins::guests;
use crate::plugins::servers::test_tool;

/// Half the calls and a quarter of the output that the fastest peer needed.
const MOST_CALLS: usize = 24;
const MOST_CHARACTERS: usize = 25_000;

struct Job {
    django: Server,
    workspace: Workspace,
    /// All that `civetta page` has printed, a call each.
    outputs: Vec<String>,
}

impl Job {
    fn new() -> Self {
        let workspace = workspace();
        let django = Server::start(|address| {
            let mut python = Command::new(test_tool("python/bin/python"));
            python.arg("-B").arg(repository().join("tests/e2e/plugins/fixtures/django/serve.py"));
            python.arg(address).arg(workspace.folder().join("library.db"));
            python
        });
        guests::install(&workspace, "plugins/table-export");
        workspace.write("scan.txt", "A scan");
        let mut adding = workspace.command(["vault", "add-login", "127.0.0.1", "--user", "ada"]);
        let mut adding = adding.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        adding.stdin.take().unwrap().write_all(b"hoot\n").unwrap();
        assert!(adding.wait().unwrap().success());
        Self { django, workspace, outputs: Vec::new() }
    }

    #[track_caller]
    fn page(&mut self, arguments: &[&str]) -> String {
        self.outputs.push(self.workspace.run(["page"].iter().chain(arguments)).success());
        self.outputs.last().unwrap().clone()
    }

    /// Acts on the element that the output last called `name`.
    #[track_caller]
    fn on(&mut self, action: &str, name: &str, rest: &[&str]) -> String {
        let is_its_line = |line: &&str| line.split_once(' ').is_some_and(|(_, words)| words.starts_with(name));
        let lines = self.outputs.iter().rev().flat_map(|output| output.lines());
        let mut lines = lines.map(|line| line.trim_start_matches([' ', '+', '~'])).filter(is_its_line);
        let line = lines.find(|line| line[1..].starts_with(char::is_numeric));
        let id = id_of(line.unwrap_or_else(|| panic!("no `{name}` in {:#?}", self.outputs)), name);
        self.page(&[&[action, &id], rest].concat())
    }

    fn judge(&self) {
        let stored = fetch_json(&self.django.url("/manuscripts"));
        let mut changed = stored[222].clone();
        assert!(changed[3].take().as_str().unwrap().ends_with("-15"), "{}", stored[222]);
        assert_eq!(changed, json!(["MS 223a", "Third hand", "damaged", null, ["birds", "myth"], "A scan"]));
        let exported =
            std::fs::read_to_string(self.workspace.home().join("plugins/files/table-export/exports/damaged.csv"));
        let exported = exported.unwrap();
        let shelfmarks = exported.lines().skip(1).map(|row| row.split(',').nth(1).unwrap().trim_matches('"'));
        assert!(shelfmarks.eq((1..=250).filter(|n| n % 10 != 0).map(|n| format!("MS {n}"))), "{exported}");
    }
}

#[test]
#[ignore = "slow"]
fn the_output_alone_is_enough_and_is_short() {
    let mut job = Job::new();
    job.page(&["goto", &job.django.url("/admin/"), "--vault", "default", "--idle-timeout", "120"]);
    job.on("fill", "Username", &["cooljohnny1567"]);
    job.on("fill", "Password", &["mycoolpassword", "--press-enter"]);
    job.on("click", "Manuscripts", &[]);
    job.on("click", "Damaged", &[]);
    assert!(job.page(&["table-export__export_table", "--file", "damaged.csv"]).contains(r#""count_checked":true"#));
    job.on("click", "MS 223", &[]);
    job.on("click", "(Choose a Date)", &[]);
    job.on("click", "15", &[]);
    job.on("select_dropdown_option", "Available topics", &["--values", "birds", "--values", "myth"]);
    job.on("click", "(Choose selected topics)", &[]);
    job.on("click", "Add another scribe", &[]);
    job.on("fill", "Name", &["Third hand", "--press-enter"]);
    let refused = job.on("fill", "Shelfmark", &["MS 1", "--press-enter"]);
    assert!(refused.contains("alert: Manuscript with this Shelfmark already exists."), "{refused}");
    job.on("upload_file", "Scan", &["scan.txt"]);
    assert!(job.on("fill", "Shelfmark", &["MS 223a", "--press-enter"]).contains("changed successfully"));
    job.workspace.run(["session", "stop", "default"]).success();
    job.judge();
    let (calls, characters) = (job.outputs.len(), job.outputs.concat().chars().count());
    println!("{calls} calls, {characters} characters");
    assert!(calls <= MOST_CALLS && characters <= MOST_CHARACTERS);
}

#[test]
#[ignore = "slow"]
fn its_workflow_does_the_same() {
    let job = Job::new();
    let output =
        replay(&job.workspace, "django", &["--vault", "default", "--var", &format!("site={}", job.django.url(""))]);
    assert_eq!(output["objection"], "Manuscript with this Shelfmark already exists.");
    job.judge();
}
