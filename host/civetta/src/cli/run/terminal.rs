//! A run as the person at the terminal sees it, and their answers.

use async_trait::async_trait;
use civetta::{Approval, CancellationToken, Event, Person, Submission};

use crate::cli::output::{printable, remark};

/// Tells of an event on standard error.
pub fn show(event: &Event) {
    event.in_words().into_iter().for_each(remark);
}

/// Is cancelled by Ctrl-C, so that a run can end in order. A second Ctrl-C ends the process at once.
pub fn interruption() -> CancellationToken {
    let token = CancellationToken::new();
    let cancel = token.clone();
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            if cancel.is_cancelled() {
                std::process::exit(130);
            }
            cancel.cancel();
        }
    });
    token
}

/// Whoever types on standard input.
pub struct Terminal;

impl Terminal {
    /// `None` at the end of the input.
    pub async fn ask(&self, prompt: &str) -> Option<String> {
        eprint!("{}", printable(prompt));
        // A thread of its own, since the runtime would wait for a read that is still blocked when it shuts down.
        let (sender, receiver) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| sender.send(std::io::stdin().lines().next()));
        Some(receiver.await.ok()??.ok()?.trim().to_owned())
    }
}

#[async_trait]
impl Person for Terminal {
    async fn help(&self, question: &str) -> Option<String> {
        self.ask(&format!("The agent asks: {question}\n> ")).await
    }

    async fn approve(&self, submission: &Submission) -> Option<Approval> {
        let answer = self.ask(&format!("About to do {submission}\nGo ahead? [y/N, or what to do instead] ")).await?;
        Some(match answer.to_lowercase().as_str() {
            "y" | "yes" => Approval::Granted,
            _ => Approval::Refused(answer),
        })
    }
}
