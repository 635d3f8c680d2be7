//! From a session's history to a workflow: `detours` are left out, `inputs` become variables, and `export` writes the
//! forms that Notte's clients ask for.

mod detours;
mod export;
mod inputs;

use std::sync::LazyLock;

use civetta_session::{Locators, Step};
use regex::Regex;
use serde_json::{Map, Value, json};
use url::{Position, Url};

pub use self::export::workflow_in_script;
use self::inputs::Inputs;
use crate::layout::lay_out;
use crate::matching::get;
use crate::template;

/// What Notte's clients send along with an action, for their own use.
const ASIDES: [&str; 5] = ["category", "description", "text_label", "accessible_name", "param"];
/// Shorter words could be on any page.
const SHORTEST_SIGN: usize = 4;

/// The steps of a history that are worth taking again.
pub struct Recording {
    steps: Vec<Step>,
}

/// Whether a button of this name closes a popup without agreeing to anything.
pub(crate) fn closes_overlay(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let popup = "( (this )?(dialog|popup|banner|modal|window|message|notice))?";
        let refusals =
            "no,? thank(s| you)|not now|(maybe|remind me) later|got it|(reject|decline) (all|cookies)( cookies)?";
        Regex::new(&format!(
            r"(?i)^([×✕✖x]|(close|dismiss){popup}|{refusals}|(only )?necessary( cookies)?( only)?)[.!]?$"
        ))
        .unwrap()
    });
    NAME.is_match(name.trim())
}

impl Recording {
    pub fn of(history: &[Step]) -> Self {
        Self { steps: detours::direct_route(history) }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The text of a workflow file.
    pub fn workflow(&self, description: Option<&str>) -> String {
        lay_out(&self.document(description), "") + "\n"
    }

    fn document(&self, description: Option<&str>) -> Value {
        let mut inputs = Inputs::default();
        let start = self.start().map(|url| json!({"type": "goto", "url": inputs.address(url)}));
        let last_deed = self.steps.iter().rposition(|step| !detours::gives_data(step));
        let mut results = 0;
        let steps = self.steps.iter().enumerate().map(|(index, step)| {
            let mut written = written(step);
            inputs.take_from(step, &mut written);
            note_effect(step, &mut written, &inputs, Some(index) == last_deed);
            if detours::gives_data(step) {
                results += 1;
                written.insert(
                    "into".to_owned(),
                    if results == 1 { "result".into() } else { format!("result_{results}").into() },
                );
            }
            Value::from(written)
        });
        let steps: Vec<_> = start.into_iter().chain(steps).collect();
        let mut document = json!({"description": description, "variables": inputs.declared(), "steps": steps});
        document.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        document
    }

    /// The steps as they were taken, with no variables, to stand in for a step of another workflow.
    pub(crate) fn loose_steps(&self) -> Vec<Value> {
        self.steps.iter().filter(|step| !detours::gives_data(step)).map(|step| written(step).into()).collect()
    }

    /// The page that the first step found open, unless it opens one itself.
    fn start(&self) -> Option<&str> {
        let first = self.steps.first().filter(|first| first.action["type"] != "goto")?;
        Some(first.trace.from.as_str()).filter(|url| url.starts_with("http"))
    }
}

/// The locators of the element that a step's `id` or `selector` named, with `prefix` before those keys.
fn locators_of<'a>(step: &'a Step, prefix: &str) -> Option<&'a Locators> {
    let elements = step.trace.elements.as_object()?;
    let named = ["selector", "id"].into_iter().filter_map(|key| step.action[format!("{prefix}{key}")].as_str());
    let mut found = named.filter_map(|name| elements.get(name).or_else(|| elements.get(&name.to_uppercase())));
    found.next().or_else(|| elements.values().next().filter(|_| prefix.is_empty()))?.as_object()
}

/// The action without what its caller sent along.
fn plain(step: &Step) -> Map<String, Value> {
    let mut action = step.action.as_object().cloned().unwrap_or_default();
    if !detours::name_of(step).contains("__") {
        let is_unset = |key: &str, value: &Value| {
            value.is_null() || (key != "value" && value == "") || (key == "press_enter" && value == false)
        };
        action.retain(|key, value| !ASIDES.contains(&key.as_str()) && !is_unset(key, value));
    }
    action
}

fn written(step: &Step) -> Map<String, Value> {
    let mut written = plain(step);
    let is_wait = detours::name_of(step) == "wait_for";
    for prefix in ["", "to_"] {
        let Some(locators) = locators_of(step, prefix) else { continue };
        written.retain(|key, _| !matches!(key.strip_prefix(prefix), Some("id" | "selector")));
        match is_wait {
            true => written.insert("selector".to_owned(), locators["path"].clone()),
            false => written.insert(format!("{prefix}locators"), locators.clone().into()),
        };
    }
    let is_popup = |locators: &Locators| {
        let words = format!("{} {}", get(locators, "name"), get(locators, "section")).to_lowercase();
        let is_consent = words.contains("cookie") || ["accept all", "allow all"].contains(&words.trim());
        get(locators, "region") == "overlay" && (is_consent || closes_overlay(get(locators, "name")))
    };
    if detours::name_of(step).starts_with("scroll_") || locators_of(step, "").is_some_and(is_popup) {
        written.insert("optional".to_owned(), true.into());
    }
    written.values_mut().for_each(escape);
    written
}

fn escape(value: &mut Value) {
    match value {
        Value::String(text) => *text = template::literal(text),
        Value::Array(items) => items.iter_mut().for_each(escape),
        Value::Object(fields) => fields.values_mut().for_each(escape),
        _ => {}
    }
}

/// Only after the last step is the page's wording the sole evidence, and so insisted on.
fn note_effect(step: &Step, written: &mut Map<String, Value>, inputs: &Inputs, is_last: bool) {
    let Some(url) = Url::parse(&step.url).ok().filter(|url| url.scheme().starts_with("http")) else { return };
    if detours::gives_data(step) || written.contains_key("optional") {
        return;
    }
    let mut expect = json!({"url": address_pattern(&url, inputs)});
    let sign = step
        .trace
        .appeared
        .as_deref()
        .filter(|_| !detours::is_entry(step))
        .and_then(|text| lasting_words(&inputs.put_in(text)));
    match sign {
        Some(sign) if is_last => expect["text"] = sign.into(),
        Some(sign) => drop(written.insert("shows".to_owned(), sign.into())),
        None => {}
    }
    written.insert("expect".to_owned(), expect);
}

/// The path, with `*` for each part that looks like data.
fn address_pattern(url: &Url, inputs: &Inputs) -> String {
    let route = url.fragment().filter(|fragment| fragment.starts_with('/')).and_then(|route| route.split('?').next());
    let path = format!(
        "{}{}",
        &url[Position::BeforePath..Position::AfterPath],
        route.map(|route| format!("#{route}")).unwrap_or_default()
    );
    let is_data = |part: &str| part.contains(|c: char| c.is_ascii_digit() || "%{".contains(c)) || inputs.gave(part);
    path.split('/').map(|part| if is_data(part) { "*" } else { part }).collect::<Vec<_>>().join("/")
}

/// The longest stretch without numbers, which may be different each time.
fn lasting_words(text: &str) -> Option<String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S*\d\S*|…").unwrap());
    let longest = NUMBER.split(text).map(str::trim).max_by_key(|stretch| stretch.len())?;
    (longest.chars().count() >= SHORTEST_SIGN).then(|| longest.to_owned())
}
