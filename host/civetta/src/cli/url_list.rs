//! A file of URLs: one on each line, or a spreadsheet's column.

use std::path::Path;

use civetta::{Error, ErrorCode, Result};
use civetta_core::read_text;

const HEADINGS: [&str; 6] = ["url", "urls", "link", "links", "address", "website"];
const DELIMITERS: [u8; 3] = *b",;\t";
const MOST_TITLE_LINES: usize = 10;

pub fn read(path: &Path) -> Result<Vec<String>> {
    parse(&read_text(path)?).map_err(|cause| {
        Error::new(ErrorCode::InvalidInput, format!("{} {cause}", path.display()))
            .hint("put one URL on each line, or head their column with `url`")
    })
}

fn parse(text: &str) -> Result<Vec<String>, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("```");
    let lines: Vec<_> = text.lines().filter(|line| is_content(&line.trim())).collect();
    let mut titles = lines.iter().take(MOST_TITLE_LINES).take_while(|line| !line.contains("://")).enumerate();
    let urls = match titles.find_map(|(at, line)| Some((at, Column::headed_by(line)?))) {
        Some((at, column)) if column.width > 1 => column.cells(&lines[at + 1..].join("\n"))?,
        heading => whole_lines(&lines[heading.map_or(0, |(at, _)| at + 1)..])?,
    };
    if urls.is_empty() { Err("lists no URLs".to_owned()) } else { Ok(urls) }
}

/// Without a heading, a comma or a semicolon may be part of a URL.
fn whole_lines(lines: &[&str]) -> Result<Vec<String>, String> {
    let all_end_alike = [',', ';'].iter().any(|end| lines.iter().all(|line| line.trim().ends_with(*end)));
    let url_in = |line: &&str| {
        // A spreadsheet quotes a cell that has a comma.
        let line = line.trim();
        let url = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(line).trim();
        let has_columns =
            all_end_alike || ["\t", ", ", "; ", ",\"", "\",", ";\"", "\";"].iter().any(|gap| url.contains(gap));
        if has_columns { Err(format!("has several columns: `{line:.200}`")) } else { Ok(url.to_owned()) }
    };
    lines.iter().map(url_in).filter(|url| !url.as_ref().is_ok_and(String::is_empty)).collect()
}

struct Column {
    delimiter: u8,
    index: usize,
    /// How many the table has.
    width: usize,
}

impl Column {
    fn headed_by(line: &str) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let row = rows(line, delimiter).next()?;
            let index = row.iter().position(|cell| HEADINGS.contains(&cell.to_lowercase().as_str()))?;
            Some(Self { delimiter, index, width: row.len() })
        })
    }

    fn cells(&self, table: &str) -> Result<Vec<String>, String> {
        let mut cells = Vec::new();
        for row in rows(table, self.delimiter) {
            let cell = row.get(self.index).unwrap_or_default();
            if row.iter().skip(self.width).any(|extra| !extra.is_empty()) {
                return Err(format!("has more cells than headings in the row of `{cell:.200}`"));
            }
            cells.extend((!cell.is_empty()).then(|| cell.to_owned()));
        }
        Ok(cells)
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_list_is_the_same_however_it_was_saved() {
        for text in [
            "http://a/?q=1,2\nb/c;d\n",
            "```\r# Mine\r\r http://a/?q=1,2 \rb/c;d\r```",
            "Shops in May\n\nURL\n\"http://a/?q=1,2\"\nb/c;d",
            "sep=,\r\nName,URL,\r\nOne,\"http://a/?q=1,2\",\r\n,,\r\n\"Two,\r\nthree\",b/c;d,\r\n",
            "url;note\nhttp://a/?q=1,2;x\n\"b/c;d\";",
            "name\tlink\n\thttp://a/?q=1,2\nTwo\tb/c;d\nTotal\t",
        ] {
            assert_eq!(parse(text).unwrap(), ["http://a/?q=1,2", "b/c;d"], "{text:?}");
        }
    }

    #[test]
    fn columns_that_cannot_be_told_apart_are_refused() {
        for (text, cause) in [
            ("http://a\tOne", "several columns"),
            ("\"http://a\",\"One\"", "several columns"),
            ("http://a, One", "several columns"),
            ("http://a;;\nhttp://b;;", "several columns"),
            ("url,name\nhttp://a/?q=1,2,One", "more cells than headings in the row of `http://a/?q=1`"),
            ("url\n", "lists no URLs"),
        ] {
            assert!(parse(text).unwrap_err().contains(cause), "{text:?}");
        }
    }
}
