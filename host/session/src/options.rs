//! What can be asked of reading a page. The doc comments are the descriptions that users and models see.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObserveOptions {
    /// About how many tokens to return (default 8000; 0 means no limit).
    pub max_tokens: Option<usize>,
    /// Read on from a cursor that an earlier observation gave.
    pub cursor: Option<usize>,
    /// Show only the lines that contain this text, with their neighbours.
    pub search: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScrapeOptions {
    /// Leave out navigation, sidebars and footers.
    pub only_main_content: bool,
    /// Scrape only the elements that match this selector.
    pub selector: Option<String>,
    /// Keep the addresses of links.
    pub scrape_links: bool,
    /// Keep images.
    pub scrape_images: bool,
    /// List the images and nothing else.
    pub only_images: bool,
    /// HTML tags to leave out, with all inside them.
    pub ignored_tags: Vec<String>,
    /// Put short stand-ins in place of addresses, and list the addresses apart.
    pub use_link_placeholders: bool,
    /// A plugin's scraper by name, or `builtin`. By default, the one made for the site if there is one.
    pub scraper: Option<String>,
}

impl Default for ScrapeOptions {
    fn default() -> Self {
        Self {
            only_main_content: false,
            selector: None,
            scrape_links: true,
            scrape_images: true,
            only_images: false,
            ignored_tags: Vec::new(),
            use_link_placeholders: false,
            scraper: None,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScreenshotOptions {
    /// Picture only the element with this ID.
    pub id: Option<String>,
    /// Picture only the element that matches this selector.
    pub selector: Option<String>,
    /// Picture the whole page, not only the viewport.
    pub full_page: bool,
    /// Draw each element's ID on it.
    pub draw_ids: bool,
    /// Encode as PNG, not JPEG.
    pub png: bool,
}
