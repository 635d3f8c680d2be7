//! Budgets, pictures, script and logs.

use base64::Engine;
use serde_json::{Value, json};

use super::{Visit, has, lacks};

fn long_page() -> String {
    (0..300)
        .map(|n| {
            format!(
                "<h2>Part {n}</h2><p>{}marker{n}x <a href=#{n}>link {n}</a></p>",
                "Some words to fill the line. ".repeat(8)
            )
        })
        .collect()
}

#[test]
fn a_long_page_is_folded_around_the_viewport() {
    let mut visit = Visit::new();
    visit.open(&long_page());
    visit.act("hover", json!({"selector": "text='link 200'"})).unwrap();
    let folded = visit.mcp.call("observe", json!({})).unwrap();
    has(&folded, &["marker200x", "marker202x", "lines folded (cursor=0)", "… ## Part "]);
    lacks(&folded, &["marker0x"]);
    assert!(folded.len() < 8000 * 4, "{}", folded.len());
    has(
        visit.mcp.call("observe", json!({"cursor": 0, "max_tokens": 200})).unwrap(),
        &["marker0x", "lines folded (cursor="],
    );
    has(visit.mcp.call("observe", json!({"search": "MARKER7X link"})).unwrap(), &["marker7x\nL8 link 7"]);

    let (mut cursor, mut whole) = (0, String::new());
    loop {
        let part = visit.mcp.call("scrape", json!({"cursor": cursor})).unwrap();
        whole += &part;
        let Some((_, next)) = part.rsplit_once("more bytes (cursor=") else { break };
        cursor = next.trim_end_matches(')').parse().unwrap();
    }
    assert!(cursor > 0);
    assert_eq!(whole.matches("marker").count(), 300);
}

/// Its bytes, width and height.
fn picture(visit: &mut Visit, mut options: Value) -> (Vec<u8>, u32, u32) {
    options["png"] = true.into();
    let reply = visit.mcp.request("tools/call", json!({"name": "screenshot", "arguments": options}));
    let data = reply["result"]["content"][0]["data"].as_str().unwrap_or_else(|| panic!("{reply}"));
    let bytes = base64::engine::general_purpose::STANDARD.decode(data).unwrap();
    let side = |at: usize| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap());
    let (width, height) = (side(16), side(20));
    (bytes, width, height)
}

#[test]
fn pictures_show_the_viewport_the_page_or_an_element() {
    let mut visit = Visit::with(civetta_test_support::Site::new(&[]), &["--viewport", "800x600"]);
    let page = visit.open("<style>html{scrollbar-width:none}body{margin:0}</style><button>Top</button><div style='height:2000px'></div><button style='width:90px;height:30px'>Low</button>");
    let (plain, width, height) = picture(&mut visit, json!({}));
    assert_eq!((width, height), (800, 600));
    assert!(picture(&mut visit, json!({"draw_ids": true})).0 != plain);
    assert!(picture(&mut visit, json!({})).0 == plain);
    assert_eq!(visit.see(), page);
    assert!(picture(&mut visit, json!({"full_page": true})).2 > 2000);
    let (_, width, height) = picture(&mut visit, json!({"id": "B2"}));
    assert_eq!((width, height), (90, 30));
}

#[test]
fn script_is_run_in_any_of_its_forms() {
    let mut visit = Visit::new();
    visit.open("<script>const own = 20</script>");
    for (code, value) in [
        ("own + 1", "21"),
        ("const x = own; return x + 2", "22"),
        ("() => ({a: [own]})", r#"{"a":[20]}"#),
        ("await new Promise(done => setTimeout(done, 5, 'late'))", "late"),
        ("{a: 1}", r#"{"a":1}"#),
        ("const y = 1; y", "1"),
        ("const y = 2; y", "2"),
        ("undefined", "null"),
    ] {
        assert_eq!(visit.value(code), value, "{code}");
    }
    has(
        visit.act("evaluate_js", json!({"code": "missing.call()"})).unwrap_err(),
        &["script-failed", "missing is not defined"],
    );
    has(visit.act("evaluate_js", json!({"code": "for (;;);", "timeout": 300})).unwrap_err(), &["timeout"]);
    assert_eq!(visit.value("own"), "20");
}

#[test]
fn the_console_and_the_network_can_be_read() {
    let mut visit = Visit::new();
    visit.open("<script>console.warn('low', 3); fetch('/absent?q=1'); null.x</script>");
    has(visit.act("read_console", json!({})).unwrap(), &["warning: low 3", "exception: TypeError"]);
    let requests = visit.act("read_network", json!({"search": "absent"})).unwrap();
    has(&requests, &["the latest 1 of 1", "/absent?q=1 fetch 404"]);
}
