//! Markdown reads `**` as emphasis only in some surroundings: not in `**Note:**text`, say. There the emphasis is left
//! out, or it would show as asterisks. Struck text changes the meaning, so it falls back on a tag.

use super::inline::{Mark, Piece};

/// What stands beside a delimiter, in the classes that Markdown's rules use.
#[derive(Clone, Copy, PartialEq)]
enum Neighbour {
    Space,
    Punctuation,
    Letter,
    /// Outside ASCII and not a letter: punctuation to some readers and a letter to others.
    Unclear,
}

pub(super) fn without_broken_emphasis(mut pieces: Vec<Piece>) -> Vec<Piece> {
    let mut dropped = vec![false; pieces.len()];
    let mut open: Vec<usize> = Vec::new();
    for end in 0..pieces.len() {
        match &pieces[end] {
            Piece::Open(mark) if mark.delimiter().is_some() => open.push(end),
            Piece::Close(mark) if mark.delimiter().is_some() => {
                let Some(start) = open.pop() else { continue };
                if works(&pieces, &dropped, start, end, !open.is_empty()) {
                } else if *mark == Mark::Struck {
                    (pieces[start], pieces[end]) = (Piece::Open(Mark::StruckByTag), Piece::Close(Mark::StruckByTag));
                } else {
                    (dropped[start], dropped[end]) = (true, true);
                }
            }
            _ => {}
        }
    }
    let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
    for (piece, _) in pieces.into_iter().zip(dropped).filter(|(_, dropped)| !dropped) {
        match (kept.last_mut(), piece) {
            (Some(Piece::Text(last)), Piece::Text(next)) | (Some(Piece::Code(last)), Piece::Code(next)) => {
                *last += &next
            }
            (_, piece) => kept.push(piece),
        }
    }
    kept
}

fn is_delimiter(piece: &Piece) -> bool {
    matches!(piece, Piece::Open(mark) | Piece::Close(mark) if mark.delimiter().is_some())
}

fn works(pieces: &[Piece], dropped: &[bool], start: usize, end: usize, is_nested: bool) -> bool {
    let before = |at: usize| neighbour(pieces[..at].iter().rev(), |text| text.chars().next_back());
    let after = |at: usize| neighbour(pieces[at + 1..].iter(), |text| text.chars().next());
    // Markdown pairs up the asterisks of `**a***b*` by rules of its own.
    let mut run_before = (0..start).rev().take_while(|&at| is_delimiter(&pieces[at]));
    let touches_another = run_before.any(|at| !dropped[at] && matches!(pieces[at], Piece::Close(_)));
    // Beside another delimiter, or inside one, only a space outside makes it certain which way a delimiter faces.
    let is_crowded = is_nested || pieces[start + 1..end].iter().any(is_delimiter);
    let faces = |outside: Neighbour, inside: Neighbour| match outside {
        Neighbour::Space => true,
        Neighbour::Punctuation => !is_crowded || inside == Neighbour::Letter,
        Neighbour::Letter | Neighbour::Unclear => !is_crowded && inside == Neighbour::Letter,
    };
    !touches_another && faces(before(start), after(start)) && faces(after(end), before(end))
}

fn neighbour<'a>(mut outward: impl Iterator<Item = &'a Piece>, edge: fn(&str) -> Option<char>) -> Neighbour {
    match outward.find(|piece| !is_delimiter(piece)) {
        None | Some(Piece::Break) => Neighbour::Space,
        Some(Piece::Text(text)) => match edge(text) {
            None | Some(' ') => Neighbour::Space,
            Some(character) if character.is_alphanumeric() => Neighbour::Letter,
            Some(character) if character.is_ascii_punctuation() || "“”‘’«»–—…。、，".contains(character) => {
                Neighbour::Punctuation
            }
            Some(_) => Neighbour::Unclear,
        },
        Some(_) => Neighbour::Punctuation,
    }
}
