//! The flag that sends a command to a server.

use civetta::client::Client;
use civetta::{Error, ErrorCode, Result};

#[derive(Clone, Default, clap::Args)]
pub struct ServerFlag {
    /// Do it on the server at this URL, with the key in CIVETTA_API_KEY.
    #[arg(long, global = true, value_name = "URL", env = "CIVETTA_SERVER")]
    server: Option<String>,
}

impl ServerFlag {
    /// For `civetta page`, whose words cannot be parsed until it is known whose actions they name.
    pub fn among(words: &[String], configured: Option<&str>) -> Self {
        let mut flags = words.iter().take_while(|word| *word != "--");
        let typed = flags
            .find_map(|word| word.strip_prefix("--server").filter(|rest| rest.is_empty() || rest.starts_with('=')));
        let typed = typed.and_then(|rest| rest.strip_prefix('=').or_else(|| flags.next().map(String::as_str)));
        let named = || std::env::var("CIVETTA_SERVER").ok();
        Self { server: typed.map(str::to_owned).or_else(named).or(configured.map(str::to_owned)) }
    }

    /// `None` if no server is named.
    pub fn remote(&self) -> Result<Option<Client>> {
        let Some(url) = self.server.as_deref().filter(|url| !url.is_empty()) else { return Ok(None) };
        let key = std::env::var("CIVETTA_API_KEY").ok().filter(|key| !key.trim().is_empty()).ok_or_else(|| {
            Error::new(ErrorCode::MissingKey, "a server needs a key, and CIVETTA_API_KEY is not set")
                .hint("its operator can make one with `civetta key create NAME`")
        })?;
        Client::connect(url, &key).map(Some)
    }

    /// The server, or else this machine's own records.
    pub async fn client(&self) -> Result<Client> {
        match self.remote()? {
            Some(client) => Ok(client),
            None => Client::in_process().await,
        }
    }
}
