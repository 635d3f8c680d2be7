//! Input past the limits of docs/limits.md. The host has a cap on its memory and its processor time.

use std::io::{Read, Write};

use civetta_test_support::{Mcp, Run};

use super::*;

/// The browser inherits the cap, but can lift it.
fn capped(bench: &Bench, command: &Command) -> Command {
    let script = format!(
        "#!/bin/sh\nulimit -S -d unlimited; ulimit -S -t unlimited\nexec '{}' \"$@\"",
        Workspace::browser().display()
    );
    let browser = bench.workspace.write("browser", script);
    std::fs::set_permissions(&browser, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let mut capped = after_shell("ulimit -S -d 524288; ulimit -S -t 30", command);
    capped.env("CIVETTA_CHROME", browser).env("TOKIO_WORKER_THREADS", "2");
    capped
}

fn host(bench: &Bench) -> Mcp {
    Mcp::start(capped(bench, &bench.workspace.command(["mcp"])))
}

/// Builds a page with `script`, which must be refused, while the session goes on.
fn page_is_refused(script: &str, cause: &str) {
    let bench = Bench::new();
    let mut host = host(&bench);
    host.goto(&bench.site.url("/"));
    let action = json!({"type": "evaluate_js", "code": format!("{script}; return"), "timeout": 100_000});
    host.call("execute", json!({"action": action, "observe": false})).unwrap();
    for tool in ["observe", "scrape"] {
        let error = host.call(tool, json!({})).unwrap_err();
        assert_has(&error, "limit-exceeded");
        assert_has(&error, cause);
    }
    assert_has(&host.goto(&bench.site.url("/")), "# Fine");
}

fn nested(depth: usize) -> String {
    format!(
        "let at = document.body; for (let n = 0; n < {depth}; n++) at = at.appendChild(document.createElement('div')); at.append('Deep')"
    )
}

#[test]
fn a_page_may_nest_600_deep() {
    page_is_refused(&nested(601), "more than 600 deep");
    let bench = Bench::new();
    let mut host = host(&bench);
    host.goto(&bench.site.url("/"));
    assert_has(&host.execute(json!({"type": "evaluate_js", "code": nested(595)})).unwrap(), "+ Deep");
    assert_has(&host.call("scrape", json!({})).unwrap(), "Deep");
}

#[test]
#[ignore = "slow"]
fn a_page_may_have_two_million_nodes() {
    // Hidden, to spare the browser laying them out.
    let script = "document.body.innerHTML = `<p hidden>${'<i></i>'.repeat(1000)}</p>`.repeat(2100)";
    page_is_refused(script, "2000000 nodes");
}

#[test]
#[ignore = "slow"]
fn a_page_may_give_128_mib() {
    let bench = Bench::new();
    let mut host = host(&bench);
    host.goto(&bench.site.url("/"));
    let action = json!({"type": "evaluate_js", "code": "'x'.repeat(140e6)", "timeout": 100_000});
    assert_has(&host.execute(action).unwrap_err(), "more than the limit of 128 MiB");
    assert_has(&host.observe(), "# Fine");
}

#[test]
fn files_have_limits() {
    let bench = Bench::new();
    let run = |words: &[&str]| capped(&bench, &bench.workspace.command(words));
    for mut command in
        [run(&["scrape", "--list", "/dev/zero"]), run(&["scrape", "a", "--response-format", "/dev/zero"])]
    {
        assert_has(&Run::of(&mut command).failure(), "/dev/zero is over 64 MiB");
    }
    assert_has(&Run::of(run(&["actions"]).env("CIVETTA_CONFIG", "/dev/zero")).failure(), "is over 64 MiB");
    let deep = bench.workspace.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    assert_has(&Run::of(run(&["actions"]).env("CIVETTA_CONFIG", deep)).failure(), "recurs");

    std::fs::File::create(bench.workspace.folder().join("huge")).unwrap().set_len(3 << 30).unwrap();
    let mut host = host(&bench);
    host.goto(&bench.site.url("/"));
    let upload = json!({"type": "upload_file", "selector": "input", "file_path": "huge"});
    assert_has(&host.execute(upload).unwrap_err(), "larger than the limit of 2 GiB");
}

#[test]
fn manifests_and_workflows_have_limits() {
    let bench = Bench::new();
    let refusal = |words: &[&str]| Run::of(&mut capped(&bench, &bench.workspace.command(words))).failure();
    bench.workspace.write("p/plugin.wasm", wasm_encoder::Component::new().finish());
    bench.workspace.write("p/plugin.toml", format!("name = 'a'\nversion = '1.0.0'\n#{}", "x".repeat(64 << 10)));
    assert_has(&refusal(&["plugin", "inspect", "p"]), "it is over 64 KiB");
    bench.workspace.write("long.json", format!("[]{}", " ".repeat(8 << 20)));
    assert_has(&refusal(&["workflow", "run", "long.json"]), "long.json is over 8 MiB");
}

#[test]
fn bodies_and_schemas_have_limits() {
    let bench = Bench::new();
    let served = Served::start(&mut capped(&bench, &bench.workspace.serve_command(&[])));
    let api = api(&served);
    assert_has(&api.send("POST", "/sessions/start", "[".repeat(1 << 20)).refusal(400), "less than 128 deep");

    for (path, megabytes) in [("/sessions/start", 8), ("/mcp", 4)] {
        let mut stream = std::net::TcpStream::connect(served.url.trim_start_matches("http://")).unwrap();
        let head = format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n", Served::KEY);
        let kinds = "content-type: application/json\r\naccept: application/json, text/event-stream\r\n";
        // One byte too many, of a body that does not say how long it is.
        let size = (megabytes << 20) + 1;
        write!(stream, "{head}{kinds}transfer-encoding: chunked\r\n\r\nffffffff\r\n{}", " ".repeat(size)).unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 413", "{path}");
    }

    let reference = |to: usize| json!({"$ref": format!("#/$defs/{to}")});
    let doubling: Value =
        (0..30).map(|n| (n.to_string(), json!({"allOf": [reference(n + 1), reference(n + 1)]}))).collect();
    for (schema, cause) in [
        (json!({"type": "string", "description": "x".repeat(300_000)}), "the limit of 256 KiB"),
        ((0..70).fold(json!({}), |inner, _| json!({"items": inner})), "nested more than 64 deep"),
        (json!({"anyOf": [{"$ref": "#"}]}), "go in a circle"),
        (json!({"$ref": "#/$defs/0", "$defs": doubling}), "more than 10000 subschemas"),
    ] {
        let request = json!({"url": bench.site.url("/"), "response_format": schema});
        assert_has(&api.post("/scrape", request).refusal(422), cause);
    }
    let vault = api.post("/vaults/create", json!({"name": "own"})).json();
    let secret = format!("/vaults/{}/secrets/long", vault["vault_id"].as_str().unwrap());
    assert_has(&api.post(&secret, json!({"value": "x".repeat((16 << 10) + 1)})).refusal(422), "is over 16 KiB");
    api.get("/health").json();
}

#[test]
fn a_devtools_command_has_a_limit() {
    let bench = Bench::new();
    let served = Served::start(&mut capped(&bench, &bench.workspace.serve_command(&[])));
    let api = api(&served);
    let session = bench.session(&api);
    let url = api.get(&format!("{session}/debug")).json()["ws"]["cdp"].as_str().unwrap().to_owned();
    let (mut socket, _) = tokio_tungstenite::tungstenite::connect(url).unwrap();
    // Only the head of a text frame: its kind, its length and its mask.
    let head = [&[0x81, 0xff][..], &((96u64 << 20) + 1).to_be_bytes(), &[0; 4]].concat();
    socket.get_mut().write_all(&head).unwrap();
    assert_has(socket.read().unwrap().to_text().unwrap(), "at most 96 MiB");
    bench.still_works(&api, &session);
}

#[test]
#[ignore = "slow"]
fn an_mcp_message_has_a_limit() {
    let bench = Bench::new();
    let mut host = host(&bench);
    let huge = host.request("tools/call", json!({"name": "observe", "arguments": {"search": "x".repeat(17 << 20)}}));
    assert_eq!(huge["error"]["code"], -32600, "{huge}");
    assert_eq!(host.call("list_sessions", json!({})).unwrap(), "[]");
}
