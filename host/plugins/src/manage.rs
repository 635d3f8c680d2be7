//! Looking at installed plugins, and changing their grants and settings.

use civetta_core::{Error, ErrorCode, Result, closest};
use serde::Serialize;

use crate::audit::{self, AuditEntry, AuditFilter};
use crate::host::check_folder;
use crate::policy::Policy;
use crate::record::{Record, Release, Settings, set_trust, trusted_keys};
use crate::rights::{Grant, Kind, Right, Rights};
use crate::{Plugins, PublicKey};

/// An installed plugin as the operator sees it.
#[derive(Debug, Clone, Serialize)]
pub struct Installed {
    pub name: String,
    #[serde(flatten)]
    pub release: Release,
    pub enabled: bool,
    /// Why the policy keeps it from running.
    pub refusal: Option<String>,
    pub signer_is_trusted: bool,
    /// What the operator gave it.
    pub grant: Grant,
    /// What it has, with the policy applied.
    pub rights: Rights,
    /// The exceptions from those rights, the operator's and the policy's.
    pub exceptions: Rights,
    pub settings: Settings,
    /// An update that waits for a grant.
    pub pending: Option<Release>,
}

impl Plugins {
    pub async fn list(&self) -> Result<Vec<Installed>> {
        self.present(Record::all(self.services().store()).await?).await
    }

    pub async fn inspect(&self, name: &str) -> Result<Installed> {
        let record = Record::get(self.services().store(), name).await?;
        Ok(self.present(vec![record]).await?.swap_remove(0))
    }

    /// The operator may give more than the manifest asks for, such as the host of their own mail server.
    pub async fn grant(&self, name: &str, rights: &Rights) -> Result<()> {
        self.change(name, |record| {
            record.grant.give(rights);
            Ok(())
        })
        .await
    }

    /// Takes these rights away, or all that the operator gave.
    pub async fn revoke(&self, name: &str, rights: Option<&Rights>) -> Result<()> {
        let from_policy = Policy::load(self.services().home())?.grant(name);
        self.change(name, |record| {
            let all = record.grant.allowed.iter().chain(from_policy.iter()).cloned().collect();
            record.grant.take(rights.unwrap_or(&all), &from_policy);
            Ok(())
        })
        .await
    }

    pub async fn set_enabled(&self, name: &str, enabled: bool) -> Result<()> {
        self.change(name, |record| {
            record.enabled = enabled;
            Ok(())
        })
        .await
    }

    /// Adds `new` to a plugin's settings, after dropping those named in `unset`.
    pub async fn configure(&self, name: &str, new: Settings, unset: &[String]) -> Result<()> {
        let services = self.services();
        let from_policy = Policy::load(services.home())?.grant(name);
        self.change(name, |Record { release, grant, settings, .. }| {
            let request = release.manifest.request();
            let names = |kinds: &[Kind]| -> Vec<String> {
                let rights = request.iter().chain(grant.allowed.iter()).chain(from_policy.iter());
                rights
                    .filter(|right| kinds.contains(&right.kind))
                    .map(|right: &Right| right.scope.to_string())
                    .collect()
            };
            for key in unset {
                let removed = [
                    settings.config.remove(key).is_some(),
                    settings.secrets.remove(key).is_some(),
                    settings.folders.remove(key).is_some(),
                ];
                if !removed.contains(&true) {
                    return Err(Error::new(ErrorCode::NotFound, format!("`{key}` is not set for plugin `{name}`")));
                }
            }
            for (key, value) in new.config {
                check_known(name, "setting", &key, release.manifest.config.keys().cloned().collect())?;
                settings.config.insert(key, value);
            }
            for (key, reference) in new.secrets {
                check_known(name, "secret", &key, names(&[Kind::Secrets]))?;
                services.options.secrets.check(&reference)?;
                settings.secrets.insert(key, reference);
            }
            for (key, path) in new.folders {
                check_known(name, "folder", &key, names(&[Kind::ReadFiles, Kind::WriteFiles]))?;
                settings.folders.insert(key, check_folder(services.home(), &path)?);
            }
            Ok(())
        })
        .await
    }

    /// Removes a plugin with its grant, settings and state. Files that it wrote stay.
    pub async fn remove(&self, name: &str) -> Result<()> {
        let record = Record::get(self.services().store(), name).await?;
        record.delete(self.services().store()).await?;
        self.announce().await?;
        self.discard_unused(record.digests().collect::<Vec<_>>()).await
    }

    pub async fn trusted_keys(&self) -> Result<Vec<PublicKey>> {
        trusted_keys(self.services().store()).await
    }

    pub async fn set_trust(&self, key: PublicKey, trusted: bool) -> Result<()> {
        set_trust(self.services().store(), key, trusted).await?;
        self.announce().await
    }

    pub async fn audit(&self, filter: &AuditFilter) -> Result<Vec<AuditEntry>> {
        audit::read(self.services().store(), filter).await
    }

    async fn change(&self, name: &str, edit: impl FnOnce(&mut Record) -> Result<()>) -> Result<()> {
        let mut record = Record::get(self.services().store(), name).await?;
        edit(&mut record)?;
        record.save(self.services().store()).await?;
        self.announce().await
    }

    async fn present(&self, records: Vec<Record>) -> Result<Vec<Installed>> {
        let policy = Policy::load(self.services().home())?;
        let keys = self.trusted_keys().await?;
        let present = |Record { release, grant, enabled, settings, pending, .. }| {
            let name = release.manifest.name.clone();
            let authority = policy.authority(&release, &grant);
            let exceptions =
                grant.withheld.iter().chain(authority.forbidden.iter()).filter(|right| right.kind.amounts().is_none());
            Installed {
                refusal: policy.admit(&name, &release.digest, release.signer, &keys).err().map(|error| error.message),
                signer_is_trusted: release.signer.is_some_and(|key| policy.trusts(&key, &keys)),
                rights: authority.rights(),
                exceptions: exceptions.cloned().collect(),
                name,
                release,
                enabled,
                grant,
                settings,
                pending: pending.map(|pending| pending.release),
            }
        };
        Ok(records.into_iter().map(present).collect())
    }
}

fn check_known(plugin: &str, what: &str, name: &str, known: Vec<String>) -> Result<()> {
    if known.iter().any(|own| own == name) {
        return Ok(());
    }
    let hint = match closest(name, known.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("`civetta plugin inspect {plugin}` lists those that it has"),
    };
    Err(Error::new(ErrorCode::InvalidInput, format!("plugin `{plugin}` has no {what} `{name}`")).hint(hint))
}
