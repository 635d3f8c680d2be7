//! The one test that plants secrets, drives every feature on the page that echoes them, and searches all that comes out.

use std::fs::File;

use civetta_test_support::{Api, Reply, ScriptedModel, Served, script};

use super::leaks::{TOKEN, assert_clean, echoing_site, log_in, planted};
use super::*;
use crate::plugins::guests;

const FLAGS: [&str; 7] = ["--vault", "default", "--profile", "kept", "--save-profile", "--cookie-file", "cookies.json"];
const ECHO: &str = "Wrong password mycoolpassword";

#[test]
fn planted_secrets_are_in_no_output_and_no_stored_file() {
    let (site, workspace) = (echoing_site(), planted(PASSWORD, TOKEN));
    civetta(&workspace, "profile create kept").success();
    workspace.write("snoop/plugin.wasm", guests::misbehaving("snoop"));
    let rights = "read = ['127.0.0.1']\ncookies = ['127.0.0.1']\nstate = true\nwrite_files = ['data']";
    workspace.write("snoop/plugin.toml", format!("name = 'snoop'\nversion = '1.0.0'\n[rights]\n{rights}"));
    civetta(&workspace, "plugin install snoop --yes").success();

    for feature in [mcp, command_line, agent, workflow, server, library] {
        let before = site.requests().len();
        feature(&workspace, &site);
        assert!(site.requests()[before..].iter().any(|request| request.path.contains("r0ub4dor")), "nothing was typed");
        // After each, since a later one may remove a file.
        let stored = [workspace.home(), workspace.folder()].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        for entry in stored.filter(|entry| entry.file_type().is_file()) {
            let path = entry.path().to_string_lossy();
            assert_clean("a file's name", path.as_bytes());
            assert_clean(&path, &std::fs::read(entry.path()).unwrap_or_default());
        }
    }
    assert_has(&said_by(&workspace, "plugin audit"), "page.html");
    said_by(&workspace, "files list --json");
}

fn read_everything() -> Vec<Value> {
    vec![
        json!({"type": "observe"}),
        json!({"type": "scrape"}),
        json!({"type": "scrape", "use_link_placeholders": true}),
        json!({"type": "snoop__snoop", "text": "{{secret:token}} mycoolpassword"}),
        json!({"type": "read_console"}),
        json!({"type": "read_network"}),
        json!({"type": "screenshot", "full_page": true}),
        json!({"type": "download_file", "selector": "#save"}),
        json!({"type": "click", "selector": "#out p"}),
        json!({"type": "save_pdf"}),
        json!({"type": "goto_new_tab", "url": "about:blank"}),
        json!({"type": "observe"}),
        json!({"type": "switch_tab", "tab_index": 0}),
        json!({"type": "click", "selector": "#retry"}),
    ]
}

/// All that a command prints, however it ends, once that has been searched.
#[track_caller]
fn said_by(workspace: &Workspace, words: &str) -> String {
    searched(words, civetta(workspace, words))
}

#[track_caller]
fn searched(what: &str, run: Run) -> String {
    let said = run.stdout + &run.stderr;
    assert_clean(what, said.as_bytes());
    said
}

fn mcp(workspace: &Workspace, site: &Site) {
    let mut command = workspace.command(["mcp"].iter().chain(&FLAGS));
    command.env("CIVETTA_LOG", "trace").stderr(File::create(workspace.folder().join("trace.log")).unwrap());
    let mut host = Mcp::start(command);
    let mut said: Vec<_> = log_in(site).into_iter().map(|action| host.execute(action).unwrap()).collect();
    for (search, is_found) in [("Wrong password", true), ("Tr0ub", false)] {
        assert_eq!(host.call("observe", json!({"search": search})).unwrap().contains("Wrong password"), is_found);
    }
    assert_has(&host.execute(json!({"type": "read_network", "search": "Tr0ub"})).unwrap(), "no requests");
    said.extend(
        ["get_session_status", "list_sessions", "export_workflow"].map(|tool| host.call(tool, json!({})).unwrap()),
    );
    said.extend(read_everything().into_iter().map(|action| host.execute(action).unwrap_or_else(|error| error)));
    drop(host);
    let said = said.join("\n");
    assert_clean("an MCP result", said.as_bytes());
    for sign in [
        "Wrong password mycoolpassword for cooljohnny1567",
        "token={{secret:token}}",
        "a PDF would keep",
        "logging in with my",
    ] {
        assert_has(&said, sign);
    }
    // The plugin spells out what it got backwards, where no scrubbing of its result could hide a leak.
    let got = said.lines().find_map(|line| line.strip_prefix("backwards: ")).unwrap().chars().rev().collect::<String>();
    assert_clean("a plugin's input", got.as_bytes());
    assert_has(&got, ECHO);
    assert_has(&std::fs::read_to_string(workspace.folder().join("cookies.json")).unwrap(), "kept");
    civetta(workspace, "profile export kept exported.json").success();
    let exported = std::fs::read_to_string(workspace.folder().join("exported.json")).unwrap();
    assert_clean("an exported profile", exported.as_bytes());
    assert_has(&exported, "sid");
}

