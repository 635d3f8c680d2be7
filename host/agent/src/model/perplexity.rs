//! Where Perplexity's responses differ from OpenAI's, which are what genai writes and reads.

use genai::chat::{ChatMessage, ChatOptions, ChatResponse, ChatRole, ContentPart};
use serde_json::{Value, json};

/// Anthropic's models are refused without a limit.
const ANTHROPIC_OUTPUT_TOKENS: u32 = 16_000;

/// Replaces the input that genai would send.
pub fn write(model: &str, messages: &[ChatMessage], options: &mut ChatOptions) {
    options.extra_body.get_or_insert_default()["input"] = messages.iter().flat_map(items).collect();
    if model.starts_with("anthropic/") {
        options.max_tokens = options.max_tokens.or(Some(ANTHROPIC_OUTPUT_TOKENS));
    }
}

/// Adds what genai does not look for in `body`.
pub fn read(body: &Value, response: &mut ChatResponse) {
    for part in response.content.iter_mut() {
        if let ContentPart::ToolCall(call) = part {
            let item = body["output"].as_array().into_iter().flatten().find(|item| item["call_id"] == call.call_id);
            let signature = item.and_then(|item| item["thought_signature"].as_str());
            call.thought_signatures = signature.map(|signature| vec![signature.to_owned()]);
        }
    }
    if let Some(cached) = body["usage"]["input_tokens_details"]["cache_read_input_tokens"].as_i64() {
        response.usage.prompt_tokens_details.get_or_insert_default().cached_tokens = cached.try_into().ok();
    }
}

/// There is no `output_text` among the parts of an input, a call carries its own signature, and some of the models
/// behind Perplexity need the tool's name with its result.
fn items(message: &ChatMessage) -> Vec<Value> {
    let (mut reasoning, mut parts, mut tool_uses) = (Vec::new(), Vec::new(), Vec::new());
    for part in &message.content {
        match part {
            ContentPart::Text(text) => parts.push(json!({"type": "input_text", "text": text})),
            ContentPart::Binary(picture) => {
                parts.push(json!({"type": "input_image", "image_url": picture.clone().into_url()}));
            }
            ContentPart::ThoughtSignature(sealed) => {
                reasoning.push(json!({"type": "reasoning", "encrypted_content": sealed, "summary": []}));
            }
            ContentPart::ToolCall(call) => {
                let (id, name, arguments) = (&call.call_id, &call.fn_name, call.fn_arguments.to_string());
                let item = json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
                tool_uses.push(with(item, "thought_signature", call.thought_signatures.iter().flatten().next()));
            }
            ContentPart::ToolResponse(result) => {
                let item = json!({"type": "function_call_output", "call_id": result.call_id, "output": result.content});
                tool_uses.push(with(item, "name", result.fn_name.as_ref()));
            }
            _ => {}
        }
    }
    let role = match message.role {
        ChatRole::System => "system",
        ChatRole::Assistant => "assistant",
        ChatRole::User | ChatRole::Tool => "user",
    };
    let said = (!parts.is_empty()).then(|| {
        let content =
            if message.content.contains_binary() { json!(parts) } else { json!(message.content.joined_texts()) };
        json!({"type": "message", "role": role, "content": content})
    });
    reasoning.into_iter().chain(said).chain(tool_uses).collect()
}

fn with(mut item: Value, key: &str, text: Option<&String>) -> Value {
    if let Some(text) = text {
        item[key] = json!(text);
    }
    item
}

#[cfg(test)]
mod tests {
    use genai::ModelIden;
    use genai::adapter::AdapterKind;
    use genai::chat::{MessageContent, ToolCall, ToolResponse};

    use super::*;

    #[test]
    fn a_call_goes_back_with_its_signature_and_its_result_with_its_name() {
        let call = ToolCall {
            call_id: "c".into(),
            fn_name: "click".into(),
            fn_arguments: json!({}),
            thought_signatures: None,
        };
        let result = ToolResponse::from_tool_call(&call, "clicked");
        let model = ModelIden::new(AdapterKind::OpenAIResp, "google/x");
        let mut response = ChatResponse {
            content: MessageContent::from_text("Now").append(call),
            reasoning_content: None,
            model_iden: model.clone(),
            provider_model_iden: model,
            stop_reason: None,
            usage: Default::default(),
            captured_raw_body: None,
            response_id: None,
        };
        read(&json!({"output": [{"type": "function_call", "call_id": "c", "thought_signature": "s"}]}), &mut response);
        let mut options = ChatOptions::default();
        write("google/x", &[ChatMessage::assistant(response.content), ChatMessage::tool(result)], &mut options);
        let expected = json!([
            {"type": "message", "role": "assistant", "content": "Now"},
            {"type": "function_call", "call_id": "c", "name": "click", "arguments": "{}", "thought_signature": "s"},
            {"type": "function_call_output", "call_id": "c", "output": "clicked", "name": "click"},
        ]);
        assert_eq!((options.extra_body, options.max_tokens), (Some(json!({"input": expected})), None));
    }
}
