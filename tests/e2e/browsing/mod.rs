//! Seeing and acting on pages, through `civetta mcp` and the one-shot commands.

mod command;
mod fields;
mod files;
mod frames;
mod ids;
#[cfg(target_os = "linux")]
mod launching;
mod limits;
mod naming;
mod navigation;
mod pointer;
mod reading;
mod seeing;
mod shell;
mod styles;
mod tools;
mod waiting;

use civetta_test_support::{Mcp, Site, Workspace, id_of};
use serde_json::{Value, json};

/// A client with a site to visit. Pages say what reached them by calling `say`, which writes in the title.
struct Visit {
    mcp: Mcp,
    site: Site,
    workspace: Workspace,
    pages: usize,
}

const SAY: &str =
    "<script>const say = (...words) => { document.title = `${document.title} ${words.join(' ')}` }</script>";

impl Visit {
    fn new() -> Self {
        Self::with(Site::new(&[]), &[])
    }

    fn with(site: Site, arguments: &[&str]) -> Self {
        let workspace = crate::workspace();
        Self { mcp: workspace.mcp(arguments), site, workspace, pages: 0 }
    }

    /// Opens a page with this body, and returns its observation without the first line.
    #[track_caller]
    fn open(&mut self, body: &str) -> String {
        self.pages += 1;
        let path = format!("/page{}", self.pages);
        self.site.add(&path, &format!("<!doctype html><meta charset=utf-8>{SAY}<body>{body}"));
        self.mcp.goto(&self.site.url(&path));
        self.see()
    }

    #[track_caller]
    fn see(&mut self) -> String {
        self.mcp.observe().split_once('\n').unwrap().1.to_owned()
    }

    /// What the page has said so far.
    #[track_caller]
    fn said(&mut self) -> String {
        self.value("document.title")
    }

    #[track_caller]
    fn value(&mut self, code: &str) -> String {
        let action = json!({"type": "evaluate_js", "code": code});
        let result = self.mcp.call("execute", json!({"action": action, "observe": false})).unwrap();
        result.split_once('\n').map_or("", |(_, value)| value).to_owned()
    }

    /// Acts on the element that the observation calls `name`.
    #[track_caller]
    fn on(&mut self, kind: &str, name: &str, mut action: Value) -> Result<String, String> {
        action["id"] = id_of(&self.mcp.observe(), name).into();
        self.act(kind, action)
    }

    fn act(&mut self, kind: &str, mut action: Value) -> Result<String, String> {
        action["type"] = kind.into();
        self.mcp.execute(action)
    }

    #[track_caller]
    fn click(&mut self, name: &str) -> String {
        self.on("click", name, json!({})).unwrap()
    }

    #[track_caller]
    fn fill(&mut self, name: &str, value: &str) -> Result<String, String> {
        self.on("fill", name, json!({"value": value}))
    }
}

#[track_caller]
fn has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

#[track_caller]
fn lacks(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    parts.iter().for_each(|part| assert!(!text.contains(part), "{part:?} is in:\n{text}"));
}
