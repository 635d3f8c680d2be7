use civetta_browser::{Aim, Button, Chord, Point};
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Act, BuiltIn, Locator, ON_ELEMENT, WITH_DIALOGS};
use crate::{Access, Effect, Outcome};

/// Click an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Click {
    #[serde(flatten)]
    locator: Locator,
    /// Keys to hold, such as Shift or Control+Alt.
    modifiers: Option<String>,
}

/// Double-click an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct DoubleClick {
    #[serde(flatten)]
    locator: Locator,
}

/// Right-click an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RightClick {
    #[serde(flatten)]
    locator: Locator,
}

/// Click a point, in pixels from the top left of the viewport.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ClickAt {
    x: f64,
    y: f64,
}

/// Move the mouse over an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Hover {
    #[serde(flatten)]
    locator: Locator,
}

/// Drag an element onto another, or by a distance in pixels.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Drag {
    #[serde(flatten)]
    locator: Locator,
    to_id: Option<String>,
    to_selector: Option<String>,
    by_x: Option<f64>,
    by_y: Option<f64>,
}

async fn click(act: &Act, locator: &Locator, verb: &str, button: Button, count: u8, modifiers: i64) -> Result<Outcome> {
    let mut quarry = act.find(locator, Access::Interact).await?;
    quarry.click(button, count, modifiers).await?;
    Ok(Outcome::new(format!("{verb} {}", quarry.name)))
}

impl BuiltIn for Click {
    const NAME: &'static str = "click";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = ON_ELEMENT;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let held = self.modifiers.as_deref().filter(|keys| !keys.is_empty()).map(str::parse::<Chord>).transpose()?;
        click(act, &self.locator, "clicked", Button::Left, 1, held.map_or(0, |held| held.modifiers())).await
    }
}

impl BuiltIn for DoubleClick {
    const NAME: &'static str = "double_click";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = WITH_DIALOGS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        click(act, &self.locator, "double-clicked", Button::Left, 2, 0).await
    }
}

impl BuiltIn for RightClick {
    const NAME: &'static str = "right_click";
    const EFFECT: Effect = Effect::MaySubmit;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        click(act, &self.locator, "right-clicked", Button::Right, 1, 0).await
    }
}

impl BuiltIn for ClickAt {
    const NAME: &'static str = "click_at";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = WITH_DIALOGS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let Self { x, y } = self;
        let (width, height) = act.page.session.options().viewport;
        let outside = || {
            Error::new(
                ErrorCode::NotActionable,
                format!("({x}, {y}) is outside the viewport, which is {width} by {height}"),
            )
        };
        let (hit, target) = act.tab.probe(Point { x, y }).await?.ok_or_else(outside)?;
        act.page.policy.permit(Access::Interact, target.document.origin()).await?;
        act.touch(&target.document);
        *act.page.call.spot.lock() = Some(target.spot());
        target.click(Button::Left, 1, 0).await?;
        Ok(Outcome::new(format!("clicked {hit} at ({x}, {y})")))
    }
}

impl BuiltIn for Hover {
    const NAME: &'static str = "hover";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let mut quarry = act.find(&self.locator, Access::Interact).await?;
        quarry.reach(false, false).await?.hover().await?;
        Ok(Outcome::new(format!("moved the mouse over {}", quarry.name)))
    }
}

impl BuiltIn for Drag {
    const NAME: &'static str = "drag";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = WITH_DIALOGS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let to = Locator { id: self.to_id, selector: self.to_selector };
        if to.is_given() == (self.by_x.is_some() || self.by_y.is_some()) {
            return Err(Error::new(
                ErrorCode::InvalidInput,
                "say where to drag: by `to_id` or `to_selector`, or else by `by_x` and `by_y`",
            ));
        }
        let mut source = act.find(&self.locator, Access::Interact).await?;
        if !to.is_given() {
            let (start, by_x, by_y) =
                (source.reach(true, false).await?, self.by_x.unwrap_or(0.0), self.by_y.unwrap_or(0.0));
            let end = Point { x: start.point.x + by_x, y: start.point.y + by_y };
            if let Some((_, landing)) = act.tab.probe(end).await? {
                act.page.policy.permit(Access::Interact, landing.document.origin()).await?;
            }
            start.press_to_drag().await?;
            start.drop_at(end).await?;
            return Ok(Outcome::new(format!("dragged {} by ({by_x}, {by_y})", source.name)));
        }
        let mut destination = act.find(&to, Access::Interact).await?;
        let planned = destination.reach(false, false).await?.point;
        let start = source.reach(true, false).await?;
        start.press_to_drag().await?;
        // Picking something up often moves the rest, or covers it with a ghost of what is dragged.
        let end = match destination.element.aim(false, false).await {
            Ok(Aim::Clear(target)) => target.point,
            _ => planned,
        };
        start.drop_at(end).await?;
        Ok(Outcome::new(format!("dragged {} onto {}", source.name, destination.name)))
    }
}
