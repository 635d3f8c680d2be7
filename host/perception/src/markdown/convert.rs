//! What each element means in Markdown.

use std::ops::Range;

use super::inline::Mark;
use super::writer::Writer;
use super::{Addresses, MarkdownOptions, code, image_address, is_fetchable};
use crate::main_content::Selection;
use crate::page::{Content, Control, Display, Element, Page};
use crate::table::{grid, is_cell};

/// How far into an element to look for something that is near its start if it is there at all.
const GLANCE: usize = 8;

pub(super) struct Converter<'a, 'b> {
    pub page: &'a Page,
    pub selection: &'b Selection,
    pub options: &'b MarkdownOptions,
    pub addresses: &'b mut Addresses<'a>,
    pub in_table: bool,
}

/// An element whose content is being written.
struct Open {
    index: usize,
    display: Display,
    closing: Closing,
    marked: bool,
    /// For a link, how much had been written before it.
    link_start: Option<usize>,
    outer: Context,
}

#[derive(Clone, Copy, Default)]
struct Context {
    preformatted: bool,
    code: bool,
    in_item: bool,
}

enum Closing {
    Nothing,
    Heading,
    Container,
    Definition,
    List,
}

struct List {
    index: usize,
    next_number: Option<u32>,
    /// It stands directly in another list, which browsers draw as nested.
    indented: bool,
}

impl<'a> Converter<'a, '_> {
    /// `nodes` are whole siblings.
    pub fn convert(&mut self, nodes: Range<usize>, writer: &mut Writer) {
        let page = self.page;
        let mut open: Vec<Open> = Vec::new();
        let mut lists: Vec<List> = Vec::new();
        let mut context = Context::default();
        let mut index = nodes.start;
        loop {
            while let Some(ended) = open.pop_if(|element| page.nodes[element.index].end <= index) {
                context = ended.outer;
                self.close(&ended, &mut lists, writer);
            }
            if index >= nodes.end {
                return writer.end_block();
            }
            let node = &page.nodes[index];
            match &node.content {
                _ if self.selection.omits(index) => {}
                Content::Text(text) if context.preformatted => writer.lines(text, context.code),
                Content::Text(text) => writer.text(text, context.code),
                Content::Element(element) => {
                    let display = display_of(element, writer);
                    separate(display, writer);
                    if self.write_whole(index, element, writer) {
                        separate(display, writer);
                    } else {
                        let outer = context;
                        let closing = open_structure(index, element, &mut context, &mut lists, writer);
                        let link = self.link_address(element).map(|address| Mark::Link(self.addresses.link(address)));
                        let link_start = link.is_some().then(|| writer.written());
                        let mark = link.or_else(|| emphasis(page, index, element).filter(|_| !context.code));
                        let marked = mark.is_some_and(|mark| writer.open_mark(mark));
                        open.push(Open { index, display, closing, marked, link_start, outer });
                        index += 1;
                        continue;
                    }
                }
            }
            index = node.end;
        }
    }

    fn close(&self, open: &Open, lists: &mut Vec<List>, writer: &mut Writer) {
        if open.link_start == Some(writer.written()) {
            writer.text(name_without_text(self.page, open.index).unwrap_or_default(), false);
        }
        if open.marked {
            writer.close_mark();
        }
        match open.closing {
            Closing::Nothing => {}
            Closing::Heading => writer.close_heading(),
            Closing::Container => writer.close_container(),
            Closing::Definition => writer.close_definition(),
            Closing::List if lists.pop().is_some_and(|list| list.indented) => writer.close_container(),
            Closing::List => {}
        }
        separate(open.display, writer);
    }

    /// Writes an element that is not simply its content, and says whether it was one.
    fn write_whole(&mut self, index: usize, element: &'a Element, writer: &mut Writer) -> bool {
        let page = self.page;
        let label = element.label.as_deref().unwrap_or_default();
        if let Some(source) = image_address(element).filter(|_| self.options.images) {
            writer.image(label, self.addresses.image(source));
        }
        match (element.tag.as_str(), &element.control, &element.unavailable) {
            (_, _, Some(reason)) => writer.text(&format!(" (frame not captured: {reason}) "), false),
            ("br", ..) => writer.line_break(),
            ("hr", ..) => writer.rule(),
            ("img", ..) if self.options.images && image_address(element).is_none() => writer.text(label, false),
            ("input" | "select" | "textarea", Some(control), _) => write_field(control, label, writer),
            _ if is_heading_anchor(page, index, element) || code::is_gutter(page, index, element) => {}
            _ if code::is_block(page, index, element) => {
                writer.code_block(&code::text(page, index), code::language(page, index));
            }
            // A cell has no room for a table of its own.
            _ if self.in_table => return false,
            _ => return grid(page, index).map(|grid| self.write_table(&grid, writer)).is_some(),
        }
        true
    }

    fn link_address(&self, element: &'a Element) -> Option<&'a str> {
        element.href.as_deref().filter(|address| self.options.links && is_fetchable(address))
    }
}

