use civetta_browser::{FrameFilter, Scrolled};
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Act, BuiltIn, Locator};
use crate::{Access, Effect, Outcome};

const DEFAULT_SHARE_OF_VIEW: f64 = 0.7;

/// Scroll the page up, or the pane that holds an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ScrollUp {
    #[serde(flatten)]
    scroll: Scroll,
}

/// Scroll the page down, or the pane that holds an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ScrollDown {
    #[serde(flatten)]
    scroll: Scroll,
}

#[derive(Deserialize, JsonSchema)]
struct Scroll {
    /// In pixels (default 70% of the height).
    #[schemars(range(min = 1))]
    amount: Option<u32>,
    #[serde(flatten)]
    locator: Locator,
}

impl BuiltIn for ScrollUp {
    const NAME: &'static str = "scroll_up";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        self.scroll.perform(act, -1.0).await
    }
}

impl BuiltIn for ScrollDown {
    const NAME: &'static str = "scroll_down";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        self.scroll.perform(act, 1.0).await
    }
}

impl Scroll {
    async fn perform(&self, act: &Act, sign: f64) -> Result<Outcome> {
        let (direction, edge) = if sign > 0.0 { ("down", "bottom") } else { ("up", "top") };
        let unmoved = |why: String| Error::new(ErrorCode::NoEffect, format!("nothing moved: {why}"));
        let Some(Scrolled { name, from, to, end }) = self.move_pane(act, sign).await? else {
            return Err(unmoved("there is nothing to scroll up or down".to_owned()));
        };
        let distance = (to - from).abs();
        if distance < 1.0 {
            return Err(unmoved(format!("{name} is already at the {edge}")));
        }
        Ok(Outcome::new(format!("scrolled {name} {direction} by {distance:.0} px, to {:.0} of {end:.0}", to.abs())))
    }

    async fn move_pane(&self, act: &Act, sign: f64) -> Result<Option<Scrolled>> {
        let by = |view: f64| sign * self.amount.map_or(view * DEFAULT_SHARE_OF_VIEW, f64::from);
        if self.locator.is_given() {
            let (element, _) = act.page.find_live(&self.locator, Access::Interact, act.deadline).await?;
            act.touch(element.document());
            return element.document().scroll(Some(&element), by).await;
        }
        // A page that does not scroll may be a frame around one that does.
        for document in act.tab.documents()? {
            if document.is_top() || act.page.policy.may_read(&document).await {
                act.page.policy.permit(Access::Interact, document.origin()).await?;
                act.touch(&document);
                if let Some(scrolled) = document.scroll(None, by).await? {
                    return Ok(Some(scrolled));
                }
            }
        }
        Ok(None)
    }
}
