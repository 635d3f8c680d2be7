//! Keeping the prompt small: compaction, notes, recall, and tools past their budget.

use async_trait::async_trait;
use civetta::{Action, Effect, Handler, Outcome, Page, Result, Task};
use civetta_test_support::{Bill, Site};

use super::*;

fn chapters() -> Site {
    let site = Site::new(&[]);
    for chapter in 0..12 {
        let lines: String =
            (0..50).map(|line| format!("<p>Chapter {chapter} has a line {line} of ordinary words.</p>")).collect();
        site.add(
            &format!("/{chapter}"),
            &format!("<p>The password of gate{chapter}x is swordfish{chapter}y.</p>{lines}"),
        );
    }
    site
}

#[tokio::test(flavor = "multi_thread")]
async fn old_steps_are_compacted_but_notes_stay_and_the_rest_can_be_recalled() {
    let (rig, site) = (Rig::new().await, chapters());
    let note = doing([json!({"type": "note", "text": "the owl is called Athene"})]);
    let reading = (1..12).map(|chapter| doing([goto(&site.url(&format!("/{chapter}")))]));
    let recall = doing([json!({"type": "recall", "query": "gate0x"})]);
    let server = ScriptedModel::playing([note].into_iter().chain(reading).chain([recall, Reply::done("ok")]));
    let name = "anthropic/scripted";
    let model = Model::new(name, ModelOptions { context_window: Some(8192), ..options_for(&server, name) }).unwrap();
    let report =
        rig.host.agent(&rig.session, model, AgentOptions::default()).run(Task::new("Read on").at(site.url("/0"))).await;
    assert!(report.success && report.steps[..13].iter().all(|step| step.usage.input_tokens < 8192), "{report:?}");

    let asked = server.asked();
    let before_recall = asked[12].text();
    assert!(before_recall.starts_with("Task: Read on") && before_recall.contains("Athene"), "{before_recall}");
    assert!(!before_recall.contains("swordfish0y") && before_recall.contains("swordfish11y"));
    assert!(asked[13].news().contains("swordfish0y"), "{}", asked[13].news());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_prompt_that_the_provider_finds_too_long_is_compacted() {
    let (rig, site) = (Rig::new().await, chapters());
    let too_long = Reply::error(400, "This model's maximum context length is 8192 tokens");
    let server = ScriptedModel::playing([doing([goto(&site.url("/1"))]), too_long, Reply::done("ok")]);
    let report = rig.agent(&server, AgentOptions::default()).run(Task::new("Read on").at(site.url("/0"))).await;
    assert_eq!((report.success, report.steps.len(), server.asked()[2].messages.len()), (true, 2, 1));
}

struct Echo;

#[async_trait]
impl Handler for Echo {
    async fn run(&self, _: Page, arguments: Value) -> Result<Outcome> {
        Ok(Outcome::new("echoed").with_data(arguments["text"].as_str().unwrap().repeat(6000) + "the very end"))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn many_plugins_do_not_swell_the_tool_list() {
    let (rig, site) = (Rig::new().await, chapters());
    let tool = |number: usize| {
        let schema =
            json!({"type": "object", "properties": {"text": {"type": "string"}}, "oneOf": [{"required": ["text"]}]});
        let about = format!("Repeats text about topic{number}x, at some length and for no good reason.");
        let mut action = Action::new(format!("kit__tool{number}"), about, schema, Effect::ReadOnly, Echo);
        action.plugin = Some("kit".into());
        action.sites.extend((number == 299).then(|| site.url("").parse().unwrap()));
        action
    };
    rig.host.registry().provide("kit", (0..300).map(tool).collect());
    let server = ScriptedModel::playing([
        doing([json!({"type": "find_tools", "query": "topic250x"})]),
        doing([json!({"type": "call_tool", "name": "kit__tool250", "arguments": {"text": "hoot hoot "}})]),
        doing([json!({"type": "recall", "entry": 2, "from": 59000})]),
        Reply::done("ok"),
    ]);
    assert!(rig.agent(&server, AgentOptions::default()).run(Task::new("Go").at(site.url("/0"))).await.success);
    let asked = server.asked();
    assert!(asked[0].tools.len() < 100 && asked[0].has_tool("kit__tool299") && !asked[0].has_tool("kit__tool250"));
    assert!(asked[0].news().contains("Tools made for this site: kit__tool299"));
    assert!(
        asked[1].news().contains("**kit__tool250**") && asked[1].news().contains("`text?`: string"),
        "{}",
        asked[1].news()
    );
    assert!(asked[2].news().contains("[cut: recall with entry 2") && !asked[2].news().contains("the very end"));
    assert!(asked[3].news().contains("the very end"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folded_menu_is_used_by_the_ids_that_the_model_saw() {
    let (rig, shop) = (Rig::new().await, civetta_shop::Shop::start().await.unwrap());
    let search = doing([fill("Search products", "trowel"), click("Go")]);
    let server =
        ScriptedModel::playing([doing([click("Sign in")]), doing([click("Lanterns")]), search, Reply::done("ok")]);
    rig.agent(&server, AgentOptions::default()).run(Task::new("Go").at(shop.url("/"))).await;
    let news: Vec<_> = server.asked().iter().map(|asked| asked.news()).collect();
    assert!(!news[1].contains("Lanterns") && news[1].contains("(header as before)"), "{}", news[1]);
    assert!(news[2].contains("Copper lantern") && !news[2].contains("Search products"), "{}", news[2]);
    assert!(news[3].contains("Results for trowel"), "{}", news[3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_action_is_listed_and_its_full_form_comes_from_the_look_up_or_a_wrong_call() {
    let (rig, site) = (Rig::new().await, chapters());
    let server = ScriptedModel::playing([
        doing([json!({"type": "find_tools", "query": "scrape"})]),
        doing([json!({"type": "call_tool", "name": "scrape", "arguments": {"selector": "p >> nth=0"}})]),
        doing([json!({"type": "drag", "from": "B1"})]),
        Reply::done("ok"),
    ]);
    let options = AgentOptions { allow_script: true, use_vision: true, ..AgentOptions::default() };
    rig.agent(&server, options).run(Task::new("Go").at(site.url("/0"))).await;
    let asked = server.asked();
    for action in rig.session.registry().actions() {
        let asks_a_model = ["act", "extract", "describe"].contains(&&*action.name);
        assert_eq!(asked[0].has_tool(&action.name), !asks_a_model, "{}", action.name);
    }
    assert!(!asked[0].body["tools"].to_string().contains("only_main_content"));
    assert!(asked[1].news().contains("`only_main_content?`"), "{}", asked[1].news());
    assert!(asked[2].news().contains("swordfish0y") && !asked[2].news().contains("ordinary"), "{}", asked[2].news());
    assert!(asked[3].news().contains("`by_x?`: number"), "{}", asked[3].news());
}

#[test]
fn the_shop_task_takes_half_the_calls_and_a_third_of_the_uncached_tokens() {
    let [ours, plain] = [false, true].map(|one_by_one| {
        let [cost] = measure_check_out(&crate::workspace(), one_by_one);
        println!("by bytes: {}", cost.report["usage"]);
        Bill::of(&cost.requests)
    });
    println!("{ours:?} against {plain:?}");
    assert!(ours.calls * 2 <= plain.calls && ours.uncached_tokens * 3 <= plain.uncached_tokens);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_note_is_refused_and_a_repeatable_plugin_tool_needs_approval() {
    let (rig, site) = (Rig::new().await, chapters());
    let mut action = Action::new("kit__save", "Saves.", json!({"type": "object"}), Effect::Repeatable, Echo);
    action.plugin = Some("kit".into());
    rig.host.registry().provide("kit", vec![action]);
    let server = ScriptedModel::playing([
        doing([json!({"type": "note", "text": "x".repeat(2001)})]),
        doing([json!({"type": "kit__save", "text": "a"})]),
    ]);
    let options = AgentOptions { approve: true, ..AgentOptions::default() };
    let report = rig.agent(&server, options).run(Task::new("Go").at(site.url("/0"))).await;
    assert!(server.asked()[1].news().contains("a note may have 2000 bytes"));
    assert!(report.answer.starts_with("may it do") && report.answer.contains("kit__save"), "{report:?}");
}
