//! How soon the live view shows a change, and how much recording slows a session, its end included. Fails if a
//! target is missed. An argument chooses `live`, or the rows that have that word.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use civetta_shop::Shop;
use civetta_test_support::script::{check_out, replies};
use civetta_test_support::{Api, Reply, ScriptedModel, Served, Site, Workspace, median};
use serde_json::{Value, json};

const ROUNDS: usize = 5;
const MOST_LAG_MS: f64 = 150.0;
const MOST_SLOWING: f64 = 0.1;
const THINKING: Duration = Duration::from_secs(1);
static IS_INSTANT: AtomicBool = AtomicBool::new(false);
/// Black or white by the wall clock's second, which the viewer reads too.
const BLINKING: &str = "<script>(function blink() { const now = Date.now();
    document.documentElement.style.background = Math.floor(now / 1000) % 2 ? 'white' : 'black';
    setTimeout(blink, 1000 - now % 1000); })()</script>";
const LAGS: &str = "const pen = document.querySelector('canvas').getContext('2d'), lags = [];
    const isWhite = () => pen.getImageData(600, 300, 1, 1).data[0] > 128;
    for (let was = isWhite(); lags.length < 23; await new Promise(requestAnimationFrame)) {
      if (isWhite() === was) continue;
      was = !was;
      lags.push((Date.now() - (was ? 1000 : 0)) % 2000);
    }
    // The first ones wait for the viewer to start.
    const sorted = lags.slice(3).sort((a, b) => a - b);
    return `${sorted[10]} ${sorted[19]}`";

fn main() {
    let workspace = Workspace::new(env!("CARGO_BIN_EXE_civetta"));
    let site = Site::new(&[("/blinking", BLINKING), ("/", "<input><button onclick='this.append(1)'>Add</button>")]);
    let mut script = (0..4 * ROUNDS).flat_map(|_| replies(check_out()));
    let model = ScriptedModel::new(move |asked| {
        if !IS_INSTANT.load(Ordering::Relaxed) {
            std::thread::sleep(THINKING);
        }
        if asked.is_validation() {
            Reply::json(json!({"is_valid": true, "reason": ""}))
        } else {
            script.next().unwrap()
        }
    });
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let api = served.admin();

    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let lag = "live".contains(&wanted).then(|| worst_lag(&workspace, &api, &site.url("/blinking")));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut slowings = Vec::new();
    let mut compare =
        |name: &str, work: &dyn Fn(&str)| slowings.extend(name.contains(&wanted).then(|| slowing(&api, name, work)));
    let check_out_in = |session: &str| {
        let shop = runtime.block_on(Shop::start()).unwrap();
        let task = json!({"session_id": session.trim_start_matches("/sessions/"), "task": "Buy", "url": shop.url("/")});
        let agent = api.post("/agents/start", task).json();
        let ended = api.get(&format!("/agents/{}?wait_seconds=60", agent["agent_id"].as_str().unwrap())).json();
        assert_eq!(ended["success"], true);
    };
    compare("an agent checks out, with a model that takes 1 s", &check_out_in);
    let take = |session: &str, action: Value| assert_eq!(api.execute(session, action)["success"], true);
    compare("a script fills and clicks 100 times on one page", &|session| {
        api.goto(session, &site.url("/"));
        for round in 0..100 {
            take(session, json!({"type": "fill", "selector": "input", "value": round.to_string()}));
            take(session, json!({"type": "click", "selector": "button"}));
        }
    });
    compare("a script opens and observes 20 pages on loopback", &|session| {
        for page in 0..20 {
            api.goto(session, &site.url(&format!("/?{page}")));
            api.post(&format!("{session}/page/observe"), json!({"screenshot": false})).json();
        }
    });
    compare("a script clicks and observes with a picture, as Notte's clients do, 20 times", &|session| {
        api.goto(session, &site.url("/"));
        for _ in 0..20 {
            take(session, json!({"type": "click", "selector": "button"}));
            api.post(&format!("{session}/page/observe"), json!({})).json();
        }
    });
    compare("a script clicks 20 times, 120 ms apart, so that pictures meet actions", &|session| {
        api.goto(session, &site.url("/"));
        for _ in 0..20 {
            std::thread::sleep(Duration::from_millis(120));
            take(session, json!({"type": "click", "selector": "button"}));
        }
    });
    // It waits for every picture, so the target cannot hold. This gives the price.
    let instant = "an agent checks out, with a model that answers at once (no target)";
    if instant.contains(&wanted) {
        IS_INSTANT.store(true, Ordering::Relaxed);
        slowing(&api, instant, &check_out_in);
    }
    assert!(lag <= Some(MOST_LAG_MS), "the live view lags by more than {MOST_LAG_MS} ms");
    assert!(slowings.iter().all(|slowing| *slowing <= MOST_SLOWING), "recording slows a session by more than 10%");
}

fn worst_lag(workspace: &Workspace, api: &Api, url: &str) -> f64 {
    let session = api.start(json!({}));
    api.goto(&session, url);
    let mut viewer = workspace.mcp(&[]);
    viewer.goto(api.get(&session).json()["viewer_url"].as_str().unwrap());
    viewer.execute(json!({"type": "wait_for", "text": "Take over"})).unwrap();
    let measuring = json!({"type": "evaluate_js", "code": LAGS, "timeout": 60_000});
    let lags = viewer.call("execute", json!({"action": measuring, "observe": false})).unwrap();
    let (usual, worst) = lags.lines().last().unwrap().split_once(' ').unwrap();
    println!("from a change to the viewer's canvas: median {usual} ms, worst of 20 {worst} ms");
    drop(viewer);
    api.delete(&format!("{session}/stop"));
    worst.parse().unwrap()
}

fn slowing(api: &Api, name: &str, work: &dyn Fn(&str)) -> f64 {
    let rounds = [(); ROUNDS].map(|()| {
        [false, true].map(|recording| {
            let session = api.start(json!({"recording": recording}));
            let began = Instant::now();
            work(&session);
            api.delete(&format!("{session}/stop"));
            began.elapsed()
        })
    });
    let [off, on] = [0, 1].map(|side| median(rounds.map(|round| round[side])));
    let slowing = on.div_duration_f64(off) - 1.0;
    println!("{name}: {off:.2?} unrecorded, {on:.2?} recorded ({:+.1}%)", slowing * 100.0);
    slowing
}
