//! Write Civetta plugins in Rust. Doc comments become descriptions, types become schemas, and `?` keeps the host's reason.
//!
//! ```no_run
//! use civetta_sdk::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Search {
//!     /// Customer name, as printed on the invoice.
//!     customer: String,
//! }
//!
//! /// List the numbers of a customer's unpaid invoices.
//! #[tool]
//! fn list_unpaid(page: &Page, search: Search) -> Result<Vec<String>> {
//!     page.field("Customer").fill(&search.customer)?;
//!     page.button("Search").click()?;
//!     page.locate("tr.unpaid .number").texts()
//! }
//! ```
//!
//! The standard library has no operating system here: use [`system`], [`files`] and [`log`] in place of its clock, files
//! and `println!`.

mod error;
#[doc(hidden)]
pub mod exports;
mod host;
mod page;
pub mod providers;

pub use bindings::civetta::plugin::types::ErrorKind;
pub use bindings::exports::civetta::plugin::scrapers::ScrapeOptions;
pub use civetta_sdk_macros::{scraper, tool};
pub use error::{Error, Result};
pub use host::{config, files, http, log, model, secrets, state, system, tls};
pub use page::{Cookie, Element, Locator, Page, quoted};

/// What most plugins need.
pub mod prelude {
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};

    pub use crate::{Element, Error, ErrorKind, Page, Result, ScrapeOptions, quoted, scraper, tool};
    pub use crate::{config, files, http, log, model, secrets, state, system, tls};
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "plugin" });
}
