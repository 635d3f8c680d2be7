//! Whether an element gets a line, and what the line says.

use std::fmt::Write;

use super::text::{has_words, shorten, text_of, tidy, without_unseen};
use super::{Id, Listed};
use crate::page::{Control, Element, ElementKey, Page, Rect};

/// Something clickable with more text than this is a region of the page, and its content gets lines of its own.
const LONGEST_NAME_BYTES: usize = 300;
const REGION_NAME_CHARACTERS: usize = 60;
const LONGEST_VALUE_CHARACTERS: usize = 2000;
/// A listener around more controls than this is there for their sake.
const MOST_CONTROLS_IN_A_CARD: usize = 4;
const MOST_LISTED_OPTIONS: usize = 12;
const SMALLEST_NAMELESS_FIGURE_PX: i32 = 64;

pub(super) struct Description {
    pub listed: Listed,
    /// The line has the element's text, so only the controls inside it are left to list.
    pub takes_text: bool,
}

pub(super) fn describe(page: &Page, index: usize) -> Option<Description> {
    let element = page.element(index)?;
    let control = element.control.as_deref()?;
    let letter = Id::letter_for(&control.role, control.input_type.as_deref());
    let own_text = |most_bytes| {
        text_of(page, index, most_bytes, |inner| inner.caption || inner.control.is_some() || inner.frame.is_some())
    };
    let label = tidy(element.label.as_deref().unwrap_or_default());
    let mut value = control.value.clone();
    let (name, takes_text) = match (letter, control.role.as_str()) {
        (_, "textbox" | "searchbox" | "combobox" | "spinbutton") if value.is_none() => {
            value = Some(own_text(usize::MAX));
            (label, true)
        }
        (_, "editor") => (label, false),
        ('F', _) if label.is_empty() && is_small(element.rect) => return None,
        ('F', _) => (label, false),
        ('M', _) if !is_worth_listing(page, index, control) => return None,
        ('M', _) if !(control.pointer || control.listens || control.draggable) => (label, false),
        _ => match own_text(LONGEST_NAME_BYTES) {
            text if text.len() > LONGEST_NAME_BYTES => {
                (choose_name(label, shorten(&text, REGION_NAME_CHARACTERS)), false)
            }
            text => (choose_name(label, text), true),
        },
    };
    let name = [Some(name), control.placeholder.as_deref().map(tidy), control.tooltip.as_deref().map(tidy)];
    let name = name.into_iter().flatten().reduce(|best, next| match (has_words(&best), best.is_empty()) {
        (true, _) => best,
        (false, true) => next,
        (false, false) => format!("{best} {next}").trim_end().to_owned(),
    });
    let name = name.unwrap_or_default();
    let listed = Listed {
        id: Id::unassigned(letter),
        key: ElementKey { document: page.documents[element.document].serial, element: control.key },
        details: details(element, control, &name, value.as_deref()),
        name,
        tag: element.tag.clone(),
        role: control.role.clone(),
        input_type: control.input_type.clone(),
        value,
        options: control.options.clone(),
        states: control.states.clone(),
        rect: element.rect,
        node: index,
    };
    Some(Description { listed, takes_text })
}

/// For an element that nothing names: a guess from its markup, marked as one.
pub(super) fn guess_name(page: &Page, listed: &mut Listed) {
    let clue = page.element(listed.node).and_then(|element| element.control.as_ref()?.clue.as_deref()).map(tidy);
    match clue.filter(|clue| has_words(clue)) {
        Some(clue) => listed.name = format!("{} ({clue})", listed.name).trim_start().to_owned(),
        None if listed.name.is_empty() && listed.details.is_empty() => listed.name = format!("({})", listed.tag),
        None => {}
    }
}

fn is_small(rect: Option<Rect>) -> bool {
    rect.is_none_or(|Rect(_, _, width, height)| width.min(height) < SMALLEST_NAMELESS_FIGURE_PX)
}

