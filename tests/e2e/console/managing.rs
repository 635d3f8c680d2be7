//! Plugins, vaults, personas, profiles and files.

use serde_json::json;

use super::{MARKUP, Person, open_session, site};
use crate::plugins::guests;
use crate::workspace;

#[test]
fn a_plugin_is_installed_run_revoked_and_audited() {
    let (workspace, site) = (workspace(), site());
    let origin = format!("http://127.0.0.1:{}", site.port());
    let manifest =
        format!("name = 'probe'\nversion = '1.0.0'\ndescription = '{MARKUP}'\n[rights]\nhttp = ['{origin}']");
    workspace.write("probe/plugin.toml", manifest);
    workspace.write("probe/plugin.wasm", guests::component("tests/guests/probe"));
    let served = workspace.serve(&[]);
    let api = served.admin();
    let mut person = Person::logged_in(&served, "/plugins");
    person.sees("No plugins");
    person.clicks("button", "Install");
    person.fills("Source", workspace.folder().join("probe").to_str().unwrap());
    person.confirms();
    person.sees(&format!("Send HTTP requests to {origin}"));
    person.sees(MARKUP);
    assert_eq!(api.get("/plugins").json()["items"], json!([]));
    person.clicks("button", "Grant and install");
    person.finds("td >> text=Granted");

    let (session, _) = open_session(&api, &site);
    let fetches = || api.execute(&session, json!({"type": "probe__fetch", "url": site.url("/")}))["success"] == true;
    assert!(fetches());
    person.clicks("button", &format!("Revoke: send HTTP requests to {origin}"));
    person.sees("Not granted");
    assert!(!fetches());
    person.clicks("button", &format!("Grant: send HTTP requests to {origin}"));
    person.finds("td .badge.good");
    assert!(fetches());
    person.clicks("tab", "Rights");
    person.presses("End");
    person.finds("td >> text=Refused");

    person.browser.goto(&format!("{}/#{session}/inspector", served.url));
    person.does(json!({"type": "select_dropdown_option", "selector": "[name=type]", "value": "probe__chatter"}));
    person.fills("amount *", "2");
    person.clicks("button", "Run");
    person.finds(".answer .success");
    person.browser.goto(&format!("{}/#/plugins/probe/logs", served.url));
    person.sees("line 1");

    let persona = api.post("/personas/create", json!({})).json()["persona_id"].as_str().unwrap().to_owned();
    person.browser.goto(&format!("{}/#/personas/{persona}/mail", served.url));
    person.finds("td >> text=a@b.test");
}

#[test]
fn vaults_personas_profiles_and_files_are_kept() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let mut person = Person::logged_in(&served, "/vaults");
    person.clicks("button", "New vault");
    person.fills("Name", "Shops");
    person.confirms();
    person.clicks("button", "Add a login");
    person.fills("Site", "shop.example");
    person.fills("User name or email address", "ada@shop.example");
    person.fills("Password", "qz7xj-secret");
    person.confirms();
    person.finds("td >> text=ada@shop.example");
    let vault = format!("/vaults/{}", api.get("/vaults").json()["items"][0]["vault_id"].as_str().unwrap());
    assert_eq!(
        api.get(&format!("{vault}/credentials?url=shop.example")).json()["credentials"]["password"],
        "qz7xj-secret"
    );
    assert!(!person.reads("document.body.outerHTML").to_string().contains("qz7xj"));
    person.does(json!({"type": "click", "selector": "td .danger"}));
    person.confirms();
    person.sees("No logins yet");

    person.clicks("link", "Personas");
    person.clicks("button", "New persona");
    person.fills("Label", "Buyer");
    person.fills("First name", "Ada");
    person.confirms();
    person.sees("Open its vault");
    assert_eq!(api.get("/personas").json()["items"][0]["first_name"], "Ada");

    person.clicks("link", "Profiles");
    person.clicks("button", "New profile");
    person.fills("Name", "Work");
    person.confirms();
    person.clicks("button", "Copy Work");
    person.confirms();
    person.finds("td >> text=Work copy");

    let (session, _) = open_session(&api, &site);
    person.workspace.write("note.txt", "a note");
    person.browser.goto(&format!("{}/#{session}/files", served.url));
    person.clicks("button", "Upload");
    person.does(json!({"type": "upload_file", "selector": "[type=file]", "file_path": "note.txt"}));
    person.confirms();
    person.finds("td >> text=note.txt");
    assert_eq!(api.get(&format!("{session}/files/note.txt")).text(), "a note");
    person.clicks("link", "Files");
    person.sees("Uploads and downloads");
    assert!(person.does(json!({"type": "download_file", "selector": "td >> text=Download"})).contains("6 bytes"));
}

#[test]
fn every_section_fits_a_narrow_window_and_a_record_is_made_by_keyboard() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let narrow = crate::workspace();
    let mut person = Person { browser: narrow.mcp(&["--viewport", "380x760"]), workspace: narrow };
    person.browser.goto(&served.url);
    person.log_in(civetta_test_support::Served::KEY);
    for section in ["Sessions", "Workflows", "Plugins", "Vaults", "Personas", "Profiles", "Files"] {
        person.clicks("link", section);
        person.finds(&format!("h1:has-text('{section}')"));
        assert_eq!(person.reads("document.documentElement.scrollWidth <= innerWidth"), true, "{section}");
    }
    let (site, api) = (site(), served.admin());
    let (session, _) = open_session(&api, &site);
    person.browser.goto(&format!("{}/#{session}", served.url));
    for (tab, content) in [("Live", ".moment"), ("Replay", ".filmstrip"), ("Inspector", ".screen .box")] {
        person.clicks("tab", tab);
        person.finds(content);
        assert_eq!(person.reads("document.documentElement.scrollWidth <= innerWidth"), true, "{tab}");
    }
    person.clicks("link", "Profiles");
    person.finds("h1:has-text('Profiles')");
    let is_at_heading = "document.activeElement.localName === 'h1'";
    person.waits_until(is_at_heading);
    ["Tab", "Enter", "O", "w", "l", "Enter"].into_iter().for_each(|key| person.presses(key));
    person.finds("td >> text=Owl");
    person.waits_until(is_at_heading);
}
