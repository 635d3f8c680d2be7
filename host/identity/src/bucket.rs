//! Sessions' files as a fleet keeps them. Each file and its record are named `OWNER/SESSION/ID`.

use std::path::Path;

use bytes::Bytes;
use civetta_core::{Error, Result};
use civetta_store::{Objects, Store};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};

use crate::SessionFile;

const READS_AT_ONCE: usize = 16;

pub(crate) struct Bucket {
    contents: Objects,
    records: Objects,
}

impl Bucket {
    /// `None` on a single machine.
    pub fn of(store: &Store) -> Result<Option<Self>> {
        let open = |_| Ok(Self { contents: store.objects("files")?, records: store.objects("file-records")? });
        store.services().map(open).transpose()
    }

    pub async fn add(&self, owner: &str, file: &SessionFile, content: &Path) -> Result<()> {
        let record = serde_json::to_vec(file).map_err(|cause| Error::io("write a file's record", cause))?;
        self.contents.put_file(&name(owner, file), content).await?;
        self.records.put(&name(owner, file), record).await
    }

    /// Those of `OWNER` or `OWNER/SESSION`, oldest first.
    pub async fn list(&self, folder: &str) -> Result<Vec<SessionFile>> {
        let reads =
            stream::iter(self.records.list(folder).await?).map(|name| async move { self.records.get(&name).await });
        let records: Vec<Option<Bytes>> = reads.buffer_unordered(READS_AT_ONCE).try_collect().await?;
        let files = records.iter().flatten().map(|record| serde_json::from_slice(record));
        let mut files: Vec<SessionFile> =
            files.collect::<Result<_, _>>().map_err(|cause| Error::io("read a file's record", cause))?;
        files.sort_by_key(|file| file.created_at);
        Ok(files)
    }

    pub async fn read(&self, owner: &str, file: &SessionFile) -> Result<BoxStream<'static, std::io::Result<Bytes>>> {
        self.contents.stream(&name(owner, file)).await
    }

    pub async fn remove(&self, owner: &str, file: &SessionFile) -> Result<()> {
        self.contents.remove(vec![name(owner, file)]).await?;
        self.records.remove(vec![name(owner, file)]).await
    }
}

fn name(owner: &str, file: &SessionFile) -> String {
    format!("{owner}/{}/{}", file.session, file.id)
}
