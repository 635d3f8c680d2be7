//! Anthropic's messages, from a model that thinks before it calls tools.

use serde_json::{Value, json};

use super::rules::{add_tool, closed, only_keys, walk};
use super::{Asked, Said, items, require, text};

const FORMAT_KEYWORDS: &str = "type description title enum const default anyOf allOf $ref $defs properties required \
    additionalProperties items minItems pattern format";
const SIGNATURE: &str = "signed-by-the-server";

pub fn read(asked: &mut Asked) -> Result<(), String> {
    let body = asked.body.clone();
    only_keys(&body, "model messages stream system tools max_tokens output_config thinking")?;
    require(body["max_tokens"].is_u64(), "max_tokens: field required")?;
    require(body.to_string().matches("\"cache_control\":").count() <= 4, "at most 4 blocks may have cache_control")?;
    for tool in items(&body["tools"]) {
        add_tool(asked, text(&tool["name"]), &tool["input_schema"])?;
    }
    asked.blocks.push((body["tools"].to_string(), false));
    if let Some(schema) = body["output_config"]["format"].get("schema") {
        walk(schema, &mut constrained)?;
        asked.format = Some(schema.clone());
    }
    for block in blocks(&body["system"]) {
        asked.system += text(&block["text"]);
        asked.blocks.push((text(&block["text"]).to_owned(), block.get("cache_control").is_some()));
    }

    let messages = &body["messages"];
    let last_role = items(messages).last().map(|message| text(&message["role"]));
    require(messages[0]["role"] == "user" && last_role == Some("user"), "messages must start and end with the user")?;
    let mut unanswered: Vec<Value> = Vec::new();
    for message in items(messages) {
        let content = blocks(&message["content"]);
        for block in &content {
            let (kind, mut said) = (text(&block["type"]), text(&block["text"]).to_owned());
            if kind == "tool_result" {
                let call = unanswered.iter().position(|id| *id == block["tool_use_id"]);
                unanswered.remove(call.ok_or("a tool_result must answer a tool_use in the previous message")?);
                said += text(&block["content"]);
            } else if kind == "tool_use" {
                require(content[0]["signature"] == SIGNATURE, "thinking blocks must be passed back unchanged")?;
                require(block["input"].is_object(), "a tool_use's input must be an object")?;
                unanswered.push(block["id"].clone());
                said = format!("{}{}", text(&block["name"]), block["input"]);
            } else {
                require(unanswered.is_empty(), "each tool_use needs its tool_result immediately after")?;
                require(kind != "text" || !said.trim().is_empty(), "text content blocks must be non-empty")?;
            }
            let is_picture = text(&block["source"]["media_type"]).starts_with("image/");
            asked.say(message["role"] == "assistant", &said, is_picture.into(), block.get("cache_control").is_some());
        }
    }
    require(unanswered.is_empty(), "each tool_use needs its tool_result immediately after")
}

fn blocks(content: &Value) -> Vec<Value> {
    content
        .as_str()
        .map_or_else(|| items(content).cloned().collect(), |text| vec![json!({"type": "text", "text": text})])
}

fn constrained(schema: &Value) -> Result<(), String> {
    only_keys(schema, if schema.get("anyOf").is_some() { "anyOf title description" } else { FORMAT_KEYWORDS })?;
    require(schema["minItems"].as_u64().is_none_or(|least| least <= 1), "minItems may only be 0 or 1")?;
    closed(schema)
}

pub fn write(said: Said) -> Value {
    let mut content = vec![json!({"type": "thinking", "thinking": "", "signature": SIGNATURE})];
    content.extend((!said.text.is_empty()).then(|| json!({"type": "text", "text": said.text})));
    content.extend(said.calls.iter().enumerate().map(|(index, (name, input))| {
        json!({"type": "tool_use", "id": format!("toolu_{}_{index}", said.serial), "name": name, "input": input})
    }));
    let usage = json!({
        "input_tokens": said.input_tokens - said.cached_tokens,
        "cache_read_input_tokens": said.cached_tokens,
        "output_tokens": said.output_tokens(),
    });
    let stop_reason = if said.calls.is_empty() { "end_turn" } else { "tool_use" };
    json!({"type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage})
}
