//! A captured page as GitHub-flavoured Markdown.
//!
//! `convert` walks the page once, without recursion, and says what each element means. `writer` turns that into
//! blocks inside lists and quotes, `inline` into one block's text, and `escape` keeps the page's words from being read
//! as markup.

mod code;
mod convert;
mod emphasis;
mod escape;
mod inline;
mod table;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::{BTreeMap, HashMap, HashSet};

use self::convert::Converter;
use self::writer::Writer;
use crate::main_content::{Selection, main_content};
use crate::page::{Element, Page};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MarkdownOptions {
    /// Leave out navigation, sidebars, footers, comments and the like.
    pub only_main_content: bool,
    /// Keep the addresses of links. Their text is kept either way.
    pub links: bool,
    pub images: bool,
    /// Give only a list of the images.
    pub only_images: bool,
    /// Write `link1` or `img1` in place of each address.
    pub link_placeholders: bool,
}

impl Default for MarkdownOptions {
    fn default() -> Self {
        Self { only_main_content: false, links: true, images: true, only_images: false, link_placeholders: false }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Markdown {
    pub text: String,
    /// The address that each placeholder stands for.
    pub links: BTreeMap<String, String>,
}

pub fn markdown(page: &Page, options: &MarkdownOptions) -> Markdown {
    if options.only_main_content {
        let main = render(page, &main_content(page), options);
        if !main.text.is_empty() || options.only_images {
            return main;
        }
    }
    render(page, &Selection::whole(page), options)
}

fn render(page: &Page, selection: &Selection, options: &MarkdownOptions) -> Markdown {
    let mut addresses = Addresses { shorten: options.link_placeholders, ..Addresses::default() };
    let mut writer = Writer::default();
    if options.only_images {
        let mut seen = HashSet::new();
        for image in selection.nodes().filter_map(|index| page.element(index)) {
            if let Some(source) = image_address(image).filter(|source| seen.insert(*source)) {
                writer.open_item(0, None);
                writer.image(image.label.as_deref().unwrap_or_default(), addresses.image(source));
                writer.close_container();
            }
        }
    } else {
        let mut converter = Converter { page, selection, options, addresses: &mut addresses, in_table: false };
        converter.convert(selection.range.clone(), &mut writer);
    }
    let placeholders = addresses.links.into_iter().chain(addresses.images);
    Markdown { text: writer.finish(), links: placeholders.map(|(address, name)| (name, address.to_owned())).collect() }
}

fn image_address(element: &Element) -> Option<&str> {
    element.src.as_deref().filter(|address| is_fetchable(address))
}

/// Script is not an address, and inline data would bury the page's text.
fn is_fetchable(address: &str) -> bool {
    !address.is_empty() && !["javascript:", "vbscript:", "data:", "blob:"].iter().any(|s| address.starts_with(s))
}

/// Writes addresses, or hands out a placeholder for each.
#[derive(Default)]
struct Addresses<'a> {
    shorten: bool,
    links: HashMap<&'a str, String>,
    images: HashMap<&'a str, String>,
}

impl<'a> Addresses<'a> {
    fn link(&mut self, address: &'a str) -> String {
        if self.shorten { placeholder(&mut self.links, "link", address) } else { escape::address(address) }
    }

    fn image(&mut self, address: &'a str) -> String {
        if self.shorten { placeholder(&mut self.images, "img", address) } else { escape::address(address) }
    }
}

fn placeholder<'a>(known: &mut HashMap<&'a str, String>, kind: &str, address: &'a str) -> String {
    let number = known.len() + 1;
    known.entry(address).or_insert_with(|| format!("{kind}{number}")).clone()
}
