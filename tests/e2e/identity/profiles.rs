//! What outlasts a session: profiles, cookie files and files.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use civetta_test_support::within;

use super::*;

fn remembering_site() -> Site {
    Site::new(&[("/", include_str!("pages/remembers.html"))])
}

fn visit(host: &mut Mcp, url: &str) -> String {
    host.goto(url);
    host.execute(json!({"type": "wait_for", "selector": "text=database("})).unwrap();
    host.observe()
}

#[test]
fn a_profile_is_shared_by_sessions_and_written_back_only_when_asked() {
    let (workspace, site) = (workspace(), remembering_site());
    civetta(&workspace, "profile create work").success();
    let (reading, writing) = (["--profile", "work"], ["--profile", "work", "--save-profile"]);
    let [mut first, mut second, mut third] = [&writing[..], &writing, &reading].map(|flags| workspace.mcp(flags));
    visit(&mut first, &site.url("/?in=ann"));
    visit(&mut second, &site.other("/?in=bob"));
    visit(&mut third, &site.url("/?in=eve"));
    second.call("stop_session", json!({})).unwrap();
    drop((first, second, third));

    let requests = site.requests().len();
    let mut host = workspace.mcp(&writing);
    assert_has(&visit(&mut host, &site.url("/")), "cookies(ann=1) local(ann) session(ann) database(ann,5,7)");
    assert_eq!(site.requests()[requests..].iter().filter(|request| request.path == "/").count(), 1);
    visit(&mut host, &site.url("/?out=ann"));
    assert_has(&visit(&mut host, &site.url("/")), "cookies() local() session()");
    drop(host);

    let mut host = workspace.mcp(&reading);
    assert_has(&visit(&mut host, &site.url("/")), "cookies() local() session() database(ann");
    assert_has(&visit(&mut host, &site.other("/")), "cookies(bob=1) local(bob) session(bob) database(bob,5,7)");
    assert_has(
        &civetta(&workspace, &format!("observe {} --profile nope", site.url("/"))).failure(),
        "no profile `nope`",
    );
}

#[test]
fn a_login_by_hand_is_kept() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "Home")]));
    site.add_raw("/login", &[("set-cookie", "sid=by-hand; HttpOnly"), ("content-type", "text/html")], b"Welcome");
    assert_has(
        &piping(&workspace, &format!("login {} --browser-arg --headless", site.url("/login")), "\n").success(),
        "1 site",
    );
    civetta(&workspace, &format!("scrape {} --profile default", site.url("/"))).success();
    assert_eq!(site.requests().iter().rfind(|request| request.path == "/").unwrap().headers["cookie"], "sid=by-hand");
}

