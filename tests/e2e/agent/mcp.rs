//! The MCP tools that use the host's model.

use civetta_test_support::{Mcp, Site};

use super::reading::{PRODUCT, description, found};
use super::*;
use crate::workspace;

fn client(workspace: &Workspace, server: &ScriptedModel) -> Mcp {
    let mut command = workspace.command(["mcp", "--model", "anthropic/scripted"]);
    server.serve(&mut command);
    Mcp::start(command)
}

fn operate(mcp: &mut Mcp, arguments: Value) {
    let params = json!({"name": "operator", "arguments": arguments, "_meta": {"progressToken": "p"}});
    mcp.send(json!({"jsonrpc": "2.0", "id": "task", "method": "tools/call", "params": params}));
}

#[test]
fn the_operator_reports_progress_and_takes_an_answer_to_its_question() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PRODUCT)]));
    let help = doing([json!({"type": "help", "reason": "How many?"})]);
    let server = ScriptedModel::playing([help, doing([click("Buy")]), Reply::done(30)]);
    let mut mcp = client(&workspace, &server);
    assert!(mcp.call("operator", json!({"task": "One", "follow_up": true})).unwrap_err().contains("not-found"));
    let question = mcp.call("operator", json!({"task": "Buy kettles", "url": site.url("/")})).unwrap_err();
    assert!(question.contains("How many?") && question.contains("follow_up"), "{question}");

    operate(&mut mcp, json!({"task": "One", "follow_up": true, "response_format": {"type": "number"}}));
    let mut progress = Vec::new();
    let reply = loop {
        match mcp.receive() {
            reply if reply["id"] == "task" => break reply,
            notification => progress.push(notification["params"].clone()),
        }
    };
    assert_eq!(reply["result"]["content"][0]["text"], "30", "{reply}");
    assert!(progress.is_sorted_by(|a, b| a["progress"].as_f64() < b["progress"].as_f64()), "{progress:?}");
    assert!(progress[1]["message"].as_str().unwrap().starts_with("click B1"), "{progress:?}");
    assert!(server.asked()[1].text().contains("Buy kettles") && server.asked()[1].path == "/v1/messages");
    assert!(mcp.execute(json!({"type": "press_key", "key": "Escape"})).unwrap().contains("In the basket"));
}

#[test]
fn a_cancelled_operator_stops_is_recorded_and_frees_the_session() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PRODUCT)]));
    let server = ScriptedModel::playing([doing([json!({"type": "wait_for", "text": "never"}), click("Buy")])]);
    let mut mcp = client(&workspace, &server);
    operate(&mut mcp, json!({"task": "Buy", "url": site.url("/")}));
    mcp.notification("notifications/progress");
    mcp.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "task"}}));
    assert!(mcp.observe().contains("B1 Buy"));
    assert!((0..100).any(|_| workspace.run(["runs"]).success().contains("cancelled")));
    assert_eq!(server.asked().len(), 1);
}

#[test]
fn observe_scrape_and_execute_take_words() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PRODUCT)]));
    let buy = || doing([click("Buy")]);
    let server = ScriptedModel::playing([found(json!({"euros": 30})), description(), buy(), buy()]);
    let mut mcp = client(&workspace, &server);
    mcp.goto(&site.url("/"));
    let words = json!({"instructions": "buy it"});
    assert_eq!(mcp.call("scrape", json!({"instructions": "Its price", "max_tokens": 1})).unwrap(), r#"{"euros":30}"#);
    assert!(mcp.call("observe", json!({"deep": true})).unwrap().contains("category: item"));
    assert!(mcp.call("observe", json!({"deep": false})).unwrap().contains("B1 Buy"));
    assert_eq!(mcp.call("observe", words.clone()).unwrap(), r#"[{"type":"click","id":"B1"}]"#);
    let acted = mcp.call("execute", words).unwrap();
    assert!(acted.contains("In the basket") && !acted.contains("€30"), "{acted}");
    let both = json!({"instructions": "go back", "action": {"type": "reload"}});
    assert!(mcp.call("execute", both).unwrap_err().contains("not both"));
    assert!(workspace.mcp(&[]).call("operator", json!({"task": "Go"})).unwrap_err().contains("OPENAI_API_KEY"));
}
