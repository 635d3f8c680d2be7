//! What is too large for the database: in a folder of the home, or in the fleet's bucket.

use std::path::Path as FilePath;
use std::sync::Arc;

use bytes::Bytes;
use civetta_core::{Error, Result};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, future};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Certificate, ClientOptions, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use crate::{Services, Store};

/// One area's objects, whose names have `/` between their parts. An object has its name only once it is whole.
#[derive(Debug, Clone)]
pub struct Objects(Arc<dyn ObjectStore>);

impl Store {
    /// `area` is a folder, such as `recordings`.
    pub fn objects(&self, area: &str) -> Result<Objects> {
        if let Some(services) = self.services() {
            let bucket = self.bucket.get_or_init(|| bucket(services)).clone()?;
            let folder = format!("{}/{area}", services.bucket.path());
            return Ok(Objects(Arc::new(PrefixStore::new(bucket, folder))));
        }
        let folder = LocalFileSystem::new_with_prefix(self.home.folder(area)?).map_err(failed)?;
        Ok(Objects(Arc::new(folder.with_automatic_cleanup(true))))
    }
}

impl Objects {
    pub async fn put(&self, name: &str, content: impl Into<Bytes>) -> Result<()> {
        self.0.put(&name.into(), content.into().into()).await.map(drop).map_err(failed)
    }

    /// A large file goes in parts, and is never in memory as a whole.
    pub async fn put_file(&self, name: &str, path: &FilePath) -> Result<()> {
        let copying = async {
            let mut writer = BufWriter::new(self.0.clone(), name.into()).with_max_concurrency(2);
            tokio::io::copy(&mut tokio::fs::File::open(path).await?, &mut writer).await?;
            writer.shutdown().await
        };
        copying.await.map_err(|cause| Error::io(format!("store {}", path.display()), cause))
    }

    /// `None` if there is no such object.
    pub async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        match self.0.get(&name.into()).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map_err(failed)?.bytes().await.map(Some).map_err(failed),
        }
    }

    pub async fn stream(&self, name: &str) -> Result<BoxStream<'static, std::io::Result<Bytes>>> {
        Ok(self.0.get(&name.into()).await.map_err(failed)?.into_stream().err_into().boxed())
    }

    /// The whole names of all in a folder and below it, in order.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.0.list(Some(&folder.into())).map_ok(|object| object.location.into());
        let mut names: Vec<String> = names.try_collect().await.map_err(failed)?;
        names.sort();
        Ok(names)
    }

    /// Those that are not there are passed over.
    pub async fn remove(&self, names: Vec<String>) -> Result<()> {
        let names = futures::stream::iter(names).map(|name| Ok(Path::from(name))).boxed();
        let is_gone = |result: &object_store::Result<Path>| matches!(result, Err(object_store::Error::NotFound { .. }));
        let results = self.0.delete_stream(names).filter(|result| future::ready(!is_gone(result)));
        results.try_collect::<Vec<_>>().await.map(drop).map_err(failed)
    }
}

fn bucket(services: &Services) -> Result<Arc<dyn ObjectStore>> {
    // `Services` has refused plain HTTP where it is not allowed.
    let mut client = ClientOptions::new().with_allow_http(true);
    if let Some(path) = &services.authority {
        let pem = std::fs::read(path).map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
        client = Certificate::from_pem_bundle(&pem)
            .map_err(failed)?
            .into_iter()
            .fold(client, ClientOptions::with_root_certificate);
    }
    let mut builder = AmazonS3Builder::new().with_client_options(client);
    for (name, value) in services.bucket_settings.iter().filter(|(_, value)| !value.trim().is_empty()) {
        if let Ok(key) = name.to_ascii_lowercase().parse::<AmazonS3ConfigKey>() {
            builder = builder.with_config(key, value.trim());
        }
    }
    Ok(Arc::new(builder.with_bucket_name(services.bucket.host_str().unwrap_or_default()).build().map_err(failed)?))
}

fn failed(cause: object_store::Error) -> Error {
    Error::io("use the store of files", cause)
}
