use serde_json::json;

use super::{Visit, has, lacks};

#[test]
fn history_is_travelled() {
    let mut visit = Visit::new();
    visit.site.add("/second", "<a href=#part>Second</a><script>document.write(sessionStorage.loads = +(sessionStorage.loads ?? 0) + 1)</script>");
    visit.open("<a href='/redirect?to={{OTHER}}/second'>First</a>");
    has(visit.act("go_back", json!({})).unwrap_err(), &["no page to go back to"]);
    has(visit.click("First"), &[&format!("navigated to {}", visit.site.other("/second"))]);
    has(visit.click("Second"), &["/second#part"]);
    lacks(visit.act("go_back", json!({})).unwrap(), &["#part"]);
    has(visit.act("go_back", json!({})).unwrap(), &["First"]);
    has(visit.act("go_forward", json!({})).unwrap(), &["Second\n2"]);
    has(visit.act("reload", json!({})).unwrap(), &["Second\n3"]);
    has(visit.mcp.goto(&visit.site.url("/absent")), &["HTTP status 404"]);
}

#[test]
fn new_tabs_are_followed_and_can_be_left() {
    let mut visit = Visit::new();
    visit.site.add(
        "/popup",
        "<title>Popup</title><button onclick=\"opener?.postMessage('chosen', '*'); window.close()\">Choose</button>",
    );
    visit.open(
        r#"<a href="{{OTHER}}/popup?delay=200" target=_blank>Link</a><form action=/popup target=_blank><button>Form</button></form>
        <button onclick="window.open('/popup', 'w', 'width=300,height=300')">Window</button>
        <button onclick="const tab = window.open(); setTimeout(() => tab.location = '/popup', 200)">Later</button>
        <script>onmessage = event => say(event.data)</script>"#,
    );
    for opener in ["Link", "Form", "Later"] {
        has(visit.click(opener), &["a new tab opened", "1 \"Popup\" (current)", " Choose"]);
        has(visit.act("click", json!({"id": "L1"})).unwrap_err(), &["in another tab"]);
        has(visit.act("close_tab", json!({})).unwrap(), &["/page1\n(no change on the page)"]);
    }
    visit.click("Window");
    has(visit.click("Choose"), &["a tab closed", "chosen · "]);
    assert_eq!(visit.said(), "chosen");

    visit.act("goto_new_tab", json!({"url": visit.site.url("/popup")})).unwrap();
    has(visit.act("switch_tab", json!({"tab_index": 0})).unwrap(), &["L1 Link"]);
    has(visit.act("switch_tab", json!({"tab_index": -1})).unwrap(), &["Choose"]);
    has(visit.act("switch_tab", json!({"tab_index": 2})).unwrap_err(), &["from 0 to 1"]);
}

#[test]
fn a_load_that_fails_or_never_ends_is_an_error_and_the_session_goes_on() {
    let mut visit = Visit::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    visit.open(&format!("<a href='http://{closed}/'>Dead</a>"));
    has(visit.on("click", "Dead", json!({})).unwrap_err(), &["navigation-failed", "connection was refused"]);
    visit.site.add("/stuck", "<p>Begun</p><script src=/hang></script>");
    for path in ["/hang", "/stuck"] {
        has(visit.act("goto", json!({"url": visit.site.url(path), "timeout": 1500})).unwrap_err(), &["timeout", path]);
    }
    has(visit.see(), &["Begun"]);
    visit.site.add("/picture", "<p>Usable</p><img src=/hang>");
    has(visit.mcp.goto(&visit.site.url("/picture")), &["still loading", "Usable"]);
}

#[test]
fn an_abandoned_action_does_not_go_on_loading() {
    let (site, workspace) = (civetta_test_support::Site::new(&[("/later", "Later")]), crate::workspace());
    let mut options = civetta::HostOptions::new(civetta::Home::new(workspace.home()));
    options.browser.executable = Some(civetta_test_support::Workspace::browser());
    let was_asked = |path: &str| site.requests().iter().any(|request| request.path.starts_with(path));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let page = civetta::Host::start(options).await.unwrap().session().page().await.unwrap();
        let asked = async {
            while !was_asked("/redirect") {
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            result = page.execute(json!({"type": "goto", "url": site.url("/redirect?delay=2000&to=/later")})) => panic!("{result:?}"),
            () = asked => {}
        }
        page.execute(json!({"type": "wait", "time_ms": 3000})).await.unwrap();
    });
    assert!(!was_asked("/later"));
}
