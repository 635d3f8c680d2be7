//! Key-value state, which each owner has apart, and the storage limit that it shares with files.

use civetta_core::{Error, ErrorCode, Result};
use civetta_store::failed;
use sqlx::{Any, AnyPool, Transaction};

use super::Reply;
use crate::plugin::Plugin;
use crate::rights::{Kind, Right, Scope};
use crate::runtime::Call;
use crate::runtime::bindings::state;
use crate::warden::Warden;

const LONGEST_KEY: usize = 256;
/// What each key counts for besides its value, so that empty values are not free.
const KEY_COST: i64 = 512;

impl state::Host for Call {
    async fn get(&mut self, key: String) -> Reply<Option<Vec<u8>>> {
        let select =
            sqlx::query_scalar("SELECT value FROM plugin_state WHERE owner = $1 AND plugin = $2 AND name = $3");
        let select = select.bind(&self.owner).bind(self.plugin.name()).bind(&key);
        let (plugin, owner, warden) = (&self.plugin, &self.owner, &self.warden);
        let value =
            async { select.fetch_optional(open(plugin, owner, warden, &key).await?).await.map_err(failed) }.await;
        self.answer("state.get", &key, value)
    }

    async fn set(&mut self, key: String, value: Vec<u8>) -> Reply<()> {
        let stored = put(&self.plugin, &self.owner, &self.warden, &key, Some(value)).await;
        self.answer("state.set", &key, stored)
    }

    async fn remove(&mut self, key: String) -> Reply<()> {
        let removed = put(&self.plugin, &self.owner, &self.warden, &key, None).await;
        self.answer("state.remove", &key, removed)
    }

    async fn keys(&mut self) -> Reply<Vec<String>> {
        let select = sqlx::query_scalar("SELECT name FROM plugin_state WHERE owner = $1 AND plugin = $2");
        let select = select.bind(&self.owner).bind(self.plugin.name());
        let (plugin, owner, warden) = (&self.plugin, &self.owner, &self.warden);
        let keys = async { select.fetch_all(open(plugin, owner, warden, "").await?).await.map_err(failed) }.await;
        let mut keys: Vec<String> = self.answer("state.keys", "", keys)?;
        keys.sort();
        Ok(keys)
    }
}

/// Checks the right and the key. State could hold whatever its writers saw, so this call has now seen that too.
async fn open<'a>(plugin: &'a Plugin, owner: &str, warden: &Warden, key: &str) -> Result<&'a AnyPool> {
    plugin.authority.require(&Right { kind: Kind::State, scope: Scope::Whole })?;
    if key.len() > LONGEST_KEY || key.contains('\0') {
        return Err(Error::new(ErrorCode::InvalidInput, format!("a key has at most {LONGEST_KEY} bytes, and no NUL")));
    }
    let pool = plugin.services.store().pool().await?;
    let select = sqlx::query_scalar("SELECT DISTINCT origins FROM plugin_state WHERE owner = $1 AND plugin = $2");
    let lists: Vec<String> = select.bind(owner).bind(plugin.name()).fetch_all(pool).await.map_err(failed)?;
    warden.recall(lists.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned));
    Ok(pool)
}

async fn put(plugin: &Plugin, owner: &str, warden: &Warden, key: &str, value: Option<Vec<u8>>) -> Result<()> {
    open(plugin, owner, warden, key).await?;
    let origins = Vec::from_iter(warden.seen()).join(" ");
    let statement = |sql: &'static str| sqlx::query(sql).bind(owner).bind(plugin.name());
    let mut transaction = plugin.services.store().begin_alone(plugin.name()).await?;
    let delete = statement("DELETE FROM plugin_state WHERE owner = $1 AND plugin = $2 AND name = $3").bind(key);
    delete.execute(&mut *transaction).await.map_err(failed)?;
    if let Some(value) = value {
        let insert =
            statement("INSERT INTO plugin_state (owner, plugin, name, value, origins) VALUES ($1, $2, $3, $4, $5)");
        insert.bind(key).bind(value).bind(origins).execute(&mut *transaction).await.map_err(failed)?;
        check_storage(plugin, owner, &mut transaction).await?;
    } else {
        // Which keys are left can spell out a message too.
        let mark = statement("UPDATE plugin_state SET origins = $3 WHERE owner = $1 AND plugin = $2 AND origins <> $3");
        mark.bind(origins).execute(&mut *transaction).await.map_err(failed)?;
    }
    transaction.commit().await.map_err(failed)
}

/// Fails if one owner's state and the plugin's files, as the transaction sees them, are over its limit.
pub(super) async fn check_storage(plugin: &Plugin, owner: &str, transaction: &mut Transaction<'_, Any>) -> Result<()> {
    let total = sqlx::query_scalar(
        "SELECT CAST(
            (SELECT COALESCE(SUM(LENGTH(value) + $3), 0) FROM plugin_state WHERE owner = $1 AND plugin = $2) +
            (SELECT COALESCE(SUM(size), 0) FROM plugin_files WHERE plugin = $2) AS BIGINT)",
    );
    let total = total.bind(owner).bind(plugin.name()).bind(KEY_COST);
    let total: i64 = total.fetch_one(&mut **transaction).await.map_err(failed)?;
    if total.unsigned_abs() > plugin.authority.amount(Kind::StoredMb) << 20 {
        return Err(plugin.authority.excess(Kind::StoredMb, "has no storage left"));
    }
    Ok(())
}
