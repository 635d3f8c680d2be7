//! Where the documents of DevTools and MCP say something that is easy to miss.

use std::io::Write;

use axum::extract::ws::{WebSocket, WebSocketUpgrade};

use super::*;

#[test]
fn a_websocket_message_counts_as_a_submission() {
    let listen = async |socket: WebSocketUpgrade| {
        socket.on_upgrade(async |mut own: WebSocket| while own.recv().await.is_some() {})
    };
    let bench = Bench::with(axum::Router::new().route("/socket", axum::routing::get(listen)));
    let served = bench.serve();
    let api = api(&served);
    let session = bench.session(&api);
    for code in [
        "window.socket = new WebSocket('/socket'); await new Promise(done => socket.onopen = done)",
        "socket.send('pay'); await fetch('/?delay=200')",
    ] {
        assert_eq!(api.execute(&session, json!({"type": "evaluate_js", "code": code}))["success"], true);
    }
    let steps = &api.get(&format!("{session}/history")).json()["steps"];
    assert_eq!([1, 2].map(|step| &steps[step]["trace"]["submitted"]), [false, true]);
}

#[test]
fn mcp_tells_a_bad_request_from_a_tools_failure() {
    let workspace = crate::workspace();
    let mut client = workspace.mcp(&[]);
    assert_eq!(client.request("tools/call", json!({"name": "absent"}))["error"]["code"], -32602);
    assert_eq!(client.request("tools/list", json!({"cursor": "absent"}))["error"]["code"], -32602);
    assert_eq!(client.request("absent/method", json!({}))["error"]["code"], -32601);
    let misfit = client.request("tools/call", json!({"name": "observe", "arguments": {"absent": 1}}));
    assert_eq!(misfit["result"]["isError"], true);
    client.server().stdin.as_mut().unwrap().write_all(b"{not JSON\n\xff\xfe\n").unwrap();
    assert_eq!(client.request("ping", json!({}))["result"], json!({}));
}
