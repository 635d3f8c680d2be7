//! Persona and captcha providers. Implement the trait, then name the type in [`provide_personas!`](crate::provide_personas)
//! or [`provide_captchas!`](crate::provide_captchas).

use captcha_world::exports::civetta::plugin::captchas;
pub use captcha_world::exports::civetta::plugin::captchas::{Challenge, Widget};
use persona_world::exports::civetta::plugin::personas;
pub use persona_world::exports::civetta::plugin::personas::{Channel, Inbox, Message};

use crate::Result;
use crate::bindings::civetta::plugin::types;
use crate::exports::enter;

pub trait PersonaProvider {
    /// `label` is a word that the address may be made from. Gives `None` for a channel that it does not serve.
    fn create(channel: Channel, label: &str) -> Result<Option<Inbox>>;
    /// The messages received at or after `since`, in milliseconds since 1970, newest first.
    fn read(inbox: &Inbox, since: u64, limit: u32) -> Result<Vec<Message>>;
    fn release(inbox: &Inbox) -> Result<()>;
}

pub trait CaptchaProvider {
    /// A widget's token, or a picture's text.
    fn solve(challenge: Challenge) -> Result<String>;
}

/// Exports a [`PersonaProvider`].
#[macro_export]
macro_rules! provide_personas {
    ($provider:ident) => {
        $crate::providers::persona_world::export_personas!($provider with_types_in $crate::providers::persona_world);
    };
}

/// Exports a [`CaptchaProvider`].
#[macro_export]
macro_rules! provide_captchas {
    ($provider:ident) => {
        $crate::providers::captcha_world::export_captchas!($provider with_types_in $crate::providers::captcha_world);
    };
}

impl<T: PersonaProvider> personas::Guest for T {
    fn create(channel: Channel, label: String) -> Result<Option<Inbox>, types::Error> {
        enter(|| T::create(channel, &label))
    }

    fn read(inbox: Inbox, since: u64, limit: u32) -> Result<Vec<Message>, types::Error> {
        enter(|| T::read(&inbox, since, limit))
    }

    fn release(inbox: Inbox) -> Result<(), types::Error> {
        enter(|| T::release(&inbox))
    }
}

impl<T: CaptchaProvider> captchas::Guest for T {
    fn solve(challenge: Challenge) -> Result<String, types::Error> {
        enter(|| T::solve(challenge))
    }
}

#[doc(hidden)]
pub mod persona_world {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package civetta:sdk; world personas { export civetta:plugin/personas@0.1.0; }",
        with: { "civetta:plugin/types@0.1.0": crate::bindings::civetta::plugin::types },
        pub_export_macro: true,
        export_macro_name: "export_personas",
    });
}

#[doc(hidden)]
pub mod captcha_world {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package civetta:sdk; world captchas { export civetta:plugin/captchas@0.1.0; }",
        with: { "civetta:plugin/types@0.1.0": crate::bindings::civetta::plugin::types },
        pub_export_macro: true,
        export_macro_name: "export_captchas",
    });
}
