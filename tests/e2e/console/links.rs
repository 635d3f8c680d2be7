//! Who gets in: keys, viewer links and `--view`.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use civetta_test_support::script::doing;
use civetta_test_support::{Api, Reply, ScriptedModel, Served};
use serde_json::{Value, json};

use super::{Person, open_session, site};
use crate::workspace;

#[test]
fn a_key_opens_what_its_scopes_allow_until_it_is_revoked() {
    let workspace = workspace();
    let served = workspace.serve(&[]);
    let key = served.admin().post("/keys", json!({"name": "clerk", "scopes": ["vaults", "profiles"]})).json();
    let mut person = Person::at(&served.url);
    person.log_in("a-guess");
    person.sees("The key is unknown");
    person.log_in(key["key"].as_str().unwrap());
    person.sees("No vaults");
    assert_eq!(
        person.reads("[...document.querySelectorAll('nav a')].map((a) => a.text)"),
        json!(["Vaults", "Profiles"])
    );

    let elsewhere = "performance.getEntriesByType('resource').filter(({ name }) => !name.startsWith(origin)).length";
    assert_eq!(person.reads(elsewhere), 0);
    let markup = "(() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } })()";
    assert_eq!(person.reads(markup), "TypeError");
    let policy = served.anyone().get("/").headers["content-security-policy"].to_str().unwrap().to_owned();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");

    let background = "getComputedStyle(document.documentElement).backgroundColor";
    let light = person.reads(background);
    person.clicks("button", "Switch between light and dark");
    assert_ne!(person.reads(background), light);

    served.admin().delete(&format!("/keys/{}", key["key_id"].as_str().unwrap())).json();
    person.clicks("link", "Profiles");
    person.sees("The key is no longer accepted");
}

#[test]
fn a_viewer_link_shows_its_session_and_nothing_else() {
    let (workspace, site) = (workspace(), site());
    let served = workspace.serve(&[]);
    let api = served.admin();
    let ((session, link), (other, _)) = (open_session(&api, &site), open_session(&api, &site));
    let token = link.split_once("token=").unwrap().1;
    let status = |path: &str| served.anyone().get(&format!("{path}?token={token}")).status;
    for part in ["viewer", "viewer/story", "viewer/pictures/0", "viewer/seen/0"] {
        assert_eq!((status(&format!("{session}/{part}")), status(&format!("{other}/{part}"))), (200, 404), "{part}");
    }
    let socket =
        link.replacen("http", "ws", 1).replace(&format!("{session}/viewer"), &format!("{other}/viewer/socket"));
    assert_eq!(served.listen(&socket, 1), Err(404));
    for path in ["/whoami", "/sessions", "/vaults", &session, &format!("{session}/page/inspection")] {
        assert_eq!((status(path), served.with_key(token).get(path).status), (401, 401), "{path}");
    }

    let narrow = crate::workspace();
    let mut person = Person { browser: narrow.mcp(&["--viewport", "380x760"]), workspace: narrow };
    person.browser.goto(&link);
    person.sees_colour(0);
    assert_eq!(person.reads("document.querySelectorAll('a').length"), 0);
    assert_eq!(person.reads("document.documentElement.scrollWidth <= innerWidth"), true);
    api.goto(&session, &site.url("/sent"));
    person.sees_colour(2);
    person.browser.goto(&link.replace(&session, &other));
    person.sees("This link no longer works");
}

