//! Filling a whole form by what its fields are for, with no model.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use civetta_browser::selector::Selector;
use civetta_browser::{Element, Field, FieldKind};
use civetta_core::{Error, ErrorCode, Result, closest};
use futures::future::join_all;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::fill::{Typing, fill};
use super::{Act, BuiltIn};
use crate::{Access, Effect, Outcome};

/// A key, its `autocomplete` tokens, and the words that give its field away. Where several fit a field, the first
/// wins, so the narrower come first.
const PURPOSES: [(&str, &str, &str); 25] = [
    ("cc_name", "cc-name", r"name on (the )?card|card ?holder|cc ?name"),
    ("cc_exp_month", "cc-exp-month", r"exp\w* (date )?month|cc ?month|^mm\b[^/]*$"),
    ("cc_exp_year", "cc-exp-year", r"exp\w* (date )?year|cc ?year|^yy(yy)?\b"),
    ("cc_exp", "cc-exp", r"\bexp(ir\w*)?\b|mm ?/ ?yy|valid (thru|until)"),
    ("cc_cvv", "cc-csc", r"\bc[vs][vc]2?\b|security code|card (code|verification)"),
    ("cc_number", "cc-number", r"card ?(number|num|no)\b|cc ?num|(credit|debit) card"),
    ("totp", "one-time-code", r"\b(t?otp|2fa|mfa)\b|(one time|verification|authenticat\w+) (pass)?code"),
    (
        "new_password",
        "new-password",
        r"\b(new|confirm\w*|repeat|retype|again|create|choose)\b.*pass|pass.*\b(new|confirm\w*|again|2)\b",
    ),
    ("current_password", "current-password", r"pass(word|wd|phrase)"),
    ("email", "email", r"\be ?mail"),
    ("username", "username", r"user ?(name|id)?\b|\blog ?in\b|account name"),
    ("phone", "tel tel-national", r"phone|mobile|\btel\b"),
    ("company", "organization", r"company|organi[sz]ation|business|employer"),
    ("first_name", "given-name", r"(first|given|fore) ?name|\bfname\b"),
    ("middle_name", "additional-name", r"middle|\bmname\b"),
    ("last_name", "family-name", r"(last|family|sur) ?name|\blname\b"),
    ("title", "honorific-prefix", r"salutation|honorific|^title\b"),
    ("postal_code", "postal-code", r"\bzip|post(al)? ?code"),
    ("city", "address-level2", r"\bcity|\btown|locality"),
    ("country", "country country-name", r"country"),
    ("state", "address-level1", r"\bstate\b|province|region|county"),
    ("address3", "address-line3", r"(address|addr|line|street) ?3"),
    ("address2", "address-line2", r"(address|addr|line|street) ?2|apartment|\bapt\b|suite"),
    ("address1", "address-line1 street-address", r"address|street|\baddr"),
    ("full_name", "name", r"(full|your) ?name|^name\b"),
];

/// Fill the fields of an address, log-in or payment form by their purpose. Nothing is submitted.
#[derive(Deserialize, JsonSchema)]
pub(super) struct FormFill {
    /// Values by key: title, first_name, middle_name, last_name, full_name, email, company, address1, address2,
    /// address3, city, state, postal_code, country, phone, cc_name, cc_number, cc_exp_month, cc_exp_year, cc_exp,
    /// cc_cvv, username, current_password, new_password, totp.
    value: BTreeMap<String, String>,
}

impl BuiltIn for FormFill {
    const NAME: &'static str = "form_fill";
    const EFFECT: Effect = Effect::Repeatable;
    const DEFAULT_TIMEOUT_MS: u64 = 30_000;

    async fn perform(mut self, act: &Act) -> Result<Outcome> {
        if let Some(password) = self.value.remove("password") {
            self.value.insert("current_password".to_owned(), password);
        }
        let keys = || PURPOSES.iter().map(|(key, ..)| *key);
        if let Some(unknown) = self.value.keys().find(|key| keys().all(|known| known != *key)) {
            let hint = closest(unknown, keys())
                .map_or_else(|| keys().collect::<Vec<_>>().join(", "), |meant| format!("did you mean `{meant}`?"));
            return Err(Error::new(ErrorCode::InvalidInput, format!("form_fill has no key `{unknown:.40}`")).hint(hint));
        }
        let mut filled = Vec::new();
        // A choice such as the country can bring new fields, so the form is read again after each round.
        loop {
            let count = filled.len();
            for (key, element, field) in self.plan(act, &filled).await? {
                act.page.policy.permit(Access::Interact, element.document().origin()).await?;
                let mut quarry = act.quarry(element, format!("the field {:?} for {key}", field.name));
                match fill(act, &mut quarry, &self.value[key], Typing::AtOnce, true).await {
                    Err(error) if error.code == ErrorCode::StaleId && filled.len() > count => break,
                    Err(error) if filled.is_empty() => return Err(error),
                    Err(error) => {
                        return Err(Error {
                            message: format!("filled {}, but {}", filled.join(", "), error.message),
                            ..error
                        });
                    }
                    Ok(_) => filled.push(key),
                }
            }
            if filled.len() == count || self.value.keys().all(|key| filled.contains(&key.as_str())) {
                break;
            }
        }
        filled.dedup();
        let missing: Vec<_> = self.value.keys().map(String::as_str).filter(|key| !filled.contains(key)).collect();
        let not_found = format!("no field was found for {}", missing.join(", "));
        match (filled.is_empty(), missing.is_empty()) {
            (true, _) => {
                Err(Error::new(ErrorCode::ElementNotFound, not_found).hint("observe the page, and fill by ID"))
            }
            (false, true) => Ok(Outcome::new(format!("filled {}", filled.join(", ")))),
            (false, false) => Ok(Outcome::new(format!("filled {}; {not_found}", filled.join(", ")))),
        }
    }
}