#[test]
fn closing_the_window_ends_a_login_by_hand() {
    struct Running(Child);
    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    let (workspace, site) = (workspace(), remembering_site());
    let mut xvfb = Command::new("Xvfb");
    xvfb.args(["-displayfd", "1", "-nolisten", "tcp"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut screen = Running(xvfb.spawn().unwrap());
    let display = format!(":{}", BufReader::new(screen.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    let mut login = workspace.command(["login", &site.url("/?in=ann")]);
    login.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY").stdout(Stdio::null()).stderr(Stdio::piped());
    let mut login = Running(login.spawn().unwrap());
    let mut said = BufReader::new(login.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert_has(&said.next().unwrap(), "Then close it");

    within(900, || {
        let close = "search --onlyvisible --class chrom windowfocus key ctrl+shift+w";
        Run::of(Command::new("xdotool").args(close.split(' ')).env("DISPLAY", &display));
        login.0.try_wait().unwrap().is_some()
    });
    assert!(login.0.wait().unwrap().success(), "{}", said.collect::<String>());
    assert_has(&visit(&mut workspace.mcp(&["--profile", "default"]), &site.url("/")), "cookies(ann=1) local(ann)");
}

#[test]
fn a_cookie_file_is_loaded_and_merged_in_its_own_form() {
    let (workspace, site) = (workspace(), Site::new(&[]));
    site.add_raw("/", &[("set-cookie", "new=2; Max-Age=999"), ("content-type", "text/html")], b"Home");
    let cookie = r#""name": "old", "value": "1", "domain": "127.0.0.1", "path": "/", "httpOnly": true"#;
    let refused = r#""name": "__Host-bad", "value": "1", "domain": ".elsewhere.example""#;
    for (name, text) in [
        ("notte.json", format!(r#"[{{{cookie}, "sameSite": "None"}}, {{{refused}}}]"#)),
        ("playwright.json", format!(r#"{{"cookies": [{{{cookie}, "expires": -1}}], "origins": []}}"#)),
        (
            "extension.json",
            format!(r#"[{{{cookie}, "hostOnly": true, "sameSite": "unspecified", "storeId": "0", "session": true}}]"#),
        ),
        ("cookies.txt", "# Netscape HTTP Cookie File\n#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\told\t1\n".to_owned()),
    ] {
        let path = workspace.write(name, &text);
        for expected in ["old=1", "new=2"] {
            let run = civetta(&workspace, &format!("observe {} --cookie-file {name}", site.url("/")));
            assert_eq!(run.stderr.contains("would not take 1"), name == "notte.json", "{}", run.stderr);
            run.success();
            let request = site.requests().into_iter().rfind(|request| request.path == "/").unwrap();
            assert_has(request.headers["cookie"].to_str().unwrap(), expected);
        }
        let now = std::fs::read_to_string(path).unwrap();
        assert!(
            now[..1] == text[..1] && now.contains("old") && now.contains("__Host-bad") == (name == "notte.json"),
            "{now}"
        );
    }
    std::fs::File::create(workspace.folder().join("huge.json")).unwrap().set_len(1 << 30).unwrap();
    assert_has(&civetta(&workspace, "profile import moved huge.json").failure(), "is over 64 MiB");
    let broken = workspace.write("broken.json", "[{\"name\": ");
    assert_has(
        &civetta(&workspace, &format!("observe {} --cookie-file broken.json", site.url("/"))).failure(),
        "not a cookie file",
    );
    assert_eq!(std::fs::read_to_string(broken).unwrap(), "[{\"name\": ");

    civetta(&workspace, "profile import moved cookies.txt").success();
    assert_has(&civetta(&workspace, "profile export moved out.json").success(), "2 cookie");
}

#[test]
fn downloads_are_listed_and_fetched_and_a_plain_session_opens_no_database() {
    let (workspace, site) = (workspace(), Site::new(&[("/", r#"<a href="/a">One</a> <a href="/b">Two</a>"#)]));
    for path in ["/a", "/b"] {
        site.add_raw(path, &[("content-disposition", r#"attachment; filename="../../report.txt""#)], path.as_bytes());
    }
    let mut host = workspace.mcp(&[]);
    host.goto(&site.url("/"));
    for selector in ["text=One", "text=Two"] {
        host.execute(json!({"type": "download_file", "selector": selector})).unwrap();
    }
    drop(host);
    let files: Vec<Value> = serde_json::from_str(&civetta(&workspace, "files list --json").success()).unwrap();
    assert!(files.len() == 2 && files[0]["name"] != files[1]["name"] && files[0]["session"] == files[1]["session"]);
    let fetch = format!("files get {} --output copy.txt", files[1]["id"].as_str().unwrap());
    civetta(&workspace, &fetch).success();
    assert_eq!(std::fs::read(workspace.folder().join("copy.txt")).unwrap(), b"/b");
    assert_has(&civetta(&workspace, &fetch).failure(), "exists");
    assert!(!workspace.home().join("records").exists());
}

#[test]
fn a_file_is_uploaded_only_by_the_session_that_was_given_it() {
    let (workspace, site) = (workspace(), Site::new(&[("/", "<input type=file>")]));
    let served = workspace.serve(&[]);
    let api = served.admin();
    let [own, other] = [(); 2].map(|()| api.start(json!({})));
    workspace.write("note.txt", "a note");
    civetta(&workspace, &format!("files add note.txt --session {}", own.trim_start_matches("/sessions/"))).success();
    for (session, has_it) in [(own, true), (other, false)] {
        api.goto(&session, &site.url("/"));
        let result =
            api.execute(&session, json!({"type": "upload_file", "selector": "input", "file_path": "note.txt"}));
        assert_eq!(result["success"], has_it, "{result}");
    }
}
