//! The steps of a script that leaves no time for pictures.

use serde_json::json;

use super::{MARKUP, Person, open_session, site};
use crate::workspace;

#[test]
fn a_step_without_a_picture_is_sketched_in_the_replay_and_in_its_file() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, _) = open_session(&api, &site);
    // It is answered once the page is pictured.
    assert_eq!(api.get(&format!("{session}/steps/0/picture")).status, 200);
    api.execute(&session, json!({"type": "fill", "selector": "[name=word]", "value": "qz7xj"}));
    for step in 2..=20 {
        api.execute(&session, json!({"type": "fill", "selector": "[name=name]", "value": format!("{step} {MARKUP}")}));
        api.post(&format!("{session}/page/observe"), json!({"screenshot": false})).json();
    }
    api.delete(&format!("{session}/stop")).json();
    // A busy machine makes pauses, in which some are pictured.
    let pictured = |step: &usize| {
        api.get(&format!("{session}/steps/{step}/picture")).headers["x-civetta-after-step"] == step.to_string()
    };
    let sketched: Vec<usize> = (1..=20).filter(|step| !pictured(step)).collect();
    let step = *sketched.last().filter(|step| **step > 1).expect("every step was pictured");

    let mut person = Person::logged_in(&served, &session);
    person.does(json!({"type": "click", "selector": format!(".filmstrip > button >> nth={step}")}));
    person.finds(".replaying > div > .screen > .caveat >> text=/Sketch, over a picture from \\d+ actions? earlier/");
    let sketch = "document.querySelector('.replaying > div > .screen > .sketch')";
    let entered = format!("{step} {MARKUP}");
    let field = person.reads(&format!("[{sketch}.lastChild.textContent, {sketch}.lastChild.style.height]"));
    assert_eq!(field, json!([entered, "6.94444%"]));
    assert!(person.reads(&format!("{sketch}.querySelector('pre').textContent")).as_str().unwrap().contains(&entered));
    assert_eq!(person.reads("document.querySelectorAll('img[onerror]').length"), 0);

    let report = person.saves_report();
    assert_eq!(report.matches(r#"class="sketch""#).count(), sketched.len());
    assert!(!report.contains("qz7xj") && !report.contains("<img src=/x"));
}
