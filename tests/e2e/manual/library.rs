//! Runs the manual's examples of the Rust library, and holds the pages to what is compiled.

use civetta::client::Client;
use civetta::{AgentOptions, Fallback, Home, Host, HostOptions, Model, ModelOptions, Prompt, Result, Schema, Task};
use civetta_shop::Shop;
use civetta_test_support::manual::Page;
use civetta_test_support::{Reply, ScriptedModel, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

const COMPILED: [&str; 4] = [
    "tests/e2e/manual/library.rs",
    "host/civetta/examples/browse.rs",
    "host/civetta/examples/native_tool.rs",
    "host/session/src/actions/pointer.rs",
];

#[test]
fn every_example_is_code_that_is_compiled() {
    // Without all that rustfmt may change.
    let bare = |code: &str| code.replace(|letter: char| letter.is_whitespace() || letter == ',', "");
    let compiled = bare(&COMPILED.map(|path| Page::read(path).text).concat());
    // The guides' Rust is for plugins, which their own tests build.
    let pages = Page::all().into_iter().filter(|page| !page.path.starts_with("docs/guides/"));
    let blocks: Vec<_> = pages.flat_map(|page| page.blocks()).filter(|block| block.language == "rust").collect();
    assert!(!blocks.is_empty());
    for paragraph in blocks.iter().flat_map(|block| block.text.split("\n\n")) {
        assert!(compiled.contains(&bare(paragraph)), "none of {COMPILED:?} has:\n{paragraph}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_examples_run() {
    let server = ScriptedModel::playing([
        Reply::json(json!({"is_fruit": true})),
        Reply::done(json!({"name": "Enamel kettle", "euros": 29})),
        Reply::done("It is there."),
        Reply::done("Signing in."),
    ]);
    let (workspace, shop, name) = (crate::workspace(), Shop::start().await.unwrap(), ScriptedModel::NAMES[0]);
    let mut options = HostOptions::new(Home::new(workspace.home()));
    options.browser.executable = Some(Workspace::browser());
    let host = Host::start(options).await.unwrap();
    let (base_url, key) = (Some(server.base_url(name)), Some(ScriptedModel::KEY.to_owned()));
    host.lend_model(&Model::new(name, ModelOptions { base_url, key, ..ModelOptions::default() }).unwrap());

    let address = shop.url("");
    ask_a_model(&host).await.unwrap();
    run_an_agent(&host, &address).await.unwrap();
    run_a_fallback_block(&host, &address).await.unwrap();
    browse(&Client::on(host).await.unwrap(), &address).await.unwrap();
}

async fn ask_a_model(host: &Host) -> Result<()> {
    #[derive(Deserialize, JsonSchema)]
    struct Kind {
        is_fruit: bool,
    }

    let prompt = Prompt { schema: Some(Schema::of::<Kind>()?), ..Prompt::new("Is a tomato a fruit?") };
    let answer = host.model()?.ask(&prompt).await?;

    assert!(serde_json::from_str::<Kind>(&answer.text).unwrap().is_fruit);
    Ok(())
}

async fn run_an_agent(host: &Host, shop: &str) -> Result<()> {
    #[derive(Deserialize, JsonSchema)]
    struct Offer {
        name: String,
        euros: f64,
    }

    let mut agent = host.agent(&host.session(), host.model()?, AgentOptions::default());
    agent.on_event(|event| eprintln!("{event:?}"));
    let offer: Offer = agent.run_for(Task::new("Find the cheapest kettle").at(shop)).await?;
    let report = agent.run("Now put it in the basket").await;

    assert_eq!((offer.name.as_str(), offer.euros, report.outcome()?), ("Enamel kettle", 29.0, "It is there."));
    Ok(())
}

async fn run_a_fallback_block(host: &Host, shop: &str) -> Result<()> {
    let session = host.session();
    let report = Fallback::new(&session, "Put one copper kettle in the basket")
        .with_agent(host.agent(&session, host.model()?, AgentOptions::default()))
        .run([
            json!({"type": "goto", "url": format!("{shop}/product/0")}),
            json!({"type": "click", "selector": "text=Add to basket"}),
        ])
        .await;

    assert!(report.success && report.outcomes.len() == 2 && report.agent.is_none(), "{report:?}");
    Ok(())
}

async fn browse(client: &Client, shop: &str) -> Result<()> {
    let session = client.session().await?;
    session.goto(shop).await?;
    println!("{}", session.observe().await?.text);
    session.execute(json!({"type": "click", "id": "L2"})).await?;
    println!("{}", session.agent().run("What is this page for?").await?.outcome()?);

    assert!(session.observe().await?.text.contains("# Your account"));
    session.stop().await.map(drop)
}
