use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// A port on loopback that leads to others, in turn. It keeps all that passes, and can be cut.
pub struct Wire {
    pub port: u16,
    shared: Arc<Shared>,
    _runtime: Runtime,
}

#[derive(Default)]
struct Shared {
    is_cut: watch::Sender<bool>,
    passed: Mutex<Vec<u8>>,
}

impl Wire {
    pub fn to(port: u16) -> Self {
        Self::new(vec![port], false)
    }

    /// A load balancer, which sends each HTTP request to the next of these ports.
    pub fn balancing(ports: Vec<u16>) -> Self {
        Self::new(ports, true)
    }

    /// While it is cut, nothing passes and nothing is refused, as when a cable is pulled.
    pub fn set_cut(&self, is_cut: bool) {
        self.shared.is_cut.send_replace(is_cut);
    }

    pub fn has_carried(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.shared.passed.lock()).contains(text)
    }

    fn new(ports: Vec<u16>, is_http: bool) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (port, shared) = (listener.local_addr().unwrap().port(), Arc::<Shared>::default());
        let own = shared.clone();
        runtime.spawn(async move {
            for port in ports.into_iter().cycle() {
                let (near, shared) = (listener.accept().await.unwrap().0, own.clone());
                tokio::spawn(async move {
                    let far = TcpStream::connect(("127.0.0.1", port)).await?;
                    near.set_nodelay(true).and(far.set_nodelay(true))?;
                    let ((near_in, near_out), (far_in, far_out)) = (near.into_split(), far.into_split());
                    tokio::try_join!(shared.carry(near_in, far_out, is_http), shared.carry(far_in, near_out, false))
                });
            }
        });
        Self { port, shared, _runtime: runtime }
    }
}

impl Shared {
    async fn carry(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
        mut is_request: bool,
    ) -> std::io::Result<()> {
        loop {
            let mut chunk = Vec::with_capacity(1 << 16);
            from.read_buf(&mut chunk).await?;
            drop(self.is_cut.subscribe().wait_for(|is_cut| !is_cut).await);
            if chunk.is_empty() {
                return to.shutdown().await;
            }
            // So that the client's next request comes on a new connection.
            let head = chunk.windows(4).position(|end| end == b"\r\n\r\n").filter(|_| std::mem::take(&mut is_request));
            if let Some(end) = head.filter(|end| !String::from_utf8_lossy(&chunk[..*end]).contains("websocket")) {
                chunk.splice(end..end, *b"\r\nConnection: close");
            }
            self.passed.lock().extend(&chunk);
            to.write_all(&chunk).await?;
        }
    }
}
