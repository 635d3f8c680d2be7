//! What a healed run learned, as a change to the workflow's text. The rest of the file stays as it was written.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use similar::TextDiff;

use crate::Workflow;
use crate::layout::lay_out;

/// The steps to put in place of one.
#[derive(Debug, Clone)]
pub struct Repair {
    pub(crate) span: Range<usize>,
    pub(crate) steps: Vec<Value>,
}

impl Workflow {
    /// Its text with the repairs made, if there are any. Of several for one step, the last counts.
    pub fn repaired<'a>(&self, repairs: impl IntoIterator<Item = &'a Repair>) -> Option<String> {
        let by_place: BTreeMap<_, _> = repairs.into_iter().map(|repair| (repair.span.start, repair)).collect();
        let mut text = self.text.clone();
        for Repair { span, steps } in by_place.into_values().rev() {
            let line = &text[text[..span.start].rfind('\n').map_or(0, |end| end + 1)..span.start];
            let indent = &line[..line.len() - line.trim_start().len()];
            let steps =
                steps.iter().map(|step| lay_out(step, indent)).collect::<Vec<_>>().join(&format!(",\n{indent}"));
            text.replace_range(
                span.clone(),
                &if self.text.contains("\r\n") { steps.replace('\n', "\r\n") } else { steps },
            );
        }
        (text != self.text).then_some(text)
    }
}

/// A unified diff.
pub fn diff(file: &str, old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new).unified_diff().header(file, file).to_string()
}
