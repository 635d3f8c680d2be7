//! Capturing what a tab draws, across its frames.
//!
//! The walk itself is one call into each document. Before it, the debugger tells the script what no script can see:
//! which elements have listeners, which show frames, and where the closed shadow roots are.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result};
use civetta_perception::{Content, Page};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde_json::{Value, json};

use crate::cdp::page_gone;
use crate::{Document, Element, Tab};

/// A frame in another process may be stuck while its page is not.
pub(crate) const FRAME_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Default)]
pub struct CaptureRequest {
    /// Capture content (addresses and inline markup) in place of controls and their positions.
    pub content: bool,
    /// Say where every control is, and not only those in the viewport. That takes longer.
    pub positions: bool,
    pub ignored_tags: Vec<String>,
    /// For a frame, the colour behind it.
    pub behind: Option<[f32; 4]>,
}

/// Says which documents may be read.
#[async_trait]
pub trait FrameFilter: Send + Sync {
    async fn may_read(&self, document: &Document) -> bool;
}

impl Tab {
    /// The whole page, or only `roots` and what is inside them.
    pub async fn capture(
        &self,
        request: &CaptureRequest,
        roots: Option<&[Element]>,
        filter: &dyn FrameFilter,
    ) -> Result<Page> {
        let Some(roots) = roots else { return self.capture_document(self.document()?, request, None, filter).await };
        let mut page = self.capture_document(self.document()?, request, Some(Vec::new()), filter).await?;
        for group in roots.chunk_by(|a, b| Arc::ptr_eq(&a.document, &b.document)) {
            let keys = group.iter().map(|element| element.key).collect();
            page.append(self.capture_document(group[0].document.clone(), request, Some(keys), filter).await?, None);
        }
        Ok(page)
    }

    fn capture_document<'a>(
        &'a self,
        document: Arc<Document>,
        request: &'a CaptureRequest,
        roots: Option<Vec<u32>>,
        filter: &'a dyn FrameFilter,
    ) -> BoxFuture<'a, Result<Page>> {
        async move {
            let mut page = self.collect(&document, request, roots).await?;
            let frames = page.elements().filter_map(|(index, element)| {
                Some((index, element.frame.clone()?, element.behind.as_deref().copied()))
            });
            let capturing = frames.map(|(index, frame, behind)| async move {
                let request = &CaptureRequest { behind, ..request.clone() };
                let child = self.frame_document(&frame).ok_or("it has gone");
                let captured = match child {
                    Ok(child) if filter.may_read(&child).await => self.capture_frame(child, request, filter).await,
                    Ok(_) => Err("it may not be read"),
                    Err(reason) => Err(reason),
                };
                (index, captured)
            });
            let mut frames = Vec::new();
            for (index, captured) in join_all(capturing.collect::<Vec<_>>()).await {
                match (captured, &mut page.nodes[index].content) {
                    (Ok(frame), _) => frames.push((index, frame)),
                    (Err(reason), Content::Element(owner)) => owner.unavailable = Some(reason.to_owned()),
                    (Err(_), Content::Text(_)) => {}
                }
            }
            Ok(page.with_frames(frames))
        }
        .boxed()
    }

    async fn capture_frame(
        &self,
        document: Arc<Document>,
        request: &CaptureRequest,
        filter: &dyn FrameFilter,
    ) -> Result<Page, &'static str> {
        // A busy frame is told from a large one by whether it answers at all.
        let answers = tokio::time::timeout(FRAME_PATIENCE, document.call::<bool>("isReady", json!([]))).await;
        match answers {
            Ok(Ok(_)) => {
                self.capture_document(document, request, None, filter).await.map_err(|_| "it could not be read")
            }
            Ok(Err(_)) => Err("it is loading"),
            Err(_) => Err("it does not respond"),
        }
    }

    async fn collect(&self, document: &Document, request: &CaptureRequest, roots: Option<Vec<u32>>) -> Result<Page> {
        let mut arguments = json!([{"content": request.content, "positions": request.positions, "ignoredTags": request.ignored_tags, "roots": roots, "behind": request.behind}]);
        for may_prepare in [true, false] {
            arguments[0]["mayPrepare"] = may_prepare.into();
            if let Some(json) = self.walk(document, request, &arguments).await? {
                return Page::parse(document.serial(), &json);
            }
        }
        Err(page_gone())
    }

    async fn walk(&self, document: &Document, request: &CaptureRequest, arguments: &Value) -> Result<Option<String>> {
        let listeners = async { if request.content { Ok(()) } else { document.learn_listeners().await } };
        let (learnt, (), ()) = tokio::join!(listeners, self.learn_frames(document), document.learn_foreign_sheets());
        learnt?;
        let walk = || document.call::<Option<String>>("collect", arguments.clone());
        let (json, found_roots) = tokio::join!(walk(), self.learn_closed_roots(document));
        let json = if found_roots? { walk().await } else { json };
        json.map_err(|error| match error.code {
            ErrorCode::ScriptFailed => {
                Error::new(ErrorCode::LimitExceeded, format!("could not read the page: {}", error.message))
            }
            _ => error,
        })
    }

    /// Tells a document's script which of its elements show frames.
    pub(crate) async fn learn_frames(&self, document: &Document) {
        let documents = self.documents().unwrap_or_default();
        let is_child =
            |child: &&Arc<Document>| child.parent.as_ref().is_some_and(|parent| parent.serial() == document.serial());
        // A frame that fails here has just been removed.
        join_all(documents.iter().filter(is_child).map(|child| child.owner())).await;
    }
}
