//! One pass over a page's nodes, without recursion, that makes its lines in reading order.

use std::ops::Range;

use super::control::{Description, describe};
use super::text::{has_words, pieces, push_gap, push_words, stand_in, text_of, tidy, trimmed};
use super::{Kind, Line};
use crate::page::{Content, Display, Element, Page, Rect};
use crate::table::{Grid, Slot, grid};

const LONGEST_LINE_BYTES: usize = 1000;
const LONGEST_HEADING_BYTES: usize = 100;
/// A row with a fuller cell than this is a list of links or a piece of the page, and reads better as plain lines.
const MOST_CONTROLS_IN_A_CELL: usize = 4;
const LONGEST_CELL_BYTES: usize = 1000;
/// Each level of tables within tables costs a pass over what is inside.
const MOST_TABLE_NESTING: usize = 8;

#[derive(Default)]
pub(super) struct Walked {
    pub lines: Vec<Line>,
    /// Each alert's node and lines.
    pub alerts: Vec<(usize, Range<usize>)>,
    /// The same for the outermost of what is drawn above the page.
    pub overlays: Vec<(usize, Range<usize>)>,
}

/// What an element hands down to the nodes inside it.
#[derive(Clone, Copy, Default)]
struct Scope {
    end: usize,
    rect: Rect,
    /// Where its document's viewport is in the tab's.
    origin: (i32, i32),
    /// The text here is already on an element's line.
    muted: bool,
    preformatted: bool,
    in_alert: bool,
    in_overlay: bool,
    tables: usize,
}

struct Open {
    node: usize,
    outer: Scope,
    first_line: usize,
    breaks_line: bool,
}

struct Walker<'a> {
    page: &'a Page,
    walked: Walked,
    words: String,
    /// The words follow a link on the same line of the page.
    after_link: bool,
    scope: Scope,
}

pub(super) fn walk(page: &Page) -> Walked {
    let scope = Scope { end: page.nodes.len(), ..Scope::default() };
    let mut walker = Walker { page, walked: Walked::default(), words: String::new(), after_link: false, scope };
    walker.visit(0..page.nodes.len());
    walker.walked
}

impl Scope {
    /// An element that was not measured keeps the place of what is around it.
    fn place_at(&mut self, element: &Element) {
        if let Some(Rect(left, top, width, height)) = element.rect {
            self.rect = Rect(left.saturating_add(self.origin.0), top.saturating_add(self.origin.1), width, height);
        }
    }
}

