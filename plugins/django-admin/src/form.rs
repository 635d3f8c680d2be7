//! A record's form. Fields go by their names in the HTML, so a date and time are `NAME_0` and `NAME_1`.

use civetta_sdk::prelude::*;
use serde_json::Map;

use crate::site::{field_name, icon_value};

const FIELDS: &str = "#content-main form :is(input, select, textarea)[name]:not([type=hidden], [type=submit], \
    [name*=__prefix__], [id$=_from])";

pub fn read(page: &Page) -> Result<Map<String, Value>> {
    let mut values = Map::new();
    for field in page.locate(FIELDS).all()? {
        let value = match (field.tag.as_str(), field.attribute("type")) {
            ("select", _) => {
                // The admin's two-box chooser keeps what is chosen in the second box, unselected.
                let options = field.query(if is_chooser(&field) { "option" } else { "option:checked" })?;
                let mut labels = options
                    .into_iter()
                    .filter(|option| option.attribute("value") != Some(""))
                    .map(|option| option.name);
                if field.attribute("multiple").is_some() { labels.collect() } else { labels.next().into() }
            }
            (_, Some("checkbox")) => field.checked.into(),
            (_, Some("radio")) if field.checked != Some(true) => continue,
            (_, Some("radio")) => field.name.as_str().into(),
            _ => field.value.clone().into(),
        };
        values.insert(name_of(&field).to_owned(), value);
    }
    for shown in page.locate("#content-main .readonly").all()? {
        let row = shown.query("xpath=ancestor::*[contains(@class, 'field-')][1]")?;
        if let Some(name) = row.first().and_then(field_name) {
            let icon = shown.query("img[alt]")?;
            values.insert(name.to_owned(), icon.first().map_or_else(|| shown.text.as_str().into(), icon_value));
        }
    }
    Ok(values)
}

/// Fills the form and saves it. Django's objections become the error.
pub fn submit(page: &Page, values: &Map<String, Value>) -> Result<()> {
    for closed in page.locate("#content-main details:not([open]) > summary").visible()? {
        closed.click()?;
    }
    let fields = page.locate(FIELDS).all()?;
    for (name, value) in values {
        let named: Vec<_> = fields.iter().filter(|field| name_of(field) == name).collect();
        if named.is_empty() {
            let known: Vec<_> = fields.iter().map(name_of).collect();
            return Err(Error::invalid(format!("the form has no field `{name}`; it has {}", known.join(", "))));
        }
        fill(page, &named, value).map_err(|error| error.context(format!("nothing was saved; field `{name}`")))?;
    }
    page.locate("#content-main form [name=_continue] >> nth=0").click()?;

    let mut objections = Vec::new();
    for list in page.locate("#content-main .errorlist").all()? {
        let row = list.query("xpath=ancestor::*[contains(@class, 'field-')][1]")?;
        objections.push(format!("{}: {}", row.first().and_then(field_name).unwrap_or("form"), list.text));
    }
    if objections.is_empty() {
        Ok(())
    } else {
        Err(Error::invalid(format!("Django refused it: {}", objections.join("; "))))
    }
}

/// `named` has several elements only for radio buttons.
fn fill(page: &Page, named: &[&Element], value: &Value) -> Result<()> {
    let (field, wanted) = (named[0], text(value));
    match (field.attribute("type"), value) {
        (Some("checkbox"), Value::Bool(on)) => field.check(*on),
        (Some("checkbox"), _) => Err(Error::invalid("it takes true or false")),
        (Some("radio"), _) => {
            let choice = named.iter().find(|radio| radio.name == wanted || radio.attribute("value") == Some(&wanted));
            choice.ok_or_else(|| Error::invalid(format!("it has no choice `{wanted}`")))?.check(true)
        }
        (_, Value::Array(choices)) if is_chooser(field) => {
            let id = field.attribute("id").unwrap_or_default().trim_end_matches("_to");
            let part = |selector: &str| {
                page.locate(&format!(".selector:has([id={}]) {selector}", quoted(&format!("{id}_to"))))
            };
            if !field.query("option")?.is_empty() {
                part(".selector-clearall").click()?;
            }
            choices.iter().try_for_each(|choice| {
                part("[id$=_from]").select(&text(choice)).and_then(|()| part(".selector-add").click())
            })
        }
        _ if is_chooser(field) => Err(Error::invalid("it takes a list")),
        (_, Value::Array(choices)) if field.tag == "select" && choices.len() == 1 => field.select(&text(&choices[0])),
        (_, Value::Array(_)) => {
            Err(Error::invalid("only a field with the admin's two-box chooser takes several values"))
        }
        _ if field.tag == "select" => field.select(&wanted),
        _ => field.fill(&wanted),
    }
}

fn is_chooser(field: &Element) -> bool {
    field.has_class("filtered")
}

fn name_of(field: &Element) -> &str {
    field.attribute("name").unwrap_or_default()
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
