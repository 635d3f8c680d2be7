//! What all routes share: how they are declared, how requests are read, and how failures are told.

mod api;
mod input;
mod listing;
mod output;
mod problem;
mod range;
mod unread;
mod waiting;

pub use api::{Api, Describe, Operation};
pub use input::{Body, Query, Upload, read_whole};
pub use listing::{Listed, Paging};
pub use output::{Done, Raw};
pub use problem::{Answer, OVERLOADED, Problem, as_problem, invalid, not_found, not_offered};
pub use range::Ranged;
pub use unread::drain_if_unread;
