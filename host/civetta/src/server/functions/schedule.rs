//! Runs that start by themselves. A turn is taken by moving the stored due time on before the run starts, so neither a
//! restart nor a second server takes it again.

use std::sync::LazyLock;
use std::time::Duration;

use civetta_core::Result;
use civetta_identity::Placeholder;
use civetta_store::failed;
use croner::Cron;
use croner::parser::{CronParser, Seconds};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::save;
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::http::invalid;
use crate::server::wire::RunInput;

const TICK: Duration = Duration::from_millis(500);
const NEVER: i64 = i64::MAX;

#[derive(Serialize, Deserialize)]
struct Schedule {
    cron: String,
    input: RunInput,
    /// The key that set it, whose rights its runs have for as long as that key lasts.
    key_id: Option<String>,
}

enum Timetable {
    Every(SignedDuration),
    Cron(Box<Cron>),
}

impl Timetable {
    /// Amazon EventBridge's two forms, which Notte takes, or a line of a crontab. Times are in UTC.
    fn parse(text: &str) -> Result<Self> {
        static RATE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^rate\(([1-9][0-9]{0,4}) (second|minute|hour|day)s?\)$").unwrap());
        let bad = |cause: &dyn std::fmt::Display| {
            invalid(format!("`{text:.100}` is not a schedule: {cause}"))
                .hint("daily at noon is `0 12 * * *` or `0 12 ? * * *`, and hourly is `rate(1 hour)`")
        };
        let text = text.trim();
        if let Some(rate) = RATE.captures(text) {
            let unit = match &rate[2] {
                "second" => 1,
                "minute" => 60,
                "hour" => 3600,
                _ => 86_400,
            };
            return Ok(Self::Every(SignedDuration::from_secs(
                unit * rate[1].parse::<i64>().map_err(|cause| bad(&cause))?,
            )));
        }
        let text = text.strip_prefix("cron(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
        let parser = CronParser::builder().sloppy_ranges(true);
        let cron = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [_, _, _, _, _] => parser.seconds(Seconds::Disallowed).build().parse(text),
            [_, _, day, _, weekday, _] if (day == "?") != (weekday == "?") => parser
                .seconds(Seconds::Required)
                .alternative_weekdays(true)
                .build()
                .parse(&format!("0 {}", text.replace('?', "*"))),
            _ => return Err(bad(&"it needs five fields, or six with `?` for either the day or the weekday")),
        };
        cron.map(|cron| Self::Cron(Box::new(cron))).map_err(|cause| bad(&cause))
    }

    /// The first time after `now`, in seconds. An interval counts from `start`.
    fn next(&self, start: i64, now: Timestamp) -> i64 {
        match self {
            Self::Every(interval) => start + ((now.as_second() - start) / interval.as_secs() + 1) * interval.as_secs(),
            Self::Cron(cron) => {
                let next = cron.find_next_occurrence(&now.to_zoned_datetime(TimeZone::UTC), false);
                next.map_or(NEVER, |next| next.timestamp().as_second().max(now.as_second() + 1))
            }
        }
    }
}

impl Server {
    pub async fn set_schedule(&self, caller: &Caller, id: &str, cron: String, input: RunInput) -> Result<()> {
        let (function, now) = (self.function(caller, id).await?, Timestamp::now());
        let due_at = Timetable::parse(&cron)?.next(now.as_second(), now);
        if due_at == NEVER {
            return Err(invalid(format!("`{cron:.100}` names no time to come")));
        }
        let program = self.program("function", &self.source(id, &function.latest_version).await?).await?;
        let variables = input.variables.clone().unwrap_or_default();
        program.check(&variables).and(input.notifiers())?;
        let public = program.without_secrets(&variables);
        let is_placeholder = |value: &serde_json::Value| value.as_str().and_then(Placeholder::parse).is_some();
        if variables.iter().any(|(name, value)| !public.contains_key(name) && !is_placeholder(value)) {
            return Err(invalid("a schedule shows its variables, so it takes no secret")
                .hint("give a placeholder such as `mycoolpassword` as its value, and a `vault_id` in `session`"));
        }
        let sealed =
            self.seal(id, &Schedule { cron: cron.clone(), input, key_id: caller.key_id().map(str::to_owned) }).await?;
        let (mut transaction, mut info) = self.open_function(caller, id).await?;
        (info.schedule_cron, info.schedule_variables, info.schedule_state) =
            (Some(cron), Some(variables), Some("enabled".to_owned()));
        let upsert = sqlx::query(
            "INSERT INTO function_schedules (owner, function_id, due_at, sealed) VALUES ($1, $2, $3, $4)
             ON CONFLICT (function_id) DO UPDATE SET due_at = $3, sealed = $4",
        );
        upsert
            .bind(&caller.owner)
            .bind(id)
            .bind(due_at)
            .bind(sealed)
            .execute(&mut *transaction)
            .await
            .map_err(failed)?;
        save(transaction, info).await.map(drop)
    }

