//! Any node answers any request.

use civetta_test_support::{Reply, ScriptedModel, Served, Services, Site, Wire};
use serde_json::{Value, json};

use super::{Node, path};
use crate::server::sdk::{NEWER_FILES, OLDER_FILES, pytest_against, script};
use crate::workflow::functions::{deploy, upload};

#[test]
#[ignore = "fleet"]
fn both_sdks_work_with_their_requests_spread_over_three_nodes() {
    let (services, model) = (Services::start(true), ScriptedModel::new(script));
    let fleet = services.new_fleet();
    let nodes = [(); 3].map(|()| Node::start_with(&fleet, &[], |command| model.serve(command)));
    let balancer = Wire::balancing(nodes.iter().map(Node::port).collect());
    let url = format!("http://127.0.0.1:{}", balancer.port);
    pytest_against(&url, "1.10.0", NEWER_FILES);
    pytest_against(&url, "1.9.7", OLDER_FILES);
    for node in &nodes {
        let metrics = node.admin().get("/metrics").text();
        assert!(
            metrics.contains("/page/execute\",status=\"200\"") && metrics.contains("sessions_ended_total{"),
            "{metrics}"
        );
    }
}

#[test]
#[ignore = "fleet"]
fn sessions_go_where_there_is_room_and_are_used_from_anywhere() {
    let (services, site) = (Services::start(true), Site::new(&[("/", "<h1>Desk</h1><button>Send</button>")]));
    let model = ScriptedModel::playing([
        Reply::Actions(json!([{"type": "help", "reason": "Which?"}])),
        Reply::done("that"),
        Reply::done("queued"),
    ]);
    let fleet = services.new_fleet();
    let flags = ["--max-sessions", "1", "--queue-seconds", "1"];
    let nodes = [(); 3].map(|()| Node::start_with(&fleet, &flags, |command| model.serve(command)));
    let (near, api) = (&nodes[0], nodes[0].admin());
    let [_, far, last] = [(); 3].map(|()| api.start(json!({})));
    assert!(api.post("/sessions/start", json!({})).refusal(529).contains("no node"));
    assert_eq!(near.workspace.run(["fleet", "nodes"]).success().lines().count(), 3);

    api.goto(&far, &site.url("/"));
    let listed = api.get("/sessions").json();
    assert_eq!(listed["items"][1]["url"], site.url("/"));
    let holders: std::collections::HashSet<_> =
        listed["items"].as_array().unwrap().iter().map(|it| it["node_id"].as_str().unwrap()).collect();
    assert_eq!(holders.len(), 3);
    near.new_key(json!({"name": "stranger"})).get(&far).refusal(404);
    let urls = api.get(&format!("{far}/debug")).json();
    for node in &nodes {
        let first = |url: &str| node.listen(url, 1).unwrap().remove(0);
        assert!(first(&node.here(&urls["ws"]["recording"])).starts_with(b"\xff\xd8"));
        assert!(String::from_utf8(first(&node.here(&urls["ws"]["logs"]))).unwrap().contains("goto"));
        let viewer = node.here(&urls["debug_url"]).replacen("http", "ws", 1).replace("/viewer?", "/viewer/socket?");
        assert!(node.listen(&viewer, 4).unwrap().iter().any(|message| message.starts_with(br#"{"type":"story""#)));
        assert!(
            node.converse(&node.here(&urls["ws"]["cdp"]), r#"{"id":1,"method":"Browser.getVersion"}"#)
                .contains("protocolVersion")
        );
    }

    let task = json!({"task": "Choose", "session_id": far.trim_start_matches("/sessions/"), "interactive": true, "validate": false});
    let agent = path("/agents", &api.post("/agents/start", task).json()["agent_id"]);
    api.until("/agents", |agents| agents.json()["items"][0]["question"]["text"] == "Which?");
    api.post(&format!("{agent}/answer"), json!({"answer": "That"})).json();
    assert_eq!(api.get(&format!("{agent}?wait_seconds=60")).json()["answer"], "that");

    // More than NATS takes in a message, and than a pipe has on its way.
    let content: Vec<u8> = (0..5_000_000u32).map(|index| (index % 251) as u8).collect();
    let file = path(&format!("{far}/files"), &upload(&api, &format!("{far}/files"), &content).json()["id"]);
    assert!(api.get(&file).body == content);

    // The first node stays full, so each of these runs on another.
    let queued =
        path("/agents", &api.post("/agents/start", json!({"task": "Later", "validate": false})).json()["agent_id"]);
    let batch = path("/scrape/batch", &api.post("/scrape/batch", json!({"urls": [site.url("/")]})).json()["batch_id"]);
    let function = deploy(&api, json!([{"type": "goto", "url": site.url("/")}]).to_string());
    api.delete(&format!("{last}/stop")).json();
    let events = api.post(&format!("{function}/runs/start"), json!({})).text();
    assert!(
        ["session_start", r#""log""#, r#"\"status\":\"closed\""#].iter().all(|part| events.contains(part)),
        "{events}"
    );
    api.until(&format!("{queued}?wait_seconds=60"), |agent| agent.json()["answer"] == "queued");
    api.until(&batch, |batch| {
        batch.json()["items"][0]["result"]["markdown"].as_str().is_some_and(|text| text.contains("# Desk"))
    });

    api.delete(&format!("{far}/stop")).json();
    let [near, others @ ..] = nodes;
    drop(others);
    assert!(near.admin().get(&file).body == content);
    let video = near.anyone().get(near.admin().get(&format!("{far}/replay")).json()["mp4_url"].as_str().unwrap());
    assert_eq!(&video.body[4..8], b"ftyp");
}

#[test]
#[ignore = "fleet"]
fn an_mcp_client_keeps_its_session_whichever_node_it_asks() {
    let (services, site) = (Services::start(true), Site::new(&[("/", "<h1>Desk</h1>")]));
    let fleet = services.new_fleet();
    let nodes = [(); 2].map(|()| Node::start(&fleet, &[]));
    let send = |node: &Served, headers: &[(&'static str, &str)], message: Value| {
        let api = node
            .admin()
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        headers.iter().fold(api, |api, (name, value)| api.header(name, value)).post("/mcp", message)
    };
    let (client, version) = (json!({"name": "test", "version": "1"}), "2026-07-28");
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let opened = send(&nodes[0], &[], json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}));
    let connection = [("mcp-session-id", opened.headers["mcp-session-id"].to_str().unwrap())];
    send(&nodes[1], &connection, json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    for is_stateless in [false, true] {
        let call = |node: &Served, name: &str, arguments: Value| {
            let mut message = json!({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
            if !is_stateless {
                return send(node, &connection, message).text();
            }
            message["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientInfo": client,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            send(node, &[("mcp-protocol-version", version), ("mcp-method", "tools/call"), ("mcp-name", name)], message)
                .text()
        };
        call(&nodes[1], "execute", json!({"action": {"type": "goto", "url": site.url("/")}}));
        let seen = call(&nodes[0], "observe", json!({}));
        assert!(seen.contains("# Desk"), "{seen}");
    }
}
