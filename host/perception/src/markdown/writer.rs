//! Lays blocks out inside their lists and quotes. Nothing is written for a structure until there is text in it.

use std::mem;

use super::escape::Place;
use super::inline::{Inline, Mark, backticks_around};

/// Lists and quotes nested deeper are written at this depth, so that indentation cannot swamp the text.
const MAX_CONTAINERS: usize = 12;
/// Markdown has no longer list numbers.
const MAX_NUMBER: u32 = 999_999_999;

#[derive(Default)]
pub(super) struct Writer {
    out: String,
    inline: Inline,
    containers: Vec<Container>,
    /// The list of each container of the last block written.
    last_lists: Vec<Option<usize>>,
    heading: Option<u8>,
    /// The next paragraph defines the term before it.
    defines: bool,
    /// Everything goes on one line.
    is_cell: bool,
}

struct Container {
    /// What starts its first line; `None` once that is written.
    marker: Option<String>,
    /// What starts its other lines.
    indent: &'static str,
    /// The list that it is an item of.
    list: Option<usize>,
}

impl Writer {
    pub fn for_cell() -> Self {
        Self { is_cell: true, ..Self::default() }
    }

    pub fn is_cell(&self) -> bool {
        self.is_cell
    }

    pub fn finish(mut self) -> String {
        self.write_inline();
        self.out
    }

    /// Grows whenever something visible is written.
    pub fn written(&self) -> usize {
        self.inline.written
    }

    pub fn text(&mut self, text: &str, code: bool) {
        self.inline.text(text, code);
    }

    /// Text whose line breaks count.
    pub fn lines(&mut self, text: &str, code: bool) {
        for (number, line) in text.split('\n').enumerate() {
            if number > 0 {
                self.line_break();
            }
            self.text(line, code);
        }
    }

    pub fn space(&mut self) {
        self.inline.space();
    }

    /// Two in a row end the paragraph.
    pub fn line_break(&mut self) {
        if self.heading.is_some() {
            self.space();
        } else if !self.inline.line_break() {
            self.end_block();
        }
    }

    pub fn image(&mut self, description: &str, address: String) {
        self.inline.image(description, &address);
    }

    pub fn checkbox(&mut self, checked: bool) {
        self.inline.markup(if checked { "[x]" } else { "[ ]" }.to_owned());
        self.space();
    }

    /// Whether the mark took effect, and so needs closing.
    pub fn open_mark(&mut self, mark: Mark) -> bool {
        self.inline.open(mark)
    }

    pub fn close_mark(&mut self) {
        self.inline.close();
    }

    /// Whether a heading can start here, and so needs closing.
    pub fn open_heading(&mut self, level: u8) -> bool {
        if self.heading.is_some() || self.is_cell {
            return false;
        }
        self.end_block();
        self.inline.repeat_link();
        self.heading = Some(level.clamp(1, 6));
        true
    }

    pub fn close_heading(&mut self) {
        self.write_inline();
        self.heading = None;
    }

    pub fn open_item(&mut self, list: usize, number: Option<u32>) {
        let marker = item_marker(number);
        self.open_container(Container { indent: spaces(marker.len()), marker: Some(marker), list: Some(list) });
    }

    /// Goes on under the last item of a list.
    pub fn open_indent(&mut self, list: usize, number: Option<u32>) {
        let follows_item = self.last_lists.get(self.containers.len()) == Some(&Some(list));
        let indent = spaces(if follows_item { item_marker(number).len() } else { 0 });
        self.open_container(Container { indent, marker: None, list: follows_item.then_some(list) });
    }

    pub fn open_quote(&mut self) {
        self.open_container(Container { marker: Some("> ".to_owned()), indent: "> ", list: None });
    }

    fn open_container(&mut self, container: Container) {
        self.end_block();
        self.defines = false;
        if self.is_cell {
            self.inline.lead = container.list.and(container.marker);
        } else {
            self.containers.push(container);
        }
    }