impl Walker<'_> {
    fn visit(&mut self, nodes: Range<usize>) {
        let mut open: Vec<Open> = Vec::new();
        let mut index = nodes.start;
        while index < nodes.end || !open.is_empty() {
            if let Some(closed) = open.pop_if(|_| self.scope.end <= index) {
                self.close(&closed);
                continue;
            }
            match &self.page.nodes[index].content {
                Content::Text(_) if self.scope.muted => {}
                Content::Text(text) if self.scope.preformatted => self.add_preformatted(text),
                Content::Text(text) => push_words(&mut self.words, text),
                Content::Element(element) => {
                    open.push(self.open(index, element));
                    if self.add_table(index) {
                        index = self.scope.end;
                        continue;
                    }
                }
            }
            index += 1;
        }
        self.end_line();
    }

    fn open(&mut self, index: usize, element: &Element) -> Open {
        let description = describe(self.page, index);
        let is_marked = is_alert(element) || element.overlay || element.level.is_some();
        let breaks_line =
            element.display == Display::Block || element.tag == "br" || is_marked || description.is_some();
        if breaks_line {
            if description.as_ref().is_some_and(|own| own.listed.role == "link") {
                self.words.truncate(self.words.trim_end_matches(['[', '(']).len());
                self.after_link = true;
            }
            self.end_line();
        } else if element.display == Display::InlineBox {
            push_gap(&mut self.words);
        }
        let opened = Open { node: index, outer: self.scope, first_line: self.walked.lines.len(), breaks_line };
        let scope = &mut self.scope;
        scope.end = self.page.nodes[index].end;
        scope.place_at(element);
        scope.preformatted = element.preformatted.unwrap_or(scope.preformatted);
        scope.in_alert |= is_alert(element);
        scope.in_overlay |= element.overlay;
        scope.muted |= element.caption;
        if let Some(Description { listed, takes_text }) = description {
            scope.muted = takes_text;
            self.push(Line { listed: Some(Box::new(listed)), ..Line::default() });
        } else if let Some(words) = stand_in(self.page, index).filter(|_| !scope.muted) {
            push_words(&mut self.words, words);
        }
        if element.frame.is_some() {
            (self.scope.origin, self.scope.muted) = ((self.scope.rect.0, self.scope.rect.1), false);
            self.scope.preformatted = false;
        }
        if let Some(reason) = &element.unavailable {
            self.push(Line { text: format!("(a frame is left out: {reason})"), kind: Kind::Remark, ..Line::default() });
        }
        opened
    }

    fn close(&mut self, Open { node, outer, first_line, breaks_line }: &Open) {
        let Some(element) = self.page.element(*node) else { return };
        if *breaks_line {
            self.end_line();
            self.after_link =
                element.display != Display::Block && element.control.as_ref().is_some_and(|own| own.role == "link");
        } else if element.display == Display::InlineBox {
            push_gap(&mut self.words);
        }
        let lines = *first_line..self.walked.lines.len();
        // A link to the heading itself often comes first, with no words.
        let own = self.walked.lines[lines.clone()].iter_mut();
        let is_bare = |line: &&mut Line| line.listed.as_ref().is_some_and(|listed| !has_words(&listed.name));
        if let Some((level, first)) = element.level.and_then(|level| Some((level, own.min_by_key(is_bare)?))) {
            first.heading = Some((level, text_of(self.page, *node, LONGEST_HEADING_BYTES, |_| false)));
        }
        if is_alert(element) && !outer.in_alert {
            self.walked.alerts.push((*node, lines.clone()));
        }
        if element.overlay && !outer.in_overlay {
            self.walked.overlays.push((*node, lines));
        }
        self.scope = *outer;
    }

    fn add_preformatted(&mut self, text: &str) {
        for (number, part) in text.split('\n').enumerate() {
            if number > 0 {
                self.end_line();
            }
            push_words(&mut self.words, part);
        }
    }

    fn end_line(&mut self) {
        let after_link = std::mem::take(&mut self.after_link);
        if self.words.is_empty() {
            return;
        }
        let words = trimmed(std::mem::take(&mut self.words));
        // Punctuation around links is not worth a line of its own.
        if after_link && words.chars().all(|character| " ,.;:|·•()[]/›»".contains(character)) {
            return;
        }
        if words.len() <= LONGEST_LINE_BYTES {
            return self.push(Line { text: words, ..Line::default() });
        }
        pieces(&words, LONGEST_LINE_BYTES)
            .for_each(|piece| self.push(Line { text: piece.to_owned(), ..Line::default() }));
    }

    fn push(&mut self, line: Line) {
        self.walked.lines.push(Line { rect: self.scope.rect, ..line });
    }

    /// Returns whether the node is a table of data, which has now been written.
    fn add_table(&mut self, index: usize) -> bool {
        let may_be_table = !self.scope.muted && self.scope.tables < MOST_TABLE_NESTING;
        let Some(Grid { captions, rows, header_rows }) = may_be_table.then(|| grid(self.page, index)).flatten() else {
            return false;
        };
        self.scope.tables += 1;
        captions.into_iter().for_each(|caption| self.visit(caption..self.page.nodes[caption].end));
        let mut headers = Vec::new();
        for (number, slots) in rows.iter().enumerate() {
            let texts: Vec<_> = slots.iter().map(|slot| self.cell_text(*slot)).collect();
            self.add_row(slots, &texts, &headers);
            if number < header_rows {
                headers = texts;
            }
        }
        true
    }

    fn cell_text(&self, slot: Slot) -> String {
        let (Slot::Cell(cell) | Slot::Above(cell)) = slot else { return String::new() };
        text_of(self.page, cell, LONGEST_CELL_BYTES, |_| false).replace('|', "\\|")
    }

    fn add_row(&mut self, slots: &[Slot], texts: &[String], headers: &[String]) {
        let page = self.page;
        let cells = slots.iter().enumerate().filter_map(|(column, slot)| match slot {
            Slot::Cell(cell) => Some((column, *cell)),
            _ => None,
        });
        let Some((_, first_cell)) = cells.clone().next() else { return };
        let row = page.ancestors(first_cell).find(|row| page.element(*row).is_some_and(crate::table::is_row));
        let row = row.unwrap_or(first_cell);
        let fits =
            |(column, cell): (usize, usize)| texts[column].len() <= LONGEST_CELL_BYTES && is_plain_cell(page, cell);
        if !cells.clone().all(fits) {
            return self.visit(row..page.nodes[row].end);
        }
        let table = self.scope;
        if let Some(element) = page.element(row) {
            self.scope.place_at(element);
        }
        let listed = describe(page, row).map(|description| Box::new(description.listed));
        if listed.is_some() || texts.iter().any(|text| !text.is_empty()) {
            self.push(Line { text: format!("| {} |", texts.join(" | ")), kind: Kind::Row, listed, ..Line::default() });
        }
        let row_name = texts.iter().find(|text| has_words(text)).map_or("", String::as_str);
        for (column, cell) in cells {
            for inner in cell..page.nodes[cell].end {
                let Some(Description { mut listed, .. }) = describe(page, inner) else { continue };
                if listed.name.is_empty() && listed.id.letter() == 'I' {
                    let header = headers.get(column).map_or("", String::as_str);
                    let own_name = if has_words(&texts[column]) { &texts[column] } else { row_name };
                    listed.name = tidy(&format!("{own_name:.60} {header:.40}"));
                }
                self.push(Line { listed: Some(Box::new(listed)), kind: Kind::InRow, ..Line::default() });
            }
        }
        self.scope = table;
    }
}

fn is_alert(element: &Element) -> bool {
    element.error || element.role.as_deref() == Some("alert")
}

fn is_plain_cell(page: &Page, cell: usize) -> bool {
    let mut controls = 0;
    (cell..page.nodes[cell].end).filter_map(|inner| page.element(inner)).all(|element| {
        controls += usize::from(element.control.is_some());
        let stands_apart = element.overlay || is_alert(element) || element.frame.is_some() || element.tag == "table";
        controls <= MOST_CONTROLS_IN_A_CELL && !stands_apart
    })
}
