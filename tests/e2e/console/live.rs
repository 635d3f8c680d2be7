//! Watching, taking over and inspecting.

use civetta_test_support::{Served, id_of};
use serde_json::json;

use super::{Person, open_session, posted, site, within};
use crate::workspace;

/// Someone with a bare socket of a viewer link under each name. Each has its `frames`, and its `last` news of the tabs.
fn with_sockets(served: &Served, link: &str, names: &[&str]) -> Person {
    let mut person = Person::at(&format!("{}/health", served.url));
    let url = link.replacen("http", "ws", 1).replace("/viewer?", "/viewer/socket?");
    person.reads(&format!(
        "Promise.all({names:?}.map((name) => new Promise((resolve) => {{
            const socket = (window[name] = Object.assign(new WebSocket({url:?}), {{ frames: [] }}));
            socket.onmessage = ({{ data }}) => {{
                if (data instanceof Blob) return socket.frames.push(data);
                const told = JSON.parse(data);
                if (told.type === 'tabs') resolve((socket.last = told));
            }};
        }})))"
    ));
    person
}

#[test]
fn a_person_takes_over_and_their_password_is_not_recorded() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, link) = open_session(&api, &site);
    let mut person = Person::at(&link);
    person.sees_colour(0);
    // Until then, clicks and keys go nowhere.
    person.clicks_page(100.0, 175.0);
    person.takes_over();

    person.fills("Address", "Zoë 🦉");
    ["Control+A", "Control+C"].into_iter().for_each(|key| person.presses(key));
    person.clicks_page(100.0, 25.0);
    ["Control+V", "!", "?", "Backspace", "Tab", "q", "z", "7", "x", "j"]
        .into_iter()
        .for_each(|key| person.presses(key));
    person.clicks_page(100.0, 125.0);
    person.presses("Shift+Escape");
    assert_eq!(person.reads("document.activeElement.textContent"), "Hand back");

    std::thread::scope(|scope| {
        let observing = scope.spawn(|| api.post(&format!("{session}/page/observe"), json!({"screenshot": false})));
        person.reads("new Promise((resolve) => setTimeout(resolve, 500, 0))");
        assert!(!observing.is_finished());
        person.presses("Enter");
        let observation = observing.join().unwrap().text();
        assert!(observation.contains("Zoë 🦉!") && !observation.contains("qz7xj"), "{observation}");
    });
    person.sees("A person took over");
    // The page shows the password now, so it is not pictured.
    api.get(&format!("{session}/viewer/pictures/1")).refusal(404);

    person.takes_over();
    person.clicks_page(100.0, 225.0);
    person.clicks("button", "Large");
    person.sees(r#"Selected "Large""#);
    person.clicks_page(100.0, 175.0);
    person.sees_colour(2);
    assert_eq!(posted(&site), ["name=Zo%C3%AB+%F0%9F%A6%89%21&word=qz7xj"]);
    // A viewer that leaves hands the page back.
    drop(person);
    api.goto(&session, &site.url("/"));
    api.delete(&format!("{session}/stop")).json();

    let story = api.get(&format!("{session}/viewer/story")).json();
    assert!(story["steps"][1]["result"]["Ok"]["events"].to_string().contains(r#"typed into \"Password\""#), "{story}");
    let files = walkdir::WalkDir::new(workspace.home()).into_iter().flatten();
    let kept = files.filter_map(|file| std::fs::read(file.path()).ok()).chain([served.log().into_bytes()]);
    assert_eq!(kept.filter(|bytes| String::from_utf8_lossy(bytes).contains("qz7xj")).count(), 0);
}

#[test]
fn frames_are_made_only_for_a_watcher_and_a_slow_one_skips_to_the_latest() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, link) = open_session(&api, &site);
    let mut person = with_sockets(&served, &link, &["socket"]);
    let paint = |colour: &str| {
        let code = format!("document.body.style.background = '{colour}'; await new Promise(requestAnimationFrame)");
        assert_eq!(api.execute(&session, json!({"type": "evaluate_js", "code": code}))["success"], true);
    };
    paint("black");
    assert_eq!(person.reads("socket.frames.length"), 0);

    person.reads(r#"socket.send('{"type": "watching", "on": true}') ?? 0"#);
    let mut shade = 0;
    within(120, || {
        shade += 7;
        paint(&format!("rgb({} 0 0)", shade % 256));
        person.reads("socket.frames.length") == 2
    });
    ["lime", "yellow", "white", "blue"].into_iter().for_each(paint);
    api.post(&format!("{session}/page/screenshot"), json!({}));
    assert_eq!(person.reads("socket.frames.length"), 2);

    person.waits_until(
        r#"(async () => {
            socket.send('{"type": "drawn"}');
            const pen = new OffscreenCanvas(1280, 720).getContext("2d");
            pen.drawImage(await createImageBitmap(socket.frames.at(-1)), 0, 0);
            const [red, , blue] = pen.getImageData(1200, 700, 1, 1).data;
            return red < 50 && blue > 200;
        })()"#,
    );
    assert!(person.reads("socket.frames.length").as_u64() <= Some(5));
}

