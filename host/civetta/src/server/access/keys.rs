//! API keys. Only a key's hash is stored. A key has 256 random bits, so a fast hash is enough.

use std::fmt;

use civetta_core::{Error, Result};
use civetta_store::{LOCAL_OWNER, Store, failed};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::server::http::{invalid, not_found};
use crate::server::records::{from_json, to_json};

/// What a key may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Sessions,
    Agents,
    Vaults,
    Personas,
    Profiles,
    Functions,
    Metrics,
    Admin,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub key_id: String,
    pub name: String,
    /// Keys with one owner see the same sessions, files, vaults, personas and profiles.
    pub owner: String,
    pub scopes: Vec<Scope>,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// The key itself, which is told only when it is made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// What it is for
    #[schemars(length(min = 1, max = 100))]
    pub name: String,
    /// Whose records it sees (default: an owner of its own; `local` is the admin's)
    #[arg(long)]
    pub owner: Option<String>,
    /// What it may do (default: all but metrics and admin)
    #[arg(long = "scope", value_name = "SCOPE", value_delimiter = ',')]
    #[schemars(length(min = 1, max = 20))]
    pub scopes: Option<Vec<Scope>>,
}

/// The stored keys. Each request asks the database, so a change made by any process holds at once. A revoked key
/// keeps its row, with an empty record.
#[derive(Debug, Clone)]
pub struct Keys(Store);

impl Keys {
    pub fn new(store: Store) -> Self {
        Self(store)
    }

    pub async fn create(&self, NewKey { name, owner, scopes }: NewKey) -> Result<Key> {
        use Scope::*;
        let scopes = scopes.unwrap_or_else(|| vec![Sessions, Agents, Vaults, Personas, Profiles, Functions]);
        let key_id = format!("key-{}", hex::encode(rand::random::<[u8; 6]>()));
        let owner = match owner {
            Some(owner) => check_owner(&owner)?,
            None if scopes.contains(&Admin) => LOCAL_OWNER.to_owned(),
            None => key_id.clone(),
        };
        let secret = format!("civetta_{}", hex::encode(rand::random::<[u8; 32]>()));
        let key = Key { key_id, name, owner, scopes, created_at: Timestamp::now(), key: None };
        let insert = sqlx::query("INSERT INTO api_keys (owner, id, hash, record) VALUES ($1, $2, $3, $4)");
        let insert = insert.bind(&key.owner).bind(&key.key_id).bind(hash(&secret)).bind(to_json(&key));
        insert.execute(self.0.pool().await?).await.map_err(failed)?;
        Ok(Key { key: Some(secret), ..key })
    }

    /// The oldest first.
    pub async fn list(&self) -> Result<Vec<Key>> {
        let rows =
            sqlx::query_scalar("SELECT record FROM api_keys WHERE record <> ''").fetch_all(self.0.pool().await?).await;
        let mut keys: Vec<Key> = rows.map_err(failed)?.into_iter().map(from_json).collect::<Result<_>>()?;
        keys.sort_by_key(|key| key.created_at);
        Ok(keys)
    }

    /// The key and its tokens stop working. Its owner's records stay.
    pub async fn revoke(&self, key_id: &str) -> Result<()> {
        let emptying = sqlx::query("UPDATE api_keys SET record = '' WHERE id = $1 AND record <> ''").bind(key_id);
        match emptying.execute(self.0.pool().await?).await.map_err(failed)?.rows_affected() {
            0 => Err(not_found("key", key_id).hint("`civetta key list` shows their IDs")),
            _ => Ok(()),
        }
    }

    /// Whether it was made here, even if it has been revoked.
    pub(crate) async fn has_made(&self, secret: &str) -> Result<bool> {
        let query = sqlx::query("SELECT id FROM api_keys WHERE hash = $1").bind(hash(secret));
        Ok(query.fetch_optional(self.0.pool().await?).await.map_err(failed)?.is_some())
    }

    pub(super) async fn find(&self, secret: &str) -> Result<Option<Key>> {
        self.one("SELECT record FROM api_keys WHERE hash = $1 AND record <> ''", &hash(secret)).await
    }

    pub(super) async fn get(&self, key_id: &str) -> Result<Option<Key>> {
        self.one("SELECT record FROM api_keys WHERE id = $1 AND record <> ''", key_id).await
    }

    async fn one(&self, query: &'static str, value: &str) -> Result<Option<Key>> {
        let row = self.0.patiently(|pool| sqlx::query_scalar(query).bind(value).fetch_optional(pool)).await;
        row?.map(from_json).transpose()
    }
}

pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub fn check_owner(owner: &str) -> Result<String, Error> {
    let is_plain = owner.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@".contains(c));
    match is_plain && (1..=100).contains(&owner.len()) {
        true => Ok(owner.to_owned()),
        false => Err(invalid("an owner's name has 1 to 100 letters, digits and the signs - _ . @")),
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
