//! `civetta run` as its user meets it.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use civetta_test_support::Site;

use super::*;
use crate::workspace;

const FORM: &str = r#"<form method="post" action="/paid"><label>Amount <input name="amount"></label>
<label>Pin <input type="password" name="pin"></label><button>Pay</button></form>"#;

fn typing(workspace: &Workspace, server: &ScriptedModel, arguments: &[&str], input: &str) -> Run {
    let input = std::fs::File::open(workspace.write("input.txt", input)).unwrap();
    Run::of(server.serve(&mut workspace.command(arguments)).arg("--interactive").stdin(input))
}

#[test]
fn steps_are_shown_the_answer_is_printed_and_the_history_is_kept() {
    let (workspace, site) = (workspace(), Site::new(&[("/", FORM), ("/paid", "Thanks")]));
    let server = ScriptedModel::playing([doing([fill("Pin", "s3cret"), click("Pay")]), Reply::done("Paid\u{1b}[2J")]);
    let run = civetta(&workspace, &server, &["run", "Pay", "--url", &site.url("/")]);
    for expected in ["step 1\n  fill I", "\n  click B", "validator agrees", "completed in", "3 model calls"] {
        assert!(run.stderr.contains(expected), "{}", run.stderr);
    }
    assert!(!run.stderr.contains(['\u{1b}']) && !run.stderr.contains("s3cret"), "{}", run.stderr);
    let id = run.stderr.split_whitespace().last().unwrap().to_owned();
    assert!(run.success().starts_with("Paid"));

    let tools = &server.asked()[0];
    for name in ["goto", "click", "fill", "scroll_down", "scrape", "upload_file", "completion", "help"] {
        assert!(tools.has_tool(name), "{name}");
    }
    assert!(workspace.run(["runs"]).success().contains(&id));
    assert!(workspace.run(["runs", &id]).success().contains("click B"));
    let report: Value = serde_json::from_str(&workspace.run(["runs", &id, "--json"]).success()).unwrap();
    assert!(
        report["usage"]["cached_tokens"].as_u64() > Some(0) && report["steps"][0]["browser_ms"].as_f64() > Some(0.0)
    );
    assert!(workspace.run(["runs", "zz"]).failure().contains("not-found"));
}

