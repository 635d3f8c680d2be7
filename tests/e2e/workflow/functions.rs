//! Functions on the server. Notte's own SDK drives them in tests/sdk/test_functions.py.

use civetta_test_support::{Answer, Api, Site};
use serde_json::{Value, json};

use super::{parsed, posts};
use crate::plugins::guests::component;
use crate::workspace;

pub fn upload(api: &Api, path: &str, file: impl AsRef<[u8]>) -> Answer {
    let head = b"--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"f\"\r\n\r\n";
    let form = [&head[..], file.as_ref(), b"\r\n--edge--\r\n"].concat();
    api.clone().header("content-type", "multipart/form-data; boundary=edge").send("POST", path, form)
}

/// Returns its path.
pub fn deploy(api: &Api, file: impl AsRef<[u8]>) -> String {
    format!("/functions/{}", upload(api, "/functions/", file).json()["function_id"].as_str().unwrap())
}

fn run(api: &Api, function: &str, variables: Value) -> Value {
    api.post(&format!("{function}/runs/start"), json!({"variables": variables, "stream": false})).json()
}

fn posting(site: &Site) -> String {
    json!([{"type": "goto", "url": site.url("/")}, {"type": "click", "selector": "button"}]).to_string()
}

fn form() -> Site {
    Site::new(&[("/", "<form method=post><button>Send</button></form>"), ("/hook", "")])
}

#[test]
fn a_run_streams_its_logs_starts_once_and_tells_of_its_end() {
    let (site, workspace) = (form(), workspace());
    let server = workspace.serve(&[]);
    let api = server.admin();
    assert!(upload(&api, "/functions", "[\n{\"type\": \"clik\"}]").refusal(422).contains("function:2:"));
    let function = deploy(&api, posting(&site));
    let created = api.post(&format!("{function}/runs/create"), json!({})).json();
    let path = format!("{function}/runs/{}", created["function_run_id"].as_str().unwrap());
    let stream = api.post(&path, json!({"callback_url": site.url("/hook")})).text();
    let events: Vec<_> = stream.lines().filter_map(|line| line.strip_prefix("data: ")).map(parsed).collect();
    assert_eq!([&events[0]["type"], &events[1]["type"]], ["session_start", "log"]);
    assert_eq!(parsed(events.last().unwrap()["message"].as_str().unwrap())["status"], "closed");
    assert!(api.post(&path, json!({})).refusal(422).contains("already"));
    api.until(&path, |_| posts(&site).iter().any(|body| body.contains(r#""kind":"function""#)));
    assert_eq!(posts(&site).len(), 2);

    let other = server.new_key(json!({"name": "other"}));
    [&function, &path].into_iter().for_each(|path| drop(other.get(path).refusal(404)));
    other.post(&format!("{function}/fork"), json!({})).refusal(404);
    api.send("PATCH", &function, r#"{"shared": true}"#).json();
    other.post(&format!("{function}/fork"), json!({})).json();
    other.post(&format!("{function}/runs/start"), json!({})).refusal(404);
}

#[test]
fn a_run_is_stopped() {
    let workspace = workspace();
    let server = workspace.serve(&[]);
    let function =
        deploy(&server.admin(), r#"[{"type": "wait", "time_ms": 30000}, {"type": "wait", "time_ms": 30000}]"#);
    let runs = format!("{function}/runs");
    let has_session = |answer: &Answer| answer.json()["items"][0]["session_id"].is_string();
    std::thread::scope(|scope| {
        let api = server.admin();
        let running = scope.spawn(|| run(&server.admin(), &function, json!({})));
        let listed = api.until(&runs, has_session).json();
        api.delete(&format!("{runs}/{}", listed["items"][0]["function_run_id"].as_str().unwrap())).json();
        assert!(running.join().unwrap()["result"].as_str().unwrap().contains("stopped"));
    });
    server.admin().until("/sessions", |open| open.json()["items"] == json!([]));
}

#[test]
fn a_schedule_survives_a_restart_and_two_servers_share_its_turns() {
    let (site, workspace) = (form(), workspace());
    let first = workspace.serve(&[]);
    let function = deploy(&first.admin(), posting(&site));
    let schedule = |cron: &str| first.admin().post(&format!("{function}/schedule"), json!({"cron": cron}));
    assert!(schedule("every day").refusal(422).contains("0 12 * * *"));
    let began = std::time::Instant::now();
    schedule("rate(5 seconds)").json();
    first.kill();

    let servers = [workspace.serve(&[]), workspace.serve(&[])];
    let api = servers[0].admin();
    let runs = format!("{function}/runs?page_size=100");
    api.until(&runs, |_| posts(&site).len() >= 3);
    api.delete(&format!("{function}/schedule")).json();
    let count = api.get(&runs).json()["items"].as_array().unwrap().len() as u64;
    assert!(count <= (began.elapsed().as_secs() + 1) / 5, "{count} runs in {:?}", began.elapsed());
}

#[test]
fn a_component_runs_in_the_sandbox_and_python_says_how_to_become_one() {
    let workspace = workspace();
    let server = workspace.serve(&[]);
    let api = server.new_key(json!({"name": "tenant"}));
    let greeter = deploy(&api, component("tests/guests/greeter"));
    assert!(run(&api, &greeter, json!({"name": "Ada"}))["result"].as_str().unwrap().contains("Ada"));
    assert_eq!(run(&api, &greeter, json!({"nmae": "Ada"}))["status"], "failed");
    assert!(upload(&api, "/functions", component("tests/guests/probe")).refusal(422).contains("a tool called `run`"));
    assert_eq!(workspace.run(["plugin", "list", "--json"]).success().trim(), "[]");

    let python = deploy(&api, "def run(a: dict[str, int], *, b='x, y'):\n    open('ran', 'w')\n");
    let variables = json!([{"name": "a", "type": "dict[str, int]", "default": null}, {"name": "b", "type": null, "default": "'x, y'"}]);
    assert_eq!(api.get(&python).json()["variables"], variables);
    assert!(
        run(&api, &python, json!({}))["result"].as_str().unwrap().contains("civetta plugin new NAME --lang python")
    );
}

#[test]
fn a_notice_goes_only_where_sessions_may() {
    let (site, workspace) = (form(), workspace());
    let server = workspace.serve(&["--private-addresses", "deny"]);
    let api = server.admin();
    let function = deploy(&api, r#"[{"type": "wait", "time_ms": 1}]"#);
    api.post(&format!("{function}/runs/start"), json!({"stream": false, "callback_url": site.url("/hook")})).json();
    api.until("/health", |_| server.log().contains("a notice was not sent"));
    assert!(site.requests().is_empty());
}