impl FormFill {
    /// The fields for the keys that are not `done`, in the order of the page.
    async fn plan(&self, act: &Act, done: &[&str]) -> Result<Vec<(&'static str, Element, Field)>> {
        let candidates = act.tab.locate(&Selector::parse("input, select, textarea")?, None, &act.page.policy).await?;
        let candidates = Element::keep_visible(candidates).await?;
        let fields = join_all(candidates.iter().map(Element::field)).await.into_iter().flatten();
        let fields =
            fields.filter(|(_, field)| matches!(field.kind, FieldKind::Text | FieldKind::Select | FieldKind::Picker));
        let fields: Vec<_> = fields.filter(|(_, field)| !field.disabled && !field.readonly).collect();
        let purposes: Vec<_> = fields.iter().map(|(_, field)| purpose_of(field)).collect();
        let mut plan: Vec<(&str, Element, Field)> = Vec::new();
        for ((element, field), purpose) in fields.into_iter().zip(&purposes) {
            let Some(key) = purpose.and_then(|purpose| self.key_for(purpose, &purposes)) else { continue };
            // Only a confirmation is filled twice: a second address is someone else's.
            let confirms =
                key == "new_password" || (key == "email" && CONFIRMATION.is_match(&words_of(&field).join(" ")));
            if !done.contains(&key) && (confirms || plan.iter().all(|(planned, ..)| *planned != key)) {
                plan.push((key, element, field));
            }
        }
        Ok(plan)
    }

    /// The key that was given for a purpose, or else its twin, if that has no field of its own.
    fn key_for(&self, purpose: &'static str, present: &[Option<&str>]) -> Option<&'static str> {
        let twin = match purpose {
            "username" => Some("email"),
            "email" => Some("username"),
            "current_password" => Some("new_password"),
            "new_password" => Some("current_password"),
            _ => None,
        };
        // A sign-up form's first password field seldom says that it is a new one.
        let is_free = |twin: &&str| {
            *twin == "new_password" && present.iter().flatten().filter(|other| **other == *twin).count() < 2
                || !present.contains(&Some(twin))
        };
        std::iter::once(purpose).chain(twin.filter(is_free)).find(|key| self.value.contains_key(*key))
    }
}

static CONFIRMATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("confirm|repeat|again|retype").expect("it is a pattern"));

fn purpose_of(field: &Field) -> Option<&'static str> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        PURPOSES.iter().map(|(_, _, pattern)| Regex::new(pattern).expect("it is a pattern")).collect()
    });
    let may_hide = |key: &str| matches!(key, "cc_cvv" | "totp") || key.ends_with("password") == field.password;
    let purposes = || PURPOSES.iter().zip(PATTERNS.iter()).filter(|((key, ..), _)| may_hide(key));
    let token = field.autocomplete.split(' ').rfind(|token| *token != "webauthn").unwrap_or_default();
    let declared = purposes().find(|((_, tokens, _), _)| tokens.split(' ').any(|own| own == token));
    let worded = || words_of(field).iter().find_map(|words| purposes().find(|(_, pattern)| pattern.is_match(words)));
    declared.or_else(worded).map(|((key, ..), _)| *key).or(match field.input_type.as_str() {
        _ if field.password => Some("current_password"),
        "email" => Some("email"),
        "tel" => Some("phone"),
        _ => None,
    })
}

/// Its label, then the names in its markup, each as lower-case words.
fn words_of(field: &Field) -> [String; 2] {
    [&field.name, &field.clues].map(|text| {
        let mut words = String::new();
        for (previous, character) in std::iter::once(' ').chain(text.chars()).zip(text.chars()) {
            if previous.is_lowercase() && (character.is_uppercase() || character.is_numeric()) {
                words.push(' ');
            }
            words.extend(if "_-[].".contains(character) { ' ' } else { character }.to_lowercase());
        }
        words
    })
}