#[test]
fn a_viewer_is_told_of_the_address_and_of_who_has_the_page() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, link) = open_session(&api, &site);
    let mut person = with_sockets(&served, &link, &["watcher", "holder"]);
    api.goto(&session, &site.url("/sent"));
    person.waits_until("watcher.last.tabs[0].title === 'Sent' && watcher.last.tabs[0].url.endsWith('/sent')");
    person.reads(r#"holder.send('{"type": "control", "command": {"do": "take_over"}}') ?? 0"#);
    person.waits_until("watcher.last.taken_over");
    person.reads("holder.close() ?? 0");
    person.waits_until("!watcher.last.taken_over");
}

#[test]
fn a_step_appears_as_it_is_taken_with_its_time_and_its_element_marked_on_the_page() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, link) = open_session(&api, &site);
    let mut person = Person::at(&link);
    person.sees_colour(0);
    api.execute(&session, json!({"type": "click", "selector": "text=Reveal"}));
    person.finds(".moment >> text=Reveal");
    assert_eq!(person.reads("document.querySelector('.mark.fading').style.top"), "13.8889%");
    for time in [".moment:last-child small", ".totals > :last-child dd"] {
        assert_eq!(
            person.reads(&format!(r"/\d\s*(ms|s|min)/.test(document.querySelector('{time}').textContent)")),
            true
        );
    }
}

#[test]
fn the_inspector_draws_ids_and_runs_an_action_from_its_schema() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let (session, _) = open_session(&api, &site);
    let observe = |request| api.post(&format!("{session}/page/observe"), request).text();
    observe(json!({"screenshot": false}));
    let mut person = Person::logged_in(&served, &format!("{session}/inspector"));
    person.finds(".screen .box");
    let name = id_of(person.reads("document.querySelector('.observation pre').innerText").as_str().unwrap(), "Name");
    let drawn = person.reads(&format!("document.querySelector('.box[data-id={name}]').style.width"));
    assert_eq!(drawn, format!("{}%", 100.0 * 300.0 / 1280.0));

    person.clicks("button", &name);
    person.fills("value *", "Ada");
    person.clicks("button", "Run");
    person.sees(r#"Name = "Ada""#);
    // Looking on has not used up the change that the session's own caller is due.
    assert!(observe(json!({"screenshot": false, "changes": true})).contains("Ada"));

    person.fills("id", "B99");
    person.clicks("button", "Run");
    person.finds(".answer .problem >> text=B99");
}

#[test]
fn the_live_view_blacks_out_a_vaults_secrets() {
    let (workspace, site) = (workspace(), site());
    site.add("/leak", "<body style='margin: 0; background: red; font: 100px monospace'>qz7xj-secret");
    let served = workspace.serve(&[]);
    let api = served.admin();
    let vault = api.post("/vaults/create", json!({})).json()["vault_id"].as_str().unwrap().to_owned();
    let login = json!({"url": site.url("/"), "credentials": {"username": "ada", "password": "qz7xj-secret"}});
    api.post(&format!("/vaults/{vault}/credentials"), login).json();
    let session = api.start(json!({"vault_id": vault}));
    api.goto(&session, &site.url("/leak"));
    let mut person = Person::at(api.get(&session).json()["viewer_url"].as_str().unwrap());
    person.sees_colour(0);
    let pixels = "document.querySelector('canvas').getContext('2d').getImageData(10, 20, 600, 70).data";
    assert_eq!(person.reads(&format!("{pixels}.every((value, at) => at % 4 === 3 || value < 60)")), true);
}