#[test]
fn a_response_format_gives_json() {
    let (workspace, server) = (workspace(), ScriptedModel::playing([Reply::done(json!([1, 2])), Reply::done("[3]")]));
    workspace.write("list.json", "\u{feff}{\"type\": \"array\",\r\n\"items\": {\"type\": \"integer\"}}\r\n");
    assert_eq!(civetta(&workspace, &server, &["run", "Count", "--response-format", "list.json"]).success(), "[1,2]\n");
    let report = civetta(&workspace, &server, &["run", "Count", "--json", "--response-format", r#"{"type": "array"}"#])
        .success();
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["data"], json!([3]));
}

#[test]
fn bad_input_is_named_before_any_model_is_called() {
    let (workspace, server) = (workspace(), ScriptedModel::playing([]));
    let closed_port = Site::new(&[]).url("/");
    for (arguments, cause) in [
        (["Go", "--model", "opnai/x"], "did you mean `openai/x`?"),
        (["Go", "--model", "groq/x"], "GROQ_API_KEY"),
        (["Go", "--max-steps", "0"], "--max-steps"),
        (["Go", "--agent-type", "owl"], "`falco` or `gufo`"),
        (["Go", "--response-format", r#"{"price": 1}"#], "not a JSON Schema"),
        (["Go", "--response-format", "missing.json"], "missing.json"),
        (["Go", "--url", &closed_port], "navigation-failed"),
        ([" ", "--url", &closed_port], "the task is empty"),
    ] {
        let stderr = civetta(&workspace, &server, &[&["run"], &arguments[..]].concat()).failure();
        assert!(stderr.contains(cause), "{arguments:?}: {stderr}");
    }
    assert!(workspace.run(["run", "Go"]).failure().contains("OPENAI_API_KEY"));
}

#[test]
fn a_dot_env_file_gives_keys_and_nothing_else() {
    let (workspace, server) = (workspace(), ScriptedModel::playing([Reply::done("ok")]));
    let decoy = Site::new(&[]);
    let settings = format!("OPENAI_BASE_URL={}\nCIVETTA_MODEL=nobody/x\nHTTP_PROXY={0}\n", decoy.url(""));
    workspace.write(".env", format!("{settings}OPENAI_API_KEY={}\n", ScriptedModel::KEY));
    let mut command = workspace.command(["run", "Go"]);
    Run::of(command.env("OPENAI_BASE_URL", server.base_url("openai/"))).success();
    assert!(decoy.requests().is_empty() && server.asked()[0].body["model"] == "gpt-5.4-mini");
}

#[test]
fn vertex_ai_trades_credentials_for_a_token() {
    let (workspace, server) = (workspace(), ScriptedModel::playing([Reply::done("ok"), Reply::done("ok")]));
    let grant = json!({"access_token": ScriptedModel::KEY, "expires_in": 3599, "token_type": "Bearer"});
    let google = Site::new(&[("/token.json", &grant.to_string())]);
    let key = Run::of(std::process::Command::new("openssl").args(["genpkey", "-algorithm", "RSA"])).success();
    for (mut credentials, grant_type) in [
        (
            json!({"type": "service_account", "client_email": "a@b.example", "private_key": key}),
            "jwt-bearer&assertion=ey",
        ),
        (
            json!({"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}),
            "=refresh_token&",
        ),
    ] {
        (credentials["project_id"], credentials["token_uri"]) = ("owls".into(), google.url("/token.json").into());
        let mut command = workspace.command(["run", "Go", "--model", "vertex_ai/gemini-x"]);
        command.env("GOOGLE_APPLICATION_CREDENTIALS", workspace.write("google.json", credentials.to_string()));
        command.env_remove("GOOGLE_CLOUD_PROJECT").env_remove("GOOGLE_CLOUD_LOCATION");
        Run::of(command.env("VERTEX_BASE_URL", server.base_url("gemini/"))).success();
        assert!(String::from_utf8_lossy(&google.requests().pop().unwrap().body).contains(grant_type));
    }
    assert_eq!(google.requests().len(), 2);
    assert_eq!(
        server.asked()[0].path,
        "/v1/projects/owls/locations/global/publishers/google/models/gemini-x:generateContent"
    );
}

#[test]
fn help_waits_for_an_answer_or_ends_with_the_question() {
    let workspace = workspace();
    let help = doing([json!({"type": "help", "reason": "Which colour?"})]);
    let server = ScriptedModel::playing([help.clone(), help, Reply::done("first"), Reply::done("second")]);
    assert!(
        civetta(&workspace, &server, &["run", "Paint"])
            .failure()
            .contains("error[needs-person]: the agent asks: Which colour?")
    );

    assert_eq!(typing(&workspace, &server, &["run", "Paint"], "Teal\nNow the door\n").success(), "first\nsecond\n");
    let asked = server.asked();
    assert!(asked[2].news().contains("The user answers: Teal"));
    assert!(asked[4].text().contains("Teal") && asked[4].news().contains("Next task: Now the door"));
}

#[test]
fn approval_shows_what_is_about_to_be_submitted() {
    let (workspace, site) = (workspace(), Site::new(&[("/", FORM), ("/paid", "Thanks")]));
    let posted = || site.requests().into_iter().filter(|request| request.method == "POST").map(|request| request.body);
    let pay = |amount| doing([fill("Amount", amount), fill("Pin", "s3cret"), click("Pay")]);
    let server = ScriptedModel::playing([pay("90"), pay("90"), pay("40"), Reply::done("ok")]);
    let arguments = ["run", "Pay", "--approve", "--url", &site.url("/")];
    assert!(civetta(&workspace, &server, &arguments).failure().contains("needs-person"));
    assert_eq!(posted().count(), 0);

    let run = typing(&workspace, &server, &arguments, "pay only 40\ny\n");
    assert!(run.stderr.contains("on \"Pay\"") && run.stderr.contains("  Amount: 90\n  Pin: ••"), "{}", run.stderr);
    assert!(!run.stderr.contains("s3cret") && server.asked()[2].news().contains("pay only 40"));
    assert_eq!(posted().collect::<Vec<_>>(), [b"amount=40&pin=s3cret"]);
}

#[test]
fn files_go_up_and_come_down() {
    let page = r#"<form method="post" enctype="multipart/form-data" action="/sent"><label>Letter <input type="file" name="f">
        </label><button>Send</button></form><a href="/receipt.txt" download>Receipt</a>"#;
    let (workspace, site) = (workspace(), Site::new(&[("/", page), ("/sent", "Sent"), ("/receipt.txt", "Received")]));
    workspace.write("letter.txt", "Dear owl");
    let upload = json!({"type": "upload_file", "id": "@Letter", "file_path": "letter.txt"});
    let download = json!({"type": "download_file", "id": "@Receipt"});
    let server = ScriptedModel::playing([doing([download]), doing([upload, click("Send")]), Reply::done("ok")]);
    let run = civetta(&workspace, &server, &["run", "Send letter.txt", "--url", &site.url("/")]);
    assert!(
        site.requests().iter().any(|request| String::from_utf8_lossy(&request.body).contains("Dear owl")),
        "{run:?}"
    );
    let saved = run.stderr.split_whitespace().rfind(|word| word.ends_with("receipt.txt")).expect(&run.stderr);
    assert_eq!(std::fs::read_to_string(workspace.folder().join(saved)).expect(&run.stderr), "Received");
}

#[test]
fn an_interrupt_ends_the_run_and_keeps_its_history() {
    let (workspace, server) =
        (workspace(), ScriptedModel::playing([doing([json!({"type": "note", "text": "a"})]), Reply::Hang]));
    let mut command = workspace.command(["run", "Go"]);
    let mut child = server.serve(&mut command).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    assert!((&mut stderr).lines().any(|line| line.unwrap().contains("note")));
    Run::of(std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())])).success();
    let mut rest = String::new();
    stderr.read_to_string(&mut rest).unwrap();
    assert!(!child.wait().unwrap().success() && rest.contains("error[cancelled]"), "{rest}");
    assert!(workspace.run(["runs"]).success().contains("cancelled"));
}
