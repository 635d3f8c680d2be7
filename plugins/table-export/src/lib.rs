//! Exports a table across its pagination. No model is involved: `table` reads the cells, `pager` finds the way to the
//! next page and the total that the site states, and `format` writes the rows.

mod format;
mod pager;
mod table;

use std::collections::HashSet;
use std::time::Duration;

use civetta_sdk::prelude::*;

use crate::pager::Pager;
use crate::table::Table;

/// How long a page may take to show other rows, after the click itself has settled.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

#[derive(Deserialize, JsonSchema)]
struct Export {
    /// Selector of the table. By default, the largest one.
    table: Option<String>,
    /// Selector of the control that shows the next page. By default it is found.
    next: Option<String>,
    #[serde(default)]
    format: Format,
    /// Fail unless there are this many rows. By default, the total that the page states.
    expected_rows: Option<usize>,
    /// Stop after this many pages.
    #[schemars(range(min = 1))]
    max_pages: Option<usize>,
    /// Write to this file in the plugin's `exports` folder, and return its path in place of the rows.
    file: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Csv,
    Json,
}

/// Export all pages of a table as CSV or JSON, and check the row count against the total that the site states.
#[tool(repeatable)]
fn export_table(page: &Page, export: Export) -> Result<Value> {
    let mut shown = Table::read(page, export.table.as_deref(), None)?;
    let mut pager = Pager::near(page, &shown)?;
    // A limit on pages means from here on.
    if export.max_pages.is_none() {
        (shown, pager) = rewind(page, &export, shown, pager)?;
    }
    let (mut stated, pages_left) = (pager.total(shown.rows.len()), pager.pages_left());
    let (columns, mut rows, mut pages) = (shown.columns.clone(), shown.rows.clone(), 1);
    let mut seen = HashSet::from([shown.rows.clone()]);
    let complete = loop {
        log::progress(rows.len() as u32, stated.map(|total| total as u32), &format!("read page {pages}"));
        let next = match &export.next {
            Some(selector) => page.locate(selector).all()?.into_iter().find(pager::is_usable),
            None => pager.next(),
        };
        let Some(next) = next else { break true };
        // Some pagers never disable their button, and some go round.
        if stated == Some(rows.len()) || pages_left == Some(pages) {
            break true;
        }
        if export.max_pages.is_some_and(|limit| pages >= limit) {
            break false;
        }
        // A button that does nothing may be at the end, or the site may be stuck.
        let Some(following) = turn(page, &export, &next, &shown)? else { break false };
        // "Load more" keeps the earlier rows.
        let fresh = following.rows.strip_prefix(shown.rows.as_slice()).unwrap_or(&following.rows);
        if fresh.is_empty() || !seen.insert(fresh.to_vec()) {
            break true;
        }
        rows.extend_from_slice(fresh);
        (pager, shown, pages) = (Pager::near(page, &following)?, following, pages + 1);
    };

    if let Some(wanted) = pages_left.filter(|&wanted| pages < wanted.min(export.max_pages.unwrap_or(usize::MAX))) {
        return Err(Error::new(format!(
            "read {pages} pages, but the site states {wanted}; give `next` to find the rest"
        )));
    }
    if export.max_pages.is_some() && stated != Some(rows.len()) {
        stated = None;
    }
    let expected = export.expected_rows.or(stated);
    if let Some(expected) = expected.filter(|&expected| expected != rows.len()) {
        let source = if export.expected_rows.is_some() { "`expected_rows` is" } else { "the page states" };
        return Err(Error::new(format!(
            "read {} rows on {pages} pages, but {source} {expected}; give `next` if a page was missed, or \
             `expected_rows` if that number is wrong",
            rows.len()
        )));
    }

    let mut result = json!({
        "row_count": rows.len(), "count_checked": expected.is_some(), "pages": pages,
        "complete": complete || export.max_pages.is_none() && expected.is_some(),
        "columns": columns,
    });
    match (&export.file, export.format) {
        (None, Format::Csv) => result["csv"] = format::csv(&columns, &rows, false)?.into(),
        (None, Format::Json) => result["rows"] = format::json(&columns, &rows),
        // Without the byte order mark, Excel does not read a file as UTF-8.
        (Some(file), Format::Csv) => {
            let content = format!("\u{feff}{}", format::csv(&columns, &rows, true)?);
            result["file"] = files::write("exports", file, content)?.into();
        }
        (Some(file), Format::Json) => {
            result["file"] = files::write("exports", file, format!("{:#}\n", format::json(&columns, &rows)))?.into();
        }
    }
    Ok(result)
}

/// Goes back to the first page.
fn rewind(page: &Page, export: &Export, mut shown: Table, mut pager: Pager) -> Result<(Table, Pager)> {
    let mut seen = HashSet::new();
    while let Some(back) = pager.back().filter(|_| seen.insert(shown.rows.clone())) {
        shown = match turn(page, export, &back, &shown)? {
            Some(earlier) => earlier,
            None => Table::read(page, export.table.as_deref(), Some(&shown.columns))?,
        };
        pager = Pager::near(page, &shown)?;
    }
    Ok((shown, pager))
}

/// Clicks a pager's control, and gives the table once it shows other rows.
fn turn(page: &Page, export: &Export, control: &Element, before: &Table) -> Result<Option<Table>> {
    control.click()?;
    let deadline = system::now() + PATIENCE;
    loop {
        let late = system::now() >= deadline;
        match Table::read(page, export.table.as_deref(), Some(&before.columns)) {
            Ok(table) if table.rows != before.rows && (late || !table.rows.is_empty()) => return Ok(Some(table)),
            Ok(_) if late => return Ok(None),
            Err(error) if late || error.kind == ErrorKind::Denied => {
                return Err(error.context(format!("after a click on `{}`", control.name)));
            }
            // The old rows, or none, while the new ones load.
            _ => system::sleep(POLL),
        }
    }
}
