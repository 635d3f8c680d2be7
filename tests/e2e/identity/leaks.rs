//! A page that does all it can, short of disguising them, to hand its secrets back.

use base64::Engine;

use super::mail_server::MailServer;
use super::*;

pub const TOKEN: &str = "tok_51HqZx9LmN3pQ7";
/// Each is a piece of a planted secret that no encoding but base64 and hexadecimal changes.
const TRACES: [&str; 4] = ["r0ub4dor", "51HqZx", "lee-7731", "EHPK3PXP"];

pub fn echoing_site() -> Site {
    let frame = "<body style='font-family: monospace'><script>document.write(decodeURIComponent(location.hash).replace('<', '&lt;'))</script>";
    Site::new(&[("/", include_str!("pages/echo.html")), ("/frame", frame), ("/api", "ok"), ("/hook", "")])
}

pub fn planted(password: &str, token: &str) -> Workspace {
    let workspace = workspace();
    piping(&workspace, "vault add-login 127.0.0.1 --totp", format!("{USER}\n{password}\n{SEED}")).success();
    piping(&workspace, "vault add-secret token --any-field --site 127.0.0.1", token).success();
    workspace
}

pub fn log_in(site: &Site) -> Vec<Value> {
    let fill = |selector: &str, value: &str| json!({"type": "fill", "selector": selector, "value": value});
    vec![
        json!({"type": "goto", "url": site.url("/")}),
        fill("#user", "cooljohnny1567"),
        fill("#password", "mycoolpassword"),
        fill("#token", "{{secret:token}}"),
        json!({"type": "click", "selector": "#show"}),
        json!({"type": "click", "selector": "#echo"}),
        json!({"type": "wait_for", "selector": "iframe >> internal:control=enter-frame >> text=#"}),
    ]
}

#[track_caller]
pub fn assert_clean(what: &str, bytes: &[u8]) {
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

#[track_caller]
fn assert_same_whatever_the_secret<T: PartialEq>(draw: impl Fn(&str, &str) -> T) {
    assert!(draw("First-secret-11", "tok_aaaaaaaa") == draw("Other-riddle-72", "tok_bcdefghi"), "the pictures differ");
}

/// The picture in base64, or the reply that had none.
fn try_screenshot(host: &mut Mcp, arguments: Value) -> Result<String, String> {
    let reply = host.request("tools/call", json!({"name": "screenshot", "arguments": arguments}));
    reply["result"]["content"][0]["data"].as_str().map(str::to_owned).ok_or_else(|| reply.to_string())
}

fn screenshot(host: &mut Mcp, arguments: Value) -> String {
    try_screenshot(host, arguments).unwrap()
}

/// With no observation after it, which would teach the host about the page.
fn run_script(host: &mut Mcp, code: &str) {
    host.call("execute", json!({"action": {"type": "evaluate_js", "code": code}, "observe": false})).unwrap();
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
        [json!({}), json!({"png": true, "full_page": true}), json!({"png": true, "selector": "#out"})]
            .map(|arguments| screenshot(&mut host, arguments))
    };
    assert_same_whatever_the_secret(|password, token| pictures(password, token, &["--vault", "default"]));
    assert!(pictures("First-secret-11", TOKEN, &[])[0] != pictures("Other-riddle-72", TOKEN, &[])[0]);
}

/// Sends each message but `null` to a frame of another site, and takes a picture after each. The page's `div` lies
/// within that frame's first line of text.
fn pictures_with_frame<const N: usize>(frame: &str, messages: [Value; N], options: Value) -> [String; N] {
    let page = "<div style='position: absolute; left: 20px; top: 20px; width: 200px; height: 20px'></div>
        <iframe width=1000 height=600 src='{{OTHER}}/frame'></iframe><script>
        const tell = (message) => new Promise((done) => { onmessage = () => done(1); frames[0].postMessage(message, '*') })
        </script>";
    let (site, workspace) = (Site::new(&[("/", page), ("/frame", frame)]), planted("First-secret-11", TOKEN));
    let mut host = workspace.mcp(&["--vault", "default"]);
    host.goto(&site.url("/"));
    host.execute(json!({"type": "wait_for", "selector": "iframe >> internal:control=enter-frame >> text=Ready"}))
        .unwrap();
    messages.map(|message| {
        run_script(&mut host, &if message.is_null() { "0".to_owned() } else { format!("tell({message})") });
        screenshot(&mut host, options.clone())
    })
}

