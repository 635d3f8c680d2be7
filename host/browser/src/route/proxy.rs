//! A proxy that a context's traffic goes through.

use std::fmt;
use std::str::FromStr;

use civetta_core::{AddressScope, Error, ErrorCode, Result};
use percent_encoding::percent_decode_str;
use url::Url;

/// Read from `http://user:password@host:port` or `socks5://...`, and shown without the password.
#[derive(Clone, PartialEq, Eq)]
pub struct Proxy {
    pub(crate) socks: bool,
    /// Host and port.
    pub(crate) authority: String,
    /// The user name and the password.
    pub login: Option<(String, String)>,
    /// The hosts to reach directly, separated by commas, such as `.internal.example,localhost`.
    pub bypass: Option<String>,
}

impl Proxy {
    /// The same proxy, if it may be reached, by the very address that was checked.
    pub async fn within(self, reach: &crate::Reach) -> Result<Self> {
        let (host, port) = self.authority.rsplit_once(':').expect("it has a port");
        let unknown = || Error::new(ErrorCode::InvalidInput, format!("the proxy's host {host:.100} is unknown"));
        let addresses = reach
            .resolve(&url::Host::parse(host).map_err(|_| unknown())?, port.parse().map_err(|_| unknown())?)
            .await?;
        let address = addresses.iter().min_by_key(|address| address.is_ipv6()).ok_or_else(unknown)?;
        Ok(Self { authority: address.to_string(), ..self })
    }

    /// Whether it may be on this machine or its network.
    pub(crate) async fn is_nearby(&self) -> bool {
        let found = tokio::net::lookup_host(&self.authority).await;
        !found.is_ok_and(|mut all| all.all(|address| AddressScope::of(address.ip()) == AddressScope::Public))
    }
}

impl FromStr for Proxy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The text is not repeated, since it may hold a password.
        let invalid = |cause: &dyn fmt::Display| {
            Error::new(ErrorCode::InvalidInput, format!("that is not a proxy: {cause}")).hint(
                "write http://host:port or socks5://host:port, with user:password@ before the host, percent-encoded",
            )
        };
        let text = text.trim();
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") });
        let url = url.map_err(|cause| invalid(&cause))?;
        let (socks, usual_port) = match url.scheme() {
            "http" => (false, 80),
            "socks5" | "socks5h" => (true, 1080),
            _ => return Err(invalid(&"its scheme is neither http nor socks5")),
        };
        let host = url.host_str().filter(|_| matches!(&url[url::Position::BeforePath..], "" | "/"));
        let host = host.ok_or_else(|| invalid(&"it has a path, or no host"))?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Ok(Self {
            socks,
            authority: format!("{host}:{}", url.port().unwrap_or(usual_port)),
            login: (!url.username().is_empty())
                .then(|| (decoded(url.username()), decoded(url.password().unwrap_or("")))),
            bypass: None,
        })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.socks { "socks5" } else { "http" }, self.authority)
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
