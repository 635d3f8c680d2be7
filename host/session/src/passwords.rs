//! A form that is sent by GET puts its password in the address. What was typed into a password field is kept out of
//! every address that a session tells of.

use parking_lot::Mutex;
use url::form_urlencoded;

const MOST_REMEMBERED: usize = 100;

#[derive(Default)]
pub(crate) struct TypedPasswords(Mutex<Vec<String>>);

impl TypedPasswords {
    pub fn remember(&self, password: &str) {
        let mut known = self.0.lock();
        known.retain(|other| other != password);
        known.extend((!password.is_empty()).then(|| password.to_owned()));
        let excess = known.len().saturating_sub(MOST_REMEMBERED);
        known.drain(..excess);
    }

    /// The address with stars for each value of its query that is a password, if there is one.
    pub fn hidden_in(&self, address: &str) -> Option<String> {
        let known = self.0.lock();
        let (start, rest) = address.split_once('?').filter(|_| !known.is_empty())?;
        let (query, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
        let pairs = query.split('&').map(|pair| match form_urlencoded::parse(pair.as_bytes()).next() {
            Some((_, value)) if known.iter().any(|password| *password == value) => {
                format!("{}=******", pair.split('=').next().unwrap_or_default())
            }
            _ => pair.to_owned(),
        });
        Some(format!("{start}?{}{fragment}", pairs.collect::<Vec<_>>().join("&")))
    }

    pub fn hide(&self, address: &mut String) {
        if let Some(hidden) = self.hidden_in(address) {
            *address = hidden;
        }
    }

    pub fn hide_in_url(&self, url: url::Url) -> url::Url {
        self.hidden_in(url.as_str()).and_then(|hidden| hidden.parse().ok()).unwrap_or(url)
    }
}
