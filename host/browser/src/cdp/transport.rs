//! The two ways to reach a browser: the pipe of one that we started, and the WebSocket of one that we did not.

use std::time::Duration;

use civetta_core::{Error, ErrorCode, Result, origin_of};
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use url::Url;

use super::{Channel, Connection};

const READ_BUFFER_BYTES: usize = 256 << 10;
pub(super) const LARGEST_MESSAGE_BYTES: usize = 128 << 20;
/// A WebSocket cannot skip a message, so one that is larger than this ends the connection.
const LARGEST_FRAME_BYTES: usize = 512 << 20;
const CONNECT_PATIENCE: Duration = Duration::from_secs(15);

/// Messages end with a NUL byte.
pub(crate) fn over_pipe(
    from_browser: impl AsyncRead + Unpin + Send + 'static,
    mut to_browser: impl AsyncWrite + Unpin + Send + 'static,
) -> Channel {
    let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
    let root = Connection::open(outgoing);
    tokio::spawn(async move {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, 256).await > 0 {
            let bytes = batch.join("\0") + "\0";
            batch.clear();
            if to_browser.write_all(bytes.as_bytes()).await.is_err() {
                break;
            }
        }
    });
    let connection = root.connection.clone();
    tokio::spawn(async move {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, from_browser);
        let mut message = Vec::new();
        let mut is_skipping = false;
        while let Ok(1..) = (&mut reader).take(LARGEST_MESSAGE_BYTES as u64).read_until(0, &mut message).await {
            let has_ended = message.pop() == Some(0);
            match (std::mem::replace(&mut is_skipping, !has_ended), has_ended) {
                (false, true) => connection.receive(&mut message),
                (false, false) if message.len() + 1 == LARGEST_MESSAGE_BYTES => connection.refuse(&message),
                _ => {}
            }
            message.clear();
            message.shrink_to(READ_BUFFER_BYTES);
        }
        connection.end();
    });
    root
}

/// `address` is the browser's WebSocket URL, or the HTTP one that tells it. The connection lasts until the handle is
/// aborted.
pub(crate) async fn over_websocket(address: &Url) -> Result<(Channel, tokio::task::AbortHandle)> {
    // The rest of the address often holds a token.
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorCode::BrowserFailed, format!("could not attach to {}: {cause}", origin_of(address)))
            .hint("start Chromium with --remote-debugging-port=9222 and pass http://127.0.0.1:9222")
    };
    let connecting = async {
        let socket_url = match address.scheme() {
            "ws" | "wss" => address.to_string(),
            _ => discover(address).await.map_err(|cause| failed(&cause.without_url()))?,
        };
        let limit = Some(LARGEST_FRAME_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        tokio_tungstenite::connect_async_with_config(socket_url, Some(config), true)
            .await
            .map_err(|cause| failed(&cause))
    };
    let (socket, _) = tokio::time::timeout(CONNECT_PATIENCE, connecting).await.map_err(|_| failed(&"no answer"))??;
    let (mut sink, mut stream) = socket.split();
    let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
    let root = Connection::open(outgoing);
    let connection = root.connection.clone();
    let task = tokio::spawn(async move {
        let writing = async {
            while let Some(message) = queue.recv().await
                && sink.send(Message::text(message)).await.is_ok()
            {}
        };
        let reading = async {
            while let Some(Ok(message)) = stream.next().await {
                if message.len() >= LARGEST_MESSAGE_BYTES {
                    connection.refuse(&message.into_data());
                } else if message.is_text() {
                    connection.receive(&mut Vec::from(message.into_data()));
                }
            }
        };
        tokio::select! { () = writing => {}, () = reading => {} }
        connection.end();
    });
    Ok((root, task.abort_handle()))
}

async fn discover(address: &Url) -> reqwest::Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        web_socket_debugger_url: String,
    }
    let mut url = address.clone();
    url.set_path(&format!("{}/json/version", address.path().trim_end_matches('/')));
    let response = reqwest::Client::builder().no_proxy().build()?.get(url).send().await?.error_for_status()?;
    Ok(response.json::<Version>().await?.web_socket_debugger_url)
}
