//! Lists, a page at a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paging {
    #[schemars(range(min = 1, max = 1_000_000))]
    pub page: u32,
    #[schemars(range(min = 1, max = 1000))]
    pub page_size: u32,
    /// Leave out what has ended.
    pub only_active: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct Listed<T> {
    pub items: Vec<T>,
    pub page: u32,
    pub page_size: u32,
    pub has_next: bool,
    pub has_previous: bool,
}

impl Default for Paging {
    fn default() -> Self {
        Self { page: 1, page_size: 10, only_active: true }
    }
}

impl Paging {
    /// How many rows come before this page.
    pub fn offset(&self) -> i64 {
        i64::from(self.page - 1) * i64::from(self.page_size)
    }

    /// How many rows to read: the one more tells whether there is a next page.
    pub fn limit(&self) -> i64 {
        i64::from(self.page_size) + 1
    }

    /// The page that begins with the first of `rest`.
    pub fn starting<T>(&self, rest: impl IntoIterator<Item = T>) -> Listed<T> {
        let mut rest = rest.into_iter();
        let items = rest.by_ref().take(self.page_size as usize).collect();
        let Self { page, page_size, .. } = *self;
        Listed { items, page, page_size, has_next: rest.next().is_some(), has_previous: page > 1 }
    }

    pub fn among<T>(&self, all: impl IntoIterator<Item = T>) -> Listed<T> {
        self.starting(all.into_iter().skip(self.offset() as usize))
    }
}

impl<T> Listed<T> {
    /// The same page of other items.
    pub fn holding<U>(&self, items: Vec<U>) -> Listed<U> {
        let Self { page, page_size, has_next, has_previous, .. } = *self;
        Listed { items, page, page_size, has_next, has_previous }
    }
}
