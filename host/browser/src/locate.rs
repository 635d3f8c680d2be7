//! Running a selector across a tab's frames.

use std::sync::Arc;

use civetta_core::{Error, ErrorCode, Result};
use futures::future::join_all;
use serde_json::json;

use crate::capture::FRAME_PATIENCE;
use crate::selector::{Selector, Step};
use crate::{Document, Element, FrameFilter, Tab};

/// Where the next step looks.
#[derive(Clone)]
enum Scope {
    Document(Arc<Document>),
    /// With the name of the frame that it shows, if it does.
    Element(Element, Option<String>),
}

impl Tab {
    /// What a selector matches now, hidden elements too. It begins in every frame that may be read, or in `within`.
    pub async fn locate(
        &self,
        selector: &Selector,
        within: Option<&Element>,
        filter: &dyn FrameFilter,
    ) -> Result<Vec<Element>> {
        let mut scopes = Vec::new();
        match within {
            Some(element) => scopes.push(Scope::Element(element.clone(), None)),
            None => {
                for document in self.documents()? {
                    if filter.may_read(&document).await {
                        scopes.push(Scope::Document(document));
                    }
                }
            }
        }
        for (index, step) in selector.steps.iter().enumerate() {
            scopes = match step {
                Step::Nth(index) => nth(scopes, *index),
                Step::EnterFrame => self.enter_frames(scopes, filter).await,
                // These judge the elements found so far. The others look inside them, so they pass into frames.
                Step::Visible(_) | Step::HasText { .. } | Step::Xpath(_) => self.run(step, &scopes).await?,
                _ => self.run(step, &self.enter_frames(scopes, filter).await).await?,
            };
            if index == 0 {
                self.sort_by_frame(&mut scopes).await?;
            }
        }
        let elements = scopes.into_iter().filter_map(|scope| match scope {
            Scope::Element(element, _) => Some(element),
            Scope::Document(_) => None,
        });
        Ok(elements.collect())
    }

    /// Frames are known in the order in which they loaded, and `nth=` must not depend on that.
    async fn sort_by_frame(&self, scopes: &mut [Scope]) -> Result<()> {
        let framed = scopes.chunk_by(|a, b| Arc::ptr_eq(a.document(), b.document()));
        if framed.filter(|group| !group[0].document().is_top()).count() < 2 {
            return Ok(());
        }
        let owners = &Selector::parse("iframe, frame, object, embed")?.steps[0];
        let (mut order, mut pending) = (Vec::new(), vec![self.document()?]);
        while let Some(document) = pending.pop() {
            order.push(document.serial());
            let owners = self.run(owners, &[Scope::Document(document)]).await?;
            pending.extend(owners.iter().rev().filter_map(|owner| match owner {
                Scope::Element(_, Some(frame)) => self.frame_document(frame),
                _ => None,
            }));
        }
        scopes.sort_by_cached_key(|scope| order.iter().position(|serial| *serial == scope.document().serial()));
        Ok(())
    }

    async fn enter_frames(&self, scopes: Vec<Scope>, filter: &dyn FrameFilter) -> Vec<Scope> {
        let mut entered = Vec::with_capacity(scopes.len());
        for scope in scopes {
            let Scope::Element(_, Some(frame)) = &scope else {
                entered.push(scope);
                continue;
            };
            if let Some(document) = self.frame_document(frame)
                && filter.may_read(&document).await
            {
                entered.push(Scope::Document(document));
            }
        }
        entered
    }

    async fn run(&self, step: &Step, scopes: &[Scope]) -> Result<Vec<Scope>> {
        let groups: Vec<_> = scopes.chunk_by(|a, b| Arc::ptr_eq(a.document(), b.document())).collect();
        let mut running = Vec::new();
        for group in groups {
            running.push(async move {
                let document = group[0].document();
                if document.is_top() {
                    return self.run_in(document, step, group).await;
                }
                // A frame that is stuck or has gone has no matches.
                let found = tokio::time::timeout(FRAME_PATIENCE, self.run_in(document, step, group)).await;
                Ok(found.ok().and_then(Result::ok).unwrap_or_default())
            });
        }
        let found: Result<Vec<_>> = join_all(running).await.into_iter().collect();
        Ok(found?.concat())
    }

    async fn run_in(&self, document: &Arc<Document>, step: &Step, scopes: &[Scope]) -> Result<Vec<Scope>> {
        let keys: Option<Vec<u32>> = scopes.iter().map(Scope::key).collect();
        if keys.is_none() {
            tokio::join!(self.learn_frames(document), self.learn_closed_roots(document)).1?;
        }
        let matching = document.call::<Vec<(u32, Option<String>)>>("match", json!([step, keys]));
        let matches = matching.await.map_err(|error| match error.code {
            ErrorCode::ScriptFailed => {
                let cause = error.message.lines().next().unwrap_or_default();
                Error::new(ErrorCode::InvalidSelector, format!("the browser cannot read the selector: {cause}"))
            }
            _ => error,
        })?;
        Ok(matches.into_iter().map(|(key, frame)| Scope::Element(document.element(key), frame)).collect())
    }
}

impl Scope {
    fn document(&self) -> &Arc<Document> {
        match self {
            Self::Document(document) => document,
            Self::Element(element, _) => &element.document,
        }
    }

    fn key(&self) -> Option<u32> {
        match self {
            Self::Document(_) => None,
            Self::Element(element, _) => Some(element.key),
        }
    }
}

fn nth(scopes: Vec<Scope>, index: i64) -> Vec<Scope> {
    let index = if index < 0 { index + scopes.len() as i64 } else { index };
    usize::try_from(index).ok().and_then(|index| scopes.into_iter().nth(index)).into_iter().collect()
}
