use axum::Json;
use axum::extract::{Path, State};
use civetta_core::{Cookie, Result, SiteState, Storage};
use civetta_identity::Profile;
use futures::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::vaults::{Naming, Renaming};
use crate::server::Server;
use crate::server::access::{Caller, Needs, Scope};
use crate::server::http::{Answer, Api, Body, Done, Listed, Paging, Query, invalid};
use crate::server::wire::{Cookies, ProfileInfo};

const PROFILES: Needs = Needs::Scope(Scope::Profiles);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichProfiles {
    /// Only those whose name contains this.
    name: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Replace,
    Append,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CookieImport {
    #[schemars(with = "Vec<Map<String, Value>>")]
    cookies: Vec<Cookie>,
    #[serde(default)]
    mode: Mode,
    /// Notte's clients send it. Every form is recognised without it.
    #[serde(rename = "source_format")]
    _source_format: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StateImport {
    #[schemars(with = "Option<Vec<Map<String, Value>>>")]
    cookies: Option<Vec<Cookie>>,
    /// By origin, then by key. The same holds for `session_storage`.
    local_storage: Option<Storage>,
    session_storage: Option<Storage>,
    /// Replace only what belongs to these domains and their subdomains.
    domains: Option<Vec<String>>,
    mode: Mode,
    /// With `origins`, storage is replaced only for the origins that are given.
    storage_scope: StorageScope,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum StorageScope {
    #[default]
    Domains,
    Origins,
}

#[derive(Serialize, JsonSchema)]
struct Imported {
    success: bool,
    message: &'static str,
    mode: Mode,
    cookies_count: usize,
    local_storage_origins: usize,
    session_storage_origins: usize,
}

pub fn add(api: &mut Api) {
    api.route("POST /profiles/create", PROFILES, "Make a profile", create);
    api.route("GET /profiles", PROFILES, "List profiles, the newest first", list);
    api.route("GET /profiles/{profile_id}", PROFILES, "Describe a profile", get);
    api.route("PATCH /profiles/{profile_id}", PROFILES, "Rename a profile", rename);
    api.route("DELETE /profiles/{profile_id}", PROFILES, "Delete a profile", delete);
    api.route("POST /profiles/{profile_id}/duplicate", PROFILES, "Copy a profile", duplicate);
    api.route("GET /profiles/{profile_id}/cookies", PROFILES, "Give a profile's cookies", cookies);
    api.route("POST /profiles/{profile_id}/cookies", PROFILES, "Import cookies", import_cookies);
    api.route("GET /profiles/{profile_id}/state", PROFILES, "Give a profile's cookies and storage", state);
    api.route("POST /profiles/{profile_id}/state", PROFILES, "Import cookies and storage", import_state);
}

async fn create(
    State(server): State<Server>,
    caller: Caller,
    Body(Naming { name }): Body<Naming>,
) -> Answer<Json<ProfileInfo>> {
    Ok(Json(info(&server.identity(&caller).create_profile(&name.unwrap_or_default()).await?).await?))
}

async fn list(
    State(server): State<Server>,
    caller: Caller,
    Query(which): Query<WhichProfiles>,
) -> Answer<Json<Listed<ProfileInfo>>> {
    let part = which.name.unwrap_or_default().to_lowercase();
    let all = server.identity(&caller).profiles().await?.into_iter().rev();
    let listed = which.paging.among(all.filter(|profile| profile.entry().name.to_lowercase().contains(&part)));
    let items = try_join_all(listed.items.iter().map(info)).await?;
    Ok(Json(listed.holding(items)))
}

async fn get(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<ProfileInfo>> {
    Ok(Json(info(&server.identity(&caller).profile(&id).await?).await?))
}

async fn rename(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(new): Body<Renaming>,
) -> Answer<Json<ProfileInfo>> {
    let mut profile = server.identity(&caller).profile(&id).await?;
    profile.rename(&new.name).await?;
    Ok(Json(info(&profile).await?))
}

async fn delete(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Done>> {
    server.identity(&caller).profile(&id).await?.delete().await?;
    Ok(Done::saying("the profile is deleted"))
}

async fn duplicate(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(new): Body<Naming>,
) -> Answer<Json<ProfileInfo>> {
    let copy = server.identity(&caller).profile(&id).await?.duplicate(&new.name.unwrap_or_default()).await?;
    Ok(Json(info(&copy).await?))
}

async fn cookies(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Cookies>> {
    Ok(Json(Cookies { cookies: server.identity(&caller).profile(&id).await?.state().await?.cookies }))
}

async fn state(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Value>> {
    Ok(Json(serde_json::json!(server.identity(&caller).profile(&id).await?.state().await?)))
}

async fn import_cookies(
    server: State<Server>,
    caller: Caller,
    id: Path<String>,
    Body(import): Body<CookieImport>,
) -> Answer<Json<Imported>> {
    import_state(
        server,
        caller,
        id,
        Body(StateImport { cookies: Some(import.cookies), mode: import.mode, ..StateImport::default() }),
    )
    .await
}

async fn import_state(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(import): Body<StateImport>,
) -> Answer<Json<Imported>> {
    let StateImport { cookies, local_storage, session_storage, domains, mode, storage_scope } = import;
    // What is not given is left as it is.
    let [replaces_cookies, replaces_local, replaces_session] =
        [cookies.is_some(), local_storage.is_some(), session_storage.is_some()]
            .map(|is_given| is_given && mode == Mode::Replace);
    let new = SiteState {
        cookies: cookies.unwrap_or_default(),
        local_storage: by_origin(local_storage.unwrap_or_default())?,
        session_storage: by_origin(session_storage.unwrap_or_default())?,
        ..SiteState::default()
    };
    let is_named = |host: &str| {
        let is_under = |domain: &String| {
            format!(".{host}").ends_with(&format!(".{}", domain.trim_start_matches('.').to_lowercase()))
        };
        domains.as_ref().is_none_or(|domains| domains.iter().any(is_under))
    };
    let is_replaced = |origin: &String, new: &Storage| match storage_scope {
        StorageScope::Origins => new.contains_key(origin),
        StorageScope::Domains => Url::parse(origin).is_ok_and(|url| url.host_str().is_some_and(is_named)),
    };
    let change = |state: &mut SiteState| {
        state.cookies.retain(|cookie| !(replaces_cookies && is_named(cookie.host())));
        state.local_storage.retain(|origin, _| !(replaces_local && is_replaced(origin, &new.local_storage)));
        state.session_storage.retain(|origin, _| !(replaces_session && is_replaced(origin, &new.session_storage)));
        state.merge(&new);
    };
    server.identity(&caller).profile(&id).await?.update(change).await?;
    Ok(Json(Imported {
        success: true,
        message: "imported",
        mode,
        cookies_count: new.cookies.len(),
        local_storage_origins: new.local_storage.len(),
        session_storage_origins: new.session_storage.len(),
    }))
}

fn by_origin(storage: Storage) -> Result<Storage> {
    let origin = |text: &str| Url::parse(text).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
    let entry = |(key, items): (String, _)| match origin(&key) {
        Some(origin) => Ok((origin.ascii_serialization(), items)),
        None => Err(invalid(format!("`{key:.100}` is not an origin, such as https://example.com"))),
    };
    storage.into_iter().map(entry).collect()
}

pub async fn info(profile: &Profile) -> Result<ProfileInfo> {
    let entry = profile.entry().clone();
    Ok(ProfileInfo {
        profile_id: entry.id,
        name: Some(entry.name).filter(|name| !name.is_empty()),
        created_at: entry.created_at,
        updated_at: entry.updated_at,
        persisted_domains: profile.state().await?.domains(),
    })
}
