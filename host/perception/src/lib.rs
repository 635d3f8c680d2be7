//! Pure functions from a captured [`Page`] to what a reader is shown. Nothing here does I/O or knows of CDP.

mod captcha;
mod main_content;
mod markdown;
mod observation;
mod page;
mod parse;
mod table;
#[cfg(test)]
mod test_pages;
mod unseen;

pub use captcha::{Captcha, CaptchaKind};
pub use markdown::{Markdown, MarkdownOptions, markdown};
pub use observation::{Id, Ids, Listed, Portion, Shown, View, changes, estimate_tokens};
pub use page::{Content, Control, Display, Document, Element, ElementKey, Node, Page, Rect, Viewport};
