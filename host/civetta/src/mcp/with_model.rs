//! The forms of `observe`, `scrape` and `execute` that call the host's model.

use serde_json::Value;

use super::McpServer;
use super::tools::{after_action, parse, take};
use crate::{Error, ErrorCode, Extraction, Model, Result, Schema, Session};

pub(super) fn is_needed(arguments: &Value) -> bool {
    arguments.get("instructions").is_some() || arguments.get("response_format").is_some() || arguments["deep"] == true
}

impl McpServer {
    pub(super) fn model(&self) -> Result<Model> {
        if self.options.without_model {
            return Err(Error::new(ErrorCode::PermissionDenied, "this client may not use the host's model"));
        }
        self.host.model()
    }

    pub(super) async fn use_model(&self, session: &Session, tool: &str, mut arguments: Value) -> Result<String> {
        let instructions: Option<String> = take(&mut arguments, "instructions")?;
        let (model, page) = (self.model()?, session.page().await?);
        match (tool, instructions) {
            ("scrape", instructions) => {
                let response_format = take::<Option<Value>>(&mut arguments, "response_format")?;
                let wanted =
                    Extraction { instructions, response_format: response_format.map(Schema::new).transpose()? };
                // The data comes whole: a part of it would not be JSON, and the rest would cost another call.
                take::<Value>(&mut arguments, "max_tokens").and(take::<Value>(&mut arguments, "cursor"))?;
                let scrape = page.scrape(&parse(arguments)?).await?;
                Ok(model.extract(&scrape, &wanted).await?.parse::<Value>()?.to_string())
            }
            ("observe", Some(instructions)) => Ok(Value::from(model.suggest(&page, &instructions).await?).to_string()),
            ("observe", None) => Ok(model.describe(&page).await?.to_string()),
            (_, Some(words)) if arguments.get("action").is_none() => {
                let (_, outcome) = model.act(&page, &words).await?;
                Ok(after_action(&page, &outcome, arguments["observe"] != false).await)
            }
            _ => Err(Error::new(ErrorCode::InvalidInput, "give `action` or `instructions`, not both")),
        }
    }
}
