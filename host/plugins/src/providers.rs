//! Persona and captcha providers, as the rest of the host calls them. They are lent no page.

use std::sync::Arc;

use civetta_core::Result;

use crate::plugin::{Plugin, exported};
pub use crate::runtime::bindings::captchas::{Challenge, Widget};
pub use crate::runtime::bindings::personas::{Channel, Inbox, Message};
use crate::runtime::{Call, Entry};

/// Makes, reads and releases inboxes and phone numbers. What it returns is a plugin's text, and is data.
#[derive(Clone)]
pub struct PersonaProvider(pub(crate) Arc<Plugin>);

#[derive(Clone)]
pub struct CaptchaProvider(pub(crate) Arc<Plugin>);

fn entry(name: &str) -> Entry<'_> {
    Entry { name, page: None, read_only: true }
}

impl PersonaProvider {
    pub fn name(&self) -> &str {
        self.0.name()
    }

    pub async fn create(&self, channel: Channel, label: String) -> Result<Inbox> {
        Call::run(&self.0, entry("create"), async move |code, store, instance| {
            exported(&code.personas)?.load(&mut *store, &instance)?.call_create(store, channel, &label).await
        })
        .await
    }

    /// The messages received at or after `since`, in milliseconds since 1970, newest first.
    pub async fn read(&self, inbox: Inbox, since: u64, limit: u32) -> Result<Vec<Message>> {
        Call::run(&self.0, entry("read"), async move |code, store, instance| {
            exported(&code.personas)?.load(&mut *store, &instance)?.call_read(store, &inbox, since, limit).await
        })
        .await
    }

    pub async fn release(&self, inbox: Inbox) -> Result<()> {
        Call::run(&self.0, entry("release"), async move |code, store, instance| {
            exported(&code.personas)?.load(&mut *store, &instance)?.call_release(store, &inbox).await
        })
        .await
    }
}

impl CaptchaProvider {
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// A widget's token, or a picture's text.
    pub async fn solve(&self, challenge: Challenge) -> Result<String> {
        Call::run(&self.0, entry("solve"), async move |code, store, instance| {
            exported(&code.captchas)?.load(&mut *store, &instance)?.call_solve(store, &challenge).await
        })
        .await
    }
}
