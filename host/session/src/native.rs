//! Tools that are an application's own code, in place of a plugin's.

use std::marker::PhantomData;

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Action, Effect, Handler, Outcome, Page, Registry, schema_of};

/// What such a tool is listed as coming from.
const PROVIDER: &str = "application";

struct Native<F, A>(F, PhantomData<fn(A)>);

impl Action {
    /// A tool whose parameters are the fields of `A`, and whose result is the outcome's `data`. It is not sandboxed,
    /// but the page that it is lent obeys its caller's guards.
    pub fn native<A, T, F, R>(name: &str, description: &str, effect: Effect, run: F) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        T: Serialize,
        F: Fn(Page, A) -> R + Send + Sync + 'static,
        R: Future<Output = Result<T>> + Send,
    {
        let mut schema = schema_of::<A>();
        schema.as_object_mut().map(|schema| schema.entry("additionalProperties").or_insert(false.into()));
        let mut action = Self::new(name, description, schema, effect, Native(run, PhantomData));
        action.plugin = Some(PROVIDER.to_owned());
        action
    }
}

impl Registry {
    /// Adds one tool, whose name must be free and one that every model's provider takes.
    pub fn add_tool(&self, tool: Action) -> Result<()> {
        let name = &tool.name;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && (1..=64).contains(&name.len());
        let fault = match () {
            () if !is_plain || name.contains("__") => "is not up to 64 letters, digits and single underscores",
            () if self.get(name).is_ok() => "is taken",
            () if tool.schema["type"] != "object" => "has parameters that are not a struct",
            () => {
                // No plugin's name has a tilde, and it sorts after theirs.
                self.provide(&format!("~{name}"), vec![tool]);
                return Ok(());
            }
        };
        Err(Error::new(ErrorCode::InvalidInput, format!("the tool `{name}` {fault}")))
    }
}

#[async_trait]
impl<A, T, F, R> Handler for Native<F, A>
where
    A: DeserializeOwned + 'static,
    T: Serialize,
    F: Fn(Page, A) -> R + Send + Sync + 'static,
    R: Future<Output = Result<T>> + Send,
{
    async fn run(&self, page: Page, arguments: Value) -> Result<Outcome> {
        let invalid = |cause| Error::new(ErrorCode::InvalidInput, format!("bad parameters: {cause}"));
        let running = (self.0)(page, serde_json::from_value(arguments).map_err(invalid)?);
        let data = serde_json::to_value(running.await?).map_err(|cause| Error::io("write the tool's result", cause))?;
        Ok(Outcome { data: Some(data).filter(|data| !data.is_null()), ..Outcome::new("done") })
    }
}
