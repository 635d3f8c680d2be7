//! A port on loopback that a context is given as its proxy.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use civetta_core::{Error, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// It closes when it is dropped, and so do its connections.
pub(super) struct Doorway {
    pub address: SocketAddr,
    _listening: JoinSet<()>,
}

impl Doorway {
    pub async fn open<F>(attend: impl Fn(TcpStream) -> F + Send + 'static) -> Result<Self>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let unbound = |cause| Error::io("listen on loopback", cause);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(unbound)?;
        let address = listener.local_addr().map_err(unbound)?;
        let listening = async move {
            let mut connections = JoinSet::new();
            loop {
                match listener.accept().await {
                    Ok((browser, _)) => {
                        let _ = browser.set_nodelay(true);
                        connections.spawn(attend(browser));
                    }
                    // Out of descriptors, for now.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                }
                while connections.try_join_next().is_some() {}
            }
        };
        Ok(Self { address, _listening: JoinSet::from_iter([listening]) })
    }
}
