//! One version of a plugin with its rights, ready to be called. A call holds on to it, so an update never disturbs one.

use std::sync::Arc;

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Action, Effect, Handler, Outcome, Page};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::offer::{Offer, qualified};
use crate::package::invalid;
use crate::record::{Release, Settings};
use crate::rights::{Authority, Kind};
use crate::runtime::{Call, Code, Entry, cache};
use crate::services::Services;
use crate::text::printable;

pub(crate) struct Plugin {
    pub release: Release,
    pub authority: Authority,
    pub settings: Settings,
    pub services: Arc<Services>,
    code: OnceCell<Code>,
}

struct Tool {
    plugin: Arc<Plugin>,
    name: String,
    read_only: bool,
}

impl Plugin {
    pub fn new(services: &Arc<Services>, release: Release, authority: Authority, settings: Settings) -> Arc<Self> {
        Arc::new(Self { release, authority, settings, services: services.clone(), code: OnceCell::new() })
    }

    pub fn name(&self) -> &str {
        &self.release.manifest.name
    }

    pub fn qualified(&self, entry: &str) -> String {
        qualified(self.name(), entry)
    }

    /// Loaded on the first call, so that start-up reads no code.
    pub async fn code(&self) -> Result<&Code> {
        let (services, digest) = (&self.services, &self.release.digest);
        let load = || async {
            cache::fetch(services.home(), services.store(), digest).await?;
            services.runtime()?.load(services.home(), digest).await
        };
        self.code.get_or_try_init(|| Box::pin(load())).await
    }

    pub fn output_limit(&self) -> usize {
        (self.authority.amount(Kind::OutputKb) as usize) << 10
    }

    /// Asks the component what it provides.
    pub async fn describe(self: &Arc<Self>) -> Result<Offer> {
        let entry = Entry { name: "describe", page: None, read_only: true };
        let described = Call::run(self, entry, async |code, store, instance| {
            let (mut tools, mut scrapers) = (Vec::new(), Vec::new());
            if let Some(exports) = &code.tools {
                tools = exports.load(&mut *store, &instance)?.call_describe(&mut *store).await?;
            }
            if let Some(exports) = &code.scrapers {
                scrapers = exports.load(&mut *store, &instance)?.call_describe(&mut *store).await?;
            }
            Ok(Ok((tools, scrapers)))
        });
        let ((tools, scrapers), code) = (described.await?, self.code().await?);
        let (personas, captchas) = (code.personas.is_some(), code.captchas.is_some());
        let offer = Offer { personas, captchas, ..Offer::checked(self.name(), tools, scrapers)? };
        if offer == Offer::default() {
            return Err(invalid("the component provides no tool, scraper or provider of civetta:plugin@0.1"));
        }
        Ok(offer)
    }

    pub fn actions(self: &Arc<Self>) -> Vec<Action> {
        let page_rights = self.authority.grant.allowed.iter().filter(|right| right.kind.concerns_page());
        let mut sites: Vec<_> = page_rights.filter_map(|right| right.site().cloned()).collect();
        sites.sort();
        sites.dedup();
        if sites.iter().any(|site| site.host().is_none()) {
            sites.clear();
        }
        let actions = self.release.offer.tools.iter().map(|info| {
            let effect = match (info.read_only, info.repeatable) {
                (true, _) => Effect::ReadOnly,
                (false, true) => Effect::Repeatable,
                (false, false) => Effect::MaySubmit,
            };
            let tool = Tool { plugin: self.clone(), name: info.name.clone(), read_only: info.read_only };
            let mut action =
                Action::new(self.qualified(&info.name), &info.description, info.parameters.clone(), effect, tool);
            (action.plugin, action.sites) = (Some(self.name().to_owned()), sites.clone());
            action
        });
        actions.collect()
    }
}

impl Call {
    /// A call's result, if it is within the limit, without the secrets that the call was given.
    pub fn output(&self, text: &str) -> wasmtime::Result<String> {
        self.check_output(text.len())?;
        Ok(self.warden.scrub(text))
    }

    pub fn check_output(&self, bytes: usize) -> wasmtime::Result<()> {
        if bytes > self.plugin.output_limit() {
            let what = format!("returned {} KiB, which is too much", bytes.div_ceil(1024));
            return Err(self.plugin.authority.excess(Kind::OutputKb, &what).into());
        }
        Ok(())
    }
}

/// An interface that was there at install.
pub(crate) fn exported<T>(interface: &Option<T>) -> Result<&T> {
    interface.as_ref().ok_or_else(|| invalid("the component does not export that interface"))
}

#[async_trait]
impl Handler for Tool {
    async fn run(&self, page: Page, arguments: Value) -> Result<Outcome> {
        let entry = Entry { name: &self.name, page: Some(page), read_only: self.read_only };
        let (name, arguments) = (self.name.clone(), arguments.to_string());
        let json = Call::run(&self.plugin, entry, async move |code, store, instance| {
            let tools = exported(&code.tools)?.load(&mut *store, &instance)?;
            Ok(match tools.call_call(&mut *store, &name, &arguments).await? {
                Ok(json) => Ok(store.data().output(&json)?),
                Err(error) => Err(error),
            })
        });
        let (json, name) = (json.await?, self.plugin.qualified(&self.name));
        let outcome = Outcome::new(format!("Ran {name}"));
        match serde_json::from_str(&json) {
            Ok(Value::Null) => Ok(outcome),
            // A bare string is shown as it is; inside other values, JSON escapes what a terminal would obey.
            Ok(Value::String(text)) => Ok(outcome.with_data(printable(&text))),
            Ok(data) => Ok(outcome.with_data(data)),
            Err(cause) => Err(Error::new(ErrorCode::PluginFailed, format!("`{name}` returned broken JSON: {cause}"))),
        }
    }
}
