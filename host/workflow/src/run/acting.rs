//! Steps that are actions.

use std::time::Duration;

use civetta_core::{Error, ErrorCode, Result};
use civetta_identity::Placeholder;
use civetta_session::{Action, Effect, ObserveOptions, Outcome};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::Run;
use super::finding::Mended;
use crate::workflow::Step;
use crate::{Repair, fingerprint, invalid, template};

/// An optional step's element is usually absent, and must not cost the whole timeout.
const OPTIONAL_PATIENCE: Duration = Duration::from_secs(1);
const MOST_OVERLAYS: usize = 3;

/// Whether a built-in action failed before it sent anything, because of the element that it names.
pub(super) fn is_about_element(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(error.code, ElementNotFound | AmbiguousSelector | NotActionable | StaleId | UnknownId | NoEffect)
}

impl Run<'_> {
    pub(super) async fn act(&mut self, step: &Step, written: &Map<String, Value>) -> Result<Value> {
        let action = self.session.registry().get(step.name())?;
        let request = template::action(written, &action.schema, &self.variables)?;
        self.refuse_planted_secret(written, &request)?;
        let outcome = match self.persist(step, &action, &request).await {
            Err(error) if self.options.heal_with_model && !step.notes.optional && sent_nothing(&action, &error) => {
                return self.heal(step, &action, &request, error).await.map(|()| Value::Null);
            }
            outcome => outcome?,
        };
        outcome.events.iter().for_each(|event| self.say(step, event));
        Ok(outcome.data.unwrap_or_else(|| outcome.message.into()))
    }

    /// Tries for as long as nothing has been sent and the obstacle may pass.
    pub(super) async fn persist(
        &mut self,
        step: &Step,
        action: &Action,
        request: &Map<String, Value>,
    ) -> Result<Outcome> {
        let own_timeout =
            request.get("timeout").and_then(Value::as_u64).filter(|ms| *ms > 0).map(Duration::from_millis);
        let patience =
            own_timeout.unwrap_or(if step.notes.optional { OPTIONAL_PATIENCE } else { self.options.timeout });
        let mut deadline = Instant::now() + patience;
        let mut overlays = 0;
        loop {
            let (aimed, mended) = self.aim(step, action, request, deadline).await?;
            let error = match self.send(step, action, aimed).await {
                Ok(outcome) => {
                    if let Some((words, steps)) = mended {
                        self.note_healed(step, &words, vec![steps.into()]);
                    }
                    return Ok(outcome);
                }
                Err(error) if sent_nothing(action, &error) => error,
                Err(error) => return Err(error),
            };
            self.withdraw().await?;
            let is_covered =
                ["is covered by", "is behind the dialog"].iter().any(|words| error.message.contains(words));
            if is_covered
                && overlays < MOST_OVERLAYS
                && let Some(name) = self.close_overlay().await?
            {
                self.note_healed(step, &format!("closed what covered it, with {name:?}"), Vec::new());
                (overlays, deadline) = (overlays + 1, Instant::now() + patience);
            } else if step.notes.locators.is_none() || Instant::now() >= deadline {
                return Err(error);
            } else {
                self.session.page().await?.next_change().await?;
            }
        }
    }

    pub(super) async fn send(&mut self, step: &Step, action: &Action, request: Map<String, Value>) -> Result<Outcome> {
        if action.effect == Effect::MaySubmit || request.get("press_enter") == Some(&true.into()) {
            self.begin(step, action.plugin.is_some()).await?;
        }
        let outcome = self.session.page().await?.execute(request.into()).await?;
        self.resumption.navigated |= outcome.page_replaced;
        Ok(outcome)
    }

    /// The request with its elements named as they are now, and the step as it should now be written, if differently.
    async fn aim(
        &self,
        step: &Step,
        action: &Action,
        request: &Map<String, Value>,
        deadline: Instant,
    ) -> Result<(Map<String, Value>, Option<Mended>)> {
        let mut request = request.clone();
        let mut mended: Option<Mended> = None;
        let has = |key: &str| action.plugin.is_none() && action.schema["properties"].get(key).is_some();
        let is_given =
            |request: &Map<_, Value>, key: &str| request.get(key).is_some_and(|value| !value.is_null() && value != "");
        if step.notes.locators.is_none() && has("id") {
            if is_given(&request, "selector")
                && has("timeout")
                && !is_given(&request, "timeout")
                && step.name() != "wait_for"
            {
                let left = deadline.saturating_duration_since(Instant::now()).max(OPTIONAL_PATIENCE);
                request.insert("timeout".to_owned(), (left.as_millis().min(600_000) as u64).into());
            } else if is_given(&request, "id") && !is_given(&request, "selector") {
                self.session.page().await?.observe(&ObserveOptions::default()).await?;
            }
        }
        for (prefix, locators) in [("", &step.notes.locators), ("to_", &step.notes.to_locators)] {
            let Some(locators) = locators else { continue };
            let [id, selector] = ["id", "selector"].map(|key| format!("{prefix}{key}"));
            let preferred = request.shift_remove(&selector);
            let found = self.find(preferred.as_ref().and_then(Value::as_str), locators, deadline).await?;
            match has(&id) {
                true => request.insert(id, found.candidate.id.into()),
                false => request.insert(selector.clone(), found.candidate.locators["path"].clone()),
            };
            if let Some((words, locators)) = found.mended {
                let written = &mut mended.get_or_insert_with(|| (words, step.written.clone())).1;
                written.shift_remove(&selector);
                written.insert(format!("{prefix}locators"), locators.into());
            }
        }
        Ok((request, mended))
    }

    /// `steps` are to replace it in the file, unless there are none.
    pub(super) fn note_healed(&mut self, step: &Step, words: &str, steps: Vec<Value>) {
        let words = self.conceal(format!("{}:{}: {words}", self.workflow.file, step.line));
        (self.options.log)(&words);
        if !self.report.healed.contains(&words) {
            self.report.healed.push(words);
            let is_shareable = |steps: &Vec<_>| {
                let text = json!(steps).to_string();
                self.conceal(text.clone()) == text
            };
            let repair = Some(steps).filter(|steps| !steps.is_empty() && is_shareable(steps));
            self.report.repairs.extend(repair.map(|steps| Repair { span: step.span.clone(), steps }));
        }
    }

    /// Returns false on the last page.
    pub(super) async fn turn_page(&mut self, step: &Step, next: &str) -> Result<bool> {
        let selector = template::selector(next, &self.lookup())?;
        let page = self.session.page().await?;
        let is_greyed = |class: &String| class.split_whitespace().any(|name| name == "disabled");
        let mut buttons = page.query(&selector, None).await?.into_iter();
        // Long lists have the same button above and below.
        let Some(button) =
            buttons.find(|it| it.visible && !it.disabled && !it.attributes.get("class").is_some_and(is_greyed))
        else {
            return Ok(false);
        };
        let before = fingerprint(&page.scrape(&Default::default()).await?.markdown);
        drop(page);
        let click = Map::from_iter([("type".to_owned(), "click".into()), ("id".to_owned(), button.id.into())]);
        self.send(step, &*self.session.registry().get("click")?, click).await?;
        Ok(fingerprint(&self.session.page().await?.scrape(&Default::default()).await?.markdown) != before)
    }

    /// A page's text must not be able to ask for a vault's secret by being copied into a field.
    fn refuse_planted_secret(&self, written: &Map<String, Value>, request: &Map<String, Value>) -> Result<()> {
        let Some(value) = written.get("value") else { return Ok(()) };
        let is_from_page = |name: &String| self.workflow.inputs.iter().all(|input| input.name != *name);
        let placeholder = request["value"].as_str().and_then(Placeholder::parse);
        let is_secret = placeholder.is_some_and(|kind| !kind.is_name());
        if is_secret && template::names_in(value).iter().any(is_from_page) {
            return Err(invalid("the value came from a page, and is the placeholder of a secret; nothing was typed"));
        }
        Ok(())
    }
}

fn sent_nothing(action: &Action, error: &Error) -> bool {
    action.plugin.is_none() && is_about_element(error) && error.code != ErrorCode::NoEffect
}
