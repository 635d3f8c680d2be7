//! Many sessions at once, and a batch of scrapes, against only loading the same pages.

use civetta::{Host, ScrapeOptions};
use civetta_test_support::Site;
use futures::future::join_all;
use serde_json::json;

use crate::{Table, median, memory, open, start, table_page, workspace};

const PAGES: usize = 100;
const SESSIONS: usize = 20;
/// As many as `civetta scrape` has by default.
const JOBS: usize = 4;

pub async fn measure(table: &mut Table) {
    let (site, workspace) = (tokio::task::block_in_place(|| Site::new(&[("/", &table_page(100))])), workspace());
    let urls: Vec<_> = (0..PAGES).map(|number| site.url(&format!("/?page={number}"))).collect();

    let [mut bare, mut scraping] = [0.0; 2];
    for (time, scrapes) in [(&mut bare, false), (&mut scraping, true)] {
        *time = median(3, async || visit(&start(&workspace).await, &urls, SESSIONS, scrapes).await).await;
    }
    table.row("20 sessions scraping", PAGES as f64 * 1000.0 / scraping, " pages/s", None);
    table.row("Their time, against only loading the pages", scraping / bare, "x", Some(1.2));

    let bare = median(3, async || visit(&start(&workspace).await, &urls, JOBS, false).await).await;
    workspace.write("list.txt", urls.join("\n"));
    let batch = median(3, async || workspace.run(["scrape", "--list", "list.txt"]).success()).await;
    table.row("`civetta scrape` on 100 pages", PAGES as f64 * 1000.0 / batch, " pages/s", None);
    table.row("Its time, against only loading the pages", batch / bare, "x", Some(1.2));

    let host = start(&workspace).await;
    let all_memory = || memory(std::process::id(), false) + memory(std::process::id(), true);
    let (_first, with_one) = (open(&host, &urls[0]).await, all_memory());
    let _others = join_all(urls[..SESSIONS].iter().map(|url| open(&host, url))).await;
    table.row(
        "Memory for each further session, browser included",
        (all_memory() - with_one) / SESSIONS as f64,
        " MiB",
        None,
    );
    host.close().await;
}

async fn visit(host: &Host, urls: &[String], sessions: usize, scrapes: bool) {
    let visits = urls.chunks(urls.len() / sessions).map(async |share| {
        let page = host.session().page().await.unwrap();
        for url in share {
            page.execute(json!({"type": "goto", "url": url})).await.unwrap();
            if scrapes {
                page.scrape(&ScrapeOptions::default()).await.unwrap();
            }
        }
    });
    join_all(visits).await;
    host.close().await;
}
