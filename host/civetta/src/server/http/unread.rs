//! Most clients send a whole body before they read the answer. If a refusal closed the connection under them, they
//! would see a broken pipe in its place. So what a route leaves unread is read and thrown away, for a while.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::EXPECT;
use futures::StreamExt;
use hyper::body::{Frame, SizeHint};

const DRAIN_PATIENCE: Duration = Duration::from_secs(10);

pub fn drain_if_unread(request: Request) -> Request {
    // This client waits to be asked for its body, and reading would ask.
    if request.headers().contains_key(EXPECT) {
        return request;
    }
    request.map(|body| Body::new(Drained(body)))
}

struct Drained(Body);

impl HttpBody for Drained {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = ready!(Pin::new(&mut self.0).poll_frame(context));
        if !matches!(frame, Some(Ok(_))) {
            self.0 = Body::empty();
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        if !self.0.is_end_stream() {
            let mut rest = std::mem::take(&mut self.0).into_data_stream();
            tokio::spawn(tokio::time::timeout(
                DRAIN_PATIENCE,
                async move { while let Some(Ok(_)) = rest.next().await {} },
            ));
        }
    }
}
