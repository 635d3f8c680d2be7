//! The pictures of a session's steps, and the video of them.

use std::io::Cursor;

use civetta_test_support::script::{doing, fill};
use civetta_test_support::{Api, Reply, ScriptedModel, Served, Site};
use serde_json::{Value, json};
use zune_jpeg::JpegDecoder;

use crate::workspace;

/// A white page that takes the colour which is typed into it.
const PAINTED: &str = "<input aria-label=Colour oninput='document.documentElement.style.background = value'>";
const COLOURS: [&str; 6] = ["red", "lime", "blue", "yellow", "red", "blue"];

/// The step that the picture for a step follows, and whether it was hurried.
pub fn picture_of(api: &Api, session: &str, step: usize) -> (usize, bool) {
    let answer = api.until(&format!("{session}/steps/{step}/picture"), |answer| answer.status == 200);
    assert!(answer.body.starts_with(b"\xff\xd8"));
    let header = |name: &str| answer.headers[name].to_str().unwrap();
    (header("x-civetta-after-step").parse().unwrap(), header("x-civetta-hurried") == "true")
}

/// Checks that a session which opened `PAINTED`, and typed each of `COLOURS`, has a picture of just that for each step.
#[track_caller]
fn assert_each_colour_is_pictured(api: &Api, session: &str) {
    let colour_at = |step: usize| {
        assert_eq!(picture_of(api, session, step), (step, false));
        let jpeg = api.get(&format!("{session}/steps/{step}/picture")).body;
        let pixels = JpegDecoder::new(Cursor::new(&jpeg[..])).decode().unwrap();
        let middle_of_last_row = &pixels[pixels.len() - 3 * 640..];
        match [0, 1, 2].map(|channel| middle_of_last_row[channel] > 128) {
            [true, true, true] => "white",
            [true, false, false] => "red",
            [false, true, false] => "lime",
            [false, false, true] => "blue",
            [true, true, false] => "yellow",
            _ => "another colour",
        }
    };
    assert_eq!(colour_at(0), "white");
    assert_eq!((1..=COLOURS.len()).map(colour_at).collect::<Vec<_>>(), COLOURS);
}

/// The link to the video of a session that left one page at once for another, so that its first picture is hurried.
fn video_url(api: &Api, viewport: Value) -> String {
    let (site, session) = (Site::new(&[("/", "<h1>A page</h1>")]), api.start(viewport));
    api.goto(&session, &site.url("/"));
    api.goto(&session, &site.url("/?delay=200"));
    api.delete(&format!("{session}/stop")).json();
    api.get(&format!("{session}/replay")).json()["mp4_url"].as_str().unwrap().to_owned()
}

#[test]
fn each_step_of_an_agent_is_pictured_although_its_model_answers_at_once() {
    let (workspace, site) = (workspace(), Site::new(&[("/", PAINTED)]));
    let [first, second, rest @ ..] = COLOURS.map(|colour| fill("Colour", colour));
    let model = ScriptedModel::playing([doing([first]), doing([second]), doing(rest), Reply::done("painted")]);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let api = served.admin();
    let session = api.start(json!({}));
    let task = json!({"session_id": session.trim_start_matches("/sessions/"), "task": "Paint", "url": site.url("/")});
    let agent = api.post("/agents/start", task).json();
    let ended = api.get(&format!("/agents/{}?wait_seconds=60", agent["agent_id"].as_str().unwrap())).json();
    assert_eq!(ended["success"], true, "{ended}");
    api.delete(&format!("{session}/stop")).json();
    assert_each_colour_is_pictured(&api, &session);
}

#[test]
fn what_was_observed_for_sketches_goes_when_the_session_is_given_a_vault() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "<input>")]));
    let model = ScriptedModel::playing([Reply::done("ok")]);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let api = served.admin();
    let session = api.start(json!({}));
    api.goto(&session, &site.url("/"));
    for step in 1..=20 {
        api.execute(&session, json!({"type": "fill", "selector": "input", "value": step.to_string()}));
        api.post(&format!("{session}/page/observe"), json!({"screenshot": false})).json();
    }
    let has_text = || (0..=20).any(|step| api.get(&format!("{session}/viewer/seen/{step}")).json()["text"].is_string());
    civetta_test_support::eventually(has_text);

    let vault = api.post("/vaults/create", json!({"name": "own"})).json();
    let id = session.trim_start_matches("/sessions/");
    api.post("/agents/start", json!({"session_id": id, "task": "Go", "vault_id": vault["vault_id"]})).json();
    api.delete(&format!("{session}/stop")).json();
    assert!(!has_text());
}

#[test]
fn a_paced_step_has_its_own_picture_and_one_in_a_burst_the_next() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "<input>")]));
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({}));
    let enter =
        |step: usize| api.execute(&session, json!({"type": "fill", "selector": "input", "value": step.to_string()}));
    api.goto(&session, &site.url("/"));
    assert_eq!(picture_of(&api, &session, 0), (0, false));
    enter(1);
    assert_eq!(picture_of(&api, &session, 1), (1, false));

    (2..=30).for_each(|step| drop(enter(step)));
    api.delete(&format!("{session}/stop")).json();
    let shown: Vec<_> = (2..=30).map(|step| (step, picture_of(&api, &session, step).0)).collect();
    assert!(
        shown.iter().all(|(step, after)| step <= after) && shown.iter().any(|(step, after)| step < after),
        "{shown:?}"
    );
    assert_eq!(picture_of(&api, &session, 30), (30, false));
}

#[test]
fn a_page_that_is_left_at_once_is_pictured_meanwhile() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "<h1>A page</h1>")]));
    let served = workspace.serve(&[]);
    let api = served.admin();
    let session = api.start(json!({}));
    api.goto(&session, &site.url("/"));
    api.goto(&session, &site.url("/?delay=5000"));
    api.until(&format!("{session}/steps/0/picture"), |answer| {
        answer.headers.get("x-civetta-after-step").is_some_and(|step| step == "0")
    });
}

#[test]
fn a_video_has_the_viewports_size_although_hurried_pictures_are_smaller() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let url = video_url(&served.admin(), json!({"viewport_width": 1280, "viewport_height": 400}));
    let video = served.anyone().get(&url).body;
    // The sample entry has the width and the height 24 bytes after its name.
    let entry = video.windows(4).position(|name| name == b"stsd").unwrap() + 16;
    assert_eq!(&video[entry..entry + 4], b"avc1");
    assert_eq!(video[entry + 28..entry + 32], [1280_u16.to_be_bytes(), 400_u16.to_be_bytes()].concat());
}

#[test]
fn the_video_is_given_in_parts_so_that_a_player_can_seek() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let url = video_url(&served.admin(), json!({"viewport_width": 500, "viewport_height": 500}));
    let whole = served.anyone().get(&url);
    let (length, ask) = (whole.body.len(), |range: &str| served.anyone().header("range", range).get(&url));
    assert_eq!(whole.headers["accept-ranges"], "bytes");
    for (range, part) in [
        ("bytes=4-7", 4..8),
        ("bytes=8-", 8..length),
        ("bytes=-3", length - 3..length),
        ("bytes=0-99999999", 0..length),
    ] {
        let answer = ask(range);
        assert_eq!(answer.headers["content-range"], format!("bytes {}-{}/{length}", part.start, part.end - 1));
        assert_eq!((answer.status, &answer.body[..]), (206, &whole.body[part]));
    }
    ask(&format!("bytes={length}-")).refusal(416);
    assert_eq!(ask("bytes=0-1,4-5").body, whole.body);
}
