//! A stream of bytes between two nodes, over NATS.
//!
//! NATS may drop a message, and does when it restarts, so frames are numbered and sent again until they are confirmed.
//! Each is sealed under a name to which both ends have added chance, so none can be read, forged or played back.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{Message, Request, Subscriber};
use axum::body::Bytes;
use civetta_core::Result;
use futures::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::{Fleet, nats_failed};

const FRAME_BYTES: usize = 64 << 10;
/// How many frames may be on their way, or unread.
const WINDOW: u64 = 32;
const TICK: Duration = Duration::from_secs(1);
/// Ticks count only while this node is connected.
const MOST_SILENT_TICKS: u32 = 10;
const OPENING_PATIENCE: Duration = Duration::from_secs(3);
/// The number of a frame that only confirms others.
const NO_DATA: u64 = u64::MAX;

type Nonce = [u8; 16];

/// Takes the pipes that other nodes open to this one.
pub struct Listener {
    fleet: Arc<Fleet>,
    calls: Subscriber,
}

/// What one end calls the frames that it sends, or those that it receives.
struct Direction {
    subject: String,
    sealed_as: String,
}

/// One end's account of both directions. An empty frame is the end of its stream.
#[derive(Default)]
struct Flow {
    sent: u64,
    /// The last of those that were sent.
    unconfirmed: VecDeque<Bytes>,
    read_by_peer: u64,
    received: u64,
    /// The last of those that were received.
    unread: VecDeque<Bytes>,
    /// How many the peer knows to have been read.
    told_read: u64,
}

impl Fleet {
    pub async fn listen(self: &Arc<Self>) -> Result<Listener> {
        let calls = self.nats.subscribe(self.node_subject(&self.node)).await.map_err(nats_failed)?;
        self.nats.flush().await.map_err(nats_failed)?;
        Ok(Listener { fleet: self.clone(), calls })
    }

    /// `None` if the node does not answer.
    pub(super) async fn open_pipe(self: &Arc<Self>, node: &str) -> Option<DuplexStream> {
        if !self.is_connected() {
            return None;
        }
        let (subject, own) = (self.node_subject(node), rand::random());
        let heard = self.nats.subscribe(self.pipe_subject(&own)).await.ok()?;
        let call =
            Request::new().payload(self.cipher.seal(&subject, &own).ok()?.into()).timeout(Some(OPENING_PATIENCE));
        let answer = self.nats.send_request(subject, call).await.ok()?;
        let other = self.cipher.open(&self.pipe_subject(&own), &answer.payload).ok()?[..].try_into().ok()?;
        Some(self.lay_pipe(own, other, heard))
    }

    async fn accept_pipe(self: &Arc<Self>, call: Message) -> Option<DuplexStream> {
        let (other, own): (Nonce, Nonce) =
            (self.cipher.open(&call.subject, &call.payload).ok()?[..].try_into().ok()?, rand::random());
        let heard = self.nats.subscribe(self.pipe_subject(&own)).await.ok()?;
        self.publish(call.reply?.to_string(), self.cipher.seal(&self.pipe_subject(&other), &own).ok()?).await;
        Some(self.lay_pipe(own, other, heard))
    }

    fn lay_pipe(self: &Arc<Self>, own: Nonce, other: Nonce, heard: Subscriber) -> DuplexStream {
        let direction = |from: &Nonce, to: &Nonce| Direction {
            subject: self.pipe_subject(to),
            sealed_as: hex::encode([*from, *to].concat()),
        };
        let (near, far) = tokio::io::duplex(FRAME_BYTES);
        self.pipes.spawn(self.clone().pump(far, direction(&own, &other), direction(&other, &own), heard));
        near
    }

    async fn pump(
        self: Arc<Self>,
        stream: DuplexStream,
        out: Direction,
        back: Direction,
        mut heard: Subscriber,
    ) -> Option<()> {
        let ((mut reader, mut writer), mut flow) = (tokio::io::split(stream), Flow::default());
        let (mut buffer, mut has_ended, mut silent_ticks, mut sent_by_tick) = (Vec::new(), false, 0, [0; 2]);
        let mut ticks = interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !(has_ended && flow.unconfirmed.is_empty()) {
            buffer.reserve(FRAME_BYTES);
            let next_unread = flow.unread.front().cloned().unwrap_or_default();
            let frames = tokio::select! {
                _ = reader.read_buf(&mut buffer), if !has_ended && flow.has_room() => {
                    has_ended = buffer.is_empty();
                    let frame = flow.send(Bytes::copy_from_slice(&buffer));
                    buffer.clear();
                    vec![frame]
                }
                // What nobody is left to read counts as read.
                written = writer.write(&next_unread), if !next_unread.is_empty() => {
                    flow.mark_read(written.unwrap_or(next_unread.len())).into_iter().collect()
                }
                message = heard.next() => {
                    if let Ok(frame) = self.cipher.open(&back.sealed_as, &message?.payload) {
                        flow.receive(&frame)?;
                        silent_ticks = 0;
                    }
                    Vec::new()
                }
                _ = ticks.tick() => {
                    silent_ticks = if self.is_connected() { silent_ticks + 1 } else { 0 };
                    if silent_ticks > MOST_SILENT_TICKS || !self.lease.holds() {
                        return None;
                    }
                    // The peer confirms at its own ticks, so a frame is overdue only after two.
                    let overdue = sent_by_tick[0];
                    sent_by_tick = [sent_by_tick[1], flow.sent];
                    flow.repeat_if_lacking(overdue)
                }
            };
            let peer_has_ended = flow.unread.front().is_some_and(Bytes::is_empty);
            for frame in frames.into_iter().chain(peer_has_ended.then(|| flow.frame(NO_DATA, &[]))) {
                self.publish(out.subject.clone(), self.cipher.seal(&out.sealed_as, &frame).ok()?).await;
            }
            if peer_has_ended {
                break;
            }
        }
        Some(())
    }

