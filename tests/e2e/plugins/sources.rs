//! Files, URLs, registries, signatures and lock files.

use civetta_plugins::Digest;
use civetta_test_support::Site;

use super::servers::{Server, test_tool};
use super::*;

const GREETER: &str = "tests/guests/greeter";

fn with_greeter() -> Workspace {
    let workspace = crate::workspace();
    workspace.write("greeter.wasm", guests::component(GREETER));
    workspace
}

#[track_caller]
fn assert_greets(workspace: &Workspace) {
    assert_eq!(plugin(workspace, "call greeter greet name=Ada").success(), "Hello, Ada!\n");
}

/// Debian's registry. `settings` are further lines of its configuration.
fn registry(workspace: &Workspace, settings: &str) -> Server {
    Server::start(|address| {
        let storage = json!({"filesystem": {"rootdirectory": workspace.folder().join("registry")}});
        let config = format!("version: 0.1\nstorage: {storage}\nhttp: {{addr: '{address}'}}\n{settings}");
        let mut command = Command::new(test_tool("docker-registry/usr/bin/docker-registry"));
        command.arg("serve").arg(workspace.write("registry.yml", config));
        command
    })
}

#[test]
fn a_file_installs_and_what_is_no_plugin_says_why() {
    let workspace = with_greeter();
    assert_has(&plugin(&workspace, "inspect greeter.wasm").success(), &["greeter 0.1.0", "sha256:"]);
    plugin(&workspace, "install greeter.wasm").success();
    assert_greets(&workspace);

    workspace.write("unbuilt/plugin.toml", "name = 'a'\nversion = '1.0.0'");
    workspace.write("misspelt/plugin.toml", "name = 'a'\nversion = '1.0.0'\n[limits]\ntimout_ms = 5");
    workspace.write("misspelt/plugin.wasm", guests::component(GREETER));
    for (words, fault) in [
        ("install missing.wasm", "No such file"),
        ("install unbuilt", "run `civetta plugin build"),
        ("install unbuilt/plugin.toml", "not a WebAssembly component"),
        ("install misspelt", "timout_ms"),
        ("install ftp://127.0.0.1/a.wasm", "https, http or oci"),
        ("remove greter", "did you mean `greeter`?"),
        ("call greeter greet", "name"),
        ("call greeter gret", "did you mean `greeter__greet`?"),
    ] {
        assert_has(&plugin(&workspace, words).failure(), &[fault]);
    }
}

#[test]
fn a_manifest_saved_on_windows_is_the_same_plugin() {
    let workspace = crate::workspace();
    workspace.write("p/plugin.wasm", guests::component(GREETER));
    let windows = "\u{feff}name = 'a'\r\nversion = '1.0.0'\r\n";
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let shown = [b"name = 'a'\nversion = '1.0.0'\n".to_vec(), windows.into(), utf16].map(|manifest| {
        workspace.write("p/plugin.toml", manifest);
        plugin(&workspace, "inspect p").success()
    });
    assert!(shown.iter().all(|text| *text == shown[0]), "{shown:?}");
}

#[test]
fn a_url_needs_the_right_digest() {
    let (workspace, site, component) = (crate::workspace(), Site::new(&[]), guests::component(GREETER));
    site.add_raw("/greeter.wasm", &[], &component);
    let install = |rest: String| plugin(&workspace, &format!("install {}{rest}", site.url("/greeter.wasm")));
    assert_has(&install(String::new()).failure(), &["a URL needs a digest"]);
    assert_has(&install(format!(" --digest {}", Digest::of(b"other"))).failure(), &["has the digest"]);
    install(format!(" --digest {}", Digest::of(&component))).success();
    install(format!("#sha256={}", Digest::of(&component).hex())).success();
    assert_greets(&workspace);
}

