//! Key presses and typing, with trusted input events.

use std::str::FromStr;
use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType, InsertTextParams};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};
use civetta_core::{Error, ErrorCode, Result, closest};
use serde::Deserialize;
use serde_json::json;

use crate::cdp::{Channel, Reply};
use crate::{Document, Element, Tab};

const MODIFIERS: [(&str, i64); 4] = [("Alt", 1), ("Control", CONTROL), ("Meta", META), ("Shift", SHIFT)];
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;

/// What the library's layout lacks.
static FURTHER_KEYS: [KeyDefinition; 4] = [
    KeyDefinition { key: "+", key_code: 187, code: "Equal", text: None },
    KeyDefinition { key: "*", key_code: 56, code: "Digit8", text: None },
    KeyDefinition { key: "Enter", key_code: 13, code: "NumpadEnter", text: Some("\r") },
    KeyDefinition { key: "Delete", key_code: 46, code: "NumpadDecimal", text: None },
];

/// A key with the modifiers held around it, in Playwright's notation: `Enter`, `Control+A`, `Shift+Tab`.
#[derive(Debug, Clone)]
pub struct Chord(Vec<Key>);

#[derive(Debug, Clone)]
struct Key {
    name: String,
    definition: Option<&'static KeyDefinition>,
}

#[derive(Deserialize)]
struct Focus {
    key: u32,
    frame: Option<String>,
    mention: Option<String>,
}

impl FromStr for Chord {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The last key may itself be a plus.
        let last_length = text.chars().last().map_or(0, char::len_utf8);
        let (held, last) = match text[..text.len() - last_length].rfind('+') {
            Some(at) => (text[..at].split('+').collect(), &text[at + 1..]),
            None => (Vec::new(), text),
        };
        held.into_iter().chain([last]).map(Key::named).collect::<Result<_>>().map(Self)
    }
}

impl Chord {
    /// The protocol's bits for the modifiers in it.
    pub fn modifiers(&self) -> i64 {
        self.0.iter().fold(0, |bits, key| bits | key.modifier())
    }

    fn send(&self, input: &Channel) -> Option<Reply> {
        let mut held = 0;
        for key in &self.0 {
            held |= key.modifier();
            input.send(key.event(true, held));
        }
        let releases = self.0.iter().rev().map(|key| {
            held &= !key.modifier();
            input.send(key.event(false, held))
        });
        releases.fold(None, |_, reply| Some(reply))
    }
}

impl Key {
    fn named(typed: &str) -> Result<Self> {
        let mut characters = typed.chars();
        if let (Some(character), None) = (characters.next(), characters.next()) {
            return Ok(Self::typing(character));
        }
        let name = match typed.trim().to_lowercase().as_str() {
            "ctrl" => "Control",
            "cmd" | "command" => "Meta",
            "controlormeta" if civetta_platform::IS_MACOS => "Meta",
            "controlormeta" => "Control",
            "esc" => "Escape",
            "return" => "Enter",
            _ => typed.trim(),
        };
        let by_code = layout().find(|key| key.code.eq_ignore_ascii_case(name) && key.key != "\0");
        let found = by_code.or_else(|| layout().find(|key| key.key.eq_ignore_ascii_case(name)));
        found.map(|key| Self { name: key.key.to_owned(), definition: Some(key) }).ok_or_else(|| {
            let hint = match closest(name, layout().map(|key| key.key)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "name a key such as Enter, Escape, ArrowDown or Control+A; to type text, use fill".to_owned(),
            };
            Error::new(ErrorCode::InvalidInput, format!("there is no key `{typed:.40}`")).hint(hint)
        })
    }

    fn typing(character: char) -> Self {
        let name = if character == '\n' { "Enter".to_owned() } else { character.to_string() };
        let definition = layout().find(|key| key.key == name && !is_on_keypad(key.code));
        Self { name, definition }
    }

    fn modifier(&self) -> i64 {
        MODIFIERS.iter().find(|(name, _)| *name == self.name).map_or(0, |(_, bit)| *bit)
    }

    /// The character that it gives with Shift.
    fn shifted(&self) -> String {
        let on_same_key = self.definition.and_then(|own| layout().rfind(|key| key.code == own.code));
        on_same_key.map_or_else(|| self.name.to_uppercase(), |key| key.key.to_owned())
    }

    fn event(&self, down: bool, held: i64) -> DispatchKeyEventParams {
        let is_character = self.name.chars().count() == 1;
        let name = match (is_character, held) {
            (true, SHIFT) => self.shifted(),
            // With Control, a capital in `Control+A` names the key and not Shift.
            (true, 1..SHIFT) => self.name.to_lowercase(),
            _ => self.name.clone(),
        };
        let text =
            if is_character { Some(name.clone()) } else { self.definition.and_then(|key| key.text).map(str::to_owned) };
        let text = text.filter(|_| down && held & !SHIFT == 0);
        let kind = match (down, &text) {
            (false, _) => DispatchKeyEventType::KeyUp,
            (true, Some(_)) => DispatchKeyEventType::KeyDown,
            (true, None) => DispatchKeyEventType::RawKeyDown,
        };
        DispatchKeyEventParams {
            modifiers: Some(held),
            unmodified_text: text.clone(),
            text,
            code: self.definition.map(|key| key.code.to_owned()),
            windows_virtual_key_code: self.definition.map(|key| key.key_code),
            location: self.definition.map(|key| side(key.code)),
            is_keypad: self.definition.map(|key| is_on_keypad(key.code)),
            key: Some(name),
            commands: self.definition.filter(|_| down).map(|key| editing_commands(key.code, held)),
            ..DispatchKeyEventParams::new(kind)
        }
    }
}

