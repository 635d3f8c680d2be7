use civetta_core::{Error, ErrorCode};

use super::Reply;
use crate::runtime::Call;
use crate::runtime::bindings::config;
use crate::text::one_line;

impl config::Host for Call {
    async fn get(&mut self, name: String) -> Reply<String> {
        let plugin = self.plugin.name();
        let missing = |why: &str| {
            Error::new(ErrorCode::NotFound, format!("the setting `{}` of plugin `{plugin}` {why}", one_line(&name, 80)))
        };
        let value = match self.plugin.release.manifest.config.get(&name) {
            Some(declared) => {
                self.plugin.settings.config.get(&name).or(declared.default.as_ref()).cloned().ok_or_else(|| {
                    missing("has no value").hint(format!("run `civetta plugin set {plugin} --config {name}=VALUE`"))
                })
            }
            None => Err(missing("is not in its manifest")),
        };
        self.answer("config.get", &name, value)
    }
}
