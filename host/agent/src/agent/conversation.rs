use genai::chat::{ChatMessage, ChatRole, ContentPart};

use crate::Usage;

/// About what providers charge for a screenshot.
const PICTURE_TOKENS: usize = 1_500;
/// Element IDs, numbers and JSON take more tokens than prose, and a guess that is too low overflows the context.
const CAUTIOUS_BYTES_PER_TOKEN: usize = 3;
const MAX_VIEW_TOKENS: usize = 8_000;

/// The messages that a model is sent. They only grow at the end, which keeps providers' caches valid, until they near
/// the model's limit and are replaced all at once.
pub struct Conversation {
    pub id: String,
    messages: Vec<ChatMessage>,
    window: usize,
    /// The provider's count for the last request, plus a guess for what was added since.
    tokens: usize,
}

impl Conversation {
    pub fn new(window: usize) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), messages: Vec::new(), window, tokens: 0 }
    }

    pub fn messages(&self) -> &[ChatMessage] {
        &self.messages
    }

    pub fn push(&mut self, message: ChatMessage) {
        let tokens =
            |part: &ContentPart| if part.is_binary() { PICTURE_TOKENS } else { part.size() / CAUTIOUS_BYTES_PER_TOKEN };
        self.tokens += message.content.iter().map(tokens).sum::<usize>();
        match self.messages.last_mut() {
            // Many local models' templates refuse two messages from the user in a row.
            Some(last) if last.role == ChatRole::User && message.role == ChatRole::User => {
                last.content.extend(message.content)
            }
            _ => self.messages.push(message),
        }
    }

    /// Takes the provider's count for these messages, and returns the tokens that the call spent: a guess, if the
    /// provider counts none.
    pub fn measured(&mut self, usage: Usage) -> u64 {
        if usage.input_tokens > 0 {
            self.tokens = usage.input_tokens as usize;
        }
        self.tokens as u64 + usage.output_tokens
    }

    pub fn is_nearly_full(&self) -> bool {
        self.messages.len() > 1 && self.tokens > self.window / 5 * 4
    }

    /// The provider refused these messages as too long, so its window is smaller than was thought.
    pub fn overflowed(&mut self) {
        self.window = (self.window / 2).min(self.tokens).max(4096);
    }

    pub fn clear(&mut self) {
        self.messages.clear();
        self.tokens = 0;
    }

    /// The most that one view of a page or one result may take.
    pub fn view_tokens(&self) -> usize {
        (self.window / 6).min(MAX_VIEW_TOKENS)
    }
}
