//! Persona and captcha providers, as the rest of the host calls them. They are lent no page.

use std::sync::Arc;

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result};
use civetta_identity::{CaptchaSolver, Challenge, Channel, Inbox, InboxProvider, Message, Providers, Widget};
use jiff::Timestamp;

use crate::Plugins;
use crate::plugin::{Plugin, exported};
use crate::runtime::bindings::{captchas, personas};
use crate::runtime::{Call, Entry};
use crate::text::{one_line, printable};

const LONGEST_ADDRESS_BYTES: usize = 254;

struct Provider(Arc<Plugin>);

fn entry(name: &str) -> Entry<'_> {
    Entry { name, page: None, read_only: true }
}

fn bytes_in(personas::Message { id, sender, subject, text, html, .. }: &personas::Message) -> usize {
    [id, sender, text].into_iter().chain(subject).chain(html).map(String::len).sum()
}

impl Providers for Plugins {
    fn inbox_providers(&self) -> Vec<Arc<dyn InboxProvider>> {
        let plugins = self.serving().into_iter().filter(|plugin| plugin.release.offer.personas);
        plugins.map(|plugin| Arc::new(Provider(plugin)) as _).collect()
    }

    fn captcha_solvers(&self) -> Vec<Arc<dyn CaptchaSolver>> {
        let plugins = self.serving().into_iter().filter(|plugin| plugin.release.offer.captchas);
        plugins.map(|plugin| Arc::new(Provider(plugin)) as _).collect()
    }
}

#[async_trait]
impl InboxProvider for Provider {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn create(&self, channel: Channel, label: &str) -> Result<Option<Inbox>> {
        let label = label.to_owned();
        let creating = Call::run(&self.0, entry("create"), async move |code, store, instance| {
            let exports = exported(&code.personas)?.load(&mut *store, &instance)?;
            let created = exports.call_create(&mut *store, channel.into(), &label).await?;
            let bytes = created.iter().flatten().map(|inbox| inbox.address.len() + inbox.id.len()).sum();
            store.data().check_output(bytes).map(|()| created)
        });
        let Some(personas::Inbox { address, id, .. }) = creating.await? else { return Ok(None) };
        // It goes into a model's instructions.
        let is_odd = |c: char| c.is_whitespace() || c.is_control();
        if !(1..=LONGEST_ADDRESS_BYTES).contains(&address.len()) || address.contains(is_odd) {
            return Err(Error::new(
                ErrorCode::PluginFailed,
                format!("what plugin `{}` gave is no address", self.0.name()),
            ));
        }
        Ok(Some(Inbox { channel, address, id }))
    }

    async fn read(&self, inbox: &Inbox, since: Timestamp, limit: u32) -> Result<Vec<Message>> {
        let (inbox, since) = (inbox.into(), since.as_millisecond().try_into().unwrap_or(0));
        let reading = Call::run(&self.0, entry("read"), async move |code, store, instance| {
            let exports = exported(&code.personas)?.load(&mut *store, &instance)?;
            let messages = exports.call_read(&mut *store, &inbox, since, limit).await?;
            store.data().check_output(messages.iter().flatten().map(bytes_in).sum()).map(|()| messages)
        });
        Ok(reading.await?.into_iter().map(Message::from).collect())
    }

    async fn release(&self, inbox: &Inbox) -> Result<()> {
        let inbox = inbox.into();
        Call::run(&self.0, entry("release"), async move |code, store, instance| {
            exported(&code.personas)?.load(&mut *store, &instance)?.call_release(store, &inbox).await
        })
        .await
    }
}

#[async_trait]
impl CaptchaSolver for Provider {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn solve(&self, challenge: Challenge) -> Result<String> {
        let challenge = challenge.into();
        Call::run(&self.0, entry("solve"), async move |code, store, instance| {
            let exports = exported(&code.captchas)?.load(&mut *store, &instance)?;
            let answer = exports.call_solve(&mut *store, &challenge).await?;
            store.data().check_output(answer.as_ref().map_or(0, String::len)).map(|()| answer)
        })
        .await
    }
}

impl From<Channel> for personas::Channel {
    fn from(channel: Channel) -> Self {
        if channel == Channel::Email { Self::Email } else { Self::Sms }
    }
}

impl From<&Inbox> for personas::Inbox {
    fn from(inbox: &Inbox) -> Self {
        Self { channel: inbox.channel.into(), address: inbox.address.clone(), id: inbox.id.clone() }
    }
}

impl From<personas::Message> for Message {
    fn from(message: personas::Message) -> Self {
        let received_at = message.received_at.try_into().ok().and_then(|at| Timestamp::from_millisecond(at).ok());
        Self {
            id: one_line(&message.id, 500),
            sender: one_line(&message.sender, 500),
            subject: message.subject.map(|subject| one_line(&subject, 500)),
            text: printable(&message.text),
            html: message.html,
            received_at: received_at.unwrap_or_default(),
        }
    }
}

impl From<Challenge> for captchas::Challenge {
    fn from(challenge: Challenge) -> Self {
        let widget = |Widget { page_url, site_key, invisible, enterprise }| captchas::Widget {
            page_url,
            site_key,
            invisible,
            enterprise,
        };
        match challenge {
            Challenge::Recaptcha(own) => Self::Recaptcha(widget(own)),
            Challenge::Hcaptcha(own) => Self::Hcaptcha(widget(own)),
            Challenge::Turnstile(own) => Self::Turnstile(widget(own)),
            Challenge::Image(picture) => Self::Image(picture),
        }
    }
}
