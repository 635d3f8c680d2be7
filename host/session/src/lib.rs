//! Sessions, and the one path that every action takes.
//!
//! A [`Registry`] holds every [`Action`], built in or from a plugin. A [`Session`] is one browser context. It lends its
//! [`Page`] to one caller at a time, and [`Page::execute`] validates, checks policy, acts, waits and records. A caller
//! that is not trusted gets a page restricted by a [`Guard`].

mod guard;
mod history;
mod options;
mod outcome;
mod page;
mod registry;
mod session;

pub use guard::{Access, Guard};
pub use history::Step;
pub use options::{ObserveOptions, ScrapeOptions, ScreenshotOptions};
pub use outcome::{ElementInfo, Observation, Outcome, Picture, Scrape};
pub use page::Page;
pub use registry::{Action, Effect, Handler, Registry, schema_of};
pub use session::Session;
