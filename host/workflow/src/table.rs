//! Rows of variables from a spreadsheet's CSV, and results for one.

use civetta_core::{Result, closest};
use csv::{ReaderBuilder, StringRecord};
use serde_json::Value;

use crate::{Variables, Workflow, invalid, template};

/// How far down a heading row is looked for, below a title.
const MOST_TITLE_ROWS: usize = 10;

pub struct Table {
    /// A column that gives a variable has that variable's name.
    pub columns: Vec<String>,
    /// Each with its line in the file.
    pub rows: Vec<(u64, Variables)>,
}

impl Table {
    /// The headings are in the first row that names the most of the workflow's variables. That also tells the delimiter.
    pub fn parse(file: &str, text: &str, workflow: &Workflow) -> Result<Self> {
        let names = || workflow.inputs.iter().map(|input| input.name.as_str());
        let variable = |heading: &str| {
            names()
                .find(|name| *name == heading.trim())
                .or_else(|| names().find(|name| simple(name) == simple(heading)))
        };
        let records = |delimiter| {
            ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes())
                .into_records()
        };
        let starts = [b',', b';', b'\t', b'|'].into_iter().flat_map(|delimiter| {
            records(delimiter)
                .flatten()
                .take(MOST_TITLE_ROWS)
                .enumerate()
                .map(move |(index, record)| (delimiter, index, record))
        });
        let named = |record: &StringRecord| record.iter().filter_map(variable).count();
        let best = starts.min_by_key(|(_, index, record)| (std::cmp::Reverse(named(record)), *index));
        let Some((delimiter, index, headings)) = best.filter(|(_, _, record)| named(record) > 0) else {
            return Err(invalid(format!("no row of {file} has headings that name a variable of {}", workflow.file))
                .hint(format!("its variables are: {}", names().collect::<Vec<_>>().join(", "))));
        };
        let columns: Vec<_> =
            headings.iter().map(|heading| variable(heading).unwrap_or(heading.trim()).to_owned()).collect();
        for (at, column) in columns.iter().enumerate().filter(|(_, column)| !column.is_empty()) {
            if columns[..at].contains(column) {
                return Err(invalid(format!("{file} has two columns for `{column}`")));
            }
            // Or else every row would silently get the default.
            let lacking = names().filter(|name| columns.iter().all(|column| column != name));
            if let Some(meant) =
                closest(column, lacking).filter(|meant| variable(column).is_none() && is_slip(column, meant))
            {
                return Err(invalid(format!("{file} has a column `{column}`, and none for `{meant}`"))
                    .hint("rename the column"));
            }
        }
        let mut rows = Vec::new();
        for record in records(delimiter).skip(index + 1) {
            let record = record.map_err(|cause| invalid(format!("{file}: {cause}")))?;
            let line = record.position().map_or(0, csv::Position::line);
            if record.iter().all(|cell| cell.trim().is_empty()) || record == headings {
                continue;
            }
            let is_short = record.len() <= columns.iter().rposition(|column| variable(column).is_some()).unwrap_or(0);
            if is_short || record.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty()) {
                return Err(invalid(format!(
                    "{file}:{line}: the row has {} cells, and there are {} headings",
                    record.len(),
                    columns.len()
                ))
                .hint("put quotes around a cell that holds the delimiter, and remove rows that are not data"));
            }
            let cell = |name: &str, cell: &str| {
                if workflow.is_secret(name) { cell.to_owned() } else { cell.trim().replace("\r\n", "\n") }
            };
            let cells = columns.iter().zip(&record).filter(|(name, _)| !name.is_empty());
            rows.push((line, cells.map(|(name, text)| (name.clone(), cell(name, text).into())).collect()));
        }
        if let Some((line, _)) = rows.last().filter(|(_, cells)| is_sum(cells)) {
            return Err(invalid(format!("{file}:{line}: the last row looks like a total, not like data"))
                .hint("remove it, or move it up if it is data"));
        }
        if rows.is_empty() {
            return Err(invalid(format!("{file} has no rows below its headings")));
        }
        Ok(Self { columns: columns.into_iter().filter(|name| !name.is_empty()).collect(), rows })
    }
}

fn is_sum(cells: &Variables) -> bool {
    let first = cells.values().filter_map(Value::as_str).find(|cell| !cell.is_empty());
    first.is_some_and(|first| ["total", "totals", "grandtotal", "sum"].contains(&simple(first).as_str()))
}

/// `Full name` is the heading for `full_name`.
fn simple(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

/// Whether two names differ by about one letter, and not by a number as `phone` and `phone 2` do.
fn is_slip(a: &str, b: &str) -> bool {
    let (a, b) = (simple(a), simple(b));
    let sorted = |text: &str| text.chars().collect::<std::collections::BTreeSet<_>>();
    a.len().abs_diff(b.len()) <= 1
        && sorted(&a).symmetric_difference(&sorted(&b)).count() <= 1
        && !format!("{a}{b}").contains(|c: char| c.is_ascii_digit())
}

/// One line of CSV, without its end. A cell that a spreadsheet would take for a formula gets a `'` in front.
pub fn csv_line<'a>(cells: impl IntoIterator<Item = &'a Value>) -> String {
    let as_text = |cell: &Value| {
        let text = template::as_text(cell);
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
        let is_number = text.starts_with('-') && text[1..].chars().all(|c| c.is_ascii_digit() || c == '.');
        if is_formula && !is_number { format!("'{text}") } else { text }
    };
    // Quoted throughout, so that a spreadsheet that splits at semicolons finds no formula inside a cell either.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(as_text)).expect("memory takes any record");
    String::from_utf8_lossy(&writer.into_inner().expect("memory needs no flushing")).trim_end_matches('\n').to_owned()
}
