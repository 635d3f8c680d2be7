//! The characters that no reader is shown.

/// Control characters could drive a terminal. The others take no room, so a page could use them to hide words from a
/// person, or to reorder them.
pub(crate) fn is_unseen(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{AD}' | '\u{200B}' | '\u{FEFF}' => true,
        '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}' => true,
        _ => character.is_control(),
    }
}
