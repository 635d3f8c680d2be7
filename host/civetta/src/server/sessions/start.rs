//! From a request to a session: what is asked is put in force or refused, never passed over.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use civetta_browser::{BrowserType, Emulation, Proxy, Reach};
use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Access, BrowserOptions, Guard, SessionOptions};
use url::Url;

use super::Place;
use super::live::{CUT_OFF, Live, Started};
use crate::server::Server;
use crate::server::access::{Caller, Scope};
use crate::server::fleet::Lease;
use crate::server::http::{invalid, not_offered};
use crate::server::wire::{AspectRatio, ExternalProxy, Proxies, ProxyChoice, SessionInfo, SessionRequest};

const DEFAULT_IDLE_MINUTES: f64 = 3.0;
const DEFAULT_TOTAL_MINUTES: f64 = 15.0;

/// Refuses a document before it is asked for, so that the refusal has a clear reason. Names are left to the gate
/// or the proxy's relay, which see every connection.
struct WithinReach {
    reach: Reach,
    /// A browser that was attached to has no gate.
    looks_names_up: bool,
    /// A node that has lost it does nothing more, since its work is about to be another's.
    lease: Option<Arc<Lease>>,
}

impl Server {
    /// Waits for a place unless it is given one.
    pub(crate) async fn start_session(
        &self,
        caller: &Caller,
        request: SessionRequest,
        place: Option<Place>,
    ) -> Result<Arc<Live>> {
        refuse_what_is_not_offered(&request)?;
        let idle_minutes = request.idle_timeout_minutes.or(request.timeout_minutes).unwrap_or(DEFAULT_IDLE_MINUTES);
        let total_minutes = request.max_duration_minutes.unwrap_or(DEFAULT_TOTAL_MINUTES.max(idle_minutes));
        let own_host = self.browser_for(caller, &request)?.map(|browser| self.host().with_browser(browser));
        let host = own_host.as_ref().unwrap_or(self.host());
        let for_model = request.for_model || !caller.is_admin();
        let may_use_model = caller.require(Scope::Agents).is_ok();
        let mut options = SessionOptions { for_model, may_use_model, ..self.options_for(caller, &request).await? };
        if let Some(reach) = self.0.reach.clone() {
            let looks_names_up = host.browser().options().cdp_url.is_some();
            if looks_names_up {
                caller.require_admin("a browser that was attached to, whose connections cannot be checked,")?;
            }
            let lease = self.fleet().map(|fleet| fleet.lease.clone());
            options.guard = Some(Arc::new(WithinReach { reach, looks_names_up, lease }));
        }

        let place = match place {
            Some(place) => place,
            None => self.place_for_session().await?,
        };
        let session = host.session_with(options);
        session.start().await.map_err(|error| match error.code {
            // The browser that was asked for, not the server's own.
            ErrorCode::BrowserNotFound | ErrorCode::BrowserFailed if own_host.is_some() => {
                Error { code: ErrorCode::InvalidInput, ..error }
            }
            _ => error,
        })?;
        let options = session.options();
        let is_chrome = host.browser().options().browser_type == Some(BrowserType::Chrome);
        let info = SessionInfo {
            idle_timeout_minutes: idle_minutes.ceil() as u32,
            max_duration_minutes: total_minutes.ceil() as u32,
            solve_captchas: options.solve_captchas && !session.identity().captcha_solvers().is_empty(),
            proxies: session.proxy().is_some(),
            browser_type: if is_chrome { "chrome" } else { "chromium" }.to_owned(),
            recording: request.recording.unwrap_or(!self.options().no_recording),
            profile: request.profile,
            labels: request.labels,
            node_id: self.fleet().map(|_| self.records().node().to_owned()),
            ..SessionInfo::begun(&session)
        };
        let [idle_limit, total_limit] =
            [idle_minutes, total_minutes].map(|minutes| Duration::from_secs_f64(minutes * 60.0));
        let own_browser = own_host.map(|host| host.browser().clone());
        Live::begin(self, &caller.owner, Started { session, info, own_browser, place, idle_limit, total_limit }).await
    }

    /// What a session has if it asks for nothing. A server's own logins are never its callers'.
    pub(crate) fn default_options(&self) -> SessionOptions {
        let hosts = self.host().options().session.clone();
        match self.0.reach.clone() {
            None => hosts,
            reach => SessionOptions {
                reach,
                vault: None,
                persona: None,
                profile: None,
                persist_profile: false,
                cookie_file: None,
                ..hosts
            },
        }
    }

