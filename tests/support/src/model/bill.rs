//! What a run's requests would cost at OpenAI, from an empty cache: text by its `o200k_base` tokenizer, and tools and
//! messages as its cookbook "How to count tokens with tiktoken" counts them.

use std::process::Command;

use serde_json::{Value, json};

use super::{MIN_CACHED_TOKENS, items, text};
use crate::{Run, test_tool};

const PER_MESSAGE: usize = 3;
const PER_TOOL: usize = 7;
const PER_PARAMETER: usize = 3;
const AFTER_TOOLS: usize = 12;

const COUNTER: &str = "const [, library, file] = process.argv, tokenizer = require(library).get_encoding('o200k_base');
    console.log(JSON.stringify(require(file).map((text) => tokenizer.encode_ordinary(text).length)))";

#[derive(Debug, Default)]
pub struct Bill {
    pub calls: usize,
    pub input_tokens: usize,
    /// With a cache that keeps each request of 1,024 tokens or more, to its end.
    pub uncached_tokens: usize,
    /// With one that keeps it in steps of 128 tokens, as that of the models before GPT-5.6 does.
    pub uncached_in_steps: usize,
}

/// A text of the prompt, and the tokens that frame it.
type Piece = (String, usize);

impl Bill {
    pub fn of(requests: &[Value]) -> Self {
        let prompts: Vec<_> = requests.iter().map(pieces).collect();
        let mut counts = count(prompts.iter().flatten().map(|(text, _)| text.as_str())).into_iter();
        let mut bill = Self { calls: requests.len(), ..Self::default() };
        let mut sent: Vec<(&[Piece], usize)> = Vec::new();
        for prompt in &prompts {
            let tokens: usize = prompt.iter().zip(&mut counts).map(|((_, frame), count)| frame + count).sum();
            let kept =
                sent.iter().filter(|(earlier, tokens)| *tokens >= MIN_CACHED_TOKENS && prompt.starts_with(earlier));
            let cached = kept.map(|(_, tokens)| *tokens).max().unwrap_or(0);
            bill.input_tokens += tokens;
            bill.uncached_tokens += tokens - cached;
            bill.uncached_in_steps += tokens - cached / 128 * 128;
            sent.push((prompt, tokens));
        }
        bill
    }
}

fn pieces(request: &Value) -> Vec<Piece> {
    let about = |schema: &Value| text(&schema["description"]).trim_end_matches('.').to_owned();
    let mut pieces = Vec::new();
    for tool in items(&request["tools"]).map(|tool| &tool["function"]) {
        let parameters = tool["parameters"]["properties"].as_object().unwrap();
        let frame = PER_TOOL + if parameters.is_empty() { 0 } else { PER_PARAMETER };
        pieces.push((format!("{}:{}", text(&tool["name"]), about(tool)), frame));
        for (name, schema) in parameters {
            let frame = PER_PARAMETER * items(&schema["enum"]).count().max(1);
            pieces.push((format!("{name}:{}:{}", text(&schema["type"]), about(schema)), frame));
            pieces.extend(items(&schema["enum"]).map(|choice| (text(choice).to_owned(), 0)));
        }
    }
    pieces.extend(request.get("tools").map(|_| (String::new(), AFTER_TOOLS)));
    pieces.extend(request.pointer("/response_format/json_schema/schema").map(|schema| (schema.to_string(), 0)));
    for message in items(&request["messages"]) {
        let parts = items(&message["content"]).map(|part| &part["text"]).chain([&message["content"]]);
        pieces.extend([(text(&message["role"]).to_owned(), PER_MESSAGE), (parts.map(text).collect(), 0)]);
        for call in items(&message["tool_calls"]).map(|call| &call["function"]) {
            pieces.extend([(text(&call["name"]).to_owned(), PER_MESSAGE), (text(&call["arguments"]).to_owned(), 0)]);
        }
    }
    pieces
}

fn count<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    std::fs::write(&file, json!(texts.collect::<Vec<_>>()).to_string()).unwrap();
    let mut node = Command::new("node");
    node.args(["-e", COUNTER]).arg(test_tool("tiktoken@1.0.22")).arg(file.path());
    serde_json::from_str(&Run::of(&mut node).success()).unwrap()
}
