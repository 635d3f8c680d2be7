use std::collections::BTreeMap;

use civetta_core::Result;
use serde::{Deserialize, Serialize};

use crate::records::{Content, Record, new_id};
use crate::{Entry, Identity, Secret, Site, Totp, invalid, not_found};

const LONGEST_SECRET_BYTES: usize = 16 << 10;

/// Logins, one card and named secrets. The `reveal_` methods are the only way out for them, and are for its admin.
#[derive(Debug, Clone)]
pub struct Vault(pub(crate) Record<Contents>);

/// An account on one site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub site: Site,
    /// A login has a user name, an email address or both, and each stands in for the other.
    pub username: Option<String>,
    pub email: Option<String>,
    pub password: Secret,
    /// Base32, or an `otpauth://` address.
    pub totp_seed: Option<Secret>,
}

/// A payment card.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub holder: Secret,
    pub number: Secret,
    pub cvv: Secret,
    /// As sites take it, such as `04/31`.
    pub expiry: Secret,
    /// With none, the card is stored but never typed.
    #[serde(default)]
    pub sites: Vec<Site>,
}

/// What `{{secret:NAME}}` stands for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedSecret {
    pub value: Secret,
    /// With none, it is never typed. It can still be bound to a plugin.
    #[serde(default)]
    pub sites: Vec<Site>,
    #[serde(default)]
    pub field: FieldRule,
}

/// The fields that a named secret may be typed into.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldRule {
    #[default]
    Password,
    /// Any input or text area.
    Text,
}

/// What a vault holds, without the secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listing {
    pub logins: Vec<LoginSummary>,
    /// The sites of its card, if it has one.
    pub card: Option<Vec<Site>>,
    pub secrets: Vec<SecretSummary>,
}

/// A [`Login`] without its password and code.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoginSummary {
    pub site: Site,
    pub username: Option<String>,
    pub email: Option<String>,
    pub has_totp: bool,
}

/// A [`NamedSecret`] without its value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecretSummary {
    pub name: String,
    pub sites: Vec<Site>,
    pub field: FieldRule,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub logins: Vec<Login>,
    pub card: Option<Card>,
    pub secrets: BTreeMap<String, NamedSecret>,
}

impl Content for Contents {
    const KIND: &'static str = "vault";
}

impl Identity {
    pub async fn create_vault(&self, name: &str) -> Result<Vault> {
        Record::create(self, new_id("vault"), name, None, &Contents::default()).await.map(Vault)
    }

    /// By ID or name.
    pub async fn vault(&self, wanted: &str) -> Result<Vault> {
        Record::find(self, wanted).await.map(Vault)
    }

    /// Makes it if there is none of that name.
    pub async fn vault_or_new(&self, name: &str) -> Result<Vault> {
        Record::find_or_create(self, name).await.map(Vault)
    }

    /// Oldest first.
    pub async fn vaults(&self) -> Result<Vec<Vault>> {
        Ok(Record::all(self).await?.into_iter().map(Vault).collect())
    }
}

impl Vault {
    pub fn entry(&self) -> &Entry {
        &self.0.entry
    }

    pub async fn rename(&mut self, name: &str) -> Result<()> {
        self.0.rename(name).await
    }

    pub async fn delete(&self) -> Result<()> {
        self.0.delete().await
    }

    pub async fn list(&self) -> Result<Listing> {
        self.0.read().await.map(|contents| contents.listing())
    }

    /// Like [`Self::add_logins`], but if the site has just one account, this takes its place.
    pub async fn set_login(&self, login: Login) -> Result<()> {
        login.check()?;
        let replace = |contents: &mut Contents| {
            if contents.logins.iter().filter(|other| other.site == login.site).count() == 1 {
                contents.logins.retain(|other| other.site != login.site || other.account() == login.account());
            }
            contents.merge(vec![login]);
            Ok(())
        };
        self.0.update(replace).await
    }

    /// Adds all or none. Each replaces the same account on its site, whose TOTP seed stays unless it brings one.
    pub async fn add_logins(&self, logins: Vec<Login>) -> Result<()> {
        logins.iter().try_for_each(Login::check)?;
        let add = |contents: &mut Contents| {
            contents.merge(logins);
            Ok(())
        };
        self.0.update(add).await
    }

    /// The login for `site`, or for the narrowest site that includes it. `account` chooses among several.
    pub async fn reveal_login(&self, site: &Site, account: Option<&str>) -> Result<Login> {
        let contents = self.0.read().await?;
        let wanted = |login: &Login| login.site.covers(site) && account.is_none_or(|account| login.is_of(account));
        match contents.narrowest(wanted)[..] {
            [login] => Ok(login.clone()),
            [] => Err(not_found(format!("the vault has no such login for {site}"))),
            _ => Err(invalid(format!("the vault has several accounts for {site}")).hint("name the account")),
        }
    }

    /// Removes one account, or all, of the narrowest site that includes `site` and has the same host.
    pub async fn remove_login(&self, site: &Site, account: Option<&str>) -> Result<()> {
        let remove = |contents: &mut Contents| {
            let is_there = |login: &Login| login.site.covers(site) && login.site.host() == site.host();
            let wanted = |login: &Login| is_there(login) && account.is_none_or(|account| login.is_of(account));
            let doomed: Vec<Login> = contents.narrowest(wanted).into_iter().cloned().collect();
            contents.logins.retain(|login| !doomed.contains(login));
            if doomed.is_empty() { Err(not_found(format!("the vault has no such login for {site}"))) } else { Ok(()) }
        };
        self.0.update(remove).await
    }

