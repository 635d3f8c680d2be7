//! Pure functions from a captured [`Page`] to what a reader is shown. Nothing here does I/O or knows of CDP.

mod page;

pub use page::{Content, Control, Display, Document, Element, ElementKey, Node, Page, Rect, Viewport};
