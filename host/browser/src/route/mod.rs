//! Where a context's connections go, and which of them are refused.
//!
//! Each limit is applied by what the context is given as its proxy. Unlike request interception, that also holds for
//! WebSockets and workers. A [`Route`] is the cheapest such proxy that does all that was asked for.

mod doorway;
mod gate;
mod proxy;
mod proxy_relay;
mod reach;
mod site_limit;

use civetta_core::{Error, Result, SitePattern};
use url::Url;

use self::gate::Gate;
pub use self::proxy::Proxy;
use self::proxy_relay::ProxyRelay;
pub use self::reach::Reach;
use self::site_limit::SiteLimit;

pub(crate) enum Route {
    Direct,
    Limited(SiteLimit),
    Gated(Gate),
    Proxied(ProxyRelay),
}

impl Route {
    pub async fn open(proxy: Option<Proxy>, reach: Option<Reach>, allowed_sites: Vec<SitePattern>) -> Result<Self> {
        match (proxy, reach) {
            (Some(proxy), reach) => ProxyRelay::start(proxy, allowed_sites, reach).await.map(Self::Proxied),
            (None, Some(reach)) => Gate::open(reach, allowed_sites).await.map(Self::Gated),
            (None, None) if allowed_sites.is_empty() => Ok(Self::Direct),
            (None, None) => SiteLimit::new(&allowed_sites).map(Self::Limited),
        }
    }

    /// What the browser is given as its proxy, and the rules for what bypasses that.
    pub fn proxy_settings(&self) -> Option<(String, String)> {
        match self {
            Self::Direct => None,
            Self::Limited(SiteLimit { address, bypass, .. })
            | Self::Gated(Gate { address, bypass, .. })
            | Self::Proxied(ProxyRelay { address, bypass, .. }) => Some((address.clone(), bypass.clone())),
        }
    }

    /// The true cause of a failure to load, if it lay on this route.
    pub fn explain(&self, error: &Error) -> Option<Error> {
        match self {
            Self::Direct | Self::Limited(_) => None,
            Self::Gated(gate) => gate.explain(error),
            Self::Proxied(relay) => relay.explain(error),
        }
    }
}

/// A connection does not say which scheme it is for, so `urls` are all that it may stand for.
fn is_allowed(allowed_sites: &[SitePattern], urls: &[Url]) -> bool {
    allowed_sites.is_empty() || urls.iter().any(|url| allowed_sites.iter().any(|site| site.matches(url)))
}