#[test]
fn a_shared_link_only_watches_unless_its_maker_gives_control() {
    let (workspace, site) = (workspace(), site());
    let model =
        ScriptedModel::playing([doing([json!({"type": "help", "reason": "Whose name?"})]), Reply::done("Ada's")]);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    let api = served.admin();
    let (session, _) = open_session(&api, &site);
    let task = json!({"session_id": session.trim_start_matches("/sessions/"), "task": "Ask", "interactive": true});
    let agent = api.post("/agents/start", task).json()["agent_id"].clone();
    let mut person = Person::logged_in(&served, &session);
    person.clicks("button", "Share");
    person.sees("Share this session");
    let link =
        |person: &mut Person| person.reads("document.querySelector('[name=link]').value").as_str().unwrap().to_owned();
    let watching = link(&mut person);
    person.clicks("checkbox", "Let its holder take over and answer the agent");
    let controlling = link(&mut person);

    person.browser.goto(&watching);
    person.sees_colour(0);
    person.sees("Whose name?");
    assert_eq!(person.reads("/Take over|Continue/.test(document.body.innerText)"), false);
    // By the token that has been renewed meanwhile.
    person.waits_until(&format!("location.href !== {watching:?}"));
    let reply = json!({"type": "reply", "agent_id": agent, "reply": {"answer": "Bo"}});
    for message in [json!({"type": "control", "command": {"do": "take_over"}}), reply] {
        let notice = person.reads(&format!(
            "new Promise((resolve) => {{
                const socket = new WebSocket(`ws://${{location.host}}${{location.pathname}}/socket${{location.search}}`);
                socket.onopen = () => socket.send(JSON.stringify({message}));
                socket.onmessage = ({{ data }}) => JSON.parse(data).type === 'notice' && resolve(JSON.parse(data).text);
            }})"
        ));
        assert_eq!(notice, "this link only lets you watch");
    }

    person.browser.goto(&controlling);
    person.fills("Answer", "Ada");
    person.presses("Enter");
    person.finds(".ending >> text=Ada's");

    // The same owner's key without the scope `agents` is shown the session, and none of its runs.
    let narrow = served.new_key(json!({"name": "narrow", "owner": "local", "scopes": ["sessions"]}));
    let story = format!("{session}/viewer/story");
    let runs = |api: &Api| api.get(&story).json()["agents"].as_array().unwrap().len();
    let by_link = narrow.get(&session).json()["viewer_url"].as_str().unwrap().replace("/viewer?", "/viewer/story?");
    assert_eq!((runs(&api), runs(&narrow), &served.anyone().get(&by_link).json()["agents"]), (1, 0, &json!([])));
    api.delete(&format!("{session}/stop")).json();
    assert_eq!((runs(&api), runs(&narrow)), (1, 0));
    narrow.get("/agents").refusal(403);
}

#[test]
fn view_shows_a_local_run_and_takes_its_answer() {
    let (workspace, site) = (workspace(), site());
    let model =
        ScriptedModel::playing([doing([json!({"type": "help", "reason": "Whose name?"})]), Reply::done("Ada's")]);
    let mut command = workspace.command(["run", "Ask", "--url", &site.url("/"), "--view"]);
    let opener = workspace.write("opener", "#!/bin/sh\nprintf %s \"$1\" > \"$0.link\"\n");
    std::fs::set_permissions(&opener, std::fs::Permissions::from_mode(0o700)).unwrap();
    command.env("BROWSER", &opener).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut run = model.serve(&mut command).spawn().unwrap();
    let mut remarks = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    let link = remarks.find_map(|line| line.strip_prefix("Live view: ").map(str::to_owned)).unwrap();

    let mut person = Person::at(&link);
    person.sees("Whose name?");
    person.sees_colour(0);
    assert_eq!(std::fs::read_to_string(opener.with_extension("link")).unwrap(), link);
    assert_eq!(person.reads("fetch('/sessions').then(({ status }) => status)"), 404);
    person.fills("Answer", "Ada");
    person.presses("Enter");
    person.sees("The session has ended");
    person.finds(".ending >> text=Ada's");
    assert_eq!(run.wait_with_output().unwrap().stdout, b"Ada's\n");

    let served = workspace.serve(&[]);
    Person::logged_in(&served, "").finds("tr:has-text('Ask') >> text=Done");
}

#[test]
fn view_opens_on_a_shells_session_at_any_time() {
    let (workspace, site) = (workspace(), site());
    let page = |words: &[&str]| {
        let mut command = workspace.command(["page"].iter().chain(words));
        civetta_test_support::Run::of(command.env("BROWSER", "/nonexistent")).success()
    };
    page(&["goto", &site.url("/"), "--idle-timeout", "300"]);
    let observed: Value = serde_json::from_str(&page(&["observe", "--view", "--json"])).unwrap();
    let mut person = Person::at(observed["viewer_url"].as_str().unwrap());
    person.sees_colour(0);
    page(&["click", "text=Send"]);
    person.sees_colour(2);
    workspace.run(["session", "stop", "--all"]).success();
    person.sees("The session has ended");
}
