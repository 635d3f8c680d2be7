//! Doing one job for many inputs, side by side, with a progress bar.

use std::collections::BTreeMap;

use civetta::Result;
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(Clone, Copy, clap::Args)]
pub struct Jobs {
    /// How many to do at a time.
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
}

/// Hands each result to `report`, in the order of the inputs. A slow input does not keep later ones from starting.
/// Returns how many failed.
pub async fn in_order<I, T>(
    inputs: &[I],
    Jobs { jobs }: Jobs,
    work: impl AsyncFn(&I) -> Result<T>,
    mut report: impl FnMut(&I, Result<T>) -> Result<()>,
) -> Result<usize> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg} ETA {eta}").expect("the template is valid");
    let bar = ProgressBar::new(inputs.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.tick();
    let work = &work;
    let mut results = futures::stream::iter(inputs.iter().enumerate())
        .map(|(index, input)| async move { (index, work(input).await) })
        .buffer_unordered(jobs.into());
    let (mut early, mut reported, mut failed) = (BTreeMap::new(), 0, 0);
    while let Some((index, result)) = results.next().await {
        if result.is_err() {
            failed += 1;
            bar.set_message(format!("({failed} failed)"));
        }
        bar.inc(1);
        early.insert(index, result);
        while let Some(result) = early.remove(&reported) {
            bar.suspend(|| report(&inputs[reported], result))?;
            reported += 1;
        }
    }
    Ok(failed)
}
