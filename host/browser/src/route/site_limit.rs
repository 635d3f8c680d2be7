//! Keeps a context's traffic to a list of sites, below the level of pages.
//!
//! Everything is sent to a proxy that refuses all connections, and the allowed sites bypass it.

use std::net::Ipv4Addr;

use civetta_core::{Error, Result, SitePattern};
use tokio::net::TcpSocket;

pub(crate) struct SiteLimit {
    /// Bound so that nobody else can take the port, and never listening.
    _dead_end: TcpSocket,
    /// What the browser is given as its proxy.
    pub address: String,
    pub bypass: String,
}

impl SiteLimit {
    pub fn new(sites: &[SitePattern]) -> Result<Self> {
        let bind = || {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            std::io::Result::Ok((socket.local_addr()?, socket))
        };
        let (address, socket) = bind().map_err(|cause| Error::io("reserve a port on loopback", cause))?;
        // Loopback bypasses any proxy unless it is subtracted, and later rules override earlier ones.
        let rules: Vec<_> = ["<-loopback>".to_owned()].into_iter().chain(sites.iter().flat_map(bypass_rules)).collect();
        Ok(Self { _dead_end: socket, address: format!("http://{address}"), bypass: rules.join(";") })
    }
}

fn bypass_rules(site: &SitePattern) -> Vec<String> {
    let schemes: &[&str] = match site.scheme() {
        Some("https") => &["https://", "wss://"],
        Some(_) => &["http://", "ws://"],
        None => &[""],
    };
    let subdomains: &[&str] = if site.includes_subdomains() { &["", "*."] } else { &[""] };
    let (host, port) = (site.host().unwrap_or("*"), site.port().map(|port| format!(":{port}")).unwrap_or_default());
    let starts = schemes.iter().flat_map(|scheme| subdomains.iter().map(move |prefix| format!("{scheme}{prefix}")));
    starts.map(|start| format!("{start}{host}{port}")).collect()
}
