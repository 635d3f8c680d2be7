use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn scrubber(secret: &str) -> Scrubber {
    let mut scrubber = Scrubber::default();
    scrubber.add(&secret.into(), "mycoolpassword");
    scrubber
}

fn encodings(secret: &str) -> Vec<String> {
    let percent = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let json = |text: &str| Value::from(text).to_string();
    let html = |text: &str| html_escape::encode_safe(text).into_owned();
    vec![
        secret.to_owned(),
        percent(secret),
        percent(&percent(secret)),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        json(secret),
        json(&json(secret)),
        percent(&json(secret)),
        html(secret),
        html(&html(secret)),
        html(&json(secret)),
        secret.chars().map(|c| format!("&#{};", u32::from(c))).collect(),
        secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
        secret.chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c])).collect(),
        hex::encode_upper(secret),
        STANDARD.encode(secret),
        STANDARD.encode(format!("ann:{secret}")),
        percent(&STANDARD.encode(format!("an@b:{secret}&more"))),
        URL_SAFE_NO_PAD.encode(secret),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn finds_a_secret_in_every_usual_encoding(secret in "[a-z][!-~é€😀]{3}[ -~é€😀]{0,6}[!-~]{4}") {
        let scrubber = scrubber(&secret);
        for encoded in encodings(&secret) {
            let text = format!("é {encoded} é");
            let found = scrubber.find(&text);
            let covered: usize = found.iter().map(|(range, _)| range.len()).sum();
            prop_assert!(covered * 3 >= encoded.len(), "{secret} as {encoded}");
        }
    }

    #[test]
    fn any_text_can_be_searched(text in r"([%&\\#;xu0-9a-fé😀 ]|amp;|25){0,60}") {
        prop_assert_eq!(scrubber("Zq%41&lt;\\z").text(&text), text.as_str());
    }
}

#[test]
fn finds_what_a_page_reformats_or_cuts_short() {
    for (secret, text, clean) in [
        ("Tr0ub4dor&3", "pw: TR0UB4DOR&3.", "pw: mycoolpassword."),
        ("Tr0ub4dor&3", "**Tr0ub**4dor\\&3", "**mycoolpassword"),
        ("Tr0ub4dor&3", "?p=Tr0ub4d…", "?p=mycoolpassword…"),
        ("5555444433331111", "5555 4444-3333%201111!", "mycoolpassword!"),
        ("two  words", "two words", "mycoolpassword"),
        ("737", "cvv%3D737&n=17370 737", "cvv%3Dmycoolpassword&n=17370 mycoolpassword"),
        ("password", "Password: password", "Password: mycoolpassword"),
        ("Password123!", "Password", "Password"),
    ] {
        let scrubber = scrubber(secret);
        assert_eq!(scrubber.text(text), clean);
        assert_eq!(scrubber.text(clean), clean);
    }
}

#[test]
fn scrubs_keys_and_numbers_in_json() {
    let mut value = serde_json::json!({"a 55554444": [55554444, 5, "x55554444"]});
    scrubber("55554444").json(&mut value);
    assert_eq!(value, serde_json::json!({"a mycoolpassword": ["mycoolpassword", 5, "xmycoolpassword"]}));
}
