//! Captchas in the markup that their makers document, and a stand-in for a solver service.

use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use civetta_test_support::{Reply, ScriptedModel, script};
use parking_lot::Mutex;

use super::*;

fn guarded_site() -> Site {
    let page = |challenge: &str| {
        format!(r#"<p>Private words</p><form method="post" action="/sent">{challenge}<button>Send</button></form>"#)
    };
    let hidden = |name: &str| format!(r#"<textarea name="{name}" style="display: none"></textarea>"#);
    let recaptcha = hidden("g-recaptcha-response");
    Site::new(&[
        ("/recaptcha", &page(&format!(r#"<div class="g-recaptcha" data-sitekey="key-r">{recaptcha}</div>"#))),
        (
            "/hcaptcha",
            &page(&format!(r#"<div class="h-captcha" data-sitekey="key-h">{}</div>"#, hidden("h-captcha-response"))),
        ),
        (
            "/turnstile",
            &page(
                r#"<div class="cf-turnstile" data-sitekey="key-t"><input type="hidden" name="cf-turnstile-response"></div>"#,
            ),
        ),
        (
            "/image",
            &page(r#"<img src="/captcha.svg" width="120" height="40"> <label>Letters <input name="letters"></label>"#),
        ),
        (
            "/rendered",
            &page(&format!(
                r#"<div><iframe src="{{{{OTHER}}}}/recaptcha/enterprise/anchor?ar=1&k=key-e"></iframe>{recaptcha}</div><script>
                var ___grecaptcha_cfg = {{clients: {{0: {{a: {{b: {{sitekey: "key-e", callback: (token) => document.title = token}}}}}}}}}}</script>"#
            )),
        ),
        (
            "/article",
            r#"<h1>CAPTCHA</h1><img src="/captcha.svg" width="120" height="40"><button class="g-recaptcha" data-sitekey="k">Go</button>"#,
        ),
        ("/captcha.svg", r#"<svg xmlns="http://www.w3.org/2000/svg"><text y="20">owl</text></svg>"#),
        ("/sent", "ok"),
    ])
}

/// Each task is still being worked on when it is first asked about.
fn solver() -> (Site, Arc<Mutex<Vec<Value>>>) {
    let tasks = Arc::<Mutex<Vec<Value>>>::default();
    let (created, asked) = (tasks.clone(), tasks.clone());
    let create = async move |Json(request): Json<Value>| {
        if request["clientKey"] != "client-key" {
            return Json(
                json!({"errorId": 1, "errorCode": "ERROR_KEY_DOES_NOT_EXIST", "errorDescription": "No such key"}),
            );
        }
        created.lock().push(request["task"].clone());
        Json(json!({"errorId": 0, "taskId": created.lock().len() - 1}))
    };
    let polls = Arc::<Mutex<usize>>::default();
    let result = async move |Json(request): Json<Value>| {
        *polls.lock() += 1;
        let task = asked.lock()[request["taskId"].as_u64().unwrap() as usize].clone();
        let token = format!("token-for-{}", task["websiteKey"].as_str().unwrap_or_default());
        let solution = match task["type"].as_str().unwrap() {
            _ if *polls.lock() % 2 == 1 => return Json(json!({"errorId": 0, "status": "processing"})),
            "ImageToTextTask" => json!({"text": "owl"}),
            "TurnstileTaskProxyless" => json!({"token": token}),
            _ => json!({"gRecaptchaResponse": token}),
        };
        Json(json!({"errorId": 0, "status": "ready", "solution": solution}))
    };
    (
        Site::with_routes(&[], Router::new().route("/createTask", post(create)).route("/getTaskResult", post(result))),
        tasks,
    )
}

#[test]
fn each_kind_is_reported_sent_to_the_provider_alone_and_answered() {
    let (workspace, site, (service, tasks)) = (workspace(), guarded_site(), solver());
    let settings = format!("--config api_url={} --config poll_ms=10 --secret client_key=vault:solver", service.url(""));
    install(&workspace, "captcha-solver", &settings, &format!("--http {}", service.url("")));
    piping(&workspace, "vault add-secret solver", "client-key").success();
    let mut host = workspace.mcp(&[]);
    let solve = json!({"type": "captcha_solve"});
    for (path, name, field, answer) in [
        ("/recaptcha?private=1", "reCAPTCHA", "g-recaptcha-response", "token-for-key-r"),
        ("/hcaptcha", "hCaptcha", "h-captcha-response", "token-for-key-h"),
        ("/turnstile", "Turnstile", "cf-turnstile-response", "token-for-key-t"),
        ("/image", "image challenge", "letters", "owl"),
        ("/rendered", "reCAPTCHA", "g-recaptcha-response", "token-for-key-e"),
    ] {
        assert_has(&host.goto(&site.url(path)), &format!("captcha: {name}"));
        host.execute(solve.clone()).unwrap();
        let seen = host.observe();
        assert!(!seen.contains("captcha: ") && seen.starts_with(answer) == (path == "/rendered"), "{seen}");
        click(&mut host, "button");
        assert_eq!(posted(&site, "/sent")[field], answer);
    }
    let sent = tasks.lock().clone();
    assert_eq!(
        sent[0],
        json!({"type": "RecaptchaV2TaskProxyless", "websiteURL": site.url("/"), "websiteKey": "key-r"})
    );
    assert_eq!(sent[4]["type"], "RecaptchaV2EnterpriseTaskProxyless");
    let picture =
        base64::Engine::decode(&base64::engine::general_purpose::STANDARD, sent[3]["body"].as_str().unwrap()).unwrap();
    assert_eq!(picture[16..24], [0, 0, 0, 120, 0, 0, 0, 40], "the PNG's size");
    assert!(!host.goto(&site.url("/article")).contains("captcha: "));

    piping(&workspace, "vault add-secret solver", "another-key").success();
    host.goto(&site.url("/recaptcha"));
    assert_has(&host.execute(solve).unwrap_err(), "ERROR_KEY_DOES_NOT_EXIST");
}

#[test]
fn with_no_provider_a_person_is_asked_and_with_no_person_the_run_ends() {
    let (workspace, site) = (workspace(), guarded_site());
    let solving = || script::doing([json!({"type": "captcha_solve"})]);
    let model = ScriptedModel::playing([solving(), solving(), Reply::done("sent")]);
    let mut command = workspace.command(["run", "Send it", "--url", &site.url("/hcaptcha")]);
    let error = Run::of(model.serve(&mut command)).failure();
    assert!(
        error.contains("needs-person") && error.contains("hCaptcha") && error.contains("no captcha provider"),
        "{error}"
    );

    let answer = std::fs::File::open(workspace.write("answer.txt", "I have solved it\n")).unwrap();
    let run = Run::of(command.arg("--interactive").stdin(answer));
    assert_has(&run.stderr, "a person has to solve the hCaptcha");
    assert_has(&run.success(), "sent");
}
