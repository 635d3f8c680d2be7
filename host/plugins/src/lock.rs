//! The lock file, with which a team installs the same plugins with the same grants.

use std::collections::BTreeMap;
use std::path::Path;

use civetta_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use crate::manifest::read_toml;
use crate::runtime::cache::replace;
use crate::{Digest, Grant, Installed, Plugins, Proposal, Source, Terms};

const FORMAT: u32 = 1;

/// Secrets and folders belong to one machine, so they are not in it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockFile {
    format: u32,
    #[serde(default)]
    pub plugins: BTreeMap<String, Locked>,
}

/// One plugin in a [`LockFile`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub version: String,
    /// A path is relative to the lock file, if it is inside that file's folder.
    pub source: String,
    pub digest: Digest,
    pub enabled: bool,
    #[serde(default)]
    pub grant: Grant,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub config: BTreeMap<String, String>,
}

impl LockFile {
    pub fn read(path: &Path) -> Result<Self> {
        let file: Self = read_toml(path).map_err(|error| error.hint("`civetta plugin lock` writes a lock file"))?;
        if file.format != FORMAT {
            let message = format!("{} has format {}, and this Civetta reads {FORMAT}", path.display(), file.format);
            return Err(Error::new(ErrorCode::InvalidInput, message).hint("upgrade Civetta"));
        }
        Ok(file)
    }

    pub fn write(path: &Path, installed: Vec<Installed>) -> Result<Self> {
        let base = folder_of(path).canonicalize().unwrap_or_default();
        let lock = |Installed { name, release, enabled, grant, settings, .. }| {
            let relative = Path::new(&release.source).strip_prefix(&base).map(|path| format!("./{}", path.display()));
            let source = relative.unwrap_or(release.source);
            (
                name,
                Locked {
                    version: release.manifest.version,
                    source,
                    digest: release.digest,
                    enabled,
                    grant,
                    config: settings.config,
                },
            )
        };
        let file = Self { format: FORMAT, plugins: installed.into_iter().map(lock).collect() };
        let text = toml::to_string(&file).map_err(|cause| Error::io("write the lock file", cause))?;
        replace(path, text.as_bytes()).map(|()| file)
    }
}

impl Plugins {
    /// Proposes exactly what the lock file at `path` has under `name`.
    pub async fn propose_locked(&self, name: &str, locked: &Locked, path: &Path) -> Result<Proposal> {
        let source = Source::parse_in(&locked.source, folder_of(path))?;
        let package = self.fetch(&source, Some(&locked.digest)).await?;
        if package.manifest.name != name {
            let message = format!("{source} is the plugin `{}`, not `{name}`", package.manifest.name);
            return Err(Error::new(ErrorCode::InvalidPlugin, message));
        }
        self.propose(&package, &source, &Terms { grant: Some(locked.grant.clone()), ..Terms::default() }).await
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
