//! Answers that many routes give.

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::{Describe, Operation};

/// A change that was made. Notte's clients read `status` on some routes and `success` on others.
#[derive(Serialize, JsonSchema)]
pub struct Done {
    status: &'static str,
    success: bool,
    message: String,
}

/// A body that is not JSON.
pub struct Raw(pub Response);

impl Done {
    pub fn saying(message: impl Into<String>) -> Json<Self> {
        Json(Self { status: "success", success: true, message: message.into() })
    }
}

impl Raw {
    pub fn new(media_type: &str, body: impl Into<axum::body::Body>) -> Self {
        Self(([(CONTENT_TYPE, media_type)], body.into()).into_response())
    }
}

impl IntoResponse for Raw {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Describe for Raw {
    fn describe(operation: &mut Operation) {
        operation.gives("*/*", json!({}));
    }
}
