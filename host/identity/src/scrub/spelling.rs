//! The ways in which one character can be written.

/// Text is rarely escaped more often than this, and the limit keeps the search linear.
const DEEPEST_ESCAPE: usize = 3;

/// Each character that the start of `text` can be read as, with the number of bytes that it takes.
pub(super) fn readings(text: &str) -> impl Iterator<Item = (char, usize)> {
    let mut found = Vec::new();
    let plain = text.chars().next().map(|c| (c, c.len_utf8()));
    if matches!(plain, Some(('%' | '&' | '\\', _))) {
        read_escapes(text, &mut found);
    }
    plain.into_iter().chain(found)
}

fn read_escapes(text: &str, found: &mut Vec<(char, usize)>) {
    // An escape's own sign may be escaped in turn, as in `%2540`, `&amp;lt;` and `%5C%22`.
    let mut signs = vec![(char::from(text.as_bytes()[0]), 1)];
    for _ in 0..DEEPEST_ESCAPE {
        let mut read = Vec::new();
        for (sign, size) in signs {
            let (written, rest) = text.split_at(size);
            let escape = match sign {
                '%' => percent(written, rest),
                '&' => entity(rest),
                '\\' => backslash(written, rest),
                _ => None,
            };
            read.extend(escape.map(|(c, length)| (c, size + length)));
            if sign == '\\' {
                read.extend(quoted(rest).map(|(c, length)| (c, size + length)));
            }
        }
        read.retain(|reading| !found.contains(reading));
        found.extend(&read);
        signs = read;
    }
}

/// The punctuation that follows a backslash, itself escaped once at most.
fn quoted(rest: &str) -> impl Iterator<Item = (char, usize)> {
    let escaped = match rest.split_at_checked(1) {
        Some(("%", rest)) => percent("%", rest),
        Some(("&", rest)) => entity(rest),
        Some(("\\", rest)) => rest.chars().next().map(|c| (c, 1)),
        _ => None,
    };
    let plain = rest.chars().next().map(|c| (c, 1));
    plain.into_iter().chain(escaped.map(|(c, size)| (c, size + 1))).filter(|(c, _)| c.is_ascii_punctuation())
}

fn hexadecimal(text: &str, digits: usize) -> Option<u32> {
    text.get(..digits).filter(|text| !text.starts_with('+')).and_then(|text| u32::from_str_radix(text, 16).ok())
}

/// `rest` follows a `%`, which is written as `sign`.
fn percent(sign: &str, rest: &str) -> Option<(char, usize)> {
    let first = hexadecimal(rest, 2)? as u8;
    let (mut bytes, mut size) = (vec![first], 2);
    while bytes.len() < first.leading_ones() as usize {
        let Some(next) = rest[size..].strip_prefix(sign).and_then(|rest| hexadecimal(rest, 2)) else { break };
        bytes.push(next as u8);
        size += sign.len() + 2;
    }
    // A page that is not in UTF-8 sends Latin-1.
    Some(std::str::from_utf8(&bytes).ok().and_then(|text| text.chars().next()).map_or((first.into(), 2), |c| (c, size)))
}

fn entity(rest: &str) -> Option<(char, usize)> {
    let size = rest.bytes().take(12).position(|byte| byte == b';')? + 1;
    let escaped = format!("&{}", &rest[..size]);
    let decoded = html_escape::decode_html_entities(&escaped);
    decoded.parse().ok().map(|c| (c, size))
}

/// `rest` follows a backslash, which is written as `sign`.
fn backslash(sign: &str, rest: &str) -> Option<(char, usize)> {
    match rest.split_at_checked(1)? {
        ("n", _) => Some(('\n', 1)),
        ("r", _) => Some(('\r', 1)),
        ("t", _) => Some(('\t', 1)),
        ("x", digits) => Some((char::from_u32(hexadecimal(digits, 2)?)?, 3)),
        ("u", digits) => {
            let high = hexadecimal(digits, 4)?;
            char::from_u32(high).map(|c| (c, 5)).or_else(|| {
                let low = hexadecimal(digits[4..].strip_prefix(sign)?.strip_prefix('u')?, 4)?;
                char::decode_utf16([high as u16, low as u16]).next()?.ok().map(|c| (c, 10 + sign.len()))
            })
        }
        _ => None,
    }
}
