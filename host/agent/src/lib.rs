//! What Civetta does with language models. A [`Model`] answers one [`Prompt`].

#![allow(dead_code, unused_imports)]
mod backoff;
mod model;
mod text;

pub use backoff::Backoff;
pub use model::{Answer, Model, ModelOptions, Prompt, Schema, Usage, decode};
