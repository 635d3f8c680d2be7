//! The browser, a renderer, the host or the connection between them goes in mid-action.

use std::io::{BufRead, BufReader, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use super::*;

fn loses_its_browser(fault: fn(Process)) {
    let bench = Bench::new();
    let served = bench.serve();
    let (api, host) = (api(&served), served.process());
    let (acting, idle) = (bench.session(&api), bench.session(&api));
    let (processes, descriptors) = (host.descendants(), bench.descriptors(host).len());
    let action = json!({"type": "click", "selector": "a", "timeout": 600_000});

    let message = bench.in_mid_action(|| failure(&api, &acting, action), || fault(host.browsers()[0]));
    assert_has(&message, "the browser has exited or frozen");
    assert_has(&message, "may have taken effect");
    bench.nothing_is_left_of(&processes);
    assert_has(&api.post(&format!("{idle}/page/observe"), json!({})).refusal(410), "its browser died");
    api.until(&acting, |answer| answer.json()["status"] == "error");
    assert_eq!(api.get(&acting).json()["steps"].as_array().unwrap().len(), 2);

    bench.still_works(&api, &api.start(json!({})));
    eventually(|| bench.descriptors(host).len() <= descriptors);
}

#[test]
fn a_killed_browser_fails_the_action_and_is_replaced() {
    loses_its_browser(Process::kill);
}

#[test]
#[ignore = "slow"]
fn a_frozen_browser_is_given_up_on() {
    loses_its_browser(Process::freeze);
}

#[test]
fn a_killed_renderer_costs_only_its_tab() {
    let bench = Bench::new();
    let served = bench.serve();
    let (api, host) = (api(&served), served.process());
    let other = bench.session(&api);
    api.execute(&other, json!({"type": "evaluate_js", "code": "document.body.append('As it was')"}));
    let (others, descriptors) = (host.renderers(), bench.descriptors(host).len());
    let session = api.start(json!({}));
    // The browser may have had a renderer ready, so the page's own is told by what it holds.
    bench.open(&api, &session, "<script>document.cookie = 'kept=1'; var held = new Uint8Array(3e8).fill(1)</script>");
    let own = host.renderers().into_iter().max_by_key(|renderer| renderer.status("RssAnon")).unwrap();

    let action = json!({"type": "evaluate_js", "code": "fetch('/hang')", "timeout": 600_000});
    assert_has(&bench.in_mid_action(|| failure(&api, &session, action), || own.kill()), "the tab crashed");
    bench.still_works(&api, &session);
    assert_has(&api.get(&format!("{session}/cookies")).text(), "kept");
    assert_has(&observe(&api, &other), "As it was");
    api.delete(&format!("{session}/stop")).json();
    eventually(|| host.renderers().len() <= others.len() + 1 && bench.descriptors(host).len() <= descriptors);
}

#[test]
fn a_killed_host_leaves_nothing_and_the_next_command_works() {
    let bench = Bench::new();
    let page = |words: &[&str]| bench.workspace.run(["page"].iter().chain(words));
    // A host with no session soon leaves, unless it has greeted a client.
    let (mut host, _client) = loop {
        let mut host = bench.workspace.command(["page-host"]).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(host.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let files = std::fs::read_dir(bench.workspace.home().join("run")).unwrap().map(|file| file.unwrap().path());
        match files.flat_map(UnixStream::connect).find(|client| Read::read_exact(&mut &*client, &mut [0]).is_ok()) {
            Some(client) => break (host, client),
            None => assert!(host.wait().unwrap().success()),
        }
    };
    page(&["goto", &bench.site.url("/")]).success();
    let saved = page(&["save_pdf"]).success();
    let processes = Process(host.id()).descendants();
    assert!(processes.len() > 2, "{processes:?}");

    let run = bench.in_mid_action(|| page(&["click", "L1"]), || host.kill().unwrap());
    host.wait().unwrap();
    assert_has(&run.failure(), "it ended during the command");
    bench.nothing_is_left_of(&processes);
    assert_has(&saved, "page.pdf");
    assert_has(&bench.workspace.run(["files", "list"]).success(), "page.pdf");
    assert_has(&page(&["goto", &bench.site.url("/")]).success(), "# Fine");
    bench.workspace.run(["session", "stop", "--all"]).success();
    bench.nothing_is_left_of(&[]);
}

/// A browser to attach to, with the path of its WebSocket.
struct Outside {
    process: Child,
    port: u16,
    path: String,
}

impl Outside {
    fn start(workspace: &Workspace) -> Self {
        let profile = workspace.folder().join("profile");
        let mut command = Command::new(Workspace::browser());
        command.args(["--headless", "--no-sandbox", "--disable-background-networking", "--remote-debugging-port=0"]);
        command.arg(format!("--user-data-dir={}", profile.display())).env("TMPDIR", workspace.folder());
        let process = command.stderr(Stdio::null()).process_group(0).spawn().unwrap();
        let said = || std::fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
        eventually(|| said().contains("/browser/"));
        let (port, path) = said().split_once('\n').map(|(port, path)| (port.parse().unwrap(), path.into())).unwrap();
        Self { process, port, path }
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        let own = Process(self.process.id());
        std::iter::once(own).chain(own.descendants()).for_each(Process::kill);
        self.process.wait().unwrap();
    }
}

#[test]
fn a_dropped_connection_ends_only_its_own_session() {
    let bench = Bench::new();
    let (served, outside) = (bench.serve(), Outside::start(&bench.workspace));
    let (api, host) = (api(&served), served.process());
    let other = bench.session(&api);
    let descriptors = bench.descriptors(host).len();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = json!({"cdp_url": format!("ws://{}{}", listener.local_addr().unwrap(), outside.path)});
    let attach = || {
        let passing_on = || {
            let ends = [listener.accept().unwrap().0, TcpStream::connect(("127.0.0.1", outside.port)).unwrap()];
            for (from, to) in [(0, 1), (1, 0)] {
                let [mut from, mut to] = [from, to].map(|end| ends[end].try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
            ends
        };
        std::thread::scope(|scope| {
            let ends = scope.spawn(passing_on);
            (api.start(options.clone()), ends.join().unwrap())
        })
    };

    let (session, ends) = attach();
    bench.still_works(&api, &session);
    let cut = || ends.iter().for_each(|end| drop(end.shutdown(Shutdown::Both)));
    assert_has(&bench.in_mid_action(|| failure(&api, &session, click("a")), cut), "the connection to it was lost");
    assert_has(&observe(&api, &other), "# Fine");
    let (session, _ends) = attach();
    bench.still_works(&api, &session);
    api.delete(&format!("{session}/stop")).json();
    eventually(|| bench.descriptors(host).len() <= descriptors);
    eventually(|| {
        std::fs::read_dir(&bench.temporary)
            .unwrap()
            .filter(|own| own.as_ref().unwrap().file_name().to_string_lossy().starts_with("civetta"))
            .count()
            == 1
    });
}
