use axum::Json;
use axum::extract::{Path, State};

use crate::server::access::Needs;
use crate::server::http::{Answer, Api, Body, Done, Listed, Paging, Query};
use crate::server::{Key, NewKey, Server};

pub fn add(api: &mut Api) {
    api.route("POST /keys", Needs::Admin, "Make a key", create);
    api.route("GET /keys", Needs::Admin, "List the keys", list);
    api.route("DELETE /keys/{key_id}", Needs::Admin, "Revoke a key", revoke);
}

async fn create(State(server): State<Server>, Body(new): Body<NewKey>) -> Answer<Json<Key>> {
    Ok(Json(server.keys().create(new).await?))
}

async fn list(State(server): State<Server>, Query(paging): Query<Paging>) -> Answer<Json<Listed<Key>>> {
    Ok(Json(paging.among(server.keys().list().await?)))
}

async fn revoke(State(server): State<Server>, Path(id): Path<String>) -> Answer<Json<Done>> {
    server.keys().revoke(&id).await?;
    Ok(Done::saying("the key is revoked"))
}
