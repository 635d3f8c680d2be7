//! Keeps a vault's secrets out of all that leaves a session. Without a vault, none of this does any work.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use civetta_browser::{Document, SecretFinder};
use civetta_core::{Error, ErrorCode, Result, origin_of};
use civetta_identity::Scrubber;
use civetta_perception::Content;
use encoding_rs::{Encoding, UTF_8, UTF_16LE, WINDOWS_1252};
use serde_json::Value;
use url::{Position, Url};

use crate::{ElementInfo, Observation, Outcome, Page, Scrape, Session, Step};

const LARGEST_SCRUBBED_FILE_BYTES: u64 = 64 << 20;

/// Which documents script and secrets have been in. A model's or plugin's script and a secret must never meet.
#[derive(Default)]
pub(crate) struct Exposure {
    /// The serial numbers of the documents that were given a secret.
    entrusted: HashSet<u64>,
    /// Script can leave itself behind in other windows of its origin, so this lasts as long as the session.
    scripted: HashSet<Url>,
}

/// Something that leaves a session.
pub(crate) trait Scrub {
    fn scrub(&mut self, scrubber: &Scrubber);
}

impl Session {
    /// `None` if it has nothing to hide.
    pub fn scrubber(&self) -> Option<Arc<Scrubber>> {
        let secrets = self.secrets()?;
        let visited = self.running_context().ok().flatten().map(|context| context.visited_origins());
        Some(secrets.scrubber(visited.unwrap_or_default())).filter(|scrubber| !scrubber.is_empty())
    }

    /// A text file without the secrets in it, or `None` if there are none to take out.
    pub(crate) async fn scrubbed_file(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let is_small = || path.metadata().is_ok_and(|file| file.len() <= LARGEST_SCRUBBED_FILE_BYTES);
        let Some(scrubber) = self.scrubber().filter(|_| is_small()) else { return Ok(None) };
        let bytes = tokio::fs::read(path).await.map_err(|cause| Error::io("read the download", cause))?;
        Ok(scrubbed_text(&bytes, &scrubber.vital()))
    }

    pub(crate) fn scrubbed<T: Scrub>(&self, mut value: T) -> T {
        if let Some(scrubber) = self.scrubber() {
            value.scrub(&scrubber);
        }
        value
    }
}

impl Page {
    /// Asked before script runs in a document.
    pub(crate) async fn admit_script(&self, document: &Document) -> Result<()> {
        if !self.for_model && !self.policy.is_lent(self.session.options()) {
            return Ok(());
        }
        let context = self.session.context().await?;
        let mut exposure = self.session.0.exposure.lock();
        let mut entrusted = exposure.entrusted.iter().filter_map(|serial| context.document(*serial));
        // A blank window belongs to whoever opened it.
        if entrusted.any(|other| other.origin() == document.origin() || !document.origin().origin().is_tuple()) {
            let message = "this site's page was given a secret, so a model or plugin may not run script in it";
            return Err(
                Error::new(ErrorCode::PermissionDenied, message).hint("use observe or scrape, or load another page")
            );
        }
        exposure.scripted.insert(document.origin().clone());
        Ok(())
    }

    /// Asked before a secret is typed in a document.
    pub(crate) fn admit_secret(&self, document: &Document) -> Result<()> {
        let mut exposure = self.session.0.exposure.lock();
        if exposure.scripted.contains(document.origin()) {
            let site = origin_of(document.origin());
            let message =
                format!("a model or plugin has run script on {site}, which could catch a secret; nothing was typed");
            return Err(
                Error::new(ErrorCode::PermissionDenied, message).hint("log in before any script, in a new session")
            );
        }
        exposure.entrusted.insert(document.serial());
        Ok(())
    }
}

