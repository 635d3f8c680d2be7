use serde_json::json;

use super::site;
use crate::plugins::guests;
use crate::workspace;

#[test]
fn bad_requests_say_what_is_wrong() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let api = served.admin();
    for (body, words) in [
        (json!({"viewport_widht": 900}), "did you mean `viewport_width`"),
        (json!({"viewport_width": 900}), "together"),
        (json!({"idle_timeout_minutes": -1}), "idle_timeout_minutes"),
        (json!({"profile": {"id": "p", "presist": true}}), "presist"),
        (json!({"proxies": [{"type": "notte"}]}), "not offered here"),
        (json!({"auth_ids": ["one"]}), "not offered here"),
        (json!([]), "object"),
    ] {
        let refusal = api.post("/sessions/start", body).refusal(422);
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(api.send("POST", "/sessions/start", "{").refusal(400).contains("not JSON"));
    assert!(api.get("/sessions?only_activ=False").refusal(422).contains("only_active"));
    assert!(api.get("/usage").refusal(501).contains("not offered here"));
    api.get("/nowhere").refusal(404);
    api.get("/sessions/start/page/observe").refusal(405);
    assert_eq!(api.get("/sessions/?only_active=False&include_system=True").json()["items"], json!([]));
    assert_eq!(api.send("POST", "/vaults/create", "\u{feff}{\"name\": \"é\"}\r\n").json()["name"], "é");

    let execute = format!("{}/page/execute", api.start(json!({})));
    assert!(api.post(&execute, json!({"type": "clik", "id": "B1"})).refusal(422).contains("did you mean `click`"));
    assert!(api.post(&execute, json!({"type": "goto", "link": "x"})).refusal(422).contains("`link`"));
}

#[test]
fn an_observation_has_a_picture_unless_the_caller_opts_out() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({}));
    api.goto(&session, &site.url("/"));
    let observe = |request| api.post(&format!("{session}/page/observe"), request).json();
    assert!(observe(json!({}))["screenshot"]["raw"].as_str().unwrap().starts_with("/9j/"));
    assert_eq!(observe(json!({"screenshot": false}))["screenshot"]["raw"], "");
    assert!(api.post(&format!("{session}/page/screenshot"), json!({"png": true})).body.starts_with(b"\x89PNG"));
}

#[test]
fn a_scrape_needs_no_session() {
    let (workspace, site) = (workspace(), site());
    site.add("/logo", "<h1>Logo</h1><img src=/logo.svg alt='An owl' width=99 height=99>");
    let served = workspace.serve(&[]);
    let api = served.admin();
    let scrape = |request| api.post("/scrape", request);
    assert_eq!(
        scrape(json!({"url": site.url("/logo"), "proxies": true})).json()["markdown"].as_str().unwrap().trim(),
        "# Logo"
    );
    let images = scrape(json!({"url": site.url("/logo"), "only_images": true})).json()["images"].clone();
    assert_eq!(images, json!([{"url": site.url("/logo.svg"), "description": "An owl"}]));
    scrape(json!({"url": site.url("/"), "selector": "table"})).refusal(422);
    assert!(scrape(json!({"url": site.url("/"), "instructions": "the title"})).refusal(424).contains("model"));
    assert_eq!(api.get("/sessions").json()["items"], json!([]));
}

#[test]
fn a_plugin_is_installed_and_its_tool_runs_as_any_action() {
    let (workspace, site) = (workspace(), site());
    site.add("/table", "<table><tr><th>Owl<th>Span<tr><td>Barn<td>90</table>");
    let served = workspace.serve(&[]);
    let (admin, user) = (served.admin(), served.new_key(json!({"name": "user"})));
    let source = guests::built("plugins/table-export");
    let tools = || {
        let all = user.get("/actions").json()["items"].as_array().unwrap().clone();
        all.into_iter().filter(|action| action["plugin"] == "table-export").collect::<Vec<_>>()
    };
    assert_eq!(admin.post("/plugins", json!({"source": source})).json()["installed"], false);
    assert!(tools().is_empty());
    assert_eq!(admin.post("/plugins", json!({"source": source, "accept": true})).json()["installed"], true);
    let tool = tools().remove(0);
    assert_eq!(tool["schema"]["type"], "object");

    let session = user.start(json!({}));
    user.goto(&session, &site.url("/table"));
    let result = user.execute(&session, json!({"type": tool["name"]}));
    assert!(result["success"] == true && result["data"]["markdown"].as_str().unwrap().contains("Owl"), "{result}");
    assert!(!admin.get("/plugins/table-export/audit").json()["items"].as_array().unwrap().is_empty());
    admin.send("PATCH", "/plugins/table-export", json!({"enabled": false}).to_string()).json();
    assert!(tools().is_empty());
    admin.delete("/plugins/table-export").json();
    assert_eq!(admin.get("/plugins").json()["items"], json!([]));
}
