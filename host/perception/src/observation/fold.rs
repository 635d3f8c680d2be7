//! Cutting a view to a budget. Whatever is left out is said to be, with the cursor that reaches it.

use std::fmt::Write;
use std::ops::Range;

use super::text::{estimate_tokens, shorten, tidy};
use super::{Kind, Line, View};

/// The share of the budget that is kept for the outline, as a divisor.
const OUTLINE_SHARE: usize = 8;
const FOLD_TOKENS: usize = 14;
const OUTLINE_CHARACTERS: usize = 60;
const SEARCH_NEIGHBOURS: usize = 2;
const ROWS_ALWAYS_SHOWN: usize = 6;
/// Fewer rows than this cost less to read than to ask for.
const FEWEST_FOLDED_TABLE_TOKENS: usize = 600;

/// Which part of a view is wanted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Portion<'a> {
    /// `None` for no limit.
    pub max_tokens: Option<usize>,
    /// The line to begin at, in place of the viewport.
    pub cursor: Option<usize>,
    pub search: Option<&'a str>,
    /// Fold the rows of long tables that are out of view, whatever the budget.
    pub brief: bool,
}

/// Text for a reader.
#[derive(Debug, Clone)]
pub struct Shown {
    /// Without the header. Each line begins with a line break.
    pub text: String,
    /// For each line of the view, whether the reader now has it.
    pub lines: Vec<bool>,
}

struct Selection<'a> {
    view: &'a View,
    chosen: Vec<bool>,
    tokens_left: usize,
}

impl View {
    pub fn show(&self, portion: Portion<'_>) -> Shown {
        let budget = portion.max_tokens.unwrap_or(usize::MAX);
        let mut selection = Selection { view: self, chosen: vec![false; self.lines.len()], tokens_left: budget };
        let all = 0..self.lines.len();
        let from = portion.cursor.unwrap_or_default().min(all.end);
        let mut outline_tokens = 0;
        let mut closing = String::new();
        match (portion.search, portion.cursor) {
            (Some(wanted), _) => closing = selection.add_matches(wanted, from),
            (None, Some(_)) => drop(selection.add(from..all.end)),
            (None, None) if portion.max_tokens.is_none() || self.tokens() <= budget => selection.chosen.fill(true),
            (None, None) => {
                outline_tokens = budget / OUTLINE_SHARE;
                selection.tokens_left -= outline_tokens;
                selection.add_viewport();
            }
        }
        if portion.brief {
            selection.fold_long_tables();
        }
        let mut text = self.write(&selection.chosen, outline_tokens, portion.search.is_some());
        text.push_str(&closing);
        if self.lines.is_empty() {
            text.push_str("\n(the page shows nothing)");
        }
        Shown { text, lines: selection.chosen }
    }

    pub(super) fn tokens(&self) -> usize {
        self.lines.iter().map(|line| estimate_tokens(&line.text)).sum()
    }

    fn write(&self, chosen: &[bool], outline_tokens: usize, is_search: bool) -> String {
        let outline = self.outline(chosen, outline_tokens);
        let mut outline = outline.iter().peekable();
        let (mut text, mut start) = (String::new(), 0);
        for run in chosen.chunk_by(|a, b| a == b) {
            let end = start + run.len();
            if run[0] {
                self.lines[start..end].iter().for_each(|line| text.extend(["\n", &line.text]));
            } else if !is_search {
                let _ = write!(text, "\n… {} lines folded (cursor={start})", run.len());
                while let Some((_, entry)) = outline.next_if(|(at, _)| *at < end) {
                    text.extend(["\n", entry]);
                }
            } else if end < chosen.len() {
                let _ = write!(text, "\n… (cursor={end})");
            }
            start = end;
        }
        text
    }

    /// The folded headings, as many levels as fit. If the first level does not, an even sample of it.
    fn outline(&self, chosen: &[bool], tokens: usize) -> Vec<(usize, String)> {
        let folded = self.lines.iter().enumerate().filter(|(at, _)| tokens > 0 && !chosen[*at]);
        let entries = folded.filter_map(|(at, line)| {
            let (level, heading) = line.heading.as_ref()?;
            let marks = "#".repeat(usize::from(*level));
            Some((at, *level, format!("… {marks} {} (cursor={at})", shorten(heading, OUTLINE_CHARACTERS))))
        });
        let mut entries: Vec<_> = entries.collect();
        let cost =
            |entries: &[(usize, u8, String)]| entries.iter().map(|entry| estimate_tokens(&entry.2)).sum::<usize>();
        while cost(&entries) > tokens {
            let deepest = entries.iter().map(|entry| entry.1).max().unwrap_or_default();
            if entries.iter().filter(|entry| entry.1 < deepest).count() > 2 {
                entries.retain(|entry| entry.1 < deepest);
            } else {
                entries = entries.into_iter().skip(1).step_by(2).collect();
            }
        }
        entries.into_iter().map(|(at, _, entry)| (at, entry)).collect()
    }
}

