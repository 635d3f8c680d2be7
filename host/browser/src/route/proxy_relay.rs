//! Stands between a context and its proxy, on loopback.
//!
//! Chromium cannot log in to a SOCKS proxy, and to an HTTP one only if every request is intercepted. The relay logs in
//! for it, and knows no way out but the proxy.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use civetta_core::{Error, ErrorCode, Result, SitePattern};
use http_body_util::{Either, Empty};
use hyper::body::{Bytes, Incoming};
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tower_service::Service;
use url::Url;

use super::doorway::Doorway;
use super::{Proxy, Reach, is_allowed};

const CONNECT_PATIENCE: Duration = Duration::from_secs(20);

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Body = Either<Incoming, Empty<Bytes>>;

pub(crate) struct ProxyRelay {
    /// What the browser is given as its proxy.
    pub address: String,
    pub bypass: String,
    upstream: Arc<Upstream>,
    _doorway: Doorway,
}

struct Upstream {
    proxy: Proxy,
    allowed_sites: Vec<SitePattern>,
    reach: Option<Reach>,
    is_nearby: OnceCell<bool>,
    /// The host that was last out of reach, and why.
    failure: Mutex<Option<(String, String)>>,
}

impl ProxyRelay {
    pub async fn start(proxy: Proxy, allowed_sites: Vec<SitePattern>, reach: Option<Reach>) -> Result<Self> {
        if proxy.bypass.is_some() && !allowed_sites.is_empty() {
            let message = "a session that is limited to some sites cannot have hosts that bypass its proxy";
            return Err(Error::new(ErrorCode::InvalidInput, message));
        }
        // Loopback bypasses any proxy unless it is subtracted.
        let bypass = format!("<-loopback>,{}", proxy.bypass.as_deref().unwrap_or_default());
        let upstream =
            Arc::new(Upstream { proxy, allowed_sites, reach, is_nearby: OnceCell::new(), failure: Mutex::default() });
        let attending = upstream.clone();
        let doorway = Doorway::open(move |browser| attending.clone().attend(browser)).await?;
        Ok(Self { address: format!("http://{}", doorway.address), bypass, upstream, _doorway: doorway })
    }

    /// The browser learns only that its connection was dropped.
    pub fn explain(&self, error: &Error) -> Option<Error> {
        let (host, cause) = self.upstream.failure.lock().clone()?;
        (error.code == ErrorCode::NavigationFailed && error.message.contains(&host)).then(|| {
            let message = format!("could not reach {host} through the proxy {}: {cause}", self.upstream.proxy);
            Error::new(error.code, message).hint("check the proxy; no direct connection was tried")
        })
    }
}

impl Upstream {
    async fn attend(self: Arc<Self>, browser: TcpStream) -> hyper::Result<()> {
        let service = service_fn(move |request| self.clone().answer(request));
        let mut server = hyper::server::conn::http1::Builder::new();
        server.preserve_header_case(true).auto_date_header(false);
        server.serve_connection(TokioIo::new(browser), service).with_upgrades().await
    }

    /// An error drops the connection, so that the browser shows no page at all.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let answer = match self.admit(request.method(), request.uri()).await {
            Err(refusal) => Err(refusal),
            Ok(()) if request.method() == Method::CONNECT => self.tunnel(request).await,
            Ok(()) => self.forward(request).await,
        };
        let mut failure = self.failure.lock();
        match &answer {
            Ok(_) => drop(failure.take_if(|(failed, _)| *failed == host)),
            Err(cause) => {
                let causes = std::iter::successors(Some(&**cause as &dyn std::error::Error), |cause| cause.source());
                *failure = Some((host, causes.last().map(ToString::to_string).unwrap_or_default()));
            }
        }
        answer
    }

    async fn admit(&self, method: &Method, target: &Uri) -> Result<(), Failure> {
        let authority = target.authority().ok_or("the request names no host")?;
        // A tunnel carries HTTPS, or a WebSocket of either kind.
        let schemes: &[&str] = if method == Method::CONNECT { &["https", "ws"] } else { &["http"] };
        let urls = schemes.iter().map(|scheme| Url::parse(&format!("{scheme}://{authority}")));
        let urls = urls.collect::<Result<Vec<_>, _>>()?;
        if !is_allowed(&self.allowed_sites, &urls) {
            return Err("the session is limited to other sites".into());
        }
        let Some(reach) = &self.reach else { return Ok(()) };
        // What a name means to a proxy on the internet is no address of ours.
        let looks_names_up = *self.is_nearby.get_or_init(|| self.proxy.is_nearby()).await;
        reach.admit(&urls[0], looks_names_up).await.map_err(|refusal| refusal.message.into())
    }

    async fn tunnel(&self, request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        let mut server = self.connect(Some(request.uri())).await?.into_inner();
        tokio::spawn(async move {
            if let Ok(browser) = hyper::upgrade::on(request).await {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(browser), &mut server).await;
            }
        });
        Ok(Response::new(Either::Right(Empty::new())))
    }

    async fn forward(&self, mut request: Request<Incoming>) -> Result<Response<Body>, Failure> {
        // HTTP proxies often tunnel to port 443 alone, so they are given the request itself.
        let stream = self.connect(self.proxy.socks.then_some(request.uri())).await?;
        request.headers_mut().remove("proxy-connection");
        if self.proxy.socks {
            *request.uri_mut() = request.uri().path_and_query().map_or("/", |path| path.as_str()).parse()?;
        } else if let Some(login) = self.authorization()? {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
        let mut client = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) =
            client.preserve_header_case(true).title_case_headers(true).handshake(stream).await?;
        tokio::spawn(connection);
        let response = sender.send_request(request).await?;
        if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err("it wants another user name or password".into());
        }
        Ok(response.map(Either::Left))
    }

    /// A stream through the proxy to `server`, or else to the proxy itself.
    async fn connect(&self, server: Option<&Uri>) -> Result<TokioIo<TcpStream>, Failure> {
        let proxy: Uri = format!("http://{}", self.proxy.authority).parse()?;
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let connecting = async {
            Ok::<_, Failure>(match (server.cloned(), self.proxy.login.clone()) {
                (None, _) => connector.call(proxy).await?,
                (Some(server), None) if self.proxy.socks => SocksV5::new(proxy, connector).call(server).await?,
                (Some(server), Some((user, password))) if self.proxy.socks => {
                    SocksV5::new(proxy, connector).with_auth(user, password).call(server).await?
                }
                (Some(server), _) => {
                    let tunnel =
                        self.authorization()?.into_iter().fold(Tunnel::new(proxy, connector), Tunnel::with_auth);
                    { tunnel }.call(server).await?
                }
            })
        };
        tokio::time::timeout(CONNECT_PATIENCE, connecting).await.map_err(|_| "it does not answer")?
    }

    fn authorization(&self) -> Result<Option<HeaderValue>, Failure> {
        let login = self.proxy.login.as_ref().map(|(user, password)| STANDARD.encode(format!("{user}:{password}")));
        Ok(login.map(|login| HeaderValue::try_from(format!("Basic {login}"))).transpose()?)
    }
}
