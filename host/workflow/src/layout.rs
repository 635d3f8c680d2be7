//! JSON laid out for people and for diffs: what fits on a line stays on it.

use serde_json::Value;

const WIDTH: usize = 118;

/// `indent` is that of the line on which the value begins.
pub fn lay_out(value: &Value, indent: &str) -> String {
    after(value, indent, 0)
}

fn after(value: &Value, indent: &str, taken: usize) -> String {
    let line = on_one_line(value);
    let has_steps = value.get("steps").is_some() || value.get(0).is_some_and(Value::is_object);
    if indent.len() + taken + line.chars().count() <= WIDTH && !has_steps {
        return line;
    }
    let inner = format!("{indent}  ");
    let (brackets, lines): (_, Vec<_>) = match value {
        Value::Array(items) => (['[', ']'], items.iter().map(|item| after(item, &inner, 0)).collect()),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), after(value, &inner, key.len() + 4))
            };
            (['{', '}'], fields.iter().map(field).collect())
        }
        _ => return line,
    };
    format!("{}\n{inner}{}\n{indent}{}", brackets[0], lines.join(&format!(",\n{inner}")), brackets[1])
}

fn on_one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(on_one_line).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| format!("{}: {}", Value::from(key.as_str()), on_one_line(value));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
