//! Keeps web pages from calling the server: by a name of theirs that resolves to it, or from another origin.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use civetta_core::{AddressScope, Error, ErrorCode, Result};
use url::Url;

use crate::server::http::Describe;
use crate::server::{Server, ServerOptions};

/// Where the caller reaches this server, without a slash at the end. The application that the server is part of
/// reaches it at no address.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct BaseUrl(Option<String>);

pub fn check_host_and_origin(headers: &HeaderMap, options: &ServerOptions) -> Result<BaseUrl> {
    let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let refusal = |message: String| Error::new(ErrorCode::OriginDenied, message);
    let host = text(header::HOST).unwrap_or_default();
    let public = options.public_url.as_ref();
    // Nobody else can make an IP address or `localhost` lead here.
    let is_ours = |url: &Url| {
        let name = url.host_str().unwrap_or_default();
        AddressScope::of_literal(url).is_some()
            || public.is_some_and(|public| public.host() == url.host())
            || options.allow_host.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    };
    let named = Url::parse(&format!("http://{host}")).ok().filter(|_| !host.contains(['@', '/', '\\', '?', '#']));
    let named = named.filter(is_ours).ok_or_else(|| {
        refusal(format!("this server does not answer to the name `{host:.100}`"))
            .hint("the operator can add a name with --allow-host, or with --public-url")
    })?;
    if let Some(origin) = text(header::ORIGIN) {
        let is_named = origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(&host));
        if !is_named && public.is_none_or(|public| public.origin().ascii_serialization() != origin) {
            return Err(refusal(format!("a page at {origin:.100} may not call this server")));
        }
    }
    Ok(BaseUrl(Some(public.unwrap_or(&named).as_str().trim_end_matches('/').to_owned())))
}

impl BaseUrl {
    pub fn http(&self, path: &str) -> Option<String> {
        self.0.as_ref().map(|base| format!("{base}{path}"))
    }

    pub fn websocket(&self, path: &str) -> Option<String> {
        self.http(path).map(|url| url.replacen("http", "ws", 1))
    }
}

impl FromRequestParts<Server> for BaseUrl {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &Server) -> Result<Self, Self::Rejection> {
        Ok(parts.extensions.get().cloned().unwrap_or(Self(None)))
    }
}

impl Describe for BaseUrl {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_names_and_our_own_pages_pass() {
        let options = ServerOptions {
            public_url: "https://browse.example".parse().ok(),
            allow_host: vec!["Civetta".to_owned()],
            ..ServerOptions::default()
        };
        for (host, origin, passes) in [
            ("127.0.0.1:8000", None, true),
            ("[::1]:8000", Some("http://[::1]:8000"), true),
            ("localhost:8000", Some("http://localhost:8000"), true),
            ("civetta:8000", None, true),
            ("127.0.0.1:8000", Some("https://browse.example"), true),
            ("localhost:8000", Some("http://localhost:3000"), false),
            ("localhost:8000", Some("null"), false),
            ("rebound.example:8000", Some("http://rebound.example:8000"), false),
            ("rebound.example@localhost", None, false),
            ("", None, false),
        ] {
            let headers = [Some((header::HOST, host)), origin.map(|origin| (header::ORIGIN, origin))];
            let headers = headers.into_iter().flatten().map(|(name, value)| (name, value.parse().unwrap())).collect();
            assert_eq!(check_host_and_origin(&headers, &options).is_ok(), passes, "{host} {origin:?}");
        }
    }
}
