//! The policy file, with which an organisation grants and revokes for every machine that has it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use civetta_core::{Error, ErrorCode, Home, Result};
use serde::Deserialize;

use crate::manifest::read_toml;
use crate::record::Release;
use crate::rights::{Authority, Grant, Rights};
use crate::{Digest, PublicKey};

/// An administrator's file, which a user's settings cannot replace.
const SYSTEM_FILE: &str = "/etc/civetta/plugin-policy.toml";

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Policy {
    require_signature: bool,
    /// If there are any, the keys that operators trust do not count.
    trusted_keys: Vec<PublicKey>,
    /// Refuse plugins that have no entry in `plugins`.
    only_listed: bool,
    pub max_component_mb: u64,
    pub compile_timeout_ms: u64,
    pub compile_memory_mb: u64,
    /// From every plugin.
    revoke: Rights,
    plugins: BTreeMap<String, Entry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    digest: Option<Digest>,
    signed_by: Option<PublicKey>,
    disabled: bool,
    grant: Rights,
    revoke: Rights,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            require_signature: false,
            trusted_keys: Vec::new(),
            only_listed: false,
            max_component_mb: 64,
            compile_timeout_ms: 300_000,
            compile_memory_mb: 2048,
            revoke: Rights::default(),
            plugins: BTreeMap::new(),
        }
    }
}

impl Policy {
    /// The file in force, if there is one.
    pub fn path(home: &Home) -> Option<PathBuf> {
        let present = |path: PathBuf| path.try_exists().unwrap_or(true).then_some(path);
        let named = || std::env::var_os("CIVETTA_PLUGIN_POLICY").filter(|path| !path.is_empty()).map(PathBuf::from);
        present(SYSTEM_FILE.into()).or_else(named).or_else(|| present(home.path().join("plugin-policy.toml")))
    }

    pub fn load(home: &Home) -> Result<Self> {
        Self::path(home).map_or_else(|| Ok(Self::default()), |path| Self::read(&path))
    }

    fn read(path: &Path) -> Result<Self> {
        let policy: Self = read_toml(path)?;
        // Anyone can give a plugin any name.
        let is_loose = |entry: &Entry| !entry.grant.is_empty() && entry.digest.is_none() && entry.signed_by.is_none();
        match policy.plugins.iter().find(|(_, entry)| is_loose(entry)) {
            Some((name, _)) => {
                let message = format!("bad {}: the grant to `{name}` needs a `digest` or `signed_by`", path.display());
                Err(Error::new(ErrorCode::InvalidInput, message))
            }
            None => Ok(policy),
        }
    }

    pub fn trusts(&self, key: &PublicKey, operators_keys: &[PublicKey]) -> bool {
        if self.trusted_keys.is_empty() { operators_keys.contains(key) } else { self.trusted_keys.contains(key) }
    }

    /// Whether this plugin may be installed and run at all.
    pub fn admit(
        &self,
        name: &str,
        digest: &Digest,
        signer: Option<PublicKey>,
        operators_keys: &[PublicKey],
    ) -> Result<()> {
        let refusal =
            |why: String| Error::new(ErrorCode::PermissionDenied, format!("the plugin policy refuses `{name}`: {why}"));
        let entry = self.plugins.get(name);
        match entry {
            None if self.only_listed => return Err(refusal("it is not listed".into())),
            Some(Entry { disabled: true, .. }) => return Err(refusal("it is disabled there".into())),
            Some(Entry { digest: Some(wanted), .. }) if wanted != digest => {
                return Err(refusal(format!("only {wanted} is allowed, and this is {digest}")));
            }
            Some(Entry { signed_by: Some(wanted), .. }) if Some(*wanted) != signer => {
                return Err(refusal(format!("it must be signed by {wanted}")));
            }
            _ => {}
        }
        match signer {
            _ if !self.require_signature || entry.is_some_and(|entry| entry.signed_by.is_some()) => Ok(()),
            None => Err(refusal("it is not signed".into())),
            Some(key) if self.trusts(&key, operators_keys) => Ok(()),
            Some(key) => {
                let error = refusal(format!("its key {key} is not trusted"));
                let hint = format!("if you know the key, run `civetta plugin trust {key}`");
                Err(if self.trusted_keys.is_empty() { error.hint(hint) } else { error })
            }
        }
    }

    /// What the policy gives a plugin that it has admitted.
    pub fn grant(&self, name: &str) -> Rights {
        self.plugins.get(name).map(|entry| entry.grant.clone()).unwrap_or_default()
    }

    pub fn authority(&self, release: &Release, operators: &Grant) -> Authority {
        let plugin = release.manifest.name.clone();
        let mut grant = operators.clone();
        let mut forbidden = self.revoke.clone();
        if let Some(entry) = self.plugins.get(&plugin) {
            grant.allowed = entry.grant.iter().chain(operators.allowed.iter()).cloned().collect();
            forbidden.extend(entry.revoke.iter().cloned());
        }
        Authority { plugin, grant, forbidden }
    }
}
