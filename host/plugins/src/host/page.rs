//! The page. Each function becomes one of the registry's own actions or readings, on a page that the warden guards.

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{ElementInfo, ObserveOptions, Outcome, Page, ScrapeOptions};
use serde_json::{Value, json};

use super::Reply;
use crate::rights::Kind;
use crate::runtime::Call;
use crate::runtime::bindings::page::{self, Cookie, Element, Target};

impl Call {
    fn lend(&mut self, operation: &'static str) -> Reply<Page> {
        self.warden.begin(operation);
        let refusal = || Error::new(ErrorCode::PermissionDenied, "this call was lent no page");
        let page = self.page.clone().ok_or_else(refusal);
        self.answer("page", operation, page)
    }

    /// The warden has recorded its own refusals. Other errors quote the page, so only a reader gets their words.
    fn settle<T>(&mut self, page: &Page, result: Result<T>) -> Reply<T> {
        result.map_err(|error| {
            let is_denial = matches!(error.code, ErrorCode::OriginDenied | ErrorCode::PermissionDenied);
            let shown = match error.code {
                _ if self.warden.may_quote(&page.url()) => error.message.clone(),
                _ if is_denial => "the plugin's grant does not allow that on this page".to_owned(),
                code => format!("the page operation failed ({code})"),
            };
            self.hand_over(shown, error)
        })
    }

    async fn execute(&mut self, name: &'static str, mut action: Value) -> Reply<Outcome> {
        let page = self.lend(name)?;
        action["type"] = name.into();
        let outcome = page.execute(action).await;
        self.settle(&page, outcome)
    }

    /// An outcome's words tell of the page, so the guest learns only that the action worked.
    async fn act(&mut self, name: &'static str, action: Value) -> Reply<()> {
        self.execute(name, action).await.map(drop)
    }

    async fn act_on(&mut self, name: &'static str, target: Target, mut action: Value) -> Reply<()> {
        match target {
            Target::Selector(selector) => action["selector"] = selector.into(),
            Target::Id(id) => action["id"] = id.into(),
        }
        self.act(name, action).await
    }
}

impl page::Host for Call {
    async fn url(&mut self) -> Reply<String> {
        let page = self.lend("url")?;
        let url = page.url();
        self.settle(&page, self.warden.touch(Kind::Read, &url).map(|()| url.into()))
    }

    async fn html(&mut self) -> Reply<String> {
        let page = self.lend("html")?;
        let html = page.html().await;
        self.settle(&page, html)
    }

    async fn observe(&mut self) -> Reply<String> {
        let page = self.lend("observe")?;
        let observation = page.observe(&ObserveOptions { max_tokens: Some(0), ..ObserveOptions::default() }).await;
        Ok(self.settle(&page, observation)?.text)
    }

    async fn markdown(&mut self, selector: Option<String>, links: bool, images: bool) -> Reply<String> {
        let page = self.lend("markdown")?;
        let scraper = Some("builtin".to_owned());
        let options =
            ScrapeOptions { scraper, selector, scrape_links: links, scrape_images: images, ..ScrapeOptions::default() };
        let scrape = page.scrape(&options).await;
        Ok(self.settle(&page, scrape)?.markdown)
    }

    async fn query(&mut self, selector: String, within: Option<String>) -> Reply<Vec<Element>> {
        let page = self.lend("query")?;
        let found = page.query(&selector, within.as_deref()).await;
        Ok(self.settle(&page, found)?.into_iter().map(element).collect())
    }

    async fn wait_for(&mut self, selector: String, gone: bool, timeout_ms: u32) -> Reply<()> {
        let state = if gone { "hidden" } else { "visible" };
        self.act("wait_for", json!({"selector": selector, "state": state, "timeout": timeout_ms.max(1)})).await
    }

    async fn click(&mut self, target: Target) -> Reply<()> {
        self.act_on("click", target, json!({})).await
    }

    async fn hover(&mut self, target: Target) -> Reply<()> {
        self.act_on("hover", target, json!({})).await
    }

    async fn fill(&mut self, target: Target, value: String) -> Reply<()> {
        self.act_on("fill", target, json!({"value": value})).await
    }

    async fn check(&mut self, target: Target, checked: bool) -> Reply<()> {
        self.act_on("check", target, json!({"value": checked})).await
    }

    async fn select(&mut self, target: Target, choice: String) -> Reply<()> {
        self.act_on("select_dropdown_option", target, json!({"value": choice})).await
    }

    async fn press_key(&mut self, key: String) -> Reply<()> {
        self.act("press_key", json!({"key": key})).await
    }

    async fn scroll(&mut self, pixels: i32) -> Reply<()> {
        self.act(if pixels < 0 { "scroll_up" } else { "scroll_down" }, json!({"amount": pixels.unsigned_abs()})).await
    }

    async fn goto(&mut self, url: String) -> Reply<()> {
        self.act("goto", json!({"url": url})).await
    }

    async fn open_tab(&mut self, url: String) -> Reply<()> {
        self.act("goto_new_tab", json!({"url": url})).await
    }

    async fn switch_tab(&mut self, index: i32) -> Reply<()> {
        self.act("switch_tab", json!({"tab_index": index})).await
    }

    async fn go_back(&mut self) -> Reply<()> {
        self.act("go_back", json!({})).await
    }

    async fn go_forward(&mut self) -> Reply<()> {
        self.act("go_forward", json!({})).await
    }

    async fn reload(&mut self) -> Reply<()> {
        self.act("reload", json!({})).await
    }

    async fn close_tab(&mut self) -> Reply<()> {
        self.act("close_tab", json!({})).await
    }

    async fn evaluate(&mut self, code: String) -> Reply<String> {
        Ok(match self.execute("evaluate_js", json!({"code": code})).await?.data.unwrap_or_default() {
            Value::String(text) => text,
            value => value.to_string(),
        })
    }

    async fn cookies(&mut self) -> Reply<Vec<Cookie>> {
        let page = self.lend("cookies")?;
        let url = page.url();
        self.settle(&page, self.warden.touch(Kind::Cookies, &url))?;
        let cookies = page.cookies_for(&url).await;
        Ok(self.settle(&page, cookies)?.into_iter().map(|(name, value)| Cookie { name, value }).collect())
    }

    async fn upload(&mut self, target: Target, file: String) -> Reply<()> {
        self.act_on("upload_file", target, json!({"file_path": file})).await
    }

    async fn download(&mut self, target: Target) -> Reply<()> {
        self.act_on("download_file", target, json!({})).await
    }
}

fn element(info: ElementInfo) -> Element {
    let ElementInfo { id, tag, role, name, text, value, attributes, visible, disabled, checked, origin, .. } = info;
    Element {
        id,
        tag,
        role,
        name,
        text,
        value,
        attributes: attributes.into_iter().collect(),
        visible,
        disabled,
        checked,
        origin,
    }
}
