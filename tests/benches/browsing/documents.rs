//! Real pages with their own styles and scripts: Python's manual, as Debian ships it.

use std::path::Path;

use civetta::{ObserveOptions, ScrapeOptions};
use civetta_test_support::Site;
use serde_json::json;

use crate::{Table, median, open, start, workspace};

const PAGES: [&str; 4] = ["index.html", "tutorial/classes.html", "library/stdtypes.html", "genindex-all.html"];

pub async fn measure(table: &mut Table) {
    let manual = Path::new("/usr/share/doc/python3/html");
    assert!(manual.exists(), "this needs Debian's package python3-doc");
    let (site, workspace) = (tokio::task::block_in_place(|| Site::new(&[])), workspace());
    let assets = std::fs::read_dir(manual.join("_static")).unwrap().map(|file| file.unwrap().file_name());
    for path in assets.map(|name| format!("_static/{}", name.display())).chain(PAGES.map(str::to_owned)) {
        let kind = mime_guess::from_path(&path).first_or_octet_stream();
        let body = std::fs::read(manual.join(&path)).unwrap();
        site.add_raw(&format!("/{path}"), &[("content-type", kind.as_ref())], &body);
    }

    let host = start(&workspace).await;
    for path in PAGES {
        let url = site.url(&format!("/{path}"));
        let page = open(&host, &url).await;
        let whole = ObserveOptions { max_tokens: Some(0), ..ObserveOptions::default() };
        let times = [
            ("go to", median(3, async || page.execute(json!({"type": "goto", "url": url})).await.unwrap()).await),
            ("observe", median(5, async || page.observe(&whole).await.unwrap()).await),
            ("list the changes", median(5, async || page.changes(None).await.unwrap()).await),
            ("scrape", median(5, async || page.scrape(&ScrapeOptions::default()).await.unwrap()).await),
            (
                "find by role and name",
                median(5, async || page.query("role=link[name=index]", None).await.unwrap()).await,
            ),
        ];
        times.into_iter().for_each(|(what, time)| table.row(&format!("{path}: {what}"), time, " ms", None));
    }
    host.close().await;
}
