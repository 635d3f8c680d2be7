//! One request to a model, in its provider's dialect, tried again while its fault is a passing one.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use civetta_core::{Error, ErrorCode, origin_of};
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatResponseFormat, ChatRole, ContentPart,
    JsonSpec, ReasoningEffort, Tool, ToolChoice,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};

use super::fault::{Fault, FaultKind};
use super::provider::JsonSupport;
use super::schema::{BOUNDS, is_closed, requires_all, simplify};
use super::{Credentials, Model, Usage, perplexity};

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [ChatMessage],
    pub tools: &'a [Tool],
    /// The schema to hold the reply to. The prompt must describe it too, since not every provider can.
    pub format: Option<&'a Value>,
    pub max_output_tokens: Option<u32>,
    /// Names a conversation that will go on, and so is worth caching.
    pub conversation: Option<&'a str>,
}

impl Model {
    pub(crate) async fn exchange(&self, mut request: Request<'_>) -> Result<ChatResponse, Fault> {
        let started = Instant::now();
        let refused = &self.0.refused_formats;
        request.format = request.format.filter(|format| !refused.lock().contains(&format.to_string()));
        let mut tried = 0;
        loop {
            let mut fault = match self.send(request).await {
                Ok(response) => return Ok(response),
                Err(fault) => fault,
            };
            tried += 1;
            let asked = match (fault.kind, request.format) {
                (FaultKind::FormatRefused, Some(format)) => {
                    tracing::debug!(model = self.name(), fault.message, "the prompt alone will describe the format");
                    refused.lock().insert(format.to_string());
                    request.format = None;
                    continue;
                }
                // Another run with this model may have heard it first.
                (FaultKind::ReasoningRefused, _) if tried == 1 || !self.0.refuses_reasoning.load(Relaxed) => {
                    self.0.refuses_reasoning.store(true, Relaxed);
                    continue;
                }
                (FaultKind::Passing(asked), _) => asked,
                (FaultKind::Unreachable, _) if tried == 1 => None,
                _ => return Err(fault),
            };
            let Some(delay) = self.0.backoff.delay(tried, started.elapsed(), asked) else {
                let wait = asked.map(|delay| format!("; it asks for a wait of {} s", delay.as_secs()));
                fault.message += &format!(" (tried {tried} times{})", wait.unwrap_or_default());
                return Err(fault);
            };
            tracing::warn!("{}: {}; trying again in {delay:.1?}", self.name(), fault.message);
            tokio::time::sleep(delay).await;
        }
    }

    /// A fault as the user should hear of it.
    pub(crate) fn error(&self, fault: Fault) -> Error {
        let (name, provider, origin) = (self.name(), self.0.provider, origin_of(&self.0.endpoint));
        let (key, said) = (provider.key_variable(), &fault.message);
        let keyless = matches!(self.0.credentials, Credentials::None);
        let failed = Error::new(ErrorCode::ModelFailed, format!("{name} failed: {said}"));
        match fault.kind {
            FaultKind::BadKey if provider.adapter == AdapterKind::Vertex => {
                Error { code: ErrorCode::MissingKey, ..failed }
            }
            FaultKind::BadKey if keyless => Error { code: ErrorCode::MissingKey, ..failed }.hint(format!("set {key}")),
            FaultKind::BadKey => Error { code: ErrorCode::MissingKey, ..failed }.hint(format!("check {key}")),
            FaultKind::Unreachable => {
                Error::new(ErrorCode::ModelFailed, format!("could not reach {name} at {origin}: {said}"))
                    .hint(format!("check that the server is up, or set {}_BASE_URL and {key}", provider.prefix))
            }
            FaultKind::TooLong => {
                failed.hint("set CIVETTA_CONTEXT_WINDOW to the number of tokens that the model holds")
            }
            _ if said.contains("not support tools") => {
                failed.hint("use --agent-type gufo, which needs no tool calling")
            }
            _ => failed,
        }
    }

    async fn send(&self, request: Request<'_>) -> Result<ChatResponse, Fault> {
        let key = match &self.0.credentials {
            Credentials::Key(key) => key.clone(),
            Credentials::Google(account) => {
                account.token(&self.0.http).await.map_err(|error| Fault::new(FaultKind::BadKey, error.message))?
            }
            Credentials::None => "none".to_owned(),
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(self.0.endpoint.as_str()),
            auth: AuthData::Key(key.clone()),
            model: ModelIden::new(self.0.provider.adapter, self.0.model.as_str()),
        };
        let (chat, mut options) = (self.chat(request), self.options(request));
        if self.speaks_perplexity() {
            perplexity::write(&self.0.model, &chat.messages, &mut options);
        }
        let sent = self.0.client.exec_chat(target, chat, Some(&options)).await;
        sent.map_err(Fault::of).and_then(|response| self.accepted(response)).map_err(|mut fault| {
            // Some servers quote the key that they refuse.
            if key.len() >= 8 {
                fault.message = fault.message.replace(&key, "[key]");
            }
            fault
        })
    }

