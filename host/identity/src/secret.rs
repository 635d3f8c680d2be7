use std::fmt;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use zeroize::Zeroize;

/// Text that is never printed by accident, and is wiped when dropped. Serialising it does reveal it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Twenty characters, with the capital, small letter, digit and sign that sites ask for.
    pub fn random_password() -> Self {
        const CLASSES: [&[u8]; 4] =
            [b"ABCDEFGHJKLMNPQRSTUVWXYZ", b"abcdefghijkmnopqrstuvwxyz", b"23456789", b"!#$%*?@"];
        let (all, mut random) = (CLASSES.concat(), rand::rng());
        loop {
            let drawn = Self((0..20).map(|_| char::from(all[random.random_range(..all.len())])).collect());
            if CLASSES.iter().all(|class| drawn.0.bytes().any(|byte| class.contains(&byte))) {
                return drawn;
            }
        }
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}
