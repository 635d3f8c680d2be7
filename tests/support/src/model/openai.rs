//! OpenAI's chat completions.

use serde_json::{Value, json};

use super::rules::{add_tool, closed, only_keys, walk};
use super::{Asked, Said, items, require, text};

const PARAMETERS: &str = "model messages stream tools tool_choice response_format max_tokens max_completion_tokens \
    temperature reasoning_effort prompt_cache_key prompt_cache_options";
const STRICT_KEYWORDS: &str = "type description title enum const anyOf $ref $defs properties required \
    additionalProperties items minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum multipleOf pattern format";

pub fn read(asked: &mut Asked) -> Result<(), String> {
    let body = asked.body.clone();
    only_keys(&body, PARAMETERS)?;
    require(items(&body["tools"]).count() <= 128 && body["tools"] != json!([]), "tools must have 1 to 128 items")?;
    let reasons = text(&body["model"]).starts_with("gpt-5.6") && body["reasoning_effort"] != "none";
    require(!reasons || body.get("tools").is_none(), "to use function tools, set reasoning_effort to 'none'")?;
    for tool in items(&body["tools"]).map(|tool| &tool["function"]) {
        add_tool(asked, text(&tool["name"]), &tool["parameters"])?;
        walk(&tool["parameters"], &mut |node| {
            require(node["type"] != "array" || node.get("items").is_some(), "array schema missing items")
        })?;
    }
    asked.blocks.push((body["tools"].to_string(), true));
    if let Some(format) = body["response_format"].get("json_schema") {
        require(format["schema"]["type"] == "object", "response_format's schema must be of type object")?;
        if format["strict"] == true {
            walk(&format["schema"], &mut strict)?;
        }
        asked.blocks.push((format.to_string(), true));
        asked.format = Some(format["schema"].clone());
    }

    let mut unanswered: Vec<&Value> = Vec::new();
    for message in items(&body["messages"]) {
        let role = text(&message["role"]);
        let pictures: Vec<_> = items(&message["content"]).filter_map(|part| part.get("image_url")).collect();
        require(pictures.is_empty() || role == "user", "images are only allowed in messages from the user")?;
        require(pictures.iter().all(|picture| text(&picture["url"]).starts_with("data:image/")), "invalid image")?;
        let mut said: String = items(&message["content"]).map(|part| text(&part["text"])).collect();
        said += text(&message["content"]);
        if role == "tool" {
            let call = unanswered.iter().position(|id| **id == message["tool_call_id"]);
            unanswered.remove(call.ok_or("a tool message must answer a preceding tool call")?);
        } else {
            require(unanswered.is_empty(), "each tool call must be followed by a tool message")?;
            for call in items(&message["tool_calls"]) {
                unanswered.push(&call["id"]);
                said += &format!("{}{}", text(&call["function"]["name"]), text(&call["function"]["arguments"]));
            }
        }
        if role == "system" {
            asked.blocks.push((said.clone(), true));
            asked.system = said;
        } else {
            asked.say(role == "assistant", &said, pictures.len(), true);
        }
    }
    require(unanswered.is_empty(), "each tool call must be followed by a tool message")?;
    let names_json = format!("{}{}", asked.system, asked.text()).to_lowercase().contains("json");
    require(body["response_format"]["type"] != "json_object" || names_json, "messages must contain the word json")
}

fn strict(schema: &Value) -> Result<(), String> {
    only_keys(schema, STRICT_KEYWORDS)?;
    closed(schema)?;
    let properties = schema["properties"].as_object().map_or(0, |properties| properties.len());
    require(properties == items(&schema["required"]).count(), "a strict schema must require every property")
}

pub fn write(said: Said) -> Value {
    let call = |(index, (name, arguments)): (usize, &(String, Value))| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"id": format!("call_{}_{index}", said.serial), "type": "function", "function": function})
    };
    let (message, finish_reason) = if said.calls.is_empty() {
        (json!({"role": "assistant", "content": said.text, "refusal": null}), "stop")
    } else {
        let calls: Vec<_> = said.calls.iter().enumerate().map(call).collect();
        (json!({"role": "assistant", "content": null, "tool_calls": calls}), "tool_calls")
    };
    let usage = json!({
        "prompt_tokens": said.input_tokens,
        "completion_tokens": said.output_tokens(),
        "prompt_tokens_details": {"cached_tokens": said.cached_tokens},
    });
    json!({"object": "chat.completion", "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}], "usage": usage})
}
