//! Rows as CSV or JSON.

use civetta_sdk::prelude::*;
use regex_lite::Regex;

pub fn csv(columns: &[String], rows: &[Vec<String>]) -> Result<String> {
    let number = Regex::new(r"^[-+][$€£]?\d+([.,]\d+)*%?$")?;
    // A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first. A plain number is safe.
    let inert = |cell: &String| {
        let runs = cell.starts_with(['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠']) && !number.is_match(cell);
        if runs { format!("'{cell}") } else { cell.clone() }
    };
    // Quotes are all that CSV has to say that 00123 is text. They also keep a cell whole where `;` separates.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for row in std::iter::once(columns).chain(rows.iter().map(Vec::as_slice)) {
        writer.write_record(row.iter().map(inert))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn json(columns: &[String], rows: &[Vec<String>]) -> Value {
    let record = |row: &Vec<String>| columns.iter().cloned().zip(row.iter().cloned()).collect::<Value>();
    rows.iter().map(record).collect()
}
