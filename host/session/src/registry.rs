use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result, SitePattern, closest};
use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use parking_lot::RwLock;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;
use tokio::sync::watch;

use crate::{Outcome, Page};

/// Every action that sessions can take. Clones share one set, and changes show in running sessions at once.
#[derive(Clone, Default)]
pub struct Registry {
    /// By provider: the built-in ones under the empty name, which sorts first.
    groups: Arc<RwLock<BTreeMap<String, Vec<Arc<Action>>>>>,
    changes: watch::Sender<()>,
}

/// A built-in action or a plugin's tool.
pub struct Action {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its parameters: an object's, without `type`, which names the action.
    pub schema: Value,
    pub effect: Effect,
    /// The plugin that provides it.
    pub plugin: Option<String>,
    /// The sites it is made for; empty if it suits any.
    pub sites: Vec<SitePattern>,
    handler: Box<dyn Handler>,
    validator: OnceLock<Result<Validator, String>>,
}

/// What taking an action twice would do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It only reads.
    ReadOnly,
    /// The second time leaves things as the first did.
    Repeatable,
    /// It may submit something.
    MaySubmit,
}

#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// `arguments` fit the action's schema. The session serves nobody else until every clone of `page` is dropped.
    async fn run(&self, page: Page, arguments: Value) -> Result<Outcome>;
}

impl Registry {
    /// Replaces all of one provider's actions at once. Calls in flight finish with the old ones.
    pub fn provide(&self, provider: &str, actions: Vec<Action>) {
        self.groups.write().insert(provider.to_owned(), actions.into_iter().map(Arc::new).collect());
        self.changes.send_replace(());
    }

    pub fn withdraw(&self, provider: &str) {
        if self.groups.write().remove(provider).is_some() {
            self.changes.send_replace(());
        }
    }

    /// The built-in actions, then each provider's, in a stable order.
    pub fn actions(&self) -> Vec<Arc<Action>> {
        self.groups.read().values().flatten().cloned().collect()
    }

    pub fn get(&self, name: &str) -> Result<Arc<Action>> {
        let groups = self.groups.read();
        let actions = || groups.values().flatten();
        actions().find(|action| action.name == name).cloned().ok_or_else(|| {
            let hint = match closest(name, actions().map(|action| action.name.as_str())) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "`civetta actions` lists them".to_owned(),
            };
            Error::new(ErrorCode::UnknownAction, format!("there is no action `{name}`")).hint(hint)
        })
    }

    /// Wakes whenever the set of actions changes.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}

impl Action {
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        effect: Effect,
        handler: impl Handler,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            schema,
            effect,
            plugin: None,
            sites: Vec::new(),
            handler: Box::new(handler),
            validator: OnceLock::new(),
        }
    }

    /// Checks `arguments` against the schema, which is compiled on first use.
    pub fn validate(&self, arguments: &Value) -> Result<()> {
        let name = &self.name;
        let validator = self
            .validator
            .get_or_init(|| jsonschema::validator_for(&self.schema).map_err(|cause| cause.to_string()))
            .as_ref()
            .map_err(|cause| Error::new(ErrorCode::InvalidPlugin, format!("`{name}` has a broken schema: {cause}")))?;
        let Some(fault) = validator.iter_errors(arguments).last() else { return Ok(()) };
        let known =
            || self.schema["properties"].as_object().into_iter().flat_map(|known| known.keys()).map(String::as_str);
        let misspelt = validator.iter_errors(arguments).find_map(|fault| match fault.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } if fault.instance_path().as_str().is_empty() => {
                unexpected.first().cloned()
            }
            _ => None,
        });
        // Values are masked: one may be a password.
        let problem = match (&misspelt, fault.instance_path().as_str().trim_start_matches('/')) {
            (Some(unknown), _) => format!("`{name}` has no parameter `{unknown}`"),
            (None, "") => format!("bad parameters for `{name}`: {}", fault.masked()),
            (None, path) => format!("bad `{path}` for `{name}`: {}", fault.masked()),
        };
        let hint = match misspelt.and_then(|unknown| closest(&unknown, known())) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if known().next().is_none() => "it takes no parameters".to_owned(),
            None => format!("it takes {}", known().collect::<Vec<_>>().join(", ")),
        };
        Err(Error::new(ErrorCode::InvalidInput, problem).hint(hint))
    }

    pub(crate) async fn run(&self, page: Page, arguments: Value) -> Result<Outcome> {
        self.handler.run(page, arguments).await
    }
}

/// A type's JSON Schema, self-contained and without what would only cost a model tokens.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let tidy = schemars::transform::RecursiveTransform(|schema: &mut schemars::Schema| {
        schema.remove("title");
        if schema
            .get("format")
            .and_then(Value::as_str)
            .is_some_and(|format| format.contains("int") || format == "double")
        {
            schema.remove("format");
        }
        if schema.get("default").is_some_and(|default| default.is_null() || *default == false) {
            schema.remove("default");
        }
    });
    let mut schema = settings.with_transform(tidy).into_generator().into_root_schema_for::<T>();
    schema.ensure_object().entry("properties").or_insert_with(|| serde_json::json!({}));
    schema.to_value()
}
