//! The sandbox. One [`Runtime`] serves all plugins. `compile` turns a package into machine code in a child process,
//! `cache` keeps that code, and `call` runs it in a fresh instance within its limits.

pub(crate) mod cache;
mod call;
mod clock;
pub(crate) mod compile;

use civetta_core::{Error, ErrorCode, Result};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine};

pub(crate) use call::{Call, Entry, HOST_CALL_BYTES};
use clock::Clock;

use crate::package::invalid;
use crate::text::one_line;

pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "everything",
        imports: { default: async },
        exports: { default: async },
        with: { "civetta:plugin/tls.connection": crate::host::tls::Connection },
    });

    pub use self::civetta::plugin::*;
    pub use self::exports::civetta::plugin::*;
}

pub(crate) struct Runtime {
    engine: Engine,
    linker: Linker<Call>,
    clock: Clock,
}

/// A plugin's machine code, linked and ready to instantiate, with the interfaces that it exports.
pub(crate) struct Code {
    instance: InstancePre<Call>,
    pub tools: Option<bindings::tools::GuestIndices>,
    pub scrapers: Option<bindings::scrapers::GuestIndices>,
    pub personas: Option<bindings::personas::GuestIndices>,
    pub captchas: Option<bindings::captchas::GuestIndices>,
}

impl Runtime {
    pub fn new() -> Result<Self> {
        let engine = engine()?;
        let mut linker = Linker::new(&engine);
        // Interpreters import all of WASI whether they use it or not. The context behind it holds nothing.
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).map_err(unavailable)?;
        bindings::Everything::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call).map_err(unavailable)?;
        Ok(Self { clock: Clock::start(engine.weak())?, engine, linker })
    }

    fn link(&self, component: &Component) -> Result<Code> {
        let instance = self.linker.instantiate_pre(component).map_err(|cause| {
            invalid(format!(
                "the component needs something that this Civetta lacks: {}",
                one_line(&format!("{cause:#}"), 500)
            ))
            .hint("upgrade Civetta, or rebuild the plugin with `civetta plugin build`")
        })?;
        Ok(Code {
            tools: bindings::tools::GuestIndices::new(&instance).ok(),
            scrapers: bindings::scrapers::GuestIndices::new(&instance).ok(),
            personas: bindings::personas::GuestIndices::new(&instance).ok(),
            captchas: bindings::captchas::GuestIndices::new(&instance).ok(),
            instance,
        })
    }
}

/// The same in the host and in the compiler's process.
fn engine() -> Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).wasm_backtrace_max_frames(None);
    Engine::new(&config).map_err(unavailable)
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::PluginFailed, format!("the plugin runtime cannot start: {cause:#}"))
}
