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

/// What one run of [`check_out`] cost.
pub struct Cost {
    /// The bodies of its requests to the model.
    pub requests: Vec<Value>,
    pub report: Value,
    /// How long the model server worked.
    pub server_time: Duration,
}

/// Has the binary do [`check_out`] `RUNS` times, with its defaults or with one action and one whole page for each call.
pub fn measure_check_out<const RUNS: usize>(workspace: &Workspace, one_by_one: bool) -> [Cost; RUNS] {
    let task = format!(
        "Sign in as {EMAIL} with the password {PASSWORD}. Buy two copper kettles, by express delivery to Demo Buyer, \
         12 Mill Lane, Cork, T12 X70A, Ireland. Pay with the card {CARD}, expiry 12/30, code 123."
    );
    let (batches, flags) = match one_by_one {
        true => (
            check_out().concat().into_iter().map(|action| vec![action]).collect(),
            &["--max-actions", "1", "--whole-pages"][..],
        ),
        false => (check_out(), &[][..]),
    };
    let server = ScriptedModel::playing((0..RUNS).flat_map(|_| replies(batches.clone())));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    [(); RUNS].map(|()| {
        let shop = runtime.block_on(Shop::start()).unwrap();
        let mut command = workspace.command(["run", &task, "--url", &shop.url("/")]);
        let (asked_before, busy_before) = (server.asked().len(), server.busy());
        command.args(["--json", "--max-steps", "40"]).args(flags);
        let report: Value = serde_json::from_str(&Run::of(server.serve(&mut command)).success()).unwrap();
        assert_eq!(shop.records().new_orders().len(), 1);
        let requests = server.asked().into_iter().skip(asked_before).map(|asked| asked.body).collect();
        Cost { requests, report, server_time: server.busy() - busy_before }
    })
}
