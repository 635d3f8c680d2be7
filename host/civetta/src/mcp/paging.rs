use crate::{DEFAULT_MAX_TOKENS, estimate_tokens};

/// The part of a long text that begins at the byte `cursor` and fits the budget, with the way to the rest.
pub(super) fn page_of(text: &str, cursor: usize, max_tokens: Option<usize>) -> String {
    let start = text.floor_char_boundary(cursor);
    let rest = &text[start..];
    let budget = max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    if budget == 0 {
        return rest.to_owned();
    }
    let mut spent = 0;
    let fitting = rest.split_inclusive('\n').take_while(|line| {
        spent += estimate_tokens(line);
        spent <= budget
    });
    let length = match fitting.map(str::len).sum() {
        // One line is over the budget by itself.
        0 => rest.ceil_char_boundary(budget.saturating_mul(3).min(rest.len())),
        length => length,
    };
    match rest.len() - length {
        0 => rest.to_owned(),
        left => format!("{}\n… {left} more bytes (cursor={})", rest[..length].trim_end(), start + length),
    }
}
