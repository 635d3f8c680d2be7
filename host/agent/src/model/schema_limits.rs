//! What a caller's schema may cost. A small one can take without end to apply.

use std::collections::HashMap;

use civetta_core::{Error, ErrorCode, Result};
use serde_json::Value;

const LARGEST_BYTES: usize = 256 << 10;
/// Of its JSON, and of references that lead to references.
const DEEPEST_NESTING: usize = 64;
/// How many subschemas may apply to one value.
const MOST_APPLIED: usize = 10_000;

pub fn check(schema: &Value) -> Result<()> {
    let over = |what: String| Error::new(ErrorCode::LimitExceeded, format!("the response format {what}"));
    if schema.to_string().len() > LARGEST_BYTES {
        return Err(over(format!("is larger than the limit of {} KiB", LARGEST_BYTES >> 10)));
    }
    Walk { root: schema, applied: HashMap::new() }.visit(schema, 0).map_err(over)
}

struct Walk<'a> {
    root: &'a Value,
    /// By reference.
    applied: HashMap<&'a str, usize>,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, value: &'a Value, depth: usize) -> Result<(), String> {
        if depth > DEEPEST_NESTING {
            return Err(format!("is nested more than {DEEPEST_NESTING} deep"));
        }
        if value["$ref"].is_string() {
            self.count_applied(value, 0)?;
        }
        let members = value.as_object().into_iter().flat_map(|members| members.values());
        members.chain(value.as_array().into_iter().flatten()).try_for_each(|inner| self.visit(inner, depth + 1))
    }

    fn count_applied(&mut self, schema: &'a Value, depth: usize) -> Result<usize, String> {
        if depth > DEEPEST_NESTING {
            return Err(format!("has references that go in a circle, or more than {DEEPEST_NESTING} deep"));
        }
        let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        let mut count = 1;
        for part in lists.chain(["not", "if", "then", "else"].into_iter().filter_map(|key| schema.get(key))) {
            count += self.count_applied(part, depth + 1)?;
        }
        if let Some(pointer) = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#')) {
            let referenced = match (self.applied.get(pointer), self.root.pointer(pointer)) {
                (Some(known), _) => *known,
                (None, Some(target)) => self.count_applied(target, depth + 1)?,
                (None, None) => 0,
            };
            self.applied.insert(pointer, referenced);
            count += referenced;
        }
        if count > MOST_APPLIED {
            Err(format!("applies more than {MOST_APPLIED} subschemas to one value"))
        } else {
            Ok(count)
        }
    }
}
