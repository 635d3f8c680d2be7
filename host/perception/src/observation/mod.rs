//! A captured page as lines of text with element IDs.
//!
//! `walk` turns nodes into lines, with `control` wording each element's. `arrange` brings forward what must be read
//! first, and `ids` numbers the elements. The resulting [`View`] is cut to a budget by `fold`, or compared with an
//! earlier one by `diff`.

mod arrange;
mod control;
mod diff;
mod fold;
mod ids;
#[cfg(test)]
mod tests;
mod text;
mod walk;

pub use self::diff::changes;
pub use self::fold::{Portion, Shown};
pub use self::ids::{Id, Ids};
pub use self::text::estimate_tokens;
use crate::page::{ElementKey, Page, Rect, Viewport};

/// All that a page shows, as an observation words it.
#[derive(Debug, Clone)]
pub struct View {
    pub url: String,
    pub title: String,
    pub viewport: Viewport,
    /// The serial number of the top document.
    pub document: u64,
    /// The first that is waiting for an answer.
    pub captcha: Option<crate::CaptchaKind>,
    lines: Vec<Line>,
}

/// An element that has a line in a view.
#[derive(Debug, Clone)]
pub struct Listed {
    pub id: Id,
    pub key: ElementKey,
    pub name: String,
    pub tag: String,
    /// Empty if only a listener or the cursor gives it away.
    pub role: String,
    /// An `<input>`'s type, `select` or `multiple select`.
    pub input_type: Option<String>,
    pub value: Option<String>,
    pub options: Vec<String>,
    pub states: Vec<String>,
    /// In its own document's viewport.
    pub rect: Option<Rect>,
    node: usize,
    /// What follows the name on its line.
    details: String,
}

#[derive(Debug, Clone, Default)]
struct Line {
    text: String,
    listed: Option<Box<Listed>>,
    /// The level and the whole text of the heading that begins here.
    heading: Option<(u8, String)>,
    kind: Kind,
    /// Roughly where it is in the tab's viewport.
    rect: Rect,
    /// It belongs to an alert or to something that covers the page.
    urgent: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    /// The page's own words, or an element.
    #[default]
    Plain,
    /// A table's row.
    Row,
    /// An element in the row above.
    InRow,
    /// Civetta's words about the page.
    Remark,
}

impl View {
    /// Elements keep the IDs that they have in `ids`, and new ones are added to it.
    pub fn of(page: &Page, ids: &mut Ids) -> Self {
        let mut lines = arrange::arrange(page, walk::walk(page));
        ids.assign(page, &mut lines);
        lines.iter_mut().for_each(Line::finish);
        let top = page.top();
        let captchas = page.documents.iter().flat_map(|document| &document.captchas).filter(|captcha| captcha.waiting);
        let captcha = captchas.map(|captcha| captcha.kind).next();
        Self {
            captcha,
            url: top.url.clone(),
            title: top.title.clone(),
            viewport: top.viewport,
            document: top.serial,
            lines,
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = &Listed> {
        self.lines.iter().filter_map(|line| line.listed.as_deref())
    }

    /// The first line of every observation.
    pub fn header(&self) -> String {
        let url = text::shorten(&self.url, 300);
        if self.title.is_empty() { url } else { format!("{} · {url}", text::disarm(self.title.clone())) }
    }

    fn is_in_view(&self, line: &Line) -> bool {
        line.rect.intersects(Rect(0, 0, self.viewport.width, self.viewport.height))
    }
}

impl Line {
    fn remark(text: String) -> Self {
        Self { text, kind: Kind::Remark, urgent: true, ..Self::default() }
    }

    fn is_text(&self) -> bool {
        self.listed.is_none() && self.kind == Kind::Plain
    }

    fn is_field(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.id.letter() == 'I')
    }

    fn id(&self) -> Option<Id> {
        self.listed.as_ref().map(|listed| listed.id)
    }

    /// Gives it its final text, once its element has an ID.
    fn finish(&mut self) {
        let text = std::mem::take(&mut self.text);
        self.text = match (&self.listed, &self.heading, self.kind) {
            (Some(listed), _, Kind::Row) => format!("{} {text}{}", listed.id, listed.details),
            (Some(listed), heading, kind) => {
                let indent = if kind == Kind::InRow { "  " } else { "" };
                let gap = if listed.name.is_empty() { "" } else { " " };
                let role = if heading.is_some() { " (heading)" } else { "" };
                format!("{indent}{}{gap}{}{}{role}", listed.id, listed.name, listed.details)
            }
            (None, Some((level, _)), Kind::Plain) => format!("{} {text}", "#".repeat(usize::from(*level))),
            (None, None, Kind::Plain) => text::disarm(text),
            (None, ..) => text,
        };
    }
}

impl Rect {
    fn intersects(self, other: Self) -> bool {
        let overlap = |a: i32, a_size: i32, b: i32, b_size: i32| {
            a < b.saturating_add(b_size) && b < a.saturating_add(a_size.max(1))
        };
        overlap(self.0, self.2, other.0, other.2) && overlap(self.1, self.3, other.1, other.3)
    }
}