/// A person calls an element by what it shows. Its label wins where that says nothing, or the label says more.
fn choose_name(label: String, text: String) -> String {
    if label.is_empty() {
        text
    } else if text.is_empty() || has_phrase(&label, &text) {
        label
    } else if has_phrase(&text, &label) {
        text
    } else {
        format!("{text} ({label})")
    }
}

/// Whether `text` has `phrase` as whole words, in any case.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (text.to_lowercase(), phrase.to_lowercase());
    text.match_indices(&phrase).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + phrase.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Pages put listeners on containers to serve the controls inside them.
fn is_worth_listing(page: &Page, index: usize, control: &Control) -> bool {
    if control.scrolls || control.draggable {
        return true;
    }
    match page.element(index).map_or("", |element| element.tag.as_str()) {
        "table" | "thead" | "tbody" => return false,
        // A drawing takes clicks between its shapes too.
        "svg" => return true,
        _ => {}
    }
    let mut within = (index + 1..page.nodes[index].end).filter_map(|inner| page.element(inner));
    if !control.pointer && control.states.is_empty() && within.any(|inner| inner.caption) {
        return false;
    }
    let inside = (index + 1..page.nodes[index].end).filter_map(|inner| page.element(inner)?.control.as_deref());
    let controls = inside.filter(|inner| inner.role != "img").take(MOST_CONTROLS_IN_A_CARD + 1).count();
    if controls > MOST_CONTROLS_IN_A_CARD {
        return false;
    }
    let text = text_of(page, index, LONGEST_NAME_BYTES, |inner| inner.caption || inner.control.is_some());
    (controls == 0 || has_words(&text)) && (control.pointer || text.len() <= LONGEST_NAME_BYTES)
}

fn details(element: &Element, control: &Control, name: &str, value: Option<&str>) -> String {
    let mut line = String::new();
    if let Some(value) = value {
        let shown = shorten(value, LONGEST_VALUE_CHARACTERS);
        let lines: Vec<_> = shown.split('\n').map(without_unseen).collect();
        let _ = write!(line, " = {}", serde_json::Value::from(lines.join("\n")));
        if shown.len() != value.len() {
            let _ = write!(line, " ({} characters)", value.chars().count());
        }
    }
    if let Some(kind) = kind_of(element, control) {
        let _ = write!(line, " ({kind})");
    }
    let hint =
        control.placeholder.as_deref().filter(|hint| value == Some("") && !hint.is_empty() && !name.contains(hint));
    if let Some(hint) = hint {
        let _ = write!(line, " (hint: {})", tidy(hint));
    }
    let traits = [(control.draggable, "draggable"), (control.scrolls, "scrollable")];
    let traits = traits.into_iter().filter_map(|(has, word)| has.then_some(word));
    for state in control.states.iter().map(String::as_str).chain(traits) {
        line.extend([" ", state]);
    }
    line
}

/// Said only where it changes how the element is operated.
fn kind_of(element: &Element, control: &Control) -> Option<String> {
    let options = &control.options;
    Some(match (control.input_type.as_deref(), control.role.as_str()) {
        (Some(kind @ ("select" | "multiple select")), _) if options.len() > MOST_LISTED_OPTIONS => {
            format!("{kind}, {} options", options.len())
        }
        (Some(kind @ ("select" | "multiple select")), _) => format!("{kind}: {}", tidy(&options.join(" | "))),
        (Some("range"), _) => format!("range {}", shorten(&tidy(&options.join(" to ")), 40)),
        (Some("date"), _) => "date, YYYY-MM-DD".to_owned(),
        (Some(kind @ ("password" | "file" | "number" | "time" | "datetime-local" | "month" | "week" | "color")), _) => {
            kind.to_owned()
        }
        (_, role @ ("radio" | "combobox" | "slider" | "tab" | "editor")) => role.to_owned(),
        _ if element.tag == "textarea" => "multiline".to_owned(),
        _ if matches!(element.tag.as_str(), "video" | "audio" | "canvas") => element.tag.clone(),
        _ => return None,
    })
}
