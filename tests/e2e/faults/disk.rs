//! A full disk, and a host that is killed while it writes.

use std::time::Duration;

use rand::{RngExt, SeedableRng};

use super::*;

fn create(api: &Api, kind: &str) -> String {
    let made = api.post(&format!("/{kind}s/create"), json!({"name": "own"})).json();
    format!("/{kind}s/{}", made[format!("{kind}_id")].as_str().unwrap())
}

#[test]
fn a_full_disk_fails_each_write_and_loses_nothing() {
    let bench = Bench::new();
    bench.site.add_raw("/file", &[("content-disposition", "attachment; filename=a.bin")], &[1; 5000]);
    let served = Served::start(&mut after_shell("trap '' XFSZ", &bench.workspace.serve_command(&[])));
    let (api, host) = (api(&served), served.process());
    let (vault, session) = (create(&api, "vault"), api.start(json!({})));
    let store = |name: &str| api.post(&format!("{vault}/secrets/{name}"), json!({"value": "a-long-secret"}));
    let download = json!({"type": "download_file", "selector": "a"});
    let doomed = api.start(json!({}));
    store("before").json();

    host.set_disk_full(true);
    assert_has(&store("during").refusal(500), "could not");
    assert_has(&api.post("/sessions/start", json!({})).refusal(500), "could not");
    bench.open(&api, &session, "<a href=/file>File</a>");
    assert_has(&failure(&api, &session, download.clone()), "could not save a.bin: File too large");
    assert_has(&api.delete(&format!("{doomed}/stop")).refusal(409), "its record is incomplete");
    api.get(&format!("{vault}/secrets/before")).json();

    host.set_disk_full(false);
    store("after").json();
    api.get(&format!("{vault}/secrets/during")).refusal(404);
    assert_has(&api.execute(&session, download)["message"].to_string(), "/a.bin (5000 bytes)");
    assert_eq!(api.get(&format!("{session}/files")).json()["total"], 1);
    api.delete(&format!("{session}/stop")).json();
    assert_eq!(api.get(&session).json()["steps"].as_array().unwrap().len(), 3);
    assert_has(&api.get("/metrics").text(), "civetta_sessions_active 0\n");
    let processes = host.descendants();
    drop(served);
    bench.nothing_is_left_of(&processes);
}

#[test]
fn output_to_a_full_disk_is_an_error() {
    let bench = Bench::new();
    let run = |script| civetta_test_support::Run::of(&mut after_shell(script, &bench.workspace.command(["actions"])));
    assert_has(&run("exec >/dev/full").failure(), "could not write the output: No space left");
    assert_eq!(run("exec >/dev/full 2>&1").code, Some(1));
}

/// Writes in one way until the server has gone, and returns the names that it acknowledged.
fn write_until_killed(api: &Api, round: usize, request: impl Fn(&str) -> (String, Value)) -> Vec<String> {
    let names = (0..10_000).map(|count| format!("n{round}x{count}x"));
    let is_written = |name: &String| {
        let (path, body) = request(name);
        api.try_to_send("POST", &path, body.to_string()).map(|answer| answer.json()).is_ok()
    };
    names.take_while(is_written).collect()
}

fn survives_kills(kills: usize) {
    let (workspace, mut random) = (crate::workspace(), rand::rngs::StdRng::seed_from_u64(1));
    let mut served = workspace.serve(&[]);
    let (vault, profile) = (create(&served.admin(), "vault"), create(&served.admin(), "profile"));
    let cookies = format!("{profile}/cookies");
    let (listings, mut acknowledged) = ([vault.as_str(), cookies.as_str()], [const { Vec::<String>::new() }; 2]);
    for round in 0..kills {
        let api = served.admin();
        let request = |kind, name: &str| match kind {
            0 => (format!("{vault}/secrets/{name}"), json!({"value": format!("secret-{name}")})),
            1 => (
                cookies.clone(),
                json!({"mode": "append", "cookies": [{"name": name, "value": "1", "domain": "localhost"}]}),
            ),
            _ => ("/vault-key/rotate".to_owned(), json!({})),
        };
        let written = std::thread::scope(|scope| {
            let (api, request) = (&api, &request);
            let writers =
                [0, 1, 2].map(|kind| scope.spawn(move || write_until_killed(api, round, |name| request(kind, name))));
            std::thread::sleep(Duration::from_millis(random.random_range(0..300)));
            served.process().kill();
            writers.map(|writer| writer.join().unwrap())
        });
        served.wait();
        served = workspace.serve(&[]);
        for ((listing, all), new) in listings.iter().zip(&mut acknowledged).zip(written) {
            all.extend(new);
            let listed = served.admin().get(listing).json().to_string();
            let listed: std::collections::HashSet<_> = listed.split('"').collect();
            all.iter().for_each(|name| assert!(listed.contains(name.as_str()), "{listing} lost {name}"));
        }
        if let Some(name) = acknowledged[0].last() {
            let secret = served.admin().get(&format!("{vault}/secrets/{name}")).json();
            assert_eq!(secret["value"], format!("secret-{name}"));
        }
        let check =
            "import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute('pragma integrity_check').fetchall())";
        let mut python = Command::new("python3");
        python.args(["-c", check]).arg(workspace.home().join("records/civetta.db"));
        assert_eq!(civetta_test_support::Run::of(&mut python).success(), "[('ok',)]\n");
    }
    println!("{:?} secrets and cookies were acknowledged", acknowledged.each_ref().map(Vec::len));
    assert!(kills < 100 || acknowledged.iter().all(|names| !names.is_empty()));
}

#[test]
fn the_store_is_whole_after_kills_during_writes() {
    survives_kills(3);
}

#[test]
#[ignore = "slow"]
fn the_store_is_whole_after_100_kills_during_writes() {
    survives_kills(100);
}
