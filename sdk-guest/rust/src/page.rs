//! The page that a call is lent, and the two ways to name a part of it: a [`Locator`], which looks again at each use,
//! and an [`Element`], which is what a locator found at one moment.

use std::time::Duration;

use crate::bindings::civetta::plugin::page::{self, Target};
pub use crate::bindings::civetta::plugin::page::{Cookie, Element};
use crate::{Error, Result, ScrapeOptions};

/// The session's current tab.
pub struct Page(pub(crate) ());

/// The elements that a selector matches. An action waits for exactly one.
#[derive(Debug, Clone)]
pub struct Locator(String);

/// Text as a quoted string for a selector, whatever characters it holds.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(['\n', '\r'], " "))
}

impl Page {
    /// By a Playwright selector: CSS, `text=`, `label=`, `role=` or XPath.
    pub fn locate(&self, selector: &str) -> Locator {
        Locator(selector.to_owned())
    }

    /// The field with this label.
    pub fn field(&self, label: &str) -> Locator {
        Locator(format!("label={}", quoted(label)))
    }

    pub fn button(&self, name: &str) -> Locator {
        Locator(format!("role=button[name={}]", quoted(name)))
    }

    pub fn link(&self, name: &str) -> Locator {
        Locator(format!("role=link[name={}]", quoted(name)))
    }

    pub fn url(&self) -> Result<String> {
        page::url().map_err(Error::from_host)
    }

    /// The top document's markup as it is now.
    pub fn html(&self) -> Result<String> {
        page::html().map_err(Error::from_host)
    }

    /// The page as a model sees it.
    pub fn observe(&self) -> Result<String> {
        page::observe().map_err(Error::from_host)
    }

    /// What the built-in scraper makes of the page, or of the part that `selector` matches.
    pub fn markdown(&self, selector: Option<&str>, options: &ScrapeOptions) -> Result<String> {
        page::markdown(selector, options.links, options.images).map_err(Error::from_host)
    }

    /// Presses a key, such as `Enter` or `Control+A`.
    pub fn press_key(&self, key: &str) -> Result<()> {
        page::press_key(key).map_err(Error::from_host)
    }

    /// Scrolls down, or up if `pixels` is negative.
    pub fn scroll(&self, pixels: i32) -> Result<()> {
        page::scroll(pixels).map_err(Error::from_host)
    }

    pub fn goto(&self, url: &str) -> Result<()> {
        page::goto(url).map_err(Error::from_host)
    }

    pub fn open_tab(&self, url: &str) -> Result<()> {
        page::open_tab(url).map_err(Error::from_host)
    }

    /// Counts from 0; -1 is the last tab.
    pub fn switch_tab(&self, index: i32) -> Result<()> {
        page::switch_tab(index).map_err(Error::from_host)
    }

    pub fn close_tab(&self) -> Result<()> {
        page::close_tab().map_err(Error::from_host)
    }

    pub fn go_back(&self) -> Result<()> {
        page::go_back().map_err(Error::from_host)
    }

    pub fn go_forward(&self) -> Result<()> {
        page::go_forward().map_err(Error::from_host)
    }

    pub fn reload(&self) -> Result<()> {
        page::reload().map_err(Error::from_host)
    }

    /// Runs JavaScript in the page. Needs the `script` right.
    pub fn evaluate(&self, code: &str) -> Result<String> {
        page::evaluate(code).map_err(Error::from_host)
    }

    /// The cookies that the browser would send to this page. Needs the `cookies` right.
    pub fn cookies(&self) -> Result<Vec<Cookie>> {
        page::cookies().map_err(Error::from_host)
    }
}

impl Locator {
    /// What matches now, hidden elements too.
    pub fn all(&self) -> Result<Vec<Element>> {
        page::query(&self.0, None).map_err(Error::from_host)
    }

    /// What matches now and is visible.
    pub fn visible(&self) -> Result<Vec<Element>> {
        Ok(self.all()?.into_iter().filter(|element| element.visible).collect())
    }

    /// The first match, if there is one now.
    pub fn first(&self) -> Result<Option<Element>> {
        Ok(self.all()?.into_iter().next())
    }

    /// The text of each visible match.
    pub fn texts(&self) -> Result<Vec<String>> {
        Ok(self.visible()?.into_iter().map(|element| element.text).collect())
    }

    /// Waits until a match is visible.
    pub fn wait(&self, timeout: Duration) -> Result<()> {
        page::wait_for(&self.0, false, milliseconds(timeout)).map_err(Error::from_host)
    }

    /// Waits until no match is visible.
    pub fn wait_until_gone(&self, timeout: Duration) -> Result<()> {
        page::wait_for(&self.0, true, milliseconds(timeout)).map_err(Error::from_host)
    }

    fn target(&self) -> Target {
        Target::Selector(self.0.clone())
    }
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn has_class(&self, class: &str) -> bool {
        self.attribute("class").is_some_and(|classes| classes.split_whitespace().any(|own| own == class))
    }

    /// The matches inside this element.
    pub fn query(&self, selector: &str) -> Result<Vec<Element>> {
        page::query(selector, Some(&self.id)).map_err(Error::from_host)
    }

    fn target(&self) -> Target {
        Target::Id(self.id.clone())
    }
}

macro_rules! actions {
    ($($subject:ty),*) => {$(
        impl $subject {
            pub fn click(&self) -> Result<()> {
                page::click(&self.target()).map_err(Error::from_host)
            }

            pub fn hover(&self) -> Result<()> {
                page::hover(&self.target()).map_err(Error::from_host)
            }

            /// Replaces a field's text.
            pub fn fill(&self, value: &str) -> Result<()> {
                page::fill(&self.target(), value).map_err(Error::from_host)
            }

            pub fn check(&self, checked: bool) -> Result<()> {
                page::check(&self.target(), checked).map_err(Error::from_host)
            }

            /// Chooses an option by its value or label.
            pub fn select(&self, choice: &str) -> Result<()> {
                page::select(&self.target(), choice).map_err(Error::from_host)
            }

            /// Gives it one of the session's files. Needs the `upload` right.
            pub fn upload(&self, file: &str) -> Result<()> {
                page::upload(&self.target(), file).map_err(Error::from_host)
            }

            /// Saves what it offers among the session's files. Needs the `download` right.
            pub fn download(&self) -> Result<()> {
                page::download(&self.target()).map_err(Error::from_host)
            }
        }
    )*};
}

actions!(Locator, Element);

pub(crate) fn milliseconds(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}
