//! Files into the page.

use std::time::Duration;

use civetta_browser::{Button, Element, FieldKind};
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use super::download::name_of;
use super::locator::Quarry;
use super::{Act, BuiltIn, Locator, ON_ELEMENT};
use crate::{Access, Effect, Outcome};

/// From the page's having settled after a click to the browser's word that a chooser has opened.
const CHOOSER_PATIENCE: Duration = Duration::from_secs(1);

/// Give a file to a file input, a button that asks for one, or a drop zone.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Upload {
    #[serde(flatten)]
    locator: Locator,
    /// One of the session's files, or a path in the folder that uploads may come from.
    file_path: Option<String>,
    /// Several files, in place of `file_path`.
    file_paths: Option<Vec<String>>,
}

impl BuiltIn for Upload {
    const NAME: &'static str = "upload_file";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = ON_ELEMENT;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let asked: Vec<_> = self.file_path.iter().chain(self.file_paths.iter().flatten()).collect();
        if asked.is_empty() {
            return Err(Error::new(ErrorCode::InvalidInput, "name the file to upload in `file_path`"));
        }
        let mut quarry = act.find(&self.locator, Access::Upload).await?;
        let (store, mut files) = (&act.page.session.0.files, Vec::new());
        for path in asked {
            files.push(store.stage(path, act.page.upload_folder.clone(), act.context.upload_folder()?).await?);
        }
        let names: Vec<_> = files.iter().map(|file| name_of(file)).collect();
        let (verb, preposition) = match file_input(act, &mut quarry).await? {
            Some(input) => {
                let (_, field) = input.field().await?;
                if field.disabled || (files.len() > 1 && !field.multiple) {
                    return Err(quarry.not_actionable(if field.disabled {
                        "is disabled"
                    } else {
                        "takes only one file"
                    }));
                }
                act.page.policy.permit(Access::Upload, input.document().origin()).await?;
                input.document().begin_action().await?;
                act.touch(input.document());
                input.set_files(&files).await?;
                act.settle().await?;
                if input.field().await.is_ok_and(|(_, field)| field.value.is_empty()) {
                    act.page.report("the page then emptied the field, having either taken the file or refused it");
                }
                ("gave", "to")
            }
            None if quarry.reach(false, false).await?.drop_files(&files).await? => ("dropped", "on"),
            None => {
                return Err(Error::new(
                    ErrorCode::NoEffect,
                    format!("{} asked for no file when clicked, and takes no drop", quarry.name),
                ));
            }
        };
        Ok(Outcome::new(format!("{verb} {} {preposition} {}", names.join(", "), quarry.name)))
    }
}

/// The input that the element is, or that clicking it opens a chooser for.
async fn file_input(act: &Act, quarry: &mut Quarry<'_>) -> Result<Option<Element>> {
    let named = quarry.element.clone();
    match quarry.field().await?.kind {
        FieldKind::File => return Ok(Some(quarry.element.clone())),
        FieldKind::Other => {}
        _ => quarry.element = named,
    }
    quarry.click(Button::Left, 1, 0).await?;
    act.settle().await?;
    timeout(CHOOSER_PATIENCE, act.context.until_file_chooser()).await.ok().transpose()
}
