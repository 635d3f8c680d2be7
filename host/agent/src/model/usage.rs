use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// What model calls cost, as the provider counted it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    /// Cached ones included.
    pub input_tokens: u64,
    /// The input tokens that were read from the provider's cache.
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub(crate) fn of(usage: &genai::chat::Usage) -> Self {
        let count = |tokens: Option<i32>| tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(0);
        Self {
            calls: 1,
            input_tokens: count(usage.prompt_tokens),
            cached_tokens: count(usage.prompt_tokens_details.as_ref().and_then(|details| details.cached_tokens)),
            output_tokens: count(usage.completion_tokens),
        }
    }

    pub fn total_tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }

    pub fn uncached_tokens(&self) -> u64 {
        self.input_tokens.saturating_sub(self.cached_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.input_tokens += more.input_tokens;
        self.cached_tokens += more.cached_tokens;
        self.output_tokens += more.output_tokens;
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { calls, input_tokens, cached_tokens, output_tokens } = self;
        let plural = if *calls == 1 { "" } else { "s" };
        write!(f, "{calls} model call{plural}, {input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out")
    }
}
