//! The console, used in a real browser. That browser is another Civetta's, driven over MCP.

mod links;
mod live;
mod managing;
mod sketches;
mod tasks;

use std::time::Duration;

use civetta_test_support::{Api, Mcp, Served, Site, Workspace, within};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);
/// Text that would run, or load a picture, if it were ever taken for markup.
const MARKUP: &str = "<img src=/x onerror=alert(1)>";

/// Someone at a browser.
struct Person {
    browser: Mcp,
    workspace: Workspace,
}

impl Person {
    fn at(url: &str) -> Self {
        let workspace = crate::workspace();
        let mut browser = workspace.mcp(&[]);
        browser.goto(url);
        Self { browser, workspace }
    }

    /// `place` is what follows the `#`.
    fn logged_in(served: &Served, place: &str) -> Self {
        let mut person = Self::at(&format!("{}/#{place}", served.url));
        person.log_in(Served::KEY);
        person.sees("Version");
        person
    }

    fn log_in(&mut self, key: &str) {
        self.fills("API key", key);
        self.presses("Enter");
    }

    #[track_caller]
    fn does(&mut self, mut action: Value) -> String {
        if action["selector"].is_string() || action["type"] == "wait_for" {
            action["timeout"] = json!(PATIENCE.as_millis() / 2);
        }
        match self.browser.call("execute", json!({"action": action, "observe": false})) {
            Ok(result) => result,
            Err(error) => panic!("{action}: {error}\n{}", self.browser.observe()),
        }
    }

    #[track_caller]
    fn clicks(&mut self, role: &str, name: &str) {
        self.does(json!({"type": "click", "selector": format!("internal:role={role}[name={name:?}s]")}));
    }

    /// Clicks the main button of the dialog that is open.
    #[track_caller]
    fn confirms(&mut self) {
        self.does(json!({"type": "click", "selector": "dialog .primary"}));
    }

    #[track_caller]
    fn fills(&mut self, label: &str, value: &str) {
        self.does(json!({"type": "fill", "selector": format!("internal:label={label:?}s"), "value": value}));
    }

    #[track_caller]
    fn presses(&mut self, key: &str) {
        self.does(json!({"type": "press_key", "key": key}));
    }

    #[track_caller]
    fn sees(&mut self, text: &str) {
        self.does(json!({"type": "wait_for", "text": text}));
    }

    #[track_caller]
    fn finds(&mut self, selector: &str) {
        self.does(json!({"type": "wait_for", "selector": format!("{selector} >> nth=0")}));
    }

    /// The value of an expression.
    #[track_caller]
    fn reads(&mut self, expression: &str) -> Value {
        let code = format!("async () => `=${{JSON.stringify(await ({expression}))}}`");
        let result = self.does(json!({"type": "evaluate_js", "code": code}));
        serde_json::from_str(result.lines().find_map(|line| line.strip_prefix('=')).expect(&result)).unwrap()
    }

    #[track_caller]
    fn waits_until(&mut self, condition: &str) {
        within(120, || self.reads(condition) == true);
    }

    /// Waits until the live picture's corner is mostly of one colour: 0 red, 1 green, 2 blue.
    #[track_caller]
    fn sees_colour(&mut self, channel: usize) {
        let pixel = "document.querySelector('canvas')?.getContext('2d').getImageData(1200, 700, 1, 1).data ?? []";
        self.waits_until(&format!("[0, 1, 2].every((at) => (({pixel})[at] > 128) === (at === {channel}))"));
    }

    /// Clicks the live picture, at a point of the session's own viewport.
    fn clicks_page(&mut self, x: f64, y: f64) {
        let area = self.reads("document.querySelector('canvas').getBoundingClientRect()");
        let [left, top, width] = ["left", "top", "width"].map(|name| area[name].as_f64().unwrap());
        self.does(json!({"type": "click_at", "x": left + x * width / 1280.0, "y": top + y * width / 1280.0}));
    }

    /// The HTML file that the Replay tab saves.
    fn saves_report(&mut self) -> String {
        let saved = self.does(json!({"type": "download_file", "selector": "text=Save as HTML"}));
        let file =
            saved.split_whitespace().find(|word| word.starts_with('/') && word.ends_with(".html")).expect(&saved);
        std::fs::read_to_string(file).unwrap()
    }

    fn takes_over(&mut self) {
        self.clicks("button", "Take over");
        self.sees("You have the page");
    }
}

/// A red form, with each control 50 pixels below the last, that leads to a blue page.
fn site() -> Site {
    let form = "<title>Desk</title><style>body { margin: 0; background: red } form { margin: 0 } form > * { display: block; height: 50px; \
        width: 300px; box-sizing: border-box }</style><form action=/sent method=post>\
        <input name=name aria-label=Name><input name=word type=password aria-label=Password>\
        <button type=button onclick='word.type = `text`'>Reveal</button><button>Send</button></form>\
        <select aria-label=Size style='height: 50px; width: 300px'><option>Small<option>Large</select>";
    let sent =
        format!("<title>Sent</title><body style='background: blue'><h1>Thanks {}</h1>", MARKUP.replace('<', "&lt;"));
    Site::new(&[("/", form), ("/sent", &sent)])
}

fn posted(site: &Site) -> Vec<String> {
    let posts = site.requests().into_iter().filter(|request| request.method == "POST");
    posts.map(|request| String::from_utf8(request.body).unwrap()).collect()
}

/// A session that is on the site's form, and its viewer link.
fn open_session(api: &Api, site: &Site) -> (String, String) {
    let session = api.start(json!({"idle_timeout_minutes": 10}));
    api.goto(&session, &site.url("/"));
    let link = api.get(&session).json()["viewer_url"].as_str().unwrap().to_owned();
    (session, link)
}
