//! `civetta eval`: a task passes by what happened, whatever the model claims.

use civetta_test_support::Site;

use super::tiny_model::slow_test_file;
use super::*;
use crate::workspace;

fn passes(server: &ScriptedModel, workspace: &Workspace, arguments: &[&str]) -> Vec<bool> {
    let results: Value =
        serde_json::from_str(&civetta(workspace, server, &[&["eval", "--json"], arguments].concat()).success())
            .unwrap();
    results["trials"].as_array().unwrap().iter().map(|trial| trial["passed"] == true).collect()
}

#[test]
fn the_shop_judges_by_its_records() {
    let sold_out = doing([json!({"type": "completion", "success": false, "answer": "It is sold out."})]);
    let log_in = || replies(check_out()).take(2).chain([Reply::done("ok")]);
    let add = |name: &'static str, count| {
        [
            doing([fill("Search products", name), click("Go")]),
            doing([click(&format!("{}{}", name[..1].to_uppercase(), &name[1..]))]),
            doing([fill("Quantity", count), click("Add to basket")]),
        ]
    };
    let right = log_in()
        .chain([Reply::done(24), Reply::done(45)])
        .chain([add("steel mug", "3"), add("enamel teapot", "1")].concat())
        .chain([Reply::done("ok")])
        .chain(replies(check_out()))
        .chain([Reply::done(4), Reply::done(44.95), sold_out]);
    assert_eq!(passes(&ScriptedModel::playing(right), &workspace(), &["shop"]), [true; 8]);

    let boaster = ScriptedModel::playing(vec![Reply::done("1"); 8]);
    let table = civetta(&workspace(), &boaster, &["eval", "shop"]).success();
    assert!(
        table.contains("check-out") && table.contains("0 of 8 passed") && table.contains("16 model calls"),
        "{table}"
    );
}

#[test]
fn a_suite_of_ones_own_is_a_file() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "<a href=/b>Next</a>"), ("/b", "The end")]));
    let task = json!({"name": "walk", "task": "Go on", "url": site.url("/"), "page_contains": "the end", "answer_contains": "ok"});
    workspace.write("suite.json", json!([task]).to_string());
    let server = ScriptedModel::playing([doing([click("Next")]), Reply::done("ok"), Reply::done("ok")]);
    assert_eq!(passes(&server, &workspace, &["suite.json", "--rounds", "2"]), [true, false]);

    workspace.write("unjudged.json", r#"[{"name": "a", "task": "b"}]"#);
    for (arguments, cause) in [
        (["eval", "unjudged.json", "--rounds", "1"], "nothing says when `a` has passed"),
        (["eval", "shop", "--task", "checkout"], "did you mean `check-out`?"),
        (["eval", "miniwob", "--pages", "."], "pip install"),
    ] {
        assert!(civetta(&workspace, &server, &arguments).failure().contains(cause), "{arguments:?}");
    }
}

#[test]
#[ignore = "needs the pages that `make test-full` downloads"]
fn miniwob_pages_judge_for_themselves() {
    let pages = slow_test_file("pages");
    let solver = ScriptedModel::new(|asked| {
        let task = asked.messages[0].text.lines().next().unwrap();
        let done = json!({"type": "completion", "success": true, "answer": "ok"});
        match task.split('"').nth(1).filter(|_| task.contains("Enter")) {
            Some(word) => doing([json!({"type": "fill", "selector": "input", "value": word}), click("Submit"), done]),
            None => doing([click("Click Me"), done]),
        }
    });
    let arguments = ["miniwob", "--pages", &pages, "--task", "click-test", "--task", "enter-text", "--rounds", "2"];
    assert_eq!(passes(&solver, &workspace(), &arguments), [true; 4]);

    // Every page starts and sets a task, and none is passed by doing nothing.
    let idler = ScriptedModel::new(|_| Reply::done("ok"));
    let passed = passes(&idler, &workspace(), &["miniwob", "--pages", &pages]);
    assert!(passed.len() > 100 && !passed.contains(&true) && idler.asked().len() == passed.len());
    assert!(idler.asked().iter().all(|asked| !asked.text().starts_with("Task: \n")));
}
