//! Managing plugins, as `civetta plugin` does. Their tools are listed at `/actions`, and run as any action does.

use axum::Json;
use axum::extract::{Path, State};
use civetta_core::Result;
use civetta_plugins::{AuditFilter, Right, Rights, Settings, Source, Terms};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::server::Server;
use crate::server::access::Needs;
use crate::server::http::{Answer, Api, Body, Done, Query};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Installation {
    /// A folder or file on the server's machine, a URL, or `oci://REGISTRY/NAME:TAG`.
    source: String,
    /// As `sha256:HEX`. A URL needs one.
    digest: Option<String>,
    /// Cut its page rights down to these sites.
    #[serde(default)]
    sites: Vec<String>,
    /// Grant what it asks for. Without this, a plugin that asks for anything new is only described.
    #[serde(default)]
    accept: bool,
}

#[derive(Serialize, JsonSchema)]
struct Proposed {
    installed: bool,
    /// The release, what it `asks` for, and the `ways_out` that this would give it.
    proposal: Value,
    /// What it asks for, in words.
    asks: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SomeRights {
    /// As a manifest writes them. With none: all that it asks for, or all that it has.
    #[schemars(with = "Option<Map<String, Value>>")]
    rights: Option<Rights>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Change {
    enabled: Option<bool>,
    /// `config`, `secrets` (references such as `env:NAME`) and `folders`, each by name.
    #[schemars(with = "Option<Map<String, Value>>")]
    settings: Option<Settings>,
    /// The settings to drop.
    unset: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct WhichEntries {
    only_refused: bool,
    /// Default 100.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Items {
    items: Vec<Value>,
}

#[derive(Serialize, JsonSchema)]
struct RightsInWords {
    /// Each with its `words`, whether it is `asked` for and `granted`, and the `rights` to grant or revoke it by.
    items: Vec<Value>,
    /// What it may not do in spite of those.
    exceptions: Vec<String>,
    ways_out: Vec<String>,
}

pub fn add(api: &mut Api) {
    api.route("GET /plugins", Needs::Admin, "List the installed plugins", list);
    api.route("POST /plugins", Needs::Admin, "Install or update a plugin", install);
    api.route("GET /plugins/{name}", Needs::Admin, "Describe a plugin, its rights and its settings", inspect);
    api.route("PATCH /plugins/{name}", Needs::Admin, "Enable, disable or configure a plugin", change);
    api.route("DELETE /plugins/{name}", Needs::Admin, "Remove a plugin", remove);
    api.route("POST /plugins/{name}/grant", Needs::Admin, "Give a plugin rights", grant);
    api.route("POST /plugins/{name}/revoke", Needs::Admin, "Take rights from a plugin", revoke);
    api.route("GET /plugins/{name}/audit", Needs::Admin, "List what a plugin did and was refused", audit);
    api.route("GET /plugins/{name}/rights", Needs::Admin, "List what a plugin asks for and has, in words", rights);
    api.route("GET /plugins/{name}/logs", Needs::Admin, "Give a plugin's latest log lines, the newest first", logs);
}

async fn list(State(server): State<Server>) -> Answer<Json<Items>> {
    Ok(Json(Items { items: server.host().plugins().list().await?.iter().map(|plugin| json!(plugin)).collect() }))
}

async fn install(State(server): State<Server>, Body(request): Body<Installation>) -> Answer<Json<Proposed>> {
    let plugins = server.host().plugins();
    let source: Source = request.source.parse()?;
    let terms = Terms { sites: request.sites.iter().map(|site| site.parse()).collect::<Result<_>>()?, grant: None };
    let package = plugins.fetch(&source, request.digest.map(|digest| digest.parse()).transpose()?.as_ref()).await?;
    let proposal = plugins.propose(&package, &source, &terms).await?;
    let proposed = Proposed {
        installed: request.accept || !proposal.needs_consent(),
        proposal: json!(proposal),
        asks: proposal.asks.in_words(),
    };
    match proposed.installed {
        true => plugins.accept(proposal).await?,
        false => drop(plugins.decline(proposal).await),
    }
    Ok(Json(proposed))
}

async fn inspect(State(server): State<Server>, Path(name): Path<String>) -> Answer<Json<Value>> {
    Ok(Json(json!(server.host().plugins().inspect(&name).await?)))
}

async fn change(
    State(server): State<Server>,
    Path(name): Path<String>,
    Body(change): Body<Change>,
) -> Answer<Json<Value>> {
    let plugins = server.host().plugins();
    if change.settings.is_some() || !change.unset.is_empty() {
        plugins.configure(&name, change.settings.unwrap_or_default(), &change.unset).await?;
    }
    if let Some(enabled) = change.enabled {
        plugins.set_enabled(&name, enabled).await?;
    }
    inspect(State(server), Path(name)).await
}

async fn remove(State(server): State<Server>, Path(name): Path<String>) -> Answer<Json<Done>> {
    server.host().plugins().remove(&name).await?;
    Ok(Done::saying("the plugin is removed"))
}

async fn grant(
    State(server): State<Server>,
    Path(name): Path<String>,
    Body(SomeRights { rights }): Body<SomeRights>,
) -> Answer<Json<Value>> {
    let plugins = server.host().plugins();
    match rights {
        Some(rights) => plugins.grant(&name, &rights).await?,
        None => plugins.accept(plugins.outstanding(&name).await?).await?,
    }
    inspect(State(server), Path(name)).await
}

async fn revoke(
    State(server): State<Server>,
    Path(name): Path<String>,
    Body(SomeRights { rights }): Body<SomeRights>,
) -> Answer<Json<Value>> {
    server.host().plugins().revoke(&name, rights.as_ref()).await?;
    inspect(State(server), Path(name)).await
}

async fn rights(State(server): State<Server>, Path(name): Path<String>) -> Answer<Json<RightsInWords>> {
    let plugin = server.host().plugins().inspect(&name).await?;
    let asked = plugin.release.manifest.request();
    let all: std::collections::BTreeSet<&Right> = asked.iter().chain(plugin.rights.iter()).collect();
    let items = all.into_iter().map(|right| {
        let alone = Rights::from_iter([right.clone()]);
        let granted = plugin.rights.covers(right) && !plugin.exceptions.covers(right);
        json!({"words": alone.in_words().concat(), "asked": asked.covers(right), "granted": granted, "rights": alone})
    });
    let (exceptions, ways_out) = (plugin.exceptions.in_words(), plugin.rights.ways_out());
    Ok(Json(RightsInWords { items: items.collect(), exceptions, ways_out }))
}

async fn logs(State(server): State<Server>, Path(name): Path<String>) -> Answer<Json<Items>> {
    server.host().plugins().inspect(&name).await?;
    Ok(Json(Items { items: server.plugin_logs(&name).await? }))
}

async fn audit(
    State(server): State<Server>,
    Path(name): Path<String>,
    Query(which): Query<WhichEntries>,
) -> Answer<Json<Items>> {
    let filter =
        AuditFilter { plugin: Some(name), only_refused: which.only_refused, limit: which.limit.unwrap_or(100) };
    Ok(Json(Items { items: server.host().plugins().audit(&filter).await?.iter().map(|entry| json!(entry)).collect() }))
}