fn command_line(workspace: &Workspace, site: &Site) {
    let mut said = String::new();
    for mut action in log_in(site).into_iter().chain(read_everything()) {
        let name = action.as_object_mut().unwrap().shift_remove("type").unwrap();
        let mut command = workspace.command(["page", name.as_str().unwrap(), "--vault", "default"]);
        for (parameter, value) in action.as_object().unwrap() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            command.arg(format!("--{}={value}", parameter.replace('_', "-")));
        }
        said += &searched("`page`", Run::of(&mut command));
    }
    let exported = said_by(workspace, "workflow export");
    said_by(workspace, "session list --json");
    civetta(workspace, "session stop --all").success();
    assert_has(&said, ECHO);
    assert_lacks_misuse(&said);
    assert_has(&exported, "{{secret:token}}");
}

#[track_caller]
fn assert_lacks_misuse(said: &str) {
    assert!(!said.contains("unexpected argument") && !said.contains("invalid-input"), "{said}");
}

fn agent(workspace: &Workspace, site: &Site) {
    let steps = log_in(site).into_iter().chain(read_everything()).map(|action| script::doing([action]));
    let model = ScriptedModel::playing(steps.chain([Reply::done("done")]));
    let mut command =
        workspace.command(["run", "Log in", "--url", &site.url("/"), "--allow-site", "localhost", "--vision"]);
    let run = Run::of(model.serve(command.args(FLAGS).args(["--json", "--max-steps", "40"])));
    assert_clean("a run's progress", run.stderr.as_bytes());
    let report = run.success();
    assert_clean("a run's report", report.as_bytes());
    let requests: String = model.asked().iter().map(|asked| asked.body.to_string()).collect();
    assert_clean("a model request", requests.as_bytes());
    assert_has(&requests, "Wrong password mycoolpassword");
    assert_has(&model.asked()[0].system, "{{secret:token}}");

    let id = serde_json::from_str::<Value>(&report).unwrap()["id"].as_str().unwrap().to_owned();
    assert_has(&said_by(workspace, &format!("runs {id} --json")), "Wrong password mycoolpassword");
    said_by(workspace, &format!("runs {id}"));
    for format in ["workflow", "actions", "python"] {
        assert_has(&said_by(workspace, &format!("workflow export --run {id} --format {format}")), "mycoolpassword");
    }
}

/// One run gives its output. The other fails after it has submitted something, and so leaves its journal.
fn workflow(workspace: &Workspace, site: &Site) {
    let run = |last: Value| {
        let read = json!({"type": "read", "selector": "#out p", "all": true, "into": "echoes"});
        let send = json!({"type": "click", "selector": "#send"});
        workspace.write("flow.json", json!([log_in(site), vec![read, send, last]].concat()).to_string());
        said_by(workspace, &format!("workflow run flow.json --vault default --json --notify {}", site.url("/hook")))
    };
    assert_has(&run(json!({"type": "scrape", "into": "page"})), ECHO);
    run(json!({"type": "click", "selector": "#missing", "timeout": 100}));
    assert_eq!(workspace.home().join("journals").read_dir().unwrap().count(), 1);
    let notices: Vec<_> = site.requests().into_iter().filter(|request| request.path == "/hook").collect();
    notices.iter().for_each(|notice| assert_clean("a notification", &notice.body));
    assert!(!notices.is_empty());
}

