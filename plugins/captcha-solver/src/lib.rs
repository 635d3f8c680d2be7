//! Answers to captchas, from any service that has the `createTask` and `getTaskResult` calls.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use civetta_sdk::prelude::*;
use civetta_sdk::providers::{CaptchaProvider, Challenge, Widget};

struct Solver;

civetta_sdk::provide_captchas!(Solver);

impl CaptchaProvider for Solver {
    fn solve(challenge: Challenge) -> Result<String> {
        let pause = Duration::from_millis(config::get("poll_ms")?.parse()?);
        let mut answer = call("createTask", json!({"task": task_for(challenge)}))?;
        // A number at some services and a string at others, so it is sent back as it came.
        let task_id = answer["taskId"].clone();
        // The time limit in the manifest ends this.
        while answer["status"] != "ready" {
            system::sleep(pause);
            answer = call("getTaskResult", json!({"taskId": task_id}))?;
        }
        let solution =
            ["gRecaptchaResponse", "token", "text"].iter().find_map(|name| answer["solution"][name].as_str());
        solution.map(str::to_owned).ok_or_else(|| Error::new("the service's solution has neither a token nor a text"))
    }
}

fn task_for(challenge: Challenge) -> Value {
    let widget_task = |kind: &str, widget: Widget| {
        let mut task = json!({"type": kind, "websiteURL": widget.page_url, "websiteKey": widget.site_key});
        if widget.invisible {
            task["isInvisible"] = true.into();
        }
        task
    };
    match challenge {
        Challenge::Recaptcha(widget) if widget.enterprise => widget_task("RecaptchaV2EnterpriseTaskProxyless", widget),
        Challenge::Recaptcha(widget) => widget_task("RecaptchaV2TaskProxyless", widget),
        Challenge::Hcaptcha(widget) => widget_task("HCaptchaTaskProxyless", widget),
        Challenge::Turnstile(widget) => widget_task("TurnstileTaskProxyless", widget),
        Challenge::Image(picture) => json!({"type": "ImageToTextTask", "body": STANDARD.encode(picture)}),
    }
}

fn call(method: &str, mut request: Value) -> Result<Value> {
    request["clientKey"] = secrets::get("client_key")?.into();
    let url = format!("{}/{method}", config::get("api_url")?.trim_end_matches('/'));
    let response = http::post(&url).json(&request)?.send()?;
    let answer: Value = response.json().unwrap_or_default();
    let said = |name: &str| answer[name].as_str().unwrap_or_default();
    match answer["errorId"].as_i64() {
        Some(0) => Ok(answer),
        Some(_) => {
            Err(Error::new(format!("the service refused {method}: {} {}", said("errorCode"), said("errorDescription"))))
        }
        None => Err(Error::new(format!("{url} answered with status {}, and not as a solver does", response.status))),
    }
}
