//! Vaults, personas and profiles. Each is found by its ID, or by a name that no other has, and outlives its handle.

use std::time::Duration;

use civetta_core::{Cookie, Result};
use civetta_identity::Secret;
use serde_json::json;

use super::{
    Call, Client, Credentials, CreditCard, Email, PersonaInfo, PersonaRequest, ProfileInfo, Sms, VaultContents,
    VaultInfo,
};

/// Logins, a card and named secrets. The `reveal_` methods are for the admin key.
#[derive(Clone)]
pub struct Vault {
    client: Client,
    id: String,
}

/// A name and an inbox, and perhaps a phone number and a vault.
#[derive(Clone)]
pub struct Persona {
    client: Client,
    id: String,
}

/// Cookies and site storage, kept between sessions.
#[derive(Clone)]
pub struct Profile {
    client: Client,
    id: String,
}

impl Client {
    pub async fn create_vault(&self, name: &str) -> Result<Vault> {
        Ok(self.vault(&self.post(&["vaults", "create"], json!({"name": name})).field::<String>("vault_id").await?))
    }

    pub fn vault(&self, id: &str) -> Vault {
        Vault { client: self.clone(), id: id.to_owned() }
    }

    /// The newest first, as are personas and profiles.
    pub async fn vaults(&self) -> Result<Vec<VaultInfo>> {
        self.list("vaults", true).await
    }

    pub async fn create_persona(&self, request: PersonaRequest) -> Result<Persona> {
        Ok(self.persona(&self.post(&["personas", "create"], request).field::<String>("persona_id").await?))
    }

    pub fn persona(&self, id: &str) -> Persona {
        Persona { client: self.clone(), id: id.to_owned() }
    }

    pub async fn personas(&self) -> Result<Vec<PersonaInfo>> {
        self.list("personas", true).await
    }

    pub async fn create_profile(&self, name: &str) -> Result<Profile> {
        Ok(self
            .profile(&self.post(&["profiles", "create"], json!({"name": name})).field::<String>("profile_id").await?))
    }

    pub fn profile(&self, id: &str) -> Profile {
        Profile { client: self.clone(), id: id.to_owned() }
    }

    pub async fn profiles(&self) -> Result<Vec<ProfileInfo>> {
        self.list("profiles", true).await
    }
}

impl Vault {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn contents(&self) -> Result<VaultContents> {
        self.client.get(&["vaults", &self.id]).read().await
    }

    pub async fn rename(&self, name: &str) -> Result<VaultInfo> {
        self.client.patch(&["vaults", &self.id], json!({"name": name})).read().await
    }

    pub async fn delete(self) -> Result<()> {
        self.client.delete(&["vaults", &self.id]).done().await
    }

    /// Makes this the only login for the site: a full URL's origin, or HTTPS on a bare domain and its subdomains.
    pub async fn set_login(&self, site: &str, login: &Credentials) -> Result<()> {
        self.client.post(&["vaults", &self.id, "credentials"], json!({"url": site, "credentials": login})).done().await
    }

    pub async fn reveal_login(&self, site: &str) -> Result<Credentials> {
        self.client.get(&["vaults", &self.id, "credentials"]).query("url", site).field("credentials").await
    }

    pub async fn remove_login(&self, site: &str) -> Result<()> {
        self.client.delete(&["vaults", &self.id, "credentials"]).query("url", site).done().await
    }

    /// It is typed only on `sites`.
    pub async fn set_card(&self, card: &CreditCard, sites: &[&str]) -> Result<()> {
        self.client.post(&["vaults", &self.id, "card"], json!({"credit_card": card, "sites": sites})).done().await
    }

    pub async fn reveal_card(&self) -> Result<CreditCard> {
        self.client.get(&["vaults", &self.id, "card"]).field("credit_card").await
    }

    pub async fn remove_card(&self) -> Result<()> {
        self.client.delete(&["vaults", &self.id, "card"]).done().await
    }

    /// It is typed only on `sites`, and only into fields for passwords unless `any_field`.
    pub async fn set_secret(&self, name: &str, value: &Secret, sites: &[&str], any_field: bool) -> Result<()> {
        let secret = json!({"value": value, "sites": sites, "any_field": any_field});
        self.client.post(&["vaults", &self.id, "secrets", name], secret).done().await
    }

    pub async fn reveal_secret(&self, name: &str) -> Result<Secret> {
        self.client.get(&["vaults", &self.id, "secrets", name]).field("value").await
    }

    pub async fn remove_secret(&self, name: &str) -> Result<()> {
        self.client.delete(&["vaults", &self.id, "secrets", name]).done().await
    }
}

impl Persona {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn info(&self) -> Result<PersonaInfo> {
        self.client.get(&["personas", &self.id]).read().await
    }

    pub async fn rename(&self, name: &str) -> Result<PersonaInfo> {
        self.client.patch(&["personas", &self.id], json!({"name": name})).read().await
    }

    /// Releases its inbox and number, and deletes its vault too.
    pub async fn delete(self) -> Result<()> {
        self.client.delete(&["personas", &self.id]).done().await
    }

    pub async fn vault(&self) -> Result<Option<Vault>> {
        Ok(self.info().await?.vault_id.map(|id| self.client.vault(&id)))
    }

    /// Makes a login for the site in its vault, with its address and a random password.
    pub async fn add_login(&self, site: &str) -> Result<()> {
        self.client.post(&["personas", &self.id, "logins"], json!({"url": site})).done().await
    }

    /// The newest first.
    pub async fn emails(&self, limit: u32, max_age: Option<Duration>, only_unread: bool) -> Result<Vec<Email>> {
        self.messages("emails", limit, max_age, only_unread).read().await
    }

    pub async fn sms(&self, limit: u32, max_age: Option<Duration>, only_unread: bool) -> Result<Vec<Sms>> {
        self.messages("sms", limit, max_age, only_unread).read().await
    }

    pub async fn add_phone_number(&self) -> Result<String> {
        self.client.post(&["personas", &self.id, "sms", "number"], json!({})).field("phone_number").await
    }

    pub async fn release_phone_number(&self) -> Result<()> {
        self.client.delete(&["personas", &self.id, "sms", "number"]).done().await
    }

    fn messages(&self, channel: &str, limit: u32, max_age: Option<Duration>, only_unread: bool) -> Call {
        let call =
            self.client.get(&["personas", &self.id, channel]).query("limit", limit).query("only_unread", only_unread);
        max_age.into_iter().fold(call, |call, age| call.query("timedelta", age.as_secs_f64()))
    }
}

impl Profile {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn info(&self) -> Result<ProfileInfo> {
        self.client.get(&["profiles", &self.id]).read().await
    }

    pub async fn rename(&self, name: &str) -> Result<ProfileInfo> {
        self.client.patch(&["profiles", &self.id], json!({"name": name})).read().await
    }

    pub async fn delete(self) -> Result<()> {
        self.client.delete(&["profiles", &self.id]).done().await
    }

    pub async fn duplicate(&self, name: &str) -> Result<Self> {
        let copying = self.client.post(&["profiles", &self.id, "duplicate"], json!({"name": name}));
        Ok(self.client.profile(&copying.field::<String>("profile_id").await?))
    }

    pub async fn cookies(&self) -> Result<Vec<Cookie>> {
        self.client.get(&["profiles", &self.id, "cookies"]).field("cookies").await
    }

    /// Adds these to the cookies that it has.
    pub async fn add_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        self.client.post(&["profiles", &self.id, "cookies"], json!({"cookies": cookies, "mode": "append"})).done().await
    }
}
