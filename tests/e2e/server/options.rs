use civetta_test_support::Site;
use serde_json::json;

use super::site;
use crate::workspace;

#[test]
fn proxies_are_the_operators_unless_the_caller_says_otherwise() {
    // A web server takes a request for a proxy as one for itself, which shows who was asked.
    let (workspace, [operators, callers, direct]) = (workspace(), [(); 3].map(|()| site()));
    let served = workspace.serve(&["--proxy", &operators.url("")]);
    let api = served.new_key(json!({"name": "user"}));
    let own = json!([{"type": "external", "server": callers.url(""), "username": "ann", "password": "x"}]);
    for (proxies, is_in_force, asked) in
        [(json!(true), true, &operators), (own, true, &callers), (json!(false), false, &direct)]
    {
        let session = api.start(json!({"proxies": proxies, "solve_captchas": true}));
        let info = api.get(&session).json();
        assert_eq!((&info["proxies"], &info["solve_captchas"]), (&json!(is_in_force), &json!(false)));
        assert!(asked.requests().iter().all(|request| !request.path.contains("mark")));
        api.goto(&session, &direct.url("/?mark"));
        assert!(asked.requests().iter().any(|request| request.path.contains("mark")));
    }
    assert!(callers.requests()[0].headers.contains_key("proxy-authorization"));
    let bypassing = json!([{"type": "external", "server": callers.url(""), "bypass": "localhost"}]);
    api.post("/sessions/start", json!({"proxies": bypassing})).refusal(403);
}

#[test]
fn emulation_reaches_the_site() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "")]));
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({"user_agent": "Owl/1", "locale": "fr-CA", "extra_http_headers": {"x-team": "qa"}}));
    api.goto(&session, &site.url("/"));
    let headers = &site.requests()[0].headers;
    assert!(headers["user-agent"] == "Owl/1" && headers["x-team"] == "qa");
    assert!(headers["accept-language"].to_str().unwrap().starts_with("fr-CA"));
}

#[test]
fn a_session_takes_only_what_its_key_may_use() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    served.admin().post("/vaults/create", json!({"name": "mine"})).json();
    let start = |key| served.new_key(key).post("/sessions/start", json!({"vault_id": "mine"}));
    start(json!({"name": "stranger"})).refusal(404);
    start(json!({"name": "narrow", "owner": "local", "scopes": ["sessions"]})).refusal(403);
    start(json!({"name": "own", "owner": "local"})).json();
}

#[test]
fn a_profile_that_cannot_be_written_back_is_an_error() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let api = served.admin();
    api.post("/profiles/create", json!({"name": "gone"})).json();
    let session = api.start(json!({"profile": {"id": "gone", "persist": true}}));
    api.delete("/profiles/gone").json();
    assert!(api.delete(&format!("{session}/stop")).refusal(409).contains("not saved"));
    assert_eq!(api.get(&session).json()["status"], "error");
}
