//! Structured scraping, deep perception and an action in words, on the command line.

use civetta_test_support::Site;

use super::*;
use crate::workspace;

pub const PRODUCT: &str = r#"<title>Kettle</title><h1>Blue kettle</h1><p>€30</p><a href="/maker">Maker</a>
<button onclick="this.outerHTML = '<p>In the basket</p>'">Buy</button>"#;
const PRICE: &str = r#"{"type": "object", "properties": {"euros": {"type": "number"}}, "required": ["euros"]}"#;

pub fn found(data: Value) -> Reply {
    Reply::json(json!({"success": true, "error": null, "data": data}))
}

/// Describes [`PRODUCT`], with one element that it does not have.
pub fn description() -> Reply {
    let actions = json!([{"id": "B1", "description": "Buy it"}, {"id": "B7", "description": "Invented"}]);
    Reply::json(
        json!({"description": "A kettle", "category": "item", "groups": [{"name": "Buying", "actions": actions}]}),
    )
}

fn parse(run: Run) -> Value {
    serde_json::from_str(&run.success()).unwrap()
}

#[test]
fn data_is_validated_and_its_absence_is_a_failure() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PRODUCT), ("/empty", "")]));
    let lacking = Reply::json(json!({"success": false, "error": "no weight is given", "data": null}));
    let replies = [found(json!({"euros": "30"})), found(json!({"euros": 30})), found(json!(["link1"])), lacking];
    let server = ScriptedModel::playing(replies);
    let scrape = |path, more: &[&str]| civetta(&workspace, &server, &[&["scrape", &site.url(path)], more].concat());

    assert_eq!(parse(scrape("/", &["--response-format", PRICE])), json!({"euros": 30}));
    let asked = server.asked();
    assert!(asked[0].text().contains("# Blue kettle") && asked[1].news().contains("at /euros"));
    assert_eq!(asked[0].format.as_ref().unwrap()["required"], json!(["success", "error", "data"]));

    let links = parse(scrape("/", &["--instructions", "Its links", "--link-placeholders", "--json"]));
    assert_eq!((&links["data"], &links["usage"]["calls"]), (&json!([site.url("/maker")]), &json!(1)));
    assert!(scrape("/", &["--instructions", "Its weight"]).failure().contains("not have the data: no weight is given"));
    assert!(scrape("/empty", &["--instructions", "Anything"]).failure().contains("it is empty"));
    assert!(workspace.run(["scrape", &site.url("/"), "--instructions", "x"]).failure().contains("OPENAI_API_KEY"));
}

#[test]
fn a_long_page_is_read_in_parts_and_merged_in_order() {
    let rows: String = (0..400).map(|row| format!("<tr><td>{row}<td>a thing with rather a long name")).collect();
    let site = Site::new(&[("/", &format!("<table><tr><th>Number<th>Name{rows}</table>"))]);
    let server = ScriptedModel::new(|asked| {
        let text = asked.text();
        assert!(text.contains("| Number | Name |") && text.len() < 4096 * 2);
        found(
            text.lines()
                .filter_map(|line| line.split(' ').nth(1)?.parse::<u32>().ok().filter(|_| line.starts_with('|')))
                .collect(),
        )
    });
    let schema = r#"{"type": "array", "items": {"type": "integer"}, "minItems": 400}"#;
    let workspace = workspace();
    let mut command = workspace.command(["scrape", &site.url("/"), "--response-format", schema]);
    let data = parse(Run::of(server.serve(&mut command).env("CIVETTA_CONTEXT_WINDOW", "4096")));
    assert!(data == Value::from_iter(0..400) && server.asked().len() > 3, "{data}");
}

#[test]
fn a_ranking_over_several_parts_is_combined_by_the_model() {
    let site = Site::new(&[("/", &"<p>A thing with rather a long name costs little.".repeat(300))]);
    let server = ScriptedModel::new(|asked| match asked.text().contains("This is part") {
        true => {
            Reply::json(json!({"success": true, "error": null, "data": ["a"], "selective": true, "basis": "a: €3"}))
        }
        false => found(json!([asked.text().contains("a: €3")])),
    });
    let workspace = workspace();
    let mut command = workspace.command(["scrape", &site.url("/"), "--instructions", "The cheapest"]);
    assert_eq!(parse(Run::of(server.serve(&mut command).env("CIVETTA_CONTEXT_WINDOW", "4096"))), json!([true]));
    assert!(server.asked().len() > 2);
}

#[test]
fn a_model_describes_a_page_and_finds_or_takes_actions_but_invents_no_element() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PRODUCT)]));
    let invented = doing([json!({"type": "click", "id": "B7"})]);
    let nothing = Reply::json(json!({"actions": [], "reason": "it has no such control"}));
    let server =
        ScriptedModel::playing([description(), invented, doing([click("Buy")]), doing([click("Buy")]), nothing]);
    let (url, run) = (site.url("/"), |arguments: &[&str]| civetta(&workspace, &server, arguments));

    assert_eq!(run(&["observe", &url, "--deep"]).success(), "A kettle\ncategory: item\n# Buying\nB1 Buy it\n");
    assert_eq!(parse(run(&["observe", &url, "--instructions", "buy it"])), json!([{"type": "click", "id": "B1"}]));
    assert!(server.asked()[2].news().contains("the page has no element B7"));

    let acted = run(&["act", "buy it", "--url", &url]).success();
    assert!(acted.contains("clicked B1") && acted.contains("In the basket") && !acted.contains("€30"), "{acted}");
    assert!(run(&["act", "fly", "--url", &url]).failure().contains("it has no such control"));
}

#[test]
fn an_open_session_takes_words_too() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PRODUCT)]));
    let server = ScriptedModel::playing([found(json!({"euros": 30})), description(), doing([click("Buy")])]);
    let page = |arguments: &[&str]| civetta(&workspace, &server, &[&["page"], arguments].concat()).success();
    page(&["goto", &site.url("/"), "--idle-timeout", "120"]);
    assert!(page(&["extract", "Its price", "--response-format", PRICE]).contains(r#"{"euros":30}"#));
    assert!(page(&["describe"]).contains("B1 Buy it"));
    let acted = page(&["act", "buy it"]);
    assert!(acted.contains("In the basket") && !acted.contains("€30"), "{acted}");
    workspace.run(["session", "stop"]).success();
}
