use async_trait::async_trait;
use civetta_core::{Error, Result};
use civetta_identity::Identity;

use crate::{MachineSecrets, SecretSource};

/// The machine's secrets, and a vault's named ones: `vault:NAME` in the default vault, or `vault:VAULT/NAME`.
pub struct VaultSecrets(pub Identity);

fn in_vault(reference: &str) -> Option<(&str, &str)> {
    let rest = reference.strip_prefix("vault:")?;
    Some(rest.rsplit_once('/').unwrap_or(("default", rest))).filter(|(_, name)| crate::rights::is_name(name))
}

#[async_trait]
impl SecretSource for VaultSecrets {
    fn check(&self, reference: &str) -> Result<()> {
        let hint = |error: Error| error.hint("write NAME=vault:SECRET, NAME=env:VARIABLE or NAME=file:/absolute/path");
        if in_vault(reference).is_some() { Ok(()) } else { MachineSecrets.check(reference).map_err(hint) }
    }

    async fn reveal(&self, reference: &str) -> Result<String> {
        let Some((vault, name)) = in_vault(reference) else { return MachineSecrets.reveal(reference).await };
        Ok(self.0.vault(vault).await?.reveal_secret(name).await?.value.expose().to_owned())
    }
}
