//! A page that does all it can, short of disguising them, to hand its secrets back.

use base64::Engine;
use civetta_test_support::{Reply, ScriptedModel, script};

use super::mail_server::MailServer;
use super::*;

const TOKEN: &str = "tok_51HqZx9LmN3pQ7";
/// Each is a piece of a planted secret that no encoding but base64 and hexadecimal changes.
const TRACES: [&str; 4] = ["r0ub4dor", "51HqZx", "lee-7731", "EHPK3PXP"];

fn echoing_site() -> Site {
    let frame = "<body style='font-family: monospace'><script>document.write(decodeURIComponent(location.hash).replace('<', '&lt;'))</script>";
    Site::new(&[("/", include_str!("pages/echo.html")), ("/frame", frame), ("/api", "ok")])
}

fn planted(password: &str, token: &str) -> Workspace {
    let workspace = workspace();
    piping(&workspace, "vault add-login 127.0.0.1 --totp", format!("{USER}\n{password}\n{SEED}")).success();
    piping(&workspace, "vault add-secret token --any-field --site 127.0.0.1", token).success();
    workspace
}

fn log_in(site: &Site) -> Vec<Value> {
    let fill = |selector: &str, value: &str| json!({"type": "fill", "selector": selector, "value": value});
    vec![
        json!({"type": "goto", "url": site.url("/")}),
        fill("#user", "cooljohnny1567"),
        fill("#password", "mycoolpassword"),
        fill("#token", "{{secret:token}}"),
        json!({"type": "click", "selector": "#show"}),
        json!({"type": "click", "selector": "#echo"}),
        json!({"type": "wait_for", "selector": "iframe >> internal:control=enter-frame >> body"}),
    ]
}

