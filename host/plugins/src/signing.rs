//! Ed25519 signatures over a package's digest.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use civetta_core::{Error, ErrorCode, Result, read_text};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::package::{Digest, invalid};

/// An author's key, kept as a PKCS #8 PEM file, as `openssl genpkey -algorithm ed25519` writes too.
pub struct SigningKey(ed25519_dalek::SigningKey);

/// Written `ed25519:HEX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey([u8; 32]);

impl SigningKey {
    /// Makes a key in a new file that only this user can read.
    pub fn create(path: &Path) -> Result<Self> {
        let failed = |cause: &dyn fmt::Display| Error::io(format!("create {}", path.display()), cause);
        let pair = KeypairBytes { secret_key: rand::random(), public_key: None };
        let pem = pair.to_pkcs8_pem(LineEnding::LF).map_err(|cause| failed(&cause))?;
        let file = civetta_platform::files::create_private_file(path);
        file.and_then(|mut file| file.write_all(pem.as_bytes()).and_then(|()| file.sync_all()))
            .map_err(|cause| failed(&cause))?;
        Ok(Self(ed25519_dalek::SigningKey::from_bytes(&pair.secret_key)))
    }

    pub fn read(path: &Path) -> Result<Self> {
        ed25519_dalek::SigningKey::from_pkcs8_pem(read_text(path)?.trim()).map(Self).map_err(|cause| {
            Error::new(ErrorCode::InvalidInput, format!("{} is not an Ed25519 private key: {cause}", path.display()))
                .hint("make one with `civetta plugin keygen FILE`")
        })
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// The public key, then the signature.
    pub(crate) fn sign(&self, digest: &Digest) -> Vec<u8> {
        [&self.public().0[..], &self.0.sign(&statement(digest)).to_bytes()].concat()
    }
}

impl PublicKey {
    pub(crate) fn that_signed(digest: &Digest, signed: &[u8]) -> Result<Self> {
        let verified = signed.split_first_chunk().filter(|(key, signature)| {
            let verify =
                || VerifyingKey::from_bytes(key)?.verify_strict(&statement(digest), &Signature::from_slice(signature)?);
            verify().is_ok()
        });
        verified
            .map(|(key, _)| Self(*key))
            .ok_or_else(|| invalid("the signature does not match: the plugin was changed after it was signed"))
    }
}

/// Says what is being signed, so that a signature made for another purpose cannot be reused.
fn statement(digest: &Digest) -> Vec<u8> {
    format!("civetta plugin {digest}").into_bytes()
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = text.trim().strip_prefix("ed25519:").and_then(|hex| hex::decode(hex).ok()?.try_into().ok());
        bytes.map(Self).ok_or_else(|| {
            Error::new(ErrorCode::InvalidInput, "a public key is ed25519: and 64 hex digits")
                .hint("ask the signer for the line that `civetta plugin keygen` printed")
        })
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ed25519:{}", hex::encode(self.0))
    }
}

civetta_core::stored_as_text!(PublicKey);
