use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::*;
use crate::test_pages::{open, page, page_of};

#[track_caller]
fn check(markup: &str, expected: &str) {
    assert_eq!(markdown(&page(markup), &MarkdownOptions::default()).text, expected);
}

#[test]
fn inline_marks_hug_their_text() {
    check("<p> a <b> bold <i>both</> </>b<br></>\n 10<sup>3</></>", "a **bold *both*** b  \n10<sup>3</sup>");
    check("<p><b>a</><b>b</> <b></><b>Note:</>text <s>5%</>x</>", "**ab** Note:text <del>5%</del>x");
    check("<p><code>a `b` <a href=/c>c</></> 1<br></><br></>2</>", "`` a `b` `` [`c`](/c) 1\n\n2");
}

#[test]
fn harmless_punctuation_is_left_alone() {
    let text = r"snake_case_name, 2 * 3 * 4, note [1], C:\dir, AT&T, ~5 to ~10, #1, a|b, 1.5 - 2, Name*";
    check(&format!("<p>{text}</>"), text);
    check("<p>1. a</><p># b</><p>[x](y) *c* &amp;</>", "1\\. a\n\n\\# b\n\n[x]\\(y) \\*c\\* \\&amp;");
}

#[test]
fn characters_that_a_person_cannot_see_are_left_out() {
    check("<p>a\u{E0048}\u{E0069}b \u{202E}c\u{1b}d\u{200B}e</>", "ab cde");
    check("<pre>a\u{E0048}\u{2066}\n\tb</>", "```\na\n\tb\n```");
}

#[test]
fn lists_nest_and_count() {
    check(
        "<ol start=9><li><p>a</><ul><li>b</><li>c<pre>x\n\n y</></></></><li></><li><p>d</><p>e</></></><p>f</>",
        "9. a\n   - b\n   - c\n\n     ```\n     x\n\n      y\n     ```\n11. d\n\n    e\n\nf",
    );
    check("<ul><li>a</><ul><li>b</></><li>c</></>", "- a\n  - b\n- c");
    check("<blockquote><p>a</><ul><li>b</></><blockquote>c</></>", "> a\n>\n> - b\n>\n> > c");
    check("<dl><dt>a</><dd>b</><dd><pre>c</></><dt>d</><dd>e</></>", "a\n: b\n\n```\nc\n```\n\nd\n: e");
}

#[test]
fn a_link_around_blocks_is_written_on_its_picture_first_text_and_heading() {
    check(
        "<a href=/p><div><img src=/i label=Mug></></><p>New</><h2><div>Blue</><div>mug</></><p>Holds tea</></>",
        "[![Mug](/i)](/p)\n\n[New](/p)\n\n## [Blue mug](/p)\n\nHolds tea",
    );
    check("<p><a href=/a) label=Cart></> <a href=javascript:go()>Go</></>", r"[Cart](/a\)) Go");
}

#[test]
fn code_keeps_its_text_and_names_its_language() {
    check("<pre><code hints=language-md>```\n\ta  *b*\n</><button>Copy</></>", "````md\n```\n\ta  *b*\n````");
    check("<div hints=highlight-source-go><pre><div>a</><div><br></></><div> b</></></>", "```go\na\n\n b\n```");
    check("<table><tr><td hints=linenos><pre>1\n2</></><td><pre hints=c>a\nb</></></></>", "```c\na\nb\n```");
    check("<pre hints=line-numbers>1\n2</>", "```\n1\n2\n```");
}

#[test]
fn spanning_cells_keep_their_columns() {
    check(
        "<table><caption>Fares</><thead><tr><th rowspan=2>Route</><th colspan=2>Summer</></>\
         <tr><th>Adult</><th>Child</></></>\
         <tbody><tr><th rowspan=0>North</><td>1|2</><td><p>a</><p>b</></></><tr><td></><td>4</></></>\
         <tfoot><tr><td colspan=100>Dogs free</></></></>",
        "Fares\n\n| Route | Summer / Adult | Summer / Child |\n| --- | --- | --- |\n\
         | North | 1\\|2 | a<br>b |\n| North | | 4 |\n| Dogs free | | |",
    );
    check(
        "<div role=grid><div role=row><div><i role=gridcell>a</></><div>b</></></>",
        "| | |\n| --- | --- |\n| *a* | b |",
    );
}

