//! What is streamed from an open session: its pictures, its steps, and the DevTools protocol.

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::get;
use futures::{Stream, StreamExt, stream};
use serde_json::json;

use crate::server::Server;
use crate::server::access::{Caller, Needs, Purpose};
use crate::server::http::{Answer, Api};
use crate::server::wire::Executed;

/// Playwright sends files to upload inside its commands.
const LARGEST_COMMAND_BYTES: usize = 96 << 20;
/// On a socket that only gives, the client has nothing to say.
const LARGEST_REMARK_BYTES: usize = 4096;

pub fn add(api: &mut Api) {
    api.unlisted("/sessions/{session_id}/debug/recording", Needs::Token(Purpose::View), get(pictures));
    api.unlisted("/sessions/{session_id}/debug/logs", Needs::Token(Purpose::Logs), get(steps));
    api.unlisted("/sessions/{session_id}/debug/cdp", Needs::Token(Purpose::Cdp), get(cdp));
}

/// Sends `messages` until they end or the client leaves.
pub fn send_all(upgrade: WebSocketUpgrade, messages: impl Stream<Item = Message> + Send + 'static) -> Response {
    upgrade.max_message_size(LARGEST_REMARK_BYTES).on_upgrade(async |socket| {
        let (sink, mut heard) = socket.split();
        let sending = messages.chain(stream::iter([farewell()])).map(Ok).forward(sink);
        // Reading answers the client's pings.
        tokio::select! { _ = sending => {}, () = async { while let Some(Ok(_)) = heard.next().await {} } => {} }
    })
}

fn farewell() -> Message {
    Message::Close(Some(CloseFrame { code: close_code::NORMAL, reason: "".into() }))
}

fn refusal() -> Message {
    let reason = format!("a command is one text message of at most {} MiB", LARGEST_COMMAND_BYTES >> 20);
    Message::Close(Some(CloseFrame { code: close_code::POLICY, reason: reason.into() }))
}

async fn pictures(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Answer<Response> {
    let live = server.session(&caller, &id).await?;
    let frames = stream::unfold(live.session().live_view().await?, async |mut view| {
        Some((Message::binary(view.next().await.ok()?), view))
    });
    Ok(send_all(upgrade, frames.take_until(live.ending().clone().cancelled_owned())))
}

async fn steps(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Answer<Response> {
    let live = server.session(&caller, &id).await?;
    let batches = stream::unfold((live, 0), async |(live, sent)| {
        let mut taken = live.recorder().steps.subscribe();
        live.ending().run_until_cancelled(taken.wait_for(|taken| *taken > sent)).await?.ok()?;
        let steps = live.session().history(sent);
        let sent = sent + steps.len();
        Some((stream::iter(steps), (live, sent)))
    });
    let own_steps = batches.flatten().filter(|step| std::future::ready(step.depth == 0));
    let as_message =
        |step| Message::text(json!({"type": "execution_result", "value": Executed::from(step)}).to_string());
    Ok(send_all(upgrade, own_steps.map(as_message)))
}

async fn cdp(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    upgrade: WebSocketUpgrade,
) -> Answer<Response> {
    let live = server.session(&caller, &id).await?;
    let mut relay = live.session().relay().await?;
    let upgrade = upgrade.max_message_size(LARGEST_COMMAND_BYTES).max_frame_size(LARGEST_COMMAND_BYTES);
    Ok(upgrade.on_upgrade(async move |mut socket: WebSocket| {
        loop {
            tokio::select! {
                heard = socket.recv() => match heard {
                    Some(Ok(Message::Text(command))) => {
                        live.touch();
                        relay.send(&command);
                    }
                    Some(Ok(_)) => {}
                    Some(Err(_)) => return drop(socket.send(refusal()).await),
                    None => return,
                },
                message = relay.receive() => match message {
                    Some(message) => _ = socket.send(Message::text(message)).await,
                    None => break,
                },
                () = live.ending().cancelled() => break,
            }
        }
        drop(relay);
        let _ = socket.send(farewell()).await;
    }))
}
