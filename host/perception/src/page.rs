//! The captured page: what the browser draws, in reading order, with frames and shadow trees flattened in.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A page's rendered nodes in document order. The descendants of node `i` are `i + 1..nodes[i].end`.
///
/// Whatever is not drawn is absent. So are inline wrappers that add no meaning, such as a bare `<span>`: their text
/// stands directly in their parent.
#[derive(Debug, Clone, Default)]
pub struct Page {
    /// The top document first.
    pub documents: Vec<Document>,
    pub nodes: Vec<Node>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Document {
    /// Unique among all documents that this process has seen.
    #[serde(skip)]
    pub serial: u64,
    pub url: String,
    pub title: String,
    pub viewport: Viewport,
    pub captchas: Vec<crate::Captcha>,
    /// The keys of the controls that were in the capture before this one, and have since left the document.
    pub removed: Vec<u32>,
}

/// In CSS pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Viewport {
    pub scroll_x: i32,
    pub scroll_y: i32,
    pub width: i32,
    pub height: i32,
    pub total_width: i32,
    pub total_height: i32,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub parent: Option<usize>,
    /// One past the node's last descendant.
    pub end: usize,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub enum Content {
    /// As in the source: white space is not collapsed.
    Text(String),
    Element(Box<Element>),
}

/// Names one element among all documents.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ElementKey {
    pub document: u64,
    pub element: u32,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Element {
    /// The index of its document in [`Page::documents`].
    #[serde(skip)]
    pub document: usize,
    pub tag: String,
    pub display: Display,
    /// Set where the handling of white space changes: whether it is kept from here down.
    pub preformatted: Option<bool>,
    /// The `role` attribute.
    pub role: Option<String>,
    /// A name that does not come from the element's content: its label, `aria-label` or `alt`.
    pub label: Option<String>,
    /// A heading's level.
    pub level: Option<u8>,
    pub colspan: Option<u16>,
    pub rowspan: Option<u16>,
    /// The first number of an ordered list.
    pub start: Option<i32>,
    /// A link's absolute address.
    pub href: Option<String>,
    /// An image's real, absolute address, also when it is lazily loaded.
    pub src: Option<String>,
    /// The `id` and `class` attributes, joined by a space. Only in captures of content.
    pub hints: Option<String>,
    /// The browser's name for the frame that this element shows. The frame's nodes are this element's children.
    pub frame: Option<String>,
    /// The plain colour that a frame is drawn on: red, green, blue and alpha.
    pub behind: Option<Box<[f32; 4]>>,
    /// Why a frame's content is missing.
    pub unavailable: Option<String>,
    /// Where it is in its document's viewport. Outside the viewport, few elements are measured unless that is asked for.
    pub rect: Option<Rect>,
    /// Drawn above the page and in its way: a modal dialog, an open popover, or a layer that covers the viewport.
    pub overlay: bool,
    /// A label whose text is the name of its field.
    pub caption: bool,
    /// Styled as an error message.
    pub error: bool,
    /// Present if a person could operate it.
    pub control: Option<Box<Control>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Display {
    #[default]
    Block,
    Inline,
    /// Flows with the text but is a box of its own, so it never runs together with its neighbours.
    InlineBox,
}

/// Left, top, width and height, in CSS pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rect(pub i32, pub i32, pub i32, pub i32);

/// The facts about an element that may be operable.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Control {
    /// Its number in its document.
    pub key: u32,
    /// Its explicit or implicit role; empty if only a listener or the cursor gives it away.
    pub role: String,
    /// An `<input>`'s type.
    pub input_type: Option<String>,
    /// The `id`, `name` or test ID by which the page's author tells it apart.
    pub author_id: Option<String>,
    pub tooltip: Option<String>,
    pub placeholder: Option<String>,
    /// A guess at its purpose from its markup, for when nothing names it.
    pub clue: Option<String>,
    /// Never a password's: a filled password field has dots here.
    pub value: Option<String>,
    /// A `<select>`'s labels, or a range's two ends.
    pub options: Vec<String>,
    /// Such as `checked`, `disabled` or `expanded`.
    pub states: Vec<String>,
    /// What the page or the browser says is wrong with its value.
    pub problem: Option<String>,
    /// It has a pointer cursor of its own.
    pub pointer: bool,
    pub listens: bool,
    pub draggable: bool,
    pub scrolls: bool,
}

impl Page {
    /// Makes each page the content of the frame element at its index. The indexes must ascend.
    #[must_use]
    pub fn with_frames(self, frames: Vec<(usize, Page)>) -> Self {
        if frames.is_empty() {
            return self;
        }
        let mut frames = frames.into_iter().peekable();
        let mut page = Self { documents: self.documents, nodes: Vec::new() };
        let mut moved_to = Vec::with_capacity(self.nodes.len() + 1);
        let mut ends = Vec::with_capacity(self.nodes.len());
        for (index, node) in self.nodes.into_iter().enumerate() {
            let owner = page.nodes.len();
            moved_to.push(owner);
            ends.push(node.end);
            page.nodes.push(Node { parent: node.parent.map(|parent| moved_to[parent]), ..node });
            if let Some((_, frame)) = frames.next_if(|(at, _)| *at == index) {
                page.append(frame, Some(owner));
            }
        }
        moved_to.push(page.nodes.len());
        for (index, end) in ends.into_iter().enumerate() {
            page.nodes[moved_to[index]].end = moved_to[end];
        }
        page
    }

    /// Adds another page's nodes at the end, as children of `parent`, whose `end` is the caller's to set.
    pub fn append(&mut self, other: Page, parent: Option<usize>) {
        let (first_node, first_document) = (self.nodes.len(), self.documents.len());
        self.documents.extend(other.documents);
        self.nodes.extend(other.nodes.into_iter().map(|mut node| {
            node.parent = node.parent.map(|own| own + first_node).or(parent);
            node.end += first_node;
            if let Content::Element(element) = &mut node.content {
                element.document += first_document;
            }
            node
        }));
    }

    pub fn top(&self) -> &Document {
        &self.documents[0]
    }

    pub fn element(&self, index: usize) -> Option<&Element> {
        match &self.nodes[index].content {
            Content::Element(element) => Some(element),
            Content::Text(_) => None,
        }
    }

    pub fn elements(&self) -> impl Iterator<Item = (usize, &Element)> {
        (0..self.nodes.len()).filter_map(|index| Some((index, self.element(index)?)))
    }

    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        self.siblings(index + 1..self.nodes[index].end)
    }

    /// The outermost nodes in a run of whole siblings.
    pub(crate) fn siblings(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = usize> {
        let within = move |index: usize| (index < end).then_some(index);
        std::iter::successors(within(start), move |&index| within(self.nodes[index].end))
    }

    /// The nearest first.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[index].parent, |&ancestor| self.nodes[ancestor].parent)
    }
}
