use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use civetta_browser::{Area, Document, Mark, Tab};
use civetta_core::{Error, ErrorCode, Result};
use futures::future::join_all;
use tokio::time::Instant;

use crate::actions::Locator;
use crate::secrecy::Unpictured;
use crate::{Access, Page, Picture, ScreenshotOptions};

const ELEMENT_PATIENCE: Duration = Duration::from_secs(5);

impl Page {
    pub async fn screenshot(&self, options: &ScreenshotOptions) -> Result<Picture> {
        if options.draw_ids || options.full_page || options.id.is_some() || options.selector.is_some() {
            let _camera = self.session.0.camera.lock().await;
            return self.capture(options).await;
        }
        let picture = self.capture(options).await?;
        if let Some(witness) = self.session.0.witness.get().filter(|_| !options.png)
            && !self.session.shows_typed_password().await
        {
            witness.pictured(&picture.bytes);
        }
        Ok(picture)
    }

    pub(crate) async fn capture(&self, options: &ScreenshotOptions) -> Result<Picture> {
        let locator = Locator { id: options.id.clone(), selector: options.selector.clone() };
        let area = &match locator.is_given() {
            true => Area::Element(self.find_live(&locator, Access::Read, Instant::now() + ELEMENT_PATIENCE).await?.0),
            false if options.full_page => Area::Page,
            false => Area::Viewport,
        };
        let marks = &if options.draw_ids { self.marks().await? } else { Vec::new() };
        let bytes = self.read(|tab| async move {
            self.may_picture(&tab).await?;
            // A frame that has gone meanwhile needs no marks.
            join_all(marks.iter().map(|(document, marks)| document.draw_marks(marks))).await;
            let scrubber = self.session.scrubber();
            let bytes = match scrubber.clone().map(Unpictured) {
                Some(secrets) => tab.screenshot_without(area, options.png, &secrets).await,
                None => tab.screenshot(area, options.png).await,
            };
            join_all(marks.iter().map(|(document, _)| document.erase_marks())).await;
            // An onlooker takes no turn, so a secret may have been typed meanwhile. This error has it read again.
            if self.session.scrubber() != scrubber {
                return Err(Error::new(ErrorCode::PageGone, "the page was given a secret while it was pictured"));
            }
            bytes
        });
        Ok(Picture { media_type: if options.png { "image/png" } else { "image/jpeg" }, bytes: bytes.await? })
    }

    /// A picture cannot leave a frame out.
    pub(crate) async fn may_picture(&self, tab: &Tab) -> Result<()> {
        for document in tab.documents()? {
            self.policy.permit(Access::Read, document.origin()).await?;
        }
        Ok(())
    }

    async fn marks(&self) -> Result<Vec<(Arc<Document>, Vec<Mark>)>> {
        let (view, context) = (self.with_positions().view().await?, self.session.context().await?);
        let mut marks: HashMap<u64, Vec<Mark>> = HashMap::new();
        for listed in view.listed() {
            let mark = listed.rect.map(|rect| Mark { id: listed.id.to_string(), rect });
            marks.entry(listed.key.document).or_default().extend(mark);
        }
        Ok(marks.into_iter().filter_map(|(serial, marks)| Some((context.document(serial)?, marks))).collect())
    }
}
