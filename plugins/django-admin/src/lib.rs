//! An action pack for the Django admin, and a model for an organisation's own: each tool is one job in the site's own
//! terms, and reports success only when the site does. `site` finds its way about; `form` reads and fills a record.

mod form;
mod site;

use std::collections::BTreeMap;

use civetta_sdk::prelude::*;
use serde_json::Map;

use crate::site::{Admin, encoded};

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// As `list_models` gives it, such as `auth.user`.
    model: String,
    /// Words for the list's search box.
    search: Option<String>,
    /// Look-ups, such as `{"is_staff__exact": "1"}`.
    #[serde(default)]
    filters: BTreeMap<String, String>,
    /// From 1.
    #[schemars(range(min = 1))]
    page: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Record {
    /// As `list_models` gives it.
    model: String,
    /// As `list_records` gives it.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Addition {
    /// As `list_models` gives it.
    model: String,
    /// Values by field name: text, true or false for a checkbox, or a list for a multiple choice.
    fields: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
struct Change {
    #[serde(flatten)]
    record: Record,
    /// New values by field name, as `get_record` gives them. Other fields stay as they are.
    fields: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
struct Deletion {
    #[serde(flatten)]
    record: Record,
    /// Go ahead even if other records would be deleted with it.
    #[serde(default)]
    cascade: bool,
}

/// Log in to the Django admin with the account that the operator has set up.
#[tool(repeatable)]
fn log_in(page: &Page) -> Result<String> {
    if Admin::log_in(page)?.wants_login()? {
        return Err(Error::new(format!("the login failed: {}", page.locate(".errornote").texts()?.join(" "))));
    }
    Ok("Logged in".into())
}

/// List the models that this account can see in the Django admin.
#[tool(repeatable)]
fn list_models(page: &Page) -> Result<Vec<Value>> {
    Admin::find(page)?.open("")?;
    let describe = |link: Element| {
        let mut path = link.attribute("href")?.trim_end_matches('/').rsplit('/');
        let (model, app) = (path.next()?, path.next()?);
        Some(json!({"model": format!("{app}.{model}"), "name": link.text}))
    };
    Ok(page.locate("#content-main th[scope=row] a").all()?.into_iter().filter_map(describe).collect())
}

/// List one page of a model's records in the Django admin, with the total that match.
#[tool(repeatable)]
fn list_records(page: &Page, query: Query) -> Result<Value> {
    let number = query.page.unwrap_or(1);
    let parameters = query.filters.into_iter().chain(query.search.clone().map(|words| ("q".into(), words)));
    let parameters: String =
        parameters.map(|(name, value)| format!("&{}={}", encoded(&name), encoded(&value))).collect();
    Admin::find(page)?.open(&format!("{}?p={number}{parameters}", site::model_path(&query.model)?))?;
    // Django answers a bad look-up, or a search that it cannot do, with the whole list.
    if page.url()?.ends_with("?e=1") {
        return Err(Error::invalid("Django does not accept those filters, or has no such page"));
    }
    if query.search.is_some() && page.locate("#searchbar").first()?.is_none() {
        return Err(Error::invalid(format!("`{}` has no search box; use `filters`", query.model)));
    }

    let paginator = page.locate("#changelist .paginator").first()?.ok_or_else(|| Error::new("the page has no list"))?;
    let page_links = paginator.query("a:not(.showall), .this-page")?;
    let pages = page_links.iter().filter_map(|link| link.text.trim().parse().ok()).max().unwrap_or(1);
    // The total is the first number after the links to pages.
    let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let total = paginator.text.split_whitespace().filter(is_number).nth(page_links.len());
    let total: Option<u64> = total.and_then(|word| word.replace(|c: char| !c.is_ascii_digit(), "").parse().ok());
    let rows = if number > pages { Vec::new() } else { page.locate("#result_list > tbody > tr").all()? };
    Ok(
        json!({"total": total, "page": number, "pages": pages, "records": rows.iter().map(row).collect::<Result<Vec<_>>>()?}),
    )
}

fn row(row: &Element) -> Result<Value> {
    let (mut id, mut columns, mut column) = (None, Map::new(), String::new());
    for part in row.query(":scope > *, a[href*='/change/'], img[alt], input, option:checked")? {
        match (part.tag.as_str(), part.attribute("type")) {
            ("td" | "th", _) => {
                column = site::field_name(&part).unwrap_or_default().to_owned();
                columns.insert(column.clone(), part.text.into());
            }
            ("a", _) => id = id.or_else(|| site::id_in(part.attribute("href")?)),
            _ if part.has_class("action-select") => id = part.attribute("value").map(str::to_owned),
            ("img", _) => columns[&column] = site::icon_value(&part),
            ("option", _) => columns[&column] = part.name.into(),
            (_, Some("hidden")) => {}
            _ => columns[&column] = part.checked.map_or(part.value.into(), Value::from),
        }
    }
    columns.shift_remove("");
    Ok(json!({"id": id, "columns": columns}))
}

/// Read all fields of one record in the Django admin.
#[tool(repeatable)]
fn get_record(page: &Page, record: Record) -> Result<Map<String, Value>> {
    Admin::find(page)?.open_record(&record.model, &record.id, "change")?;
    form::read(page)
}

/// Add a record in the Django admin, and give its ID.
#[tool]
fn add_record(page: &Page, addition: Addition) -> Result<Value> {
    let admin = Admin::find(page)?;
    admin.open(&format!("{}add/", site::model_path(&addition.model)?))?;
    form::submit(page, &addition.fields)?;
    Ok(json!({"message": admin.confirmation()?, "id": site::id_in(&page.url()?)}))
}

/// Change some fields of one record in the Django admin.
#[tool]
fn change_record(page: &Page, change: Change) -> Result<String> {
    let admin = Admin::find(page)?;
    admin.open_record(&change.record.model, &change.record.id, "change")?;
    form::submit(page, &change.fields)?;
    admin.confirmation()
}

/// Delete one record in the Django admin.
#[tool]
fn delete_record(page: &Page, deletion: Deletion) -> Result<String> {
    let admin = Admin::find(page)?;
    admin.open_record(&deletion.record.model, &deletion.record.id, "delete")?;
    let Some(confirm) = page.locate("#content form [type=submit]").first()? else {
        return Err(Error::new(page.locate("#content > p, #deleted-objects").texts()?.join(" ")));
    };
    let others = page.locate("#deleted-objects li li").texts()?;
    if !others.is_empty() && !deletion.cascade {
        return Err(Error::invalid(format!(
            "nothing was deleted; set `cascade` to delete these too: {}",
            others.join("; ")
        )));
    }
    confirm.click()?;
    admin.confirmation()
}
