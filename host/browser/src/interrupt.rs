//! Freeing a tab that does not answer, or else giving it up.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::StopLoadingParams;
use chromiumoxide::cdp::browser_protocol::target::{CloseTargetParams, DetachFromTargetParams};
use chromiumoxide::cdp::js_protocol::runtime::TerminateExecutionParams;
use tokio::time::timeout;

use crate::tracking::Phase;
use crate::{Happening, Tab};

const STOP_PATIENCE: Duration = Duration::from_secs(1);
/// For a page to let a navigation go on, or to answer once its script has been stopped.
const LAST_CHANCE: Duration = Duration::from_secs(5);
/// A page's timer may start the same endless script again, so one answer proves little.
const PROBES: usize = 3;

impl Tab {
    /// Stops whatever keeps the tab from answering: a load that never ends, or a script that never does. If that does
    /// not help, the tab is closed.
    pub async fn interrupt(&self) {
        // Stopping would not help with a page that holds up every attempt to leave it.
        if timeout(LAST_CHANCE, self.until_let_go()).await.is_err() {
            return self.give_up();
        }
        let stopping = self.channel.send(StopLoadingParams {});
        let terminating = self.channel.send(TerminateExecutionParams {});
        let _ = timeout(STOP_PATIENCE, stopping.done()).await;
        self.tracker.update(|state| {
            for frame in state.tab_mut(&self.id).into_iter().flat_map(|tab| tab.frames.values_mut()) {
                frame.fetching = None;
                frame.reach(Phase::Loaded);
            }
        });
        // A failure is an answer too.
        let probing = async {
            let _ = terminating.done().await;
            for _ in 0..PROBES {
                self.document().ok()?.next_change().await.ok()?;
            }
            Some(())
        };
        if timeout(LAST_CHANCE, probing).await.is_err() {
            self.give_up();
        }
    }

    async fn until_let_go(&self) {
        let let_go = self.tracker.until(|state| {
            let fetching = state.tab(&self.id).and_then(|tab| tab.main().fetching.as_ref());
            fetching.is_none_or(|fetching| fetching.awaits_server).then_some(())
        });
        let _ = let_go.await;
    }

    fn give_up(&self) {
        // While a debugger is attached, the browser waits for a stuck page for ever.
        self.tracker.root.send(DetachFromTargetParams { session_id: Some(self.channel.id().to_owned().into()) });
        self.tracker.root.send(CloseTargetParams::new(self.id.clone()));
        self.tracker.update(|state| {
            state.remove_tab(self.channel.id());
            state.happenings.pop_if(|last| matches!(last, Happening::TabClosed));
            state.report(Happening::GivenUp);
        });
    }
}
