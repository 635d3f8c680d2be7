use civetta_core::{Error, ErrorCode};

use super::Reply;
use crate::rights::{Kind, Right};
use crate::runtime::Call;
use crate::runtime::bindings::secrets;

impl secrets::Host for Call {
    async fn get(&mut self, name: String) -> Reply<String> {
        let (plugin, warden) = (&self.plugin, &self.warden);
        let secret = async {
            plugin.authority.require(&Right::parse(Kind::Secrets, &name)?)?;
            let reference = plugin.settings.secrets.get(&name).ok_or_else(|| {
                Error::new(
                    ErrorCode::MissingKey,
                    format!("the secret `{name}` of plugin `{}` is not bound", plugin.name()),
                )
                .hint(format!("run `civetta plugin set {} --secret {name}=env:VARIABLE`", plugin.name()))
            })?;
            warden.announce("secrets.get", &name).await?;
            plugin.services.options.secrets.reveal(reference).await.inspect(|secret| warden.conceal(secret))
        };
        let secret = secret.await;
        self.answer("secrets.get", &name, secret)
    }
}
