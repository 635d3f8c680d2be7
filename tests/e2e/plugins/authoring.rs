//! From `plugin new` to a tool that answers, in each language, far from this repository.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use civetta_test_support::Site;

use super::*;

const INVOICES: &str = r#"<!doctype html><title>Invoices</title><label>Customer <input></label><button>Search</button><table></table>
<script>document.querySelector("button").onclick = () => document.querySelector("table").innerHTML =
  document.querySelector("input").value === "Athena" ? `<tr class=unpaid><td class=number>A-17<tr><td class=number>A-18` : ""</script>"#;

fn author(workspace: &Workspace, words: &str) -> Command {
    let mut command = workspace.command(["plugin"].into_iter().chain(words.split(' ')));
    command.env("CARGO_TARGET_DIR", guests::target());
    command
}

/// The guide's code block that follows `marker`.
fn from_the_guide(marker: &str) -> String {
    let guide = std::fs::read_to_string(guests::repository().join("docs/guides/plugin.md")).unwrap();
    let block = guide.split_once(marker).unwrap().1.split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// Gives the plugin `invoices` the guide's tool and scraper in Rust, its manifest and its test.
fn follow_the_guide(workspace: &Workspace) {
    workspace.write("invoices/src/lib.rs", ["### Rust", "## Scrapers and providers"].map(from_the_guide).concat());
    workspace.write("invoices/plugin.toml", from_the_guide("## The manifest"));
    workspace.write("invoices/tests/cases.toml", from_the_guide("## Tests"));
    workspace.write("invoices/tests/pages/invoices.html", INVOICES);
}

#[test]
fn three_commands_put_a_new_rust_tool_in_a_running_host() {
    let workspace = crate::workspace();
    let mut host = workspace.mcp(&[]);
    for words in ["new invoices", "build invoices", "install invoices"] {
        Run::of(&mut author(&workspace, words)).success();
    }
    host.notification(LIST_CHANGED);
    assert_eq!(call(&mut host, "invoices__greet", json!({"name": "Ada"})).unwrap(), "Hello, Ada!");
    assert_has(&Run::of(&mut author(&workspace, "test invoices")).success(), &["1 passed, 0 failed"]);
    assert_has(&plugin(&workspace, "new invoices").failure(), &["exists already"]);
    assert_has(&plugin(&workspace, "new 'My Plugin'").failure(), &["cannot name a plugin"]);

    follow_the_guide(&workspace);
    assert_has(&Run::of(&mut author(&workspace, "test invoices")).success(), &["1 passed, 0 failed"]);
    workspace.write("invoices/tests/pages/invoices.html", INVOICES.replace("A-17", "A-19"));
    assert_has(&plugin(&workspace, "test invoices --no-build").failure(), &["FAILED", r#"but got  ["A-19"]"#]);
}

#[test]
fn dev_reloads_on_save_and_survives_a_mistake() {
    struct Watching(std::process::Child);
    impl Drop for Watching {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    let workspace = crate::workspace();
    let mut host = workspace.mcp(&[]);
    plugin(&workspace, "new hello").success();
    let mut dev =
        Watching(author(&workspace, "dev hello").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let mut said = BufReader::new(dev.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut next_round = || said.by_ref().take_while(|line| !line.starts_with("Watching")).collect::<String>();
    let greet = |host: &mut Mcp| call(host, "hello__greet", json!({"name": "Ada"})).unwrap();
    let source = std::fs::read_to_string(workspace.folder().join("hello/src/lib.rs")).unwrap();
    assert_lacks(&next_round(), &["error"]);
    host.notification(LIST_CHANGED);

    workspace.write("hello/src/lib.rs", source.replace("greeting.name", "greeting.nam"));
    assert_has(&next_round(), &["no field `nam`", "the build failed"]);
    assert_eq!(greet(&mut host), "Hello, Ada!");
    workspace.write("hello/src/lib.rs", source.replace("Hello", "Ciao"));
    next_round();
    host.notification(LIST_CHANGED);
    assert_eq!(greet(&mut host), "Ciao, Ada!");
}

/// Builds the template's tool, the guide's and the guest that uses the whole SDK into one plugin, and runs them.
fn tour(language: &str, source: &str, heading: &str, join: impl Fn(&Workspace, [String; 3])) -> Workspace {
    let workspace = crate::workspace();
    plugin(&workspace, &format!("new invoices --lang {language}")).success();
    let template = std::fs::read_to_string(workspace.folder().join("invoices").join(source)).unwrap();
    let guest = guests::repository().join("tests/guests").join(language).join(source.trim_start_matches("src/"));
    join(&workspace, [template, from_the_guide(heading), std::fs::read_to_string(guest).unwrap()]);
    let rights = "read = ['127.0.0.1']\ninteract = ['127.0.0.1']\nhttp = ['127.0.0.1']\nstate = true\n\
        read_files = ['data']\nwrite_files = ['data']\n[config.colour]\ndefault = 'brown'";
    workspace.write("invoices/plugin.toml", format!("name = 'invoices'\nversion = '1.0.0'\n[rights]\n{rights}"));
    plugin(&workspace, "build invoices").success();
    // A debug build on a busy machine is slow to compile an interpreter.
    std::fs::create_dir_all(workspace.home()).unwrap();
    std::fs::write(workspace.home().join("plugin-policy.toml"), "compile_timeout_ms = 3_600_000").unwrap();
    plugin(&workspace, "install invoices --yes").success();

    let site = Site::new(&[("/", INVOICES), ("/owl.json", r#"{"name": "Civetta è"}"#), ("/loud/", "<h1>Owls</h1>")]);
    let mut host = workspace.mcp(&[]);
    assert_eq!(call(&mut host, "invoices__greet", json!({"name": "Ada"})).unwrap(), "Hello, Ada!");
    assert_has(&call(&mut host, "invoices__greet", json!({"name": 1})).unwrap_err(), &["invalid-input"]);
    host.goto(&site.url("/"));
    assert_eq!(call_for_json(&mut host, "invoices__list_unpaid", json!({"customer": "Athena"})), json!(["A-17"]));

    let [first, second] =
        [(); 2].map(|()| call_for_json(&mut host, "invoices__tour", json!({"url": site.url("/owl.json")})));
    let expected = json!({"fetched": {"name": "Civetta è"}, "file": "naïve", "size": 6, "visits": 2, "colour": "brown", "field": "Athena"});
    assert_eq!(second["found"], expected);
    assert_ne!(first["random"], second["random"]);
    let denied = call(&mut host, "invoices__tour", json!({"url": site.other("/")})).unwrap_err();
    assert_has(&denied, &["origin-denied", "civetta plugin grant invoices --http"]);
    let crash = plugin(&workspace, "call invoices crash").failure();
    assert_has(&crash, &["[invoices] info: about to crash", "plugin-failed", "no owls"]);
    host.goto(&site.url("/loud/"));
    assert_has(&host.call("scrape", json!({})).unwrap(), &["OWLS"]);
    workspace
}

#[test]
fn a_typescript_plugin_builds_and_runs() {
    tour("js", "src/index.ts", "### TypeScript", |workspace, [template, guide, guest]| {
        workspace.write("invoices/src/guide.ts", guide);
        workspace.write("invoices/src/guest.ts", guest);
        workspace.write("invoices/src/index.ts", template + "export * from './guide.ts';\nexport * from './guest.ts';");
    });
}

#[test]
fn a_python_plugin_builds_with_its_requirements_and_runs() {
    let plural = "import inflection\n@tool\ndef plural(word: str) -> str:\n    'Gives a plural.'\n    return inflection.pluralize(word)";
    let workspace = tour("python", "plugin.py", "### Python", |workspace, parts| {
        workspace.write("invoices/requirements.txt", "inflection==0.5.1\n");
        workspace.write("invoices/plugin.py", parts.join("\n") + plural);
    });
    assert_eq!(plugin(&workspace, "call invoices plural word=mouse").success(), "mice\n");
}
