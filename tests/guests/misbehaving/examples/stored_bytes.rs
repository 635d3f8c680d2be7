//! Goes past the limit on stored bytes, which counts files and state together.

mod files;
mod state;
