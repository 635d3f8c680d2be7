//! Large pages, many frames, a page that never rests, and a long session.

use civetta::{ObserveOptions, Page, ScrapeOptions};
use civetta_test_support::Site;
use serde_json::json;

use crate::{Table, median, memory, open, start, table_page, workspace};

const RESTLESS: &str = "<button id=count onclick='textContent++'>0</button><ul id=feed></ul><script>
    setInterval(() => { feed.insertAdjacentHTML('afterbegin', `<li><a href=#>${Date.now()}</a>`); feed.children[200]?.remove() }, 10);
    (function poll() { fetch('/poll?delay=50').then(poll) })()</script>";

pub async fn measure(table: &mut Table) {
    let frames: String =
        (0..50).map(|n| format!("<iframe src='{}/frame'></iframe>", ["{{SELF}}", "{{OTHER}}"][n % 2])).collect();
    let (small, large, frame) = (table_page(1000), table_page(10_000), table_page(3));
    let pages =
        [("/1000", &*small), ("/10000", &*large), ("/frames", &*frames), ("/frame", &*frame), ("/restless", RESTLESS)];
    let (site, workspace) = (tokio::task::block_in_place(|| Site::new(&pages)), workspace());
    let host = start(&workspace).await;

    let mut times = Vec::new();
    for path in ["/1000", "/10000"] {
        let page = open(&host, &site.url(path)).await;
        times.push([
            ("observe", median(5, async || observe(&page).await).await),
            ("click and list the changes", median(5, async || step(&page).await).await),
            ("scrape", median(5, async || page.scrape(&ScrapeOptions::default()).await.unwrap()).await),
            ("find by text", median(5, async || find(&page, "text='Item 999'").await).await),
            ("find by role and name", median(5, async || find(&page, "role=link[name='Item 999']").await).await),
        ]);
    }
    for ((what, small), (_, large)) in times[0].into_iter().zip(times[1]) {
        table.row(&format!("1,000 rows: {what}"), small, " ms", None);
        table.row(&format!("10,000 rows against 1,000: {what}"), large / small, "x", Some(12.0));
    }

    let page = open(&host, &site.url("/frames")).await;
    table.row(
        "50 frames, half from another site: observe",
        median(9, async || observe(&page).await).await,
        " ms",
        None,
    );
    let page = open(&host, &site.url("/restless")).await;
    table.row(
        "A page that never rests: click and list the changes",
        median(31, async || step(&page).await).await,
        " ms",
        None,
    );
    drop(page);

    // Two sessions take turns, since the machine's own speed drifts by more than the target.
    let (young, old) = (open(&host, &site.url("/frame")).await, open(&host, &site.url("/frame")).await);
    median(900, async || step(&old).await).await;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..100 {
        for (page, times) in [&young, &old].into_iter().zip(&mut times) {
            times.push(median(1, async || step(page).await).await);
        }
    }
    let [first, tenth] = times.map(civetta_test_support::median);
    table.row("A step of a session's first hundred", first, " ms", None);
    table.row("A step of its tenth hundred, against that", tenth / first, "x", Some(1.1));
    host.close().await;

    let [before, small, large] = ["/frame", "/1000", "/10000"].map(|path| {
        let mut mcp = workspace.mcp(&[]);
        mcp.goto(&site.url(path));
        mcp.call("scrape", json!({"max_tokens": 0})).unwrap();
        mcp.observe();
        memory(mcp.server().id(), false)
    });
    table.row(
        "10,000 rows against 1,000: memory added to the host",
        (large - before) / (small - before),
        "x",
        Some(12.0),
    );
}

async fn observe(page: &Page) {
    page.observe(&ObserveOptions { max_tokens: Some(0), ..ObserveOptions::default() }).await.unwrap();
}

async fn step(page: &Page) {
    page.execute(json!({"type": "click", "selector": "#count"})).await.unwrap();
    page.changes(None).await.unwrap();
}

async fn find(page: &Page, selector: &str) {
    assert_eq!(page.query(selector, None).await.unwrap().len(), 1, "{selector}");
}
