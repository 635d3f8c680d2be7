use civetta_session::{ElementInfo, Page};
use serde_json::Value;

/// The element that an action names, if the page has it.
pub async fn target(page: &Page, action: &Value) -> Option<ElementInfo> {
    match action["selector"].as_str().filter(|selector| !selector.is_empty()) {
        Some(selector) => page.query(selector, None).await.ok()?.into_iter().min_by_key(|element| !element.visible),
        None => page.element(action["id"].as_str()?).await.ok(),
    }
}
