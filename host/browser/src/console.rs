//! A tab's console.
//!
//! Listening to it all the time would slow every page, and pages can detect it. The browser keeps each document's
//! last thousand messages anyway, and replays them to whoever begins to listen.

use chromiumoxide::cdp::js_protocol::runtime;
use civetta_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Tab;
use crate::cdp::{Channel, decode};
use crate::document::{Exception, Remote};
use crate::tracking::State;

const LONGEST_MESSAGE: usize = 2000;

#[derive(Debug, Clone, Serialize)]
pub struct ConsoleMessage {
    /// `log`, `warning`, `error` and so on, or `exception`.
    pub level: String,
    pub text: String,
    #[serde(skip)]
    timestamp: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Logged {
    #[serde(rename = "type")]
    level: Option<String>,
    #[serde(default)]
    args: Vec<Remote>,
    exception_details: Option<Exception>,
    timestamp: f64,
}

pub(crate) fn record(state: &mut State, channel: &Channel, method: &str, params: &RawValue) {
    if matches!(method, "Runtime.consoleAPICalled" | "Runtime.exceptionThrown")
        && let Some(messages) = state.console.get_mut(channel.id())
        && let Ok(Logged { level, args, exception_details, timestamp }) = decode(params)
    {
        let parts = args.iter().map(Remote::text).chain(exception_details.map(|thrown| thrown.message()));
        let text = format!("{:.LONGEST_MESSAGE$}", parts.collect::<Vec<_>>().join(" "));
        messages.push(ConsoleMessage { level: level.unwrap_or_else(|| "exception".to_owned()), text, timestamp });
    }
}

impl Tab {
    /// What its current documents have logged or thrown, oldest first.
    pub async fn console(&self) -> Result<Vec<ConsoleMessage>> {
        let mut messages = Vec::new();
        for channel in self.read(|tab| tab.channels().cloned().collect::<Vec<_>>())? {
            self.tracker.state().console.insert(channel.id().to_owned(), Vec::new());
            let replaying = channel.send(runtime::EnableParams {});
            channel.send(runtime::DisableParams {});
            // A frame that has gone has no messages.
            let _ = replaying.done().await;
            messages.extend(self.tracker.state().console.remove(channel.id()).unwrap_or_default());
        }
        messages.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
        Ok(messages)
    }
}
