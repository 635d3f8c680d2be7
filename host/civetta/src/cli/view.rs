//! `--view`: a command's sessions, live in the user's own browser.

use std::io::IsTerminal;

use civetta::server::Viewer;
use civetta::{Host, Result};

use super::output::remark;

/// Runs `job` with a host whose sessions are shown. For a person at a terminal, the view then stays while they look.
pub async fn showing<T>(host: &Host, job: impl AsyncFnOnce(&Host) -> Result<T>) -> Result<T> {
    let viewer = Viewer::start(host, remark).await?;
    let result = job(&host.with_viewer(&viewer)).await;
    if viewer.is_watched() && std::io::stderr().is_terminal() {
        remark("The live view stays open until you close its tab or press Ctrl-C.");
        tokio::select! { () = viewer.until_unwatched() => {}, _ = tokio::signal::ctrl_c() => {} }
    }
    viewer.close().await;
    result
}
