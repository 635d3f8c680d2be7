//! Notte's clients wait only 10 s for an answer to `captcha_solve`, and ask again if it says that solving goes on.

use std::time::Duration;

use civetta_core::{Error, ErrorCode, Result};
use futures::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;

use crate::server::http::not_found;
use crate::server::sessions::Live;
use crate::server::wire::Executed;

const LONGEST_WAIT: Duration = Duration::from_secs(5);

type Ending = watch::Receiver<Option<Result<Executed>>>;

/// A session's latest attempt, with its ID.
#[derive(Default)]
pub struct Solving(Mutex<Option<(String, Ending)>>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Poll {
    /// With this, `captcha_solve` answers within 5 s, and `captcha` says whether it is still solving.
    captcha_timeout_seconds: Option<f64>,
    /// Ask after this attempt, and start none.
    captcha_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Polled {
    #[serde(flatten)]
    executed: Executed,
    #[serde(skip_serializing_if = "Option::is_none")]
    captcha: Option<Status>,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    captcha_id: String,
    /// `solving`, `solved` or `failed`.
    state: &'static str,
    message: String,
    /// Notte's clients need it, as they do `generation`.
    page_id: &'static str,
    generation: u8,
}

impl Poll {
    /// The result of `taking` the action, or how far it has got.
    pub async fn answer(
        self,
        live: &Live,
        action: Value,
        taking: BoxFuture<'static, Result<Executed>>,
    ) -> Result<Polled> {
        if action["type"] != "captcha_solve" || self.captcha_timeout_seconds.is_none() {
            return Ok(Polled { executed: taking.await?, captcha: None });
        }
        let (captcha_id, mut ending) = match self.captcha_id {
            Some(id) => live.solving.find(&id)?,
            None => live.solving.start(taking),
        };
        let asked_at = Timestamp::now();
        let _ = tokio::time::timeout(LONGEST_WAIT, ending.wait_for(Option::is_some)).await;
        let ended = ending.borrow().clone().transpose()?;
        let state = ended.as_ref().map_or("solving", |executed| if executed.success { "solved" } else { "failed" });
        let executed = ended.unwrap_or_else(|| {
            let waiting = Error::new(ErrorCode::Timeout, "the captcha is still being solved");
            Executed::new(action, Err(waiting.hint("ask again with its `captcha_id`")), asked_at, Timestamp::now())
        });
        let status = Status { captcha_id, state, message: executed.message.clone(), page_id: "", generation: 0 };
        Ok(Polled { executed, captcha: Some(status) })
    }
}

impl Solving {
    fn start(&self, taking: BoxFuture<'static, Result<Executed>>) -> (String, Ending) {
        let (end, ending) = watch::channel(None);
        tokio::spawn(async move { drop(end.send(Some(taking.await))) });
        self.0.lock().insert((uuid::Uuid::new_v4().to_string(), ending)).clone()
    }

    fn find(&self, id: &str) -> Result<(String, Ending)> {
        self.0.lock().clone().filter(|(own, _)| own == id).ok_or_else(|| not_found("captcha", id))
    }
}
