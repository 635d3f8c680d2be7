//! Reading and setting a context's cookies.

use chromiumoxide::cdp::browser_protocol::network;
use civetta_core::{Cookie, Result};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::{Context, Tab};

impl Context {
    pub async fn cookies(&self) -> Result<Vec<Cookie>> {
        #[derive(Deserialize)]
        struct Answer {
            cookies: Vec<Value>,
        }
        let asking =
            self.tracker.root.send_raw("Storage.getCookies", json!({"browserContextId": self.tracker.context_id}));
        let cookies = asking.read::<Answer>().await?.cookies.into_iter();
        // Such a cookie belongs to one sandboxed document.
        let lasting = cookies.filter(|cookie| cookie["partitionKeyOpaque"] != true);
        Ok(lasting.filter_map(|cookie| Cookie::deserialize(cookie).ok()).collect())
    }

    /// Returns those that the browser would not take.
    pub async fn set_cookies<'a>(&self, cookies: &'a [Cookie]) -> Result<Vec<&'a Cookie>> {
        let set = |cookies: &[Cookie]| {
            let cookies: Vec<_> = cookies.iter().map(cookie_param).collect();
            let params = json!({"browserContextId": self.tracker.context_id, "cookies": cookies});
            self.tracker.root.send_raw("Storage.setCookies", params).done()
        };
        match set(cookies).await {
            Ok(()) => return Ok(Vec::new()),
            Err(error) if !self.is_connected() => return Err(error),
            // One bad cookie fails them all.
            Err(_) => {}
        }
        let results = join_all(cookies.chunks(1).map(set)).await;
        Ok(cookies.iter().zip(results).filter_map(|(cookie, result)| result.is_err().then_some(cookie)).collect())
    }
}

impl Tab {
    /// The names and values of the cookies that it would send to `url`.
    pub async fn cookies_for(&self, url: &Url) -> Result<Vec<(String, String)>> {
        #[derive(Deserialize)]
        struct Sent {
            name: String,
            value: String,
        }
        #[derive(Deserialize)]
        struct Jar {
            cookies: Vec<Sent>,
        }
        let jar: Jar =
            self.channel.send(network::GetCookiesParams { urls: Some(vec![url.to_string()]) }).read().await?;
        Ok(jar.cookies.into_iter().map(|cookie| (cookie.name, cookie.value)).collect())
    }
}

fn cookie_param(cookie: &Cookie) -> Value {
    let Cookie { name, value, domain, path, expires, http_only, secure, .. } = cookie;
    let mut param =
        json!({"name": name, "value": value, "domain": domain, "path": path, "httpOnly": http_only, "secure": secure});
    if *expires >= 0.0 {
        param["expires"] = json!(expires);
    }
    // Playwright writes `None` for a cookie that named no rule. Chromium would drop that unless it is secure.
    if let Some(rule) = cookie.same_site.filter(|rule| *secure || *rule != civetta_core::SameSite::None) {
        param["sameSite"] = json!(rule);
    }
    if let Some(site) = &cookie.partition_key {
        param["partitionKey"] =
            json!({"topLevelSite": site, "hasCrossSiteAncestor": cookie.cross_site_ancestor != Some(false)});
    }
    param
}