    async fn options_for(&self, caller: &Caller, request: &SessionRequest) -> Result<SessionOptions> {
        let mut options = SessionOptions { owner: Some(caller.owner.clone()), ..self.default_options() };
        options.viewport = viewport_of(request)?.unwrap_or(options.viewport);
        options.solve_captchas &= request.solve_captchas.unwrap_or(true);
        let Emulation { user_agent, locale, time_zone, mut headers } = options.emulation;
        headers.extend(request.extra_http_headers.clone().unwrap_or_default());
        options.emulation = Emulation {
            user_agent: request.user_agent.clone().or(user_agent),
            locale: request.locale.clone().or(locale),
            time_zone: request.timezone.clone().or(time_zone),
            headers,
        };
        caller.may_use(&request.vault_id, &request.persona_id)?;
        options.vault = request.vault_id.clone().or(options.vault);
        options.persona = request.persona_id.clone().or(options.persona);
        if let Some(profile) = &request.profile {
            caller.require(Scope::Profiles)?;
            (options.profile, options.persist_profile) = (Some(profile.id.clone()), profile.persist);
        }
        let is_attached = request.cdp_url.is_some();
        match &request.proxies {
            Some(Proxies::These(_)) if is_attached => {
                return Err(invalid("a browser at `cdp_url` has its own proxies"));
            }
            Some(Proxies::These(choices)) => {
                let mut proxies = Vec::new();
                for choice in choices {
                    let ProxyChoice::External(proxy) = choice else {
                        return Err(not_offered("a `notte` or `tailnet` proxy"));
                    };
                    proxies.push(self.callers_proxy(caller, proxy, &options).await?);
                }
                options.proxies = civetta_session::Proxies::new(proxies);
            }
            Some(Proxies::Country(_)) => return Err(not_offered("a proxy by country")),
            Some(Proxies::Operators(true)) | None if !is_attached => {}
            _ => options.proxies = civetta_session::Proxies::default(),
        }
        Ok(options)
    }

    async fn callers_proxy(&self, caller: &Caller, asked: &ExternalProxy, options: &SessionOptions) -> Result<Proxy> {
        let mut proxy: Proxy = asked.server.parse()?;
        if let Some(user) = asked.username.clone() {
            proxy.login = Some((user, asked.password.clone().unwrap_or_default()));
        }
        proxy.bypass = asked.bypass.clone().filter(|hosts| !hosts.trim().is_empty());
        let Some(reach) = &self.0.reach else { return Ok(proxy) };
        // Either would be a way to a host that the operator has ruled out.
        if proxy.bypass.is_some() || !options.allowed_sites.is_empty() {
            caller.require_admin("a proxy with `bypass`, or on a server that is limited to some sites,")?;
        }
        proxy.within(reach).await
    }

    /// `None` if the shared browser will do.
    fn browser_for(&self, caller: &Caller, request: &SessionRequest) -> Result<Option<BrowserOptions>> {
        let shared = self.host().browser().options();
        let mut options = shared.clone();
        match request.browser_type.as_deref() {
            // Notte's older client sends it unasked, so it means the operator's browser.
            None | Some("chromium") => {}
            Some("chrome") => options.browser_type = Some(BrowserType::Chrome),
            Some(other @ ("chrome-nightly" | "chrome-turbo" | "firefox")) => {
                return Err(not_offered(&format!("`{other}`")));
            }
            Some(_) => return Err(invalid("`browser_type` is `chromium` or `chrome`")),
        }
        match (&request.cdp_url, request.chrome_args.as_deref().unwrap_or_default()) {
            (None, []) => {}
            (None, arguments) => {
                caller.require_admin("`chrome_args`")?;
                options.cdp_url = None;
                options.arguments.extend_from_slice(arguments);
            }
            (Some(address), []) => {
                caller.require_admin("`cdp_url`")?;
                options.cdp_url = Some(address.parse().map_err(|cause| invalid(format!("bad `cdp_url`: {cause}")))?);
            }
            (Some(_), _) => {
                return Err(invalid("a browser at `cdp_url` is running already, so it takes no `chrome_args`"));
            }
        }
        Ok(Some(options).filter(|options| options != shared))
    }
}

#[async_trait]
impl Guard for WithinReach {
    async fn permit(&self, access: Access, url: &Url) -> Result<()> {
        if self.lease.as_ref().is_some_and(|lease| !lease.holds()) {
            return Err(Error::new(ErrorCode::SessionClosed, CUT_OFF));
        }
        let is_load = matches!(access, Access::Navigate | Access::Load | Access::LoadInFrame);
        if is_load { self.reach.admit(url, self.looks_names_up).await } else { Ok(()) }
    }
}

fn refuse_what_is_not_offered(request: &SessionRequest) -> Result<()> {
    let asked = [
        (request.advanced_stealth, "`advanced_stealth`"),
        (request.block_ads, "`block_ads`"),
        (request.web_bot_auth, "`web_bot_auth`"),
        (request.demonstrate, "`demonstrate`"),
        (request.auth_ids.as_ref().is_some_and(|ids| !ids.is_empty()), "managed authentication (`auth_ids`)"),
    ];
    if let Some((_, what)) = asked.into_iter().find(|(is_asked, _)| *is_asked) {
        return Err(not_offered(what));
    }
    match request.headless {
        Some(false) => Err(invalid("a session of a server has no window").hint("watch it at its `viewer_url`")),
        _ => Ok(()),
    }
}

fn viewport_of(request: &SessionRequest) -> Result<Option<(u32, u32)>> {
    match (request.viewport_width, request.viewport_height, request.aspect_ratio) {
        (None, None, None) => Ok(None),
        (Some(width), Some(height), None) => Ok(Some((width, height))),
        (None, None, Some(AspectRatio::FiveByFour)) => Ok(Some((1280, 1024))),
        (None, None, Some(AspectRatio::SixteenByNine)) => Ok(Some((1280, 720))),
        _ => Err(invalid("give `viewport_width` and `viewport_height` together, or else `aspect_ratio`")),
    }
}
