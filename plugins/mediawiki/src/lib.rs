//! Scrapes a MediaWiki article: its text, with formulas as TeX, the infobox as a list, references as footnotes and its
//! categories, and nothing of the skin around it.

use civetta_sdk::prelude::*;
use dom_query::{Document, Selection};
use url::Url;

const BODY: &str = "#mw-content-text";
const DATA_TABLES: &str = "#mw-content-text table.wikitable";
const FURNITURE: &str = "script, style, noscript, link, #toc, .toc, .mw-editsection, .mw-cite-backlink, .mw-empty-elt, \
    .navbox, .vertical-navbox, .sidebar, .noprint, .printfooter, .ambox, .sistersitebox, .magnify, [hidden], \
    [style*='display:none'], [style*='display: none']";
/// A private-use character, which marks where finished Markdown goes after the rest has been converted.
const MARK: char = '\u{f8f0}';

/// Markdown that the converter must not escape.
#[derive(Default)]
struct Verbatim(Vec<String>);

/// An article of Wikipedia or another MediaWiki site, without the site around it.
#[scraper("*/wiki/*", "*/index.php*", "*/*/index.php*")]
fn article(page: &Page, options: &ScrapeOptions) -> Result<Option<String>> {
    // Other software has such paths too, and a wiki's special pages, histories and forms are not articles.
    if page.locate(&format!("body.mediawiki.action-view:not(.ns-special) {BODY}")).first()?.is_none() {
        return Ok(None);
    }
    let document = Document::from(page.html()?.replace(MARK, ""));
    let (body, mut verbatim) = (document.select(BODY), Verbatim::default());
    // The built-in scraper knows how to spread cells that span rows and columns.
    for (index, table) in document.select(DATA_TABLES).iter().enumerate() {
        if table.select(".mwe-math-element").is_empty() && table.ancestors(None).filter("table").is_empty() {
            let markdown = page.markdown(Some(&format!("{DATA_TABLES} >> nth={index}")), options).unwrap_or_default();
            if !markdown.trim().is_empty() {
                table.replace_with_html(format!("<p>{}</p>", verbatim.hold(markdown.trim().to_owned())));
            }
        }
    }
    formulas(&body, &mut verbatim);
    body.select(FURNITURE).remove();
    footnotes(&body, &mut verbatim);
    infoboxes(&body);
    addresses(&body, &Url::parse(&page.url()?)?, options);

    let categories: Vec<_> = document.select("#mw-normal-catlinks li").iter().map(|item| item.text()).collect();
    let categories: Vec<_> = categories.iter().map(|name| escaped(name)).collect();
    let footer =
        if categories.is_empty() { String::new() } else { format!("<p>Categories: {}</p>", categories.join("; ")) };
    let html = format!("<h1>{}</h1>{}{footer}", escaped(&document.select("#firstHeading").text()), body.inner_html());
    let style = htmd::options::Options {
        bullet_list_marker: htmd::options::BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Default::default()
    };
    Ok(Some(verbatim.restore(&htmd::HtmlToMarkdown::builder().options(style).build().convert(&html)?) + "\n"))
}

fn formulas(body: &Selection, verbatim: &mut Verbatim) {
    for formula in body.select(".mwe-math-element").iter() {
        let Some(tex) = formula.select("math").attr("alttext").or_else(|| formula.select("img").attr("alt")) else {
            continue;
        };
        let tex = tex.split_whitespace().collect::<Vec<_>>().join(" ");
        let bare =
            ["{\\displaystyle ", "{\\textstyle "].iter().find_map(|style| tex.strip_prefix(style)?.strip_suffix('}'));
        let held = verbatim.hold(format!("${}$", bare.unwrap_or(&tex).trim()));
        formula.replace_with_html(if formula.is("div") { format!("<p>{held}</p>") } else { held });
    }
}

/// A note's ID, unlike its number, is unique among several lists of notes.
fn footnotes(body: &Selection, verbatim: &mut Verbatim) {
    let notes: Vec<_> = body.select("ol.references > li[id]").iter().collect();
    let ids: Vec<_> = notes.iter().map(|note| format!("#{}", note.attr_or("id", ""))).collect();
    for citation in body.select("sup.reference").iter() {
        let target = citation.select("a").attr_or("href", "");
        if let Some(index) = ids.iter().position(|id| target.ends_with(id.as_str())) {
            citation.replace_with_html(verbatim.hold(format!("[^{}]", index + 1)));
        }
    }
    for (index, note) in notes.iter().enumerate() {
        note.prepend_html(verbatim.hold(format!("[^{}]:", index + 1)) + " ");
        note.rename("p");
    }
    body.select("ol.references").rename("div");
}

fn infoboxes(body: &Selection) {
    for infobox in body.select("table.infobox").iter() {
        infobox.select("td li:not(:last-child), th li:not(:last-child)").append_html(", ");
        infobox.select("br").replace_with_html(" ");
        infobox.select("td :is(div, p, ul, ol, li), th :is(div, p)").rename("span");
        let rows = infobox.select("tr").iter().filter(|row| row.select("tr").is_empty());
        let item = |row: Selection| {
            let cells = row.children().iter().map(|cell| cell.inner_html().trim().to_owned());
            format!("<li>{}</li>", cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(": "))
        };
        let items: String = rows.map(item).collect();
        infobox.replace_with_html(format!("<p>{}</p><ul>{items}</ul>", infobox.select("caption").inner_html()));
    }
}

fn addresses(body: &Selection, base: &Url, options: &ScrapeOptions) {
    if !options.images {
        body.select("img").remove();
    }
    for (selector, attribute) in [("a", "href"), ("img", "src")] {
        for element in body.select(selector).iter() {
            element.remove_attr("title");
            // A red link leads to an empty form, and a picture's link to its licence.
            let is_wanted = selector == "img" || options.links && !element.is(".new, .image, .mw-file-description");
            let address = element.attr(attribute).and_then(|address| base.join(&address).ok());
            match address.filter(|address| is_wanted && address.scheme().starts_with("http")) {
                Some(address) => element.set_attr(attribute, address.as_str()),
                None => element.rename("span"),
            }
        }
    }
}

fn escaped(text: &str) -> String {
    text.trim().replace('&', "&amp;").replace('<', "&lt;")
}

impl Verbatim {
    /// A stand-in for the text.
    fn hold(&mut self, markdown: String) -> String {
        self.0.push(markdown);
        format!("{MARK}{}{MARK}", self.0.len() - 1)
    }

    fn restore<'a>(&'a self, converted: &'a str) -> String {
        let held = |part: &str| self.0.get(part.parse::<usize>().ok()?).map(String::as_str);
        let restore = |(index, part): (usize, &'a str)| if index % 2 == 1 { held(part).unwrap_or(part) } else { part };
        converted.split(MARK).enumerate().map(restore).collect()
    }
}