    pub async fn remove_schedule(&self, caller: &Caller, id: &str) -> Result<()> {
        let (mut transaction, mut info) = self.open_function(caller, id).await?;
        (info.schedule_cron, info.schedule_variables, info.schedule_state) = (None, None, None);
        let delete = sqlx::query("DELETE FROM function_schedules WHERE function_id = $1").bind(id);
        delete.execute(&mut *transaction).await.map_err(failed)?;
        save(transaction, info).await.map(drop)
    }

    pub(in crate::server) async fn keep_schedules(self) {
        loop {
            if let Err(error) = self.start_due_runs().await {
                tracing::error!("the schedules could not be read: {}", error.message);
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn start_due_runs(&self) -> Result<()> {
        let query = "SELECT owner, function_id, due_at, sealed FROM function_schedules WHERE due_at <= $1";
        let due: Vec<(String, String, i64, Vec<u8>)> = self
            .store()
            .patiently(|pool| sqlx::query_as(query).bind(Timestamp::now().as_second()).fetch_all(pool))
            .await?;
        for (owner, id, due_at, sealed) in due {
            if let Err(error) = self.take_turn(owner, &id, due_at, &sealed).await {
                tracing::error!(function = id, "a scheduled run did not start: {}", error.message);
            }
        }
        Ok(())
    }

    /// All the turns that were missed count as one. A turn is dropped while the function still runs or waits to.
    async fn take_turn(&self, owner: String, id: &str, due_at: i64, sealed: &[u8]) -> Result<()> {
        let Schedule { cron, input, key_id } = self.unseal(id, sealed).await?;
        let claim = sqlx::query("UPDATE function_schedules SET due_at = $1 WHERE function_id = $2 AND due_at = $3");
        let claim = claim.bind(Timetable::parse(&cron)?.next(due_at, Timestamp::now())).bind(id).bind(due_at);
        if claim.execute(self.store().pool().await?).await.map_err(failed)?.rows_affected() == 0 {
            return Ok(());
        }
        if !self.records().started_in(id).await?.is_empty() {
            tracing::warn!(function = id, "a scheduled run was dropped, since the last one has not ended");
            return Ok(());
        }
        let Some(caller) = Caller::again(owner.clone(), key_id, self.keys()).await? else {
            let mut operator = Caller::admin();
            operator.owner = owner;
            return self
                .change_function(&operator, id, |info| info.schedule_state = Some("paused".to_owned()))
                .await
                .map(drop);
        };
        let run = self.create_run(&caller, id).await?;
        self.start_run(&caller, id, &run.function_run_id, input).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_counts_weekdays_its_own_way() {
        // A Saturday.
        let now: Timestamp = "2027-01-02T12:00:00.4Z".parse().unwrap();
        for (text, next) in [
            ("0 12 ? * * *", "2027-01-03T12:00:00Z"),
            ("30 8 * * 1", "2027-01-04T08:30:00Z"),
            ("30 8 ? * 1 *", "2027-01-03T08:30:00Z"),
            ("cron(0/15 * ? * MON-FRI *)", "2027-01-04T00:00:00Z"),
            ("0 0 L * ? 2028", "2028-01-31T00:00:00Z"),
            ("rate(2 hours)", "2027-01-02T14:00:00Z"),
        ] {
            let due = Timetable::parse(text).unwrap().next(now.as_second(), now);
            assert_eq!(Timestamp::from_second(due).unwrap().to_string(), next, "{text}");
        }
        for text in ["", "* * * * * *", "61 * * * *", "rate(0 days)"] {
            assert!(Timetable::parse(text).is_err(), "{text}");
        }
    }
}
