//! The plugins in `plugins/`, on pages that real software makes wherever it can run here.

mod cookie_banners;
mod django_admin;
mod mediawiki;
mod structured_data;
mod table_export;

use civetta_test_support::Site;

use super::servers::{Server, test_tool};
use super::*;

/// A running host with one of the plugins installed.
fn host_with(name: &str) -> (Workspace, Mcp) {
    let workspace = crate::workspace();
    guests::install(&workspace, &format!("plugins/{name}"));
    let host = workspace.mcp(&[]);
    (workspace, host)
}

/// Serves files of an npm package under their own paths.
fn serve_package(site: &Site, package: &str, files: &[&str]) {
    for file in files {
        site.add(&format!("/{file}"), &std::fs::read_to_string(test_tool(package).join(file)).unwrap());
    }
}

fn fixture(name: &str) -> std::path::PathBuf {
    guests::repository().join("tests/e2e/plugins/fixtures").join(name)
}
