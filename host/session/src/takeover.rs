//! A person at the page's controls. The history says what they clicked and where they typed, but never what they typed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use civetta_browser::{Context, DialogAnswer, Element, Gesture, Tab};
use civetta_core::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use tokio::time::timeout;

use crate::page::Call;
use crate::{Access, Outcome, Page, Session, Step};

/// The `type` of the step that stands for what a person did. No registry has such an action.
pub const BY_HAND: &str = "by_hand";
const MOST_DEEDS: usize = 50;
const MOST_PASSWORD_FIELDS: usize = 20;
/// A page that is busy must not hold up the person's next gesture for long.
const PAGE_PATIENCE: Duration = Duration::from_millis(500);
const LIST_PATIENCE: Duration = Duration::from_secs(3);

/// Has the page until it is dropped, so everyone else's next action waits.
pub struct Takeover {
    page: Page,
    context: Arc<Context>,
    /// Since the last step.
    deeds: Vec<String>,
    began: (Timestamp, Instant),
    may_have_opened_list: bool,
    /// Whether `confirm` and `prompt` dialogs are accepted.
    pub accepts_dialogs: bool,
}

/// What a `<select>` offers.
#[derive(Debug, Serialize)]
pub struct Choices {
    pub id: String,
    pub name: String,
    pub labels: Vec<String>,
}

impl Page {
    pub async fn take_over(self) -> Result<Takeover> {
        let context = self.session.context().await?;
        self.regain_control().await;
        let began = (Timestamp::now(), Instant::now());
        Ok(Takeover {
            page: self,
            context,
            deeds: Vec::new(),
            began,
            may_have_opened_list: false,
            accepts_dialogs: false,
        })
    }
}

impl Takeover {
    pub async fn pass_on(&mut self, gesture: &Gesture) -> Result<()> {
        let tab = self.context.tab().await?;
        if matches!(gesture, Gesture::Move { .. } | Gesture::Wheel { .. }) {
            drop(tab.pass_on(gesture));
            return Ok(());
        }
        // The tabs that this opens are followed.
        self.context.begin_action(DialogAnswer { accept: self.accepts_dialogs, text: None });
        if let Ok(Ok(Some(deed))) = timeout(PAGE_PATIENCE, self.name(&tab, gesture)).await {
            self.note(deed);
        }
        // It may move the focus, which the next gesture is named by.
        let _ = timeout(PAGE_PATIENCE, tab.pass_on(gesture)).await;
        self.may_have_opened_list = true;
        Ok(())
    }

    /// The list of a `<select>` that the person has opened. The browser draws it where no viewer sees it, so it is closed.
    pub async fn opened_list(&mut self) -> Option<Choices> {
        if !std::mem::take(&mut self.may_have_opened_list) {
            return None;
        }
        let reading = async {
            let select = self.page.query("select:open", None).await.ok()?.pop()?;
            let element = self.page.element_with_id(&select.id, Access::Read).await.ok()?;
            let options = element.field().await.ok()?.1.options.into_iter().filter(|option| !option.disabled);
            let labels = self.page.session.scrubbed(options.map(|option| option.label).collect());
            Some((element, Choices { id: select.id, name: select.name, labels }))
        };
        let (element, choices) = timeout(LIST_PATIENCE, reading).await.ok()??;
        timeout(LIST_PATIENCE, element.document().press(&"Escape".parse().ok()?)).await.ok()?.ok()?;
        Some(choices)
    }

    /// What the browser has done by itself since this was last asked, such as a dialog or a download.
    pub async fn news(&mut self) -> Vec<String> {
        let news = self.page.nested(Call::default()).take_in(self.context.take_happenings()).await;
        news.iter().for_each(|event| self.note(event.clone()));
        news
    }

    /// Takes an action as any caller would.
    pub async fn execute(&mut self, action: serde_json::Value) -> Result<Outcome> {
        self.record();
        let result = self.page.execute(action).await;
        self.began = (Timestamp::now(), Instant::now());
        result
    }

    async fn name(&self, tab: &Tab, gesture: &Gesture) -> Result<Option<String>> {
        let is_enter = matches!(gesture, Gesture::Key { key, .. } if key == "Enter");
        if is_enter || matches!(gesture, Gesture::Button { .. }) {
            self.page.session.remember_typed_passwords().await;
        }
        Ok(match gesture {
            Gesture::Button { at, down: true, .. } => tab.probe(*at).await?.map(|(hit, _)| format!("clicked {hit}")),
            Gesture::Key { down: true, key, .. } if key == "Enter" => Some("pressed Enter".to_owned()),
            Gesture::Key { down: true, text: Some(_), .. } | Gesture::Text { .. } => {
                // Reading a password field also keeps it out of observations after the page has unmasked it.
                let (element, field) = tab.focus().await?.0.focused().await?.field().await?;
                if field.password {
                    self.page.session.note_typed_password(element);
                }
                Some(match field.name.is_empty() {
                    true => "typed".to_owned(),
                    false => format!("typed into \"{:.60}\"", field.name),
                })
            }
            _ => None,
        })
    }

    fn note(&mut self, deed: String) {
        if self.deeds.last() != Some(&deed) {
            if self.deeds.len() >= MOST_DEEDS {
                self.record();
            }
            self.deeds.push(deed);
        }
    }

    fn record(&mut self) {
        let (started_at, started) = std::mem::replace(&mut self.began, (Timestamp::now(), Instant::now()));
        if self.deeds.is_empty() {
            return;
        }
        self.page.record(self.page.session.scrubbed(Step {
            action: json!({"type": BY_HAND}),
            result: Ok(Outcome { events: std::mem::take(&mut self.deeds), ..Outcome::new("a person took over") }),
            url: self.page.url().into(),
            started_at,
            duration_ms: started.elapsed().as_secs_f64() * 1000.0,
            depth: 0,
            spot: None,
            trace: Default::default(),
        }));
    }
}

impl Drop for Takeover {
    fn drop(&mut self) {
        self.context.end_action();
        self.record();
    }
}

impl Session {
    fn note_typed_password(&self, field: Element) {
        let mut fields = self.0.typed_passwords.lock();
        fields.retain(|known| known.key() != field.key());
        fields.insert(0, field);
        fields.truncate(MOST_PASSWORD_FIELDS);
    }

    /// A form that is about to be sent may put them in an address.
    async fn remember_typed_passwords(&self) {
        let fields = self.0.typed_passwords.lock().clone();
        for field in fields {
            if let Ok((_, now)) = field.field().await {
                self.0.passwords.remember(&now.value);
            }
        }
    }

    /// Whether a vault's secret, or a password that a person typed, could come to be drawn.
    pub fn may_show_secrets(&self) -> bool {
        let context = self.running_context().ok().flatten();
        let is_there = |field: &Element| context.as_ref().and_then(|own| own.document(field.key().document)).is_some();
        self.secrets().is_some() || self.0.typed_passwords.lock().iter().any(is_there)
    }

    /// Whether the page has unmasked a field that a person typed a password into.
    pub(crate) async fn shows_typed_password(&self) -> bool {
        let fields = self.0.typed_passwords.lock().clone();
        for field in fields {
            if field.field().await.is_ok_and(|(_, now)| now.input_type != "password" && !now.value.is_empty()) {
                return true;
            }
        }
        false
    }
}