    /// A response, unless it is an error or a refusal.
    fn accepted(&self, mut response: ChatResponse) -> Result<ChatResponse, Fault> {
        let body = response.captured_raw_body.take().unwrap_or_default();
        if self.speaks_perplexity() {
            perplexity::read(&body, &mut response);
        }
        let refusal = body["choices"][0]["message"]["refusal"].as_str().filter(|said| !said.is_empty());
        let fault = Fault::in_body(&body)
            .or_else(|| refusal.map(Fault::declined))
            .or_else(|| response.stop_reason.as_ref().and_then(Fault::of_stop));
        match fault {
            Some(fault) => Err(Fault { usage: Usage::of(&response.usage), ..fault }),
            None => Ok(response),
        }
    }

    fn speaks_perplexity(&self) -> bool {
        self.0.provider.name == "perplexity"
    }

    fn speaks_anthropic(&self) -> bool {
        match self.0.provider.adapter {
            AdapterKind::Vertex => self.0.model.starts_with("claude"),
            adapter => adapter == AdapterKind::Anthropic,
        }
    }

    fn speaks_openai(&self) -> bool {
        matches!(self.0.provider.adapter, AdapterKind::OpenAI | AdapterKind::OpenAIResp | AdapterKind::Xai)
    }

    fn chat(&self, request: Request<'_>) -> ChatRequest {
        let system = (!request.system.is_empty()).then(|| ChatMessage::system(request.system));
        let mut messages: Vec<ChatMessage> = system.into_iter().chain(request.messages.iter().cloned()).collect();
        // genai sends a model's reasoning back as `reasoning_content`, which DeepSeek needs and these two refuse.
        if matches!(self.0.provider.name, "groq" | "cerebras") {
            for message in &mut messages {
                let parts = std::mem::take(&mut message.content).into_iter();
                message.content = parts.filter(|part| !matches!(part, ContentPart::ReasoningContent(_))).collect();
            }
        }
        // Anthropic caches only up to marks, and looks back 20 blocks from each. One step can add more than that, so
        // the end of the last request is marked as well as the end of this one.
        if request.conversation.is_some() && self.speaks_anthropic() {
            let last_reply = messages.iter().rposition(|message| message.role == ChatRole::Assistant);
            for at in [0, last_reply.unwrap_or(1) - 1, messages.len() - 1] {
                messages[at].options = Some(CacheControl::Ephemeral.into());
            }
        }
        let chat = ChatRequest::new(messages);
        if request.tools.is_empty() { chat } else { chat.with_tools(request.tools.to_vec()) }
    }

    /// No temperature is set: current OpenAI and Anthropic models refuse any but their own.
    fn options(&self, request: Request<'_>) -> ChatOptions {
        let mut options = ChatOptions::default().with_capture_raw_body(true).with_normalize_reasoning_content(true);
        options.max_tokens = request.max_output_tokens;
        if self.speaks_openai() {
            // This sends nothing, and keeps genai from taking the end of a name such as `qwen-max` for an effort.
            options.reasoning_effort = Some(ReasoningEffort::Budget(0));
        }
        // Other servers may refuse these: a model that thinks often cannot be made to call a tool.
        if self.0.provider.name == "openai" && !self.0.redirected {
            options.tool_choice = (!request.tools.is_empty()).then_some(ToolChoice::Required);
        }
        // Without a key, genai turns off the cache of GPT-5.6 and later, behind a gateway too.
        if self.0.provider.name == "openai" && (!self.0.redirected || self.0.model.starts_with("gpt-")) {
            options.prompt_cache_key = request.conversation.map(str::to_owned);
        }
        if !request.tools.is_empty() && self.0.refuses_reasoning.load(Relaxed) {
            options.extra_body = Some(json!({"reasoning_effort": "none"}));
        }
        if self.0.provider.name == "openrouter" && self.0.model.starts_with("anthropic/") {
            options.extra_body = request.conversation.map(|_| json!({"cache_control": {"type": "ephemeral"}}));
        }
        match (request.format, self.0.provider.json) {
            (None, _) | (_, JsonSupport::None) => options,
            (Some(_), JsonSupport::Object) => options.with_response_format(ChatResponseFormat::JsonMode),
            (Some(format), JsonSupport::Schema) => self.held_to(format, options),
        }
    }

    fn held_to(&self, format: &Value, mut options: ChatOptions) -> ChatOptions {
        let schema = simplify(format, if self.speaks_anthropic() { &[] } else { BOUNDS });
        if self.speaks_openai() {
            // Strict mode would make the model invent a value for each optional property.
            let strict = is_closed(&schema) && requires_all(&schema);
            let format =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": strict, "schema": schema}});
            options.extra_body.get_or_insert_default()["response_format"] = format;
        } else if is_closed(&schema) || !self.speaks_anthropic() {
            options.response_format = Some(JsonSpec::new("reply", schema).into());
        }
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ModelOptions;

    #[test]
    fn reasoning_goes_back_only_where_it_is_taken() {
        let messages = [ChatMessage::assistant("Done").with_reasoning_content(Some("Hm".to_owned()))];
        for (name, is_taken) in [("groq/x", false), ("cerebras/x", false), ("deepseek/x", true)] {
            let model = Model::new(name, ModelOptions { key: Some("k".into()), ..ModelOptions::default() }).unwrap();
            let chat = model.chat(Request { messages: &messages, ..Request::default() });
            let content = &chat.messages[0].content;
            assert_eq!(
                (content.first_text(), content.contains_reasoning_content()),
                (Some("Done"), is_taken),
                "{name}"
            );
        }
    }
}
