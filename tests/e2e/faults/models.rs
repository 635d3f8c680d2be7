//! A model that stalls, or answers with rubbish.

use civetta_test_support::{Reply, Run, ScriptedModel};

use super::*;

#[test]
fn a_stalled_model_ends_a_run_at_its_time_limit() {
    let (bench, model) = (Bench::new(), ScriptedModel::new(|_| Reply::Hang));
    let mut run = bench.workspace.command(["run", "Go", "--url", &bench.site.url("/"), "--max-seconds", "3"]);
    assert_has(&Run::of(model.serve(&mut run)).failure(), "raise --max-seconds");
    bench.nothing_is_left_of(&[]);
}

#[test]
fn a_model_that_stalls_or_talks_rubbish_costs_only_its_own_run() {
    let rubbish = [json!("<html>"), json!({"choices": []}), json!({"choices": [{"message": {"tool_calls": [7]}}]})];
    let replies = rubbish.clone();
    let model = ScriptedModel::new(move |asked| match asked.text().split("Task: ").nth(1).unwrap().as_bytes()[0] {
        b'S' => Reply::Hang,
        b'D' => Reply::done("ok"),
        digit => Reply::Raw(200, Vec::new(), replies[usize::from(digit - b'0')].clone()),
    });
    let bench = Bench::new();
    let served = Served::start(model.serve(&mut bench.workspace.serve_command(&["--no-recording"])));
    let api = api(&served);
    let start = |session: &str, task: &str| {
        let request = json!({"session_id": session.trim_start_matches("/sessions/"), "task": task, "validate": false});
        format!("/agents/{}", api.post("/agents/start", request).json()["agent_id"].as_str().unwrap())
    };
    let end = |agent: &str| api.until(agent, |answer| answer.json()["status"] == "closed").json();
    let (waiting, other) = (bench.session(&api), bench.session(&api));
    let stalled = start(&waiting, "Stall");
    eventually(|| !model.asked().is_empty());

    for index in 0..rubbish.len() {
        let ended = end(&start(&other, &index.to_string()));
        assert_eq!(ended["success"], false);
        assert_has(&ended["report"].to_string(), "model-failed");
    }
    api.delete(&format!("{stalled}/stop")).json();
    assert_eq!(end(&stalled)["success"], false);
    for session in [&waiting, &other] {
        assert_eq!(end(&start(session, "Do it"))["success"], true);
    }
}
