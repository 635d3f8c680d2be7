//! A second opinion on a claim of success: first the answer's schema, then a model call that sees only the evidence.

use civetta_core::Result;
use civetta_session::{ObserveOptions, ScreenshotOptions, schema_of};
use serde_json::Value;

use super::Verdict;
use super::run::{Run, timed};
use crate::model::json_in;
use crate::text::{FENCE_RULE, fence};
use crate::{Prompt, Schema};

const ROLE: &str = "A browser agent claims to have done a task. Decide from the evidence whether it has, and whether \
    its answer is right. If not, say briefly what is missing or wrong.";

/// The answer as a value that fits `schema`. A model may give it as JSON text.
pub fn fitted(answer: Value, schema: &Schema) -> Result<Value, String> {
    let Err(problem) = schema.check(&answer) else { return Ok(answer) };
    let parsed = answer.as_str().and_then(|text| json_in(text).ok()).ok_or(problem)?;
    schema.check(&parsed).map(|()| parsed)
}

impl Run<'_> {
    pub(super) async fn judge(&mut self, answer: &str) -> Result<Verdict> {
        let (agent, step) = (&*self.agent, &mut self.step);
        let tokens = agent.conversation.view_tokens();
        let look = async {
            let page = agent.page().await?;
            let seen = page.observe(&ObserveOptions { max_tokens: Some(tokens), ..ObserveOptions::default() }).await;
            let wanted = agent.options.use_vision && seen.is_ok();
            let picture = if wanted { page.screenshot(&ScreenshotOptions::default()).await.ok() } else { None };
            Result::<_>::Ok((seen, picture))
        };
        let (seen, picture) = timed(&mut step.browser_ms, look).await?;
        self.sight.lost = true;

        let page = seen.map_or_else(|error| error.to_string(), |seen| seen.text);
        let earlier = agent.memory.search(answer, &format!("{page}\n{}", self.last_data), tokens.min(300));
        let page = self.sight.folded(&page);
        let mut evidence = agent.memory.digest(self.first_deed, tokens);
        for (title, text) in [
            ("The last result", self.last_data.as_str()),
            ("Seen on earlier pages", &earlier),
            ("The page now", &page),
            ("The agent's answer", answer),
        ] {
            if !text.is_empty() {
                evidence += &format!("{title}:\n{text}\n");
            }
        }
        let text = format!("{}\n\n{}", agent.memory.instructions.join("\n"), fence(&evidence));
        let prompt = Prompt { system: format!("{ROLE} {FENCE_RULE}"), text, picture, ..Prompt::default() };
        let mut format = schema_of::<Verdict>();
        format.as_object_mut().map(|format| format.shift_remove("description"));
        timed(&mut step.model_ms, agent.model.ask_for(&prompt, &format, &mut step.usage, Ok)).await
    }
}
