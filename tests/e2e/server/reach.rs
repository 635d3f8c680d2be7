//! Only loopback stand-ins are used here. The other kinds of address have pure tests beside the rule.

use civetta_test_support::{Api, Site};
use serde_json::{Value, json};

use super::site;
use crate::workspace;

fn goto(api: &Api, session: &str, url: &str) -> Value {
    api.execute(session, json!({"type": "goto", "url": url}))["error"].clone()
}

#[test]
fn a_session_reaches_a_local_app_but_not_its_own_server_or_files() {
    let (workspace, site) = (workspace(), site());
    let secret = workspace.write("notes.txt", "the operator's");
    let served = workspace.serve(&[]);
    let (api, health) = (served.admin(), format!("{}/health", served.url));
    let session = api.start(json!({}));
    for url in [&health, &health.replace("127.0.0.1", "localhost"), &site.url(&format!("/redirect?to={health}"))] {
        let error = goto(&api, &session, url);
        assert!(error["message"].as_str().unwrap().contains("this server itself"), "{error}");
    }
    assert_eq!(goto(&api, &session, &format!("file://{}", secret.display()))["code"], "origin-denied");
    assert!(!served.log().contains("/health"));

    site.add("/upload", "<input type=file>");
    api.goto(&session, &site.url("/upload"));
    let upload = api.execute(&session, json!({"type": "upload_file", "selector": "input", "file_path": "notes.txt"}));
    assert_eq!(upload["error"]["code"], "not-found");
}

#[test]
fn private_addresses_are_refused_unless_the_server_may_reach_them() {
    let (workspace, site) = (workspace(), Site::new(&[]));
    let served = workspace.serve(&["--public-url", "https://browse.example"]);
    let api = served.admin();
    let session = api.start(json!({}));
    for url in [site.url("/"), site.other("/")] {
        assert!(goto(&api, &session, &url)["message"].as_str().unwrap().contains("--private-addresses allow"));
    }
    api.post("/scrape", json!({"url": site.url("/")})).refusal(403);
    api.post("/sessions/start", json!({"proxies": [{"type": "external", "server": site.url("")}]})).refusal(403);
    assert!(site.requests().is_empty());
    assert!(api.get(&session).json()["viewer_url"].as_str().unwrap().starts_with("https://browse.example/sessions/"));
}

#[test]
fn the_rule_also_holds_for_what_a_page_asks_for_by_itself() {
    let (workspace, site) = (workspace(), site());
    let fetch = |url: &str| json!({"type": "evaluate_js", "code": format!("fetch('{url}', {{mode: 'no-cors'}}).then(() => 'reached', () => 'refused')")});
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({}));
    api.goto(&session, &site.url("/"));
    assert_eq!(api.execute(&session, fetch(&site.other("/")))["outcome"]["data"], "reached");
    assert_eq!(api.execute(&session, fetch(&format!("{}/health", served.url)))["outcome"]["data"], "refused");
    assert!(!served.log().contains("/health"));

    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let error = goto(&api, &session, &format!("http://{}", closed.local_addr().unwrap()));
    assert!(error["message"].as_str().unwrap().contains("connection refused"), "{error}");
}
