//! Running a caller's script in the page's own world.

use std::time::Duration;

use chromiumoxide::cdp::js_protocol::runtime;
use civetta_core::{Error, ErrorCode, Result};
use serde_json::Value;

use crate::Tab;
use crate::document::{Remote, outcome_of};

const GROUP: &str = "evaluate";

impl Tab {
    /// Evaluates an expression, a function or a function's body in the top document, and awaits its value.
    pub async fn evaluate(&self, code: &str, patience: Duration) -> Result<Value> {
        let result = tokio::time::timeout(patience, self.value_of(code)).await;
        self.channel.send(runtime::ReleaseObjectGroupParams::new(GROUP));
        let Ok(result) = result else {
            self.channel.send(runtime::TerminateExecutionParams {});
            let message = format!("the script had not finished after {:.0} s", patience.as_secs_f32());
            return Err(Error::new(ErrorCode::Timeout, message));
        };
        result.map_err(|error| match error.code {
            ErrorCode::ScriptFailed => Error { message: format!("the script threw {:.2000}", error.message), ..error },
            _ => error,
        })
    }

    async fn value_of(&self, code: &str) -> Result<Value> {
        // Compiling tells code that needs wrapping from code that throws a syntax error after it has done something.
        let is_script = self.compiles(code).await?;
        let as_expression = format!("(async () => ({code}\n))()");
        let expression = if is_script && !code.trim_start().starts_with('{') {
            format!("{{{code}\n}}")
        } else if self.compiles(&as_expression).await? {
            as_expression
        } else {
            format!("(async () => {{{code}\n}})()")
        };
        let mut result = outcome_of(self.channel.send(runtime::EvaluateParams {
            await_promise: Some(true),
            user_gesture: Some(true),
            object_group: Some(GROUP.to_owned()),
            ..runtime::EvaluateParams::new(expression)
        }))
        .await?;
        if result.kind == "function" {
            result = self.call_on(result, "function() { return this(); }", false).await?;
        }
        let description = result.description.clone();
        if result.object_id.is_some() {
            result = self
                .call_on(
                    result,
                    "function() { return typeof this.toJSON === 'function' ? this.toJSON() : this; }",
                    true,
                )
                .await?;
        }
        // NaN and big integers have no JSON.
        Ok(if result.value.is_null() { description.into() } else { result.value })
    }

    /// Parses without running.
    async fn compiles(&self, code: &str) -> Result<bool> {
        let check = runtime::EvaluateParams::new(format!("if (false) {{{code}\n}}"));
        let check = runtime::EvaluateParams { throw_on_side_effect: Some(true), silent: Some(true), ..check };
        match outcome_of(self.channel.send(check)).await {
            Err(error) if error.code == ErrorCode::ScriptFailed => Ok(!error.message.starts_with("SyntaxError")),
            checked => checked.map(|_| true),
        }
    }

    async fn call_on(&self, object: Remote, function: &str, by_value: bool) -> Result<Remote> {
        outcome_of(self.channel.send(runtime::CallFunctionOnParams {
            object_id: object.object_id,
            await_promise: Some(true),
            user_gesture: Some(true),
            return_by_value: Some(by_value),
            ..runtime::CallFunctionOnParams::new(function)
        }))
        .await
    }
}
