//! The only part of Civetta that speaks the DevTools protocol.
//!
//! A [`Browser`] is a started or attached Chromium, and makes [`Context`]s, which have their own cookies and tabs. A
//! context follows the browser's events to know each tab's frames, and hands out a [`Document`] for what a frame
//! shows, in whichever process that is. An [`Element`] belongs to one document and dies with it. This crate knows
//! nothing of IDs, policy or plugins.

mod browser;
mod captcha;
mod capture;
mod cdp;
mod census;
mod console;
mod context;
mod cookies;
mod document;
mod downloads;
mod element;
mod emulation;
mod evaluate;
mod foreign_sheets;
mod gesture;
mod happening;
mod interrupt;
mod keyboard;
mod launch;
mod locate;
mod locators;
mod mouse;
mod navigation;
mod pictures;
mod route;
mod scratch;
mod screencast;
mod script;
mod secrecy;
pub mod selector;
mod settle;
mod site_state;
mod tab;
mod tracking;
mod uploads;
mod vigil;

pub use browser::{Browser, WeakBrowser};
pub use capture::{CaptureRequest, FrameFilter};
pub use cdp::keep_events_out_of_logs;
pub use cdp::relay::Relay;
pub use console::ConsoleMessage;
pub use context::{Context, ContextOptions, DialogAnswer, LoadFilter};
pub use document::Document;
pub use downloads::Download;
pub use element::{Element, Facts, Field, FieldKind, SelectOption};
pub use emulation::Emulation;
pub use gesture::Gesture;
pub use happening::Happening;
pub use keyboard::Chord;
pub use launch::{BrowserOptions, BrowserType};
pub use locators::{Locators, Sighting};
pub use mouse::{Aim, Axis, Button, Miss, Point, Scrolled, Spot, Target};
pub use navigation::{History, LoadState};
pub use pictures::{Area, Mark};
pub use route::{Proxy, Reach};
pub use screencast::Screencast;
pub use tab::{Tab, TabSummary};
pub use tracking::{NetworkEntry, Traffic};
pub use vigil::SecretFinder;
