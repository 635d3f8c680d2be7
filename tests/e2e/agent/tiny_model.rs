//! A real llama.cpp server, with a model far too small to do a task: these show only that the two sides fit.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use civetta::{AgentType, Ending, Extraction, Prompt, Schema, ScrapeOptions, Task};
use civetta_test_support::Site;

use super::*;

pub fn slow_test_file(name: &str) -> String {
    let path = format!("{}/../../target/slow-tests/{name}", env!("CARGO_MANIFEST_DIR"));
    assert!(std::fs::exists(&path).unwrap(), "{name} is missing: run scripts/setup-slow-tests");
    path
}

struct Llama {
    server: Child,
    origin: String,
}

impl Llama {
    fn start() -> Self {
        let port = Site::new(&[]).port().to_string();
        let mut command = Command::new(slow_test_file("llama/bin/llama-server"));
        command.args(["-m", &slow_test_file("tiny.gguf"), "--host", "127.0.0.1", "--port", &port]);
        command.args(["-c", "8192", "--parallel", "1", "--temp", "0", "--n-predict", "300", "--repeat-penalty", "1.2"]);
        let mut server = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let llama = Self { server, origin: format!("http://127.0.0.1:{port}") };
        assert!(log.any(|line| line.contains("server is listening")), "llama-server did not start");
        std::thread::spawn(|| log.count());
        llama
    }

    fn model(&self, provider: &str) -> Model {
        let base_url = Some(format!("{}/v1", self.origin));
        let options =
            ModelOptions { base_url, key: Some("none".into()), context_window: Some(8192), ..ModelOptions::default() };
        Model::new(&format!("{provider}/tiny"), options).unwrap()
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server and model that `make test-full` downloads"]
async fn requests_fit_a_real_server() {
    let (llama, rig) = (Llama::start(), Rig::new().await);
    let site = Site::new(&[("/", "<h1>Blue kettle</h1><p>Its colour is blue.</p><button>Buy</button>")]);
    for provider in ["openai", "anthropic"] {
        let prompt = Prompt { max_output_tokens: Some(20), ..Prompt::new("What is the capital of France?") };
        let answer = llama.model(provider).ask(&prompt).await.unwrap();
        assert!(answer.text.contains("Paris") && answer.usage.input_tokens > 0, "{answer:?}");
    }

    let model = llama.model("openai");
    let run = async |agent_type| {
        let options = AgentOptions { agent_type, max_steps: 3, max_actions_per_step: 1, ..AgentOptions::default() };
        rig.host.agent(&rig.session, model.clone(), options).run(Task::new("Click Buy.").at(site.url("/"))).await
    };
    // The server's grammar holds even this model to the schema, so each reply names a real action.
    let report = run(AgentType::Gufo).await;
    assert!(report.steps.iter().any(|step| step.malformed.is_none() && step.actions.len() == 1), "{report:#?}");
    assert!(report.steps.len() == 1 || report.usage.cached_tokens > 1000, "{report:#?}");

    // Its template has no tools, so it answers in prose.
    let report = run(AgentType::Falco).await;
    assert!(
        report.ending == Ending::Failed && report.outcome().unwrap_err().to_string().contains("gufo"),
        "{report:#?}"
    );

    rig.execute(goto(&site.url("/"))).await;
    let page = rig.session.page().await.unwrap().scrape(&ScrapeOptions::default()).await.unwrap();
    let colour = json!({"type": "object", "properties": {"colour": {"enum": ["blue", "red"]}}, "required": ["colour"]});
    let wanted = Extraction { response_format: Some(Schema::new(colour).unwrap()), instructions: None };
    let extracted = model.extract(&page, &wanted).await.unwrap();
    assert_eq!(extracted.success, extracted.data["colour"].is_string(), "{extracted:?}");
}
