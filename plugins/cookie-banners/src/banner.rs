//! Finds banners by working outwards from buttons that could belong to one.

use civetta_sdk::prelude::*;

use crate::words::{Meaning, meaning, speaks_of_cookies};

const BUTTONS: &str = "button, a, input[type=button], input[type=submit], [role=button]";
const SWITCHES: &str = "input[type=checkbox], [role=switch], [role=checkbox]";
const SURE_MARKS: &[&str] = &["cookie", "onetrust", "didomi"];
/// These also mark other requests for consent, such as an OAuth screen.
const LIKELY_MARKS: &[&str] = &["dialog", "consent", "gdpr", "cmp"];
const FARTHEST_ANCESTOR: usize = 8;
/// With only one sign of being a banner, its marks or its words, something has to be this short to pass for one.
const LONGEST_UNMARKED: usize = 1200;

pub struct Banner {
    container: Element,
    buttons: Vec<(Meaning, Element)>,
}

impl Banner {
    /// The visible banners, with those that can be refused at once last.
    pub fn all(page: &Page) -> Result<Vec<Self>> {
        let mut banners: Vec<Self> = Vec::new();
        for (meaning, button) in meaningful(page.locate(BUTTONS).all()?) {
            // "Cookie settings" is in many footers, so alone it is no sign of a banner.
            let is_known = banners.iter().flat_map(|banner| &banner.buttons).any(|(_, known)| known.id == button.id);
            if meaning != Meaning::Settings && !is_known {
                banners.extend(Self::around(button)?);
            }
        }
        banners.sort_by_key(|banner| banner.button(Meaning::Refuse).is_some());
        Ok(banners)
    }

    pub fn button(&self, wanted: Meaning) -> Option<&Element> {
        self.buttons.iter().find(|(meaning, _)| *meaning == wanted).map(|(_, button)| button)
    }

    pub fn names(&self) -> String {
        self.buttons.iter().map(|(_, button)| format!("`{}`", button.name)).collect::<Vec<_>>().join(", ")
    }

    /// Fails if a switch stays on, since saving would then give consent.
    pub fn switch_everything_off(&self) -> Result<()> {
        let is_on = |switch: &Element| switch.checked == Some(true) && !switch.disabled;
        // One switch may turn others off, so each is looked at afresh.
        for _ in 0..=self.container.query(SWITCHES)?.len() {
            let Some(switch) = self.container.query(SWITCHES)?.into_iter().find(is_on) else { return Ok(()) };
            switch
                .check(false)
                .map_err(|error| error.context(format!("nothing was saved, as `{}` stays on", switch.name)))?;
        }
        Err(Error::new("nothing was saved, as the banner's switches turn themselves on again"))
    }

    fn around(mut inner: Element) -> Result<Option<Self>> {
        for _ in 0..FARTHEST_ANCESTOR {
            let Some(container) = inner.query("xpath=..")?.pop() else { break };
            if !container.query("main, [role=main]")?.is_empty() || matches!(container.tag.as_str(), "main" | "html") {
                break;
            }
            let controls = container.query(BUTTONS)?;
            // A link to the cookie policy is not talk of cookies.
            let prose =
                controls.iter().fold(container.text.clone(), |text, control| text.replacen(&control.text, "", 1));
            let buttons = meaningful(controls);
            let is_short_choice = buttons.len() > 1 && prose.len() < LONGEST_UNMARKED;
            let is_sure = is_marked(&container, SURE_MARKS);
            if is_short_choice && (is_sure || prose.to_lowercase().contains("cookies"))
                || (is_sure || is_marked(&container, LIKELY_MARKS)) && speaks_of_cookies(&prose)
            {
                return Ok(Some(Self { container, buttons }));
            }
            inner = container;
        }
        Ok(None)
    }
}

fn meaningful(controls: Vec<Element>) -> Vec<(Meaning, Element)> {
    let usable = controls.into_iter().filter(|control| control.visible && !control.disabled);
    usable.filter_map(|control| Some((meaning(&control)?, control))).collect()
}

fn is_marked(container: &Element, marks: &[&str]) -> bool {
    let own = ["id", "class", "aria-label", "role"].map(|name| container.attribute(name).unwrap_or_default());
    let own = format!("{} {}", container.tag, own.join(" ")).to_lowercase();
    container.tag != "body" && marks.iter().any(|mark| own.contains(mark))
}
