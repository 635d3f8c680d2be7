//! Work that waits for room.

use civetta_test_support::{Reply, ScriptedModel, Served};
use serde_json::{Value, json};

use super::site;
use crate::workflow::functions::deploy;
use crate::workspace;

fn path(collection: &str, id: &Value) -> String {
    format!("{collection}/{}", id.as_str().unwrap())
}

#[test]
fn runs_agents_and_scrapes_wait_for_room_and_outlast_their_server() {
    let (workspace, site, model) = (workspace(), site(), ScriptedModel::new(|_| Reply::done("seen")));
    let serve = || Served::start(model.serve(&mut workspace.serve_command(&["--max-sessions", "1"])));
    let served = serve();
    let api = served.admin();
    api.start(json!({}));
    let runs = deploy(&api, json!([{"type": "goto", "url": site.url("/")}]).to_string()) + "/runs";
    let run = path(&runs, &api.post(&format!("{runs}/start"), json!({"wait": false})).json()["function_run_id"]);
    let task = json!({"task": "Look", "url": site.url("/"), "validate": false, "session": {"viewport_width": 500, "viewport_height": 400}});
    let [agent, unwanted] =
        [(); 2].map(|()| path("/agents", &api.post("/agents/start", task.clone()).json()["agent_id"]));
    let queue = |urls: Value| api.post("/scrape/batch", json!({"urls": urls, "selector": "h1"}));
    queue(json!([site.url("/"), "http://"])).refusal(422);
    let [batch, stopped] = [json!([site.url("/"), site.url("/missing")]), json!([site.url("/never")])]
        .map(|urls| path("/scrape/batch", &queue(urls).json()["batch_id"]));
    served.new_key(json!({"name": "stranger"})).delete(&batch).refusal(404);
    api.delete(&stopped).json();
    assert_eq!(api.delete(&format!("{unwanted}/stop")).json()["success"], false);
    assert_eq!(api.get(&format!("{agent}?wait_seconds=1")).json()["status"], "active");
    assert!(site.requests().is_empty());
    served.kill();

    let served = serve();
    let api = served.admin();
    let ended = api.until(&format!("{agent}?wait_seconds=60"), |agent| agent.json()["status"] == "closed").json();
    assert_eq!((&ended["answer"], model.asked().len()), (&json!("seen"), 1));
    assert_eq!(api.get(&path("/sessions", &ended["session_id"])).json()["viewport_width"], 500);
    let items = &api.until(&batch, |batch| batch.json()["ended"] == 2).json()["items"];
    assert_eq!(items[0]["result"]["markdown"].as_str().unwrap().trim(), "# Desk");
    assert_eq!((&items[1]["url"], &items[1]["status"]), (&json!(site.url("/missing")), &json!("failed")));
    assert_eq!(api.get(&run).json()["status"], "closed");
    assert_eq!(api.get(&stopped).json()["items"][0]["error"]["code"], "cancelled");
    assert!(site.requests().iter().all(|request| request.path != "/never"));
}
