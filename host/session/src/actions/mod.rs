//! The built-in actions.
//!
//! Each is a type: its doc comment is the description, its fields are the parameters, and [`BuiltIn::perform`] sends
//! the input. `act` wraps that in what all of them share: the deadline, dialogs, and waiting for the effects.

mod act;
mod captcha;
mod choose;
mod code_boxes;
mod download;
mod dropdown;
mod editor;
mod fill;
mod form;
mod inspect;
mod keys;
mod locator;
mod masks;
mod navigate;
mod persona;
mod pointer;
mod scroll;
mod secret;
mod tabs;
mod upload;
mod wait;

use std::marker::PhantomData;

use async_trait::async_trait;
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::act::{Act, Manner};
pub(crate) use self::locator::Locator;
use crate::{Action, Effect, Handler, Outcome, Page, schema_of};

const ON_ELEMENT: &[&str] = &["press_enter", "dialog", "dialog_text", "timeout"];
const WITH_DIALOGS: &[&str] = &["dialog", "dialog_text", "timeout"];
const TIMED: &[&str] = &["timeout"];

pub(crate) fn all() -> Vec<Action> {
    vec![
        action::<navigate::Goto>(),
        action::<navigate::GoBack>(),
        action::<navigate::GoForward>(),
        action::<navigate::Reload>(),
        action::<tabs::GotoNewTab>(),
        action::<tabs::SwitchTab>(),
        action::<tabs::CloseTab>(),
        action::<pointer::Click>(),
        action::<pointer::DoubleClick>(),
        action::<pointer::RightClick>(),
        action::<pointer::ClickAt>(),
        action::<pointer::Hover>(),
        action::<pointer::Drag>(),
        action::<fill::Fill>(),
        action::<fill::FallbackFill>(),
        action::<fill::MultiFactorFill>(),
        action::<form::FormFill>(),
        action::<choose::Check>(),
        action::<choose::Select>(),
        action::<keys::PressKey>(),
        action::<scroll::ScrollUp>(),
        action::<scroll::ScrollDown>(),
        action::<scroll::ScrollLeft>(),
        action::<scroll::ScrollRight>(),
        action::<upload::Upload>(),
        action::<download::Download>(),
        action::<download::SavePdf>(),
        action::<wait::Wait>(),
        action::<wait::WaitFor>(),
        action::<inspect::Observe>(),
        action::<inspect::Scrape>(),
        action::<inspect::Screenshot>(),
        action::<inspect::Evaluate>(),
        action::<inspect::ReadConsole>(),
        action::<inspect::ReadNetwork>(),
        action::<captcha::CaptchaSolve>(),
        action::<persona::EmailRead>(),
        action::<persona::SmsRead>(),
        action::<persona::LoginCreate>(),
        action::<persona::TotpSave>(),
    ]
}

trait BuiltIn: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const EFFECT: Effect;
    /// The fields of [`Manner`] that it takes besides its own.
    const MANNER: &'static [&'static str] = TIMED;
    const DEFAULT_TIMEOUT_MS: u64 = 15_000;
    /// Whether it acts on the document in the tab, and so has to wait until there is one.
    const NEEDS_DOCUMENT: bool = true;

    fn perform(self, act: &Act) -> impl Future<Output = Result<Outcome>> + Send;
}

struct Performer<A>(PhantomData<fn() -> A>);

#[async_trait]
impl<A: BuiltIn> Handler for Performer<A> {
    async fn run(&self, page: Page, mut arguments: Value) -> Result<Outcome> {
        let shared = A::MANNER.iter().filter_map(|key| arguments.as_object_mut()?.shift_remove_entry(*key));
        let manner = parse::<A, Manner>(Value::Object(shared.collect()))?;
        Act::carry_out(page, parse::<A, A>(arguments)?, manner).await
    }
}

fn parse<A: BuiltIn, T: DeserializeOwned>(arguments: Value) -> Result<T> {
    let invalid = |cause| Error::new(ErrorCode::InvalidInput, format!("bad parameters for `{}`: {cause}", A::NAME));
    serde_json::from_value(arguments).map_err(invalid)
}

fn action<A: BuiltIn>() -> Action {
    static MANNER: std::sync::LazyLock<Value> = std::sync::LazyLock::new(schema_of::<Manner>);
    let mut schema = schema_of::<A>();
    let description = schema.as_object_mut().and_then(|schema| schema.shift_remove("description")).unwrap_or_default();
    schema["type"] = "object".into();
    schema["additionalProperties"] = false.into();
    for key in A::MANNER {
        schema["properties"][key] = MANNER["properties"][key].clone();
    }
    // A null is dropped before validation, so the schema need not spend tokens on it.
    for property in schema["properties"].as_object_mut().into_iter().flat_map(|properties| properties.values_mut()) {
        for keyword in ["type", "enum"] {
            if let Some(Value::Array(choices)) = property.get_mut(keyword) {
                choices.retain(|choice| !choice.is_null() && choice != "null");
            }
        }
        if let Some([only]) = property["type"].as_array().map(Vec::as_slice) {
            property["type"] = only.clone();
        }
    }
    let description = description.as_str().unwrap_or_default().replace('\n', " ");
    Action::new(A::NAME, description, schema, A::EFFECT, Performer::<A>(PhantomData))
}
