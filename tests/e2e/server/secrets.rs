//! A vault on a server.

use civetta_test_support::{Api, Run, Served, Site};
use serde_json::json;

use super::recording::picture_of;
use crate::workspace;

const SEED: &str = "JBSWY3DPEHPK3PXPJBSWY3DP";

fn login_site() -> Site {
    Site::new(&[("/", "<input id=password type=password>"), ("/key", &format!("<p id=key>{SEED}</p>"))])
}

fn set_login(api: &Api, site: &str, username: &str) {
    let credentials = json!({"username": username, "password": "open sesame"});
    api.post("/vaults/v/credentials", json!({"url": site, "credentials": credentials})).json();
}

fn make_vault(api: &Api) {
    api.post("/vaults/create", json!({"name": "v"})).json();
    set_login(api, "127.0.0.1", "ada");
}

#[test]
fn only_the_admin_runs_script_beside_a_secret() {
    let (workspace, site) = (workspace(), login_site());
    let served = workspace.serve(&[]);
    let (admin, user) = (served.admin(), served.new_key(json!({"name": "user", "owner": "local"})));
    make_vault(&user);
    let script = json!({"type": "evaluate_js", "code": "[...password.value]"});
    let [own, admins] = [&user, &admin].map(|api| api.start(json!({"vault_id": "v"})));
    for session in [&own, &admins] {
        user.goto(session, &site.url("/"));
        user.execute(session, json!({"type": "fill", "selector": "#password", "value": "mycoolpassword"}));
        assert!(user.execute(session, script.clone()).to_string().contains("may not run script"));
    }
    assert_eq!(admin.execute(&admins, script)["success"], true);

    let page = |words: &[&str]| {
        let mut command = workspace.command(["page"].iter().chain(words));
        Run::of(command.args(["--server", &served.url]).env("CIVETTA_API_KEY", Served::KEY))
    };
    page(&["goto", &site.url("/"), "--vault", "v"]).success();
    page(&["fill", "I1", "mycoolpassword"]).success();
    assert!(page(&["evaluate_js", "password.value"]).failure().contains("may not run script"));

    for (line, flag) in [("no_script = true", "--no-script"), (r#"only_site = ["localhost"]"#, "--only-site")] {
        std::fs::write(workspace.home().join("config.toml"), format!("[browser]\n{line}")).unwrap();
        assert!(page(&["reload", "--session", "other"]).failure().contains(&format!("{flag} cannot")));
    }
}

#[test]
fn pictures_of_a_totp_key_go_when_it_is_saved() {
    let (workspace, site) = (workspace(), login_site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    make_vault(&api);
    let session = api.start(json!({"vault_id": "v"}));
    for (step, path) in ["/", "/?again", "/key"].into_iter().enumerate() {
        api.goto(&session, &site.url(path));
        assert_eq!(picture_of(&api, &session, step).0, step);
    }
    assert_eq!(api.execute(&session, json!({"type": "totp_save", "selector": "#key"}))["success"], true);
    api.delete(&format!("{session}/stop")).json();
    assert_eq!([0, 2].map(|step| picture_of(&api, &session, step).0), [0, 3]);
}

#[test]
fn setting_or_removing_a_login_spares_the_others() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let api = served.admin();
    make_vault(&api);
    let reveal =
        |account: &str| workspace.run(["vault", "reveal", "login", "shop.example", "--vault", "v", "--user", account]);
    set_login(&api, "shop.example", "old");
    set_login(&api, "shop.example", "ann");
    reveal("old").failure();
    let credentials = json!({"url": "shop.example", "credentials": {"username": "bob", "password": "hunter22"}});
    api.post("/vaults/v/logins", json!({"logins": [credentials]})).json();
    set_login(&api, "shop.example", "ann");
    api.delete("/vaults/v/credentials?url=https://typo.shop.example").refusal(404);
    reveal("ann").success();
    reveal("bob").success();
    api.delete("/vaults/v/credentials?url=https://shop.example/in").json();
    reveal("bob").failure();
}

#[test]
fn an_mcp_client_names_its_vault_in_the_url() {
    let (workspace, site) = (workspace(), login_site());
    let served = workspace.serve(&[]);
    make_vault(&served.admin());
    served.admin().post("/mcp?vault=typo", json!({})).refusal(404);
    let browsing_only = served.new_key(json!({"name": "k", "owner": "local", "scopes": ["sessions"]}));
    browsing_only.post("/mcp?vault=v", json!({})).refusal(403);

    let api = served.admin().header("accept", "application/json, text/event-stream");
    let api = api.header("content-type", "application/json");
    let ask = |api: &Api, method: &str, params| {
        api.post("/mcp?vault=v", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    };
    let client = json!({"name": "test", "version": "1"});
    let hello =
        ask(&api, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let api = api.header("mcp-session-id", hello.headers["mcp-session-id"].to_str().unwrap());
    api.post("/mcp?vault=v", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    assert!(ask(&api, "tools/list", json!({})).text().contains("totp_save"));
    let execute = |action| ask(&api, "tools/call", json!({"name": "execute", "arguments": {"action": action}})).text();
    execute(json!({"type": "goto", "url": site.url("/key")}));
    let saved = execute(json!({"type": "totp_save", "selector": "#key"}));
    assert!(saved.contains("saved the key"), "{saved}");
}