    fn node_subject(&self, node: &str) -> String {
        format!("{}.node.{node}", self.name)
    }

    fn pipe_subject(&self, end: &Nonce) -> String {
        format!("{}.pipe.{}", self.name, hex::encode(end))
    }
}

impl Flow {
    fn has_room(&self) -> bool {
        self.sent - self.read_by_peer < WINDOW
    }

    fn send(&mut self, data: Bytes) -> Vec<u8> {
        self.unconfirmed.push_back(data.clone());
        self.sent += 1;
        self.frame(self.sent - 1, &data)
    }

    /// Takes only the next in order, since the peer sends all the later ones again with it.
    fn receive(&mut self, frame: &[u8]) -> Option<()> {
        let (header, data) = frame.split_first_chunk::<24>()?;
        let [number, received, read] = [0, 1, 2].map(|index| u64::from_le_bytes(header.as_chunks::<8>().0[index]));
        let lacking = self.sent.checked_sub(received)? as usize;
        self.unconfirmed.drain(..self.unconfirmed.len().saturating_sub(lacking));
        self.read_by_peer = self.read_by_peer.max(read.min(received));
        if number == self.received {
            self.unread.push_back(Bytes::copy_from_slice(data));
            self.received += 1;
        }
        Some(())
    }

    /// Gives a frame if the peer should hear of its new room now.
    fn mark_read(&mut self, bytes: usize) -> Option<Vec<u8>> {
        let first = self.unread.pop_front()?;
        if bytes < first.len() {
            self.unread.push_front(first.slice(bytes..));
        }
        (self.read() - self.told_read >= WINDOW / 2).then(|| self.frame(NO_DATA, &[]))
    }

    /// A sign of life, and all that is unconfirmed if the peer has not got the first `count` frames.
    fn repeat_if_lacking(&mut self, count: u64) -> Vec<Vec<u8>> {
        let confirmed = self.sent - self.unconfirmed.len() as u64;
        let again = if confirmed < count { self.unconfirmed.clone() } else { VecDeque::new() };
        (confirmed..)
            .zip(again)
            .chain([(NO_DATA, Bytes::new())])
            .map(|(number, data)| self.frame(number, &data))
            .collect()
    }

    fn read(&self) -> u64 {
        self.received - self.unread.len() as u64
    }

    fn frame(&mut self, number: u64, data: &[u8]) -> Vec<u8> {
        self.told_read = self.read();
        [[number, self.received, self.told_read].map(u64::to_le_bytes).as_flattened(), data].concat()
    }
}

impl axum::serve::Listener for Listener {
    type Io = DuplexStream;
    type Addr = ();

    async fn accept(&mut self) -> (DuplexStream, ()) {
        while let Some(call) = self.calls.next().await {
            if let Some(pipe) = self.fleet.accept_pipe(call).await {
                return (pipe, ());
            }
        }
        std::future::pending().await
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn what_is_sent_is_read_once_and_in_order_whatever_is_lost_or_doubled(copies in prop::collection::vec(0..3usize, 0..400)) {
            let (mut from, mut to, mut read) = (Flow::default(), Flow::default(), Vec::new());
            let (mut copies, mut unsent) = (copies.into_iter(), 0..100u8);
            let mut carry = |frame: Vec<u8>, to: &mut Flow| (0..copies.next().unwrap_or(1)).for_each(|_| to.receive(&frame).unwrap());
            for _ in 0..500 {
                while from.has_room() && let Some(byte) = unsent.next() {
                    carry(from.send(vec![byte; 2].into()), &mut to);
                }
                prop_assert!(to.unread.len() as u64 <= WINDOW);
                while let Some(first) = to.unread.front() {
                    read.push(first[0]);
                    to.mark_read(1).into_iter().for_each(|frame| carry(frame, &mut from));
                }
                to.repeat_if_lacking(0).into_iter().for_each(|frame| carry(frame, &mut from));
                from.repeat_if_lacking(from.sent).into_iter().for_each(|frame| carry(frame, &mut to));
            }
            prop_assert_eq!(read, (0..100).flat_map(|byte| [byte; 2]).collect::<Vec<u8>>());
        }
    }
}
