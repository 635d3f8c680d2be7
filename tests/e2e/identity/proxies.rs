//! Tinyproxy and MicroSocks, from Debian. Each connects from a loopback address of its own, which the site reports.

use std::net::SocketAddr;
use std::process::Command;

use super::*;
use crate::plugins::servers::Server;

const PAGE: &str = r#"<p id="out"></p><script>
const socket = new WebSocket(`ws://${location.host}/socket`);
socket.onmessage = ({data}) => out.textContent = `socket from ${data}`;
</script>"#;

/// Says whom it hears from, over HTTP and over a WebSocket.
struct Mirror {
    port: u16,
    heard: std::sync::mpsc::Receiver<SocketAddr>,
    _runtime: tokio::runtime::Runtime,
}

impl Mirror {
    fn start() -> Self {
        use axum::extract::{ConnectInfo, WebSocketUpgrade};
        use axum::routing::get;
        let (sender, heard) = std::sync::mpsc::channel();
        let page = async move |ConnectInfo(peer): ConnectInfo<SocketAddr>, headers: axum::http::HeaderMap| {
            sender.send(peer).unwrap();
            assert!(!headers.contains_key("proxy-authorization"));
            axum::response::Html(format!("<p>page from {}</p>{PAGE}", peer.ip()))
        };
        let socket = async |ConnectInfo(peer): ConnectInfo<SocketAddr>, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |mut socket| {
                socket.send(peer.ip().to_string().into()).await.unwrap();
                socket.recv().await;
            })
        };
        let routes = axum::Router::new().route("/", get(page)).route("/socket", get(socket));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        runtime
            .spawn(async { axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>()).await });
        Self { port, heard, _runtime: runtime }
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// Where the page's request and its socket came from.
    fn route(&self, host: &mut Mcp) -> String {
        host.goto(&self.url());
        host.execute(json!({"type": "wait_for", "selector": "text=socket from"})).unwrap();
        host.observe().lines().filter(|line| line.contains(" from ")).collect::<Vec<_>>().join(", ")
    }
}

fn http_proxy(workspace: &Workspace) -> Server {
    Server::start(|address| {
        let port = address.rsplit(':').next().unwrap();
        let settings = format!(
            "Listen 127.0.0.1\nPort {port}\nBind 127.0.0.2\nBasicAuth ann pass-word\nTimeout 60\nMaxClients 50\n"
        );
        let mut command = Command::new("tinyproxy");
        command.args(["-d", "-c"]).arg(workspace.write("tinyproxy.conf", settings));
        command
    })
}

fn socks_proxy() -> Server {
    Server::start(|address| {
        let mut command = Command::new("microsocks");
        command.args([
            "-i",
            "127.0.0.1",
            "-p",
            address.rsplit(':').next().unwrap(),
            "-b",
            "127.0.0.3",
            "-u",
            "ann",
            "-P",
            "p@ss",
        ]);
        command
    })
}

#[test]
fn sessions_take_turns_through_an_http_and_a_socks_proxy() {
    let (workspace, mirror) = (workspace(), Mirror::start());
    let (http, socks) = (http_proxy(&workspace), socks_proxy());
    let mut command = workspace.command(["mcp", "--only-site", "127.0.0.1"]);
    command
        .env("CIVETTA_PROXY", format!("http://ann:pass-word@{},socks5://ann:p%40ss@{}", http.address, socks.address));
    let mut host = Mcp::start(command);
    let mut routes = [(); 2].map(|()| {
        host.request("tools/list", json!({}));
        host.call("start_session", json!({})).unwrap();
        mirror.route(&mut host)
    });
    routes.sort();
    assert_eq!(routes, ["page from 127.0.0.2, socket from 127.0.0.2", "page from 127.0.0.3, socket from 127.0.0.3"]);
    let fetch = format!("fetch('http://localhost:{}/', {{mode: 'no-cors'}})", mirror.port);
    assert!(host.execute(json!({"type": "evaluate_js", "code": fetch})).is_err());
    assert_eq!(mirror.heard.try_iter().count(), 2);
}

#[test]
fn a_dead_proxy_or_a_wrong_password_is_an_error_and_nothing_goes_direct() {
    let (workspace, mirror) = (workspace(), Mirror::start());
    let (http, socks) = (http_proxy(&workspace), socks_proxy());
    let mut host = workspace.mcp(&["--proxy", &format!("http://ann:pass-word@{}", http.address)]);
    mirror.route(&mut host);
    for proxy in [format!("http://{}", http.address), format!("socks5://ann:hunter22@{}", socks.address)] {
        let error = civetta(&workspace, &format!("observe {} --proxy {proxy}", mirror.url())).failure();
        assert!(error.contains("through the proxy") && !error.contains("hunter22"), "{error}");
    }
    // Tinyproxy refuses a wrong password with 401, as if it were the site.
    assert_has(
        &civetta(&workspace, &format!("observe {} --proxy ann:hunter22@{}", mirror.url(), http.address)).failure(),
        "401",
    );
    drop(http);
    assert_has(&host.execute(json!({"type": "goto", "url": mirror.url()})).unwrap_err(), "through the proxy");
    assert_eq!(mirror.heard.try_iter().count(), 1);
}
