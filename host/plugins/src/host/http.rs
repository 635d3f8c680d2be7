use civetta_core::{Error, ErrorCode, Result};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use url::Url;

use super::Reply;
use super::network::{Destination, Server, tls_config};
use crate::plugin::Plugin;
use crate::runtime::bindings::http::{self, Request, Response};
use crate::runtime::{Call, HOST_CALL_BYTES};
use crate::source::{body_within, chain};
use crate::warden::{Warden, loggable};

const MOST_REDIRECTS: usize = 10;
const MOST_HEADERS: usize = 100;
/// With these a request could reach another site behind the same address, or pass for two.
const RESERVED_HEADERS: [HeaderName; 5] =
    [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION, header::UPGRADE];

struct Outgoing {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl http::Host for Call {
    async fn send(&mut self, request: Request) -> Reply<Response> {
        let mut outgoing = self.answer("http.send", "", Outgoing::new(request))?;
        let response = outgoing.follow(&self.plugin, &self.warden).await;
        self.answer("http.send", &outgoing.target(), response)
    }
}

impl Outgoing {
    fn new(request: Request) -> Result<Self> {
        let invalid =
            |cause: &dyn std::fmt::Display| Error::new(ErrorCode::InvalidInput, format!("bad HTTP request: {cause}"));
        let refused = |what: String| Error::new(ErrorCode::PermissionDenied, format!("a plugin may not send {what}"));
        let method = Method::from_bytes(request.method.to_uppercase().as_bytes()).map_err(|cause| invalid(&cause))?;
        if method == Method::CONNECT || request.headers.len() > MOST_HEADERS {
            return Err(refused(format!("CONNECT, or over {MOST_HEADERS} headers")));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in request.headers {
            let name = HeaderName::try_from(name).map_err(|cause| invalid(&cause))?;
            if RESERVED_HEADERS.contains(&name) {
                return Err(refused(format!("the header `{name}`")));
            }
            headers.append(name, HeaderValue::try_from(value).map_err(|cause| invalid(&cause))?);
        }
        Ok(Self { method, url: request.url.parse().map_err(|cause| invalid(&cause))?, headers, body: request.body })
    }

    fn target(&self) -> String {
        format!("{} {}", self.method, loggable(&self.url))
    }

    async fn follow(&mut self, plugin: &Plugin, warden: &Warden) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(plugin, warden).await?;
            let (status, headers) = (response.status(), response.headers());
            let location = headers.get(header::LOCATION).filter(|_| matches!(status.as_u16(), 301..=303 | 307 | 308));
            if let Some(next) =
                location.and_then(|location| self.url.join(&String::from_utf8_lossy(location.as_bytes())).ok())
            {
                self.redirect(status, next);
                continue;
            }
            let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
            let headers = headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
            let body = body_within(response, HOST_CALL_BYTES).await?;
            return Ok(Response { status: status.as_u16(), url: self.url.to_string(), headers, body });
        }
        Err(Error::new(ErrorCode::LimitExceeded, format!("the request was redirected over {MOST_REDIRECTS} times")))
    }

    async fn send(&self, plugin: &Plugin, warden: &Warden) -> Result<reqwest::Response> {
        let url = &self.url;
        let (scheme @ ("http" | "https"), Some(host), Some(port)) =
            (url.scheme(), url.host(), url.port_or_known_default())
        else {
            return Err(Error::new(ErrorCode::PermissionDenied, "a plugin's requests must use http or https"));
        };
        let destination =
            Destination::check(plugin, &Server { scheme: Some(scheme), host: host.to_owned(), port }).await?;
        warden.announce("http.send", &self.target()).await?;

        let failed = |cause: reqwest::Error| Error::io(format!("reach {}", loggable(url)), chain(&cause.without_url()));
        // A proxy would choose the address itself, after the check.
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .resolve_to_addrs(&host.to_string(), destination.addresses())
            .tls_backend_preconfigured((*tls_config()?).clone())
            .user_agent(format!("civetta-plugin/{}", plugin.name()));
        let request = client.build().map_err(failed)?.request(self.method.clone(), url.clone());
        request.headers(self.headers.clone()).body(self.body.clone()).send().await.map_err(failed)
    }

    /// As the Fetch standard does, but no header that might be a key goes to another origin.
    fn redirect(&mut self, status: StatusCode, next: Url) {
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, Vec::new());
            self.headers.remove(header::CONTENT_TYPE);
        }
        if next.origin() != self.url.origin() {
            let harmless = [header::ACCEPT, header::ACCEPT_LANGUAGE, header::CONTENT_TYPE, header::USER_AGENT];
            self.headers =
                harmless.into_iter().filter_map(|name| Some((name.clone(), self.headers.remove(name)?))).collect();
        }
        self.url = next;
    }
}
