//! Blocks of code: which elements are one, their exact text, and their language.

use crate::page::{Content, Display, Element, Page};
use crate::unseen::is_unseen;

/// How many nodes to read before deciding what an element is.
const SAMPLE: usize = 200;
const LANGUAGE_PREFIXES: [&str; 5] = ["language-", "lang-", "highlight-source-", "highlight-text-", "highlight-"];
/// Languages that highlighters also give as a bare class.
const BARE_LANGUAGES: [&str; 22] = [
    "bash",
    "c",
    "cpp",
    "csharp",
    "css",
    "diff",
    "go",
    "haskell",
    "html",
    "java",
    "javascript",
    "js",
    "json",
    "php",
    "python",
    "ruby",
    "rust",
    "shell",
    "sql",
    "toml",
    "xml",
    "yaml",
];
const GUTTER_CLASSES: [&str; 7] =
    ["gutter", "lineno", "linenos", "line-number", "line-numbers", "line-numbers-rows", "rouge-gutter"];

/// A `pre`, or another block that keeps its white space and depends on it.
pub(super) fn is_block(page: &Page, index: usize, element: &Element) -> bool {
    if matches!(element.tag.as_str(), "pre" | "xmp" | "listing" | "plaintext") {
        return true;
    }
    if element.preformatted != Some(true) || element.display != Display::Block {
        return false;
    }
    let is_prose =
        |inner: &Element| inner.href.is_some() || inner.src.is_some() || matches!(&*inner.tag, "p" | "li" | "table");
    let is_indented = || {
        let pieces =
            sample(page, index).map(|content| if let Content::Text(text) = content { text.as_str() } else { "" });
        pieces.collect::<String>().lines().skip(1).any(|line| line.starts_with([' ', '\t']) && line.trim() != "")
    };
    element.tag == "code"
        || (element.level.is_none()
            && !sample(page, index).any(|content| matches!(content, Content::Element(inner) if is_prose(inner)))
            && is_indented())
}

/// Line numbers that a highlighter put beside the code.
pub(super) fn is_gutter(page: &Page, index: usize, element: &Element) -> bool {
    element.hints.as_ref().is_some_and(|hints| hints.contains("line") || hints.contains("gutter"))
        && classes(element).any(|class| GUTTER_CLASSES.contains(&class))
        && counts_lines(page, index, element)
}

fn counts_lines(page: &Page, index: usize, element: &Element) -> bool {
    // Prism puts `line-numbers` on the code itself, and `gutter` is also a name for padding.
    let is_in_code = || page.ancestors(index).take(4).filter_map(|outer| page.element(outer)).any(|e| e.tag == "pre");
    let holds_code = || sample(page, index).any(|content| matches!(content, Content::Element(e) if e.tag == "pre"));
    element.tag != "pre"
        && (is_in_code() || holds_code())
        && sample(page, index).all(|content| match content {
            Content::Text(text) => text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace()),
            Content::Element(_) => true,
        })
}

pub(super) fn text(page: &Page, block: usize) -> String {
    let mut code = String::new();
    let mut line_ends: Vec<usize> = Vec::new();
    let mut index = block + 1;
    while index < page.nodes[block].end {
        while line_ends.pop_if(|end| *end <= index).is_some() {
            end_line(&mut code);
        }
        let node = &page.nodes[index];
        match &node.content {
            Content::Text(text) => {
                code.extend(text.chars().filter(|&c| !is_unseen(c)).map(|c| if c == '\u{a0}' { ' ' } else { c }));
            }
            Content::Element(element) if element.tag == "button" || is_gutter(page, index, element) => {
                index = node.end;
                continue;
            }
            Content::Element(element) if element.tag == "br" => code.push('\n'),
            Content::Element(element) if element.display == Display::Block && element.tag != "td" => {
                end_line(&mut code);
                line_ends.push(node.end);
            }
            Content::Element(_) => {}
        }
        index += 1;
    }
    code.trim_start_matches('\n').trim_end().replace('\r', "")
}

fn end_line(code: &mut String) {
    if !code.ends_with('\n') {
        code.push('\n');
    }
}

/// From the classes of the block, of the `code` in it, or of the wrappers around it.
pub(super) fn language(page: &Page, block: usize) -> &str {
    let inner = page.children(block).take(3).filter_map(|child| page.element(child)).filter(|e| e.tag == "code");
    let outer = page.ancestors(block).take(2).filter_map(|wrapper| page.element(wrapper));
    let inner: Vec<&Element> = inner.chain(page.element(block)).collect();
    let prefixed = |class| LANGUAGE_PREFIXES.iter().find_map(|prefix| str::strip_prefix(class, prefix));
    let wrapper = outer.filter(|wrapper| wrapper.tag == "div" || wrapper.tag == "figure");
    let named = inner.iter().copied().chain(wrapper).flat_map(classes).find_map(prefixed);
    named
        .or_else(|| inner.iter().copied().flat_map(classes).find(|class| BARE_LANGUAGES.contains(class)))
        .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "+#-_.".contains(c)))
        .filter(|name| !matches!(*name, "default" | "none"))
        .unwrap_or_default()
}

fn classes(element: &Element) -> impl Iterator<Item = &str> {
    element.hints.as_deref().unwrap_or_default().split([' ', ';']).filter(|class| !class.is_empty())
}

fn sample(page: &Page, index: usize) -> impl Iterator<Item = &Content> {
    page.nodes[index..page.nodes[index].end].iter().take(SAMPLE).map(|node| &node.content)
}
