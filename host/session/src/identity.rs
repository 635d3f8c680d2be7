//! What a session is given of its owner's stores: a vault, a persona, a profile, a cookie file.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use civetta_browser::Proxy;
use civetta_core::{Cookie, Error, ErrorCode, Result, SiteState};
use civetta_identity::{Identity, Persona, PersonaDetails, Placeholder, Secrets};

use crate::{Session, SessionOptions};

/// A list from which each new session takes the next. Clones take turns together.
#[derive(Debug, Clone, Default)]
pub struct Proxies {
    list: Arc<[Proxy]>,
    turn: Arc<AtomicUsize>,
}

/// The vault and the persona, once they have been opened.
#[derive(Default)]
pub(crate) struct Belongings {
    pub secrets: Option<Arc<Secrets>>,
    pub persona: Option<Persona>,
}

impl Proxies {
    pub fn new(list: Vec<Proxy>) -> Self {
        // A process that opens one session would otherwise always take the first.
        let turn = usize::from(uuid::Uuid::new_v4().as_fields().1);
        Self { list: list.into(), turn: Arc::new(turn.into()) }
    }

    /// From addresses with commas between them.
    pub fn parse(list: &str) -> Result<Self> {
        list.split(',').filter(|proxy| !proxy.trim().is_empty()).map(str::parse).collect::<Result<_>>().map(Self::new)
    }

    pub fn list(&self) -> &[Proxy] {
        &self.list
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub(crate) fn next(&self) -> Option<Proxy> {
        self.turn.fetch_add(1, Ordering::Relaxed).checked_rem(self.list.len()).map(|index| self.list[index].clone())
    }
}

impl Belongings {
    pub async fn open(identity: &Identity, options: &SessionOptions) -> Result<Self> {
        let (mut persona, mut vault, mut address) = (None, None, None);
        if let Some(wanted) = &options.persona {
            let found = persona.insert(identity.persona(wanted).await?);
            (vault, address) = (found.vault().await?, Some(found.details().await?.email));
        }
        if let Some(wanted) = &options.vault {
            let named = identity.vault(wanted).await?;
            if vault.replace(named.clone()).is_some_and(|own| own.entry().id != named.entry().id) {
                let message = "the persona has a vault of its own, so the session cannot be given another";
                return Err(Error::new(ErrorCode::InvalidInput, message));
            }
        }
        let Some(vault) = vault else { return Ok(Self { secrets: None, persona }) };
        civetta_browser::keep_events_out_of_logs();
        Ok(Self { secrets: Some(Arc::new(Secrets::open(vault, address).await?)), persona })
    }
}

impl Session {
    /// Its owner's stores.
    pub fn identity(&self) -> &Identity {
        &self.0.identity
    }

    /// The proxy whose turn it was when this was first asked.
    pub fn proxy(&self) -> Option<&Proxy> {
        self.0.proxy.get_or_init(|| self.options().proxies.next()).as_ref()
    }

    /// Gives a vault or a persona, by ID or name, to a session that began with neither.
    pub async fn equip(&self, vault: Option<String>, persona: Option<String>) -> Result<()> {
        let wanted =
            Belongings::open(self.identity(), &SessionOptions { vault, persona, ..SessionOptions::default() }).await?;
        let own = self.belongings().await?;
        let taken = |what| Error::new(ErrorCode::InvalidInput, format!("the session has another {what} already"));
        if own
            .secrets
            .as_ref()
            .zip(wanted.secrets.as_ref())
            .is_some_and(|(a, b)| a.vault().entry().id != b.vault().entry().id)
        {
            return Err(taken("vault"));
        }
        if own.persona.as_ref().zip(wanted.persona.as_ref()).is_some_and(|(a, b)| a.entry().id != b.entry().id) {
            return Err(taken("persona"));
        }
        let both = Belongings {
            secrets: own.secrets.clone().or(wanted.secrets),
            persona: wanted.persona.or(own.persona.clone()),
        };
        self.registry().offer_for(both.secrets.is_some(), both.persona.is_some());
        *self.0.belongings.lock() = Some(Arc::new(both));
        Ok(())
    }

    /// Without those that hold a secret from its vault.
    pub async fn cookies(&self) -> Result<Vec<Cookie>> {
        let state = SiteState { cookies: self.context().await?.cookies().await?, ..SiteState::default() };
        Ok(crate::memory::without_secrets(state, self.scrubber().as_deref()).cookies)
    }

    /// Fails if the browser would not take one of them. It has the others even so.
    pub async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        let refused = self.context().await?.set_cookies(cookies).await?;
        if refused.is_empty() {
            Ok(())
        } else {
            Err(Error::new(ErrorCode::InvalidInput, crate::memory::refusal(&refused)))
        }
    }

    /// Its cookies and site storage as they are now, for a profile. Without what holds a secret from its vault.
    pub async fn site_state(&self) -> Result<SiteState> {
        let state = self.context().await?.site_state().await?;
        Ok(crate::memory::without_secrets(state, self.scrubber().as_deref()))
    }

    /// Waits until a person has closed all its windows.
    pub async fn leave_to_person(&self) -> Result<()> {
        self.context().await?.until_no_tab_is_left().await
    }

    /// What a model should be told of who it is and what it can log in with. `None` if it has no persona or vault.
    pub async fn briefing(&self) -> Result<Option<String>> {
        let belongings = self.belongings().await?;
        let mut lines = Vec::new();
        if let Some(persona) = &belongings.persona {
            let PersonaDetails { first_name, last_name, email, phone_number, vault_id, .. } = persona.details().await?;
            let phone = phone_number.map(|number| format!(", and your phone number is {number}")).unwrap_or_default();
            lines.push(format!("You act as {first_name} {last_name}. Your email address is {email}{phone}."));
            lines.push("email_read and sms_read wait for your messages, and pick out codes and links.".to_owned());
            lines.extend(vault_id.map(|_| "Before you sign up on a site, call login_create there.".to_owned()));
        }
        if let Some(secrets) = &belongings.secrets {
            use Placeholder::*;
            let listing = secrets.listing();
            lines.push(format!(
                "A vault holds your logins. Fill each field with exactly its placeholder, and the real value is typed: \
                email `{Email}`, user name `{Username}`, password `{Password}`, one-time code `{Code}`. \
                Pages show you placeholders or dots in place of the real values."
            ));
            lines.extend(listing.card.map(|_| {
                format!("Card: name `{CardHolder}`, number `{CardNumber}`, expiry `{CardExpiry}`, security code `{CardCvv}`.")
            }));
            let typed = listing.secrets.into_iter().filter(|secret| !secret.sites.is_empty());
            let named: Vec<_> = typed.map(|secret| format!("`{}`", Named(secret.name))).collect();
            lines.extend((!named.is_empty()).then(|| format!("Other secrets: {}.", named.join(", "))));
        }
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }

    pub(crate) async fn belongings(&self) -> Result<Arc<Belongings>> {
        if let Some(opened) = self.0.belongings.lock().clone() {
            return Ok(opened);
        }
        let opened = Arc::new(Belongings::open(self.identity(), self.options()).await?);
        Ok(self.0.belongings.lock().get_or_insert(opened).clone())
    }

    /// `None` without a vault, and until the session has started.
    pub(crate) fn secrets(&self) -> Option<Arc<Secrets>> {
        self.0.belongings.lock().as_ref()?.secrets.clone()
    }
}