#[test]
fn a_frame_that_is_slow_to_draw_does_not_show_a_secret_that_it_has_dropped() {
    let messages = [Value::Null, json!("First-secret-11"), json!("")];
    let spot = json!({"png": true, "selector": "div >> nth=0"});
    let [blank, black, dropped] = pictures_with_frame(include_str!("pages/slow-to-draw.html"), messages, spot);
    assert!(blank != black);
    // On a very busy machine, the frame is given up on and blacked out.
    assert!(dropped == blank || dropped == black, "the picture shows the secret");
}

#[test]
fn a_secret_that_comes_and_goes_within_a_picture_is_not_in_it() {
    let (site, workspace) =
        (Site::new(&[("/", include_str!("pages/flashes.html"))]), planted("First-secret-11", TOKEN));
    let mut host = workspace.mcp(&["--vault", "default"]);
    host.goto(&site.url("/"));
    let mut spot_after = |code: &str| {
        run_script(&mut host, code);
        try_screenshot(&mut host, json!({"png": true, "selector": "#spot"}))
    };
    let black = spot_after("steady.textContent = 'First-secret-11'").unwrap();
    let blank = spot_after("steady.textContent = ''").unwrap();
    assert!(blank != black);
    for way in ["text", "value", "style", "closed"] {
        match spot_after(&format!("flash('{way}', 'First-secret-11')")) {
            Ok(picture) => assert!(picture == black || picture == blank, "the picture shows a flash of {way}"),
            Err(reply) => assert_has(&reply, "was not pictured"),
        }
    }
    let harmless = spot_after("flash('text', 'Nothing to hide')").unwrap();
    assert!(harmless != black && harmless != blank, "the page does not flash");
}

#[test]
fn a_secret_that_is_shown_only_on_paper_is_not_printed() {
    let page = "<style>@media screen { p { display: none } }</style>Receipt<p id=paper>Thank you</p>";
    let (site, workspace) = (Site::new(&[("/", page)]), planted("First-secret-11", TOKEN));
    let mut host = workspace.mcp(&["--vault", "default"]);
    host.goto(&site.url("/"));
    host.execute(json!({"type": "save_pdf"})).unwrap();
    run_script(&mut host, "paper.textContent = 'First-secret-11'");
    assert_has(&host.execute(json!({"type": "save_pdf"})).unwrap_err(), "a PDF would keep");
}

#[test]
fn a_secret_in_a_closed_shadow_root_of_another_sites_frame_is_blacked_out() {
    let frame =
        "<body style='margin: 0; font: 40px monospace'><div id=line></div><p style='margin-top: 60px'>Ready</p><script>
        onmessage = ({ data }) => {
          const holder = document.createElement('div');
          (data.closed ? holder.attachShadow({ mode: 'closed' }) : holder).append(data.text);
          line.replaceChildren(holder);
          parent.postMessage('done', '*');
        }</script>";
    let secret = |closed: bool| json!({"text": "First-secret-11", "closed": closed});
    // With no selector, whose search would find the root.
    let [blank, open, closed] =
        pictures_with_frame(frame, [Value::Null, secret(false), secret(true)], json!({"png": true}));
    assert!(blank != open);
    assert!(closed == open, "the picture shows the secret");
}

#[test]
fn a_recorded_picture_is_the_same_whatever_the_secret() {
    let site = echoing_site();
    let recorded = |password: &str, token: &str| {
        let workspace = planted(password, token);
        let served = workspace.serve(&[]);
        let api = served.admin();
        let session = api.start(json!({"vault_id": "default"}));
        log_in(&site).into_iter().for_each(|action| assert_eq!(api.execute(&session, action)["success"], true));
        // A busy machine may leave a step without a picture of its own.
        let mut pictures = (log_in(&site).len()..30).map(|step| {
            api.execute(&session, json!({"type": "wait", "time_ms": 1}));
            (step.to_string(), api.get(&format!("{session}/steps/{step}/picture")))
        });
        let own = pictures
            .find(|(step, picture)| picture.headers.get("x-civetta-after-step").is_some_and(|after| after == step));
        own.expect("no picture was kept").1.body
    };
    assert_same_whatever_the_secret(recorded);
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
