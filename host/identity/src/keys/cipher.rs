//! The data key, which seals what other parts store or send: journals, jobs, and requests between a fleet's nodes.
//! It is itself a sealed record, so a rotation has only that one to encrypt again.

use std::sync::Arc;

use civetta_core::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::{Key, KeyPlace};
use crate::records::{Content, Record};
use crate::{Identity, Secret};

/// The data key. All who share a store have the same one.
#[derive(Clone)]
pub struct Cipher(Arc<Key>);

#[derive(Serialize, Deserialize)]
pub(crate) struct DataKey(Secret);

impl Content for DataKey {
    const KIND: &'static str = "data-key";
}

impl Default for DataKey {
    fn default() -> Self {
        Self(hex::encode(rand::random::<[u8; 32]>()).into())
    }
}

impl Identity {
    /// It is made on first use.
    pub async fn cipher(&self) -> Result<Cipher> {
        let fetch = async || {
            Record::<DataKey>::find_or_create(&self.of(""), DataKey::KIND).await?.read().await.map(Cipher::from)
        };
        self.keys.cipher.get_or_try_init(|| Box::pin(fetch())).await.cloned()
    }
}

impl From<DataKey> for Cipher {
    fn from(DataKey(text): DataKey) -> Self {
        Self(Arc::new(Key::new(&text, KeyPlace::File)))
    }
}

impl Cipher {
    /// `name` says what the content is. It opens only under the same name.
    pub fn seal(&self, name: &str, content: &[u8]) -> Result<Vec<u8>> {
        self.0.seal(name, content)
    }

    pub fn open(&self, name: &str, sealed: &[u8]) -> Result<Zeroizing<Vec<u8>>> {
        self.0.open(name, sealed)
    }

    /// Tells keys apart, and nothing more of them.
    pub fn fingerprint(&self) -> &str {
        &self.0.name.fingerprint
    }

    /// A secret for another use.
    pub fn derive(&self, purpose: &'static str) -> [u8; 32] {
        Sha256::new().chain_update(purpose).chain_update(*self.0.bytes).finalize().into()
    }
}
