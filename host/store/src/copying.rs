//! Copying records from one database to another.

use civetta_core::Result;
use futures::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Column, Row};

use crate::{Store, failed};

/// What `identity` copies itself, and what means something only to the database that it is in.
const NOT_COPIED: &[&str] = &["_sqlx_migrations", "identity_key", "identity_records", "nodes", "plugin_changes"];

/// How many rows were copied, and how many were left because the target had their keys already.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Copied {
    pub new: u64,
    pub known: u64,
}

impl Store {
    /// Adds a single machine's rows to `target`, all or none. `reseal` is given the second column of each row that has
    /// a column `sealed`, and that column's content.
    pub async fn copy_to(&self, target: &Self, reseal: impl Fn(&str, &[u8]) -> Result<Vec<u8>>) -> Result<Copied> {
        let (mut source, mut transaction, mut copied) = (self.begin().await?, target.begin().await?, Copied::default());
        let tables = sqlx::query_scalar("SELECT name FROM sqlite_schema WHERE type = 'table'");
        let tables: Vec<String> = tables.fetch_all(&mut *source).await.map_err(failed)?;
        for table in tables.iter().filter(|table| !NOT_COPIED.contains(&table.as_str())) {
            let mut rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *source);
            while let Some(row) = rows.try_next().await.map_err(failed)? {
                let mut insert = sqlx::query(AssertSqlSafe(insertion(table, &row)));
                for (index, column) in row.columns().iter().enumerate() {
                    insert = match (row.try_get::<i64, _>(index), row.try_get::<Vec<u8>, _>(index)) {
                        (Ok(number), _) => insert.bind(number),
                        (_, Ok(sealed)) if column.name() == "sealed" => {
                            insert.bind(reseal(&row.try_get::<String, _>(1).map_err(failed)?, &sealed)?)
                        }
                        (_, Ok(bytes)) => insert.bind(bytes),
                        _ => insert.bind(row.try_get::<String, _>(index).map_err(failed)?),
                    };
                }
                let new = insert.execute(&mut *transaction).await.map_err(failed)?.rows_affected();
                copied = Copied { new: copied.new + new, known: copied.known + 1 - new };
            }
        }
        transaction.commit().await.map_err(failed).map(|()| copied)
    }
}

fn insertion(table: &str, row: &AnyRow) -> String {
    let values: Vec<_> = (1..=row.len()).map(|number| format!("${number}")).collect();
    format!("INSERT INTO {table} VALUES ({}) ON CONFLICT DO NOTHING", values.join(", "))
}
