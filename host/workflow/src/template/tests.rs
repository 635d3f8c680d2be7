use civetta_browser::selector::Selector;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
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

/// Rich in what means something in a template, a selector, an address or a script.
const AWKWARD: &str = r#"([a-z]|["'`\\{}\[\]()/?#&=%+.,:@>$* é🦉]|>>|\{\{x\}\}){1,12}"#;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_put_in_once_and_can_be_written_as_it_is(value in AWKWARD) {
        prop_assert_eq!(text("<{{x}}|{{ x }}>", &with(&value)).unwrap(), format!("<{value}|{value}>"));
        prop_assert_eq!(text(&literal(&value), &with("no")).unwrap(), value);
    }

    #[test]
    fn any_value_is_read_back_from_an_address(value in AWKWARD) {
        prop_assume!(value != "." && value != "..");
        let url = url::Url::parse(&address("http://a.test/a/{{x}}/b?q={{x}}&r=1", &with(&value)).unwrap()).unwrap();
        let decoded = |part| percent_encoding::percent_decode_str(part).decode_utf8().unwrap();
        prop_assert_eq!(url.path_segments().unwrap().map(decoded).collect::<Vec<_>>(), ["a", &value, "b"]);
        prop_assert_eq!(url.query_pairs().map(|(_, own)| own).collect::<Vec<_>>(), [&value, "1"]);
    }

    #[test]
    fn any_value_is_read_back_from_a_script(value in AWKWARD) {
        let code = script(r#"/* it's */[{{x}}, "<{{x}}>"]"#, &with(&value)).unwrap();
        let read: Value = serde_json::from_str(code.trim_start_matches("/* it's */")).unwrap();
        prop_assert_eq!(read, json!([value, format!("<{value}>")]));
    }

    #[test]
    fn no_value_changes_a_selectors_parts(value in AWKWARD) {
        for template in [
            "li:has-text('{{x}}') >> a",
            "text={{x}} >> nth=0",
            r#"[title="{{x}}"] >> a"#,
            r#"role=button[name="{{x}}"] >> a"#,
            "//a[.='{{x}}'] >> nth=0",
            "#row-{{x}} >> a",
        ] {
            let parts = |filled: &str| Selector::parse(filled).map(|parsed| parsed.steps.len()).map_err(|error| error.message);
            if let Ok(filled) = selector(template, &with(&value)) {
                prop_assert_eq!(parts(&filled), parts(&selector(template, &with("a")).unwrap()), "{}", filled);
            }
        }
    }
}
