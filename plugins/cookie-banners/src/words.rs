//! What a banner's buttons are called, in the larger European languages.

use civetta_sdk::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Refuse,
    Accept,
    Settings,
    Save,
}

/// The first meaning with a phrase in a button's name is that button's: "Accept necessary only" refuses, and
/// "Accept all and save" accepts.
const PHRASES: [(Meaning, &str); 5] = [
    (
        Meaning::Refuse,
        "reject|decline|refuse|deny|disagree|do not accept|don't accept|do not consent|do not agree|without accepting|\
         only necessary|necessary only|necessary cookies only|only essential|essential only|essential cookies only|\
         only required|required only|accept necessary|accept essential|use necessary|ablehnen|lehne ab|nur notwendige|\
         nur essenzielle|nur erforderliche|refuser|sans accepter|rechazar|solo necesarias|rifiuta|solo necessari|\
         senza accettare|rejeitar|recusar|weigeren|afwijzen|alleen noodzakelijke|odrzuć|avvisa|afvis|hylkää",
    ),
    (
        Meaning::Save,
        "allow selection|allow selected|accept selection|accept selected|accept current selection|auswahl akzeptieren|\
         auswahl erlauben|ausgewählte akzeptieren|accepter la sélection|aceptar selección|accetta selezionati",
    ),
    (
        Meaning::Accept,
        "accept|agree|allow|got it|ok|akzeptieren|zustimmen|annehmen|erlauben|zulassen|accepter|autoriser|aceptar|\
         permitir|accetta|aceitar|accepteren|toestaan|akceptuję",
    ),
    (
        Meaning::Save,
        "save|confirm my choices|confirm choices|speichern|\
         auswahl bestätigen|enregistrer|guardar|salva|opslaan|zapisz",
    ),
    (
        Meaning::Settings,
        "settings|preferences|manage|customise|customize|options|let me choose|einstellungen|anpassen|wählen|paramétrer|\
         personnaliser|configurar|personalizza|instellingen|ustawienia",
    ),
];
/// Some sites let you refuse only by paying.
const COSTLY: &str = "subscribe|pay|abonnieren|abonner|suscribirse|suscribirme|pagar|abbonati";
const LONGEST_NAME: usize = 60;

pub fn meaning(button: &Element) -> Option<Meaning> {
    let words = button.name.to_lowercase().replace('’', "'");
    let words = words.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty());
    let name = format!(" {} ", words.collect::<Vec<_>>().join(" "));
    let has = |phrases: &str| phrases.split('|').any(|phrase| name.contains(&format!(" {phrase} ")));
    if name.len() > LONGEST_NAME || has(COSTLY) || name.contains("'abonner") {
        return None;
    }
    PHRASES.iter().find(|(_, phrases)| has(phrases)).map(|(meaning, _)| *meaning)
}

pub fn speaks_of_cookies(text: &str) -> bool {
    let text = text.to_lowercase();
    ["cookie", "personal data", "tracking", "traceurs", "ciasteczk", "eväste"].iter().any(|word| text.contains(word))
}
