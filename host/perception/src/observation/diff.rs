//! What changed between two views of one document.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::text::{estimate_tokens, shorten};
use super::{Line, Shown, View};

/// Past this the comparison settles for a coarser answer.
const PATIENCE: Duration = Duration::from_millis(50);
const MOST_REMOVED_LINES_LISTED: usize = 6;
const REMINDER_CHARACTERS: usize = 80;
/// A list of changes shorter than this is given even if the whole page would be shorter still.
const ALWAYS_WORTH_TOKENS: usize = 100;

/// The changes for a reader who has the lines `had` of `old`: `+` added, `-` removed, `~` an element that changed,
/// and with no sign, context and lines that have scrolled into view. `None` if the page itself would serve better.
pub fn changes(old: &View, had: &[bool], new: &View, max_tokens: Option<usize>) -> Option<Shown> {
    if old.document != new.document {
        return None;
    }
    let operations =
        capture_diff_slices_deadline(Algorithm::Myers, &texts(old), &texts(new), Some(Instant::now() + PATIENCE));
    let mut shown = Shown { text: String::new(), lines: vec![true; new.lines.len()] };
    for (tag, removed, added) in operations.iter().map(|operation| operation.as_tag_tuple()) {
        if tag == DiffTag::Equal {
            for (before, now) in removed.zip(added) {
                let comes_into_view =
                    !had[before] && new.is_in_view(&new.lines[now]) && !old.is_in_view(&old.lines[before]);
                shown.lines[now] = had[before] || comes_into_view;
                if comes_into_view {
                    shown.text.extend(["\n  ", &new.lines[now].text]);
                }
            }
        } else {
            let removed: Vec<_> = removed.filter(|at| had[*at]).map(|at| &old.lines[at]).collect();
            write_change(&mut shown.text, &removed, new, added);
        }
    }
    let cost: usize = shown.text.lines().map(estimate_tokens).sum();
    if shown.text.is_empty() {
        shown.text.push_str("\n(no change on the page)");
    }
    let is_worthwhile = cost <= ALWAYS_WORTH_TOKENS || cost < new.tokens();
    (is_worthwhile && max_tokens.is_none_or(|budget| cost <= budget)).then_some(shown)
}

fn texts(view: &View) -> Vec<&str> {
    view.lines.iter().map(|line| line.text.as_str()).collect()
}

fn write_change(text: &mut String, removed: &[&Line], new: &View, added: Range<usize>) {
    let context = added.start.checked_sub(1).map(|before| &new.lines[before]);
    let added = &new.lines[added];
    let ids_before: HashSet<_> = removed.iter().filter_map(|line| line.id()).collect();
    let ids_now: HashSet<_> = added.iter().filter_map(Line::id).collect();
    let is_update = |line: &Line| line.id().is_some_and(|id| ids_before.contains(&id) && ids_now.contains(&id));
    if let Some(context) = context.filter(|_| added.first().is_some_and(|first| !is_update(first) && !first.urgent)) {
        let _ = write!(text, "\n  {}", shorten(&context.text, REMINDER_CHARACTERS));
    }
    let gone: Vec<_> = removed.iter().filter(|line| !is_update(line)).collect();
    let listed = if gone.len() > MOST_REMOVED_LINES_LISTED { MOST_REMOVED_LINES_LISTED / 2 } else { gone.len() };
    for line in &gone[..listed] {
        let _ = write!(text, "\n- {}", shorten(&line.text, REMINDER_CHARACTERS));
    }
    if let Some(last) = gone[listed..].last() {
        let _ = write!(
            text,
            "\n- … and {} more lines, to: {}",
            gone.len() - listed,
            shorten(&last.text, REMINDER_CHARACTERS)
        );
    }
    for line in added {
        text.extend([if is_update(line) { "\n~ " } else { "\n+ " }, &line.text]);
    }
}
