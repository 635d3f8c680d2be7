//! Single questions, in each provider's format.

use std::time::{Duration, Instant};

use civetta::{Backoff, ErrorCode, Model, ModelOptions, Prompt, Schema};
use civetta_test_support::{Reply, ScriptedModel};
use serde_json::{Value, json};

use super::{model, options_for};

fn asking_for(schema: Value) -> Prompt {
    Prompt { schema: Some(Schema::new(schema).unwrap()), ..Prompt::new("Go") }
}

#[tokio::test]
async fn awkward_schemas_are_taken_by_every_format() {
    let size = json!({"oneOf": [{"const": "S"}, {"type": "integer", "minimum": 1, "multipleOf": 2}]});
    let cases = [
        (
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "definitions": {"Size": size},
                "properties": {"size": {"$ref": "#/definitions/Size"}, "code": {"type": "string", "maxLength": 3}},
                "required": ["size", "code"]}),
            json!({"size": 2, "code": "a"}),
        ),
        (json!({"type": "object", "properties": {"optional": {"type": "string", "default": "x"}}}), json!({})),
        (json!({"type": "object", "additionalProperties": {"type": "number"}}), json!({"a": 1})),
        (json!({"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}), json!({})),
    ];
    for name in ScriptedModel::NAMES {
        for (schema, answer) in &cases {
            let server = ScriptedModel::playing([Reply::json(answer.clone())]);
            let given = model(&server, name).ask(&asking_for(schema.clone())).await.unwrap();
            assert_eq!((given.text, given.usage.calls), (answer.to_string(), 1), "{name}");
            assert!(given.usage.input_tokens > 0 && given.usage.output_tokens > 0);
        }
        let server = ScriptedModel::playing([Reply::json(json!({"value": [1, 2]}))]);
        let list = asking_for(json!({"type": "array", "items": {"type": "integer"}, "minItems": 2}));
        assert_eq!(model(&server, name).ask(&list).await.unwrap().text, "[1,2]");
        assert!(server.asked()[0].format.is_some(), "{name}");
    }
}

#[tokio::test]
async fn a_misfit_is_explained_twice_and_no_more() {
    let prompt = asking_for(json!({"type": "object", "properties": {"n": {"maximum": 3}}, "required": ["n"]}));
    let [prose, large, good] =
        ["Hello", r#"{"n": 4}"#, "```json\n{\"n\": 3}\n```"].map(|text| Reply::Text(text.into()));
    let server = ScriptedModel::playing([prose.clone(), large.clone(), good, prose.clone(), prose, large]);
    let model = model(&server, "openai/scripted");
    assert_eq!(model.ask(&prompt).await.unwrap().usage.calls, 3);
    assert!(server.asked()[2].news().contains("at /n: value is greater than the maximum of 3"));
    assert!(model.ask(&prompt).await.unwrap_err().message.contains("no usable reply: at /n"));
    assert_eq!(server.asked().len(), 6);
}

#[tokio::test]
async fn a_refused_format_moves_into_the_prompt_for_good() {
    let refusal = Reply::error(400, "This model does not support response_format json_schema");
    let server = ScriptedModel::playing([refusal, Reply::json(json!({})), Reply::json(json!({}))]);
    let (model, prompt) = (model(&server, "groq/scripted"), asking_for(json!({"type": "object"})));
    model.ask(&prompt).await.unwrap();
    model.ask(&prompt).await.unwrap();
    assert_eq!(server.asked().iter().map(|asked| asked.format.is_some()).collect::<Vec<_>>(), [true, false, false]);
}

#[tokio::test]
async fn retries_wait_as_long_as_they_are_asked_to() {
    let limited = |seconds: &str| Reply::Raw(429, vec![("retry-after", seconds.into())], json!({"error": "slow down"}));
    let server = ScriptedModel::playing([
        limited("1"),
        Reply::error(529, "Overloaded"),
        Reply::Text("Hi".into()),
        limited("3600"),
    ]);
    let (model, started) = (model(&server, "anthropic/scripted"), Instant::now());
    assert_eq!(model.ask(&Prompt::new("Go")).await.unwrap().text, "Hi");
    assert!(started.elapsed() >= Duration::from_secs(1));
    assert!(model.ask(&Prompt::new("Go")).await.unwrap_err().message.contains("a wait of 3600 s"));
}

#[tokio::test]
async fn lasting_faults_are_named_and_not_retried() {
    let in_body = json!({"error": {"code": 402, "message": "Out of credits"}});
    let refusal = json!({"choices": [{"message": {"content": null, "refusal": "I will not"}}]});
    let replies =
        [Reply::error(404, "No such model"), Reply::Raw(200, vec![], in_body), Reply::Raw(200, vec![], refusal)];
    let server = ScriptedModel::playing(replies);
    for said in ["HTTP 404: No such model", "Out of credits", "declined to answer (I will not)"] {
        let error = model(&server, "openrouter/a/b").ask(&Prompt::new("Go")).await.unwrap_err();
        assert!(error.message.contains(said), "{error}");
    }

    let options = ModelOptions { key: Some("a-wrong-key".into()), ..options_for(&server, "gemini/x") };
    let error = Model::new("gemini/x", options).unwrap().ask(&Prompt::new("Go")).await.unwrap_err();
    assert_eq!((error.code, error.hint.as_deref()), (ErrorCode::MissingKey, Some("check GEMINI_API_KEY")));
    assert!(!error.message.contains("a-wrong-key"), "{error}");
    assert_eq!(server.take_faults().len(), 1);
}

#[tokio::test]
async fn a_reply_that_was_broken_off_or_blocked_is_no_answer() {
    let ending = |reason: &str, error: Value| {
        let choice = json!({"message": {"content": "The price is 1"}, "finish_reason": reason, "error": error});
        Reply::Raw(200, vec![], json!({"choices": [choice]}))
    };
    let gemini = |body: Value| Reply::Raw(200, vec![], body);
    for (name, broken) in [
        ("openrouter/a/b", ending("error", json!({"code": 502, "message": "Provider disconnected"}))),
        ("deepseek/x", ending("insufficient_system_resource", Value::Null)),
        ("zai/x", ending("network_error", Value::Null)),
    ] {
        let server = ScriptedModel::playing([broken, Reply::Text("The price is 120".into())]);
        assert_eq!(model(&server, name).ask(&Prompt::new("Go")).await.unwrap().text, "The price is 120", "{name}");
    }
    for (name, blocked, said) in [
        ("zai/x", ending("sensitive", Value::Null), "declined to answer (sensitive)"),
        ("openrouter/a/b", ending("error", json!({"code": 402, "message": "Out of credits"})), "Out of credits"),
        ("gemini/x", gemini(json!({"promptFeedback": {"blockReason": "SAFETY"}})), "declined to answer (SAFETY)"),
    ] {
        let server = ScriptedModel::playing([blocked]);
        let error = model(&server, name).ask(&Prompt::new("Go")).await.unwrap_err();
        assert!(error.message.contains(said), "{error}");
    }
}

#[tokio::test]
async fn a_silent_server_is_given_up_on() {
    let server = ScriptedModel::new(|_| Reply::Hang);
    let backoff = Backoff { tries: 1, ..Backoff::default() };
    let options = ModelOptions { timeout: Duration::from_millis(100), backoff, ..options_for(&server, "openai/x") };
    let error = Model::new("openai/x", options).unwrap().ask(&Prompt::new("Go")).await.unwrap_err();
    assert!(error.message.contains("timed out"), "{error}");
}

#[tokio::test]
async fn every_provider_sends_the_name_as_typed() {
    let server = ScriptedModel::new(|_| Reply::json(json!({})));
    let providers = "openai openrouter ollama groq cerebras together_ai xai deepseek moonshot zai qwen minimax";
    for provider in providers.split(' ') {
        // Anthropic's format takes the effort from the end of a name; the others must not.
        let name = if provider == "minimax" { "MiniMax-M2" } else { "maker/model-max" };
        model(&server, &format!("{provider}/{name}")).ask(&asking_for(json!({"type": "object"}))).await.unwrap();
        let body = server.asked().pop().unwrap().body;
        assert_eq!((body["model"].as_str(), body.get("reasoning_effort")), (Some(name), None), "{provider}");
    }
}

#[tokio::test]
async fn perplexity_is_asked_in_its_own_responses_format() {
    // It answers in prose first, so that its own words come back to it, and then with the request.
    let answer = |axum::Json(body): axum::Json<Value>| async move {
        let text = if body["input"][2].is_null() { "Hello".to_owned() } else { body.to_string() };
        let output = json!([{"type": "message", "content": [{"type": "output_text", "text": text}]}]);
        let usage =
            json!({"input_tokens": 9, "output_tokens": 1, "input_tokens_details": {"cache_read_input_tokens": 4}});
        axum::Json(
            json!({"id": "r", "status": "completed", "model": "m", "error": null, "output": output, "usage": usage}),
        )
    };
    let routes = axum::Router::new().route("/v1/responses", axum::routing::post(answer));
    let site = civetta_test_support::Site::with_routes(&[], routes);
    for (name, sent, is_limited) in [("sonar", "perplexity/sonar", false), ("anthropic/x", "anthropic/x", true)] {
        let options = ModelOptions { base_url: Some(site.url("")), key: Some("k".into()), ..ModelOptions::default() };
        let model = Model::new(&format!("perplexity/{name}"), options).unwrap();
        let answer = model.ask(&asking_for(json!({"type": "object"}))).await.unwrap();
        let body: Value = serde_json::from_str(&answer.text).unwrap();
        assert_eq!((body["model"].as_str(), body["max_output_tokens"].is_number()), (Some(sent), is_limited));
        assert_eq!((body["response_format"]["type"].as_str(), body.get("text")), (Some("json_schema"), None));
        assert_eq!(body["input"][1], json!({"type": "message", "role": "user", "content": "Go"}));
        assert_eq!(body["input"][2], json!({"type": "message", "role": "assistant", "content": "Hello"}));
        assert_eq!(answer.usage.cached_tokens, 8);
    }
}
