//! Checks that more than one provider makes.

use serde_json::Value;

use super::{Asked, items, require};

/// Takes a tool whose name and top-level schema OpenAI and Anthropic would both take.
pub fn add_tool(asked: &mut Asked, name: &str, parameters: &Value) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    require(is_plain && (1..=64).contains(&name.len()), format!("invalid tool name {name}"))?;
    require(!asked.has_tool(name), format!("tool names must be unique: {name}"))?;
    let combines = ["oneOf", "anyOf", "allOf", "enum", "not"].iter().any(|keyword| parameters.get(keyword).is_some());
    require(parameters["type"] == "object" && !combines, format!("{name} must have a plain object at the top level"))?;
    asked.tools.push((name.to_owned(), parameters.clone()));
    Ok(())
}

/// Applies `check` to a schema and to each schema inside it.
pub fn walk(schema: &Value, check: &mut dyn FnMut(&Value) -> Result<(), String>) -> Result<(), String> {
    check(schema)?;
    let named = ["properties", "$defs"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_object())
        .flat_map(|map| map.values());
    let listed = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| items(&schema[keyword]));
    named.chain(listed).chain(schema.get("items")).try_for_each(|child| walk(child, check))
}

pub fn only_keys(object: &Value, known: &str) -> Result<(), String> {
    let mut keys = object.as_object().into_iter().flat_map(|object| object.keys());
    keys.find(|key| !known.split(' ').any(|known| known == *key))
        .map_or(Ok(()), |key| Err(format!("`{key}` is not supported")))
}

/// What constrained decoding demands of each part of a schema.
pub fn closed(schema: &Value) -> Result<(), String> {
    require(schema.get("type").or(schema.get("anyOf")).or(schema.get("$ref")).is_some(), "a schema must have a type")?;
    let is_object = schema["type"] == "object" || schema.get("properties").is_some();
    require(!is_object || schema["additionalProperties"] == false, "a schema's additionalProperties must be false")
}
