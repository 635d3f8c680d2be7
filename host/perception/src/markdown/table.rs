//! A grid as a Markdown table, which has one header row and no spans.

use std::collections::HashMap;

use super::convert::Converter;
use super::writer::Writer;
use crate::table::{Grid, Slot};

/// A longer cell is written only where it starts, however much it spans.
const MAX_REPEATED_BYTES: usize = 400;

impl Converter<'_, '_> {
    pub(super) fn write_table(&mut self, grid: &Grid, writer: &mut Writer) {
        self.in_table = true;
        for &caption in &grid.captions {
            self.convert(caption..self.page.nodes[caption].end, writer);
        }
        let texts: HashMap<usize, String> = (grid.rows.iter().flatten())
            .filter_map(|slot| if let Slot::Cell(cell) = *slot { Some(cell) } else { None })
            .map(|cell| (cell, self.cell_text(cell).replace('|', r"\|")))
            .collect();
        self.in_table = false;
        if texts.values().all(String::is_empty) {
            return;
        }
        let repeated = |cell| texts.get(&cell).filter(|text| text.len() <= MAX_REPEATED_BYTES).map_or("", |text| text);
        let (head, body) = grid.rows.split_at(grid.header_rows);
        let width = grid.rows[0].len();
        let mut table = String::new();

        // Each column is named by all the headers above it: "High season / Adult".
        let column_name = |column: usize| {
            let names = head.iter().map(|row| match row[column] {
                Slot::Cell(cell) => &texts[&cell],
                Slot::Left(cell) if head.len() > 1 => repeated(cell),
                _ => "",
            });
            let mut names: Vec<&str> = names.filter(|name| !name.is_empty()).collect();
            names.dedup();
            names.join(" / ")
        };
        push_row(&mut table, (0..width).map(column_name));
        push_row(&mut table, (0..width).map(|_| "---"));

        // A cell that spans rows is repeated, so that each row stands alone.
        for row in body {
            if row.iter().any(|slot| matches!(slot, Slot::Cell(cell) if !texts[cell].is_empty())) {
                let cells = row.iter().map(|slot| match *slot {
                    Slot::Cell(cell) => &texts[&cell],
                    Slot::Above(cell) => repeated(cell),
                    Slot::Left(_) | Slot::Empty => "",
                });
                push_row(&mut table, cells);
            }
        }
        writer.finished_block(table.trim_end());
    }

    fn cell_text(&mut self, cell: usize) -> String {
        let mut writer = Writer::for_cell();
        self.convert(cell..self.page.nodes[cell].end, &mut writer);
        writer.finish()
    }
}

fn push_row(table: &mut String, cells: impl Iterator<Item = impl AsRef<str>>) {
    table.push('|');
    for cell in cells {
        let cell = cell.as_ref();
        table.extend([" ", cell, if cell.is_empty() { "|" } else { " |" }]);
    }
    table.push('\n');
}
