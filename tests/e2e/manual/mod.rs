//! The manual, read from its own files. The command line's reference is tested beside its grammar, in `cli::manual`.

mod guides;
mod library;
mod references;

use civetta_test_support::manual::{Page, repository};
use serde_json::Value;

use crate::workspace;

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in Page::all() {
        let own = repository().join(&page.path);
        for link in page.links().iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link.as_str(), ""));
            let target = if file.is_empty() { own.clone() } else { own.parent().unwrap().join(file) };
            let has_anchor = || Page::read(target.to_str().unwrap()).anchors().iter().any(|known| known == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: {link} leads nowhere", page.path);
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let links = Page::read("README.md").links();
    for Page { path, .. } in Page::all() {
        assert!(path == "README.md" || links.contains(&path), "the README does not list {path}");
    }
}

#[test]
fn an_error_with_no_advice_of_its_own_still_gives_a_next_step() {
    let workspace = workspace();
    let said = workspace.run(["workflow", "check", "absent.json"]).failure();
    let (_, step) = said.trim_end().split_once("\nhint: ").expect(&said);
    assert!(step.contains("check that the file"), "{said}");
    let said = workspace.run(["workflow", "check", "absent.json", "--json"]).failure();
    assert_eq!(serde_json::from_str::<Value>(&said).unwrap()["error"]["hint"], step);

    assert!(workspace.serve(&[]).admin().get("/absent").refusal(404).contains("check the name"));
    let refusal = workspace.mcp(&[]).call("execute", serde_json::json!({"action": {"type": "goto"}})).unwrap_err();
    assert!(refusal.contains("\nhint: "), "{refusal}");
}

#[test]
fn a_wrong_command_says_what_to_do_next() {
    let workspace = workspace();
    workspace.run(["vault", "create", "default"]).success();
    for (words, step) in [
        ("obsrve example.com", "'observe'"),
        ("observe", "try '--help'"),
        ("page clik B1", "hint: run `civetta page --help`"),
        ("run task --model mini", "hint: write it as in "),
        ("runs absent", "hint: `civetta runs` lists them"),
        ("eval absent", "hint: give shop, miniwob or the path"),
        ("plugin build .", "hint: `civetta plugin new DIR`"),
        ("plugin test .", "hint: `civetta plugin new DIR`"),
        ("plugin install absent", "hint: give a folder, a .wasm file"),
        ("plugin remove absent", "hint: `civetta plugin list`"),
        ("plugin sync", "hint: `civetta plugin lock`"),
        ("plugin trust absent", "`civetta plugin keygen`"),
        ("vault delete absent", "hint: `civetta vault list`"),
        ("vault reveal secret absent", "`civetta vault show`"),
        ("persona show absent", "hint: `civetta persona list`"),
        ("profile delete absent", "hint: `civetta profile list`"),
        ("files get absent", "hint: `civetta files list`"),
    ] {
        let said = workspace.run(words.split(' ')).failure();
        assert!(said.contains(step), "civetta {words}: {said}");
    }
}

#[test]
fn the_first_party_plugins_are_listed_without_a_checkout() {
    let workspace = workspace();
    let listed = workspace.run(["plugin", "get"]).success();
    assert!(listed.contains("table-export     Exports a table") && listed.lines().count() == 8, "{listed}");
    assert!(workspace.run(["plugin", "get", "../tables"]).failure().contains("those that do are captcha-solver, "));
}
