use civetta_browser::{Aim, Button, Chord, Point, Target};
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

/// Move the mouse over an element, or to a point.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Hover {
    #[serde(flatten)]
    locator: Locator,
    x: Option<f64>,
    y: Option<f64>,
}

/// Drag an element, or from a point, onto another or by a distance in pixels.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Drag {
    #[serde(flatten)]
    locator: Locator,
    from_x: Option<f64>,
    from_y: Option<f64>,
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

/// What is at a point of the viewport, in words, and the way to it.
async fn reach_point(act: &Act, point @ Point { x, y }: Point) -> Result<(String, Target)> {
    let (width, height) = act.page.session.options().viewport;
    let outside = format!("({x}, {y}) is outside the viewport, which is {width} by {height}");
    let (hit, target) = act.tab.probe(point).await?.ok_or_else(|| Error::new(ErrorCode::NotActionable, outside))?;
    act.page.policy.permit(Access::Interact, target.document.origin()).await?;
    act.touch(&target.document);
    *act.page.call.spot.lock() = Some(target.spot());
    Ok((format!("{hit} at ({x}, {y})"), target))
}

/// The same for an action that takes either an element or a point.
async fn reach_either(
    act: &Act,
    locator: &Locator,
    point: [Option<f64>; 2],
    enabled: bool,
) -> Result<(String, Target)> {
    match point {
        [Some(x), Some(y)] if !locator.is_given() => reach_point(act, Point { x, y }).await,
        [None, None] => {
            let mut quarry = act.find(locator, Access::Interact).await?;
            let target = quarry.reach(enabled, false).await?;
            Ok((quarry.name, target))
        }
        _ => Err(Error::new(ErrorCode::InvalidInput, "give either an element, or both coordinates of a point")),
    }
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
        let (name, target) = reach_point(act, Point { x: self.x, y: self.y }).await?;
        target.click(Button::Left, 1, 0).await?;
        Ok(Outcome::new(format!("clicked {name}")))
    }
}

impl BuiltIn for Hover {
    const NAME: &'static str = "hover";
    const EFFECT: Effect = Effect::Repeatable;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let (name, target) = reach_either(act, &self.locator, [self.x, self.y], false).await?;
        target.hover().await?;
        Ok(Outcome::new(format!("moved the mouse over {name}")))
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
        let take_hold = || reach_either(act, &self.locator, [self.from_x, self.from_y], true);
        if !to.is_given() {
            let ((name, start), by_x, by_y) = (take_hold().await?, self.by_x.unwrap_or(0.0), self.by_y.unwrap_or(0.0));
            let end = Point { x: start.point.x + by_x, y: start.point.y + by_y };
            if let Some((_, landing)) = act.tab.probe(end).await? {
                act.page.policy.permit(Access::Interact, landing.document.origin()).await?;
            }
            start.press_to_drag().await?;
            start.drop_at(end).await?;
            return Ok(Outcome::new(format!("dragged {name} by ({by_x}, {by_y})")));
        }
        let mut destination = act.find(&to, Access::Interact).await?;
        let planned = destination.reach(false, false).await?;
        let (name, start) = take_hold().await?;
        start.press_to_drag().await?;
        // Picking something up often moves the rest, or covers it with a ghost of what is dragged.
        let end = match destination.element.aim(false, false).await {
            Ok(Aim::Clear(target)) => target,
            _ => planned,
        };
        start.drop_at(end.just_past(start.point)).await?;
        Ok(Outcome::new(format!("dragged {name} onto {}", destination.name)))
    }
}
