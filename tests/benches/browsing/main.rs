//! What browsing costs through each way in, as pages grow, and over many sessions and steps. Prints a table, and fails
//! if a target is missed.

mod crowds;
mod documents;
mod growth;
#[path = "../../e2e/plugins/guests.rs"]
#[expect(dead_code, reason = "it is shared with the tests")]
mod guests;
mod reading;
mod ways_in;

use std::process::ExitCode;
use std::time::Instant;

use civetta::{Home, Host, HostOptions, Page};
use civetta_test_support::Workspace;
use serde_json::json;

#[derive(Default)]
struct Table {
    missed: usize,
}

#[tokio::main]
async fn main() -> ExitCode {
    let mut table = Table::default();
    let wanted = |part: &str| std::env::args().skip(1).filter(|word| !word.starts_with('-')).all(|word| word == part);
    println!("| | Measured | Target |\n| --- | --- | --- |");
    if wanted("ways") {
        ways_in::measure(&mut table).await;
    }
    if wanted("reading") {
        reading::measure(&mut table).await;
    }
    if wanted("growth") {
        growth::measure(&mut table).await;
    }
    if wanted("documents") {
        documents::measure(&mut table).await;
    }
    if wanted("crowds") {
        crowds::measure(&mut table).await;
    }
    if table.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Table {
    fn row(&mut self, what: &str, measured: f64, unit: &str, most: Option<f64>) {
        let is_missed = most.is_some_and(|most| measured > most);
        self.missed += usize::from(is_missed);
        let target = most.map(|most| format!("at most {most}{unit}{}", if is_missed { ": missed" } else { "" }));
        println!("| {what} | {measured:.2}{unit} | {} |", target.unwrap_or_default());
    }
}

fn workspace() -> Workspace {
    Workspace::new(env!("CARGO_BIN_EXE_civetta"))
}

async fn start(workspace: &Workspace) -> Host {
    let mut options = HostOptions::new(Home::new(workspace.home()));
    options.browser.executable = Some(Workspace::browser());
    Host::start(options).await.unwrap()
}

async fn open(host: &Host, url: &str) -> Page {
    let page = host.session().page().await.unwrap();
    page.execute(json!({"type": "goto", "url": url})).await.unwrap();
    page
}

/// In milliseconds.
async fn median<T>(runs: usize, mut work: impl AsyncFnMut() -> T) -> f64 {
    let mut times = Vec::with_capacity(runs);
    for _ in 0..runs {
        let began = Instant::now();
        std::hint::black_box(work().await);
        times.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    civetta_test_support::median(times)
}

/// A table of data, with a link, a field and a button in each row.
fn table_page(rows: usize) -> String {
    let row = |n| {
        format!(
            "<tr><td><a href=/item/{n}>Item {n}</a><td>Some words about it<td>{n}.50<td><input value=1><td><button>Remove</button>"
        )
    };
    let rows: String = (0..rows).map(row).collect();
    format!(
        "<button id=count onclick='textContent++'>0</button><table><tr><th>Name<th>Note<th>Price<th>Count<th>{rows}</table>"
    )
}

/// The proportional set size, in MiB, of a process, or of all its descendants. Only Linux tells it.
fn memory(process: u32, descendants: bool) -> f64 {
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    if !descendants {
        let totals = read(format!("/proc/{process}/smaps_rollup"));
        let size =
            totals.lines().find_map(|line| line.strip_prefix("Pss:")?.trim_end_matches("kB").trim().parse().ok());
        return size.unwrap_or(0.0) / 1024.0;
    }
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(format!("{}/children", thread.path().display()))).collect();
    children.split_whitespace().flat_map(str::parse).map(|child| memory(child, false) + memory(child, true)).sum()
}
