use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Notices a run that no longer gets anywhere. Coming back to a list between its items is no circle, so only an
/// unbroken row of steps that each repeat an earlier one counts.
#[derive(Default)]
pub struct Circles {
    seen: HashSet<u64>,
    repeats_in_a_row: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    Moving,
    Circling,
    Stuck,
}

impl Circles {
    /// Takes what a step did and saw, without element IDs, which are new on each visit to a page.
    pub fn after(&mut self, step: impl Hash) -> Progress {
        let mut hasher = DefaultHasher::new();
        step.hash(&mut hasher);
        self.repeats_in_a_row = if self.seen.insert(hasher.finish()) { 0 } else { self.repeats_in_a_row + 1 };
        match self.repeats_in_a_row {
            0 | 1 => Progress::Moving,
            2..=4 => Progress::Circling,
            _ => Progress::Stuck,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_of(steps: &str) -> Progress {
        let mut circles = Circles::default();
        steps.chars().map(|step| circles.after(step)).fold(Progress::Moving, |_, progress| progress)
    }

    #[test]
    fn only_unbroken_repetition_is_a_circle() {
        assert_eq!(last_of("L1L2L3L4L5L6L"), Progress::Moving);
        assert_eq!((last_of("aaa"), last_of("abab")), (Progress::Circling, Progress::Circling));
        assert_eq!(last_of("abcabcab"), Progress::Stuck);
    }
}
