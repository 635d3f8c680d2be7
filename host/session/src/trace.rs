//! What a step leaves in the history so that it can be taken again another day, and finding its element then.

use std::time::Duration;

use civetta_browser::selector::Selector;
use civetta_browser::{Element, Locators, Traffic};
use civetta_core::Result;
use civetta_perception::Id;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Page, Session};

/// The answer came before those that the action itself waited for, unless the page is stuck.
const ANSWER_PATIENCE: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// The page's address beforehand.
    pub from: String,
    /// An object with the [`Locators`] of each element that it named, under the ID or selector that did so.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub elements: Value,
    /// The page sent something meanwhile that may have changed a server's records.
    pub submitted: bool,
    pub set_cookie: bool,
    /// The first text that its caller then saw appear on the same page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub appeared: Option<String>,
}

/// An element that a person could operate.
#[derive(Debug, Clone)]
pub struct Candidate {
    /// Names it in actions.
    pub id: String,
    pub locators: Locators,
    /// Each run of text in the row or card that it is in.
    pub row_texts: Vec<String>,
}

/// Locators that the page has been asked for, by the ID or selector of their element.
pub(crate) type Asked = Vec<(String, BoxFuture<'static, Result<Locators>>)>;

impl Session {
    pub fn traffic(&self) -> Traffic {
        self.running_context().ok().flatten().map(|context| context.traffic()).unwrap_or_default()
    }

    /// `changes` is the text of a diff.
    pub(crate) fn note_appeared(&self, changes: &str) {
        let is_words =
            |line: &&str| line.split(' ').next().and_then(Id::parse).is_none() && !line.starts_with(['|', '(']);
        let added = changes.lines().filter_map(|line| line.strip_prefix("+ ")).find(is_words);
        if let Some((step, line)) = self.0.history.lock().last_mut().zip(added) {
            let words = line.strip_prefix("alert: ").unwrap_or(line).trim_start_matches(['#', ' ']);
            step.trace.appeared.get_or_insert_with(|| format!("{words:.200}"));
        }
    }
}

impl Page {
    /// What matches a selector now and could be operated.
    pub async fn candidates(&self, selector: &str) -> Result<Vec<Candidate>> {
        let selector = &Selector::parse(selector)?;
        self.read(|tab| async move {
            let elements = tab.locate(selector, None, &self.policy).await?;
            let sightings = Element::sightings_of(&elements).await?;
            if let ([element], [Some(sighting)]) = (&elements[..], &sightings[..]) {
                *self.session.0.sighted.lock() = Some((element.key(), sighting.locators.clone()));
            }
            let usable = elements.iter().zip(sightings).filter_map(|(element, sighting)| Some((element, sighting?)));
            let candidates = usable.map(|(element, sighting)| {
                let role = sighting.locators.get("role").and_then(Value::as_str).unwrap_or_default();
                let id = self.session.0.ids.lock().of(element.key(), Id::letter_for(role, None)).to_string();
                let mut locators = sighting.locators;
                locators.values_mut().for_each(|locator| *locator = self.session.scrubbed(locator.take()));
                Candidate { id, locators, row_texts: self.session.scrubbed(sighting.row_texts) }
            });
            Ok(candidates.collect())
        })
        .await
    }

    /// Returns when the page may have changed, and soon in any case.
    pub async fn next_change(&self) -> Result<()> {
        let _ = self.session.context().await?.tab().await?.document()?.next_change().await;
        Ok(())
    }

    /// Sends the question ahead of the action's input, and does not wait for the answer.
    pub(crate) fn ask_locators(&self, named: &str, element: &Element) {
        let sighted = self.session.0.sighted.lock().take().filter(|(key, _)| *key == element.key());
        let asking = match sighted {
            Some((_, locators)) => std::future::ready(Ok(locators)).boxed(),
            None => {
                let element = element.clone();
                let mut asking = tokio::task::unconstrained(async move { element.locators().await }).boxed();
                (&mut asking).now_or_never().map_or(asking, |answer| std::future::ready(answer).boxed())
            }
        };
        let mut asked = self.call.locators.lock();
        asked.retain(|(earlier, _)| earlier != named);
        asked.push((named.to_owned(), asking));
    }

    pub(crate) async fn take_locators(&self) -> Value {
        self.session.0.sighted.lock().take();
        let mut elements = Value::Null;
        let asked = std::mem::take(&mut *self.call.locators.lock());
        for (named, asking) in asked {
            if let Ok(Ok(locators)) = tokio::time::timeout(ANSWER_PATIENCE, asking).await {
                elements[named] = locators.into();
            }
        }
        self.session.scrubbed(elements)
    }
}
