use civetta_browser::Chord;
use civetta_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Act, BuiltIn, WITH_DIALOGS};
use crate::{Access, Effect, Outcome};

/// Press a key on whatever has the focus.
#[derive(Deserialize, JsonSchema)]
pub(super) struct PressKey {
    /// Such as Enter, Escape, ArrowDown or Control+A.
    key: String,
}

impl BuiltIn for PressKey {
    const NAME: &'static str = "press_key";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = WITH_DIALOGS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let focused = press(act, &self.key.parse()?).await?;
        Ok(Outcome::new(format!("pressed {} on {}", self.key, focused.as_deref().unwrap_or("the page"))))
    }
}

/// Returns the focused element in words.
pub(super) async fn press(act: &Act, chord: &Chord) -> Result<Option<String>> {
    let (document, focused) = act.context.tab().await?.focus().await?;
    act.page.policy.permit(Access::Interact, document.origin()).await?;
    act.touch(&document);
    document.press(chord).await.map(|()| focused)
}