impl Selection<'_> {
    /// Returns whether all fitted. The first line of all always does, so that a cursor moves on.
    fn add(&mut self, lines: impl IntoIterator<Item = usize>) -> bool {
        lines.into_iter().all(|at| {
            if self.chosen[at] {
                return true;
            }
            let opens_a_fold = at > 0 && !self.chosen[at - 1] && self.chosen.get(at + 1) != Some(&true);
            let cost = estimate_tokens(&self.view.lines[at].text) + if opens_a_fold { FOLD_TOKENS } else { 0 };
            let fits = cost <= self.tokens_left || !self.chosen.contains(&true);
            if fits {
                (self.chosen[at], self.tokens_left) = (true, self.tokens_left.saturating_sub(cost));
            }
            fits
        })
    }

    /// What is urgent, then what is in view, then what follows and precedes the longest stretch of that.
    fn add_viewport(&mut self) {
        let view = self.view;
        let all = 0..view.lines.len();
        let _ = self.add(all.clone().filter(|at| view.lines[*at].urgent))
            && self.add(all.clone().filter(|at| view.is_in_view(&view.lines[*at])))
            && {
                let stretch = self.main_stretch();
                self.add(stretch.end..all.end) && self.add((0..stretch.start).rev())
            };
    }

    fn fold_long_tables(&mut self) {
        let (view, mut start) = (self.view, 0);
        let is_in_table = |line: &Line| matches!(line.kind, Kind::Row | Kind::InRow) && !line.urgent;
        let tokens = |lines: &[Line]| lines.iter().map(|line| estimate_tokens(&line.text)).sum::<usize>();
        for run in view.lines.chunk_by(|a, b| is_in_table(a) == is_in_table(b)) {
            let rows = run.iter().enumerate().filter(|(_, line)| is_in_table(line) && line.kind == Kind::Row);
            let below = rows.skip(ROWS_ALWAYS_SHOWN).find(|(_, row)| row.rect.1 >= view.viewport.height);
            if let Some((first, _)) = below.filter(|(first, _)| tokens(&run[*first..]) >= FEWEST_FOLDED_TABLE_TOKENS) {
                self.chosen[start + first..start + run.len()].fill(false);
            }
            start += run.len();
        }
    }

    /// Bars that stay in view come before or after the content, and are seldom as wordy.
    fn main_stretch(&self) -> Range<usize> {
        let (mut best, mut most_bytes, mut start) = (0..0, 0, 0);
        for run in self.chosen.chunk_by(|a, b| a == b) {
            let stretch = start..start + run.len();
            let bytes =
                self.view.lines[stretch.clone()].iter().filter(|line| !line.urgent).map(|line| line.text.len()).sum();
            start = stretch.end;
            if run[0] && bytes > most_bytes {
                (best, most_bytes) = (stretch, bytes);
            }
        }
        best
    }

    /// Returns the closing line.
    fn add_matches(&mut self, wanted: &str, from: usize) -> String {
        let (lines, needle) = (&self.view.lines, tidy(wanted).to_lowercase());
        let mut matches = Vec::new();
        // A sentence runs on across the lines of its links.
        let (mut prose, mut starts) = (String::new(), Vec::new());
        for (at, line) in lines.iter().enumerate().skip(from) {
            matches.extend(line.text.to_lowercase().contains(&needle).then_some(at));
            starts.push(prose.len());
            prose.extend([&line.listed.as_ref().map_or(&line.text, |listed| &listed.name).to_lowercase(), " "]);
        }
        matches.extend(
            prose
                .match_indices(&needle)
                .map(|(byte, _)| from + starts.partition_point(|start| *start <= byte).saturating_sub(1)),
        );
        matches.retain(|at| *at < lines.len());
        matches.sort_unstable();
        matches.dedup();
        let around = |at: usize| at.saturating_sub(SEARCH_NEIGHBOURS)..lines.len().min(at + SEARCH_NEIGHBOURS + 1);
        let mut fits = |at: usize| self.add([at]).then(|| self.add(around(at))).is_some();
        let shown = matches.iter().take_while(|at| fits(**at)).count();
        match matches.get(shown) {
            _ if matches.is_empty() => format!("\n(no line has {needle:?})"),
            Some(next) => format!("\n… {} more matches (search again with cursor={next})", matches.len() - shown),
            None => String::new(),
        }
    }
}
