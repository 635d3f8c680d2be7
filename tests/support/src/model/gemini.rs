//! Gemini's generateContent, from a model that signs its thoughts.

use serde_json::{Value, json};

use super::rules::{add_tool, only_keys, walk};
use super::{Asked, Said, items, require, text};

const FORMAT_KEYWORDS: &str = "$id $defs $ref $anchor type format title description enum items prefixItems minItems \
    maxItems minimum maximum anyOf oneOf properties additionalProperties required propertyOrdering";
const SIGNATURE: &str = "c2lnbmVk";

pub fn read(asked: &mut Asked) -> Result<(), String> {
    let body = asked.body.clone();
    only_keys(&body, "contents systemInstruction tools toolConfig generationConfig")?;
    for tool in items(&body["tools"]).flat_map(|tool| items(&tool["functionDeclarations"])) {
        let name = text(&tool["name"]);
        require(name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'), "a name must start with a letter")?;
        add_tool(asked, name, &tool["parametersJsonSchema"])?;
    }
    if let Some(schema) = body["generationConfig"].get("responseJsonSchema") {
        require(body["generationConfig"]["responseMimeType"] == "application/json", "responseMimeType is required")?;
        require(asked.tools.is_empty(), "function calling with a JSON response is unsupported")?;
        walk(schema, &mut |node| only_keys(node, FORMAT_KEYWORDS))?;
        asked.format = Some(schema.clone());
    }
    asked.system = items(&body["systemInstruction"]["parts"]).map(|part| text(&part["text"])).collect();
    asked.blocks.push((format!("{}{}", asked.system, body["tools"]), true));

    let mut unanswered: Vec<&Value> = Vec::new();
    for content in items(&body["contents"]) {
        let parts = &content["parts"];
        let names =
            |kind: &'static str| items(parts).filter_map(move |part| part[kind].get("name")).collect::<Vec<_>>();
        require(items(parts).next().is_some(), "contents.parts must not be empty")?;
        require(names("functionResponse") == unanswered, "function responses must match the previous turn's calls")?;
        unanswered = names("functionCall");
        let first_call = items(parts).find(|part| part.get("functionCall").is_some());
        require(
            first_call.is_none_or(|call| call["thoughtSignature"] == SIGNATURE),
            "a call lacks its thought_signature",
        )?;
        for part in items(parts) {
            let call = part.get("functionCall").map(Value::to_string).unwrap_or_default();
            let said = [text(&part["text"]), text(&part["functionResponse"]["response"]["content"]), &call].concat();
            let is_picture = text(&part["inline_data"]["mime_type"]).starts_with("image/");
            asked.say(content["role"] == "model", &said, is_picture.into(), true);
        }
    }
    require(unanswered.is_empty(), "function responses must match the previous turn's calls")
}

pub fn write(said: Said) -> Value {
    let calls = said.calls.iter().map(|(name, arguments)| json!({"functionCall": {"name": name, "args": arguments}}));
    let mut parts: Vec<_> =
        said.calls.is_empty().then(|| json!({"text": said.text})).into_iter().chain(calls).collect();
    parts[0]["thoughtSignature"] = SIGNATURE.into();
    let usage = json!({
        "promptTokenCount": said.input_tokens,
        "cachedContentTokenCount": said.cached_tokens,
        "candidatesTokenCount": said.output_tokens(),
    });
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "usageMetadata": usage})
}
