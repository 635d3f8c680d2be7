//! From IDs and selectors to elements, and from elements to facts.

use civetta_browser::selector::Selector;
use civetta_browser::{Element, Facts};
use civetta_core::{Error, ErrorCode, Result, origin_of};
use civetta_perception::Id;

use crate::{Access, ElementInfo, Page};

const OBSERVE_AGAIN: &str = "observe the page for its current IDs";

impl Page {
    /// The elements that match a selector now, hidden ones too, inside the element with the ID `within` if given.
    pub async fn query(&self, selector: &str, within: Option<&str>) -> Result<Vec<ElementInfo>> {
        let selector = &Selector::parse(selector)?;
        self.read(|tab| async move {
            let within = match within {
                Some(id) => Some(self.element_with_id(id, Access::Read).await?),
                None => None,
            };
            self.describe(&tab.locate(selector, within.as_ref(), &self.policy).await?).await
        })
        .await
    }

    /// The element with this ID.
    pub async fn element(&self, id: &str) -> Result<ElementInfo> {
        let element = self.element_with_id(id, Access::Read).await?;
        match element.facts().await {
            Err(error) if is_gone(&error) => {
                let element = self.rebind(id, &element, Access::Read).await?;
                Ok(self.info(&element, element.facts().await?))
            }
            facts => Ok(self.info(&element, facts?)),
        }
    }

    pub(crate) async fn describe(&self, elements: &[Element]) -> Result<Vec<ElementInfo>> {
        let facts = Element::facts_of(elements).await?;
        Ok(elements.iter().zip(facts).map(|(element, facts)| self.info(element, facts)).collect())
    }

    /// What the ID was last known to mean. The element may have left its document since.
    pub(crate) async fn element_with_id(&self, typed: &str, access: Access) -> Result<Element> {
        let unknown =
            || Error::new(ErrorCode::UnknownId, format!("no element has the ID `{typed:.40}`")).hint(OBSERVE_AGAIN);
        let id = Id::parse(typed).ok_or_else(unknown)?;
        let (key, was_given) = {
            let ids = self.session.0.ids.lock();
            (ids.key(id), ids.was_given(id))
        };
        if !was_given {
            return Err(unknown());
        }
        let context = self.session.context().await?;
        let stale = |why: &str| Error::new(ErrorCode::StaleId, format!("{id} {why}"));
        let element = key.and_then(|key| Some(context.document(key.document)?.element(key.element)));
        let element = element.ok_or_else(|| stale("was on a page that has since been left").hint(OBSERVE_AGAIN))?;
        if !context.tab().await?.shows(element.document()) {
            return Err(stale("is in another tab").hint("use switch_tab first"));
        }
        self.policy.permit(access, element.document().origin()).await?;
        Ok(element)
    }

    /// The element that was rendered in the place of `gone`, or why there is none.
    pub(crate) async fn rebind(&self, id: &str, gone: &Element, access: Access) -> Result<Element> {
        let name = self.name_of(id);
        let view = self.view().await.ok();
        let element = self.element_with_id(id, access).await?;
        if element.key() != gone.key() {
            return Ok(element);
        }
        let namesakes = view.iter().flat_map(|view| view.listed()).filter(|listed| Some(&listed.name) == name.as_ref());
        let hint = match namesakes.collect::<Vec<_>>().as_slice() {
            [one] => format!("{} has the same name but may be for something else: observe the page to check", one.id),
            _ => OBSERVE_AGAIN.to_owned(),
        };
        Err(Error::new(ErrorCode::StaleId, format!("{} is no longer on the page", self.mention(id))).hint(hint))
    }

    /// An ID with the name that the caller last saw beside it.
    pub(crate) fn mention(&self, id: &str) -> String {
        match self.name_of(id).filter(|name| !name.is_empty()) {
            Some(name) => format!("{id} \"{name:.60}\""),
            None => id.to_owned(),
        }
    }

    fn name_of(&self, id: &str) -> Option<String> {
        let id = Id::parse(id)?;
        self.last_view()?.listed().find(|listed| listed.id == id).map(|listed| listed.name.clone())
    }

    fn info(&self, element: &Element, facts: Facts) -> ElementInfo {
        let Facts { tag, role, name, text, value, attributes, visible, disabled, checked, .. } = facts;
        let input_type = attributes.get("type").filter(|_| tag == "input").map(String::as_str);
        let id = self.session.0.ids.lock().of(element.key(), Id::letter_for(&role, input_type)).to_string();
        let origin = origin_of(element.document().origin());
        self.session.scrubbed(ElementInfo {
            id,
            tag,
            role,
            name,
            text,
            value,
            attributes,
            visible,
            disabled,
            checked,
            origin,
        })
    }
}

/// Whether an element, or its whole document, has left the page.
pub(crate) fn is_gone(error: &Error) -> bool {
    matches!(error.code, ErrorCode::StaleId | ErrorCode::PageGone)
}
