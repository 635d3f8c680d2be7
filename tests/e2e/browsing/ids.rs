use serde_json::json;

use super::{Visit, has, lacks};

const LIST: &str = r#"<ul id=list></ul><script>
    const draw = (...names) => list.innerHTML = names.map(name => `<li>${name} <button onclick="say('${name}')">Delete</button>`).join('');
    draw('Ash', 'Birch', 'Cedar')</script>"#;

#[test]
fn an_id_follows_its_element_and_a_plain_re_rendering() {
    let mut visit = Visit::new();
    visit.open(LIST);
    visit.value("list.prepend(list.lastChild)");
    assert!(visit.see().starts_with("Cedar\nB3 Delete\nAsh\nB1 Delete"));
    visit.value("draw('Cedar', 'Ash', 'Birch')");
    visit.act("click", json!({"id": "B1"})).unwrap();
    assert_eq!(visit.said(), "Ash");
}

#[test]
fn an_id_never_comes_to_mean_another_element() {
    let mut visit = Visit::new();
    visit.open(LIST);
    visit.value("draw('Birch', 'Cedar', 'Elm')");
    has(visit.act("click", json!({"id": "B1"})).unwrap_err(), &["stale-id", "B1 \"Delete\" is no longer on the page"]);
    has(visit.act("click", json!({"id": "B99"})).unwrap_err(), &["unknown-id", "B99"]);
    assert_eq!(visit.said(), "");
    lacks(visit.open(LIST), &["B2 "]);
    has(visit.act("click", json!({"id": "B2"})).unwrap_err(), &["stale-id", "has since been left"]);
}

#[test]
fn an_action_reports_only_what_changed() {
    let mut visit = Visit::new();
    visit.open(r#"<h1>Basket</h1><p>Unchanged</p><p id=total>1 item</p><button onclick="total.textContent = '2 items'; this.disabled = true">Add</button><button>Idle</button>"#);
    let result = visit.click("Add");
    assert!(result.ends_with("\n  Unchanged\n- 1 item\n+ 2 items\n~ B1 Add disabled"), "{result}");
    has(visit.click("Idle"), &["clicked B2 \"Idle\"", "(no change on the page)"]);
}

#[test]
fn an_id_does_not_pass_to_the_item_that_shifts_into_its_element() {
    let mut visit = Visit::new();
    visit.open(LIST);
    visit.value("list.children[1].firstChild.data = 'Birch, renamed '");
    visit.act("click", json!({"id": "B2"})).unwrap();
    visit.value("['Yew', 'Ash', 'Birch'].forEach((name, row) => list.children[row].firstChild.data = name)");
    has(visit.act("click", json!({"id": "B2"})).unwrap_err(), &["stale-id"]);
    lacks(visit.see(), &["B1", "B2", "B3"]);
    assert_eq!(visit.said(), "Birch");
}
