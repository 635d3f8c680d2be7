//! Pieces of scripts for a [`ScriptedModel`], and the one task that both the tests and the benchmark run.

use std::time::Duration;

use civetta_shop::{CARD, EMAIL, PASSWORD, Shop};
use serde_json::{Value, json};

use crate::{Reply, Run, ScriptedModel, Workspace};

pub fn doing<const N: usize>(actions: [Value; N]) -> Reply {
    Reply::Actions(json!(actions.to_vec()))
}

pub fn click(name: &str) -> Value {
    json!({"type": "click", "id": format!("@{name}")})
}

pub fn fill(name: &str, value: &str) -> Value {
    json!({"type": "fill", "id": format!("@{name}"), "value": value})
}

pub fn goto(url: &str) -> Value {
    json!({"type": "goto", "url": url})
}

/// The shop's log-in, search and check-out, from its front page: the actions that can be foreseen on each page.
pub fn check_out() -> Vec<Vec<Value>> {
    let check = |name: &str| json!({"type": "check", "id": format!("@{name}"), "value": true});
    vec![
        vec![click("Sign in")],
        vec![fill("Email", EMAIL), fill("Password", PASSWORD), click("Log in")],
        vec![fill("Search products", "kettle"), click("Go")],
        vec![click("Copper kettle")],
        vec![fill("Quantity", "2"), click("Add to basket")],
        vec![click("Check out")],
        vec![
            fill("Full name", "Demo Buyer"),
            fill("Street", "12 Mill Lane"),
            fill("City", "Cork"),
            fill("Postcode", "T12 X70A"),
            json!({"type": "select_dropdown_option", "id": "@Country", "value": "Ireland"}),
            check("Express"),
            fill("Card number", CARD),
            fill("Expiry", "12/30"),
            fill("Security code", "123"),
            check("I accept"),
            click("Place order"),
        ],
        vec![json!({"type": "completion", "success": true, "answer": "Order 1024 is placed."})],
    ]
}

pub fn replies(batches: Vec<Vec<Value>>) -> impl Iterator<Item = Reply> {
    batches.into_iter().map(|batch| Reply::Actions(batch.into()))
}

/// Has the binary do [`check_out`], with its defaults or with one action and one whole page for each call. Returns the
/// run's report, and how long the model server worked.
pub fn measure_check_out(workspace: &Workspace, one_by_one: bool) -> (Value, Duration) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let shop = runtime.block_on(Shop::start()).unwrap();
    let task = format!(
        "Sign in as {EMAIL} with the password {PASSWORD}. Buy two copper kettles, by express delivery to Demo Buyer, \
         12 Mill Lane, Cork, T12 X70A, Ireland. Pay with the card {CARD}, expiry 12/30, code 123."
    );
    let mut command = workspace.command(["run", &task, "--url", &shop.url("/"), "--json", "--max-steps", "40"]);
    let mut batches = check_out();
    if one_by_one {
        command.args(["--max-actions", "1", "--whole-pages"]);
        batches = batches.concat().into_iter().map(|action| vec![action]).collect();
    }
    let server = ScriptedModel::playing(replies(batches));
    let report = serde_json::from_str(&Run::of(server.serve(&mut command)).success()).unwrap();
    assert_eq!(shop.records().new_orders().len(), 1);
    (report, server.busy())
}

/// A report's model calls, input tokens and uncached input tokens.
pub fn costs(report: &Value) -> [u64; 3] {
    let [calls, input, cached] =
        ["calls", "input_tokens", "cached_tokens"].map(|name| report["usage"][name].as_u64().unwrap());
    [calls, input, input - cached]
}
