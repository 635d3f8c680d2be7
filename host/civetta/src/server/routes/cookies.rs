//! What an open session remembers of sites: its cookies, and all of it as a profile.

use axum::Json;
use axum::extract::{Path, State};
use civetta_core::SiteState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sessions::SESSIONS;
use crate::server::Server;
use crate::server::access::{Caller, Scope};
use crate::server::http::{Answer, Api, Body, Done, Query, invalid};
use crate::server::wire::{Cookies, ProfileInfo, ProfileUse};

/// With neither, the profile that the session started from, or else a new one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Target {
    /// The profile to replace.
    profile_id: Option<String>,
    /// The name of a new one.
    name: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Detail {
    include_cookies: bool,
}

#[derive(Serialize, JsonSchema)]
struct Preview {
    profile: Option<ProfileUse>,
    cookie_domains: Option<Vec<String>>,
}

pub fn add(api: &mut Api) {
    api.route("GET /sessions/{session_id}/cookies", SESSIONS, "Give a session's cookies", get);
    api.route("POST /sessions/{session_id}/cookies", SESSIONS, "Add cookies to a session", set);
    api.route("POST /sessions/{session_id}/profile/save", SESSIONS, "Keep a session's cookies and storage", save);
    api.route("GET /sessions/{session_id}/profile-preview", SESSIONS, "Tell what a profile would keep", preview);
}

async fn get(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Cookies>> {
    let (page, _hold) = server.session(&caller, &id).await?.page().await?;
    Ok(Json(Cookies { cookies: page.session().cookies().await? }))
}

async fn set(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(Cookies { cookies }): Body<Cookies>,
) -> Answer<Json<Done>> {
    let (page, _hold) = server.session(&caller, &id).await?.page().await?;
    page.session().set_cookies(&cookies).await?;
    Ok(Done::saying("the session has the cookies"))
}

async fn save(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Body(target): Body<Target>,
) -> Answer<Json<ProfileInfo>> {
    caller.require(Scope::Profiles)?;
    let (page, _hold) = server.session(&caller, &id).await?.page().await?;
    let (identity, state) = (server.identity(&caller), page.session().site_state().await?);
    let profile = match (target.profile_id, target.name, page.session().options().profile.clone()) {
        (Some(_), Some(_), _) => return Err(invalid("give `profile_id` or `name`, not both").into()),
        (Some(wanted), None, _) | (None, None, Some(wanted)) => identity.profile(&wanted).await?,
        (None, name, _) => identity.create_profile(&name.unwrap_or_default()).await?,
    };
    profile.update(|stored| *stored = state).await?;
    Ok(Json(super::profiles::info(&identity.profile(&profile.entry().id).await?).await?))
}

async fn preview(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(detail): Query<Detail>,
) -> Answer<Json<Preview>> {
    let live = server.session(&caller, &id).await?;
    let cookie_domains = match detail.include_cookies {
        true => Some(SiteState { cookies: live.session().cookies().await?, ..SiteState::default() }.domains()),
        false => None,
    };
    Ok(Json(Preview { profile: live.info().profile, cookie_domains }))
}
