//! Vaults. Any key with the scope may put secrets in, and only the admin key may read them back.

use axum::Json;
use axum::extract::{Path, State};
use civetta_core::Result;
use civetta_identity::{Card, FieldRule, KeyPlace, Login, NamedSecret, Secret, Site, Vault};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::server::Server;
use crate::server::access::{Caller, Needs, Scope};
use crate::server::http::{Answer, Api, Body, Done, Listed, Paging, Query};
use crate::server::wire::{Credentials, CreditCard, LoginInfo, SecretInfo, VaultContents, VaultInfo};

const VAULTS: Needs = Needs::Scope(Scope::Vaults);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Naming {
    pub name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Renaming {
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SiteLogin {
    /// A full URL means that origin. A bare domain means HTTPS on it and its subdomains.
    url: String,
    credentials: Credentials,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Logins {
    logins: Vec<SiteLogin>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichLogin {
    url: String,
    /// Ours: chooses among a site's accounts.
    account: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct RevealedLogin {
    /// Ours: the site that it is kept for.
    url: String,
    credentials: Credentials,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SiteCard {
    credit_card: CreditCard,
    /// Ours: where it may be typed. With none, it is stored but never typed.
    #[serde(default)]
    sites: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SiteSecret {
    #[schemars(with = "String")]
    value: Secret,
    /// Where it may be typed.
    #[serde(default)]
    sites: Vec<String>,
    /// Allow any text field, and not only one for passwords.
    #[serde(default)]
    any_field: bool,
}

#[derive(Serialize, JsonSchema)]
struct Rotated {
    /// Where the new key is kept.
    #[schemars(with = "String")]
    place: KeyPlace,
}

pub fn add(api: &mut Api) {
    api.route("POST /vaults/create", VAULTS, "Make a vault", create);
    api.route("POST /vault-key/rotate", Needs::Admin, "Encrypt every owner's secrets with a new key", rotate_key);
    api.route("GET /vaults", VAULTS, "List vaults, the newest first", list);
    api.route("GET /vaults/{vault_id}", VAULTS, "List what a vault holds, without the secrets", contents);
    api.route("PATCH /vaults/{vault_id}", VAULTS, "Rename a vault", rename);
    api.route("DELETE /vaults/{vault_id}", VAULTS, "Delete a vault", delete);
    api.route("POST /vaults/{vault_id}/credentials", VAULTS, "Set the login for a site", set_login);
    api.route("POST /vaults/{vault_id}/logins", VAULTS, "Add logins beside those of other accounts", add_logins);
    api.route("GET /vaults/{vault_id}/credentials", Needs::Admin, "Reveal the login for a site", reveal_login);
    api.route("DELETE /vaults/{vault_id}/credentials", VAULTS, "Delete the login for a site", delete_login);
    api.route("POST /vaults/{vault_id}/card", VAULTS, "Set the card", set_card);
    api.route("GET /vaults/{vault_id}/card", Needs::Admin, "Reveal the card", reveal_card);
    api.route("DELETE /vaults/{vault_id}/card", VAULTS, "Delete the card", delete_card);
    api.route("POST /vaults/{vault_id}/secrets/{name}", VAULTS, "Set a named secret", set_secret);
    api.route("GET /vaults/{vault_id}/secrets/{name}", Needs::Admin, "Reveal a named secret", reveal_secret);
    api.route("DELETE /vaults/{vault_id}/secrets/{name}", VAULTS, "Delete a named secret", delete_secret);
}

async fn create(
    State(server): State<Server>,
    caller: Caller,
    Body(Naming { name }): Body<Naming>,
) -> Answer<Json<VaultInfo>> {
    Ok(Json(info(&server.identity(&caller).create_vault(name.as_deref().unwrap_or("default")).await?)))
}

async fn rotate_key(State(server): State<Server>) -> Answer<Json<Rotated>> {
    Ok(Json(Rotated { place: server.host().identity().rotate_key().await? }))
}

async fn list(
    State(server): State<Server>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Listed<VaultInfo>>> {
    Ok(Json(paging.among(server.identity(&caller).vaults().await?.iter().rev().map(info))))
}

async fn contents(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<VaultContents>> {
    let vault = server.identity(&caller).vault(&id).await?;
    let listing = vault.list().await?;
    let logins = listing.logins.into_iter().map(|login| LoginInfo {
        url: login.site.to_string(),
        username: login.username,
        email: login.email,
        has_totp: login.has_totp,
    });
    let secrets = listing.secrets.into_iter().map(|secret| SecretInfo {
        name: secret.name,
        sites: written(&secret.sites),
        any_field: secret.field == FieldRule::Text,
    });
    let card_sites = listing.card.as_deref().map(written);
    Ok(Json(VaultContents {
        credentials: logins.collect(),
        vault: info(&vault),
        card_sites,
        secrets: secrets.collect(),
    }))
}

async fn rename(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(new): Body<Renaming>,
) -> Answer<Json<VaultInfo>> {
    let mut vault = server.identity(&caller).vault(&id).await?;
    vault.rename(&new.name).await?;
    Ok(Json(info(&vault)))
}

async fn delete(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Done>> {
    server.identity(&caller).vault(&id).await?.delete().await?;
    Ok(Done::saying("the vault is deleted"))
}

async fn set_login(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(new): Body<SiteLogin>,
) -> Answer<Json<Done>> {
    server.identity(&caller).vault(&id).await?.set_login(login(new)?).await?;
    Ok(Done::saying("the login is stored"))
}

async fn add_logins(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(new): Body<Logins>,
) -> Answer<Json<Done>> {
    let logins = new.logins.into_iter().map(login).collect::<Result<_>>()?;
    server.identity(&caller).vault(&id).await?.add_logins(logins).await?;
    Ok(Done::saying("the logins are stored"))
}

async fn reveal_login(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(WhichLogin { url, account }): Query<WhichLogin>,
) -> Answer<Json<RevealedLogin>> {
    let vault = server.identity(&caller).vault(&id).await?;
    let Login { site, username, email, password, totp_seed } =
        vault.reveal_login(&url.parse()?, account.as_deref()).await?;
    Ok(Json(RevealedLogin {
        url: site.to_string(),
        credentials: Credentials { email, username, password, mfa_secret: totp_seed },
    }))
}

async fn delete_login(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(WhichLogin { url, account }): Query<WhichLogin>,
) -> Answer<Json<Done>> {
    server.identity(&caller).vault(&id).await?.remove_login(&url.parse()?, account.as_deref()).await?;
    Ok(Done::saying("the login is deleted"))
}

async fn set_card(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(new): Body<SiteCard>,
) -> Answer<Json<Done>> {
    let CreditCard { card_holder_name: holder, card_number: number, card_cvv: cvv, card_full_expiration: expiry } =
        new.credit_card;
    let card = Card { holder, number, cvv, expiry, sites: parsed(&new.sites)? };
    server.identity(&caller).vault(&id).await?.set_card(card).await?;
    Ok(Done::saying(match new.sites.is_empty() {
        true => "the card is stored, but will not be typed anywhere, since it has no `sites`",
        false => "the card is stored",
    }))
}

async fn reveal_card(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<SiteCard>> {
    let Card { holder, number, cvv, expiry, sites } = server.identity(&caller).vault(&id).await?.reveal_card().await?;
    let credit_card =
        CreditCard { card_holder_name: holder, card_number: number, card_cvv: cvv, card_full_expiration: expiry };
    Ok(Json(SiteCard { credit_card, sites: written(&sites) }))
}

async fn delete_card(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Done>> {
    server.identity(&caller).vault(&id).await?.remove_card().await?;
    Ok(Done::saying("the card is deleted"))
}

async fn set_secret(
    State(server): State<Server>,
    caller: Caller,
    Path((id, name)): Path<(String, String)>,
    Body(SiteSecret { value, sites, any_field }): Body<SiteSecret>,
) -> Answer<Json<Done>> {
    let secret = NamedSecret {
        value,
        sites: parsed(&sites)?,
        field: if any_field { FieldRule::Text } else { FieldRule::Password },
    };
    server.identity(&caller).vault(&id).await?.set_secret(&name, secret).await?;
    Ok(Done::saying("the secret is stored"))
}

async fn reveal_secret(
    State(server): State<Server>,
    caller: Caller,
    Path((id, name)): Path<(String, String)>,
) -> Answer<Json<SiteSecret>> {
    let NamedSecret { value, sites, field } = server.identity(&caller).vault(&id).await?.reveal_secret(&name).await?;
    Ok(Json(SiteSecret { value, sites: written(&sites), any_field: field == FieldRule::Text }))
}

async fn delete_secret(
    State(server): State<Server>,
    caller: Caller,
    Path((id, name)): Path<(String, String)>,
) -> Answer<Json<Done>> {
    server.identity(&caller).vault(&id).await?.remove_secret(&name).await?;
    Ok(Done::saying("the secret is deleted"))
}

fn info(vault: &Vault) -> VaultInfo {
    let entry = vault.entry().clone();
    VaultInfo {
        vault_id: entry.id,
        name: entry.name,
        created_at: entry.created_at,
        for_persona: entry.persona.is_some(),
        persona_id: entry.persona,
        updated_at: entry.updated_at,
    }
}

fn login(SiteLogin { url, credentials }: SiteLogin) -> Result<Login> {
    let Credentials { email, username, password, mfa_secret } = credentials;
    Ok(Login { site: url.parse()?, username, email, password, totp_seed: mfa_secret })
}

fn parsed(sites: &[String]) -> Result<Vec<Site>> {
    sites.iter().map(|site| site.parse()).collect()
}

fn written(sites: &[Site]) -> Vec<String> {
    sites.iter().map(Site::to_string).collect()
}
