//! Watches over one call: decides each use of the page, remembers which sites the call has seen, and keeps its part of
//! the audit log.
//!
//! Whatever a call has seen on one site could be spelt out in an address. So once it has touched a site, the browser
//! goes to no other on its behalf, unless it has `carry` for that other.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use civetta_core::{AddressScope, Error, ErrorCode, Result, origin_of};
use civetta_session::{Access, Guard};
use jiff::Timestamp;
use parking_lot::Mutex;
use url::Url;

use crate::audit::{self, AuditEntry};
use crate::host::network::check_own_port;
use crate::plugin::Plugin;
use crate::rights::{Kind, Right};
use crate::runtime::Entry;
use crate::text::one_line;

/// How many different things one call may put in the audit log. Past that it is refused everything.
const MOST_ENTRIES: usize = 10_000;
const LONGEST_TARGET: usize = 300;

pub(crate) struct Warden {
    plugin: Arc<Plugin>,
    entry_point: String,
    read_only: bool,
    /// The origin that the tab showed when it was lent.
    lent_on: Option<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    seen: BTreeSet<String>,
    /// The page operation under way, and the origins that it has sent input to.
    operation: &'static str,
    acted_on: BTreeSet<String>,
    /// That operation has touched a document that the plugin may not read.
    blind: bool,
    /// The uses that it has logged: one operation asks about the same document several times.
    logged: BTreeSet<(Kind, String)>,
    secrets: Vec<String>,
    /// By operation, target and refusal: the first time, and how often.
    unwritten: HashMap<(String, String, Option<String>), (Timestamp, i64)>,
    entries: usize,
}

impl Warden {
    pub fn new(plugin: Arc<Plugin>, entry: &Entry<'_>) -> Self {
        let lent_on = entry.page.as_ref().map(|page| origin_of(&page.url()));
        Self {
            plugin,
            entry_point: entry.name.to_owned(),
            read_only: entry.read_only,
            lent_on,
            state: Mutex::default(),
        }
    }

    pub fn begin(&self, operation: &'static str) {
        let mut state = self.state.lock();
        (state.operation, state.blind) = (operation, false);
        state.acted_on.clear();
        state.logged.clear();
    }

    /// Whether the operation's errors, which quote the page, may be shown to the guest. If so, it has seen that page.
    pub fn may_quote(&self, top: &Url) -> bool {
        let mut state = self.state.lock();
        let readable = !state.blind && self.has(Kind::Read, top);
        state.seen.extend(readable.then(|| origin_of(top)));
        readable
    }

    pub fn seen(&self) -> BTreeSet<String> {
        self.state.lock().seen.clone()
    }

    /// For what an earlier call saw and stored.
    pub fn recall(&self, origins: impl IntoIterator<Item = String>) {
        self.state.lock().seen.extend(origins);
    }

    /// Checks and records a use of a document.
    pub fn touch(&self, kind: Kind, url: &Url) -> Result<()> {
        let verdict = self.right(kind, url).and_then(|needed| self.plugin.authority.require(&needed));
        let changes = !matches!(kind, Kind::Read | Kind::Cookies);
        self.record(kind, url, self.allow_change(changes).and(verdict))?;
        let mut state = self.state.lock();
        state.seen.insert(origin_of(url));
        state.acted_on.extend(changes.then(|| origin_of(url)));
        state.blind |= !self.has(Kind::Read, url);
        Ok(())
    }

    async fn travel(&self, access: Access, url: &Url) -> Result<()> {
        // The rights come before any look-up, since a name can itself carry data out.
        self.check_rights_to_travel(access, url).await?;
        check_own_port(&self.plugin, url).await
    }

    async fn check_rights_to_travel(&self, access: Access, url: &Url) -> Result<()> {
        self.allow_change(true)?;
        let (authority, origin) = (&self.plugin.authority, origin_of(url));
        let elsewhere = {
            let state = self.state.lock();
            // A link or form that stays on its site is part of interacting with that site.
            if url.as_str() == "about:blank" || access != Access::Navigate && state.acted_on.contains(&origin) {
                return Ok(());
            }
            state.seen.iter().find(|seen| **seen != origin).cloned()
        };
        let (navigate, carry) = (Right::parse(Kind::Navigate, &origin), Right::parse(Kind::Carry, &origin));
        let (Ok(navigate), Ok(carry)) = (navigate, carry) else { return Err(self.not_a_site(url)) };
        let may_open = authority.has(&navigate);
        if let Some(seen) = elsewhere.filter(|_| !authority.has(&carry)) {
            let lacking = if may_open { vec![carry] } else { vec![navigate, carry] };
            return Err(
                authority.denial(&format!("open {origin} after it has seen {seen}; no request was sent"), &lacking)
            );
        }
        if !may_open {
            return Err(authority.denial(&format!("open {origin}; no request was sent"), &[navigate]));
        }
        let is_named = authority.names(&navigate) || self.lent_on.as_ref() == Some(&origin);
        if !is_named && AddressScope::is_public(url).await == Some(false) {
            return Err(authority.denial(&format!("open {origin}: a private address has to be named"), &[navigate]));
        }
        Ok(())
    }

    fn allow_change(&self, changes: bool) -> Result<()> {
        if changes && self.read_only {
            let message =
                format!("`{}` is read-only, so it may not act on the page", self.plugin.qualified(&self.entry_point));
            return Err(Error::new(ErrorCode::PermissionDenied, message));
        }
        Ok(())
    }

