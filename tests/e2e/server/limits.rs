use std::thread::scope;

use serde_json::json;
use std::io::{BufRead, BufReader, Write};

use super::site;
use crate::workspace;

#[test]
fn sessions_end_when_idle_or_too_old_but_not_while_in_use() {
    let workspace = workspace();
    let served = workspace.serve(&["--no-recording"]);
    let api = served.admin();
    let idle = api.start(json!({"idle_timeout_minutes": 0.05}));
    assert_eq!(api.execute(&idle, json!({"type": "wait", "time_ms": 4500}))["success"], true);
    let old = api.start(json!({"max_duration_minutes": 0.02}));

    for (session, reason, option) in
        [(&idle, "idle_timeout", "idle_timeout_minutes"), (&old, "max_duration", "max_duration_minutes")]
    {
        let ended = api.until(session, |answer| answer.json()["status"] != "active").json();
        assert_eq!((&ended["status"], &ended["close_reason"]), (&json!("timed_out"), &json!(reason)));
        assert!(api.post(&format!("{session}/page/observe"), json!({})).refusal(410).contains(option));
        assert_eq!(api.delete(&format!("{session}/stop")).json()["status"], "closed");
    }
    assert!(api.get(&idle).json()["duration"].as_f64().unwrap() >= 7.5);
}

#[test]
fn a_session_does_one_thing_at_a_time() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({}));
    api.goto(&session, &site.url("/"));
    let code = "const seen = window.count ?? 0; await new Promise(done => setTimeout(done, 100)); return window.count = seen + 1";
    let count =
        || api.execute(&session, json!({"type": "evaluate_js", "code": code}))["outcome"]["data"].as_u64().unwrap();
    let mut counts = scope(|scope| [(); 4].map(|()| scope.spawn(count)).map(|thread| thread.join().unwrap()));
    counts.sort_unstable();
    assert_eq!(counts, [1, 2, 3, 4]);
}

#[test]
fn past_the_cap_a_start_waits_and_then_gets_529() {
    let workspace = workspace();
    let served = workspace.serve(&["--max-sessions", "1", "--queue-seconds", "100"]);
    let api = served.admin();
    let first = api.start(json!({}));
    let mut answers = scope(|scope| {
        // One finds the queue full, and the other waits in it until there is room.
        let starts = [(); 2].map(|()| scope.spawn(|| api.post("/sessions/start", json!({}))));
        api.until("/metrics", |metrics| metrics.text().contains("civetta_sessions_refused_total 1"));
        api.delete(&format!("{first}/stop")).json();
        starts.map(|start| start.join().unwrap())
    });
    answers.sort_by_key(|answer| answer.status);
    assert_eq!(answers[0].json()["status"], "active");
    assert!(answers[1].refusal(529).contains("--max-sessions"));
    assert_eq!(answers[1].headers["retry-after"], "5");
}

#[test]
fn bodies_have_limits() {
    let workspace = workspace();
    let served = workspace.serve(&["--max-upload-mb", "1"]);
    let api = served.admin();
    let files = format!("{}/files", api.start(json!({})));
    let upload = |size: usize| {
        let form = format!(
            "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"../a.txt\"\r\n\r\n{}\r\n--b--\r\n",
            "x".repeat(size)
        );
        api.clone().header("content-type", "multipart/form-data; boundary=b").send("POST", &files, form)
    };
    assert_eq!(upload(1_000_000).json()["filename"], "a.txt");
    assert!(upload(1_100_000).refusal(413).contains("1 MiB"));
    assert_eq!(api.get(&files).json()["total"], 1);
    assert!(api.post("/vaults/create", json!({"name": "x".repeat(9 << 20)})).refusal(413).contains("8 MiB"));

    // Like Python's clients, this one reads nothing until it has sent everything.
    let mut client = std::net::TcpStream::connect(served.url.trim_start_matches("http://")).unwrap();
    let head = format!("POST /vaults/create HTTP/1.1\r\nHost: {}\r\n", client.peer_addr().unwrap());
    write!(client, "{head}Content-Length: {}\r\n\r\n{}", 20 << 20, "x".repeat(20 << 20)).unwrap();
    assert_eq!(BufReader::new(client).lines().next().unwrap().unwrap(), "HTTP/1.1 401 Unauthorized");
}

#[test]
fn a_warm_session_has_never_been_used() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&["--warm-sessions", "1"]);
    let api = served.admin();
    for _ in 0..2 {
        api.until("/metrics", |metrics| metrics.text().contains("civetta_sessions_warm 1"));
        let session = api.start(json!({}));
        api.goto(&session, &site.url("/"));
        let code = "const old = document.cookie; document.cookie = 'used=1'; return old";
        assert_eq!(api.execute(&session, json!({"type": "evaluate_js", "code": code}))["outcome"]["data"], "");
        api.delete(&format!("{session}/stop")).json();
    }
}