    pub async fn set_card(&self, card: Card) -> Result<()> {
        card.check()?;
        self.0.update(|contents| Ok(contents.card.replace(card))).await.map(drop)
    }

    pub async fn reveal_card(&self) -> Result<Card> {
        self.0.read().await?.card.ok_or_else(no_card)
    }

    pub async fn remove_card(&self) -> Result<()> {
        self.0.update(|contents| contents.card.take().map(drop).ok_or_else(no_card)).await
    }

    pub async fn set_secret(&self, name: &str, secret: NamedSecret) -> Result<()> {
        if !crate::placeholder::is_secret_name(name) {
            return Err(invalid("a secret's name is up to 64 letters, digits, `-` and `_`"));
        }
        check_text("the secret", secret.value.expose())?;
        secret.sites.iter().try_for_each(Site::check)?;
        self.0.update(|contents| Ok(contents.secrets.insert(name.to_owned(), secret))).await.map(drop)
    }

    pub async fn reveal_secret(&self, name: &str) -> Result<NamedSecret> {
        self.0.read().await?.secrets.remove(name).ok_or_else(|| no_secret(name))
    }

    pub async fn remove_secret(&self, name: &str) -> Result<()> {
        self.0.update(|contents| contents.secrets.remove(name).map(drop).ok_or_else(|| no_secret(name))).await
    }
}

impl Login {
    /// Takes `account` as an email address if it looks like one, else as a user name.
    pub fn new(site: Site, account: &str, password: Secret) -> Self {
        let account = Some(account.trim().to_owned());
        let (email, username) =
            if account.iter().any(|text| text.contains('@')) { (account, None) } else { (None, account) };
        Self { site, username, email, password, totp_seed: None }
    }

    pub fn account(&self) -> &str {
        self.username.as_ref().or(self.email.as_ref()).map_or("", String::as_str)
    }

    pub(crate) fn is_of(&self, account: &str) -> bool {
        self.username.iter().chain(&self.email).any(|own| own.eq_ignore_ascii_case(account))
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.site.check()?;
        check_text("the user name", self.account())?;
        check_text("the password", self.password.expose())?;
        self.totp_seed.iter().try_for_each(|seed| Totp::new(seed).map(drop))
    }
}

impl Card {
    fn check(&self) -> Result<()> {
        let has_digits = |text: &Secret, count: std::ops::RangeInclusive<usize>| {
            let text = text.expose();
            count.contains(&text.matches(|c: char| c.is_ascii_digit()).count())
                && text.chars().all(|c| c.is_ascii_digit() || " -/".contains(c))
        };
        check_text("the card's holder", self.holder.expose())?;
        self.sites.iter().try_for_each(Site::check)?;
        let faults = [
            (has_digits(&self.number, 12..=19), "a card's number has 12 to 19 digits"),
            (has_digits(&self.cvv, 3..=4), "a card's security code has 3 or 4 digits"),
            (has_digits(&self.expiry, 3..=8), "a card's expiry is a month and a year, such as 04/31"),
        ];
        faults.into_iter().try_for_each(|(holds, rule)| if holds { Ok(()) } else { Err(invalid(rule)) })
    }
}

impl Contents {
    fn merge(&mut self, logins: Vec<Login>) {
        let mut by_account = BTreeMap::<_, Login>::new();
        for mut login in self.logins.drain(..).chain(logins) {
            let key = (login.site.to_string(), login.account().to_owned());
            login.totp_seed = login.totp_seed.or(by_account.remove(&key).and_then(|old| old.totp_seed));
            by_account.insert(key, login);
        }
        self.logins = by_account.into_values().collect();
    }

    /// Of the wanted logins, the accounts on the narrowest site.
    pub fn narrowest(&self, wanted: impl Fn(&Login) -> bool) -> Vec<&Login> {
        let mut logins: Vec<_> = self.logins.iter().filter(|login| wanted(login)).collect();
        let narrowest = logins.iter().map(|login| login.site.narrowness()).max();
        logins.retain(|login| Some(login.site.narrowness()) == narrowest);
        logins
    }

    pub fn listing(&self) -> Listing {
        let logins = self.logins.iter().map(|login| LoginSummary {
            site: login.site.clone(),
            username: login.username.clone(),
            email: login.email.clone(),
            has_totp: login.totp_seed.is_some(),
        });
        let secrets = self.secrets.iter().map(|(name, secret)| SecretSummary {
            name: name.clone(),
            sites: secret.sites.clone(),
            field: secret.field,
        });
        let card = self.card.as_ref().map(|card| card.sites.clone());
        Listing { logins: logins.collect(), card, secrets: secrets.collect() }
    }
}

fn check_text(what: &str, text: &str) -> Result<()> {
    match text.len() {
        0 => Err(invalid(format!("{what} is empty"))),
        1..=LONGEST_SECRET_BYTES => Ok(()),
        _ => Err(invalid(format!("{what} is over {} KiB", LONGEST_SECRET_BYTES >> 10))),
    }
}

pub(crate) fn no_card() -> civetta_core::Error {
    not_found("the vault has no card")
}

pub(crate) fn no_secret(name: &str) -> civetta_core::Error {
    not_found(format!("the vault has no secret `{name}`")).hint("its owner can list them with `civetta vault show`")
}
