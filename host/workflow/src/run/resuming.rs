//! Taking each step at most once, across runs.
//!
//! A crash takes the browser with it. The next run passes over the steps up to the last one that led to a page, takes
//! their results from the journal, and opens that page with the cookies of the time. From there it takes the steps
//! again, but for those that submitted something.

use civetta_core::{Error, ErrorCode, Result};
use serde_json::{Value, json};

use super::{Assumption, Halt, Run, RunReport, Status};
use crate::journal::{Ended, Entry};
use crate::workflow::{Kind, Step};
use crate::{RowJournal, fingerprint, template};

const WAYS_ON: &str = "see whether it did, then run again with --assume done or --assume not-done; a `check` on the \
    step would decide by itself";

#[derive(Default)]
pub(super) struct Resumption {
    journal: Option<RowJournal>,
    /// Steps are passed over up to this one.
    passing_to: Option<String>,
    /// The browser has yet to be given the earlier run's cookies and page.
    must_return: bool,
    attempt: Option<Attempt>,
    /// The step in progress has replaced the page.
    pub navigated: bool,
}

/// A step in progress that may submit something.
struct Attempt {
    submissions_before: u64,
    /// It can have effects that the browser does not see.
    is_opaque: bool,
}

impl Resumption {
    pub fn new(journal: Option<RowJournal>) -> Self {
        Self { journal, ..Self::default() }
    }
}

