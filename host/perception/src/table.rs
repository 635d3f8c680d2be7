//! Tells tables of data from tables that only lay a page out, and places the cells of the first kind by their spans.

use std::ops::Range;

use crate::page::{Content, Element, Page};

/// Browsers clamp `colspan` to this. A wider table is read as plain blocks.
const MAX_COLUMNS: usize = 1000;
/// A grid that is emptier than this is read as plain blocks too, which keeps its size linear in the page's.
const MAX_SLOTS_PER_CELL: usize = 64;
/// A cell with more text than this, in a table without headers, is a region of the page.
const MAX_DATA_CELL_BYTES: usize = 1200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Grid {
    /// Nodes that are in the table but in no row, such as its caption.
    pub captions: Vec<usize>,
    /// How many of the first rows name the columns.
    pub header_rows: usize,
    /// At least one, and all of one length.
    pub rows: Vec<Vec<Slot>>,
}

/// One position in a grid, with the node of the cell that covers it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Empty,
    /// The cell starts here.
    Cell(usize),
    /// The first column of a cell that starts in a row above.
    Above(usize),
    /// A later column of a cell.
    Left(usize),
}

struct Row {
    node: usize,
    cells: Vec<usize>,
}

struct Placement {
    cell: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

/// `None` unless the node is a table of data, by its tag or its role.
pub(crate) fn grid(page: &Page, table_index: usize) -> Option<Grid> {
    let table = page.element(table_index).filter(|element| is_table(element))?;
    let (rows, captions): (Vec<_>, Vec<_>) =
        parts(page, table_index, is_row).into_iter().partition(|&part| page.element(part).is_some_and(is_row));
    let rows: Vec<Row> = rows.into_iter().map(|node| Row { node, cells: parts(page, node, is_cell) }).collect();
    let mut cells = rows.iter().flat_map(|row| row.cells.iter().copied());
    let declares_data = table.role.is_some()
        || captions.iter().any(|&caption| has_tag(page, caption, "caption"))
        || rows.iter().any(|row| is_in_head(page, row))
        || cells.clone().any(|cell| is_header(page, cell));
    if !declares_data && (rows.len() < 2 || cells.any(|cell| is_page_region(page, cell))) {
        return None;
    }
    let slots = fill(&place(page, &rows)?, rows.len())?;
    let header_rows = match rows.iter().take_while(|row| names_columns(page, row)).count() {
        all if all == rows.len() => 1,
        some => some,
    };
    (declares_data || slots[0].len() > 1).then_some(Grid { captions, header_rows, rows: slots })
}

fn is_table(element: &Element) -> bool {
    element.role.as_deref().map_or(element.tag == "table", |role| matches!(role, "table" | "grid" | "treegrid"))
}

pub(crate) fn is_row(element: &Element) -> bool {
    element.tag == "tr" || element.role.as_deref() == Some("row")
}

pub(crate) fn is_cell(element: &Element) -> bool {
    matches!(element.tag.as_str(), "td" | "th")
        || matches!(element.role.as_deref(), Some("cell" | "gridcell" | "columnheader" | "rowheader"))
}

fn has_tag(page: &Page, index: usize, tag: &str) -> bool {
    page.element(index).is_some_and(|element| element.tag == tag)
}

fn is_header(page: &Page, cell: usize) -> bool {
    page.element(cell).is_some_and(|cell| cell.tag == "th" || cell.role.as_deref() == Some("columnheader"))
}

fn is_in_head(page: &Page, row: &Row) -> bool {
    page.nodes[row.node].parent.is_some_and(|group| has_tag(page, group, "thead"))
}

fn names_columns(page: &Page, row: &Row) -> bool {
    let is_corner = |position: usize, cell: usize| position == 0 && row.cells.len() > 1 && !shows_something(page, cell);
    is_in_head(page, row)
        || row.cells.iter().enumerate().all(|(at, &cell)| is_header(page, cell) || is_corner(at, cell))
}

fn shows_something(page: &Page, index: usize) -> bool {
    page.nodes[index..page.nodes[index].end].iter().any(|node| match &node.content {
        Content::Text(text) => !text.trim().is_empty(),
        Content::Element(element) => element.control.is_some() || element.src.is_some(),
    })
}

fn is_page_region(page: &Page, cell: usize) -> bool {
    let mut bytes = 0;
    page.nodes[cell..page.nodes[cell].end].iter().any(|node| match &node.content {
        Content::Text(text) => {
            bytes += text.trim().len();
            bytes > MAX_DATA_CELL_BYTES
        }
        Content::Element(element) => {
            matches!(element.tag.as_str(), "table" | "pre" | "h1" | "h2" | "h3" | "nav" | "article" | "blockquote")
                || is_table(element)
        }
    })
}

/// The wanted elements under `parent`, through any wrappers, and whatever else shows between them.
fn parts(page: &Page, parent: usize, wanted: fn(&Element) -> bool) -> Vec<usize> {
    let end = page.nodes[parent].end;
    let find_wanted = |mut index: usize| {
        while index < end {
            match page.element(index) {
                Some(element) if wanted(element) => break,
                Some(element) if is_table(element) => index = page.nodes[index].end,
                _ => index += 1,
            }
        }
        index
    };
    let mut parts = Vec::new();
    let mut index = parent + 1;
    let mut next_wanted = find_wanted(index);
    while index < end {
        let after = page.nodes[index].end;
        if index == next_wanted {
            parts.push(index);
            next_wanted = find_wanted(after);
        } else if next_wanted < after {
            index += 1;
            continue;
        } else if shows_something(page, index) {
            parts.push(index);
        }
        index = after;
    }
    parts
}

fn place(page: &Page, rows: &[Row]) -> Option<Vec<Placement>> {
    let mut placements = Vec::new();
    // For each column, the first row that no cell above reaches.
    let mut free_from: Vec<usize> = Vec::new();
    let mut group_start = 0;
    // A span ends with its `thead`, `tbody` or `tfoot`.
    let group_of = |row: &Row| page.nodes[row.node].parent.filter(|_| has_tag(page, row.node, "tr"));
    for group in rows.chunk_by(|a, b| group_of(a) == group_of(b)) {
        let group_end = group_start + group.len();
        for (row, Row { cells, .. }) in (group_start..).zip(group) {
            let mut column = 0;
            for &cell in cells {
                while free_from.get(column).is_some_and(|&free| free > row) {
                    column += 1;
                }
                if column >= MAX_COLUMNS {
                    return None;
                }
                let element = page.element(cell);
                let width = element.and_then(|cell| cell.colspan).map_or(1, usize::from).clamp(1, MAX_COLUMNS - column);
                let bottom = match element.and_then(|cell| cell.rowspan).map_or(1, usize::from) {
                    0 => group_end,
                    height => group_end.min(row + height),
                };
                free_from.resize(free_from.len().max(column + width), 0);
                free_from[column..column + width].iter_mut().for_each(|free| *free = bottom.max(*free));
                placements.push(Placement { cell, rows: row..bottom, columns: column..column + width });
                column += width;
            }
        }
        group_start = group_end;
    }
    Some(placements)
}

/// Leaves out columns in which no cell starts, such as those of a `colspan="100"` that means "the whole row".
fn fill(placements: &[Placement], height: usize) -> Option<Vec<Vec<Slot>>> {
    let mut starts: Vec<usize> = placements.iter().map(|placement| placement.columns.start).collect();
    starts.sort_unstable();
    starts.dedup();
    if starts.is_empty() || starts.len() * height > placements.len() * MAX_SLOTS_PER_CELL {
        return None;
    }
    let kept = |column: usize| starts.partition_point(|&start| start < column);
    let mut slots = vec![vec![Slot::Empty; starts.len()]; height];
    for Placement { cell, rows, columns } in placements {
        let (first, end) = (kept(columns.start), kept(columns.end));
        for row in rows.clone() {
            slots[row][first] = if row == rows.start { Slot::Cell(*cell) } else { Slot::Above(*cell) };
            slots[row][first + 1..end].fill(Slot::Left(*cell));
        }
    }
    Some(slots)
}
