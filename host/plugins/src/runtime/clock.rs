use std::sync::Arc;
use std::thread::Thread;
use std::time::Duration;

use civetta_core::Result;
use wasmtime::EngineWeak;

const TICK: Duration = Duration::from_millis(10);

/// Interrupts running guests every few milliseconds, so that one that never yields still meets its deadline. Its thread
/// sleeps while no call runs.
pub(super) struct Clock {
    /// Each running call holds a clone.
    calls: Arc<()>,
    thread: Thread,
}

impl Clock {
    pub fn start(engine: EngineWeak) -> Result<Self> {
        let calls = Arc::new(());
        let watched = Arc::downgrade(&calls);
        let tick = move || {
            loop {
                match watched.strong_count() {
                    0 => return,
                    1 => std::thread::park(),
                    _ => {}
                }
                std::thread::sleep(TICK);
                engine.upgrade().inspect(wasmtime::Engine::increment_epoch);
            }
        };
        let thread = std::thread::Builder::new().name("plugin-clock".into()).spawn(tick).map_err(super::unavailable)?;
        Ok(Self { calls, thread: thread.thread().clone() })
    }

    /// Ticks until the result is dropped.
    pub fn run(&self) -> Arc<()> {
        let running = self.calls.clone();
        self.thread.unpark();
        running
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.calls = Arc::new(());
        self.thread.unpark();
    }
}
