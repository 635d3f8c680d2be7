use civetta_browser::{Axis, FrameFilter, Scrolled};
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

/// Like scroll_up, to the left.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ScrollLeft {
    #[serde(flatten)]
    scroll: Scroll,
}

/// Like scroll_down, to the right.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ScrollRight {
    #[serde(flatten)]
    scroll: Scroll,
}

#[derive(Deserialize, JsonSchema)]
struct Scroll {
    /// In pixels (default 70% of the view).
    #[schemars(range(min = 1))]
    amount: Option<u32>,
    #[serde(flatten)]
    locator: Locator,
}

impl BuiltIn for ScrollUp {
    const NAME: &'static str = "scroll_up";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        self.scroll.perform(act, Axis::Vertical, -1.0).await
    }
}

impl BuiltIn for ScrollDown {
    const NAME: &'static str = "scroll_down";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        self.scroll.perform(act, Axis::Vertical, 1.0).await
    }
}

impl BuiltIn for ScrollLeft {
    const NAME: &'static str = "scroll_left";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        self.scroll.perform(act, Axis::Horizontal, -1.0).await
    }
}

impl BuiltIn for ScrollRight {
    const NAME: &'static str = "scroll_right";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        self.scroll.perform(act, Axis::Horizontal, 1.0).await
    }
}

impl Scroll {
    async fn perform(&self, act: &Act, axis: Axis, sign: f64) -> Result<Outcome> {
        let (direction, edge) = match (axis, sign > 0.0) {
            (Axis::Vertical, true) => ("down", "bottom"),
            (Axis::Vertical, false) => ("up", "top"),
            (Axis::Horizontal, true) => ("right", "right edge"),
            (Axis::Horizontal, false) => ("left", "left edge"),
        };
        let unmoved = |why: String| Error::new(ErrorCode::NoEffect, format!("nothing moved: {why}"));
        let Some(Scrolled { name, from, to, end }) = self.move_pane(act, axis, sign).await? else {
            return Err(unmoved(format!("there is nothing to scroll {direction}")));
        };
        let distance = (to - from).abs();
        if distance < 1.0 {
            return Err(unmoved(format!("{name} is already at the {edge}")));
        }
        Ok(Outcome::new(format!("scrolled {name} {direction} by {distance:.0} px, to {:.0} of {end:.0}", to.abs())))
    }

    async fn move_pane(&self, act: &Act, axis: Axis, sign: f64) -> Result<Option<Scrolled>> {
        let by = |view: f64| sign * self.amount.map_or(view * DEFAULT_SHARE_OF_VIEW, f64::from);
        if self.locator.is_given() {
            let (element, _) = act.page.find_live(&self.locator, Access::Interact, act.deadline).await?;
            act.touch(element.document());
            return element.document().scroll(Some(&element), axis, by).await;
        }
        // A page that does not scroll may be a frame around one that does.
        for document in act.tab.documents()? {
            if document.is_top() || act.page.policy.may_read(&document).await {
                act.page.policy.permit(Access::Interact, document.origin()).await?;
                act.touch(&document);
                if let Some(scrolled) = document.scroll(None, axis, by).await? {
                    return Ok(Some(scrolled));
                }
            }
        }
        Ok(None)
    }
}
