//! A second opinion on a claim of success: first the answer's schema, then a model call that sees only the evidence.

use civetta_core::{Result, origin_of};
use civetta_session::{ObserveOptions, ScreenshotOptions, schema_of};
use serde_json::Value;

use super::Verdict;
use super::run::{Run, timed};
use crate::model::json_in;
use crate::text::{FENCE_RULE, fence};
use crate::{Prompt, Schema};

const ROLE: &str = "Judge from the evidence whether a browser agent did the task and answered rightly.";
const REPLY: &str = r#"{"is_valid": boolean, "reason": string}"#;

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
        let page = self.sight.folder.without_menus(&page);
        let here = self.url.as_ref().map(origin_of).unwrap_or_default();
        let mut evidence =
            agent.memory.digest(self.first_deed, tokens).replace(&format!("navigated to {here}/"), "to /");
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
        timed(&mut step.model_ms, agent.model.ask_held_to(&prompt, &REPLY, &format, &mut step.usage, Ok)).await
    }
}