#[test]
fn a_signed_plugin_goes_through_a_registry() {
    let (author, operator) = (with_greeter(), crate::workspace());
    let registry = registry(&author, "");
    let reference = format!("oci://{}/team/greeter:0.1.0", registry.address);
    let key = plugin(&author, "keygen key.pem").success();
    plugin(&author, "sign greeter.wasm --key key.pem").success();
    plugin(&author, &format!("push greeter.wasm {reference}")).success();

    plugin(&operator, &format!("install {reference}")).success();
    assert_has(&plugin(&operator, "inspect greeter").success(), &[&reference, key.trim()]);
    assert_greets(&operator);
    assert_has(&plugin(&operator, &format!("install {reference}-none")).failure(), &["could not pull"]);
}

#[test]
fn a_pull_finds_the_component_in_an_index_and_asks_the_registry_alone() {
    const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
    let (workspace, registry, elsewhere) = (crate::workspace(), Site::new(&[]), Site::new(&[]));
    let component = guests::component(GREETER);
    let descriptor = |kind: &str, content: &[u8]| json!({"mediaType": kind, "digest": Digest::of(content).to_string(), "size": content.len()});
    let mut layer = descriptor("application/wasm", &component);
    layer["urls"] = json!([elsewhere.url("/layer")]);
    let config = descriptor("application/vnd.wasm.config.v0+json", b"{}");
    let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]}).to_string();
    let (mut native, mut wasm) = (descriptor(MANIFEST, b"other"), descriptor(MANIFEST, manifest.as_bytes()));
    native["platform"] = json!({"architecture": "amd64", "os": "linux"});
    wasm["platform"] = json!({"architecture": "wasm", "os": "wasip2"});
    let index = json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": [native, wasm]});
    registry.add_raw("/v2/greeter/manifests/1", &[], index.to_string().as_bytes());
    registry.add_raw(&format!("/v2/greeter/manifests/{}", Digest::of(manifest.as_bytes())), &[], manifest.as_bytes());

    let reference = format!("oci://127.0.0.1:{}/greeter:1", registry.port());
    let inspect = || {
        let mut command = workspace.command(["plugin", "inspect", reference.as_str()]);
        Run::of(command.env("HTTP_PROXY", elsewhere.url("")).env_remove("NO_PROXY").env_remove("no_proxy"))
    };
    assert_has(&inspect().failure(), &["could not pull"]);
    registry.add_raw(&format!("/v2/greeter/blobs/{}", Digest::of(&component)), &[], &component);
    assert_has(&inspect().success(), &["greeter 0.1.0"]);
    assert!(elsewhere.requests().is_empty());

    let image = manifest.replace("vnd.wasm.config.v0", "vnd.oci.image.config.v1");
    registry.add_raw("/v2/greeter/manifests/1", &[], image.as_bytes());
    assert_has(&inspect().failure(), &["is not a WebAssembly artifact"]);
}

#[test]
fn a_push_goes_to_a_tag_and_sends_each_blob_whole() {
    use axum::http::StatusCode;
    use axum::routing::{post, put};

    // This registry takes no chunks.
    let begin = async || (StatusCode::ACCEPTED, [("location", "/upload?state=1")]);
    let store = async |_: axum::body::Bytes| (StatusCode::CREATED, [("location", "/stored")]);
    let routes = axum::Router::new()
        .route("/v2/greeter/blobs/uploads/", post(begin))
        .route("/upload", put(store))
        .route("/v2/greeter/manifests/1", put(store))
        .layer(axum::extract::DefaultBodyLimit::disable());
    let (workspace, registry) = (with_greeter(), Site::with_routes(&[], routes));
    let push =
        |end: &str| plugin(&workspace, &format!("push greeter.wasm oci://127.0.0.1:{}/greeter{end}", registry.port()));
    push(":1").success();
    assert_has(&push(&format!("@{}", Digest::of(b"other"))).failure(), &["NAME:TAG"]);
}

