//! Captured pages for tests, without a browser.

use serde_json::{Value, json};

use crate::Page;

const INLINE_TAGS: [&str; 10] = ["a", "b", "i", "s", "sub", "sup", "code", "br", "img", "span"];

pub fn open(tag: &str) -> Value {
    let level = tag.strip_prefix('h').and_then(|level| level.parse::<u8>().ok());
    json!({"tag": tag, "level": level, "display": if INLINE_TAGS.contains(&tag) { "inline" } else { "block" }})
}

pub fn page_of(events: &[Value]) -> Page {
    Page::parse(1, &json!([{}, events]).to_string()).unwrap()
}

/// Reads `<tag field=value>text</>`, a shorthand for what the collector writes.
pub fn page(markup: &str) -> Page {
    let mut events = Vec::new();
    for part in markup.split('<').skip(1) {
        let (tag, text) = part.split_once('>').unwrap();
        let mut words = tag.split(' ');
        let mut event = if tag == "/" { json!(0) } else { open(words.next().unwrap()) };
        for (name, value) in words.filter_map(|field| field.split_once('=')) {
            event[name] = serde_json::from_str(value).unwrap_or_else(|_| json!(value));
        }
        events.push(event);
        events.extend((!text.is_empty()).then(|| json!(text)));
    }
    page_of(&events)
}
