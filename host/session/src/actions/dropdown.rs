//! Operates a drop-down that a page has built for itself: opens it, clicks the option, and sees that it was taken.

use std::collections::HashSet;

use civetta_browser::{Button, Field, FieldKind};
use civetta_core::{Error, ErrorCode, Result};
use civetta_perception::{Id, Listed, Portion, View};

use super::choose::no_such_option;
use super::fill::{Typing, fill, quote};
use super::locator::Quarry;
use super::{Act, Locator};
use crate::Access;

/// A long list often has only the options that are scrolled to.
const MOST_SCROLLS: usize = 200;

pub(super) async fn pick(act: &Act, quarry: &mut Quarry<'_>, field: &Field, wanted: &str) -> Result<String> {
    let before = act.page.view().await?;
    let key = quarry.element.key();
    let is_open =
        field.role == "listbox" || before.listed().any(|listed| listed.key == key && has_state(listed, "expanded"));
    let known =
        before.listed().filter(|listed| !(is_open && listed.id.letter() == 'O')).map(|listed| listed.id).collect();
    if !is_open {
        quarry.click(Button::Left, 1, 0).await?;
        act.settle().await?;
    }
    let option = find_option(act, quarry, field, &known, wanted).await?;
    let locator = Locator { id: Some(option.id.to_string()), selector: None };
    act.find(&locator, Access::Interact).await?.click(Button::Left, 1, 0).await?;
    act.settle().await?;

    let after = act.page.view().await?;
    let is_marked = |listed: &Listed| has_state(listed, "selected") || has_state(listed, "checked");
    let is_taken = after.url != before.url
        || after.listed().any(|listed| listed.name == option.name && is_marked(listed))
        || mentions(&after, wanted) > mentions(&before, wanted)
        || quarry
            .element
            .facts()
            .await
            .is_ok_and(|own| own.value.unwrap_or(own.text).to_lowercase().contains(&wanted.to_lowercase()));
    if !is_taken {
        let message =
            format!("{} was clicked in {}, but the page does not show it as chosen", quote(&option.name), quarry.name);
        return Err(Error::new(ErrorCode::NoEffect, message));
    }
    Ok(format!("selected {} in {}", quote(&option.name), quarry.name))
}

async fn find_option(
    act: &Act,
    quarry: &mut Quarry<'_>,
    field: &Field,
    known: &HashSet<Id>,
    wanted: &str,
) -> Result<Listed> {
    let (patience, name) = (act.patience(false), wanted.trim().to_lowercase());
    let (mut may_type, mut scrolls) = (field.kind == FieldKind::Text && !field.readonly, 0);
    let mut scrolled = None;
    loop {
        let view = match scrolled.take() {
            Some(view) => view,
            None => act.page.view().await?,
        };
        let offered: Vec<_> =
            view.listed().filter(|listed| !known.contains(&listed.id) && listed.value.is_none()).collect();
        // An option may have a second label after its own.
        let begins_so = |option: &&&Listed| {
            option.name.to_lowercase().strip_prefix(&name).is_some_and(|rest| rest.starts_with(' '))
        };
        let exact = offered.iter().find(|option| option.name.to_lowercase() == name);
        if let Some(option) = exact {
            return Ok((*option).clone());
        }
        if std::mem::take(&mut may_type) {
            Box::pin(fill(act, quarry, wanted, Typing::AtOnce, true)).await?;
        } else if scrolls < MOST_SCROLLS
            && let Some(further) = scroll_list(act, &view, &offered).await?
        {
            (scrolled, scrolls) = (Some(further), scrolls + 1);
        } else if let (0, [option]) = (scrolls, offered.iter().filter(begins_so).collect::<Vec<_>>().as_slice()) {
            return Ok((**option).clone());
        } else if !patience.wait(&quarry.element).await {
            return Err(no_such_option(quarry, wanted, offered.iter().map(|option| option.name.as_str()).collect()));
        }
    }
}

/// Returns the view afterwards, if that brought other options.
async fn scroll_list(act: &Act, view: &View, offered: &[&Listed]) -> Result<Option<View>> {
    let Some(last) = offered.last() else { return Ok(None) };
    let Some(document) = act.context.document(last.key.document) else { return Ok(None) };
    act.touch(&document);
    document.element(last.key.element).scroll_to_top_of_pane().await?;
    act.settle().await?;
    let names = |view: &View| view.listed().map(|listed| listed.name.clone()).collect::<Vec<_>>();
    Ok(Some(act.page.view().await?).filter(|now| names(now) != names(view)))
}

fn has_state(listed: &Listed, state: &str) -> bool {
    listed.states.iter().any(|own| own == state)
}

/// On how many lines a text stands, other than as an option.
fn mentions(view: &View, text: &str) -> usize {
    let is_option =
        |line: &str| line.split_whitespace().next().and_then(Id::parse).is_some_and(|id| id.letter() == 'O');
    let (lines, text) = (view.show(Portion::default()).text, text.trim().to_lowercase());
    lines.lines().filter(|line| !is_option(line) && line.to_lowercase().contains(&text)).count()
}
