//! The loop: batches, repairs, the validator, limits, people and follow-ups.

use std::sync::Arc;
use std::time::Duration;

use civetta::{AgentOptions, AgentType, CancellationToken, Ending, Event, Task};
use civetta_shop::{PASSWORD, Shop};
use civetta_test_support::{Reply, ScriptedModel, Site};
use serde_json::json;

use super::*;

const FORM: &str = r#"<title>Form</title><label>Name <input></label>
<button onclick="document.querySelector('p').textContent = 'Saved ' + document.querySelector('input').value">Save</button>
<button onclick="this.insertAdjacentHTML('afterend', '<button>Really delete</button>')">Delete</button>
<button>Nothing</button><a href="/other">Onward</a><p></p><div>Fixed words that never change</div>"#;

fn site() -> Site {
    Site::new(&[("/", FORM), ("/other", "<title>Other</title>Elsewhere")])
}

#[tokio::test(flavor = "multi_thread")]
async fn every_format_and_both_types_check_out_in_the_shop() {
    let rig = Rig::new().await;
    for name in ScriptedModel::NAMES {
        for agent_type in [AgentType::Falco, AgentType::Gufo] {
            let (shop, server) = (Shop::start().await.unwrap(), ScriptedModel::playing(replies(check_out())));
            let options = AgentOptions { agent_type, ..AgentOptions::default() };
            let mut agent = rig.host.agent(&rig.session, model(&server, name), options);
            let report = agent.run(Task::new("Buy two copper kettles").at(shop.url("/"))).await;
            assert_eq!(report.outcome(), Ok("Order 1024 is placed."), "{name} {agent_type:?}");

            let records = shop.records();
            let [order] = records.new_orders() else { panic!("{records:?}") };
            assert_eq!(
                (order.lines[0].name(), order.lines[0].quantity, order.delivery.express),
                ("Copper kettle", 2, true)
            );
            assert_eq!((report.steps.len(), report.usage.calls), (8, 9));
            assert!(report.usage.cached_tokens > report.usage.uncached_tokens(), "{name}: {}", report.usage);
            assert!(!json!(report).to_string().contains(PASSWORD));

            let asked = server.asked();
            assert_eq!(asked[0].has_tool("click"), agent_type == AgentType::Falco);
            for pair in asked[..8].windows(2) {
                assert!(pair[1].messages.starts_with(&pair[0].messages), "{name}: the prompt must only grow");
                assert_eq!((&pair[0].system, &pair[0].tools), (&pair[1].system, &pair[1].tools));
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_batch_stops_when_the_page_changes_and_only_changes_are_shown() {
    let (rig, site) = (Rig::new().await, site());
    let server = ScriptedModel::playing([
        doing([fill("Name", "Ada"), click("Save"), click("Delete"), click("Nothing")]),
        doing([json!({"type": "click", "id": "B999"}), click("Save")]),
        doing([click("Onward"), click("Save")]),
        Reply::done("ok"),
    ]);
    let report = rig.agent(&server, AgentOptions::default()).run(Task::new("Go").at(site.url("/"))).await;
    assert_eq!(report.steps.iter().map(|step| step.actions.len()).collect::<Vec<_>>(), [3, 1, 1, 1]);
    let news: Vec<_> = server.asked().iter().map(|asked| asked.news()).collect();
    for expected in ["Saved Ada", "Really delete", "not run: the page changed"] {
        assert!(news[1].contains(expected), "{}", news[1]);
    }
    assert!(news[0].contains("Fixed words") && !news[1].contains("Fixed words"), "{}", news[1]);
    assert!(news[2].contains("unknown-id") && news[2].contains("not run: an earlier call failed"), "{}", news[2]);
    assert!(news[3].contains("Elsewhere") && news[3].contains("not run: the page changed"), "{}", news[3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn malformed_replies_are_explained_a_bounded_number_of_times() {
    let (rig, site) = (Rig::new().await, site());
    let broken = json!({"id": "1", "type": "function", "function": {"name": "click", "arguments": "{\"id\": "}});
    let broken = Reply::Raw(200, vec![], json!({"choices": [{"message": {"tool_calls": [broken]}}]}));
    let (prose, unknown) = (Reply::Text("I would click.".into()), doing([json!({"type": "clik"})]));
    let server = ScriptedModel::playing([prose.clone(), broken, doing([click("Save")]), unknown, prose.clone(), prose]);
    let report = rig.agent(&server, AgentOptions::default()).run(Task::new("Go").at(site.url("/"))).await;
    let error = report.outcome().unwrap_err().to_string();
    assert!(error.contains("3 unusable replies in a row") && error.contains("gufo"), "{error}");
    let asked = server.asked();
    assert_eq!(asked.len(), 6);
    for (index, explanation) in [(1, "calls no tool"), (2, "not a JSON object"), (4, "did you mean `click`?")] {
        assert!(asked[index].news().contains(explanation), "{}", asked[index].news());
    }
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Saved {
    name: String,
}

#[tokio::test(flavor = "multi_thread")]
async fn a_claim_is_checked_against_the_schema_and_then_the_page() {
    let (rig, site) = (Rig::new().await, site());
    let mut script = vec![
        Reply::done(json!({"name": 7})),
        Reply::done(json!({"name": "Ada"})),
        doing([fill("Name", "Ada"), click("Save")]),
        Reply::done(r#"{"name": "Ada"}"#),
    ]
    .into_iter();
    let server = ScriptedModel::new(move |asked| match asked.is_validation() {
        true => Reply::json(json!({"is_valid": asked.text().contains("Saved Ada"), "reason": "look for Saved"})),
        false => script.next().unwrap(),
    });
    let mut agent = rig.agent(&server, AgentOptions { use_vision: true, ..AgentOptions::default() });
    assert_eq!(agent.run_for(Task::new("Save Ada").at(site.url("/"))).await, Ok(Saved { name: "Ada".into() }));
    let asked = server.asked();
    let kinds: Vec<_> = asked.iter().map(|asked| (asked.is_validation(), asked.pictures())).collect();
    assert_eq!(kinds, [(false, 0), (false, 0), (true, 1), (false, 0), (false, 0), (true, 1)]);
    assert!(asked[1].news().contains("does not fit the schema: at /name"), "{}", asked[1].news());
    assert!(asked[3].news().contains("look for Saved"));
    assert_eq!(asked[2].format.as_ref().unwrap()["required"], json!(["is_valid", "reason"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn limits_and_circles_end_a_run() {
    let (rig, site) = (Rig::new().await, site());
    let default = AgentOptions::default;
    for (options, ending, calls) in [
        (AgentOptions { max_steps: 2, ..default() }, Ending::StepLimit, 2),
        (AgentOptions { max_tokens: Some(100), ..default() }, Ending::TokenLimit, 1),
        (default(), Ending::Stuck, 6),
    ] {
        let server = ScriptedModel::new(|_| doing([click("Nothing")]));
        let report = rig.agent(&server, options).run(Task::new("Go").at(site.url("/"))).await;
        assert_eq!((report.ending, report.success, server.asked().len()), (ending, false, calls));
        assert_eq!(server.asked().pop().unwrap().text().contains("going in circles"), ending == Ending::Stuck);
    }
    let server = ScriptedModel::new(|_| Reply::Hang);
    let options = AgentOptions { max_time: Some(Duration::from_millis(300)), ..default() };
    assert_eq!(rig.agent(&server, options).run("Go").await.ending, Ending::TimeLimit);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_takes_another_task_after_a_cancelled_one_and_remembers() {
    let (rig, site) = (Rig::new().await, site());
    for name in ScriptedModel::NAMES {
        let wait = json!({"type": "wait", "time_ms": 30000});
        let server = ScriptedModel::playing([doing([fill("Name", "Ada"), wait, click("Save")]), Reply::done("Ada")]);
        let mut agent = rig.host.agent(&rig.session, model(&server, name), AgentOptions::default());
        let cancellation = Arc::new(CancellationToken::new());
        let (mut events, trigger) = (agent.events(), cancellation.clone());
        tokio::spawn(async move {
            while !matches!(events.recv().await, Some(Event::Acted { .. })) {}
            trigger.cancel();
        });
        let first = Task { cancellation: cancellation.child_token(), ..Task::new("Save Ada").at(site.url("/")) };
        assert_eq!(agent.run(first).await.ending, Ending::Cancelled);
        assert_eq!(agent.run("Which name was it?").await.outcome(), Ok("Ada"));
        let prompt = server.asked()[1].text();
        assert!(
            prompt.contains("Task: Save Ada") && prompt.contains("interrupted") && !prompt.contains("Saved"),
            "{prompt}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_knows_the_sessions_history_only_from_the_offset() {
    let (rig, site) = (Rig::new().await, site());
    rig.execute(goto(&site.url("/other"))).await;
    let offset = rig.session.offset();
    rig.execute(goto(&site.url("/?second"))).await;
    rig.execute(json!({"type": "press_key", "key": "Escape"})).await;
    let server = ScriptedModel::new(|_| Reply::done("ok"));
    for session_offset in [None, Some(offset)] {
        let options = AgentOptions { validate: false, ..AgentOptions::default() };
        assert!(rig.agent(&server, options).run(Task { session_offset, ..Task::new("Go on") }).await.success);
        let prompt = server.asked().pop().unwrap().text();
        assert_eq!(
            (prompt.contains("Escape"), prompt.contains("/other")),
            (session_offset.is_some(), false),
            "{prompt}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pictures_go_only_with_vision_and_never_as_text() {
    let (rig, site) = (Rig::new().await, site());
    for name in ScriptedModel::NAMES {
        let failing = doing([json!({"type": "click", "id": "B999"})]);
        let server = ScriptedModel::playing([
            doing([click("Save")]),
            doing([json!({"type": "screenshot"})]),
            failing,
            Reply::done("ok"),
        ]);
        let options = AgentOptions { use_vision: true, validate: false, ..AgentOptions::default() };
        let report =
            rig.host.agent(&rig.session, model(&server, name), options).run(Task::new("Go").at(site.url("/"))).await;
        assert!(report.success, "{report:?}");
        assert_eq!(server.asked().iter().map(|asked| asked.pictures()).collect::<Vec<_>>(), [0, 0, 1, 2], "{name}");
        assert!(server.asked()[3].text().len() < 3000);
    }
    let server = ScriptedModel::playing([doing([json!({"type": "screenshot"})]), Reply::done("ok")]);
    rig.agent(&server, AgentOptions::default()).run("Go").await;
    assert!(server.asked().iter().all(|asked| asked.pictures() == 0 && !asked.has_tool("screenshot")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_that_takes_tools_only_without_reasoning_gets_them_so_and_keeps_its_cache() {
    let (rig, site) = (Rig::new().await, site());
    let server = ScriptedModel::playing([doing([click("Save")]), Reply::done("ok")]);
    let mut agent = rig.host.agent(&rig.session, model(&server, "openai/gpt-5.6-sol"), AgentOptions::default());
    assert_eq!(agent.run(Task::new("Go").at(site.url("/"))).await.outcome(), Ok("ok"));
    assert_eq!(server.take_faults().len(), 1);
    let asked = server.asked();
    assert!(asked[1].body.get("prompt_cache_options").is_none() && asked[2].body.get("reasoning_effort").is_none());
}
