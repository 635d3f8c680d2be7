use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

fn steps(source: &str) -> Vec<Step> {
    Selector::parse(source).unwrap_or_else(|error| panic!("{error}")).steps
}

fn wire(source: &str) -> Value {
    serde_json::to_value(steps(source)).unwrap()
}

#[test]
fn spellings_that_mean_the_same() {
    for (short, long) in [
        ("form > input", "css=form>input"),
        ("> li", ":scope > li"),
        ("//a[@href='x >> y']", "xpath=//a[@href='x >> y']"),
        ("(//a)[2]", "xpath=(//a)[2]"),
        ("a >> ..", "css=a>>xpath=.."),
        ("'Log in'", r#"text="Log in""#),
        ("~Say \"hi\" >> now", r#"internal:text="Say \"hi\" >> now"s"#),
        ("text= Log   in ", r#"internal:text="Log in"i"#),
        ("text=it's >> nth=1", r#"internal:text="it's"i >> nth=1"#),
        ("text=é😀", r#"internal:text="\u00e9\ud83d\ude00"i"#),
        ("text=/usr/bin", r#"text="/usr/bin"i"#),
        ("text=/a/gi", "text=/a/i"),
        ("label=Email", r#"internal:label="Email"i"#),
        ("placeholder=Search", r#"internal:attr=[placeholder="Search"i]"#),
        ("alt='Logo'", r#"internal:attr=[alt="Logo"s]"#),
        ("testid=cart", r#"internal:testid=[data-testid="cart"s]"#),
        (r#"role=button[name*="Save" i]"#, r#"internal:role=button[name="Save"i]"#),
        ("role=Button[name=Save all][pressed]", r#"role=button [ name = "Save all" ][pressed=true]"#),
        ("*css=li >> text=Milk", r#"li >> internal:has="text=Milk""#),
        ("a", r#"a >> internal:describe="The link""#),
    ] {
        assert_eq!(steps(short), steps(long), "{short}");
    }
}

#[test]
fn frames_and_positions_stay_at_the_top_level() {
    let parsed = steps(r#"iframe >> nth=-1 >> internal:control=enter-frame >> a >> internal:or="b" >> nth=2"#);
    assert_eq!(parsed[1..], [Step::Nth(-1), Step::EnterFrame, Step::Any(vec![steps("a"), steps("b")]), Step::Nth(2)]);
}

#[test]
fn css_is_split_into_what_the_browser_matches_and_the_rest() {
    assert_eq!(
        wire(r#"ul.a\:b>li:visible:nth-child(2n + 1):has-text("1.5 kg")[title="a, b)"]"#),
        json!([{"kind": "css", "of": [[
            {"combinator": " ", "native": r"ul.a\:b", "conditions": []},
            {"combinator": ">", "native": r#"li:nth-child(2n + 1)[title="a, b)"]"#, "conditions": [
                {"kind": "visible"},
                {"kind": "hasText", "of": {"source": r"1\.5\s+kg", "flags": "iu"}},
            ]},
        ]]}])
    );
}

#[test]
fn every_spelling_of_the_value_attribute_is_guarded() {
    for source in ["[value^=a]", "[ VALUE ]", r"[v\61 lue$='a']", "[*|value*=a]", "form:has(:not([|value=a]))"] {
        assert!(wire(source).to_string().contains("notSecret"), "{source}");
    }
    assert!(!wire("[data-value=a]").to_string().contains("notSecret"));
}

#[test]
fn errors_name_the_cause() {
    let deep = format!("{}a{}", ":not(".repeat(MAX_NESTING + 1), ")".repeat(MAX_NESTING + 1));
    for (source, cause) in [
        ("  ", "it is empty"),
        ("a >>", "on each side"),
        ("text=", "nothing follows `text=`"),
        ("txet=Save", "did you mean `text=Save`?"),
        ("name=q", r#"[name="q"]"#),
        ("a >> nth=first", "whole number"),
        ("nth=0", "starts with a filter"),
        ("a[href", "expected `]` at the end"),
        ("a[href=/x]", "quote the value"),
        ("a:has-text('x)", "never closed"),
        ("a:has-text(x)", "expected quoted text"),
        ("a > > b", "expected a tag"),
        ("a,", "expected a tag"),
        ("a)", "unexpected `)`"),
        ("a::before", "pseudo-element"),
        ("a:contains('x')", ":has-text"),
        ("input:right-of(b)", "layout"),
        (":nth-match(a, 0)", "counts from 1"),
        (":nth-child(1 of [value^=a])", "cannot be tested inside"),
        (":nth-child(1 of [/**/value^=a])", "attribute's name"),
        ("getByRole('button')", "Playwright's API"),
        ("role=button[nmae=x]", "cannot be narrowed by `nmae`"),
        ("role=button Save", "[name="),
        ("role=tab[selected=mixed]", "true or false"),
        ("role=link[name=/a/q]", "not a flag"),
        ("iframe >> internal:control=enter-frame", "an element after it"),
        (r#"a >> internal:has="b >> internal:control=enter-frame >> c""#, "cannot enter a frame"),
        (&deep, "nests more than 16"),
        (&["a"; MAX_PARTS + 1].join(">>"), "the limit is 32"),
        (&"a".repeat(MAX_LENGTH + 1), "the limit is 8192"),
    ] {
        let error = Selector::parse(source).expect_err(source);
        assert_eq!(error.code, ErrorCode::InvalidSelector);
        assert!(error.to_string().contains(cause), "{source}: {error}");
    }
}

const TOKENS: &[&str] = &[
    "a",
    "é",
    "😀",
    " ",
    ">>",
    ">",
    "~",
    ",",
    "(",
    ")",
    "[",
    "]",
    "=",
    "\"",
    "'",
    "\\",
    "\\u",
    "d83d",
    "/",
    "*",
    ":",
    ".",
    "1",
    "text=",
    "role=",
    "name",
    "value",
    ":has(",
    ":nth-match(",
    ":nth-child(",
    ":text(",
    "internal:",
    "has=",
    "or=",
];

const PARTS: &[&str] = &[
    "li",
    "ul > li:has(a[href='>>'])",
    "text=it's",
    r#""a >> \"b""#,
    "//a[@title=\"'\"]",
    "role=button[name='x >> y']",
    r"#a\>\>b",
    "label=/é+/i",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_input_gives_steps_or_a_selector_error(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..12)) {
        match Selector::parse(&tokens.concat()) {
            Ok(selector) => prop_assert!(!selector.steps.is_empty()),
            Err(error) => prop_assert_eq!(error.code, ErrorCode::InvalidSelector),
        }
    }

    #[test]
    fn a_chain_is_its_parts_in_order(parts in prop::collection::vec(prop::sample::select(PARTS), 1..8), gap in " {0,2}") {
        let apart: Vec<_> = parts.iter().flat_map(|part| steps(part)).collect();
        prop_assert_eq!(steps(&parts.join(&format!("{gap}>>{gap}"))), apart);
    }

    #[test]
    fn quoted_text_stays_text(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..12)) {
        let text = tokens.concat();
        let inner = format!("internal:text={}s >> nth=0", json!(text));
        let expected = vec![Step::Text(Pattern::exact(&text)), Step::Nth(0)];
        prop_assert_eq!(&steps(&inner), &expected);
        let nested = steps(&format!("a >> internal:has={}", json!(inner)));
        prop_assert_eq!(&nested[1], &Step::Has { steps: expected, wanted: true });
    }
}
