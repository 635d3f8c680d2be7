use std::time::Duration;

use civetta_browser::Element;
use civetta_browser::selector::Selector;
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use super::{Act, BuiltIn, Locator};
use crate::query::is_gone;
use crate::{Access, Effect, Outcome};

/// Let time pass. Other actions wait for their own effects.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Wait {
    #[schemars(range(max = 30_000))]
    time_ms: u64,
}

/// Wait until a text or an element is visible, or no longer is.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WaitFor {
    /// Text on the page, in any case.
    text: Option<String>,
    #[serde(flatten)]
    locator: Locator,
    /// Default visible.
    state: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Visible,
    Hidden,
}

impl BuiltIn for Wait {
    const NAME: &'static str = "wait";
    const EFFECT: Effect = Effect::ReadOnly;
    const MANNER: &'static [&'static str] = &[];
    const DEFAULT_TIMEOUT_MS: u64 = 30_000;
    const NEEDS_DOCUMENT: bool = false;

    async fn perform(self, _: &Act) -> Result<Outcome> {
        tokio::time::sleep(Duration::from_millis(self.time_ms)).await;
        Ok(Outcome::new(format!("waited {} ms", self.time_ms)))
    }
}

impl BuiltIn for WaitFor {
    const NAME: &'static str = "wait_for";
    const EFFECT: Effect = Effect::ReadOnly;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let (what, selector) = match (&self.text, &self.locator.selector, &self.locator.id) {
            (Some(text), None, None) => (
                format!("the text {text:.200?}"),
                Some(format!("internal:text={}i", serde_json::Value::from(text.as_str()))),
            ),
            (None, Some(selector), _) => (format!("`{selector:.200}`"), Some(selector.clone())),
            (None, None, Some(id)) => (act.page.mention(id), None),
            _ => {
                return Err(Error::new(
                    ErrorCode::InvalidInput,
                    "say what to wait for, by one of `text`, `selector` and `id`",
                ));
            }
        };
        let selector = selector.as_deref().map(Selector::parse).transpose()?;
        let wanted = self.state != Some(State::Hidden);
        let state = if wanted { "visible" } else { "hidden" };
        while self.is_visible(act, selector.as_ref()).await? != wanted {
            if Instant::now() >= act.deadline {
                return Err(Error::new(
                    ErrorCode::Timeout,
                    format!("{what} was still not {state} after {:.1} s", act.timeout.as_secs_f32()),
                ));
            }
            // A document that has gone has changed too.
            let _ = act.context.tab().await?.document()?.next_change().await;
        }
        Ok(Outcome::new(format!("{what} is {state}")))
    }
}

impl WaitFor {
    async fn is_visible(&self, act: &Act, selector: Option<&Selector>) -> Result<bool> {
        let visible = match selector {
            Some(selector) => {
                let policy = &act.page.policy;
                let found = act
                    .page
                    .read(|tab| async move { Element::keep_visible(tab.locate(selector, None, policy).await?).await });
                found.await.map(|found| !found.is_empty())
            }
            None => act.page.find_live(&self.locator, Access::Read, act.deadline).await.map(|(_, facts)| facts.visible),
        };
        visible.or_else(|error| if is_gone(&error) { Ok(false) } else { Err(error) })
    }
}