fn read_everything() -> Vec<Value> {
    vec![
        json!({"type": "observe"}),
        json!({"type": "scrape"}),
        json!({"type": "scrape", "use_link_placeholders": true}),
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

#[track_caller]
fn assert_clean(what: &str, bytes: &[u8]) {
    let base64 = |text: String| base64::engine::general_purpose::STANDARD.encode(text)[8..24].to_owned();
    let text = String::from_utf8_lossy(bytes);
    for trace in TRACES.map(str::to_owned).into_iter().chain([base64(format!("user:{PASSWORD}"))]) {
        if let Some(at) = text.find(&trace) {
            panic!(
                "{what} has `{trace}`: {}",
                &text[text.floor_char_boundary(at.saturating_sub(200))..at + trace.len()]
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn planted_secrets_are_in_no_output_and_no_stored_file() {
    let (site, workspace) = (echoing_site(), planted(PASSWORD, TOKEN));
    civetta(&workspace, "profile create kept").success();
    let flags = ["--vault", "default", "--profile", "kept", "--save-profile", "--cookie-file", "cookies.json"];

    let mut command = workspace.command(["mcp"].iter().chain(&flags));
    command.env("CIVETTA_LOG", "trace").stderr(std::fs::File::create(workspace.folder().join("trace.log")).unwrap());
    let mut host = Mcp::start(command);
    let mut said: Vec<_> = log_in(&site).into_iter().map(|action| host.execute(action).unwrap()).collect();
    for (search, is_found) in [("Wrong password", true), ("Tr0ub", false)] {
        assert_eq!(host.call("observe", json!({"search": search})).unwrap().contains("Wrong password"), is_found);
    }
    assert_has(&host.execute(json!({"type": "read_network", "search": "Tr0ub"})).unwrap(), "no requests");
    said.extend(["get_session_status", "list_sessions"].map(|tool| host.call(tool, json!({})).unwrap()));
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
    assert!(site.requests().iter().any(|request| request.path.contains("r0ub4dor")), "the site never had the secret");
    assert_has(&std::fs::read_to_string(workspace.folder().join("cookies.json")).unwrap(), "kept");
    civetta(&workspace, "profile export kept exported.json").success();
    let exported = std::fs::read_to_string(workspace.folder().join("exported.json")).unwrap();
    assert_clean("an exported profile", exported.as_bytes());
    assert_has(&exported, "sid");

    let steps = log_in(&site).into_iter().chain(read_everything()).map(|action| script::doing([action]));
    let model = ScriptedModel::playing(steps.chain([Reply::done("done")]));
    let mut command =
        workspace.command(["run", "Log in", "--url", &site.url("/"), "--allow-site", "localhost", "--vision"]);
    let run = Run::of(model.serve(command.args(flags).args(["--json", "--max-steps", "40"])));
    assert_clean("a run's progress", run.stderr.as_bytes());
    assert_clean("a run's report", run.success().as_bytes());
    let requests: String = model.asked().iter().map(|asked| asked.body.to_string()).collect();
    assert_clean("a model request", requests.as_bytes());
    assert_has(&requests, "Wrong password mycoolpassword");
    assert_has(&model.asked()[0].system, "{{secret:token}}");

    // What a program that uses the library sees, and so what a plugin is given.
    let mut options = civetta::HostOptions::new(civetta::Home::new(workspace.home()));
    (options.browser.executable, options.session.vault) = (Some(Workspace::browser()), Some("default".to_owned()));
    let session = civetta::Host::start(options).await.unwrap().session();
    let page = session.page().await.unwrap();
    for action in log_in(&site) {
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

    let stored = [workspace.home(), workspace.folder()].into_iter().flat_map(walkdir::WalkDir::new).map(Result::unwrap);
    for entry in stored.filter(|entry| entry.file_type().is_file()) {
        let path = entry.path().to_string_lossy();
        assert_clean("a file's name", path.as_bytes());
        assert_clean(&path, &std::fs::read(entry.path()).unwrap());
    }
}

#[test]
fn a_picture_is_the_same_whatever_the_secret() {
    let site = echoing_site();
    let pictures = |password: &str, token: &str, vault: &[&str]| {
        let workspace = planted(password, token);
        let mut host = workspace.mcp(vault);
        for mut action in log_in(&site) {
            if vault.is_empty() && action["selector"] == "#password" {
                action["value"] = password.into();
            }
            host.execute(action).unwrap();
        }
        [json!({}), json!({"png": true, "full_page": true}), json!({"png": true, "selector": "#out"})].map(
            |arguments| {
                let reply = host.request("tools/call", json!({"name": "screenshot", "arguments": arguments}));
                reply["result"]["content"][0]["data"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
            },
        )
    };
    let with_vault = ["--vault", "default"];
    let [one, other] = [("First-secret-11", "tok_aaaaaaaa"), ("Other-riddle-72", "tok_bcdefghi")];
    assert!(pictures(one.0, one.1, &with_vault) == pictures(other.0, other.1, &with_vault));
    assert!(pictures(one.0, one.1, &[])[0] != pictures(other.0, other.1, &[])[0]);
}

#[test]
fn a_download_is_scrubbed_in_its_own_encoding() {
    let (site, workspace) = (Site::new(&[]), planted(PASSWORD, TOKEN));
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let mut host = workspace.mcp(&["--vault", "default"]);
    for (number, encode) in encodings.into_iter().enumerate() {
        let (path, name) = (format!("/file{number}"), format!("sheet{number}.csv"));
        site.add_raw(&path, &[("content-type", "text/csv")], &encode(&format!("Café;{PASSWORD};{TOKEN}")));
        let link = format!("<a href={path} download={name}>Save</a>");
        site.add_raw(&format!("/{number}"), &[("content-type", "text/html")], link.as_bytes());
        host.goto(&site.url(&format!("/{number}")));
        let said = host.execute(json!({"type": "download_file", "selector": "a"})).unwrap();
        assert_has(&said, "held a secret");
        let mut stored = [workspace.home(), workspace.folder()].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let kept = stored.find(|entry| entry.path().ends_with(&name)).unwrap();
        assert_eq!(std::fs::read(kept.path()).unwrap(), encode("Café;mycoolpassword;{{secret:token}}"));
    }
}

#[test]
fn mail_does_not_tell_the_password_of_a_site_that_was_not_visited() {
    let mail = MailServer::start();
    let workspace = mail.workspace("*@catch.example");
    let persona = civetta(&workspace, "persona create ann --vault --json").success();
    let persona: Value = serde_json::from_str(&persona).unwrap();
    let [address, vault] = ["email", "vault_id"].map(|field| persona[field].as_str().unwrap());
    piping(&workspace, &format!("vault add-login shop.example --user ann --vault {vault}"), TOKEN).success();
    mail.postbox().deliver(&format!("From: a@shop.example\nTo: {address}\nSubject: {TOKEN}\n\nYours is {TOKEN}"));
    let read = workspace.mcp(&["--persona", "ann"]).execute(json!({"type": "email_read"})).unwrap();
    for said in [read, civetta(&workspace, "persona emails ann --json").success()] {
        assert_clean("a message", said.as_bytes());
        assert_has(&said, "Yours is mycoolpassword");
    }
}
