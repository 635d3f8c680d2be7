//! What a failed request means, and so what to do about it.

use std::time::{Duration, SystemTime};

use genai::chat::StopReason;
use genai::webc;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::Usage;
use crate::text::brief;

#[derive(Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// What the request cost all the same.
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// Worth trying again, after this long if the provider says so.
    Passing(Option<Duration>),
    /// Nothing answers at the address.
    Unreachable,
    BadKey,
    /// The prompt does not fit the model's context.
    TooLong,
    /// The provider does not take this response format.
    FormatRefused,
    /// In chat completions, the model takes tools only with its reasoning off.
    ReasoningRefused,
    /// The model wrote a tool call that is not JSON.
    Malformed,
    Lasting,
}

const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context limit",
    "context window",
    "exceed_context_size",
    "exceeded model token limit",
    "exceeds max length",
    "exceeds the maximum number of tokens",
    "max_new_tokens` must be <=",
    "maximum prompt length",
    "prompt is too long",
    "range of input length",
    "reduce the length",
];
const FORMAT_REFUSED: &[&str] = &["response_format", "output_config", "output format", "schema", "grammar"];

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), usage: Usage::default() }
    }

    pub fn of(error: genai::Error) -> Self {
        match error {
            genai::Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    Self::of_status(status.as_u16(), &headers, &body)
                }
                webc::Error::Reqwest(cause) => Self::of_connection(&cause),
                other => Self::new(FaultKind::Lasting, brief(&other.to_string(), 200)),
            },
            genai::Error::ChatResponseGeneration { response_body, cause, .. } => Self::of_body(&response_body, &cause),
            other => Self::new(FaultKind::Lasting, brief(&other.to_string(), 300)),
        }
    }

    /// An error that came with the status 200, as OpenRouter's do once a reply has begun. One that broke a reply off
    /// stands beside the part that was written.
    pub fn in_body(body: &Value) -> Option<Self> {
        let places = [(&body["error"], 400), (&body["choices"][0]["error"], 502)];
        let (error, usual_status) = places.into_iter().find(|(error, _)| !error.is_null())?;
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(usual_status);
        Some(Self::of_status(status, &HeaderMap::new(), &json!({"error": error}).to_string()))
    }

    /// A reply that ended for a reason that makes it unusable, whatever it holds.
    pub fn of_stop(reason: &StopReason) -> Option<Self> {
        match reason.raw() {
            // OpenRouter's, Z.ai's, DeepSeek's, and two of Perplexity's.
            said @ ("error" | "network_error" | "insufficient_system_resource" | "failed" | "cancelled") => {
                Some(Self::new(FaultKind::Passing(None), format!("the reply was broken off ({said})")))
            }
            // Gemini's.
            "MALFORMED_FUNCTION_CALL" => Some(Self::new(FaultKind::Malformed, "a tool call was malformed")),
            // Z.ai's.
            said @ "sensitive" => Some(Self::declined(said)),
            said => matches!(reason, StopReason::ContentFilter(_)).then(|| Self::declined(said)),
        }
    }

    pub fn declined(why: &str) -> Self {
        Self::new(FaultKind::Lasting, format!("it declined to answer ({why})"))
    }

    fn of_body(body: &Value, cause: &str) -> Self {
        let is_call = |item: &Value| item["type"] == "function_call";
        if body.pointer("/choices/0/message/tool_calls").is_some()
            || body["output"].as_array().is_some_and(|items| items.iter().any(is_call))
        {
            let usage = serde_json::from_value(body["usage"].clone()).unwrap_or_default();
            let message = format!("a tool call's arguments are not a JSON object ({})", brief(cause, 200));
            return Self { usage: Usage::of(&usage), ..Self::new(FaultKind::Malformed, message) };
        }
        if let Some(why) = body["promptFeedback"]["blockReason"].as_str() {
            return Self::declined(why);
        }
        let unexpected = || format!("unexpected reply: {}", brief(&body.to_string(), 300));
        Self::in_body(body).unwrap_or_else(|| Self::new(FaultKind::Lasting, unexpected()))
    }

    fn of_connection(error: &reqwest::Error) -> Self {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        let root = causes.last().map(ToString::to_string).unwrap_or_default();
        match () {
            () if error.is_builder() => Self::new(FaultKind::BadKey, format!("the key cannot be sent: {root}")),
            () if error.is_connect() => Self::new(FaultKind::Unreachable, root),
            () => Self::new(FaultKind::Passing(None), root),
        }
    }

    fn of_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let said = error["message"].as_str().or(error.as_str()).or(json["message"].as_str()).unwrap_or(body);
        let lowered = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowered.contains(phrase));
        let kind = match status {
            // A spent budget does not come back by waiting.
            429 if says(&["insufficient_quota", "exceeded_current_quota", "insufficient balance"]) => {
                FaultKind::Lasting
            }
            408 | 409 | 429 | 500.. => FaultKind::Passing(asked_delay(headers, error)),
            // OpenRouter's 403 is for a flagged prompt, and Together's for a long one.
            403 if says(&["requires moderation"]) => FaultKind::Lasting,
            400 | 403 | 422 if says(TOO_LONG) => FaultKind::TooLong,
            401 | 403 => FaultKind::BadKey,
            400 if says(&["api_key_invalid", "incorrect api key"]) => FaultKind::BadKey,
            400 if says(&["set reasoning_effort to 'none'"]) => FaultKind::ReasoningRefused,
            413 => FaultKind::TooLong,
            400 if says(&["tool_use_failed", "json_validate_failed"]) => FaultKind::Malformed,
            400 | 422 if says(FORMAT_REFUSED) => FaultKind::FormatRefused,
            _ => FaultKind::Lasting,
        };
        Self::new(kind, format!("HTTP {status}: {}", brief(said, 500)))
    }
}

