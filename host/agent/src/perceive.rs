//! A model's reading of one page: what it is and offers, which actions suit some instructions, and one action in words.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Observation, ObserveOptions, Outcome, Page, schema_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::{Call, Toolbox, element_ids};
use crate::guard::ModelGuard;
use crate::text::{FENCE_RULE, fence};
use crate::{AgentOptions, Model, Prompt, Usage};

const MAX_PAGE_TOKENS: usize = 16_000;
const DESCRIBE: &str = "Describe a web page and what can be done on it. Group its elements by purpose, and say in a \
    few words what using each one does. Of a long row of like elements, the first few are enough.";

/// A page and what can be done on it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ActionSpace {
    pub description: String,
    pub category: PageCategory,
    pub groups: Vec<ActionGroup>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PageCategory {
    SearchResults,
    Item,
    Other,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ActionGroup {
    pub name: String,
    pub actions: Vec<DescribedElement>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DescribedElement {
    pub id: String,
    pub description: String,
}

#[derive(Deserialize)]
struct Suggestion {
    actions: Vec<Value>,
    #[serde(default)]
    reason: String,
}

impl Model {
    /// Deep perception. Every ID in the result is one that the page has.
    pub async fn describe(&self, page: &Page) -> Result<ActionSpace> {
        let seen = self.read(page).await?;
        let ids: HashSet<_> = element_ids(&seen.text).collect();
        let prompt = Prompt { system: format!("{DESCRIBE} {FENCE_RULE}"), ..Prompt::new(fence(&seen.text)) };
        let without_invented = |mut space: ActionSpace| {
            space.groups.iter_mut().for_each(|group| group.actions.retain(|action| ids.contains(action.id.as_str())));
            space.groups.retain(|group| !group.actions.is_empty());
            Ok(space)
        };
        self.ask_for(&prompt, &schema_of::<ActionSpace>(), &mut Usage::default(), without_invented).await
    }

    /// The actions on this page that `instructions` call for, ready to execute. None is taken.
    pub async fn suggest(&self, page: &Page, instructions: &str) -> Result<Vec<Value>> {
        Ok(self.choose(page, instructions, 20).await?.actions)
    }

    /// Takes the one action that `words` describe, such as "open the second result". Returns it with its outcome.
    pub async fn act(&self, page: &Page, words: &str) -> Result<(Value, Outcome)> {
        let Suggestion { mut actions, reason } = self.choose(page, words, 1).await?;
        let action = actions.pop().ok_or_else(|| {
            Error::new(ErrorCode::ElementNotFound, format!("no single action on this page does that: {reason}"))
                .hint("observe the page, or give a task of several actions to `civetta run`")
        })?;
        let guard = ModelGuard::default();
        guard.trust(&page.url());
        guard.trust_named_in(words);
        let outcome = page.guarded(Arc::new(guard)).execute(action.clone()).await?;
        Ok((action, outcome))
    }

    async fn read(&self, page: &Page) -> Result<Observation> {
        let max_tokens = Some((self.context_window() / 3).min(MAX_PAGE_TOKENS));
        page.aside().observe(&ObserveOptions { max_tokens, ..ObserveOptions::default() }).await
    }

    async fn choose(&self, page: &Page, instructions: &str, most: usize) -> Result<Suggestion> {
        if instructions.trim().is_empty() {
            return Err(Error::new(ErrorCode::InvalidInput, "the instructions are empty"));
        }
        let seen = self.read(page).await?;
        let ids: HashSet<_> = element_ids(&seen.text).collect();
        let toolbox = Toolbox::of_actions(page.registry(), &AgentOptions::default(), &page.url());
        let system = format!(
            "Choose the actions on a web page that the user's instructions call for, at most {most}. Each is an object \
             with a `type`, and names an element by its ID. If none fits, list none and give the reason. {FENCE_RULE}\n\n\
             # Actions\n{}",
            toolbox.markdown()
        );
        let shape = |action: Value| {
            let actions = json!({"type": "array", "items": action, "maxItems": most});
            json!({"type": "object", "properties": {"actions": actions, "reason": {"type": "string"}}, "required": ["actions", "reason"]})
        };
        let checked = |action: Value| {
            let (action, request) = toolbox.resolve(&Call::from_action(action)?).map_err(|error| error.message)?;
            action.validate(&Call::from_action(request.clone())?.arguments).map_err(|error| error.message)?;
            match request["id"].as_str().filter(|id| action.plugin.is_none() && !ids.contains(id)) {
                Some(id) => Err(format!("the page has no element {id}")),
                None => Ok(request),
            }
        };
        let accept = |suggestion: Suggestion| {
            if suggestion.actions.len() > most {
                return Err(format!("it lists more than {most}"));
            }
            Ok(Suggestion {
                actions: suggestion.actions.into_iter().map(checked).collect::<Result<_, _>>()?,
                ..suggestion
            })
        };
        let prompt = Prompt { system, ..Prompt::new(format!("{}\n\n{instructions}", fence(&seen.text))) };
        let (told, held) = (shape(json!({"type": "object"})), shape(toolbox.action_schema()));
        self.ask_held_to(&prompt, &told, &held, &mut Usage::default(), accept).await
    }
}

impl fmt::Display for ActionSpace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\ncategory: ", self.description)?;
        self.category.serialize(&mut *f)?;
        for group in &self.groups {
            write!(f, "\n# {}", group.name)?;
            group.actions.iter().try_for_each(|action| write!(f, "\n{} {}", action.id, action.description))?;
        }
        Ok(())
    }
}