/// In the encoding that it came in. `None` if it holds no secret, or is not text.
fn scrubbed_text(bytes: &[u8], scrubber: &Scrubber) -> Option<Vec<u8>> {
    if let Some((utf16, _)) = Encoding::for_bom(bytes).filter(|(encoding, _)| *encoding != UTF_8) {
        let (text, _) = utf16.decode_without_bom_handling(bytes);
        let Cow::Owned(clean) = scrubber.text(&text) else { return None };
        let in_order = if utf16 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(clean.encode_utf16().flat_map(in_order).collect());
    }
    let is_utf8 = std::str::from_utf8(bytes).is_ok();
    if !is_utf8 && bytes.contains(&0) {
        return None;
    }
    let mut rest = Cow::Borrowed(bytes);
    if !is_utf8 {
        // Every byte survives the way there and back, whatever the real encoding is.
        let (text, _) = WINDOWS_1252.decode_without_bom_handling(bytes);
        rest = WINDOWS_1252.encode(&scrubber.text(&text)).0.into_owned().into();
    }
    let mut clean = Vec::with_capacity(rest.len());
    for chunk in rest.utf8_chunks() {
        clean.extend_from_slice(scrubber.text(chunk.valid()).as_bytes());
        clean.extend_from_slice(chunk.invalid());
    }
    (clean != bytes).then_some(clean)
}

/// The secrets that a picture must not show.
pub(crate) struct Unpictured(pub Arc<Scrubber>);

impl SecretFinder for Unpictured {
    fn find(&self, texts: &[&str]) -> Vec<(usize, Range<usize>)> {
        self.0.find_across(texts).into_iter().map(|(index, bytes, _)| (index, bytes)).collect()
    }
}

impl Scrub for String {
    fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.in_place(self);
    }
}

impl Scrub for Value {
    fn scrub(&mut self, scrubber: &Scrubber) {
        scrubber.json(self);
    }
}

impl Scrub for Url {
    fn scrub(&mut self, scrubber: &Scrubber) {
        // A user name may well be the site's name too, and guards go by the origin.
        let (origin, rest) = (&self[..Position::BeforePath], &self[Position::BeforePath..]);
        let clean = format!("{}{}", scrubber.vital().text(origin), scrubber.text(rest));
        *self = Url::parse(&clean).or_else(|_| Url::parse("about:blank")).expect("that is a URL");
    }
}

impl<T: Scrub> Scrub for Option<T> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.iter_mut().for_each(|value| value.scrub(scrubber));
    }
}

impl<T: Scrub> Scrub for Vec<T> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.iter_mut().for_each(|value| value.scrub(scrubber));
    }
}

impl<T: Scrub> Scrub for Result<T> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        match self {
            Ok(value) => value.scrub(scrubber),
            Err(error) => error.scrub(scrubber),
        }
    }
}

impl Scrub for std::collections::BTreeMap<String, String> {
    fn scrub(&mut self, scrubber: &Scrubber) {
        *self = self.iter().map(|(name, value)| (scrubber.text(name).into(), scrubber.text(value).into())).collect();
    }
}

macro_rules! scrub_fields {
    ($($kind:ty: $($field:ident),+;)+) => {$(
        impl Scrub for $kind {
            fn scrub(&mut self, scrubber: &Scrubber) {
                $(self.$field.scrub(scrubber);)+
            }
        }
    )+};
}

scrub_fields! {
    Error: message, hint;
    Outcome: message, events, data;
    Step: action, result, url, trace;
    crate::Trace: from, elements, appeared;
    Observation: url, title, text;
    Scrape: url, title, markdown, links;
    ElementInfo: name, text, value, attributes;
    civetta_browser::TabSummary: title, url;
    civetta_perception::Document: url, title;
    civetta_perception::Control: author_id, tooltip, placeholder, clue, value, options, problem;
}

/// Before the page is put into words, so that no search, cut or escape can get at a secret.
impl Scrub for civetta_perception::Page {
    fn scrub(&mut self, scrubber: &Scrubber) {
        self.documents.scrub(scrubber);
        let mut texts = Vec::new();
        for node in &mut self.nodes {
            match &mut node.content {
                Content::Text(text) => texts.push(text),
                Content::Element(element) => {
                    [&mut element.label, &mut element.href, &mut element.src]
                        .into_iter()
                        .for_each(|text| text.scrub(scrubber));
                    element.control.iter_mut().for_each(|control| control.scrub(scrubber));
                }
            }
        }
        for (index, range, shown_as) in scrubber.find_across(&texts).into_iter().rev() {
            texts[index].replace_range(range, shown_as);
        }
    }
}
