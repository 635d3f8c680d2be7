use civetta_shop::{EMAIL, PASSWORD, Shop};
use civetta_test_support::script::{check_out, replies};
use civetta_test_support::{Run, ScriptedModel, Site};
use serde_json::{Value, json};

use super::{parsed, posts};
use crate::workspace;

#[tokio::test(flavor = "multi_thread")]
async fn an_agents_run_is_repeated_with_other_values_and_no_model() {
    let (workspace, shop, other_shop) = (workspace(), Shop::start().await.unwrap(), Shop::start().await.unwrap());
    let model = ScriptedModel::playing(replies(check_out()));
    let mut agent = workspace.command(["run", "Buy two kettles", "--json", "--url", &shop.url("/")]);
    let report = parsed(&Run::of(model.serve(&mut agent)).success());
    let text = workspace.run(["workflow", "export", "--run", report["id"].as_str().unwrap()]).success();
    let workflow = parsed(&text);
    assert!(!text.contains(PASSWORD), "{text}");
    assert_eq!(workflow["variables"]["email"], EMAIL);
    assert_eq!(workflow["variables"]["security_code"], json!({"secret": true}));
    for step in &workflow["steps"].as_array().unwrap()[1..] {
        assert!(step["locators"].as_object().unwrap().len() >= 4 && step["expect"]["url"].is_string(), "{step}");
    }

    workspace.write("order.json", &text);
    let site = format!("site={}", other_shop.url(""));
    let values = [site.as_str(), "search_products=teapot", "quantity=3", "city=Ennis", "security_code=321"];
    let mut replay = workspace.command(
        ["workflow", "run", "order.json"].into_iter().chain(values.into_iter().flat_map(|value| ["--var", value])),
    );
    assert!(Run::of(&mut replay).failure().contains("the variable `password` has no value"));
    let calls = model.asked().len();
    let replayed = Run::of(model.serve(&mut replay).env("CIVETTA_VAR_PASSWORD", PASSWORD));
    assert!(!replayed.stderr.contains("healed"), "{}", replayed.stderr);
    replayed.success();
    let records = other_shop.records();
    let [order] = records.new_orders() else { panic!("{:?}", records.new_orders()) };
    assert_eq!((order.lines[0].name(), order.lines[0].quantity, &*order.delivery.city), ("Copper teapot", 3, "Ennis"));
    assert_eq!(model.asked().len(), calls);
}

#[test]
fn a_session_is_exported_without_its_failures_and_detours() {
    let form = r#"<div id=ad style="position:fixed;inset:0;background:#fff"><button onclick="ad.remove()">No thanks</button></div>
        <a href=/help>Help</a><label>Name <input id=who></label>
        <button onclick="fetch('/save', {method: 'POST', body: who.value}); out.textContent = `Saved ${who.value} as no. ${Date.now()}`">Save</button><p id=out>"#;
    let (site, workspace) =
        (Site::new(&[("/", form), ("/help", "Help"), ("/wrong", "Wrong"), ("/save", "")]), workspace());
    let page = |words: &[&str]| workspace.run(["page"].iter().chain(words));
    page(&["goto", &site.url("/wrong")]).success();
    page(&["goto", &site.url("/")]).success();
    page(&["click", "--selector", "text=No thanks"]).success();
    page(&["click", "--selector", "#missing", "--timeout", "100"]).failure();
    page(&["fill", "--selector", "#who", "--value", "Typo"]).success();
    page(&["fill", "--selector", "#who", "--value", "Ada {{x}}"]).success();
    page(&["click", "--selector", "text=Save"]).success();
    page(&["click", "--selector", "text=Help"]).success();
    page(&["go_back"]).success();
    let export = |format| workspace.run(["workflow", "export", "--format", format]).success();
    let [text, actions, script] = ["workflow", "actions", "python"].map(export);
    workspace.run(["session", "stop", "--all"]).success();

    let steps = parsed(&text)["steps"].as_array().unwrap().clone();
    assert_eq!(
        steps.iter().map(|step| &step["type"]).collect::<Vec<_>>(),
        ["goto", "click", "fill", "click"],
        "{text}"
    );
    assert_eq!((&steps[1]["optional"], &steps[3]["expect"]["text"]), (&json!(true), &json!("Saved {{name}} as no.")));
    assert_eq!(parsed(&actions)[2], json!({"type": "fill", "selector": "#who", "value": "Ada {{x}}"}));

    // The popup does not come this time.
    site.add("/", form.split_once("</div>").unwrap().1);
    for (name, content) in [("flow.json", &text), ("flow.py", &script)] {
        workspace.write(name, content);
        workspace.run(["workflow", "run", name]).success();
    }
    assert_eq!(posts(&site), ["Ada {{x}}"; 3]);
}

#[test]
fn elements_are_found_again_in_rows_frames_and_shadow_roots() {
    let row = |name: &str| {
        format!(
            "<tr><td>Active<td>{name}<td><button onclick=\"fetch('/', {{method: 'POST', body: '{name}'}})\">Drop</button>"
        )
    };
    let page = |names: &[&str]| {
        let rows: String = names.iter().map(|name| row(name)).collect();
        format!(
            "<table>{rows}</table><iframe src={{{{OTHER}}}}/frame></iframe><p><template shadowrootmode=closed><input aria-label=Inner></template></p>"
        )
    };
    let site = Site::new(&[("/", &page(&["Ann", "Bob", "Cy"])), ("/frame", "<input aria-label=Framed>")]);
    let workspace = workspace();
    for words in [
        &["goto", &site.url("/")][..],
        &["fill", "--selector", "label=Inner", "--value", "a"],
        &["fill", "--selector", "label=Framed", "--value", "b"],
        &["click", "--selector", "button >> nth=1"],
    ] {
        workspace.run(["page"].iter().chain(words)).success();
    }
    workspace.write("flow.json", workspace.run(["workflow", "export"]).success());
    workspace.run(["session", "stop", "--all"]).success();
    let replay = || workspace.run(["workflow", "run", "flow.json", "--json", "--timeout", "2000"]);
    assert_eq!(parsed(&replay().success())["healed"], Value::Array(Vec::new()));
    site.add("/", &page(&["Bob", "Ann", "Cy"]));
    replay().success();
    site.add("/", &page(&["Ann", "Bob Lee", "Cy"]));
    assert!(replay().failure().contains("element-not-found"));
    assert_eq!(posts(&site), ["Bob"; 3]);
}
