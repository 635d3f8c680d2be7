//! Packages in OCI registries, in the CNCF's layout for WebAssembly artifacts.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use civetta_core::{AddressScope, Error, ErrorCode, Result};
use futures::FutureExt;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::config::Architecture;
use oci_client::manifest::ImageIndexEntry;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use oci_wasm::{WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_CONFIG_MEDIA_TYPE, WasmClient, WasmConfig};

use crate::package::invalid;
use crate::source::{PATIENCE, chain, collect_within};
use crate::text::one_line;
use crate::{Package, Source};

const REGISTRY: &str = "CIVETTA_REGISTRY";
const USERNAME: &str = "CIVETTA_REGISTRY_USERNAME";
const PASSWORD: &str = "CIVETTA_REGISTRY_PASSWORD";
/// The wait for an answer includes the time that sending takes.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(15 * 60);

pub(crate) async fn pull(reference: &Reference, limit: usize) -> Result<Vec<u8>> {
    let client = client(reference, PATIENCE)?;
    let failed = |cause| failure("pull", reference, &cause);
    let (manifest, _) = client.pull_image_manifest(reference, &credentials(reference)).await.map_err(failed)?;
    let is_webassembly = manifest.config.media_type == WASM_MANIFEST_CONFIG_MEDIA_TYPE;
    match manifest.layers.as_slice() {
        // The stream checks the digest as it ends. Given the whole layer, the client would also try any URL in it.
        [layer] if is_webassembly && layer.media_type == WASM_LAYER_MEDIA_TYPE => {
            let chunks = client.pull_blob_stream(reference, layer.digest.as_str()).await.map_err(failed)?;
            collect_within(chunks, &reference.to_string(), limit).await
        }
        _ => Err(invalid(format!("{reference} is not a WebAssembly artifact"))),
    }
}

/// Publishes a package at an `oci://` source.
pub async fn push(package: &Package, destination: &Source) -> Result<()> {
    let reference = match destination {
        // A digest would have to be that of the manifest, which is yet to be written.
        Source::Oci(reference) if reference.digest().is_none() => reference,
        _ => return Err(Error::new(ErrorCode::InvalidInput, "a plugin is pushed to oci://REGISTRY/NAME:TAG")),
    };
    let (config, layer) = WasmConfig::from_raw_component(package.bytes().to_vec(), None).map_err(invalid)?;
    let manifest = &package.manifest;
    let annotations =
        [("title", &manifest.name), ("version", &manifest.version), ("description", &manifest.description)];
    let annotations = annotations.map(|(key, value)| (format!("org.opencontainers.image.{key}"), value.clone()));
    let client = WasmClient::new(client(reference, UPLOAD_PATIENCE)?);
    let login = credentials(reference);
    let pushing = client.push(reference, &login, layer, config, Some(annotations.into()));
    // The client panics on an upload address that is relative to the request's own path.
    let pushed = AssertUnwindSafe(pushing).catch_unwind().await.map_err(|_| {
        failure("push", reference, &std::io::Error::other("the registry named an upload address that cannot be used"))
    })?;
    pushed.map(drop).map_err(|cause| failure("push", reference, cause.as_ref()))
}

/// Plain HTTP is for a registry on this machine only.
fn client(reference: &Reference, patience: Duration) -> Result<Client> {
    let is_local = AddressScope::is_loopback_host(reference.resolve_registry());
    let config = ClientConfig {
        protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(PATIENCE),
        read_timeout: Some(patience),
        // The client's chunks are 4 MiB, whatever least size a registry asks for in `OCI-Chunk-Min-Length`.
        use_monolithic_push: true,
        platform_resolver: Some(Box::new(webassembly_entry)),
        // `HTTP_PROXY` would see the login. The client ignores it only when given a proxy, so it gets one to bypass.
        http_proxy: is_local.then(|| format!("http://{}", reference.resolve_registry())),
        no_proxy: Some("*,127.0.0.0/8,::1".to_owned()),
        ..Default::default()
    };
    Client::try_from(config).map_err(|cause| failure("reach", reference, &cause))
}

/// The digest to take from an index. The client's own choice is the entry for this machine's processor.
fn webassembly_entry(entries: &[ImageIndexEntry]) -> Option<String> {
    let fits =
        |entry: &&ImageIndexEntry| entry.platform.as_ref().is_none_or(|own| own.architecture == Architecture::Wasm);
    entries.iter().find(fits).map(|entry| entry.digest.clone())
}

/// Only the registry that they are for gets them: a lock file can name any.
fn credentials(reference: &Reference) -> RegistryAuth {
    match [REGISTRY, USERNAME, PASSWORD].map(std::env::var) {
        [Ok(registry), Ok(username), Ok(password)] if registry == reference.registry() => {
            RegistryAuth::Basic(username, password)
        }
        _ => RegistryAuth::Anonymous,
    }
}

fn failure(verb: &str, reference: &Reference, cause: &dyn std::error::Error) -> Error {
    Error::io(format!("{verb} {reference}"), one_line(&chain(cause), 500))
        .hint(format!("if it needs a login, set {REGISTRY}={}, {USERNAME} and {PASSWORD}", reference.registry()))
}
