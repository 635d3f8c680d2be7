//! A part of a body, which players ask for in order to seek.

use std::convert::Infallible;
use std::ops::Range;

use axum::body::Bytes;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::{ACCEPT_RANGES, CONTENT_RANGE, IF_RANGE, RANGE};
use axum::http::request::Parts;
use axum::response::IntoResponse;

use super::{Describe, Problem, Raw};

/// A request's `Range` header, or nothing.
pub struct Ranged(String);

impl Ranged {
    pub fn of(&self, media_type: &str, whole: Bytes) -> Raw {
        let length = whole.len();
        let answer = match part_of(&self.0, length) {
            None => Raw::new(media_type, whole).0,
            Some(part) if part.is_empty() => {
                let problem = Problem::of_status(StatusCode::RANGE_NOT_SATISFIABLE, format!("it has {length} bytes"));
                ([(CONTENT_RANGE, format!("bytes */{length}"))], problem).into_response()
            }
            Some(part) => {
                let place = [(CONTENT_RANGE, format!("bytes {}-{}/{length}", part.start, part.end - 1))];
                (StatusCode::PARTIAL_CONTENT, place, Raw::new(media_type, whole.slice(part))).into_response()
            }
        };
        Raw(([(ACCEPT_RANGES, "bytes")], answer).into_response())
    }
}

/// `None` for anything but one range of bytes: a server may pass over a `Range` (RFC 9110, 14.2).
fn part_of(header: &str, length: usize) -> Option<Range<usize>> {
    let (first, last) = header.strip_prefix("bytes=")?.trim().split_once('-')?;
    Some(match (first, last) {
        ("", count) => length.saturating_sub(count.parse().ok()?)..length,
        (first, "") => first.parse().ok()?..length,
        (first, last) => first.parse().ok()?..last.parse::<usize>().ok()?.saturating_add(1).min(length),
    })
}

impl<S: Sync> FromRequestParts<S> for Ranged {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        // No validator is given out, so none can match.
        let header = parts.headers.get(RANGE).filter(|_| !parts.headers.contains_key(IF_RANGE));
        Ok(Self(header.and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()))
    }
}

impl Describe for Ranged {}
