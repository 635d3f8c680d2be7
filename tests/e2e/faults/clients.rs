//! A client that goes away.

use std::io::Write;
use std::net::TcpStream;

use super::*;

/// Sends a request that claims `missing` more bytes than it has.
fn begin(served: &Served, path: &str, kind: &str, body: &str, missing: usize) -> TcpStream {
    let mut stream = TcpStream::connect(served.url.trim_start_matches("http://")).unwrap();
    let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}", Served::KEY);
    write!(stream, "{head}\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\r\n{body}", body.len() + missing).unwrap();
    stream
}

#[test]
fn what_an_http_client_leaves_is_finished_or_undone() {
    let bench = Bench::new();
    let served = bench.serve();
    let (api, host) = (api(&served), served.process());
    let session = bench.session(&api);
    let descriptors = bench.descriptors(host).len();
    let was_asked_for = |path: &str| bench.site.requests().iter().any(|request| request.path.starts_with(path));

    let half = format!("--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\n{:50000}", "");
    drop(begin(&served, &format!("{session}/files"), "multipart/form-data; boundary=b", &half, 1000));
    bench.site.add("/slow", "Arrived");
    let action = json!({"type": "goto", "url": bench.site.url("/slow?delay=500")}).to_string();
    let acting = begin(&served, &format!("{session}/page/execute"), "application/json", &action, 0);
    let scrape = json!({"url": bench.site.url("/?delay=500")}).to_string();
    let scraping = begin(&served, "/scrape", "application/json", &scrape, 0);
    eventually(|| was_asked_for("/slow") && was_asked_for("/?delay"));
    drop((acting, scraping));

    assert_has(&observe(&api, &session), "Arrived");
    assert_eq!(api.get(&session).json()["steps"][1]["value"]["success"], true);
    assert_eq!(api.get(&format!("{session}/files")).json()["total"], 0);
    api.until("/metrics", |metrics| metrics.text().contains("civetta_sessions_active 1\n"));
    eventually(|| bench.descriptors(host).len() <= descriptors);
}

#[test]
fn an_mcp_client_that_leaves_in_mid_action_takes_the_host_with_it() {
    let bench = Bench::new();
    bench.site.add("/login", "<script>document.cookie = 'kept=1; max-age=999'</script>");
    let mut client = bench.workspace.mcp(&["--cookie-file", "cookies.json"]);
    client.goto(&bench.site.url("/login"));
    let processes = Process(client.server().id()).descendants();
    let action = json!({"type": "goto", "url": bench.site.url("/hang"), "timeout": 600_000});
    let call = json!({"name": "execute", "arguments": {"action": action}});
    bench.in_mid_action(
        || client.send(json!({"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": call})),
        || {},
    );
    drop(client.server().stdin.take());
    eventually(|| client.server().try_wait().unwrap().is_some());
    bench.nothing_is_left_of(&processes);
    assert_has(&std::fs::read_to_string(bench.workspace.folder().join("cookies.json")).unwrap(), "kept");
}