#[test]
fn layout_tables_are_blocks_and_their_data_tables_survive() {
    let data = "<table><tr><td>a</><td>b</></><tr><td>c</><td>d</></></>";
    check(
        &format!("<table><tr><td>Menu</><td>{data}</></><tr><td>Foot</></></>"),
        "Menu\n\n| | |\n| --- | --- |\n| a | b |\n| c | d |\n\nFoot",
    );
    check(&format!("<table><tr><th>H</></><tr><td>{data}</></></>"), "| H |\n| --- |\n| a b<br>c d |");
    check("<table role=presentation><tr><th>a</><td>b</></></>", "a\n\nb");
}

#[test]
fn options_choose_what_happens_to_addresses() {
    let page = page("<p><a href=/a>A</> <a href=/a><img src=/i label=I></></> <img src=/i></></>");
    let with = |options| markdown(&page, &options);
    let usual = MarkdownOptions::default;
    assert_eq!(with(MarkdownOptions { links: false, ..usual() }).text, "A ![I](/i) ![](/i)");
    assert_eq!(with(MarkdownOptions { images: false, ..usual() }).text, "[A](/a) [I](/a)");
    assert_eq!(with(MarkdownOptions { only_images: true, ..usual() }).text, "- ![I](/i)");
    let short = with(MarkdownOptions { link_placeholders: true, ..usual() });
    assert_eq!(short.text, "[A](link1) [![I](img1)](link1) ![](img1)");
    assert_eq!(json!(short.links), json!({"link1": "/a", "img1": "/i"}));
}

#[test]
fn deep_nesting_neither_overflows_nor_swamps_the_text() {
    const DEPTH: usize = 20_000;
    for level in ["<blockquote>x", "<ul><li>x", "<table><tr><th>x", "<table><tr><td>x", "<b><a href=/>x"] {
        let page = page(&(level.repeat(DEPTH) + &"</>".repeat(DEPTH * level.matches('<').count())));
        for only_main_content in [false, true] {
            let text = markdown(&page, &MarkdownOptions { only_main_content, ..MarkdownOptions::default() }).text;
            assert_eq!(text.matches('x').count(), DEPTH, "{level}");
            assert!(text.len() < DEPTH * 60, "{level}");
        }
    }
}

const WORDS: &[&str] = &[
    "a", "é", "1", " ", " ", "*", "_", "~", "`", "\\", "[", "]", "(", ")", "<", ">", "!", "#", "-", "+", "=", ".", ":",
    "|", "&", "amp;", "@", "x", "“", "€", "/",
];
const TAGS: &[&str] =
    &["b", "i", "s", "code", "a", "br", "sup", "p", "h2", "li", "ol", "blockquote", "dt", "pre", "table"];

fn trees() -> impl Strategy<Value = Vec<Value>> {
    let text = prop::collection::vec(prop::sample::select(WORDS), 0..6).prop_map(|words| vec![json!(words.concat())]);
    text.prop_recursive(4, 24, 4, |inner| {
        (prop::sample::select(TAGS), prop::collection::vec(inner, 0..4)).prop_map(|(tag, children)| {
            let mut events = vec![open(tag)];
            match tag {
                "br" => {}
                "table" => events.extend([vec![open("tr"), open("th")], children.concat(), vec![json!(0); 2]].concat()),
                _ => events.extend(children.concat()),
            }
            events[0]["href"] = json!((tag == "a").then_some("/a_(b"));
            events.push(json!(0));
            events
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases * 10,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// An independent parser must read back the page's characters, and find no link or HTML that the text made.
    #[test]
    fn page_text_stays_text(events in prop::collection::vec(trees(), 1..5)) {
        let events = [vec![open("div")], events.concat(), vec![json!(0)]].concat();
        let text = markdown(&page_of(&events), &MarkdownOptions::default()).text;
        let mut read = String::new();
        let extensions = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for event in Parser::new_ext(&text, extensions) {
            match event {
                Event::Text(text) | Event::Code(text) => read += &text,
                Event::Start(Tag::Link { dest_url, .. }) => prop_assert_eq!(&*dest_url, "/a_(b", "{}", text),
                _ => {}
            }
        }
        let written: String = events.iter().filter_map(Value::as_str).collect();
        // A cell has no room for a list, so there the markers of items are text.
        let has_tag = |tag: &str| events.iter().any(|event| event["tag"] == tag);
        let is_marker = |c: char| has_tag("table") && has_tag("li") && (c.is_ascii_digit() || "-.".contains(c));
        let is_spacing = |c: char| c.is_whitespace() || is_marker(c);
        prop_assert_eq!(read.replace(is_spacing, ""), written.replace(is_spacing, ""), "{}", text);
    }
}