    /// A document with no origin may be a sandboxed frame of any site, so only a right to all sites covers it.
    fn right(&self, kind: Kind, url: &Url) -> Result<Right> {
        let right = Right::parse(kind, &if url.scheme() == "about" { "*".into() } else { origin_of(url) });
        let is_usable =
            |right: &Right| url.origin().is_tuple() || url.scheme() == "about" && self.plugin.authority.has(right);
        right.ok().filter(is_usable).ok_or_else(|| self.not_a_site(url))
    }

    fn has(&self, kind: Kind, url: &Url) -> bool {
        self.right(kind, url).is_ok_and(|right| self.plugin.authority.has(&right))
    }

    fn not_a_site(&self, url: &Url) -> Error {
        let message =
            format!("plugin `{}` may use web pages only, and this is `{}`", self.plugin.name(), origin_of(url));
        Error::new(ErrorCode::OriginDenied, message).hint("open the page that the tool is for first")
    }

    fn record(&self, kind: Kind, url: &Url, verdict: Result<()>) -> Result<()> {
        let operation = format!("page.{} ({kind})", self.state.lock().operation);
        let target = if kind == Kind::Navigate { loggable(url) } else { origin_of(url) };
        let key = (kind, target.clone());
        if verdict.is_ok() && self.state.lock().logged.contains(&key) {
            return Ok(());
        }
        verdict
            .and_then(|()| self.used(&operation, &target))
            .inspect(|()| _ = self.state.lock().logged.insert(key))
            .inspect_err(|error| self.refused(&operation, &target, error))
    }

    /// Notes a use. Fails once the call has filled its share of the log, since nothing may happen unrecorded.
    pub fn used(&self, operation: &str, target: &str) -> Result<()> {
        if self.note(operation, target, None) { Ok(()) } else { Err(self.log_is_full()) }
    }

    pub fn refused(&self, operation: &str, target: &str, error: &Error) {
        self.note(operation, target, Some(&error.message));
    }

    fn note(&self, operation: &str, target: &str, refusal: Option<&str>) -> bool {
        let clean = |text: &str| one_line(&self.scrub(text), LONGEST_TARGET);
        let mut key = (operation.to_owned(), clean(target), refusal.map(clean));
        let mut state = self.state.lock();
        state.entries += usize::from(!state.unwritten.contains_key(&key));
        let fits = state.entries <= MOST_ENTRIES;
        if !fits {
            key = ("limit".to_owned(), String::new(), Some(self.log_is_full().message));
        }
        state.unwritten.entry(key).or_insert_with(|| (Timestamp::now(), 0)).1 += 1;
        fits
    }

    fn log_is_full(&self) -> Error {
        let message =
            format!("plugin `{}` made over {MOST_ENTRIES} audited operations in one call", self.plugin.name());
        Error::new(ErrorCode::LimitExceeded, message)
    }

    /// Notes a use and has it on disk before it happens. For what leaves the machine.
    pub async fn announce(&self, operation: &str, target: &str) -> Result<()> {
        self.used(operation, target)?;
        self.flush().await
    }

    pub async fn flush(&self) -> Result<()> {
        match self.writer() {
            // A task of its own finishes the write even if the call's time runs out.
            Some(write) => tokio::spawn(write).await.map_err(|cause| Error::io("write the audit log", cause))?,
            None => Ok(()),
        }
    }

    fn writer(&self) -> Option<impl Future<Output = Result<()>> + use<>> {
        let unwritten = std::mem::take(&mut self.state.lock().unwritten);
        let entry = |((operation, target, refusal), (at, times))| AuditEntry {
            plugin: self.plugin.name().to_owned(),
            digest: self.plugin.release.digest.to_string(),
            entry_point: self.entry_point.clone(),
            at,
            operation,
            target,
            refusal,
            times,
        };
        let entries: Vec<_> = unwritten.into_iter().map(entry).collect();
        let store = (!entries.is_empty()).then(|| self.plugin.services.store().clone())?;
        Some(async move { audit::append(&store, &entries).await })
    }

    /// From now on the secret is taken out of the call's logs, errors and result.
    pub fn conceal(&self, secret: &str) {
        let in_json = serde_json::Value::from(secret).to_string();
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let mut state = self.state.lock();
        for form in [&in_json[1..in_json.len() - 1], &in_url, secret] {
            if !form.is_empty() && !state.secrets.iter().any(|known| known == form) {
                state.secrets.push(form.to_owned());
            }
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        self.state.lock().secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }
}

#[async_trait]
impl Guard for Warden {
    async fn permit(&self, access: Access, url: &Url) -> Result<()> {
        match access {
            Access::Read => self.touch(Kind::Read, url),
            Access::Interact => self.touch(Kind::Interact, url),
            Access::Script => self.touch(Kind::Script, url),
            Access::Upload => self.touch(Kind::Upload, url),
            Access::Download => self.touch(Kind::Download, url),
            Access::Navigate | Access::Load | Access::LoadInFrame => {
                self.record(Kind::Navigate, url, self.travel(access, url).await)
            }
        }
    }
}

/// A call that its caller abandoned still leaves its trace.
impl Drop for Warden {
    fn drop(&mut self) {
        if let (Some(write), Ok(runtime)) = (self.writer(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(write);
        }
    }
}

/// Without credentials or query, which often hold secrets.
pub(crate) fn loggable(url: &Url) -> String {
    if url.origin().is_tuple() { format!("{}{}", origin_of(url), url.path()) } else { origin_of(url) }
}
