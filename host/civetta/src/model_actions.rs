//! The host's model behind three actions, for a way in that only takes actions.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::model::HostModel;
use crate::{Action, Effect, Extraction, Handler, Outcome, Page, Result, Schema, ScrapeOptions};

#[derive(Clone, Copy)]
enum Job {
    Act,
    Extract,
    Describe,
}

struct WithModel(Arc<HostModel>, Job);

pub(crate) fn all(model: &Arc<HostModel>) -> Vec<Action> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let action = |name, description, effect, job, properties: Value, required: &[&str]| {
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        Action::new(name, description, schema, effect, WithModel(model.clone(), job))
    };
    let words = json!({"instructions": text("The action, in words.")});
    let wanted = json!({
        "instructions": text("What to extract."),
        "response_format": {"type": "object", "description": "A JSON Schema that the data must fit."},
        "selector": text("Read only the elements that match this selector."),
    });
    let aim = json!({"instructions": text("List the actions that these words call for, in place of a description.")});
    vec![
        action(
            "act",
            "Have a model take one action that is given in words.",
            Effect::MaySubmit,
            Job::Act,
            words,
            &["instructions"],
        ),
        action("extract", "Have a model extract data from the page.", Effect::ReadOnly, Job::Extract, wanted, &[]),
        action(
            "describe",
            "Have a model describe the page and what can be done on it.",
            Effect::ReadOnly,
            Job::Describe,
            aim,
            &[],
        ),
    ]
}

#[async_trait]
impl Handler for WithModel {
    async fn run(&self, page: Page, arguments: Value) -> Result<Outcome> {
        let (model, text) = (self.0.get()?, |name: &str| arguments[name].as_str().map(str::to_owned));
        Ok(match (self.1, text("instructions")) {
            // Its events reach the caller as those of this action.
            (Job::Act, words) => {
                Outcome { events: Vec::new(), ..model.act(&page, &words.unwrap_or_default()).await?.1 }
            }
            (Job::Extract, instructions) => {
                let response_format = arguments.get("response_format").cloned().map(Schema::new).transpose()?;
                let scrape =
                    page.scrape(&ScrapeOptions { selector: text("selector"), ..ScrapeOptions::default() }).await?;
                let extracted = model.extract(&scrape, &Extraction { instructions, response_format }).await?;
                Outcome::new("extracted the data").with_data(extracted.parse::<Value>()?)
            }
            (Job::Describe, Some(aim)) => Outcome::new("chose actions").with_data(model.suggest(&page, &aim).await?),
            (Job::Describe, None) => {
                Outcome::new("described the page").with_data(model.describe(&page).await?.to_string())
            }
        })
    }
}
