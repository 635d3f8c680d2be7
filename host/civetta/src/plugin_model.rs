use async_trait::async_trait;
use civetta_agent::{Model, Prompt};
use civetta_core::Result;
use civetta_plugins::{Answer, LanguageModel};
use parking_lot::Mutex;

/// The host's model, for the plugins that have a budget. If none was given, the environment names it at first use.
#[derive(Default)]
pub(crate) struct PluginModel(pub Mutex<Option<Model>>);

#[async_trait]
impl LanguageModel for PluginModel {
    async fn ask(&self, instructions: &str, prompt: &str, max_tokens: u32) -> Result<Answer> {
        let model = match &mut *self.0.lock() {
            Some(model) => model.clone(),
            unset => unset.insert(Model::from_env(None)?).clone(),
        };
        let prompt =
            Prompt { system: instructions.to_owned(), max_output_tokens: Some(max_tokens), ..Prompt::new(prompt) };
        let answer = model.ask(&prompt).await?;
        Ok(Answer { text: answer.text, tokens: answer.usage.total_tokens() })
    }
}
