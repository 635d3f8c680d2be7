use async_trait::async_trait;
use civetta_agent::{Model, Prompt};
use civetta_core::Result;
use civetta_plugins::{Answer, LanguageModel};
use parking_lot::Mutex;

/// The host's model, for MCP clients and the plugins that have a budget. If none was given, the environment names it at first use.
#[derive(Default)]
pub(crate) struct HostModel(pub Mutex<Option<Model>>);

impl HostModel {
    pub fn get(&self) -> Result<Model> {
        Ok(match &mut *self.0.lock() {
            Some(model) => model.clone(),
            unset => unset.insert(Model::from_env(None)?).clone(),
        })
    }
}

#[async_trait]
impl LanguageModel for HostModel {
    async fn ask(&self, instructions: &str, prompt: &str, max_tokens: u32) -> Result<Answer> {
        let model = self.get()?;
        let prompt =
            Prompt { system: instructions.to_owned(), max_output_tokens: Some(max_tokens), ..Prompt::new(prompt) };
        let answer = model.ask(&prompt).await?;
        Ok(Answer { text: answer.text, tokens: answer.usage.total_tokens() })
    }
}
