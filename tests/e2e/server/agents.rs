use civetta_test_support::{Api, Reply, ScriptedModel, Served};
use serde_json::{Value, json};

use super::site;
use crate::workspace;

fn start(api: &Api, session: &str, mut request: Value) -> String {
    request["session_id"] = session.trim_start_matches("/sessions/").into();
    format!("/agents/{}", api.post("/agents/start", request).json()["agent_id"].as_str().unwrap())
}

#[test]
fn questions_and_approvals_are_answered_over_http() {
    let (workspace, site) = (workspace(), site());
    let model = ScriptedModel::playing([
        Reply::Actions(json!([{"type": "help", "reason": "Whose name?"}])),
        Reply::Actions(json!([{"type": "hover", "id": "@Send"}, {"type": "click", "id": "@Send"}])),
        Reply::done("sent"),
    ]);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let api = served.admin();
    let session = api.start(json!({}));
    let agent = start(&api, &session, json!({"task": "Send it", "url": site.url("/"), "approve": true}));
    let wait = || api.get(&format!("{agent}?wait_seconds=60")).json();
    let reply = |reply| api.post(&format!("{agent}/answer"), reply);

    assert_eq!(wait()["question"]["text"], "Whose name?");
    let second = json!({"task": "Meanwhile", "session_id": session.trim_start_matches("/sessions/")});
    assert!(api.post("/agents/start", second).refusal(422).contains("already running"));
    served.new_key(json!({"name": "stranger"})).post(&format!("{agent}/answer"), json!({})).refusal(404);
    reply(json!({"answer": "Ada's", "question": 1})).json();
    assert_eq!(wait()["question"]["submission"]["element"], "Send");
    reply(json!({"approve": true, "question": 1})).refusal(422);
    reply(json!({"approve": true, "question": 2})).json();

    let ended = wait();
    assert_eq!(
        (&ended["success"], &ended["answer"], &ended["model"]),
        (&json!(true), &json!("sent"), &json!("openai/scripted"))
    );
    assert!(model.asked()[1].news().contains("Ada's"));
    assert_eq!(ended["report"]["steps"][1]["actions"][0]["action"]["type"], "hover");
    // The agent's steps are the session's, and are recorded like any other.
    api.until(&format!("{session}/steps/2/picture"), |picture| picture.status == 200);

    let urls = api.get(&format!("{session}/debug")).json();
    let logs = urls["ws"]["logs"].as_str().unwrap().replace(&session, &agent);
    let last: Value = serde_json::from_slice(served.listen(&logs, usize::MAX).unwrap().last().unwrap()).unwrap();
    assert_eq!((&last["status"], &last["agent"]["answer"]), (&json!("agent_stop"), &json!("sent")));
}

#[test]
fn an_agent_keeps_its_session_awake_and_ends_with_it() {
    let workspace = workspace();
    let model = ScriptedModel::new(|_| Reply::Hang);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let api = served.admin();
    let session = api.start(json!({"idle_timeout_minutes": 0.05}));
    let agent = start(&api, &session, json!({"task": "Think"}));
    assert_eq!(api.get(&format!("{agent}?wait_seconds=5")).json()["status"], "active");
    assert_eq!(api.delete(&format!("{session}/stop")).json()["close_reason"], "manual");
    assert_eq!(api.get(&agent).json()["report"]["ending"], "cancelled");

    let browsing_only = served.new_key(json!({"name": "k", "scopes": ["sessions"]}));
    let scrape = format!("{}/page/scrape", browsing_only.start(json!({})));
    assert!(browsing_only.post(&scrape, json!({"instructions": "all"})).refusal(403).contains("`agents`"));
    let owners = served.new_key(json!({"name": "k", "owner": "local", "scopes": ["sessions"]}));
    let urls = owners.get(&format!("{}/debug", api.start(json!({})))).json();
    let logs = urls["ws"]["logs"].as_str().unwrap().split_once("/sessions/").unwrap();
    let token = logs.1.split_once('?').unwrap().1;
    assert_eq!(served.listen(&format!("{}{agent}/debug/logs?{token}", logs.0), 0), Err(403));
}

#[test]
fn a_plugin_calls_the_model_only_for_a_key_that_may() {
    let workspace = workspace();
    crate::plugins::guests::install(&workspace, "tests/guests/probe");
    workspace.run(["plugin", "grant", "probe", "--model-tokens", "300"]).success();
    let model = ScriptedModel::new(|_| Reply::Text("Athene noctua".into()));
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let (session, ask) = (served.admin().start(json!({})), json!({"type": "probe__ask", "amount": 1}));
    let browsing_only = served.new_key(json!({"name": "k", "owner": "local", "scopes": ["sessions"]}));
    let refusal = browsing_only.execute(&session, ask.clone()).to_string();
    assert!(refusal.contains("may not use the host's model") && model.asked().is_empty(), "{refusal}");
    assert!(served.admin().execute(&session, ask).to_string().contains("Athene noctua"));
}
