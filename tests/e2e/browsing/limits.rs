use civetta_test_support::Site;
use serde_json::json;

use super::{Visit, has};

#[test]
fn local_addresses_need_the_operators_leave() {
    let mut visit = Visit::new();
    let file = format!("file://{}", visit.workspace.write("note.txt", "on disk").display());
    for url in [&file, &format!("view-source:{file}"), "chrome://version", "about:version", "javascript:alert(1)"] {
        has(visit.act("goto", json!({"url": url})).unwrap_err(), &["origin-denied"]);
        has(visit.act("goto_new_tab", json!({"url": url})).unwrap_err(), &["origin-denied"]);
    }
    has(visit.workspace.run(["observe", &file, "--allow-local-urls"]).success(), &["on disk"]);
    let mut scriptless = visit.workspace.mcp(&["--no-script"]);
    has(scriptless.execute(json!({"type": "evaluate_js", "code": "1"})).unwrap_err(), &["permission-denied"]);
}

#[test]
fn a_limit_to_sites_holds_for_redirects_frames_popups_and_subresources() {
    let site = Site::new(&[
        ("/frame", "Framed"),
        ("/worker.js", "fetch('{{OTHER}}/from-worker').finally(() => postMessage(1))"),
    ]);
    let allowed = site.url("");
    let mut visit = Visit::with(site, &["--only-site", &allowed]);
    let page = visit.open(
        r#"<iframe src=/frame></iframe><iframe src="{{OTHER}}/frame"></iframe><img src="{{OTHER}}/image"><img src="/redirect?to={{OTHER}}/image">
        <link rel=stylesheet href="{{OTHER}}/style"><script src="{{OTHER}}/script"></script>
        <a href="{{OTHER}}/link">Link</a> <a href="/redirect?to={{OTHER}}/hop">Redirect</a> <a href="{{OTHER}}/tab" target=_blank>Popup</a>
        <form action="{{OTHER}}/form" method=post><button>Form</button></form><script>
        navigator.sendBeacon('{{OTHER}}/beacon');
        var tried = Promise.allSettled([fetch('{{OTHER}}/fetch'), new Promise(done => new Worker('/worker.js').onmessage = done),
          new Promise(done => new WebSocket('{{OTHER}}/socket'.replace('http', 'ws')).onerror = done)])</script>"#,
    );
    assert_eq!(page.matches("Framed").count(), 1, "{page}");
    visit.value("tried");
    for name in ["Link", "Redirect", "Popup", "Form"] {
        has(visit.on("click", name, json!({})).unwrap_err(), &["origin-denied", "--only-site"]);
    }
    for url in [visit.site.other("/typed"), visit.site.url(&format!("/redirect?to={}", visit.site.other("/hop")))] {
        has(visit.act("goto", json!({"url": url})).unwrap_err(), &["origin-denied"]);
    }
    has(visit.see(), &["L1 Link"]);
    let strays: Vec<_> =
        visit.site.requests().into_iter().filter(|request| request.host.starts_with("localhost")).collect();
    assert!(strays.is_empty(), "{strays:?}");
}
