//! From the text that the script in the page writes to a [`Page`].

use std::fmt;

use civetta_core::{Error, ErrorCode, Result};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::page::{Content, Document, Element, Node, Page};

impl Page {
    /// Reads one document as the collector wrote it: the [`Document`], then a flat list in which an object opens an
    /// element, `0` closes it and a string is text.
    pub fn parse(serial: u64, json: &str) -> Result<Self> {
        let (document, events): (Document, Vec<Event>) = serde_json::from_str(json)
            .map_err(|cause| Error::new(ErrorCode::BrowserFailed, format!("unreadable page capture: {cause}")))?;
        let mut nodes: Vec<Node> = Vec::with_capacity(events.len());
        let mut open = None;
        for event in events {
            let index = nodes.len();
            match (event, open) {
                (Event::Node(content), parent) => {
                    if matches!(content, Content::Element(_)) {
                        open = Some(index);
                    }
                    nodes.push(Node { parent, end: index + 1, content });
                }
                (Event::Close, Some(closed)) => {
                    nodes[closed].end = index;
                    open = nodes[closed].parent;
                }
                (Event::Close, None) => {}
            }
        }
        Ok(Self { documents: vec![Document { serial, ..document }], nodes })
    }
}

enum Event {
    Node(Content),
    Close,
}

// An untagged enum would buffer every element before reading it.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EventVisitor)
    }
}

struct EventVisitor;

impl<'de> Visitor<'de> for EventVisitor {
    type Value = Event;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, an element or 0")
    }

    fn visit_str<E>(self, text: &str) -> Result<Event, E> {
        Ok(Event::Node(Content::Text(text.to_owned())))
    }

    fn visit_u64<E>(self, _: u64) -> Result<Event, E> {
        Ok(Event::Close)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Event, A::Error> {
        let element = Element::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Event::Node(Content::Element(Box::new(element))))
    }
}
