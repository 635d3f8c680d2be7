//! Jobs in other people's applications, each kept as a workflow and judged by the application's own data.

mod django;

use std::process::Command;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use civetta_test_support::{Site, Workspace};
use serde_json::{Value, json};

use crate::agent::tiny_model::slow_test_file;
use crate::plugins::guests::repository;
use crate::plugins::servers::Server;
use crate::workspace;

/// Runs one of the workflows beside this file, and returns its output.
#[track_caller]
fn replay(workspace: &Workspace, name: &str, arguments: &[&str]) -> Value {
    let file = repository().join(format!("tests/e2e/apps/{name}.json"));
    let run = ["workflow", "run", file.to_str().unwrap(), "--timeout", "60000"];
    serde_json::from_str(&workspace.run(run.iter().chain(arguments)).success()).unwrap_or_default()
}

#[tokio::main(flavor = "current_thread")]
async fn fetch(url: &str) -> String {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    client.get(url).send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

fn fetch_json(url: &str) -> Value {
    serde_json::from_str(&fetch(url)).unwrap()
}

#[test]
#[ignore = "slow"]
fn gitea_takes_an_account_a_repository_an_edit_and_an_issue() {
    let workspace = workspace();
    let gitea = Server::start(|address| {
        let port = address.rsplit(':').next().unwrap();
        let settings = format!(
            "[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL=http://{address}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
             [database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n"
        );
        let mut gitea = Command::new(slow_test_file("gitea/bin/gitea"));
        gitea.args(["web", "--config"]).arg(workspace.write("gitea/app.ini", settings));
        gitea.env("GITEA_WORK_DIR", workspace.folder().join("gitea")).env("HOME", workspace.folder());
        gitea.env("GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT", "true");
        gitea
    });
    replay(&workspace, "gitea", &["--var", &format!("site={}", gitea.url("")), "--var", "password=hoot-hoot-hoot"]);
    assert_eq!(
        fetch(&gitea.url("/ada/owls/raw/branch/main/README.md")),
        "# Owls\n\nThey hunt (mostly) at \"night\".\n"
    );
    let issues = fetch_json(&gitea.url("/api/v1/repos/ada/owls/issues"));
    let said = |issue: &Value| json!([issue["user"]["login"], issue["title"], issue["labels"][0]["name"]]);
    assert_eq!(
        Value::from_iter(issues.as_array().unwrap().iter().map(said)),
        json!([["ada", "Too loud at night", "bug"]])
    );
}

#[test]
#[ignore = "slow"]
fn todomvc_is_worked_in_react_and_in_vue() {
    let site = Server::start(|address| {
        let mut python = Command::new("python3");
        python.args(["-m", "http.server", "--bind"]).args(address.split(':')).current_dir(slow_test_file("todomvc"));
        python
    });
    for framework in ["react", "vue"] {
        let (site, framework) = (format!("site={}", site.url("")), format!("framework={framework}"));
        assert_eq!(
            replay(&workspace(), "todomvc", &["--var", &site, "--var", &framework]),
            json!({"active": ["Feed both owls"], "stored": [["Buy milk", true], ["Feed both owls", false]]}),
        );
    }
}

#[test]
#[ignore = "slow"]
fn swagger_ui_calls_our_api_from_its_document() {
    let workspace = workspace();
    let served = workspace.serve(&["--warm-sessions", "0"]);
    // The server answers no other origin, so the page's site passes its requests on.
    let server = served.url.clone();
    let pass_on = move |method: Method, uri: Uri, mut headers: HeaderMap, body: Bytes| async move {
        for name in ["host", "origin"] {
            headers.remove(name);
        }
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let answer = client.request(method, format!("{server}{uri}")).headers(headers).body(body).send().await.unwrap();
        (answer.status(), answer.headers().clone(), answer.bytes().await.unwrap())
    };
    let pass_on = axum::routing::any(pass_on);
    let routes = axum::Router::new().route("/openapi.json", pass_on.clone()).route("/vaults/create", pass_on);
    let page = "<!doctype html><meta charset=utf-8><link rel=stylesheet href=swagger-ui.css><div id=ui></div>
        <script src=swagger-ui-bundle.js></script><script>SwaggerUIBundle({url: 'openapi.json', dom_id: '#ui', validatorUrl: null})</script>";
    let site = Site::with_routes(&[("/", page)], routes);
    for (file, kind) in [("swagger-ui.css", "text/css"), ("swagger-ui-bundle.js", "text/javascript")] {
        let content = std::fs::read(slow_test_file(&format!("swagger-ui-dist/{file}"))).unwrap();
        site.add_raw(&format!("/{file}"), &[("content-type", kind)], &content);
    }
    let key = served.admin().post("/keys", json!({"name": "swagger"})).json()["key"].as_str().unwrap().to_owned();
    let output =
        replay(&workspace, "swagger", &["--var", &format!("site={}", site.url("")), "--var", &format!("key={key}")]);
    assert_eq!(output["status"], "200");
    assert_eq!(served.with_key(&key).get("/vaults").json()["items"][0]["name"], "made-by-hand");
}
