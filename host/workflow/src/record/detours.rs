//! Leaving out what did not serve: failed steps, looks at the page, overwritten fields, and excursions.
//!
//! Only what is known to have left no mark is taken for an excursion. When in doubt, a step stays.

use civetta_core::parse_address;
use civetta_session::{BY_HAND, Step};
use url::{Position, Url};

use super::locators_of;
use crate::matching::get;

const LOOKS: [&str; 4] = ["observe", "screenshot", "read_console", "read_network"];

pub fn name_of(step: &Step) -> &str {
    step.action["type"].as_str().unwrap_or_default()
}

/// Whether its result is what its caller wanted.
pub fn gives_data(step: &Step) -> bool {
    let name = name_of(step);
    matches!(name, "scrape" | "evaluate_js" | "email_read" | "sms_read") || name.contains("__")
}

/// Whether all it does is set a field.
pub fn is_entry(step: &Step) -> bool {
    matches!(name_of(step), "fill" | "fallback_fill" | "check" | "select_dropdown_option")
        && step.action["press_enter"] != true
}

pub fn direct_route(history: &[Step]) -> Vec<Step> {
    let mut route: Vec<Step> = Vec::new();
    for step in history.iter().filter(|step| step.depth == 0) {
        let mut step = step.clone();
        if LOOKS.contains(&name_of(&step)) || name_of(&step) == BY_HAND || step.result.is_err() {
            if let Some(last) = route.last_mut().filter(|_| step.result.is_ok()) {
                last.trace.appeared = last.trace.appeared.take().or(step.trace.appeared.take());
            }
            continue;
        }
        let harmless = route.iter().rposition(|earlier| !is_harmless(earlier)).map_or(0, |last| last + 1);
        if is_harmless(&step) && has_moved(&step) {
            let departure =
                route[harmless..].iter().position(|earlier| has_moved(earlier) && earlier.trace.from == step.url);
            if let Some(departure) = departure {
                route.truncate(harmless + departure);
                continue;
            }
        }
        if name_of(&step) == "go_back"
            && route.last().is_some_and(|last| last.url == step.url && step.trace.from != step.url)
        {
            // It only undid a failed step.
            continue;
        }
        if name_of(&step) == "goto" {
            while route.pop_if(|last| is_harmless(last) && !last.trace.set_cookie && is_plain_visit(last)).is_some() {}
        }
        if is_entry(&step) && step.action["clear_before_fill"] != false {
            let entries = route
                .iter()
                .rposition(|earlier| !is_entry(earlier) || earlier.trace.submitted || has_moved(earlier))
                .map_or(0, |last| last + 1);
            let path = |step| {
                locators_of(step, "")
                    .map(|locators| (get(locators, "frame").to_owned(), get(locators, "path").to_owned()))
            };
            if let Some(earlier) =
                route[entries..].iter().position(|earlier| path(earlier).is_some() && path(earlier) == path(&step))
            {
                route.remove(entries + earlier);
            }
        }
        route.push(step);
    }
    route
}

fn has_moved(step: &Step) -> bool {
    step.url != step.trace.from
}

/// Whether it changed nothing that outlasts its page.
fn is_harmless(step: &Step) -> bool {
    let landed = Url::parse(&step.url).ok();
    let local = landed.as_ref().map_or("", |url| &url[Position::BeforePath..]);
    let went_by_link = locators_of(step, "").is_some_and(|link| [local, &step.url].contains(&get(link, "href")));
    let searched = locators_of(step, "").is_some_and(|field| {
        landed.as_ref().is_some_and(|url| url.query().is_some() && url.path() == get(field, "form"))
    });
    let opened_tab = step.result.as_ref().is_ok_and(|outcome| outcome.events.iter().any(|event| event.contains("tab")));
    !step.trace.submitted
        && !opened_tab
        && match name_of(step) {
            // A redirect is how a server answers a link that does something.
            "goto" => step.action["url"].as_str().and_then(|url| parse_address(url).ok()) == landed,
            "click" => went_by_link || searched,
            "go_back" | "go_forward" | "hover" | "wait" | "wait_for" => true,
            "scroll_up" | "scroll_down" | "scroll_left" | "scroll_right" => true,
            _ => is_entry(step) || searched,
        }
}

/// An address with a query may carry a token, for the page's script to keep.
fn is_plain_visit(step: &Step) -> bool {
    !is_entry(step) && !step.url.contains(['?', '#'])
}