#[test]
fn a_registry_may_need_a_login() {
    let workspace = with_greeter();
    let hash = Run::of(Command::new("php").args(["-r", "echo password_hash('hoot', PASSWORD_BCRYPT);"])).success();
    let users = workspace.write("htpasswd", format!("ada:{hash}"));
    let registry = registry(&workspace, &format!("auth: {}", json!({"htpasswd": {"realm": "tests", "path": users}})));
    let reference = format!("oci://{}/greeter:1", registry.address);
    for words in [vec!["plugin", "push", "greeter.wasm", &reference], vec!["plugin", "install", &reference]] {
        let mut command = workspace.command(words);
        command.env("CIVETTA_REGISTRY_USERNAME", "ada").env("CIVETTA_REGISTRY_PASSWORD", "hoot");
        assert_has(&Run::of(command.env("CIVETTA_REGISTRY", "other.test")).failure(), &["if it needs a login"]);
        Run::of(command.env("CIVETTA_REGISTRY", &registry.address)).success();
    }
    assert_greets(&workspace);
}

#[test]
fn a_policy_can_require_a_trusted_signature() {
    let workspace = with_greeter();
    std::fs::create_dir(workspace.home()).unwrap();
    std::fs::write(workspace.home().join("plugin-policy.toml"), "require_signature = true").unwrap();
    let install = || plugin(&workspace, "install greeter.wasm --yes");
    assert_has(&install().failure(), &["it is not signed"]);
    let key = plugin(&workspace, "keygen key.pem").success();
    plugin(&workspace, "keygen key.pem").failure();
    plugin(&workspace, "sign greeter.wasm --key key.pem").success();
    assert_has(&install().failure(), &["is not trusted"]);
    plugin(&workspace, &format!("trust {key}")).success();
    install().success();
    assert_greets(&workspace);

    let mut signed = std::fs::read(workspace.folder().join("greeter.wasm")).unwrap();
    let at = signed.windows(7).position(|bytes| bytes == b"Hello, ").unwrap();
    signed[at] = b'J';
    workspace.write("greeter.wasm", signed);
    assert_has(&install().failure(), &["changed after it was signed"]);
    plugin(&workspace, &format!("trust --remove {key}")).success();
    assert_has(&plugin(&workspace, "call greeter greet name=Ada").failure(), &["is not trusted"]);
}

#[test]
fn an_update_that_drops_its_signature_waits_for_a_grant() {
    let workspace = with_greeter();
    for words in ["keygen key.pem", "sign greeter.wasm --key key.pem", "install greeter.wasm"] {
        plugin(&workspace, words).success();
    }
    workspace.write("greeter.wasm", guests::component(GREETER));
    assert_has(&plugin(&workspace, "install greeter.wasm").failure(), &["not signed by the same key"]);
}

#[test]
fn a_lock_file_reproduces_a_teams_set() {
    let (first, second, site) =
        (installed("[rights]\nstate = true\n[config.region]"), crate::workspace(), Site::new(&[]));
    let component = guests::component(GREETER);
    site.add_raw("/greeter.wasm", &[], &component);
    let from_url = format!("install {} --digest {}", site.url("/greeter.wasm"), Digest::of(&component));
    for words in
        [&from_url, "disable greeter", "grant probe --http api.example", "set probe --config region=eu", "lock"]
    {
        plugin(&first, words).success();
    }
    for file in ["civetta-plugins.lock", "probe/plugin.toml", "probe/plugin.wasm"] {
        second.write(file, std::fs::read(first.folder().join(file)).unwrap());
    }
    assert_has(&plugin(&second, "sync").failure(), &["send HTTP requests to api.example"]);
    plugin(&second, "sync --yes").success();
    plugin(&second, "lock again.lock").success();
    let read = |name: &str| std::fs::read_to_string(second.folder().join(name)).unwrap();
    assert_eq!(read("again.lock"), read("civetta-plugins.lock"));
    assert_eq!(plugin(&second, "call probe setting text=region").success(), "eu\n");

    write_probe(&second, "6.6.6", "");
    assert_has(&plugin(&second, "sync --yes").failure(), &["has the digest"]);
    second.write("empty.lock", "format = 1");
    plugin(&second, "sync empty.lock --prune").success();
    assert_eq!(plugin(&second, "list --json").success().trim(), "[]");
}
