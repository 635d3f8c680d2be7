//! Fields that are only drawn: they become real when clicked, or take their keys through something unseen.

use civetta_browser::{Button, Field, FieldKind};
use civetta_core::{Error, ErrorCode, Result};

use super::Act;
use super::fill::quote;
use super::locator::Quarry;

/// Clicks the element, and moves on to the field that this opened. If instead the element draws what is typed by
/// itself, as code editors do, it stays the quarry and its field is of no kind.
pub(super) async fn open(act: &Act, quarry: &mut Quarry<'_>, field: Field) -> Result<Field> {
    if matches!(field.role.as_str(), "button" | "link" | "slider" | "tab" | "menuitem" | "option") {
        let hint = if field.role == "slider" { "click it and use press_key, or drag it" } else { "use click" };
        return Err(quarry.not_actionable(&format!("is a {}, not a field", field.role)).hint(hint));
    }
    let before = quarry.element.document().focused().await?;
    quarry.click(Button::Left, 1, 0).await?;
    act.settle().await?;
    let (focused, opened) = quarry.element.document().focused().await?.field().await?;
    let takes_text = matches!(opened.kind, FieldKind::Text | FieldKind::Editor) || opened.role == "textbox";
    let is_own = focused.key() != before.key() || focused.key() == quarry.element.key() || !opened.visible;
    match opened.kind {
        _ if takes_text && is_own && (!opened.visible || opened.kind == FieldKind::Other) => Ok(field),
        kind if kind != FieldKind::Other && is_own => {
            quarry.element = focused;
            Ok(opened)
        }
        _ => Err(quarry.not_actionable("is not a field, and clicking it opened none")),
    }
}

/// Types into an opened element that draws its own text, and checks that it shows.
pub(super) async fn type_into(act: &Act, quarry: &Quarry<'_>, value: &str, clear: bool) -> Result<String> {
    let document = quarry.element.document();
    act.touch(document);
    document.press(&if clear { "ControlOrMeta+a" } else { "ControlOrMeta+End" }.parse()?).await?;
    match value {
        "" if clear => document.press(&"Backspace".parse()?).await?,
        _ => document.insert_text(value).await?,
    }
    act.settle().await?;
    let shown = quarry.element.facts().await?.text;
    // A long text is drawn only around the caret, and its lines may be numbered.
    let last_line = value.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    if !shown.replace(' ', "").contains(&last_line.replace(char::is_whitespace, "")) {
        return Err(Error::new(
            ErrorCode::NoEffect,
            format!("{} was typed into, but shows {}", quarry.name, quote(&shown)),
        ));
    }
    Ok(format!("typed into {}, which now shows {}", quarry.name, quote(&shown)))
}
