//! A task from its form to its replay.

use civetta_test_support::script::{click, doing, fill};
use civetta_test_support::{Reply, ScriptedModel, Served};
use serde_json::json;

use super::{MARKUP, Person, open_session, posted, site};
use crate::workspace;

#[test]
fn a_task_is_started_answered_approved_replayed_and_saved() {
    let (workspace, site) = (workspace(), site());
    let model = ScriptedModel::playing([
        doing([json!({"type": "help", "reason": format!("Whose name? {MARKUP}")})]),
        doing([json!({"type": "hover", "id": "B99"})]),
        doing([fill("Name", "Ada"), fill("Password", "qz7xj"), click("Send")]),
        Reply::done(format!("Sent {MARKUP}")),
    ]);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let mut person = Person::logged_in(&served, "");
    person.sees("No sessions yet");
    person.fills("Task", &format!("Send the form {MARKUP}"));
    person.fills("Start at", &site.url("/"));
    person.does(json!({"type": "click", "selector": "summary"}));
    person.clicks("checkbox", "Ask me before anything is submitted");
    person.clicks("button", "Start");

    person.sees(&format!("Whose name? {MARKUP}"));
    person.sees_colour(0);
    person.fills("Answer", "Ada's");
    person.presses("Enter");
    person.sees("Approve this action?");
    person.finds(".moment .mark");
    assert!(model.asked()[1].news().contains("Ada's") && posted(&site).is_empty());
    person.clicks("button", "Approve");
    person.sees(&format!("Sent {MARKUP}"));
    person.sees_colour(2);
    assert_eq!(posted(&site), ["name=Ada&word=qz7xj"]);

    let api = served.admin();
    let agent = api.get("/agents?only_active=false").json()["items"][0]["agent_id"].clone();
    let usage = api.get(&format!("/agents/{}", agent.as_str().unwrap())).json()["report"]["usage"].clone();
    let tokens = person.reads("Number(document.querySelectorAll('.totals dd')[1].textContent.replaceAll(',', ''))");
    assert_eq!(tokens, usage["input_tokens"].as_u64().unwrap() + usage["output_tokens"].as_u64().unwrap());

    // From the records alone.
    person.clicks("button", "End session");
    person.sees("The session has ended");
    person.does(json!({"type": "reload"}));
    person.sees("1 / 7");
    person.reads("document.querySelector('[type=range]').focus() ?? 0");
    ["ArrowRight"; 2].into_iter().for_each(|key| person.presses(key));
    person.finds(".details .problem >> text=B99");
    ["End", "ArrowLeft"].into_iter().for_each(|key| person.presses(key));
    person.finds(".details >> text=Thanks");
    person.finds(".replaying > div > .screen > .mark");
    assert_eq!(person.reads("document.querySelector('.replaying > div > .screen > .mark').style.top"), "20.8333%");
    assert_eq!(person.reads("document.querySelectorAll('img[onerror]').length"), 0);

    let report = person.saves_report();
    assert!(report.contains("What the model was shown") && !report.contains("qz7xj") && !report.contains("<script"));
    site.add("/report.html", &report);
    let requests_before = site.requests().len();
    person.browser.goto(&site.url("/report.html"));
    person.sees(&format!("Thanks {MARKUP}"));
    person.waits_until(
        "document.images.length >= 5 && [...document.images].every((image) => image.naturalWidth === 1280)",
    );
    assert_eq!(person.reads("document.querySelectorAll('.caveat').length"), 0);
    assert_eq!(site.requests()[requests_before..].iter().filter(|request| request.path != "/favicon.ico").count(), 1);
}

#[test]
fn a_task_that_cannot_start_says_why_and_leaves_no_session_open() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let mut person = Person::logged_in(&served, "");
    person.sees("The server has no model");
    person.fills("Task", "Buy a kettle");
    person.presses("Control+Enter");
    person.finds("form .problem");
    assert_eq!(person.reads("document.querySelector('textarea').value"), "Buy a kettle");
    assert_eq!(served.admin().get("/sessions").json()["items"], json!([]));
}

#[test]
fn a_captcha_that_no_provider_solves_is_put_to_the_viewer() {
    let (workspace, site) = (workspace(), site());
    site.add("/gate", "<div class=g-recaptcha data-sitekey=key style='width: 300px; height: 80px' onclick='this.textContent = `Solved`'>\
         I am no robot</div>");
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, link) = open_session(&api, &site);
    let mut person = Person::at(&link);
    api.goto(&session, &site.url("/gate"));
    assert_eq!(api.execute(&session, json!({"type": "captcha_solve"}))["error"]["code"], "needs-person");
    person.clicks("button", "Take over to solve it");
    person.sees("You have the page");
    person.clicks_page(100.0, 40.0);
    person.clicks("button", "Hand back");
    person.sees("A person took over");
    assert!(api.post(&format!("{session}/page/observe"), json!({"screenshot": false})).text().contains("Solved"));
}

#[test]
fn a_session_is_saved_as_a_workflow_which_is_run_and_scheduled() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, _) = open_session(&api, &site);
    api.execute(&session, json!({"type": "fill", "selector": "[name=name]", "value": "Ada"}));
    let mut person = Person::logged_in(&served, &session);
    // What is done by hand must not spoil the workflow.
    person.takes_over();
    person.clicks_page(900.0, 600.0);
    person.clicks("button", "Hand back");
    api.execute(&session, json!({"type": "click", "selector": "text=Send"}));
    person.clicks("tab", "Replay");
    person.clicks("button", "Save as workflow");
    person.sees("What a person did by hand is not part of it");
    person.fills("Name", "Greeting");
    person.confirms();

    person.sees("No runs yet");
    person.clicks("button", "Run");
    person.fills("name", "Grace");
    person.confirms();
    person.finds("td >> text=Done");
    assert_eq!(posted(&site), ["name=Ada&word=", "name=Grace&word="]);
    person.clicks("button", "Details");
    person.finds("dialog >> text=/Line \\d+: click/");
    person.clicks("button", "Close");
    person.clicks("tab", "Source");
    person.finds(".source >> text={{name}}");

    person.clicks("tab", "Schedule");
    person.clicks("button", "Set a schedule");
    person.fills("When", "whenever");
    person.confirms();
    person.finds("dialog .problem");
    person.fills("When", "30 8 29 2 *");
    person.confirms();
    person.sees("When (UTC)");
    assert_eq!(api.get("/functions").json()["items"][0]["schedule_cron"], "30 8 29 2 *");
}
