//! Pages that do not stop.

use std::convert::Infallible;

use axum::body::{Body, Bytes};
use axum::extract::Path;
use axum::routing::get;

use super::*;

#[test]
fn a_page_that_loops_or_opens_dialogs_without_end_can_always_be_left() {
    let bench = Bench::new();
    let served = bench.serve();
    let (api, host) = (api(&served), served.process());
    let other = bench.session(&api);
    let (renderers, descriptors) = (host.renderers().len(), bench.descriptors(host).len());
    let leave = json!({"type": "goto", "url": bench.site.url("/"), "timeout": 500});
    let cases = [
        ("setInterval(() => { for (;;); })", json!({"type": "hover", "selector": "p", "timeout": 1})),
        ("onbeforeunload = () => { for (;;); }", leave),
        ("setTimeout(() => { for (;;) alert(1) })", json!({"type": "hover", "selector": "p", "timeout": 1})),
    ];
    let sessions = cases.each_ref().map(|(script, _)| {
        let session = api.start(json!({}));
        bench.open(&api, &session, &format!("<p>Text<script>const begin = () => {{ {script} }}</script>"));
        session
    });
    std::thread::scope(|scope| {
        for (session, (script, action)) in sessions.iter().zip(cases) {
            let (api, bench) = (&api, &bench);
            scope.spawn(move || {
                // The page begins once it has answered.
                let mut result =
                    api.execute(session, json!({"type": "evaluate_js", "code": "begin()", "timeout": 1000}));
                if !result["message"].as_str().unwrap().contains("its tab was closed") {
                    result = api.execute(session, action);
                }
                assert_eq!(result["error"]["code"], "timeout", "{script}: {result}");
                bench.still_works(api, session);
                api.delete(&format!("{session}/stop")).json();
            });
        }
        assert_has(&observe(&api, &other), "# Fine");
    });
    eventually(|| host.renderers().len() <= renderers + 1 && bench.descriptors(host).len() <= descriptors);
}

#[test]
#[ignore = "slow"]
fn a_page_that_loops_while_it_is_read_is_stopped() {
    let bench = Bench::new();
    let served = bench.serve();
    let api = api(&served);
    let session = bench.session(&api);
    let code = "fetch('/?delay=3000').then(() => { navigator.sendBeacon('/looping'); for (;;); }), 1";
    api.execute(&session, json!({"type": "evaluate_js", "code": code, "timeout": 2000}));
    eventually(|| bench.site.requests().iter().any(|request| request.path == "/looping"));
    assert_has(&api.post(&format!("{session}/page/observe"), json!({})).refusal(424), "did not answer within 30 s");
    assert_has(&observe(&api, &session), "# Fine");
}

fn opens_tabs_without_end(arguments: &[&str], most: usize) -> String {
    let bench = Bench::new();
    let served = bench.workspace.serve(arguments);
    let (api, host) = (api(&served), served.process());
    let (other, session) = (bench.session(&api), api.start(json!({})));
    let (renderers, descriptors) = (host.renderers().len(), bench.descriptors(host).len());
    bench.open(&api, &session, "<button onclick='setInterval(() => window.open(), 20)'>Go</button>");
    let mut said = api.execute(&session, click("button"))["message"].to_string();
    let tabs = || api.get(&format!("{session}/debug")).json()["tabs"].as_array().unwrap().len();
    eventually(|| tabs() >= most);
    said += &api.execute(&session, json!({"type": "wait", "time_ms": 1000}))["message"].to_string();
    assert_eq!(tabs(), most);
    assert_has(&observe(&api, &other), "# Fine");
    assert_eq!(api.execute(&session, json!({"type": "switch_tab", "tab_index": 0}))["success"], true);
    bench.still_works(&api, &session);
    api.delete(&format!("{session}/stop")).json();
    eventually(|| host.renderers().len() <= renderers && bench.descriptors(host).len() <= descriptors);
    said
}

#[test]
fn a_click_opens_only_one_of_endless_tabs() {
    assert_has(&opens_tabs_without_end(&["--no-recording"], 2), "a new tab opened");
}

#[test]
#[ignore = "slow"]
fn without_the_popup_blocker_endless_tabs_stop_at_the_limit() {
    opens_tabs_without_end(&["--no-recording", "--browser-arg=--disable-popup-blocking"], 50);
}

/// `/file/endless/TYPE` goes on far past the limit, and `/file/huge/TYPE` begins a file of 3 GiB.
fn files() -> axum::Router {
    static PIECE: [u8; 1 << 20] = [0; 1 << 20];
    let file = async |Path((size, kind)): Path<(String, String)>| {
        use futures::StreamExt;
        let pieces = futures::stream::repeat(Ok::<_, Infallible>(Bytes::from_static(&PIECE)));
        let response = axum::http::Response::builder().header("content-type", kind);
        match size.as_str() {
            "endless" => response.body(Body::from_stream(pieces.take(4 << 10))),
            _ => response
                .header("content-length", 3u64 << 30)
                .body(Body::from_stream(pieces.take(4).chain(futures::stream::pending()))),
        }
        .unwrap()
    };
    axum::Router::new().route("/file/{size}/{*kind}", get(file))
}

fn is_too_large(paths: &[&str]) {
    let bench = Bench::with(files());
    let served = bench.serve();
    let api = api(&served);
    let session = api.start(json!({}));
    for path in paths {
        bench.open(&api, &session, &format!("<a href=/file/{path}>File</a>"));
        let message = failure(&api, &session, json!({"type": "download_file", "selector": "a", "timeout": 100_000}));
        assert_has(&message, "larger than the limit of 2 GiB");
    }
    bench.still_works(&api, &session);
    assert_eq!(api.get(&format!("{session}/files")).json()["total"], 0);
    let sizes = || walkdir::WalkDir::new(&bench.temporary).into_iter().flatten().flat_map(|file| file.metadata());
    eventually(|| sizes().map(|file| file.len()).sum::<u64>() < 1 << 30);
}

#[test]
fn a_download_that_says_it_is_huge_is_refused_at_once() {
    is_too_large(&["huge/application/zip", "huge/video/webm"]);
}

#[test]
#[ignore = "slow"]
fn a_download_without_end_is_broken_off_at_the_limit() {
    is_too_large(&["endless/application/zip"]);
}

#[test]
fn a_film_that_the_browser_shows_is_downloaded_whole() {
    let bench = Bench::new();
    bench.site.add_raw("/film.webm", &[("content-type", "video/webm")], &[7; 5000]);
    let served = bench.serve();
    let api = api(&served);
    let session = api.start(json!({}));
    bench.open(&api, &session, "<a href=/film.webm>Film</a>");
    let result = api.execute(&session, json!({"type": "download_file", "selector": "a"}));
    assert_has(result["message"].as_str().unwrap(), "film.webm (5000 bytes)");
    assert_has(&observe(&api, &session), " Film");
}
