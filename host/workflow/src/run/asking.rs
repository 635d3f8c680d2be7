//! Steps that use a model. Values and locators go to it as data, and secrets not at all.

use civetta_agent::{Agent, AgentOptions, Extraction, Report, Schema, Task};
use civetta_core::{Error, Result};
use civetta_session::{Action, ScrapeOptions};
use serde_json::{Map, Value};

use super::Run;
use crate::workflow::{AgentStep, Step, Wanted};
use crate::{Recording, invalid, template};

const HEALING_STEPS: usize = 6;
const HEALING: &str = "One step of a script has failed, because the page has changed. Do that one step on this page, \
    first closing whatever is in its way, and then stop: the script does the rest. If the page has no element that \
    serves the same purpose, do nothing and report failure.";
const POINTING: &str = "One step of a script cannot find its field, because the page has changed. Click that field and \
    then stop, without typing: the script does the rest. If the page has no such field, do nothing and report failure.";

impl Run<'_> {
    pub(super) async fn delegate(&mut self, step: &Step, wanted: &AgentStep) -> Result<Value> {
        let mut values = Map::new();
        for name in template::names_in(&wanted.task.as_str().into()) {
            if self.workflow.is_secret(&name) {
                return Err(invalid(format!("`{name}` is secret, so it is not given to a model"))
                    .hint("fill it in with a step of its own"));
            }
            values.insert(name.clone(), template::value_of(&self.variables, &name)?.clone());
        }
        let task = Task {
            material: (!values.is_empty()).then(|| Value::from(values).to_string()),
            response_format: wanted.response_format.clone().map(Schema::new).transpose()?,
            ..Task::new(template::text(&wanted.task, &|name| Ok(format!("<the value of {name}>")))?)
        };
        let report = self.run_agent(step, task, wanted.max_steps.unwrap_or(self.options.agent.max_steps)).await?;
        let answer = report.outcome()?.to_owned();
        Ok(report.data.unwrap_or(answer.into()))
    }

    pub(super) async fn extract(&mut self, scrape: &Map<String, Value>, wanted: &Wanted) -> Result<Value> {
        let model = self.options.model.clone()?;
        let mut options = template::action(scrape, &self.session.registry().get("scrape")?.schema, &self.variables)?;
        options.retain(|key, value| !["type", "category", "description"].contains(&key.as_str()) && !value.is_null());
        let options: ScrapeOptions =
            serde_json::from_value(options.into()).map_err(|cause| invalid(cause.to_string()))?;
        let as_string = |name: &str| self.lookup()(name).map(|value| self.conceal(Value::from(value).to_string()));
        let extraction = Extraction {
            instructions: wanted.instructions.as_deref().map(|words| template::text(words, &as_string)).transpose()?,
            response_format: wanted.response_format.clone().map(Schema::new).transpose()?,
        };
        let page = self.session.page().await?.scrape(&options).await?;
        let extracted = model.extract(&page, &extraction).await?;
        self.report.usage += extracted.usage;
        extracted.parse()
    }

    /// Has an agent do the step that failed with `error`, and notes what it did as a repair.
    pub(super) async fn heal(
        &mut self,
        step: &Step,
        action: &Action,
        request: &Map<String, Value>,
        error: Error,
    ) -> Result<()> {
        let has_secret =
            template::names_in(&step.written.clone().into()).iter().any(|name| self.workflow.is_secret(name));
        let mut shown = request.clone();
        shown.retain(|key, _| !has_secret || key != "value");
        for (kind, locator) in step.notes.locators.iter().flatten() {
            let locator = template::text(locator.as_str().unwrap_or_default(), &self.lookup())?;
            shown.entry("element_as_it_was").or_insert(Value::Null)[kind] = locator.into();
        }
        let note = step.notes.note.as_ref().map(|note| format!("\nIts purpose: {note}")).unwrap_or_default();
        let material =
            Some(self.conceal(format!("The step: {}{note}\nIts error: {}", Value::from(shown), error.message)));
        self.say(step, "giving the step to an agent");
        let task = Task { material, ..Task::new(if has_secret { POINTING } else { HEALING }) };
        let report = self.run_agent(step, task, HEALING_STEPS).await?;
        if let Err(failure) = report.outcome() {
            return Err(Error {
                message: format!("{}\nan agent could not do it either: {}", error.message, failure.message),
                ..error
            });
        }
        let mut steps = Recording::of(&report.history).loose_steps();
        let stands_for_step =
            |taken: &Value| taken.get("locators").is_some() && (has_secret || taken["type"] == step.name());
        match steps.iter().rposition(stands_for_step) {
            Some(index) => {
                let mut written = step.written.clone();
                written.retain(|key, _| key != "selector" && key != "id");
                written.insert("locators".to_owned(), steps[index]["locators"].take());
                if has_secret {
                    let mut pointed = step.clone();
                    pointed.notes.locators = written["locators"].as_object().cloned();
                    let request = request.clone().into_iter().filter(|(key, _)| key != "selector").collect();
                    self.persist(&pointed, action, &request).await?;
                }
                steps[index] = written.into();
            }
            None if has_secret || steps.is_empty() => {
                return Err(Error {
                    message: format!("{}\nan agent claimed success, but did not do it", error.message),
                    ..error
                });
            }
            None => {}
        }
        self.note_healed(step, "healed by an agent", steps);
        Ok(())
    }

    async fn run_agent(&mut self, step: &Step, task: Task, max_steps: usize) -> Result<Report> {
        let mut agent = Agent::new(
            self.session,
            self.options.model.clone()?,
            AgentOptions { max_steps, ..self.options.agent.clone() },
        );
        let log = self.options.log.clone();
        agent.on_event(move |event| {
            if matches!(event, civetta_agent::Event::Acted { .. }) {
                event.in_words().iter().for_each(|words| log(words));
            }
        });
        self.begin(step, false).await?;
        let report = agent.run(task).await;
        self.report.usage += report.usage;
        self.resumption.navigated |=
            report.history.iter().any(|taken| taken.result.as_ref().is_ok_and(|outcome| outcome.page_replaced));
        Ok(report)
    }
}
