//! Where a context may connect. [`Reach::allows`] is the rule, which the gate applies to every connection.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use civetta_core::{AddressScope, Error, ErrorCode, Result};
use url::{Host, Url};

/// Clouds that keep a machine's credentials outside the link-local ranges: AWS over IPv6, and Alibaba.
const METADATA: [IpAddr; 2] =
    [IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)), IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200))];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reach {
    /// Whether loopback and private addresses are open.
    pub private: bool,
    /// The ports on which this server listens.
    pub own_ports: Vec<u16>,
}

impl Reach {
    /// Why not, if not. `is_local` tells whether an address is one of this machine's.
    fn allows(&self, address: SocketAddr, is_local: impl Fn(IpAddr) -> bool) -> Result<(), &'static str> {
        let ip = address.ip().to_canonical();
        match AddressScope::of(ip) {
            scope if scope == AddressScope::LinkLocal || METADATA.contains(&ip) => Err("a link-local address"),
            scope if self.own_ports.contains(&address.port()) && (scope == AddressScope::Loopback || is_local(ip)) => {
                Err("this server itself")
            }
            AddressScope::Loopback | AddressScope::Private if !self.private => {
                Err("a private address, which the operator can allow with `--private-addresses allow`")
            }
            _ => Ok(()),
        }
    }

    /// For a connection that somebody else makes, who may know names that are unknown here.
    pub async fn admit(&self, url: &Url, looks_names_up: bool) -> Result<()> {
        let is_judged = looks_names_up || AddressScope::of_literal(url).is_some();
        let Some((host, port)) = url.host().zip(url.port_or_known_default()).filter(|_| is_judged) else {
            return Ok(());
        };
        match self.resolve(&host, port).await {
            Err(error) if error.code == ErrorCode::OriginDenied => Err(error),
            _ => Ok(()),
        }
    }

    /// The addresses of a host, if all of them may be reached.
    pub async fn resolve(&self, host: &Host<impl AsRef<str>>, port: u16) -> Result<Vec<SocketAddr>> {
        let addresses: Vec<SocketAddr> = match host {
            Host::Ipv4(ip) => vec![(*ip, port).into()],
            Host::Ipv6(ip) => vec![(*ip, port).into()],
            // Browsers never ask the system about these.
            Host::Domain(name) if AddressScope::is_localhost(name.as_ref()) => {
                vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
            }
            Host::Domain(name) => {
                let found = tokio::net::lookup_host((name.as_ref(), port)).await;
                found
                    .map_err(|_| Error::new(ErrorCode::NavigationFailed, format!("no host is named {host}")))?
                    .collect()
            }
        };
        // Only an address of this machine can be bound. Nothing is sent.
        let is_local = |ip| UdpSocket::bind((ip, 0)).is_ok();
        addresses.iter().try_for_each(|address| self.allows(*address, is_local)).map_err(|what| {
            Error::new(
                ErrorCode::OriginDenied,
                format!("sessions of this server may not reach {host}:{port}: it is {what}"),
            )
        })?;
        Ok(addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_and_the_server_itself_are_never_reached() {
        let is_local = |ip: IpAddr| ip.to_string() == "203.0.113.5";
        for (address, when_open, when_closed) in [
            ("203.0.113.9:8000", true, true),
            ("203.0.113.5:443", true, true),
            ("203.0.113.5:8000", false, false),
            ("127.0.0.1:3000", true, false),
            ("10.1.2.3:8000", true, false),
            ("[fd12::1]:80", true, false),
            ("127.9.9.9:8000", false, false),
            ("0.0.0.0:8000", false, false),
            ("[::ffff:127.0.0.1]:8000", false, false),
            ("169.254.7.7:80", false, false),
            ("[::ffff:169.254.7.7]:80", false, false),
            ("[fe80::1]:80", false, false),
        ] {
            let allowed = |private| Reach { private, own_ports: vec![8000] }.allows(address.parse().unwrap(), is_local);
            assert_eq!((allowed(true).is_ok(), allowed(false).is_ok()), (when_open, when_closed), "{address}");
        }
    }
}