/// OpenAI's `retry-after-ms`, the standard `Retry-After`, or the `RetryInfo` that Gemini puts in the body.
fn asked_delay(headers: &HeaderMap, error: &Value) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    let in_details = || error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str());
    (header("retry-after-ms").and_then(seconds).map(|delay| delay / 1000))
        .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
        .or_else(|| seconds(in_details()?.strip_suffix('s')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(status: u16, header: Option<(&'static str, &str)>, body: &str) -> FaultKind {
        let headers = header.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Fault::of_status(status, &headers.collect(), body).kind
    }

    #[test]
    fn each_providers_words_for_a_long_prompt_are_known() {
        for said in [
            "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000",
            "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
            "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
            "Your request exceeded model token limit: 262144",
            "invalid params, context window exceeds limit",
            "Prompt exceeds max length",
            "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 32768",
            "Range of input length should be [1, 30720]",
        ] {
            assert_eq!(kind(400, None, said), FaultKind::TooLong, "{said}");
        }
    }

    #[test]
    fn not_every_403_is_about_the_key() {
        let long = "Input token count + max_tokens parameter must be less than the context length of the model";
        assert_eq!(kind(403, None, long), FaultKind::TooLong);
        assert_eq!(kind(403, None, "This model requires moderation. Your input was flagged"), FaultKind::Lasting);
        assert_eq!(kind(403, None, "Forbidden"), FaultKind::BadKey);
    }

    #[test]
    fn a_stop_is_a_fault_only_for_some_reasons() {
        let kind_of = |reason: &str| Fault::of_stop(&reason.to_owned().into()).map(|fault| fault.kind);
        assert_eq!(kind_of("MALFORMED_FUNCTION_CALL"), Some(FaultKind::Malformed));
        assert_eq!(["refusal", "SAFETY"].map(kind_of), [Some(FaultKind::Lasting); 2]);
        assert_eq!(["failed", "cancelled"].map(kind_of), [Some(FaultKind::Passing(None)); 2]);
        assert_eq!(["stop", "length", "tool_use", "eos"].map(kind_of), [None; 4]);
    }

    #[test]
    fn a_call_that_is_not_json_can_be_put_right_in_the_responses_format() {
        let body = json!({"output": [{"type": "function_call", "arguments": "{"}]});
        assert_eq!(Fault::of_body(&body, "not JSON").kind, FaultKind::Malformed);
    }

    #[test]
    fn each_way_of_asking_for_a_delay_is_read() {
        let after = |milliseconds| FaultKind::Passing(Some(Duration::from_millis(milliseconds)));
        assert_eq!(kind(429, Some(("retry-after", "7")), ""), after(7000));
        assert_eq!(kind(429, Some(("retry-after-ms", "250")), ""), after(250));
        assert_eq!(kind(503, Some(("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")), ""), after(0));
        assert_eq!(kind(429, None, r#"{"error": {"details": [{}, {"retryDelay": "1.5s"}]}}"#), after(1500));
        assert_eq!(kind(529, Some(("retry-after", "-1")), "overloaded"), FaultKind::Passing(None));
        assert_eq!(kind(429, None, r#"{"error": {"code": "insufficient_quota"}}"#), FaultKind::Lasting);
    }
}
