use serde_json::json;

use super::*;

const HOSTILE: &str = r#"a"b'c >> \ {{x}}"#;

fn with(value: &str) -> impl Fn(&str) -> Result<String> {
    move |_| Ok(value.to_owned())
}

#[test]
fn a_value_cannot_add_to_a_selector() {
    for (template, filled) in [
        (r#"li:has-text("{{x}}") >> a"#, r#"li:has-text("a\"b\'c >> \\ {{x}}") >> a"#),
        ("text=It's {{x}} >> nth=0", r#"text="It\'s a\"b\'c >> \\ {{x}}"i >> nth=0"#),
        ("~{{x}}", r#"~a"b'c >> \ {{x}}"#),
        ("//a[.='{{x}}']", r#"//a[.=concat("a", '"', "b'c >> ", substring("\\", 2), " {{x}}", "", "")]"#),
    ] {
        assert_eq!(selector(template, &with(HOSTILE)).unwrap(), filled);
    }
    for template in ["#row-{{x}}", "text=/{{x}}/", r#"li >> has="text='{{x}}'""#, "{{x}}"] {
        assert!(selector(template, &with("a, body")).is_err(), "{template}");
    }
    assert_eq!(selector("#row-{{x}} >> nth={{x}}", &with("7")).unwrap(), "#row-7 >> nth=7");
}

#[test]
fn a_value_cannot_add_to_an_address_or_a_script() {
    assert_eq!(address("a.test/{{x}}?q={{x}}", &with("1/2&c=#")).unwrap(), "a.test/1%2F2%26c%3D%23?q=1%2F2%26c%3D%23");
    assert_eq!(address("{{x}}/login", &with("http://a.test/")).unwrap(), "http://a.test/login");
    assert!(address("a.test/users/{{x}}/edit", &with("..")).is_err());
    assert_eq!(script("f({{x}}, '{{x}}')", &with("'")).unwrap(), r#"f("\u0027", '\u0027')"#);
}

#[test]
fn parameters_get_the_type_that_they_take() {
    let schema =
        json!({"properties": {"value": {"type": "string"}, "ms": {"type": "integer"}, "on": {"type": "boolean"}}});
    let written = json!({"value": "{{ row.n }} {{secret:pin}} \\{{row}}", "ms": "{{row.n}}", "on": "{{Opt in}}"});
    let variables = json!({"row": {"n": "5"}, "Opt in": "TRUE"});
    let filled = action(written.as_object().unwrap(), &schema, variables.as_object().unwrap()).unwrap();
    assert_eq!(Value::from(filled), json!({"value": "5 {{secret:pin}} {{row}}", "ms": 5, "on": true}));
    assert_eq!(text(&literal(r"{{a}} \{{b}}"), &with("no")).unwrap(), r"{{a}} \{{b}}");
}
