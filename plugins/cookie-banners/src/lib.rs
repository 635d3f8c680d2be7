//! Refuses cookie banners. It presses only buttons inside something that is evidently a banner, and never one that
//! accepts. `banner` finds them; `words` knows what their buttons are called.

mod banner;
mod words;

use std::time::Duration;

use civetta_sdk::prelude::*;

use crate::banner::Banner;
use crate::words::Meaning;

/// How long a banner may take to show its settings, or to fade out.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);

#[derive(Deserialize, JsonSchema)]
struct Refusal {
    /// How long to wait for a banner that appears late, in milliseconds.
    #[serde(default)]
    #[schemars(range(max = 15_000))]
    wait_ms: u64,
}

/// Refuse the page's cookie banner, through its settings if need be. Never accepts cookies.
#[tool(repeatable)]
fn refuse_cookies(page: &Page, refusal: Refusal) -> Result<Value> {
    let Some(banner) = until(Duration::from_millis(refusal.wait_ms), || Ok(Banner::all(page)?.pop()))? else {
        return Ok(json!({"refused": false, "reason": "the page shows no cookie banner"}));
    };
    let mut pressed = Vec::new();
    let mut press = |button: &Element| button.click().map(|()| pressed.push(button.name.clone()));
    let can_finish = |banner: &Banner| banner.button(Meaning::Refuse).or(banner.button(Meaning::Save)).is_some();
    let banner = match banner.button(Meaning::Settings) {
        Some(settings) if !can_finish(&banner) => {
            press(settings)?;
            until(PATIENCE, || Ok(Banner::all(page)?.into_iter().find(can_finish)))?.unwrap_or(banner)
        }
        _ => banner,
    };
    match (banner.button(Meaning::Refuse), banner.button(Meaning::Save)) {
        (Some(refuse), _) => press(refuse)?,
        (None, Some(save)) => {
            banner.switch_everything_off()?;
            press(save)?;
        }
        (None, None) => {
            return Err(Error::new(format!("the banner offers no way to refuse; its buttons are {}", banner.names())));
        }
    }
    let gone = until(PATIENCE, || Ok(Banner::all(page)?.is_empty().then_some(())))?;
    gone.ok_or_else(|| Error::new(format!("a banner is still there after pressing `{}`", pressed.join("`, `"))))?;
    Ok(json!({"refused": true, "pressed": pressed}))
}

/// Looks until something is found or the time is up. An element may vanish between two looks at it.
fn until<T>(patience: Duration, look: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
    let deadline = system::now() + patience;
    loop {
        match look() {
            Ok(None) | Err(Error { kind: ErrorKind::NotFound, .. }) if system::now() < deadline => system::sleep(POLL),
            found => return found,
        }
    }
}
