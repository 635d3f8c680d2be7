//! An agent's doings in the shapes that Notte's clients can read: a step for each action that they know, and a line
//! of text for all else.

use civetta_agent::{ActionRecord, AgentStep, Event, Report};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Progress;
use crate::server::wire::AgentInfo;

/// The types of action that Notte's clients know, with the parameters that they require.
const NOTTES_ACTIONS: &[(&str, &[&str])] = &[
    ("check", &["id|selector", "value"]),
    ("click", &["id|selector"]),
    ("close_tab", &[]),
    ("download_file", &["id|selector"]),
    ("email_read", &[]),
    ("evaluate_js", &["code"]),
    ("fallback_fill", &["id|selector", "value"]),
    ("fill", &["id|selector", "value"]),
    ("form_fill", &["value"]),
    ("go_back", &[]),
    ("go_forward", &[]),
    ("goto", &["url"]),
    ("goto_new_tab", &["url"]),
    ("help", &["reason"]),
    ("multi_factor_fill", &["id|selector", "value"]),
    ("press_key", &["key"]),
    ("reload", &[]),
    ("scrape", &[]),
    ("scroll_down", &[]),
    ("scroll_up", &[]),
    ("select_dropdown_option", &["id|selector", "value"]),
    ("sms_read", &[]),
    ("switch_tab", &["tab_index"]),
    ("upload_file", &["id|selector", "file_path"]),
    ("wait", &["time_ms"]),
];

pub(super) struct Narrator {
    since: Timestamp,
    /// What the model said beside its latest calls.
    remark: String,
    previous: (&'static str, String),
}

impl Narrator {
    pub fn new() -> Self {
        Self { since: Timestamp::now(), remark: String::new(), previous: ("unknown", String::new()) }
    }

    pub fn tell(&mut self, event: &Event, Progress { info, frames, steps }: &mut Progress) {
        keep_up(steps, event);
        match event {
            Event::Chose { remark, .. } => self.remark.clone_from(remark),
            // A client that polls takes the first completion for the end, so the only one is added when the run is over.
            Event::Acted { record, .. } if record.action["type"] != "completion" => {
                let step = as_nottes(record).map(|action| step(action, self.since, &self.previous, &self.remark));
                info.steps.extend(step.clone());
                frames.push(step.unwrap_or_else(|| json!({"validation": record.to_string(), "record": record})));
                self.since = Timestamp::now();
                self.previous = match &record.result {
                    Ok(outcome) => ("success", outcome.message.clone()),
                    Err(error) => ("failure", error.message.clone()),
                };
            }
            Event::Validated { verdict, .. } => {
                let word = if verdict.is_valid { "accepted" } else { "rejected" };
                frames.push(json!({"validation": format!("The answer was {word}: {}", verdict.reason)}));
            }
            _ => {}
        }
    }
}

/// A step is sketched as it goes, and replaced once it is whole.
fn keep_up(steps: &mut Vec<AgentStep>, event: &Event) {
    match event {
        Event::Chose { step, remark, .. } => steps.push(AgentStep {
            number: *step,
            started_at: Timestamp::now(),
            remark: remark.clone(),
            ..AgentStep::default()
        }),
        Event::Acted { record, .. } => steps.last_mut().into_iter().for_each(|last| last.actions.push(record.clone())),
        Event::Stepped { step } => {
            steps.truncate(step.number - 1);
            steps.push((**step).clone());
        }
        _ => {}
    }
}

fn as_nottes(record: &ActionRecord) -> Option<Value> {
    let action = &record.action;
    let (name, required) = NOTTES_ACTIONS.iter().find(|(name, _)| action["type"] == *name)?;
    let is_malformed = record.result.as_ref().is_err_and(|error| error.code == civetta_core::ErrorCode::InvalidInput);
    let is_whole = required.iter().all(|choices| choices.split('|').any(|key| !action[key].is_null()));
    // They refuse a `goto` with any parameter of ours.
    (is_whole && !is_malformed)
        .then(|| if *name == "goto" { json!({"type": name, "url": action["url"]}) } else { action.clone() })
}

fn step(action: Value, started_at: Timestamp, (status, result): &(&str, String), remark: &str) -> Value {
    let state = json!({
        "previous_goal_status": status,
        "previous_goal_eval": result,
        "page_summary": "",
        "relevant_interactions": [],
        "memory": "",
        "next_goal": remark,
    });
    json!({"started_at": started_at, "ended_at": Timestamp::now().max(started_at), "action": action, "state": state})
}

pub(super) fn completion(report: &Report) -> Value {
    let action = json!({"type": "completion", "success": report.success, "answer": report.answer});
    let remark = report.steps.last().map_or("", |step| &step.remark);
    step(action, Timestamp::now(), &("unknown", String::new()), remark)
}

/// The log stream of a run that is over.
pub fn frames_of(info: &AgentInfo) -> Vec<Value> {
    info.steps.iter().cloned().chain([closing_frame(info)]).collect()
}

/// Without the report, since clients take frames of at most 5 MiB.
pub fn closing_frame(info: &AgentInfo) -> Value {
    json!({"status": "agent_stop", "agent": AgentInfo { report: None, ..info.clone() }})
}
