//! Microdata, read by the HTML standard's rules and written in the shape of JSON-LD.

use std::collections::HashSet;

use civetta_sdk::prelude::*;
use dom_query::{Document, NodeId, NodeRef};
use serde_json::Map;
use url::Url;

struct Reader<'a> {
    document: &'a Document,
    base: &'a Url,
    /// The items being read, since `itemref` can lead back to one.
    open: Vec<NodeId>,
}

/// The items that are not a property of another. One with `itemprop` but no item around it counts too.
pub fn items(document: &Document, base: &Url) -> Vec<Value> {
    let mut reader = Reader { document, base, open: Vec::new() };
    let referenced: HashSet<_> = document
        .select("[itemref]")
        .nodes()
        .iter()
        .flat_map(|item| reader.references(item))
        .map(|node| node.id)
        .collect();
    let is_property = |item: &NodeRef| {
        let is_owned = |node: NodeRef| node.has_attr("itemscope") || referenced.contains(&node.id);
        item.has_attr("itemprop") && (referenced.contains(&item.id) || item.ancestors_it(None).any(is_owned))
    };
    document
        .select("[itemscope]")
        .nodes()
        .iter()
        .filter(|item| !is_property(item))
        .map(|item| reader.item(item))
        .collect()
}

impl<'a> Reader<'a> {
    fn item(&mut self, item: &NodeRef<'a>) -> Value {
        if self.open.contains(&item.id) {
            return Value::Null;
        }
        self.open.push(item.id);
        let mut properties = Map::new();
        for kind in item.attr_or("itemtype", "").split_whitespace() {
            crate::add(&mut properties, "@type", kind.into());
        }
        if let Some(id) = item.attr("itemid").filter(|id| !id.is_empty()) {
            properties.insert("@id".into(), self.absolute(&id).into());
        }
        let mut seen = HashSet::from([item.id]);
        let mut pending: Vec<_> = item.element_children().into_iter().chain(self.references(item)).rev().collect();
        while let Some(node) = pending.pop() {
            if !seen.insert(node.id) {
                continue;
            }
            for name in node.attr_or("itemprop", "").split_whitespace() {
                crate::add(&mut properties, name, self.value(&node));
            }
            if !node.has_attr("itemscope") {
                pending.extend(node.element_children().into_iter().rev());
            }
        }
        self.open.pop();
        properties.into()
    }

    fn references(&self, item: &NodeRef) -> Vec<NodeRef<'a>> {
        let find = |id: &str| self.document.try_select(&format!("[id={}]", quoted(id)))?.nodes().first().copied();
        item.attr_or("itemref", "").split_whitespace().filter_map(find).collect()
    }

    fn value(&mut self, node: &NodeRef<'a>) -> Value {
        if node.has_attr("itemscope") {
            return self.item(node);
        }
        let address = |attribute| node.attr(attribute).map(|address| self.absolute(&address));
        let plain = |attribute| node.attr(attribute).map(|value| value.trim().to_owned());
        let value = match node.node_name().unwrap_or_default().as_ref() {
            "audio" | "embed" | "iframe" | "img" | "source" | "track" | "video" => address("src"),
            "a" | "area" | "link" => address("href"),
            "object" => address("data"),
            "data" | "meter" => plain("value"),
            "time" => plain("datetime"),
            _ => None,
        };
        // schema.org's own examples put `content` on any element, not only on `meta`.
        let text = || node.text().split_whitespace().collect::<Vec<_>>().join(" ");
        value.or_else(|| plain("content")).unwrap_or_else(text).into()
    }

    fn absolute(&self, address: &str) -> String {
        self.base.join(address).map_or_else(|_| address.to_owned(), String::from)
    }
}
