use std::time::Duration;

use civetta_plugins::{Remark, RemarkKind, listen};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

/// Between notifications. The protocol asks for a limit on their rate.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
struct Report {
    done: u32,
    total: Option<u32>,
    message: String,
}

/// Gives the latest report after each pause, and the last one as soon as the work has ended.
struct Paced {
    latest: watch::Receiver<Option<Report>>,
    ended: CancellationToken,
    due: Instant,
}

/// Runs `work`, and tells the client of its plugins' progress if the request asked for that.
pub(super) async fn reporting<T>(context: &RequestContext<RoleServer>, work: impl Future<Output = T>) -> T {
    let Some(token) = context.meta.get_progress_token() else { return work.await };
    let ((sender, latest), ended) = (watch::channel(None), CancellationToken::new());
    let mut reports = Paced { latest, ended: ended.clone(), due: Instant::now() };
    let listener = move |remark: Remark| match remark.kind {
        RemarkKind::Progress { done, total } => offer(&sender, Report { done, total, message: remark.message }),
        RemarkKind::Log(_) => remark.trace(),
    };
    let working = async {
        let result = listen(listener, work).await;
        ended.cancel();
        result
    };
    let telling = async {
        while let Some(Report { done, total, message }) = reports.wait().await {
            let mut report = ProgressNotificationParam::new(token.clone(), done.into());
            (report.total, report.message) = (total.map(f64::from), Some(message));
            let _ = context.peer.notify_progress(report).await;
        }
    };
    tokio::join!(working, telling).0
}

/// The protocol wants progress to increase.
fn offer(sender: &watch::Sender<Option<Report>>, report: Report) {
    sender.send_if_modified(|latest| {
        let is_further = latest.as_ref().is_none_or(|known| report.done > known.done);
        if is_further {
            *latest = Some(report);
        }
        is_further
    });
}

impl Paced {
    async fn wait(&mut self) -> Option<Report> {
        self.ended.run_until_cancelled(sleep_until(self.due)).await;
        self.latest.changed().await.ok()?;
        self.due = Instant::now() + PAUSE;
        self.latest.borrow_and_update().clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_flood_is_thinned_and_its_end_is_told() {
        let ((sender, latest), began) = (watch::channel(None), Instant::now());
        let mut reports = Paced { latest, ended: CancellationToken::new(), due: began };
        let report = |done: u32| Report { done, total: None, message: String::new() };
        offer(&sender, report(0));
        assert_eq!(reports.wait().await.unwrap().done, 0);
        (1..=1000).chain([7]).for_each(|done| offer(&sender, report(done)));
        assert_eq!(reports.wait().await.unwrap().done, 1000);
        assert!(began.elapsed() >= PAUSE);

        offer(&sender, report(1001));
        drop(sender);
        reports.ended.cancel();
        assert_eq!(reports.wait().await.unwrap().done, 1001);
        assert!(reports.wait().await.is_none());
    }
}
