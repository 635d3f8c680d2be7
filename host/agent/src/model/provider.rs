//! The providers that a model's name can start with, and where each is reached.

use civetta_core::{Error, ErrorCode, Result, closest};
use genai::adapter::AdapterKind;
use url::Url;

use super::keys::variable;

pub struct Provider {
    pub name: &'static str,
    /// Its variables are this with `_API_KEY` and `_BASE_URL`.
    pub prefix: &'static str,
    pub adapter: AdapterKind,
    pub base_url: &'static str,
    pub json: JsonSupport,
    /// What its current general models hold at the least, in tokens.
    pub context_window: usize,
}

/// How far a provider can hold a reply to a schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonSupport {
    Schema,
    /// It can promise JSON, but no shape.
    Object,
    None,
}

const fn compatible(name: &'static str, prefix: &'static str, base_url: &'static str) -> Provider {
    Provider {
        name,
        prefix,
        adapter: AdapterKind::OpenAI,
        base_url,
        json: JsonSupport::Schema,
        context_window: 128_000,
    }
}

pub const PROVIDERS: &[Provider] = &[
    compatible("openai", "OPENAI", "https://api.openai.com/v1/"),
    Provider {
        adapter: AdapterKind::Anthropic,
        ..compatible("anthropic", "ANTHROPIC", "https://api.anthropic.com/v1/")
    },
    Provider {
        adapter: AdapterKind::Gemini,
        ..compatible("gemini", "GEMINI", "https://generativelanguage.googleapis.com/v1beta/")
    },
    Provider {
        adapter: AdapterKind::Vertex,
        ..compatible("vertex_ai", "VERTEX", "https://aiplatform.googleapis.com/v1/")
    },
    compatible("openrouter", "OPENROUTER", "https://openrouter.ai/api/v1/"),
    Provider { context_window: 4_096, ..compatible("ollama", "OLLAMA", "http://127.0.0.1:11434/v1/") },
    Provider { context_window: 32_000, ..compatible("groq", "GROQ", "https://api.groq.com/openai/v1/") },
    Provider { context_window: 32_000, ..compatible("cerebras", "CEREBRAS", "https://api.cerebras.ai/v1/") },
    Provider {
        adapter: AdapterKind::OpenAIResp,
        context_window: 64_000,
        ..compatible("perplexity", "PERPLEXITY", "https://api.perplexity.ai/v1/")
    },
    Provider { context_window: 32_000, ..compatible("together_ai", "TOGETHERAI", "https://api.together.xyz/v1/") },
    Provider { adapter: AdapterKind::Xai, ..compatible("xai", "XAI", "https://api.x.ai/v1/") },
    Provider { json: JsonSupport::Object, ..compatible("deepseek", "DEEPSEEK", "https://api.deepseek.com/v1/") },
    Provider { json: JsonSupport::Object, ..compatible("moonshot", "MOONSHOT", "https://api.moonshot.ai/v1/") },
    Provider { json: JsonSupport::Object, ..compatible("zai", "ZAI", "https://api.z.ai/api/paas/v4/") },
    Provider {
        json: JsonSupport::Object,
        ..compatible("qwen", "QWEN", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1/")
    },
    Provider {
        adapter: AdapterKind::Anthropic,
        json: JsonSupport::None,
        ..compatible("minimax", "MINIMAX", "https://api.minimax.io/anthropic/v1/")
    },
];

/// With no model named, the first of these whose key is set is used.
pub const DEFAULT_MODELS: [&str; 3] =
    ["gemini/gemini-flash-latest", "openai/gpt-5.4-mini", "anthropic/claude-sonnet-4-6"];

impl Provider {
    /// Splits `provider/model` at its first slash.
    pub fn of(name: &str) -> Result<(&'static Self, &str)> {
        let names = || PROVIDERS.iter().map(|provider| provider.name);
        let Some((prefix, model)) = name.split_once('/').filter(|(_, model)| !model.is_empty()) else {
            return Err(Error::new(ErrorCode::InvalidInput, format!("`{name}` is not of the form provider/model"))
                .hint(format!("write it as in {}", DEFAULT_MODELS.join(" or "))));
        };
        let provider = PROVIDERS.iter().find(|provider| provider.name == prefix).ok_or_else(|| {
            let hint = match closest(prefix, names()) {
                Some(meant) => format!("did you mean `{meant}/{model}`?"),
                None => format!(
                    "use one of {}; for another server, set OPENAI_BASE_URL and write openai/{name}",
                    names().collect::<Vec<_>>().join(", ")
                ),
            };
            Error::new(ErrorCode::InvalidInput, format!("there is no model provider `{prefix}`")).hint(hint)
        })?;
        Ok((provider, model))
    }

    /// What OpenRouter calls this provider.
    pub fn openrouter_name(&self) -> &'static str {
        match self.name {
            "gemini" | "vertex_ai" => "google",
            "moonshot" => "moonshotai",
            "xai" => "x-ai",
            "zai" => "z-ai",
            name => name,
        }
    }

    pub fn key_variable(&self) -> String {
        format!("{}_API_KEY", self.prefix)
    }

    /// The address that the environment gives in place of the provider's own.
    pub fn redirection(&self) -> Option<String> {
        variable(&format!("{}_BASE_URL", self.prefix)).or_else(|| {
            let host = variable("OLLAMA_HOST").filter(|_| self.name == "ollama")?;
            let port = if host.contains(':') { "" } else { ":11434" };
            Some(if host.contains("://") { host } else { format!("http://{host}{port}") })
        })
    }

    /// The address that requests' paths are added to.
    pub fn endpoint(&self, redirection: Option<&str>) -> Result<Url> {
        let typed = redirection.unwrap_or(self.base_url).trim();
        let mut url =
            Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::new(ErrorCode::InvalidUrl, format!("{}_BASE_URL is not an HTTP address", self.prefix))
                    .hint("give one such as http://127.0.0.1:8080/v1")
            })?;
        let path = url.path().trim_end_matches('/');
        // These providers' own clients add the version to the address that they are given.
        let version = match (self.name, self.adapter) {
            (_, AdapterKind::Gemini) => "/v1beta",
            ("groq", _) if !path.ends_with("/v1") => "/openai/v1",
            ("ollama" | "cerebras" | "perplexity", _) | (_, AdapterKind::Anthropic | AdapterKind::Vertex) => "/v1",
            _ => "",
        };
        url.set_path(&format!("{}{version}/", path.strip_suffix(version).unwrap_or(path)));
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_at_the_first_slash() {
        let (provider, model) = Provider::of("openrouter/google/gemma-3-27b-it").unwrap();
        assert_eq!((provider.name, model), ("openrouter", "google/gemma-3-27b-it"));
        assert_eq!(Provider::of("antropic/x").err().unwrap().hint.unwrap(), "did you mean `anthropic/x`?");
        assert!(Provider::of("gpt-5").is_err() && Provider::of("openai/").is_err());
    }

    #[test]
    fn base_urls_are_read_as_each_providers_own_client_reads_them() {
        for (name, typed, expected) in [
            ("openai/m", "http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1/"),
            ("openai/m", "http://127.0.0.1:1/x?api-version=2", "http://127.0.0.1:1/x/?api-version=2"),
            ("anthropic/m", "http://127.0.0.1:1", "http://127.0.0.1:1/v1/"),
            ("anthropic/m", "http://127.0.0.1:1/v1/", "http://127.0.0.1:1/v1/"),
            ("groq/m", "http://127.0.0.1:1", "http://127.0.0.1:1/openai/v1/"),
            ("groq/m", "http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1/"),
            ("perplexity/m", "http://127.0.0.1:1", "http://127.0.0.1:1/v1/"),
            ("gemini/m", "http://127.0.0.1:1/", "http://127.0.0.1:1/v1beta/"),
        ] {
            assert_eq!(Provider::of(name).unwrap().0.endpoint(Some(typed)).unwrap().as_str(), expected);
        }
        PROVIDERS.iter().for_each(|provider| assert_eq!(provider.endpoint(None).unwrap().as_str(), provider.base_url));
    }
}
