//! One suite for the library's client, run in this process and against a server.

use civetta::client::{
    AgentRequest, Client, CloseReason, Credentials, PersonaRequest, Reply, SessionRequest, SessionStatus,
};
use civetta::{Action, Effect, ErrorCode, Host, Page, ScreenshotOptions};
use civetta_agent::{Model, ModelOptions};
use civetta_test_support::{Reply as Says, ScriptedModel, Served};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Runtime;

use super::site;
use crate::workspace;

fn in_process(model: &ScriptedModel, test: impl AsyncFnOnce(Client)) {
    let (workspace, name) = (workspace(), ScriptedModel::NAMES[0]);
    let options = crate::host_options(&workspace);
    let reach = ModelOptions {
        base_url: Some(model.base_url(name)),
        key: Some(ScriptedModel::KEY.to_owned()),
        ..ModelOptions::default()
    };
    Runtime::new().unwrap().block_on(async {
        let host = Host::start(options).await.unwrap();
        host.lend_model(&Model::new(name, reach).unwrap());
        test(Client::on(host).await.unwrap()).await;
    });
}

fn on_a_server(model: &ScriptedModel, test: impl AsyncFnOnce(Client)) {
    let workspace = workspace();
    let served = Served::start(model.serve(&mut workspace.serve_command(&[])));
    // With one thread, a drop that waited on the caller's runtime would never end.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(test(Client::connect(&served.url, Served::KEY).unwrap()));
}

macro_rules! both_ways {
    ($($test:ident: $replies:expr,)*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn in_process() {
                super::in_process(&ScriptedModel::playing($replies), super::$test);
            }

            #[test]
            fn on_a_server() {
                super::on_a_server(&ScriptedModel::playing($replies), super::$test);
            }
        }
    )*};
}

