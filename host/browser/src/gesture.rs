//! A person's own mouse and keyboard, passed on as they come.

use chromiumoxide::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchMouseEventParams, InsertTextParams};
use serde::Deserialize;
use serde_json::json;

use crate::{Point, Tab};

const CONTROL: u8 = 2;
const META: u8 = 4;

/// Fields are as in the DOM's events. `modifiers` are the protocol's bits: Alt 1, Control 2, Meta 4 and Shift 8. Not
/// `Debug`, since it may be part of a password.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Gesture {
    Move {
        at: Point,
        buttons: u8,
        modifiers: u8,
    },
    Button {
        at: Point,
        down: bool,
        button: u8,
        buttons: u8,
        clicks: u8,
        modifiers: u8,
    },
    Wheel {
        at: Point,
        by: Point,
        modifiers: u8,
    },
    /// `text` is what the key types, if anything.
    Key {
        down: bool,
        key: String,
        code: String,
        key_code: u16,
        text: Option<String>,
        modifiers: u8,
    },
    /// Pasted, or composed with an input method.
    Text {
        text: String,
    },
}

impl Tab {
    /// Sends it at once. The future, which may be dropped, ends when the page has handled it.
    pub fn pass_on(&self, gesture: &Gesture) -> impl Future<Output = ()> + use<> {
        let mouse = |kind: &str, at: &Point, modifiers: &u8, mut params: serde_json::Value| {
            (params["type"], params["modifiers"]) = (kind.into(), native(*modifiers).into());
            (params["x"], params["y"]) = (at.x.into(), at.y.into());
            self.channel.send_raw(DispatchMouseEventParams::IDENTIFIER, params)
        };
        let reply = match gesture {
            Gesture::Move { at, buttons, modifiers } => {
                let button = if buttons & 1 == 1 { "left" } else { "none" };
                mouse("mouseMoved", at, modifiers, json!({"button": button, "buttons": buttons}))
            }
            Gesture::Button { at, down, button, buttons, clicks, modifiers } => {
                let button = ["left", "middle", "right"].get(usize::from(*button)).unwrap_or(&"none");
                let params = json!({"button": button, "buttons": buttons, "clickCount": clicks});
                mouse(if *down { "mousePressed" } else { "mouseReleased" }, at, modifiers, params)
            }
            Gesture::Wheel { at, by, modifiers } => {
                mouse("mouseWheel", at, modifiers, json!({"deltaX": by.x, "deltaY": by.y}))
            }
            Gesture::Key { down, key, code, key_code, text, modifiers } => {
                let kind = match (down, text) {
                    (false, _) => "keyUp",
                    (true, Some(_)) => "keyDown",
                    (true, None) => "rawKeyDown",
                };
                let params = json!({
                    "type": kind,
                    "key": key,
                    "code": code,
                    "windowsVirtualKeyCode": key_code,
                    "location": crate::keyboard::side(code),
                    "isKeypad": crate::keyboard::is_on_keypad(code),
                    "text": text.as_deref().filter(|_| *down).unwrap_or_default(),
                    "modifiers": native(*modifiers),
                    "commands": if *down { crate::keyboard::editing_commands(code, (*modifiers).into()) } else { Vec::new() },
                });
                self.channel.send_raw(DispatchKeyEventParams::IDENTIFIER, params)
            }
            Gesture::Text { text } => self.channel.send(InsertTextParams::new(text)),
        };
        async { drop(reply.done().await) }
    }
}

/// Someone at a Mac means by Command what other systems mean by Control.
fn native(modifiers: u8) -> u8 {
    if civetta_platform::IS_MACOS || modifiers & META == 0 { modifiers } else { modifiers & !META | CONTROL }
}
