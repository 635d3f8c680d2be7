use std::path::PathBuf;

use civetta::{BrowserType, Emulation, Error, ErrorCode, HostOptions, Proxies, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

pub const PROXY_VARIABLE: &str = "CIVETTA_PROXY";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Identity")]
pub struct IdentityFlags {
    /// Fill in placeholders from this vault.
    #[arg(long, value_name = "NAME")]
    vault: Option<String>,
    /// Act as this persona, with its inbox and its vault.
    #[arg(long, value_name = "NAME")]
    persona: Option<String>,
    /// Start with this profile's cookies and site storage.
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Write what changed back to the profile at the end.
    #[arg(long, requires = "profile")]
    save_profile: bool,
    /// Load cookies from this file, and merge into it at the end.
    #[arg(long, value_name = "FILE")]
    cookie_file: Option<PathBuf>,
    /// Go through this http:// or socks5:// proxy. With several, each session takes the next. Put one that has a
    /// password in the variable.
    #[arg(long = "proxy", value_name = "URL", env = PROXY_VARIABLE, hide_env_values = true)]
    proxies: Vec<String>,
    /// Which browser to look for [default: either].
    #[arg(long, value_name = "TYPE", value_parser = PossibleValuesParser::new(["chromium", "chrome"])
        .map(|name| if name == "chrome" { BrowserType::Chrome } else { BrowserType::Chromium }))]
    browser_type: Option<BrowserType>,
    /// What the browser calls itself.
    #[arg(long, value_name = "TEXT")]
    user_agent: Option<String>,
    /// The language and formats, such as de-CH.
    #[arg(long)]
    locale: Option<String>,
    /// Such as Europe/Zurich.
    #[arg(long, value_name = "ZONE", alias = "timezone")]
    time_zone: Option<String>,
    /// Send this with every request, to every site. May be repeated.
    #[arg(long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
}

impl IdentityFlags {
    pub fn apply_to(self, options: &mut HostOptions) -> Result<()> {
        let header = |text: &String| {
            let header = text.split_once(':').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
            header.ok_or_else(|| Error::new(ErrorCode::InvalidInput, "a header is written as `Name: value`"))
        };
        let headers = self.headers.iter().map(header).collect::<Result<_>>()?;
        let cookie_file = self.cookie_file.map(std::path::absolute).transpose();
        let cookie_file = cookie_file.map_err(|cause| Error::io("find the cookie file", cause))?;
        let session = &mut options.session;
        session.emulation =
            Emulation { user_agent: self.user_agent, locale: self.locale, time_zone: self.time_zone, headers };
        session.proxies = Proxies::parse(&self.proxies.join(","))?;
        (session.vault, session.persona, session.cookie_file) = (self.vault, self.persona, cookie_file);
        (session.profile, session.persist_profile) = (self.profile, self.save_profile);
        options.browser.browser_type = self.browser_type;
        Ok(())
    }
}