both_ways! {
    a_session_browses: [],
    dropping_ends_a_session_unless_it_is_kept: [],
    a_recorded_session_has_a_replay_once_it_has_ended: [],
    vaults_personas_and_profiles: [],
    an_agent_asks_and_answers: [
        Says::Actions(json!([{"type": "help", "reason": "Whose name?"}])),
        Says::Actions(json!([{"type": "fill", "id": "@Name", "value": "Ada"}])),
        Says::done("filled"),
        Says::done(json!({"name": "Ada"})),
        Says::json(json!({"success": true, "error": null, "data": {"name": "Desk"}})),
    ],
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Named {
    name: String,
}

async fn a_session_browses(client: Client) {
    let (site, session) = (site(), client.session().await.unwrap());
    assert!(session.goto(&site.url("/")).await.unwrap().page_replaced);
    let seen = session.observe().await.unwrap();
    assert!(seen.title == "Desk" && seen.text.contains("I1 Name"), "{seen:?}");
    session.execute(json!({"type": "fill", "id": "I1", "value": "Ada"})).await.unwrap();
    let changes = session.changes(None).await.unwrap();
    assert!(changes.text.contains("Ada"), "{changes:?}");
    assert!(session.scrape().await.unwrap().markdown.starts_with("# Desk"));
    assert!(session.screenshot(ScreenshotOptions::default()).await.unwrap().bytes.starts_with(b"\xff\xd8"));
    assert_eq!(
        session.execute(json!({"type": "evaluate_js", "code": "[1, true]"})).await.unwrap().data,
        Some(json!([1, true]))
    );

    for (action, code) in [
        (json!({"type": "click", "id": "B9"}), ErrorCode::UnknownId),
        (json!({"type": "clik"}), ErrorCode::UnknownAction),
    ] {
        assert_eq!(session.execute(action).await.unwrap_err().code, code);
    }
    session.add_file("a \"note\" é.txt", b"hello").await.unwrap();
    let [file] = &session.files().await.unwrap()[..] else { panic!() };
    assert_eq!(
        (file.filename.as_str(), session.file(&file.filename).await.unwrap()),
        ("a _note_ é.txt", b"hello".to_vec())
    );
}

async fn dropping_ends_a_session_unless_it_is_kept(client: Client) {
    let dropped = client.session().await.unwrap().id().to_owned();
    let kept = client.session().await.unwrap().keep_alive();
    assert_eq!(client.session_by_id(&dropped).info().await.unwrap().close_reason, Some(CloseReason::Manual));
    assert_eq!(client.session_by_id(&dropped).observe().await.unwrap_err().code, ErrorCode::SessionClosed);
    client.session_by_id(&kept).observe().await.unwrap();
    assert_eq!(client.sessions(true).await.unwrap()[0].session_id, kept);
    assert_eq!(client.session_by_id(&kept).stop().await.unwrap().status, SessionStatus::Closed);
}

async fn a_recorded_session_has_a_replay_once_it_has_ended(client: Client) {
    let (viewport_width, viewport_height) = (Some(320), Some(240));
    let request =
        SessionRequest { recording: Some(true), viewport_width, viewport_height, ..SessionRequest::default() };
    let (site, session) = (site(), client.session_with(request).await.unwrap());
    session.goto(&site.url("/")).await.unwrap();
    assert!(session.replay().await.unwrap_err().message.contains("still active"));
    let ended = client.session_by_id(&session.stop().await.unwrap().session_id);
    assert_eq!(&ended.replay().await.unwrap()[4..8], b"ftyp");
}

async fn vaults_personas_and_profiles(client: Client) {
    let vault = client.create_vault("team/one").await.unwrap();
    let login =
        Credentials { username: Some("ada".to_owned()), email: None, password: "open sesame".into(), mfa_secret: None };
    vault.set_login("shop.example", &login).await.unwrap();
    assert_eq!(client.vault("team/one").reveal_login("https://www.shop.example/a?b&c").await.unwrap(), login);
    vault.set_secret("pin", &"4711".into(), &["shop.example"], true).await.unwrap();
    assert_eq!(vault.contents().await.unwrap().secrets[0].name, "pin");
    vault.clone().delete().await.unwrap();
    assert_eq!(vault.reveal_secret("pin").await.unwrap_err().code, ErrorCode::NotFound);

    let persona =
        client.create_persona(PersonaRequest { create_vault: true, ..PersonaRequest::default() }).await.unwrap();
    persona.add_login("shop.example").await.unwrap();
    let made = persona.vault().await.unwrap().unwrap().reveal_login("shop.example").await.unwrap();
    assert_eq!(made.email, Some(persona.info().await.unwrap().email));
    assert!(persona.emails(10, Some(std::time::Duration::from_secs(60)), true).await.unwrap().is_empty());

    let profile = client.create_profile("shopper").await.unwrap();
    let cookie = serde_json::from_value(json!({"name": "seat", "value": "1", "domain": "shop.example"})).unwrap();
    profile.add_cookies(&[cookie]).await.unwrap();
    assert_eq!(profile.duplicate("copy").await.unwrap().info().await.unwrap().persisted_domains, ["shop.example"]);
    assert_eq!(client.profiles().await.unwrap().len(), 2);
}

async fn an_agent_asks_and_answers(client: Client) {
    let (site, session) = (site(), client.session().await.unwrap());
    session.goto(&site.url("/")).await.unwrap();
    let run = session
        .agent_with(AgentRequest { interactive: true, ..AgentRequest::default() })
        .start("Fill in the name")
        .await
        .unwrap();
    assert_eq!(run.wait().await.unwrap().question.unwrap().text, "Whose name?");
    run.reply(Reply { answer: "Ada's".to_owned(), ..Reply::default() }).await.unwrap();
    assert_eq!(run.report().await.unwrap().outcome(), Ok("filled"));
    assert_eq!(session.agent().run_for::<Named>("Read the name").await.unwrap(), Named { name: "Ada".to_owned() });
    assert_eq!(session.extract::<Named>("the heading").await.unwrap(), Named { name: "Desk".to_owned() });
}

#[test]
fn an_applications_own_tool_serves_callers_and_agents() {
    let sign = || {
        Action::native("sign", "Sign the form.", Effect::Repeatable, async |page: Page, Named { name }| {
            page.execute(json!({"type": "fill", "selector": "#name", "value": name})).await?;
            Ok(name.len())
        })
    };
    let model =
        ScriptedModel::playing([Says::Actions(json!([{"type": "sign", "name": "Grace"}])), Says::done("signed")]);
    in_process(&model, async |client| {
        client.add_tool(sign()).unwrap();
        assert!(client.add_tool(sign()).unwrap_err().message.contains("taken"));
        let (site, session) = (site(), client.session().await.unwrap());
        session.goto(&site.url("/")).await.unwrap();
        assert_eq!(session.execute(json!({"type": "sign", "name": "Ada"})).await.unwrap().data, Some(json!(3)));
        assert_eq!(
            session.execute(json!({"type": "sign", "nom": "Ada"})).await.unwrap_err().code,
            ErrorCode::InvalidInput
        );
        assert!(session.agent().run("Sign it").await.unwrap().success);
        assert!(session.observe().await.unwrap().text.contains("Grace"));
    });
    let remote = Client::connect("http://localhost:9", "key").unwrap();
    assert!(remote.add_tool(sign()).unwrap_err().hint.unwrap().contains("plugin"));
}