    pub fn close_container(&mut self) {
        self.end_block();
        self.inline.lead = None;
        self.containers.pop();
    }

    pub fn open_definition(&mut self) {
        self.end_block();
        self.defines = !self.is_cell;
    }

    pub fn close_definition(&mut self) {
        self.end_block();
        self.defines = false;
    }

    pub fn rule(&mut self) {
        // After a bullet, dashes would make the whole line a rule.
        if !self.is_cell && self.containers.iter().all(|container| container.marker.is_none()) {
            self.finished_block("---");
        }
    }

    pub fn code_block(&mut self, code: &str, language: &str) {
        if self.is_cell || self.heading.is_some() {
            self.lines(code, true);
        } else if !code.is_empty() {
            let fence = backticks_around(code, 3);
            self.finished_block(&format!("{fence}{language}\n{code}\n{fence}"));
        }
    }

    /// A block that is Markdown already.
    pub fn finished_block(&mut self, block: &str) {
        self.write_inline();
        self.defines = false;
        if !block.is_empty() {
            self.write_block(block, false);
        }
    }

    pub fn end_block(&mut self) {
        match self.heading {
            // A heading stays one line, whatever boxes it is made of.
            Some(_) => self.space(),
            None if self.is_cell => _ = self.inline.line_break(),
            None => self.write_inline(),
        }
    }

    fn write_inline(&mut self) {
        let place = match self.heading {
            Some(_) => Place::Heading,
            None if self.is_cell => Place::Cell,
            None => Place::Paragraph,
        };
        let Some(text) = self.inline.take(place) else { return };
        let defines = mem::take(&mut self.defines) && !self.out.is_empty();
        match self.heading {
            Some(level) => self.write_block(&format!("{} {text}", "#".repeat(level.into())), false),
            None if defines && self.follows_paragraph() => self.write_block(&format!(": {text}"), true),
            None => self.write_block(&text, false),
        }
    }

    fn follows_paragraph(&self) -> bool {
        !self.out.ends_with('|') && self.last_lists.len() == self.containers.len().min(MAX_CONTAINERS)
    }

    fn write_block(&mut self, block: &str, continues: bool) {
        let depth = self.containers.len().min(MAX_CONTAINERS);
        let containers = &mut self.containers[..depth];
        let first_new = containers.iter().position(|container| container.marker.is_some()).unwrap_or(depth);
        if !self.out.is_empty() {
            self.out.push('\n');
            if !continues && !is_tight(containers, first_new, &self.last_lists) {
                start_line(&mut self.out, &mut containers[..first_new], true);
                self.out.push('\n');
            }
        }
        for (number, line) in block.split('\n').enumerate() {
            if number > 0 {
                self.out.push('\n');
            }
            start_line(&mut self.out, containers, line.is_empty());
            self.out += line;
        }
        self.last_lists.clear();
        self.last_lists.extend(containers.iter().map(|container| container.list));
    }
}

/// Whether the block starts an item that needs no blank line before it: the next of its list, or the first of a
/// nested list that may interrupt a paragraph.
fn is_tight(containers: &[Container], first_new: usize, last_lists: &[Option<usize>]) -> bool {
    let Some(Container { list: list @ Some(_), marker: Some(marker), .. }) = containers.get(first_new) else {
        return false;
    };
    let is_nested = containers[..first_new].last().is_some_and(|outer| outer.list.is_some());
    last_lists.get(first_new) == Some(list) || (is_nested && matches!(marker.as_str(), "- " | "1. "))
}

fn start_line(out: &mut String, containers: &mut [Container], is_blank: bool) {
    for container in containers {
        *out += container.marker.take().as_deref().unwrap_or(container.indent);
    }
    if is_blank {
        out.truncate(out.trim_end_matches(' ').len());
    }
}

fn item_marker(number: Option<u32>) -> String {
    number.map_or_else(|| "- ".to_owned(), |number| format!("{}. ", number.min(MAX_NUMBER)))
}

fn spaces(count: usize) -> &'static str {
    &"           "[..count]
}
