//! Finding captchas, and giving a widget its answer.

use std::sync::Arc;

use chromiumoxide::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams};
use civetta_core::Result;
use civetta_perception::Captcha;
use serde_json::json;

use crate::document::outcome_of;
use crate::{Document, script};

impl Document {
    /// Answered ones too.
    pub async fn captchas(self: &Arc<Self>) -> Result<Vec<Captcha>> {
        self.call("findCaptchas", json!([])).await
    }

    /// Does what the widget does when it is solved: puts the token in its fields, and calls the page's function.
    /// Returns false if the page has neither.
    pub async fn answer_captcha(&self, captcha: &Captcha, token: &str) -> Result<bool> {
        let (filled, callback): (bool, Option<String>) =
            self.call("fillCaptcha", json!([captcha.key, captcha.kind, token])).await?;
        let arguments = [json!(callback), json!(captcha.site_key), json!(token)];
        let calling = self.channel.send(CallFunctionOnParams {
            object_id: Some(self.main_world_handle().await?),
            arguments: Some(arguments.map(|value| CallArgument { value: Some(value), ..Default::default() }).into()),
            return_by_value: Some(true),
            user_gesture: Some(true),
            ..CallFunctionOnParams::new(format!(
                "function(...values) {{ return ({})(...values); }}",
                script::captcha_caller()
            ))
        });
        Ok(outcome_of(calling).await?.value == true || filled)
    }
}
