//! The JavaScript in `page/`, ready to be evaluated.
//!
//! The files are modules so that they can be linted and type-checked. Here they are joined into one scope, so that
//! building Civetta needs no JavaScript tools. Their top-level names must therefore be unique.

use std::sync::LazyLock;

macro_rules! modules {
    ($($name:literal),*) => { [$(include_str!(concat!("page/", $name, ".js"))),*] };
}

/// The event by which the two worlds talk. No page can guess it.
static TIMER_CHANNEL: LazyLock<String> = LazyLock::new(|| uuid::Uuid::new_v4().simple().to_string());

/// Evaluates to the object that `page/api.js` describes.
pub(crate) fn library() -> &'static str {
    static SOURCE: LazyLock<String> = LazyLock::new(|| {
        let modules = modules![
            "dom",
            "rows",
            "markup",
            "sheet-selectors",
            "sheets",
            "distinctions",
            "kinds",
            "census",
            "legibility",
            "disguises",
            "reveals",
            "visibility",
            "style-rules",
            "names",
            "controls",
            "images",
            "entries",
            "operables",
            "covers",
            "lazy-frames",
            "collect",
            "settle",
            "aim",
            "fields",
            "scrolling",
            "marks",
            "locators",
            "selector-tree",
            "selector-css",
            "selector-xpath",
            "selectors",
            "captchas",
            "secrecy",
            "vigil",
            "api"
        ];
        bundle(&modules, "createApi")
    });
    &SOURCE
}

pub(crate) fn timer_watcher() -> &'static str {
    static SOURCE: LazyLock<String> = LazyLock::new(|| bundle(&modules!["timers"], "watchTimers"));
    &SOURCE
}

pub(crate) fn storage() -> String {
    bundle(&modules!["storage"], "createStorageApi")
}

pub(crate) fn worker_identity() -> String {
    bundle(&modules!["worker-identity"], "createWorkerIdentity")
}

pub(crate) fn captcha_caller() -> String {
    bundle(&modules!["captcha-caller"], "createCaptchaCaller")
}

fn bundle(modules: &[&str], entry: &str) -> String {
    let mut source = String::from("(() => {\"use strict\";\n");
    let mut lines = modules.iter().flat_map(|module| module.lines());
    while let Some(line) = lines.next() {
        if line.starts_with("import ") {
            std::iter::once(line).chain(&mut lines).find(|line| line.ends_with(';'));
            continue;
        }
        let code = line.strip_prefix("export ").unwrap_or(line).trim_start();
        let is_comment =
            code.starts_with("//") || line.trim_start().starts_with("* ") || matches!(code, "/**" | "*/" | "*");
        if !is_comment && !code.is_empty() {
            source.extend([code, "\n"]);
        }
    }
    format!("{source}return {entry}(\"{}\");}})()", *TIMER_CHANNEL)
}