/// A US keyboard. A key's character with Shift comes after its plain one.
fn layout() -> impl DoubleEndedIterator<Item = &'static KeyDefinition> {
    USKEYBOARD_LAYOUT.iter().chain(&FURTHER_KEYS)
}

/// The protocol's `location`, which unlike the DOM's has no value for the keypad.
pub(crate) fn side(code: &str) -> i64 {
    match code {
        "AltLeft" | "ControlLeft" | "MetaLeft" | "ShiftLeft" => 1,
        "AltRight" | "ControlRight" | "MetaRight" | "ShiftRight" => 2,
        _ => 0,
    }
}

pub(crate) fn is_on_keypad(code: &str) -> bool {
    code.starts_with("Numpad")
}

/// On macOS the system turns shortcuts into editing commands, and the protocol's keys do not pass through it.
pub(crate) fn editing_commands(code: &str, held: i64) -> Vec<String> {
    Vec::from_iter(mac_command(code, held).filter(|_| civetta_platform::IS_MACOS))
}

/// Control counts too, so that `Control+A` means the same on every system.
fn mac_command(code: &str, held: i64) -> Option<String> {
    let shifted = held & SHIFT != 0;
    let name = match (held & !SHIFT, code, shifted) {
        (CONTROL | META, "KeyA", false) => "SelectAll",
        (CONTROL | META, "KeyC", false) => "Copy",
        (CONTROL | META, "KeyX", false) => "Cut",
        (CONTROL | META, "KeyV", false) => "Paste",
        (CONTROL | META, "KeyZ", false) => "Undo",
        (CONTROL | META, "KeyZ", true) => "Redo",
        (CONTROL | META, "Home", _) | (META, "ArrowUp", _) => "MoveToBeginningOfDocument",
        (CONTROL | META, "End", _) | (META, "ArrowDown", _) => "MoveToEndOfDocument",
        (META, "ArrowLeft", _) => "MoveToLeftEndOfLine",
        (META, "ArrowRight", _) => "MoveToRightEndOfLine",
        (META, "Backspace", _) => "DeleteToBeginningOfLine",
        _ => return None,
    };
    Some(format!("{name}{}", if shifted && name.starts_with("Move") { "AndModifySelection" } else { "" }))
}

/// Keys go to whatever has the focus in the document's tab.
impl Document {
    /// The element in it that has the focus.
    pub async fn focused(self: &Arc<Self>) -> Result<Element> {
        Ok(self.element(self.call::<Focus>("readFocus", json!([])).await?.key))
    }

    pub async fn press(&self, chord: &Chord) -> Result<()> {
        let Some(last) = chord.send(&self.input) else { return Ok(()) };
        match last.done().await {
            // The key closed its own tab.
            Err(error) if error.code == ErrorCode::PageGone => Ok(()),
            sent => sent,
        }
    }

    /// Presses the key for one character.
    pub async fn type_character(&self, character: char) -> Result<()> {
        // As keys, these would submit the form, move the focus or be cut to one UTF-16 unit.
        if character.is_control() || character.len_utf16() > 1 {
            return self.insert_text(character.encode_utf8(&mut [0; 4])).await;
        }
        self.press(&Chord(vec![Key::typing(character)])).await
    }

    /// Enters text at once, as an input method does.
    pub async fn insert_text(&self, text: &str) -> Result<()> {
        self.input.send(InsertTextParams::new(text)).done().await
    }
}

impl Tab {
    /// The document that keys would go to, and its focused element in words.
    pub async fn focus(&self) -> Result<(Arc<Document>, Option<String>)> {
        let mut document = self.document()?;
        loop {
            self.learn_frames(&document).await;
            let Focus { frame, mention, .. } = document.call("readFocus", json!([])).await?;
            match frame.and_then(|frame| self.frame_document(&frame)) {
                Some(child) => document = child,
                None => return Ok((document, mention)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_name_their_commands_for_macos() {
        assert_eq!(mac_command("KeyA", META).unwrap(), "SelectAll");
        assert_eq!(mac_command("End", CONTROL | SHIFT).unwrap(), "MoveToEndOfDocumentAndModifySelection");
        assert_eq!(mac_command("KeyA", SHIFT), None);
    }

    #[test]
    fn reads_playwright_key_names() {
        for (text, names) in [
            ("Enter", vec!["Enter"]),
            ("ctrl+shift+KeyA", vec!["Control", "Shift", "a"]),
            ("Control++", vec!["Control", "+"]),
            ("+", vec!["+"]),
            ("Space", vec![" "]),
            ("é", vec!["é"]),
        ] {
            let chord: Chord = text.parse().unwrap();
            assert_eq!(chord.0.iter().map(|key| key.name.as_str()).collect::<Vec<_>>(), names);
        }
        assert_eq!("Entr".parse::<Chord>().unwrap_err().hint.unwrap(), "did you mean `Enter`?");
        assert!("".parse::<Chord>().is_err());
    }
}
