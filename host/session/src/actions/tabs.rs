use civetta_core::{Error, ErrorCode, Result, parse_address};
use schemars::JsonSchema;
use serde::Deserialize;

use super::navigate::{LOAD_TIMEOUT_MS, open};
use super::{Act, BuiltIn};
use crate::{Access, Effect, Outcome};

/// Open an address in a new tab, which becomes the current one.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GotoNewTab {
    url: String,
}

/// Make another tab the current one.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SwitchTab {
    /// From 0; -1 is the last.
    tab_index: isize,
}

/// Close the current tab.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CloseTab {}

impl BuiltIn for GotoNewTab {
    const NAME: &'static str = "goto_new_tab";
    const EFFECT: Effect = Effect::Repeatable;
    const DEFAULT_TIMEOUT_MS: u64 = LOAD_TIMEOUT_MS;
    const NEEDS_DOCUMENT: bool = false;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let url = parse_address(&self.url)?;
        act.page.policy.permit(Access::Navigate, &url).await?;
        let tab = act.context.new_tab().await?;
        match open(act, &tab, &url, None).await {
            Ok(outcome) => Ok(Outcome::new(format!("{} in a new tab", outcome.message))),
            Err(error) => {
                tab.close().await?;
                act.tab.make_current().await.and(Err(error))
            }
        }
    }
}

impl BuiltIn for SwitchTab {
    const NAME: &'static str = "switch_tab";
    const EFFECT: Effect = Effect::Repeatable;
    const NEEDS_DOCUMENT: bool = false;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let tabs = act.context.tabs();
        let index = usize::try_from(self.tab_index).ok().or_else(|| tabs.len().checked_add_signed(self.tab_index));
        let Some((index, tab)) = index.and_then(|index| Some((index, tabs.get(index)?))) else {
            let message =
                format!("there is no tab {}: they go from 0 to {}", self.tab_index, tabs.len().saturating_sub(1));
            return Err(Error::new(ErrorCode::NotFound, message));
        };
        act.page.policy.permit(Access::Navigate, &tab.url()).await?;
        tab.make_current().await?;
        Ok(Outcome::new(format!("switched to tab {index}, {:.300}", act.page.url().as_str())))
    }
}

impl BuiltIn for CloseTab {
    const NAME: &'static str = "close_tab";
    const EFFECT: Effect = Effect::MaySubmit;
    const NEEDS_DOCUMENT: bool = false;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        act.top_document(Access::Interact).await?;
        act.tab.close().await?;
        act.context.take_happenings();
        act.context.tab().await?;
        Ok(Outcome::new(format!("closed the tab; the current one shows {:.300}", act.page.url().as_str())))
    }
}
