//! One page of a table as a grid of text, with spanning cells repeated and stacked headers joined.

use civetta_sdk::prelude::*;

const TABLES: &str = "table:not([role=presentation]), [role=table], [role=grid]";
/// A table's own sections, rows and cells, in document order, without those of tables inside it.
const HTML_PARTS: &str = ":scope > :is(thead, tbody, tfoot), :scope > * > tr, :scope > tr, \
    :scope > * > tr > :is(td, th), :scope > tr > :is(td, th)";
const ARIA_PARTS: &str = "[role=row], [role=columnheader], [role=rowheader], [role=cell], [role=gridcell]";
/// The limit that HTML sets on `colspan`.
const WIDEST: usize = 1000;

pub struct Table {
    pub element: Element,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

struct Row {
    in_head: bool,
    starts_section: bool,
    cells: Vec<Element>,
}

impl Table {
    /// The largest visible table that `selector` matches or holds, among those with these `columns` if given.
    pub fn read(page: &Page, selector: Option<&str>, columns: Option<&[String]>) -> Result<Self> {
        let mut tables = Vec::new();
        for found in page.locate(selector.unwrap_or(TABLES)).visible()? {
            let is_table = found.tag == "table" || matches!(found.attribute("role"), Some("table" | "grid"));
            for element in if is_table { vec![found] } else { found.query(TABLES)? } {
                tables.push(Self::of(element)?);
            }
        }
        tables.retain(|table| !table.columns.is_empty() && columns.is_none_or(|columns| table.columns == columns));
        let largest = tables.into_iter().rev().max_by_key(|table| table.rows.len() * table.columns.len());
        largest.ok_or_else(|| match (columns, selector) {
            (Some(_), _) => Error::not_found("the page no longer has a table with the same columns"),
            (None, Some(selector)) => Error::not_found(format!("no visible table matches `{selector}`")),
            (None, None) => Error::not_found("the page has no visible table"),
        })
    }

    fn of(element: Element) -> Result<Self> {
        let rows = rows_of(&element)?;
        let is_header = |cell: &Element| cell.tag == "th" || cell.attribute("role") == Some("columnheader");
        let has_thead = rows.first().is_some_and(|row| row.in_head);
        let heads = |row: &&Row| {
            row.in_head
                || !has_thead
                    && row.cells.iter().any(is_header)
                    && row.cells.iter().all(|cell| is_header(cell) || cell.text.is_empty())
        };
        let head_count = rows.iter().take_while(heads).count();
        let mut grid = spread(&rows);
        let width = grid.iter().map(Vec::len).max().unwrap_or(0);
        grid.iter_mut().for_each(|row| row.resize(width, String::new()));
        let body = grid.split_off(head_count);

        // A lone cell across the table is a group's title or "no results". Long tables repeat their header.
        let is_banner =
            |row: &Row| width > 1 && matches!(row.cells.as_slice(), [cell] if span(cell, "colspan") >= width);
        let is_record = |(cells, row): &(Vec<String>, &Row)| {
            !is_banner(row) && !grid.contains(cells) && cells.iter().any(|cell| !cell.is_empty())
        };
        let records = body.into_iter().zip(&rows[head_count..]).filter(is_record).map(|(cells, _)| cells).collect();
        Ok(Self { columns: column_names(&grid, width), rows: records, element })
    }
}

/// The visible rows, without the footer's totals.
fn rows_of(table: &Element) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    let (mut section, mut starts_section, mut wanted) = (String::new(), true, false);
    for part in table.query(if table.tag == "table" { HTML_PARTS } else { ARIA_PARTS })? {
        if matches!(part.tag.as_str(), "thead" | "tbody" | "tfoot") {
            (section, starts_section) = (part.tag, true);
        } else if part.tag == "tr" || part.attribute("role") == Some("row") {
            wanted = part.visible && section != "tfoot";
            if wanted {
                let starts_section = std::mem::take(&mut starts_section);
                rows.push(Row { in_head: section == "thead", starts_section, cells: Vec::new() });
            }
        } else if let Some(row) = rows.last_mut().filter(|_| wanted) {
            row.cells.push(part);
        }
    }
    Ok(rows)
}

/// Gives each cell's text to every place that it spans.
fn spread(rows: &[Row]) -> Vec<Vec<String>> {
    // For each column, the text that reaches down into it and for how many more rows.
    let mut open: Vec<(String, usize)> = Vec::new();
    let (mut grid, mut widest) = (Vec::new(), 1);
    for row in rows {
        if row.starts_section {
            open.clear();
        }
        let mut column = 0;
        for cell in &row.cells {
            while open.get(column).is_some_and(|(_, left)| *left > 0) {
                column += 1;
            }
            let end = column + span(cell, "colspan").clamp(1, WIDEST);
            let down = Some(span(cell, "rowspan")).filter(|&rows| rows > 0).unwrap_or(usize::MAX);
            open.resize(open.len().max(end), (String::new(), 0));
            let text = if cell.visible { cell.text.trim() } else { "" };
            open[column..end].fill((text.to_owned(), down));
            column = end;
        }
        let is_banner = row.cells.len() == 1 && !grid.is_empty();
        let texts = open.iter().map(|(text, left)| if *left > 0 { text.clone() } else { String::new() });
        let texts: Vec<_> = texts.take(if is_banner { widest } else { usize::MAX }).collect();
        widest = widest.max(texts.len());
        grid.push(texts);
        open.iter_mut().for_each(|(_, left)| *left = left.saturating_sub(1));
        while open.pop_if(|(_, left)| *left == 0).is_some() {}
    }
    grid
}

fn span(cell: &Element, attribute: &str) -> usize {
    let value = cell.attribute(attribute).or_else(|| cell.attribute(&format!("aria-{attribute}")));
    value.and_then(|value| value.trim().parse().ok()).unwrap_or(1)
}

/// A distinct name for each column.
fn column_names(head: &[Vec<String>], width: usize) -> Vec<String> {
    let mut names = Vec::new();
    for column in 0..width {
        let mut parts: Vec<&str> = head.iter().map(|row| row[column].as_str()).collect();
        parts.dedup();
        let words = parts.iter().flat_map(|part| part.split_whitespace()).collect::<Vec<_>>().join(" ");
        let base = if words.is_empty() { format!("Column {}", column + 1) } else { words };
        let numbered = (2..).map(|number| format!("{base} {number}"));
        names.extend(std::iter::once(base.clone()).chain(numbered).find(|name| !names.contains(name)));
    }
    names
}
