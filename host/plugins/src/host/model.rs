use civetta_core::{Error, ErrorCode, Result};

use super::Reply;
use crate::rights::{Kind, Right, Scope};
use crate::runtime::Call;
use crate::runtime::bindings::model;

/// A cautious guess, used until the provider has counted.
const BYTES_PER_TOKEN: usize = 3;
/// What a denial offers to a plugin that has no budget.
const SUGGESTED_BUDGET: u64 = 10_000;

impl model::Host for Call {
    async fn ask(&mut self, instructions: String, prompt: String, max_tokens: u32) -> Reply<String> {
        let answer = self.ask_within_budget(&instructions, &prompt, max_tokens).await;
        self.answer("model.ask", "", answer)
    }
}

impl Call {
    async fn ask_within_budget(&mut self, instructions: &str, prompt: &str, max_tokens: u32) -> Result<String> {
        let authority = &self.plugin.authority;
        let budget = authority.amount(Kind::ModelTokens);
        if budget == 0 {
            let lacking = Right { kind: Kind::ModelTokens, scope: Scope::Amount(SUGGESTED_BUDGET) };
            return Err(authority.denial("use your model", &[lacking]));
        }
        if self.page.as_ref().is_some_and(|page| !page.may_use_model()) {
            return Err(Error::new(ErrorCode::PermissionDenied, "the plugin's caller may not use the host's model")
                .hint("on a server, that takes a key with the scope `agents`"));
        }
        let max_tokens = max_tokens.max(1);
        let reserved = (instructions.len() + prompt.len()).div_ceil(BYTES_PER_TOKEN) as u64 + u64::from(max_tokens);
        let spent = self.tokens_used;
        if spent + reserved > budget {
            let what = format!("has used {spent} tokens and may not risk {reserved} more");
            return Err(authority.excess(Kind::ModelTokens, &what));
        }
        let model = self.plugin.services.options.model.as_ref().ok_or_else(|| {
            Error::new(ErrorCode::MissingKey, "this host has no model").hint("set CIVETTA_MODEL to provider/model")
        })?;
        self.warden.announce("model.ask", &format!("up to {reserved} tokens")).await?;
        // A request that fails, or that the provider does not count, may have been paid for all the same.
        self.tokens_used = spent + reserved;
        let answer = model.ask(&self.warden.scrub(instructions), &self.warden.scrub(prompt), max_tokens).await?;
        if answer.tokens > 0 {
            self.tokens_used = spent + answer.tokens;
        }
        Ok(answer.text)
    }
}
