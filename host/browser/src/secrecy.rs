//! Typing a secret so that no other frame can catch it, and keeping secrets out of pictures.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use civetta_core::{ErrorCode, Result, origin_of};
use futures::future::join_all;
use serde_json::json;

use crate::pictures::decode_base64;
use crate::{Document, Element, Point, Tab};

const DRAWING_PATIENCE_MS: u32 = 5000;

/// A rectangle on a tab's top page: left, top, right and bottom.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub(crate) struct Patch([f64; 4]);

impl Element {
    /// Readies a field for a secret: from now on it cannot be copied from, and if `conceal` is set, it is read as a
    /// password is. Returns false if its document does not have the origin that its address suggests, as in a sandbox.
    pub async fn entrust(&self, conceal: bool) -> Result<bool> {
        self.document.call("entrust", json!([self.key, origin_of(self.document.origin()), conceal])).await
    }

    /// Inserts text as an edit of this very field, where keys would go to whichever frame has the focus by then.
    /// Returns false, having inserted nothing, if the field has lost the focus or changed its type.
    pub async fn insert_secret(&self, text: &str, input_type: &str) -> Result<bool> {
        self.document.call("insertSecret", json!([self.key, text, input_type])).await
    }
}

impl Document {
    /// Waits until this frame's document has been drawn. If it will not be, gives the frame's place.
    async fn patches_unless_drawn(&self, beyond_viewport: bool) -> Result<Vec<Patch>> {
        let Some(owner) = self.owner().await? else { return Ok(Vec::new()) };
        let (corners, is_in_sight): (Vec<[Point; 2]>, bool) =
            owner.document.call("locateFrame", json!([owner.key, DRAWING_PATIENCE_MS])).await?;
        let may_be_stale = if is_in_sight && !corners.is_empty() {
            !self.call::<bool>("untilDrawn", json!([DRAWING_PATIENCE_MS])).await.unwrap_or(false)
        } else {
            beyond_viewport
        };
        if may_be_stale { owner.document.place_on_page(corners).await } else { Ok(Vec::new()) }
    }

    pub(crate) async fn place_on_page(&self, corners: Vec<[Point; 2]>) -> Result<Vec<Patch>> {
        let mut patches = Vec::new();
        for [a, b] in corners {
            let (a, b, page) = tokio::try_join!(self.project(a), self.project(b), self.top().extent())?;
            patches.push(Patch([
                page.x + a.x.min(b.x),
                page.y + a.y.min(b.y),
                page.x + a.x.max(b.x),
                page.y + a.y.max(b.y),
            ]));
        }
        Ok(patches)
    }
}

impl Tab {
    /// A capture has the top document drawn anew, but takes a frame in another process as it was last drawn, perhaps
    /// with a secret that it no longer holds. This waits for those frames, and gives the places of any that stay behind.
    pub(crate) async fn stale_frames(&self, beyond_viewport: bool) -> Result<Vec<Patch>> {
        let mut frames = self.documents()?;
        frames.retain(|frame| frame.parent.as_ref().is_some_and(|parent| parent.channel.id() != frame.channel.id()));
        // A frame knows what is in sight only once it has been drawn, so the outer ones come first.
        let mut patches = Vec::new();
        let deepest = frames.iter().map(|frame| frame.lineage().count()).max().unwrap_or(0);
        for depth in 2..=deepest {
            let mut waits = Vec::new();
            for frame in &frames {
                if frame.lineage().count() == depth {
                    waits.push(frame.patches_unless_drawn(beyond_viewport));
                }
            }
            for found in join_all(waits).await {
                match found {
                    Err(error) if matches!(error.code, ErrorCode::StaleId | ErrorCode::PageGone) => {}
                    found => patches.extend(found?),
                }
            }
        }
        Ok(patches)
    }

    /// Blacks out `patches` in a PNG of `region`, and encodes it again. Marks in the page itself would tell a page
    /// which of its texts are secrets.
    pub(crate) async fn paint_over(
        &self,
        picture: &[u8],
        region: [f64; 4],
        patches: &[Patch],
        png: bool,
    ) -> Result<Vec<u8>> {
        let arguments =
            json!([STANDARD.encode(picture), region, patches, if png { "image/png" } else { "image/jpeg" }]);
        decode_base64(&self.document()?.call::<String>("paintOver", arguments).await?)
    }
}
