//! What the database holds about installed plugins and trusted keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use civetta_core::{Error, ErrorCode, Result, closest};
use civetta_store::{LOCAL_OWNER, Store, failed};
use serde::{Deserialize, Serialize};

use crate::{Digest, Grant, Manifest, Offer, PublicKey, Source, Terms};

/// One version of a plugin, compiled and described.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub manifest: Manifest,
    pub digest: Digest,
    pub signer: Option<PublicKey>,
    /// Where it came from, in a form that `plugin install` takes.
    pub source: String,
    pub offer: Offer,
}

/// The operator's answers to a manifest's names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub config: BTreeMap<String, String>,
    /// Where each secret is kept, such as `env:MAIL_PASSWORD`. Never the secret itself.
    pub secrets: BTreeMap<String, String>,
    pub folders: BTreeMap<String, PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The grant holds for this release's digest alone, and is written together with it.
    pub release: Release,
    pub grant: Grant,
    pub enabled: bool,
    pub settings: Settings,
    pub pending: Option<Pending>,
    /// The version before, whose files a running host may still need.
    pub previous: Option<Digest>,
    /// Of the row that this was read from; 0 for a new plugin.
    #[serde(skip)]
    pub revision: i64,
}

/// An update that waits for a grant, with the terms that it was proposed on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub release: Release,
    pub terms: Terms,
}

/// That of every owner.
const FORGET_STATE: [&str; 2] =
    ["DELETE FROM plugin_state WHERE plugin = $1", "DELETE FROM plugin_files WHERE plugin = $1"];

impl Release {
    /// Whether it is the same code, has the same signer, or comes from the same path, web folder or repository.
    pub(crate) fn descends_from(&self, old: &Self) -> bool {
        let home = |source: &str| match source.parse() {
            // Many authors may share a site, each under a path of their own.
            Ok(Source::Url(url)) => url.join(".").unwrap_or(url).into(),
            Ok(Source::Oci(reference)) => format!("{}/{}", reference.registry(), reference.repository()),
            _ => source.to_owned(),
        };
        self.digest == old.digest
            || self.signer.is_some() && self.signer == old.signer
            || home(&self.source) == home(&old.source)
    }
}

impl Record {
    pub fn name(&self) -> &str {
        &self.release.manifest.name
    }

    /// Every version whose files are still needed.
    pub fn digests(&self) -> impl Iterator<Item = &Digest> {
        [&self.release.digest]
            .into_iter()
            .chain(self.pending.iter().map(|pending| &pending.release.digest))
            .chain(&self.previous)
    }

    pub async fn all(store: &Store) -> Result<Vec<Self>> {
        if !store.exists() {
            return Ok(Vec::new());
        }
        let rows = sqlx::query_as("SELECT name, revision, record FROM plugins WHERE owner = $1 ORDER BY name");
        let rows: Vec<(String, i64, String)> =
            rows.bind(LOCAL_OWNER).fetch_all(store.pool().await?).await.map_err(failed)?;
        let parse = |(name, revision, json): (String, i64, String)| match serde_json::from_str(&json) {
            Ok(record) => Ok(Self { revision, ..record }),
            Err(cause) => Err(Error::io(format!("read the record of plugin `{name}`"), cause)),
        };
        rows.into_iter().map(parse).collect()
    }

    pub async fn find(store: &Store, name: &str) -> Result<Option<Self>> {
        Ok(Self::all(store).await?.into_iter().find(|record| record.name() == name))
    }

    pub async fn get(store: &Store, name: &str) -> Result<Self> {
        let mut all = Self::all(store).await?;
        if let Some(at) = all.iter().position(|record| record.name() == name) {
            return Ok(all.swap_remove(at));
        }
        let hint = match closest(name, all.iter().map(Self::name)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "`civetta plugin list` shows those that are".to_owned(),
        };
        Err(Error::new(ErrorCode::NotFound, format!("no plugin `{name}` is installed")).hint(hint))
    }

    /// Fails if another process has changed the plugin since this record was read.
    pub async fn save(&self, store: &Store) -> Result<()> {
        self.write(store, &[]).await
    }

    /// Saves it without the state that was kept under its name.
    pub async fn save_afresh(&self, store: &Store) -> Result<()> {
        self.write(store, &FORGET_STATE).await
    }

    async fn write(&self, store: &Store, deletions: &[&'static str]) -> Result<()> {
        let mut transaction = store.begin().await?;
        let statement = match self.revision {
            0 => {
                "INSERT INTO plugins (owner, name, record, revision) VALUES ($1, $2, $3, $4 + 1) ON CONFLICT DO NOTHING"
            }
            _ => "UPDATE plugins SET record = $3, revision = $4 + 1 WHERE owner = $1 AND name = $2 AND revision = $4",
        };
        let json = serde_json::to_string(self).map_err(|cause| Error::io("write a plugin's record", cause))?;
        let write = sqlx::query(statement).bind(LOCAL_OWNER).bind(self.name()).bind(json).bind(self.revision);
        if write.execute(&mut *transaction).await.map_err(failed)?.rows_affected() == 0 {
            let message =
                format!("another command changed plugin `{}` meanwhile, so this one changed nothing", self.name());
            return Err(Error::new(ErrorCode::Io, message).hint("run it again"));
        }
        for &deletion in deletions {
            let deletion = sqlx::query(deletion).bind(self.name());
            deletion.execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)
    }

    /// With its state, so that another plugin of the same name inherits nothing. The audit log stays.
    pub async fn delete(&self, store: &Store) -> Result<()> {
        let mut transaction = store.begin().await?;
        for statement in ["DELETE FROM plugins WHERE name = $1"].into_iter().chain(FORGET_STATE) {
            sqlx::query(statement).bind(self.name()).execute(&mut *transaction).await.map_err(failed)?;
        }
        transaction.commit().await.map_err(failed)
    }
}

pub(crate) async fn trusted_keys(store: &Store) -> Result<Vec<PublicKey>> {
    if !store.exists() {
        return Ok(Vec::new());
    }
    let keys = sqlx::query_scalar("SELECT public_key FROM plugin_keys WHERE owner = $1 ORDER BY public_key");
    let keys: Vec<String> = keys.bind(LOCAL_OWNER).fetch_all(store.pool().await?).await.map_err(failed)?;
    keys.iter().map(|key| key.parse()).collect()
}

pub(crate) async fn set_trust(store: &Store, key: PublicKey, trusted: bool) -> Result<()> {
    let statement = match trusted {
        true => "INSERT INTO plugin_keys (owner, public_key) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        false => "DELETE FROM plugin_keys WHERE owner = $1 AND public_key = $2",
    };
    let write = sqlx::query(statement).bind(LOCAL_OWNER).bind(key.to_string());
    write.execute(store.pool().await?).await.map(drop).map_err(failed)
}

/// What [`mark_change`] last wrote.
pub(crate) async fn last_change(store: &Store) -> Result<Option<Vec<u8>>> {
    store.patiently(|pool| sqlx::query_scalar("SELECT stamp FROM plugin_changes").fetch_optional(pool)).await
}

pub(crate) async fn mark_change(store: &Store, stamp: &[u8]) -> Result<()> {
    let upsert = "INSERT INTO plugin_changes VALUES ($1, $2) ON CONFLICT (owner) DO UPDATE SET stamp = $2";
    store.patiently(|pool| sqlx::query(upsert).bind(LOCAL_OWNER).bind(stamp).execute(pool)).await.map(drop)
}