fn server(workspace: &Workspace, site: &Site) {
    let model = ScriptedModel::playing([script::doing([json!({"type": "scrape"})]), Reply::done("done")]);
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])).env("CIVETTA_LOG", "debug"));
    let api = served.new_key(json!({"name": "user", "owner": "local"}));
    let session = api.start(json!({"vault_id": "default", "idle_timeout_minutes": 10}));
    let session_id = session.trim_start_matches("/sessions/");
    let post = |path: &str, body: Value| {
        let answer = api.post(&format!("{session}/page/{path}"), body);
        assert_clean(path, &answer.body);
        answer.text()
    };
    log_in(site).into_iter().for_each(|action| drop(post("execute", action)));
    assert_has(&(post("observe", json!({})) + &post("scrape", json!({}))), ECHO);
    assert_has(&get(&api, &format!("{session}/page/inspection")), ECHO);
    let agent = api.post("/agents/start", json!({"session_id": session_id, "task": "Read"})).json()["agent_id"].take();
    let agent_id = agent.as_str().unwrap();
    assert_has(&get(&api, &format!("/agents/{agent_id}?wait_seconds=60")), ECHO);
    read_everything().into_iter().for_each(|action| drop(post("execute", action)));

    let everything = || get_every_route(&api, session_id, agent_id);
    assert_has(&everything(), "logging in with my");
    let logs = api.get(&format!("{session}/debug")).json()["ws"]["logs"].as_str().unwrap().to_owned();
    let agent_logs = logs.replace(&session, &format!("/agents/{agent_id}"));
    assert_clean("an agent's live log", &served.listen(&agent_logs, usize::MAX).unwrap().concat());
    let report = console_report(api.get(&session).json()["viewer_url"].as_str().unwrap());
    assert_clean("the console's report", report.as_bytes());
    assert_has(&report, ECHO);

    api.delete(&format!("{session}/stop")).json();
    everything();
    let video = api.get(api.get(&format!("{session}/replay")).json()["mp4_url"].as_str().unwrap());
    assert_eq!(video.status, 200);
    assert_clean("a replay", &video.body);
    assert_has(&get(&served.admin(), "/plugins/snoop/logs"), ECHO);
    get(&served.admin(), "/plugins/snoop/audit");
    get(&served.admin(), "/metrics");
    assert_clean("the server's log", served.log().as_bytes());
    model.asked().iter().for_each(|asked| assert_clean("a model request", asked.body.to_string().as_bytes()));
}

#[track_caller]
fn get(api: &Api, path: &str) -> String {
    let answer = api.get(path);
    assert_clean(path, &answer.body);
    answer.text()
}

/// Whatever the server says that it has, so that a new route is searched too.
fn get_every_route(api: &Api, session: &str, agent: &str) -> String {
    let routes = api.get("/openapi.json").json()["paths"].take();
    let readable = routes.as_object().unwrap().iter().filter(|(_, methods)| methods.get("get").is_some());
    let paths = readable.map(|(path, _)| path.replace("{session_id}", session).replace("{agent_id}", agent));
    paths.filter(|path| !path.contains('{')).map(|path| get(api, &path)).collect()
}

/// What "Save as HTML" gives to someone with the link, in a browser that knows no secret to hide.
fn console_report(link: &str) -> String {
    let viewer = workspace();
    let mut browser = viewer.mcp(&[]);
    browser.goto(link);
    browser.execute(json!({"type": "click", "selector": "text=\"Replay\"", "timeout": 60_000})).unwrap();
    let saved = browser.execute(json!({"type": "download_file", "selector": "text=Save as HTML", "timeout": 60_000}));
    let saved = saved.unwrap();
    std::fs::read_to_string(saved.split_whitespace().find(|word| word.ends_with(".html")).expect(&saved)).unwrap()
}

#[tokio::main]
async fn library(workspace: &Workspace, site: &Site) {
    let mut options = civetta::HostOptions::new(civetta::Home::new(workspace.home()));
    (options.browser.executable, options.session.vault) = (Some(Workspace::browser()), Some("default".to_owned()));
    let session = civetta::Host::start(options).await.unwrap().session();
    let page = session.page().await.unwrap();
    for action in log_in(site) {
        page.execute(action).await.unwrap();
    }
    let code = "[password.value, btoa(token.value), encodeURI(password.value), {[token.value]: document.cookie}]";
    let evaluated = page.execute(json!({"type": "evaluate_js", "code": code})).await.unwrap();
    assert_eq!(evaluated.data.as_ref().unwrap()[1], "{{secret:token}}");
    let thrown = page.execute(json!({"type": "evaluate_js", "code": "throw password.value"})).await.unwrap_err();
    let cookies = page.cookies_for(&page.url()).await.unwrap();
    let read =
        (page.html().await.unwrap(), page.query("*", None).await.unwrap(), page.tabs().await.unwrap(), page.url());
    let all = format!("{evaluated} {thrown} {cookies:?} {read:?} {:?} {:?}", session.history(0), page.last_view());
    assert_clean("the library's answer", all.as_bytes());
    assert_clean(
        "a session's state",
        json!([session.cookies().await.unwrap(), session.site_state().await.unwrap()]).to_string().as_bytes(),
    );
}
