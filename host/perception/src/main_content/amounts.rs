//! How much text, link text and prose is under each node.

use std::ops::Range;

use crate::page::{Content, Display, Page};

/// A block with this many bytes of text, not counting links, is prose.
const PROSE_BYTES: usize = 80;

/// Bytes of text in a node and its descendants.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Amount {
    pub text: usize,
    pub linked: usize,
    pub prose: usize,
}

pub(super) fn measure(page: &Page, omitted: &[bool]) -> Vec<Amount> {
    /// What a node's text belongs to.
    #[derive(Clone, Copy, Default)]
    struct Setting {
        block: Option<usize>,
        linked: bool,
        /// Code, definitions and table headers are content, however short their lines.
        structured: bool,
    }
    let mut amounts = vec![Amount::default(); page.nodes.len()];
    let mut settings: Vec<Setting> = Vec::with_capacity(page.nodes.len());
    // The unlinked text that stands directly in each block.
    let mut own = vec![0; page.nodes.len()];
    for (index, node) in page.nodes.iter().enumerate() {
        let mut setting = node.parent.map_or_else(Setting::default, |parent| settings[parent]);
        match &node.content {
            Content::Element(element) => {
                setting.linked |= element.href.is_some();
                setting.structured |= matches!(element.tag.as_str(), "pre" | "code" | "th" | "dl");
                if element.display == Display::Block {
                    setting.block = Some(index);
                }
            }
            Content::Text(_) if omitted[index] => {}
            Content::Text(text) => {
                let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
                amounts[index] = Amount { text: bytes, linked: if setting.linked { bytes } else { 0 }, prose: 0 };
                if let Some(block) = setting.block.filter(|_| !setting.linked) {
                    own[block] += bytes;
                }
            }
        }
        settings.push(setting);
    }
    for (index, node) in page.nodes.iter().enumerate().rev() {
        let Setting { block, structured, .. } = settings[index];
        if matches!(node.content, Content::Text(_)) && (structured || block.is_some_and(|at| own[at] >= PROSE_BYTES)) {
            amounts[index].prose = amounts[index].text;
        }
        if let Some(parent) = node.parent {
            let Amount { text, linked, prose } = amounts[index];
            amounts[parent].text += text;
            amounts[parent].linked += linked;
            amounts[parent].prose += prose;
        }
    }
    amounts
}

/// The sum over a run of siblings.
pub(super) fn total(page: &Page, nodes: &Range<usize>, amounts: &[Amount], part: fn(&Amount) -> usize) -> usize {
    page.siblings(nodes.clone()).map(|at| part(&amounts[at])).sum()
}
