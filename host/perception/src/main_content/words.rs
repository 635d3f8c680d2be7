//! The words in IDs and class names by which pages label their furniture.

/// Splits `site-nav shareBar` into lower-case words.
pub(super) fn of(hints: &str) -> impl Iterator<Item = String> {
    hints
        .as_bytes()
        .chunk_by(|a, b| {
            a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
        })
        .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
}

/// Readers' comments, which may well be longer than what they are about.
pub(super) fn is_discussion(word: &str) -> bool {
    matches!(word, "comments" | "disqus" | "commentlist")
}

pub(super) fn is_furniture(word: &str) -> bool {
    matches!(
        word,
        "ad" | "ads"
            | "advert"
            | "advertisement"
            | "breadcrumb"
            | "breadcrumbs"
            | "consent"
            | "cookie"
            | "editsection"
            | "footer"
            | "masthead"
            | "modal"
            | "nav"
            | "navbar"
            | "navbox"
            | "navigation"
            | "newsletter"
            | "noprint"
            | "outbrain"
            | "pager"
            | "pagination"
            | "popup"
            | "promo"
            | "recommended"
            | "related"
            | "share"
            | "sharing"
            | "sidebar"
            | "signup"
            | "skip"
            | "social"
            | "sponsor"
            | "sponsored"
            | "subscribe"
            | "taboola"
            | "toc"
            | "toolbar"
            | "trending"
    )
}
