//! Taking a single machine's records into a fleet, whose key is another.

use civetta_core::{Error, Result};
use civetta_store::{Copied, failed};
use futures::TryStreamExt;

use crate::Identity;
use crate::keys::{Cipher, DataKey};
use crate::records::{Content, key_in_use, row_name};

impl Identity {
    /// Adds every owner's records to `target`, those of other parts too, each encrypted anew. Nothing here is changed,
    /// and doing it again adds only what is missing.
    pub async fn copy_records_to(&self, target: &Self) -> Result<Copied> {
        let new_cipher = target.cipher().await?;
        let (own, old_cipher) = self.copy_own_records_to(target).await?;
        let reseal = |name: &str, sealed: &[u8]| {
            let old_cipher = old_cipher.as_ref().ok_or_else(|| Error::io("decrypt a job", "its key is gone"))?;
            new_cipher.seal(name, &old_cipher.open(name, sealed)?)
        };
        let others = self.store.copy_to(&target.store, reseal).await?;
        Ok(Copied { new: own.new + others.new, known: own.known + others.known })
    }

    /// The target keeps its own data key, so this one is returned.
    async fn copy_own_records_to(&self, target: &Self) -> Result<(Copied, Option<Cipher>)> {
        let (mut source, mut copied, mut cipher) = (self.store.begin().await?, Copied::default(), None);
        let Some(name) = key_in_use(&mut source).await? else { return Ok((copied, None)) };
        let (old, mut transaction) = (self.keys.outgoing(&name).await?, target.begin().await?);
        let new = target.sealing_key(&mut transaction).await?;
        let mut rows = sqlx::query_as("SELECT * FROM identity_records").fetch(&mut *source);
        while let Some(row) = rows.try_next().await.map_err(failed)? {
            let (owner, id, kind, name, holder, created_at, updated_at, sealed): (
                String,
                String,
                String,
                String,
                String,
                i64,
                i64,
                Vec<u8>,
            ) = row;
            let content = old.open(&row_name(&owner, &id), &sealed)?;
            if kind == DataKey::KIND {
                cipher = serde_json::from_slice::<DataKey>(&content).ok().map(Cipher::from);
                continue;
            }
            let sealed = new.seal(&row_name(&owner, &id), &content)?;
            let insert = sqlx::query(
                "INSERT INTO identity_records VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
            );
            let insert =
                insert.bind(owner).bind(id).bind(kind).bind(name).bind(holder).bind(created_at).bind(updated_at);
            let new = insert.bind(sealed).execute(&mut *transaction).await.map_err(failed)?.rows_affected();
            copied = Copied { new: copied.new + new, known: copied.known + 1 - new };
        }
        transaction.commit().await.map_err(failed).map(|()| (copied, cipher))
    }
}
