//! Screenshots and PDFs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::cdp::browser_protocol::{emulation, page};
use civetta_core::{Error, ErrorCode, Result};
use civetta_perception::Rect;
use serde::Deserialize;
use serde_json::json;

use crate::cdp::Reply;
use crate::vigil::Vigil;
use crate::{Document, Element, Point, SecretFinder, Tab};

/// The largest side that Chromium can draw. A longer page is scaled down to it.
const LARGEST_SIDE: f64 = 16_384.0;
const PATCHING_TRIES: usize = 8;
const PDF_TRIES: usize = 3;
const JPEG_QUALITY: i64 = 80;

pub enum Area {
    Viewport,
    Page,
    Element(Element),
}

/// An ID to draw, and where its element is in its document's viewport.
pub struct Mark {
    pub id: String,
    pub rect: Rect,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Extent {
    pub x: f64,
    pub y: f64,
    width: f64,
    height: f64,
    pub content_type: String,
}

impl Document {
    pub async fn draw_marks(&self, marks: &[Mark]) -> Result<()> {
        let marks: Vec<_> = marks.iter().map(|Mark { id, rect }| (id, rect.0, rect.1, rect.2, rect.3)).collect();
        self.call::<()>("drawMarks", json!([marks])).await?;
        self.call("nextFrame", json!([])).await
    }

    pub async fn erase_marks(&self) -> Result<()> {
        self.call("eraseMarks", json!([])).await
    }

    pub(crate) async fn extent(&self) -> Result<Extent> {
        self.call("readExtent", json!([])).await
    }

    /// Its media type, such as `text/html`.
    pub async fn content_type(&self) -> Result<String> {
        Ok(self.extent().await?.content_type)
    }
}

impl Tab {
    pub async fn screenshot(&self, area: &Area, png: bool) -> Result<Vec<u8>> {
        self.capture_picture(self.region(area).await?, png).await
    }

    /// The same, with black over each secret. It is taken again if one came or moved meanwhile.
    pub async fn screenshot_without(&self, area: &Area, png: bool, secrets: &impl SecretFinder) -> Result<Vec<u8>> {
        // A capture beyond the viewport hides the scroll bars, which would move what was measured.
        let hide_bars = |hidden: bool| self.channel.send(emulation::SetScrollbarsHiddenParams::new(hidden));
        let is_clipped = !matches!(area, Area::Viewport);
        let picturing = async {
            for _ in 0..PATCHING_TRIES {
                let region = self.region(area).await?;
                let vigil = Vigil::begin(self, secrets).await?;
                let page = self.document()?.extent().await?;
                self.channel.send(page::BringToFrontParams {});
                let mut patches = self.stale_frames(self.is_beyond_viewport(region)).await?;
                patches.extend(vigil.patches());
                let picture = self.capture_picture(region, png || !patches.is_empty()).await?;
                let now = self.document()?.extent().await?;
                if vigil.has_held(secrets).await? && (patches.is_empty() || (now.x, now.y) == (page.x, page.y)) {
                    let (width, height) = self.tracker.viewport;
                    let region = region.unwrap_or([page.x, page.y, width.into(), height.into()]);
                    return if patches.is_empty() {
                        Ok(picture)
                    } else {
                        self.paint_over(&picture, region, &patches, png).await
                    };
                }
            }
            let message = "a secret or a frame keeps moving or coming and going, so the page was not pictured";
            Err(Error::new(ErrorCode::NotActionable, message).hint("wait, then try again, or use observe"))
        };
        is_clipped.then(|| hide_bars(true));
        let picture = picturing.await;
        is_clipped.then(|| hide_bars(false));
        picture
    }

    async fn region(&self, area: &Area) -> Result<Option<[f64; 4]>> {
        Ok(match area {
            Area::Viewport => None,
            Area::Page => self.document()?.extent().await.map(|page| Some([0.0, 0.0, page.width, page.height]))?,
            Area::Element(element) => Some(region_of(element).await?),
        })
    }

    fn is_beyond_viewport(&self, region: Option<[f64; 4]>) -> bool {
        let (most_width, most_height) = self.tracker.viewport;
        region.is_some_and(|[_, _, width, height]| width > f64::from(most_width) || height > f64::from(most_height))
    }

    async fn capture_picture(&self, region: Option<[f64; 4]>, png: bool) -> Result<Vec<u8>> {
        self.channel.send(page::BringToFrontParams {});
        decode_data(self.channel.send(page::CaptureScreenshotParams {
            format: Some(if png { page::CaptureScreenshotFormat::Png } else { page::CaptureScreenshotFormat::Jpeg }),
            quality: (!png).then_some(JPEG_QUALITY),
            clip: region.map(|[x, y, width, height]| page::Viewport {
                x,
                y,
                width,
                height,
                scale: (LARGEST_SIDE / width.max(height)).min(1.0),
            }),
            capture_beyond_viewport: Some(self.is_beyond_viewport(region)),
            optimize_for_speed: Some(true),
            ..Default::default()
        }))
        .await
    }

    pub async fn pdf(&self) -> Result<Vec<u8>> {
        let options = page::PrintToPdfParams {
            print_background: Some(true),
            prefer_css_page_size: Some(true),
            ..Default::default()
        };
        decode_data(self.channel.send(options)).await
    }

    /// The same, or `None` if the page shows a secret, on the screen or on paper.
    pub async fn pdf_without(&self, secrets: &impl SecretFinder) -> Result<Option<Vec<u8>>> {
        for _ in 0..PDF_TRIES {
            let vigil = Vigil::begin(self, secrets).await?;
            if !vigil.patches().is_empty() {
                break;
            }
            let pdf = self.pdf().await?;
            if vigil.has_held(secrets).await? {
                return Ok(Some(pdf));
            }
        }
        Ok(None)
    }
}

/// Left, top, width and height on the top document's page.
async fn region_of(element: &Element) -> Result<[f64; 4]> {
    let document = &element.document;
    let [a, b]: [Point; 2] = document.call("reveal", json!([element.key])).await?;
    document.top().call::<()>("nextFrame", json!([])).await?;
    let (a, b, page) = tokio::try_join!(document.project(a), document.project(b), document.top().extent())?;
    let (width, height) = ((a.x - b.x).abs(), (a.y - b.y).abs());
    if width < 1.0 || height < 1.0 {
        return Err(Error::new(ErrorCode::NotActionable, "the element is not visible, so there is nothing to picture"));
    }
    Ok([page.x + a.x.min(b.x), page.y + a.y.min(b.y), width, height])
}

async fn decode_data(reply: Reply) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Encoded {
        data: String,
    }
    decode_base64(&reply.read::<Encoded>().await?.data)
}

pub(crate) fn decode_base64(data: &str) -> Result<Vec<u8>> {
    STANDARD
        .decode(data)
        .map_err(|cause| Error::new(ErrorCode::BrowserFailed, format!("the browser sent bad data: {cause}")))
}
