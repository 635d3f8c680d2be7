use std::fmt;

use serde::{Deserialize, Serialize};

/// A challenge that a page sets its visitors.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Captcha {
    pub kind: CaptchaKind,
    /// The widget, or the picture.
    pub key: u32,
    /// Where a picture's text goes.
    pub field: Option<u32>,
    #[serde(default)]
    pub site_key: String,
    #[serde(default)]
    pub invisible: bool,
    #[serde(default)]
    pub enterprise: bool,
    /// It is shown, and has no answer yet.
    pub waiting: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CaptchaKind {
    Recaptcha,
    Hcaptcha,
    Turnstile,
    Image,
}

impl fmt::Display for CaptchaKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Recaptcha => "reCAPTCHA",
            Self::Hcaptcha => "hCaptcha",
            Self::Turnstile => "Turnstile",
            Self::Image => "image challenge",
        })
    }
}
