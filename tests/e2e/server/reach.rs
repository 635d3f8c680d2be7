//! Only loopback stand-ins are used here. The other kinds of address have pure tests beside the rule.

use civetta_test_support::{Api, Site};
use serde_json::{Value, json};

use super::site;
use crate::workspace;

fn goto(api: &Api, session: &str, url: &str) -> Value {
    api.execute(session, json!({"type": "goto", "url": url}))["error"].clone()
}

fn fetch(url: &str) -> Value {
    let code = format!("fetch('{url}', {{mode: 'no-cors'}}).then(() => 'reached', () => 'refused')");
    json!({"type": "evaluate_js", "code": code})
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

#[test]
fn a_proxy_is_no_way_round_the_rule() {
    // A web server takes a request for a proxy as one for itself, which shows what the proxy was asked for.
    let (workspace, [site, proxy]) = (workspace(), [(); 2].map(|()| site()));
    let served = workspace.serve(&["--proxy", &proxy.url("")]);
    let api = served.new_key(json!({"name": "user"}));
    for proxies in [json!(true), json!([{"type": "external", "server": proxy.url("")}])] {
        let session = api.start(json!({"proxies": proxies}));
        api.goto(&session, &site.url("/"));
        assert_eq!(api.execute(&session, fetch(&site.other("/")))["outcome"]["data"], "reached");
        assert_eq!(api.execute(&session, fetch(&format!("{}/health", served.url)))["outcome"]["data"], "refused");
    }
    assert!(proxy.requests().iter().all(|request| !request.path.contains("health")));
}

#[test]
fn only_the_admin_uses_a_browser_that_was_attached_to() {
    let workspace = workspace();
    let served = workspace.serve(&["--cdp-url", &site().url("")]);
    let refusal = served.new_key(json!({"name": "user"})).post("/sessions/start", json!({})).refusal(403);
    assert!(refusal.contains("cannot be checked"), "{refusal}");
}

#[test]
fn webrtc_sends_no_udp() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let (api, stun) = (served.admin(), std::net::UdpSocket::bind("127.0.0.1:0").unwrap());
    stun.set_nonblocking(true).unwrap();
    let gather = |options: Value, until: &str| {
        let code = format!(
            "window.peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{}'}}]}}); peer.createDataChannel('a');
            await peer.setLocalDescription();
            while (peer.iceGatheringState !== '{until}') await new Promise((done) => setTimeout(done, 20))",
            stun.local_addr().unwrap()
        );
        let session = api.start(options);
        api.goto(&session, &site.url("/"));
        assert_eq!(
            api.execute(&session, json!({"type": "evaluate_js", "code": code, "timeout": 60_000}))["success"],
            true
        );
    };
    gather(json!({}), "complete");
    assert!(stun.recv(&mut [0; 512]).is_err());
    // The stand-in does hear a browser that is free to send.
    let free = ["--webrtc-ip-handling-policy=default", "--force-webrtc-ip-handling-policy=default"];
    gather(json!({"chrome_args": free}), "gathering");
    api.until("/health", |_| stun.recv(&mut [0; 512]).is_ok());
}
