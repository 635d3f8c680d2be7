//! Notices of runs that have ended. They go only where the server's sessions may.

use std::net::SocketAddr;

use async_trait::async_trait;
use civetta_browser::Reach;
use civetta_core::Result;
use civetta_workflow::{Notice, Notifier, Resolver};
use url::Host;

use super::Server;
use super::http::invalid;

struct Within<'a>(&'a Reach);

impl Server {
    pub(super) async fn notify(&self, notifiers: &[Notifier], notice: &Notice) {
        let within = self.0.reach.as_ref().map(Within);
        for notifier in notifiers {
            if let Err(error) = notifier.send(notice, within.as_ref().map(|within| within as &dyn Resolver)).await {
                tracing::warn!(kind = notice.kind, "a notice was not sent: {}", error.message);
            }
        }
    }
}

#[async_trait]
impl Resolver for Within<'_> {
    async fn addresses(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>> {
        self.0
            .resolve(
                &Host::parse(host).map_err(|cause| invalid(format!("`{host:.100}` is not a host: {cause}")))?,
                port,
            )
            .await
    }
}
