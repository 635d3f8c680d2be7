//! Applies a [`Reach`] to every connection of a context, below the level of pages.
//!
//! The context's proxy is a SOCKS5 server on loopback, which looks each name up and connects to the very address that
//! it checked. So the rule also holds for script, images, WebSockets and workers, and for a name whose answer changes.

use std::io;
use std::net::{Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use civetta_core::{Error, ErrorCode, Result, SitePattern};
use futures::future::select_ok;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::{Host, Url};

use super::doorway::Doorway;
use super::{Reach, is_allowed};

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);
/// Before a host's next address is tried beside the last.
const HEAD_START: Duration = Duration::from_millis(250);
const BUFFER_BYTES: usize = 32 << 10;

// From RFC 1928.
const VERSION: u8 = 5;
const NO_LOGIN: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;
const SUCCEEDED: u8 = 0;
const FAILED: u8 = 1;

pub(crate) struct Gate {
    /// What the browser is given as its proxy.
    pub address: String,
    pub bypass: String,
    rules: Arc<Rules>,
    _doorway: Doorway,
}

struct Rules {
    reach: Reach,
    allowed_sites: Vec<SitePattern>,
    last_failure: Mutex<Option<Error>>,
}

impl Gate {
    pub async fn open(reach: Reach, allowed_sites: Vec<SitePattern>) -> Result<Self> {
        let rules = Arc::new(Rules { reach, allowed_sites, last_failure: Mutex::default() });
        let attending = rules.clone();
        let doorway = Doorway::open(move |browser| attending.clone().attend(browser)).await?;
        let address = format!("socks5://{}", doorway.address);
        // Loopback and link-local addresses bypass any proxy unless they are subtracted.
        Ok(Self { address, bypass: "<-loopback>".to_owned(), rules, _doorway: doorway })
    }

    /// The browser learns only that its proxy failed.
    pub fn explain(&self, error: &Error) -> Option<Error> {
        error.message.contains("SOCKS").then(|| self.rules.last_failure.lock().clone())?
    }
}

impl Rules {
    async fn attend(self: Arc<Self>, mut browser: TcpStream) -> io::Result<()> {
        let (host, port) = read_request(&mut browser).await?;
        let connected = self.connect(&host, port).await.map_err(|error| *self.last_failure.lock() = Some(error));
        let status = if connected.is_ok() { SUCCEEDED } else { FAILED };
        browser.write_all(&[VERSION, status, 0, IPV4, 0, 0, 0, 0, 0, 0]).await?;
        let Ok(mut server) = connected else { return Ok(()) };
        server.set_nodelay(true)?;
        tokio::io::copy_bidirectional_with_sizes(&mut browser, &mut server, BUFFER_BYTES, BUFFER_BYTES).await.map(drop)
    }

    async fn connect(&self, host: &Host, port: u16) -> Result<TcpStream> {
        let urls =
            ["https", "http"].into_iter().filter_map(|scheme| Url::parse(&format!("{scheme}://{host}:{port}")).ok());
        if !is_allowed(&self.allowed_sites, &urls.collect::<Vec<_>>()) {
            let message = format!("{host}:{port} is not among the sites that this session is limited to");
            return Err(Error::new(ErrorCode::OriginDenied, message));
        }
        let connecting = tokio::time::timeout(CONNECT_PATIENCE, first_to_answer(self.reach.resolve(host, port).await?));
        connecting.await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|cause| {
            Error::new(ErrorCode::NavigationFailed, format!("could not connect to {host}:{port}: {}", cause.kind()))
        })
    }
}

async fn first_to_answer(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    if addresses.is_empty() {
        return Err(io::ErrorKind::HostUnreachable.into());
    }
    let attempts = (0..).zip(addresses).map(|(place, address)| {
        Box::pin(async move {
            if place > 0 && !address.ip().is_loopback() {
                tokio::time::sleep(HEAD_START * place).await;
            }
            TcpStream::connect(address).await
        })
    });
    select_ok(attempts).await.map(|(stream, _)| stream)
}

async fn read_request(browser: &mut TcpStream) -> io::Result<(Host, u16)> {
    let unreadable = || io::Error::from(io::ErrorKind::InvalidData);
    let [VERSION, methods] = browser.read_u16().await?.to_be_bytes() else { return Err(unreadable()) };
    browser.read_exact(&mut vec![0; methods.into()]).await?;
    browser.write_all(&[VERSION, NO_LOGIN]).await?;
    let host = match browser.read_u32().await?.to_be_bytes() {
        [VERSION, CONNECT, _, IPV4] => Host::Ipv4(browser.read_u32().await?.into()),
        [VERSION, CONNECT, _, IPV6] => Host::Ipv6(browser.read_u128().await?.into()),
        [VERSION, CONNECT, _, NAME] => {
            let mut name = vec![0; browser.read_u8().await?.into()];
            browser.read_exact(&mut name).await?;
            // Chromium sends addresses as names too.
            let name = String::from_utf8_lossy(&name);
            name.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(&name)).map_err(|_| unreadable())?
        }
        _ => return Err(unreadable()),
    };
    Ok((host, browser.read_u16().await?))
}
