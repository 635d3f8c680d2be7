//! From a request to a session: what is asked is put in force or refused, never passed over.

use std::sync::Arc;
use std::time::Duration;

use civetta_core::Result;
use civetta_session::{BrowserOptions, Guard, Session, SessionOptions, SharedBrowser};
use jiff::Timestamp;

use super::live::{Live, Started};
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::http::{invalid, not_offered};
use crate::server::wire::{AspectRatio, Proxies, ProxyChoice, SessionInfo, SessionRequest, SessionStatus};

const DEFAULT_IDLE_MINUTES: f64 = 3.0;
const DEFAULT_TOTAL_MINUTES: f64 = 15.0;

impl Server {
    pub(crate) async fn start_session(&self, caller: &Caller, request: SessionRequest) -> Result<Arc<Live>> {
        refuse_what_is_not_offered(&request)?;
        let viewport = viewport_of(&request)?.unwrap_or(self.host().options().session.viewport);
        let idle_minutes = request.idle_timeout_minutes.or(request.timeout_minutes).unwrap_or(DEFAULT_IDLE_MINUTES);
        let total_minutes = request.max_duration_minutes.unwrap_or(DEFAULT_TOTAL_MINUTES.max(idle_minutes));
        let own_browser = self.browser_for(caller, &request)?.map(SharedBrowser::new);

        let place = self.place_for_session().await?;
        let session = match &own_browser {
            Some(browser) => Session::new(
                self.host().identity(),
                browser.clone(),
                self.host().registry().clone(),
                self.plain_options(viewport),
            ),
            None => self.plain_session(viewport),
        };
        session.start().await?;
        let now = Timestamp::now();
        let info = SessionInfo {
            session_id: session.id().to_owned(),
            status: SessionStatus::Active,
            close_reason: None,
            error: None,
            created_at: now,
            last_accessed_at: now,
            closed_at: None,
            duration: 0.0,
            idle_timeout_minutes: idle_minutes.ceil() as u32,
            max_duration_minutes: total_minutes.ceil() as u32,
            proxies: false,
            solve_captchas: false,
            browser_type: request.browser_type.unwrap_or_else(|| "chromium".to_owned()),
            user_agent: request.user_agent,
            viewport_width: viewport.0,
            viewport_height: viewport.1,
            recording: request.recording.unwrap_or(!self.options().no_recording),
            profile: request.profile,
            url: session.url().into(),
            cdp_url: None,
            viewer_url: None,
            steps: Vec::new(),
        };
        let is_plain = own_browser.is_none();
        let [idle_limit, total_limit] =
            [idle_minutes, total_minutes].map(|minutes| Duration::from_secs_f64(minutes * 60.0));
        let started = Started { session, info, own_browser, place, idle_limit, total_limit };
        let live = Live::begin(self, &caller.owner, started).await?;
        if is_plain {
            self.add_warm(viewport);
        }
        Ok(live)
    }

    pub(super) fn plain_options(&self, viewport: (u32, u32)) -> SessionOptions {
        let hosts = self.host().options().session.clone();
        let guard = self.0.reach.clone().map(|reach| reach as Arc<dyn Guard>);
        SessionOptions { viewport, guard: guard.or(hosts.guard.clone()), ..hosts }
    }

    /// `None` if the shared browser will do.
    fn browser_for(&self, caller: &Caller, request: &SessionRequest) -> Result<Option<BrowserOptions>> {
        let mut options = self.host().browser().options().clone();
        let arguments = request.chrome_args.as_deref().unwrap_or_default();
        match (&request.cdp_url, arguments) {
            (None, []) => return Ok(None),
            (None, _) => {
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
        Ok(Some(options))
    }
}

fn refuse_what_is_not_offered(request: &SessionRequest) -> Result<()> {
    let is_nottes = |proxy: &ProxyChoice| !matches!(proxy, ProxyChoice::External(_));
    let asked = [
        (request.advanced_stealth, "`advanced_stealth`"),
        (request.block_ads, "`block_ads`"),
        (request.web_bot_auth, "`web_bot_auth`"),
        (request.demonstrate, "`demonstrate`"),
        (request.auth_ids.as_ref().is_some_and(|ids| !ids.is_empty()), "managed authentication (`auth_ids`)"),
        (matches!(request.proxies, Some(Proxies::Country(_))), "a proxy by country"),
        (
            matches!(&request.proxies, Some(Proxies::These(all)) if all.iter().any(is_nottes)),
            "a `notte` or `tailnet` proxy",
        ),
    ];
    if let Some((_, what)) = asked.into_iter().find(|(is_asked, _)| *is_asked) {
        return Err(not_offered(what));
    }
    let SessionRequest { user_agent, locale, timezone, vault_id, persona_id, .. } = request;
    if [user_agent, locale, timezone, vault_id, persona_id].iter().any(|option| option.is_some())
        || request.profile.is_some()
        || request.extra_http_headers.is_some()
        || matches!(request.proxies, Some(Proxies::These(_)))
    {
        return Err(invalid("sessions of this server take no vault, persona, profile, proxy or emulation"));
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
