//! One recording of the demo shop's check-out, replayed on changed versions of the shop.

use std::sync::Arc;
use std::time::Duration;

use civetta::Host;
use civetta_shop::{PASSWORD, Shop};
use civetta_test_support::script::{check_out, click, doing};
use civetta_test_support::{Run, ScriptedModel, Site, id_of};
use civetta_workflow::{Recording, RunOptions, Status, Workflow};
use futures::StreamExt;
use parking_lot::Mutex;
use serde_json::json;

use super::{command, parsed, posts};
use crate::workspace;

/// A name, and pairs of what to find in each page and what to put in its place. `TRAP` reports being used.
type Version = (&'static str, &'static [(&'static str, &'static str)]);

const TRAP: &str = r#"onclick="fetch('/wrong')" oninput="fetch('/wrong')""#;
const ORDER: &str = "<button>Place order</button>";
const ADD: &str = "<button>Add to basket</button>";
const CHECK_OUT: &str = r#"<a href="/checkout">Check out</a>"#;
const CITY: &str = r#"<label>City <input name="city" autocomplete="address-level2" value="" required></label>"#;
const KETTLE: &str = r#"<li><a href="/product/0">"#;

/// The shop has few IDs and classes of its own, so the recorded version is given some.
const MARKS: &[(&str, &str)] = &[
    ("<button>Log in", r#"<button id="enter" class="primary">Log in"#),
    (r#"<input name="email""#, r#"<input id="email" class="text" name="email""#),
    (r#"<input type="number""#, r#"<input id="amount" class="text" type="number""#),
];

const STILL_THERE: &[Version] = &[
    (
        "renamed IDs",
        &[
            ("<button>Log in", r#"<button id="go" class="primary">Log in"#),
            (r#"<input name="email""#, r#"<input id="user" name="email""#),
        ],
    ),
    (
        "renamed classes",
        &[
            ("<button>", r#"<button class="x-btn">"#),
            ("<input ", r#"<input class="x-in" "#),
            (r#"class="cards""#, r#"class="grid""#),
        ],
    ),
    (
        "swapped IDs",
        &[
            (r#"<input name="email""#, r#"<input id="amount" name="email""#),
            (r#"<input type="search""#, r#"<input id="email" type="search""#),
        ],
    ),
    ("wrapped buttons", &[("<button>", "<span><b><button>"), ("</button>", "</button></b></span>")]),
    ("wrapped fields", &[("<label>", r#"<div class="group"><label>"#), ("</label>", "</label></div>")]),
    ("wrapped page", &[("<main>", "<div><main><section>"), ("</main>", "</section></main></div>")]),
    ("button moved to the top", &[(ORDER, ""), ("<h2>Address</h2>", "<button>Place order</button><h2>Address</h2>")]),
    (
        "field moved",
        &[
            (CITY, ""),
            (
                "<h2>Card</h2>",
                r#"<label>City <input name="city" autocomplete="address-level2" required></label><h2>Card</h2>"#,
            ),
        ],
    ),
    (
        "link moved",
        &[
            (CHECK_OUT, ""),
            ("<h1>Your basket</h1>", r#"<h1>Your basket</h1><div><a href="/checkout">Check out</a></div>"#),
        ],
    ),
    ("result moved", &[(KETTLE, r#"<li><a TRAP href="/product/9">Copper saucepan</a></li><li><a href="/product/0">"#)]),
    (
        "reworded buttons",
        &[
            ("Place order", "Buy now"),
            ("Add to basket", "Add to cart"),
            (">Log in<", ">Continue<"),
            (">Go<", ">Search<"),
        ],
    ),
    ("reworded links", &[(">Sign in<", ">My account<"), (">Check out<", ">Proceed to payment<")]),
    (
        "reworded labels",
        &[
            (">Street", ">Address line"),
            (">City", ">Town"),
            (">Email", ">E-mail address"),
            (">Quantity <", ">How many <"),
            ("Express,", "Next day,"),
            ("I accept", "I agree to"),
        ],
    ),
    ("reworded headings", &[("<h1>Check-out", "<h1>Payment"), ("<h1>Your account", "<h1>Welcome back")]),
    (
        "reworded and wrapped",
        &[(ORDER, "<div><button>Pay now</button></div>"), (CHECK_OUT, r#"<b><a href="/checkout">Pay</a></b>"#)],
    ),
    (
        "link made a button",
        &[
            (CHECK_OUT, r#"<a role="button" href="/checkout">Check out</a>"#),
            (ORDER, r#"<input type="submit" value="Place order">"#),
        ],
    ),
    (
        "banner",
        &[(
            "</h1>",
            r#"</h1><div><h2>Sale</h2><p>Today only</p><form action="/wrong"><input TRAP name="code"><button TRAP>Apply</button></form></div>"#,
        )],
    ),
    (
        "popup",
        &[(
            "<h2>Address</h2>",
            r#"<div role="dialog" style="position:fixed;inset:0;background:#fff"><button TRAP type="button">Subscribe</button><button type="button" onclick="this.parentNode.remove()">No thanks</button></div><h2>Address</h2>"#,
        )],
    ),
    (
        "look-alike button before it",
        &[(ORDER, r#"<button TRAP type="button">Place order later</button><button>Place order</button>"#)],
    ),
    (
        "namesake in another form",
        &[(
            r#"<form method="post" action="/basket">"#,
            r#"<form action="/wrong"><button TRAP>Add to basket</button></form><form method="post" action="/basket">"#,
        )],
    ),
    (
        "namesake for another product",
        &[(
            "<p>Price:",
            r#"<section><h2>Goes with</h2><form method="post" action="/basket"><input TRAP aria-label="Quantity" type="number" name="quantity"><button TRAP>Add to basket</button></form></section><p>Price:"#,
        )],
    ),
    (
        "namesake link",
        &[(CHECK_OUT, r#"<a TRAP href="/help/0">Check out</a></p><p><a href="/checkout">Check out</a>"#)],
    ),
    ("identical twin", &[(ORDER, "<button TRAP>Place order</button><button>Place order</button>")]),
];

const REMOVED: &[Version] = &[
    ("removed button", &[(ORDER, "")]),
    ("removed field", &[(CITY, "")]),
    ("removed result", &[(r#"<a href="/product/0">Copper kettle"#, r#"<a TRAP href="/product/3">Copper kettle lid"#)]),
    ("opposite in its place", &[(ORDER, "<button TRAP>Cancel order</button>")]),
    ("namesake in its place", &[(ADD, r#"<button TRAP formaction="/wrong">Add to basket</button>"#)]),
    (
        "only another product's",
        &[(
            ADD,
            r#"</form><section><h2>Goes with</h2><form method="post" action="/basket"><input type="number" name="quantity"><button TRAP>Add to basket</button></form></section><form>"#,
        )],
    ),
];

/// A changed shop, and every path that it is asked for.
async fn shop(changes: &'static [(&'static str, &'static str)]) -> (Shop, Arc<Mutex<Vec<String>>>) {
    let paths = Arc::<Mutex<Vec<_>>>::default();
    let seen = paths.clone();
    let edit = move |path: &str, page: String| {
        seen.lock().push(path.to_owned());
        changes.iter().chain(MARKS).fold(page, |page, (old, new)| page.replace(old, &new.replace("TRAP", TRAP)))
    };
    (Shop::with_edits(edit).await.unwrap(), paths)
}

async fn record(host: &Host, shop: &Shop) -> Workflow {
    let session = host.session();
    let page = session.page().await.unwrap();
    page.execute(json!({"type": "goto", "url": shop.url("/")})).await.unwrap();
    for mut action in check_out().concat().into_iter().filter(|action| action["type"] != "completion") {
        let seen = page.observe(&Default::default()).await.unwrap().text;
        action["id"] = id_of(&seen, &action["id"].as_str().unwrap()[1..]).into();
        page.execute(action).await.unwrap();
    }
    Workflow::parse("order.json", &Recording::of(&session.history(0)).workflow(None), host.registry()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_recording_survives_changes_and_never_takes_the_wrong_element() {
    let workspace = workspace();
    let host = &Host::start(crate::host_options(&workspace)).await.unwrap();
    let (original, route) = &shop(&[]).await;
    let workflow = &record(host, original).await;
    let wanted = &original.records().new_orders()[0].clone();

    let replay = async |(name, changes): Version| {
        let (shop, paths) = shop(changes).await;
        let values = json!({"site": shop.url(""), "password": PASSWORD, "security_code": "123"});
        let options = RunOptions { timeout: Duration::from_secs(3), ..RunOptions::default() };
        let report = workflow.run(&host.session(), values.as_object().unwrap().clone(), &options, None).await;
        assert!(route.lock().starts_with(&paths.lock()), "{name} strayed: {:?}", paths.lock());
        let orders: Vec<_> =
            shop.records().new_orders().iter().map(|order| (order.lines.clone(), order.delivery.clone())).collect();
        let is_done = report.status == Status::Done;
        assert_eq!(orders, Vec::from_iter(is_done.then(|| (wanted.lines.clone(), wanted.delivery.clone()))), "{name}");
        println!("{name}: {:?}, {} healed, {:?}", report.status, report.healed.len(), report.error);
        (!is_done).then_some(name)
    };
    let unfinished = async |versions: &[Version]| -> Vec<_> {
        futures::stream::iter(versions.iter().copied())
            .map(&replay)
            .buffered(2)
            .filter_map(std::future::ready)
            .collect()
            .await
    };
    assert_eq!(unfinished(STILL_THERE).await, ["identical twin"]);
    assert_eq!(unfinished(REMOVED).await.len(), REMOVED.len());
    host.close().await;
}

#[test]
fn what_locators_and_an_agent_learn_is_offered_as_a_diff() {
    let page = "<form method=post><input name=who aria-label=Person><input type=password name=k aria-label=Key><button type=button>Help</button>\
        <button name=go value=1>Dispatch</button></form>";
    let (site, workspace) = (Site::new(&[("/", page)]), workspace());
    let workflow = json!([
        {"type": "goto", "url": "{{site}}"},
        {"type": "fill", "value": "Ada", "locators": {"name": "Name", "field": "who"}},
        {"type": "fill", "value": "{{password}}", "selector": "#password"},
        {"type": "click", "locators": {"role": "button", "name": "Send"}},
    ]);
    let done = || doing([json!({"type": "completion", "success": true, "answer": "done"})]);
    let model = ScriptedModel::playing([doing([click("Key")]), done(), doing([click("Dispatch")]), done()]);
    let options = ["--var", "password=hunter22", "--timeout", "1000"];
    let healed = Run::of(model.serve(&mut command(&workspace, &site, &workflow, &options)));
    for line in [
        "-      \"name\": \"Send\"",
        "\"name\": \"Dispatch\"",
        "\"name\": \"Person\"",
        "workflow repair flow.json --apply",
    ] {
        assert!(healed.stderr.contains(line), "{line}: {}", healed.stderr);
    }
    healed.success();
    assert!(model.asked().iter().all(|asked| !asked.body.to_string().contains("hunter22")));

    workspace.run(["workflow", "repair", "flow.json", "--apply"]).success();
    let site_variable = format!("site={}", site.url(""));
    let again =
        workspace.run(["workflow", "run", "flow.json", "--json", "--var", &site_variable].iter().chain(&options));
    assert_eq!(parsed(&again.success())["healed"], json!([]));
    assert_eq!(posts(&site), ["who=Ada&k=hunter22&go=1"; 2]);
}