fn display_of(element: &Element, writer: &Writer) -> Display {
    match element.tag.as_str() {
        "br" => Display::Inline,
        _ if writer.is_cell() && is_cell(element) => Display::InlineBox,
        _ => element.display,
    }
}

fn separate(display: Display, writer: &mut Writer) {
    match display {
        Display::Block => writer.end_block(),
        Display::InlineBox => writer.space(),
        Display::Inline => {}
    }
}

fn open_structure(
    index: usize,
    element: &Element,
    context: &mut Context,
    lists: &mut Vec<List>,
    writer: &mut Writer,
) -> Closing {
    context.preformatted = element.preformatted.unwrap_or(context.preformatted);
    context.code |= matches!(element.tag.as_str(), "code" | "kbd" | "samp" | "tt");
    match (element.tag.as_str(), element.role.as_deref(), element.level) {
        (_, _, Some(level)) if writer.open_heading(level) => Closing::Heading,
        ("ul" | "ol" | "menu" | "dir", ..) | (_, Some("list"), _) => {
            let outer = lists.last().filter(|_| !context.in_item);
            if let Some(outer) = outer {
                writer.open_indent(outer.index, outer.next_number);
            }
            let first = element.start.map_or(1, |start| start.max(0).unsigned_abs());
            lists.push(List { index, next_number: (element.tag == "ol").then_some(first), indented: outer.is_some() });
            context.in_item = false;
            Closing::List
        }
        ("li", ..) | (_, Some("listitem"), _) => {
            match lists.last_mut() {
                Some(list) => {
                    let number = list.next_number.map(|next| element.start.map_or(next, i32::unsigned_abs));
                    list.next_number = number.map(|number| number.saturating_add(1));
                    writer.open_item(list.index, number);
                }
                None => writer.open_item(0, None),
            }
            context.in_item = true;
            Closing::Container
        }
        ("blockquote", ..) => {
            writer.open_quote();
            Closing::Container
        }
        ("dd", ..) => {
            writer.open_definition();
            Closing::Definition
        }
        _ => Closing::Nothing,
    }
}

fn emphasis(page: &Page, index: usize, element: &Element) -> Option<Mark> {
    match element.tag.as_str() {
        "b" | "strong" => Some(Mark::Bold),
        "i" | "em" => Some(Mark::Italic),
        "s" | "del" | "strike" => Some(Mark::Struck),
        "sub" => Some(Mark::Subscript),
        // A link sets a footnote apart by itself; 10<sup>3</sup> must not become 103.
        "sup" if glance(page, index).all(|inner| inner.href.is_none()) => Some(Mark::Superscript),
        _ => None,
    }
}

/// The element and its first few descendants.
fn glance(page: &Page, index: usize) -> impl Iterator<Item = &Element> {
    (index..page.nodes[index].end).take(GLANCE).filter_map(|inner| page.element(inner))
}

/// What to call a link that shows only an icon.
fn name_without_text(page: &Page, link: usize) -> Option<&str> {
    glance(page, link)
        .flat_map(|element| [element.label.as_deref(), element.control.as_ref().and_then(|c| c.tooltip.as_deref())])
        .flatten()
        .find(|name| !name.trim().is_empty())
}

/// The `¶` beside a heading, which links to the heading itself.
fn is_heading_anchor(page: &Page, index: usize, element: &Element) -> bool {
    element.href.as_ref().is_some_and(|address| address.contains('#'))
        && page.nodes[index].end == index + 2
        && matches!(&page.nodes[index + 1].content, Content::Text(text) if matches!(text.trim(), "¶" | "§" | "#" | "🔗"))
}

fn write_field(control: &Control, label: &str, writer: &mut Writer) {
    let value = control.value.as_deref().filter(|value| !value.is_empty());
    match control.input_type.as_deref() {
        Some("checkbox" | "radio") => writer.checkbox(control.states.iter().any(|state| state == "checked")),
        Some("password" | "hidden") => {}
        Some("submit" | "button" | "reset") => writer.text(value.unwrap_or(label), false),
        _ => writer.lines(value.unwrap_or_default(), false),
    }
}
