//! The stand-ins for Slack and Discord answer as those services' documentation says.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use civetta_test_support::script::doing;
use civetta_test_support::{Run, ScriptedModel, Site};
use serde_json::{Value, json};

use super::{command, parsed};
use crate::workspace;

const HOSTILE: &str = "<!channel> @everyone ``` [bank](https://evil.example)";

/// Takes one mail, and returns all that its sender said.
fn mail_server() -> (u16, std::thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move || {
        let (mut stream, _) = listener.accept().unwrap();
        let (mut said, mut in_data) = (String::new(), false);
        stream.write_all(b"220 ready\r\n").unwrap();
        for line in BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok) {
            said += &format!("{line}\n");
            let reply = match line.split(' ').next().unwrap() {
                _ if in_data && line != "." => continue,
                "EHLO" => "250-hello\r\n250 AUTH PLAIN",
                "AUTH" => "235 accepted",
                "DATA" => "354 go on",
                "QUIT" => "221 bye",
                _ => "250 ok",
            };
            in_data = line == "DATA";
            let _ = stream.write_all(format!("{reply}\r\n").as_bytes());
        }
        said
    };
    (port, std::thread::spawn(serve))
}

#[test]
fn every_notifier_gets_page_text_as_text() {
    let page = format!("<p>{}", HOSTILE.replace('<', "&lt;"));
    let site = Site::new(&[
        ("/", &page),
        ("/hook", ""),
        ("/slack-hook", "ok"),
        ("/chat.postMessage", r#"{"ok": true}"#),
        ("/channels/7/messages", "{}"),
    ]);
    let (port, mail) = mail_server();
    let email = json!({"smtp_server": "127.0.0.1", "smtp_port": port, "sender_email": "bot@a.example", "sender_password": "pw", "receiver_email": "me@a.example"});
    let notifiers = [
        site.url("/hook"),
        site.url("/gone"),
        json!({"type": "slack-webhook", "url": site.url("/slack-hook")}).to_string(),
        json!({"type": "slack", "token": "xoxb", "channel_id": "C1"}).to_string(),
        json!({"type": "discord", "token": "abc", "channel_id": 7}).to_string(),
        json!({"type": "email", "config": email}).to_string(),
    ];
    let flags: Vec<_> = notifiers.iter().flat_map(|notifier| ["--notify", notifier]).collect();
    let workflow = json!([{"type": "goto", "url": "{{site}}"}, {"type": "read", "selector": "p", "into": "said"}]);
    let workspace = workspace();
    let run = Run::of(
        command(&workspace, &site, &workflow, &flags)
            .env("CIVETTA_SLACK_URL", site.url(""))
            .env("CIVETTA_DISCORD_URL", site.url("")),
    );
    assert_eq!(run.stderr.matches("could not notify").count(), 1, "{}", run.stderr);
    run.success();

    let sent = |path: &str| -> (Value, String) {
        let request = site.requests().into_iter().find(|request| request.path == path).unwrap();
        let authorization = request.headers.get("authorization").map_or("", |value| value.to_str().unwrap()).to_owned();
        (serde_json::from_slice(&request.body).unwrap(), authorization)
    };
    assert_eq!(sent("/hook").0["data"]["output"]["said"], HOSTILE);
    for (message, _) in [sent("/slack-hook"), sent("/chat.postMessage")] {
        assert!(
            message.to_string().contains("&lt;!channel&gt;") && message["blocks"][1]["text"]["type"] == "plain_text"
        );
    }
    assert_eq!(sent("/chat.postMessage").1, "Bearer xoxb");
    let (message, authorization) = sent("/channels/7/messages");
    assert_eq!((&message["allowed_mentions"], &*authorization), (&json!({"parse": []}), "Bot abc"));
    assert_eq!(message["content"].as_str().unwrap().matches("```").count(), 2);
    let mail = mail.join().unwrap();
    assert!(
        ["AUTH PLAIN", "RCPT TO:<me@a.example>", "text/plain", "@everyone"].iter().all(|part| mail.contains(part)),
        "{mail}"
    );
}

#[test]
fn an_agents_end_is_told_too() {
    let site = Site::new(&[("/hook", "")]);
    let model =
        ScriptedModel::playing([doing([json!({"type": "completion", "success": false, "answer": "No such shop"})])]);
    let workspace = workspace();
    Run::of(model.serve(&mut workspace.command(["run", "Buy tea", "--notify", &site.url("/hook")]))).failure();
    let notice = parsed(&String::from_utf8_lossy(&site.requests()[0].body));
    assert_eq!(
        [&notice["kind"], &notice["success"], &notice["message"]],
        [&json!("agent"), &json!(false), &json!("No such shop")]
    );
}
