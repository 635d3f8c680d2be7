//! Keeps a model off the user's own machine and network, so that a page cannot talk it into reading them.

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use civetta_core::{AddressScope, Error, ErrorCode, Result, SitePattern, origin_of, parse_address};
use civetta_session::{Access, Guard};
use parking_lot::Mutex;
use url::Url;

/// Lets a model reach public sites, and the private ones that its caller named.
#[derive(Default)]
pub struct ModelGuard {
    allowed: Vec<SitePattern>,
    named: Mutex<HashSet<String>>,
    public_hosts: Mutex<HashMap<String, bool>>,
}

impl ModelGuard {
    pub fn new(allowed: Vec<SitePattern>) -> Self {
        Self { allowed, ..Self::default() }
    }

    pub fn trust(&self, url: &Url) {
        self.named.lock().insert(identity(url));
    }

    /// Trusts the addresses spelt out in words that the caller wrote.
    pub fn trust_named_in(&self, text: &str) {
        for word in text.split(|c: char| c.is_whitespace() || "\"'`<>()".contains(c)) {
            let word = word.trim_end_matches(['.', ',', ';', ':', '!', '?']).to_lowercase();
            // A price such as 10.5 also parses as an address, but is not spelt like one.
            let is_spelt_out = |url: &Url| {
                url.host_str()
                    .is_some_and(|host| word.contains(host) && (word.contains(['.', ':']) || host == "localhost"))
            };
            parse_address(&word).into_iter().filter(is_spelt_out).for_each(|url| self.trust(&url));
        }
    }

    async fn is_public(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        if let Some(known) = self.public_hosts.lock().get(host) {
            return *known;
        }
        let Some(public) = AddressScope::is_public(url).await else { return true };
        self.public_hosts.lock().insert(host.to_owned(), public);
        public
    }
}

/// What trust extends to: an origin, or one document that has none.
fn identity(url: &Url) -> String {
    if url.origin().is_tuple() { origin_of(url) } else { url[..url::Position::AfterPath].to_owned() }
}

#[async_trait]
impl Guard for ModelGuard {
    async fn permit(&self, access: Access, url: &Url) -> Result<()> {
        if self.named.lock().contains(&identity(url)) || self.allowed.iter().any(|site| site.matches(url)) {
            return Ok(());
        }
        let origin = origin_of(url);
        let refused =
            |what: &str| Error::new(ErrorCode::OriginDenied, format!("a model may not reach {origin}, {what}"));
        match url.scheme() {
            "http" | "https" if self.is_public(url).await => Ok(()),
            "http" | "https" => Err(refused("a private address that the user did not name")
                .hint(format!("the user can allow it with --allow-site {origin}"))),
            "about" if matches!(url.path(), "blank" | "srcdoc") => Ok(()),
            // Pages make these for themselves. To open one by name would be to run script.
            "data" | "blob" | "chrome-error" if access != Access::Navigate => Ok(()),
            _ => Err(refused("which is not a web address")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn private_origins_need_naming() {
        let guard = ModelGuard::new(vec!["192.168.1.7".parse().unwrap()]);
        guard.trust_named_in("Pay 10.5 at (localhost:3000/pay), then see http://10.0.0.9/a.");
        for (url, permitted) in [
            ("http://localhost:3000/other", true),
            ("http://10.0.0.9/", true),
            ("http://192.168.1.7:81/", true),
            ("https://203.0.113.9/", true),
            ("about:blank", true),
            ("http://localhost:3001/", false),
            ("https://10.0.0.5/", false),
            ("http://[fe80::1]/", false),
            ("file:///notes.txt", false),
            ("data:text/html,<script></script>", false),
            ("javascript:1", false),
        ] {
            assert_eq!(guard.permit(Access::Navigate, &url.parse().unwrap()).await.is_ok(), permitted, "{url}");
        }
    }
}