impl Run<'_> {
    pub(super) async fn resume(&mut self) -> Result<(), Halt> {
        let (workflow, shape) = (self.workflow, fingerprint(&self.workflow.shape));
        let Some(past) = self.resumption.journal.as_ref().map(|journal| &journal.past) else {
            return self.steps(&workflow.steps).await;
        };
        let is_same = past.shape == shape;
        if !past.has_submitted() && (past.checkpoint.is_none() || !is_same) {
            self.write(Entry::Started(shape)).await?;
            return self.steps(&workflow.steps).await;
        }
        if !is_same {
            let message =
                format!("an earlier run submitted something, and the steps of {} have changed since", workflow.file);
            match self.options.assumption {
                None => {
                    return Err(Halt::InDoubt(Error::new(ErrorCode::NeedsPerson, message).hint(
                        "run again with --assume not-done to take all the steps anew, or --assume done to take none",
                    )));
                }
                Some(Assumption::Done) => return Ok(()),
                Some(Assumption::NotDone) => self.write(Entry::Started(shape)).await?,
            }
            return self.steps(&workflow.steps).await;
        }
        self.report.resumed = true;
        (self.options.log)("going on from where an earlier run stopped");
        if let Some(doubtful) = past.in_doubt.clone() {
            // Its check may use any variable that had been set by then.
            let variables = self.variables.clone();
            self.resumption.passing_to = Some(doubtful);
            match self.steps(&workflow.steps).await {
                Ok(()) => {
                    return Err(Halt::InDoubt(
                        Error::new(
                            ErrorCode::NeedsPerson,
                            "an earlier run may have submitted something in a step that this one does not reach",
                        )
                        .hint("--restart begins anew"),
                    ));
                }
                Err(Halt::Judged) => (self.variables, self.rounds) = (variables, Vec::new()),
                Err(halt) => return Err(halt),
            }
        }
        let checkpoint = self.resumption.journal.as_ref().and_then(|journal| journal.past.checkpoint.clone());
        (self.resumption.passing_to, self.resumption.must_return) = (checkpoint.map(|(step, _)| step), true);
        self.steps(&workflow.steps).await
    }

    pub(super) async fn finish(mut self) -> RunReport {
        let is_done = self.report.status == Status::Done;
        if is_done && let Err(error) = self.write(Entry::Finished(Box::new(self.report.clone()))).await {
            (self.options.log)(&error.message);
        }
        self.report
    }

    /// A step's value, from taking it or from the journal.
    pub(super) async fn once(&mut self, step: &Step) -> Result<Value, Halt> {
        let key = self.key_of(step);
        let past = self.resumption.journal.as_ref().map(|journal| &journal.past);
        let ended = past.and_then(|past| past.ended.get(&key));
        if self.resumption.passing_to.is_some() || ended.is_some_and(|ended| ended.submitted) {
            let value = ended.map(|ended| ended.value.clone()).unwrap_or_default();
            let is_in_doubt = past.is_some_and(|past| past.in_doubt.as_ref() == Some(&key));
            self.resumption.passing_to.take_if(|last| *last == key);
            return if is_in_doubt { Err(self.judge(step, key).await.unwrap_or_else(Halt::Failed)) } else { Ok(value) };
        }
        let located = |error| self.workflow.fault(step.line, error);
        if std::mem::take(&mut self.resumption.must_return) {
            self.return_to(self.checkpoint_url().filter(|_| step.name() != "goto")).await.map_err(located)?;
        }
        self.say(step, &step.in_words());
        let url_before = self.session.url();
        (self.resumption.attempt, self.resumption.navigated) = (None, false);
        let result = self.perform(step).await;
        let attempt = self.resumption.attempt.take();
        let submitted = attempt.as_ref().is_some_and(|attempt| {
            attempt.is_opaque
                || !self.session.is_alive()
                || self.session.traffic().submissions > attempt.submissions_before
        });
        let value = match result.map_err(|error| self.workflow.fault(step.line, error)) {
            Ok(value) => value,
            Err(error) if submitted => {
                let message =
                    format!("{}\nthe step may have submitted something, so it is not repeated", error.message);
                let hint = self.resumption.journal.as_ref().map(|_| WAYS_ON.to_owned()).or(error.hint);
                return Err(Halt::InDoubt(Error { message, hint, code: error.code }));
            }
            Err(error) => {
                self.write(Entry::Withdrawn).await?;
                if !step.notes.optional || !super::acting::is_about_element(&error) {
                    return Err(error.into());
                }
                self.say(step, "passed over, since it is optional");
                return Ok(Value::Null);
            }
        };
        let is_needed = attempt.is_some()
            || step.notes.into.is_some()
            || step.notes.append_to.is_some()
            || matches!(step.kind, Kind::If { .. } | Kind::ForEachPage { .. });
        if is_needed && self.resumption.journal.is_some() {
            let url = self.session.url();
            let has_moved = attempt.is_some() && (self.resumption.navigated || (submitted && url != url_before));
            let cookies = if has_moved || submitted { self.session.cookies().await.ok() } else { None };
            let ended = Ended { value: value.clone(), submitted, led_to: has_moved.then(|| url.into()), cookies };
            self.write(Entry::Ended(key, ended)).await?;
        }
        Ok(value)
    }

    /// Says that the step is about to do what may submit something.
    pub(super) async fn begin(&mut self, step: &Step, is_opaque: bool) -> Result<()> {
        if self.resumption.attempt.is_none() {
            self.write(Entry::Began(self.key_of(step))).await?;
            self.resumption.attempt =
                Some(Attempt { submissions_before: self.session.traffic().submissions, is_opaque });
        }
        Ok(())
    }

    /// Says that nothing was sent after all.
    pub(super) async fn withdraw(&mut self) -> Result<()> {
        match self.resumption.attempt.take() {
            Some(_) => self.write(Entry::Withdrawn).await,
            None => Ok(()),
        }
    }

    /// Decides whether a step that an earlier run began took effect.
    async fn judge(&mut self, step: &Step, key: String) -> Result<Halt> {
        let mut url = self.checkpoint_url();
        let has_taken_effect = match (self.options.assumption, &step.notes.check) {
            (Some(assumption), _) => assumption == Assumption::Done,
            (None, Some(check)) => {
                let page = check.goto.as_deref().map(|page| template::address(page, &self.lookup())).transpose()?;
                url = page.or(url);
                let checking = async {
                    self.return_to(url.clone()).await?;
                    // A page that is broken, or asks to log in, lacks the sign without telling anything.
                    let is_there =
                        url.as_deref().and_then(|url| civetta_core::parse_address(url).ok()).is_some_and(|url| {
                            url.path().trim_end_matches('/') == self.session.url().path().trim_end_matches('/')
                        });
                    let is_sound = is_there && self.session.page().await?.error_status().await?.is_none();
                    let holds = self.comes_to_hold(check, self.options.timeout).await?;
                    Result::<_>::Ok((is_sound || (holds && !check.not)).then_some(holds))
                };
                match checking.await.map_err(|error| self.workflow.fault(step.line, error))? {
                    Some(holds) => holds,
                    None => return Ok(self.doubt(step, ", and the page of its check could not be reached")),
                }
            }
            (None, None) => return Ok(self.doubt(step, "")),
        };
        self.say(step, if has_taken_effect { "it had taken effect" } else { "it had not taken effect" });
        let expected =
            step.notes.expect.as_ref().and_then(|expect| expect.url.as_deref()).filter(|url| !url.contains(['*', '{']));
        let expected = expected.and_then(|path| url::Url::parse(url.as_deref()?).ok()?.join(path).ok());
        let led_to = Some(expected.map(String::from).or(url).unwrap_or_else(|| "about:blank".to_owned()));
        let ended = Ended { value: true.into(), submitted: true, led_to, cookies: None };
        self.write(if has_taken_effect { Entry::Ended(key, ended) } else { Entry::Withdrawn }).await?;
        Ok(Halt::Judged)
    }

    fn doubt(&self, step: &Step, more: &str) -> Halt {
        let message =
            format!("an earlier run stopped during `{}`, which may have submitted something{more}", step.in_words());
        Halt::InDoubt(self.workflow.fault(step.line, Error::new(ErrorCode::NeedsPerson, message).hint(WAYS_ON)))
    }

    async fn return_to(&self, url: Option<String>) -> Result<()> {
        if let Some(journal) = &self.resumption.journal {
            self.session.set_cookies(&journal.past.cookies).await?;
        }
        match url {
            Some(url) => self.session.page().await?.execute(json!({"type": "goto", "url": url})).await.map(drop),
            None => Ok(()),
        }
    }

    fn checkpoint_url(&self) -> Option<String> {
        Some(self.resumption.journal.as_ref()?.past.checkpoint.clone()?.1)
    }

    fn key_of(&self, step: &Step) -> String {
        format!("{}{:?}", step.number, self.rounds)
    }

    async fn write(&mut self, entry: Entry) -> Result<()> {
        match &mut self.resumption.journal {
            Some(journal) => journal.write(entry).await,
            None => Ok(()),
        }
    }
}
