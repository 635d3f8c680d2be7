//! Rights in plain words, for the operator who is asked to grant them.

use super::{Kind, Right, Rights};

impl Kind {
    /// Follows "may".
    pub fn phrase(self, scope: &str) -> String {
        match self {
            Self::Read => format!("read pages on {scope}"),
            Self::Interact => format!("click and type, as you, on {scope}"),
            Self::Navigate => format!("open {scope}"),
            Self::Carry => format!("take what it saw on other sites to {scope}"),
            Self::Script => format!("run its own script in pages on {scope}"),
            Self::Cookies => format!("read your cookies for {scope}"),
            Self::Upload => format!("upload the session's and the working folder's files to {scope}"),
            Self::Download => format!("download files from {scope}"),
            Self::Http => format!("send HTTP requests to {scope}"),
            Self::Tls => format!("open a TLS connection to {scope}"),
            Self::ReadFiles => format!("read files in its folder {scope}"),
            Self::WriteFiles => format!("write and delete files in its folder {scope}"),
            Self::Secrets => format!("use the secret {scope}"),
            Self::State => "keep data between calls".to_owned(),
            Self::ModelTokens => format!("use your model, for up to {scope} tokens a call"),
            Self::MemoryMb => format!("use up to {scope} MiB of memory"),
            Self::TimeoutMs => format!("run for up to {scope} ms a call"),
            Self::OutputKb => format!("return up to {scope} KiB a call"),
            Self::StoredMb => format!("store up to {scope} MiB"),
        }
    }
}

impl Rights {
    /// One line for each kind.
    pub fn in_words(&self) -> Vec<String> {
        let present = Kind::all().filter(|&kind| self.of(kind).next().is_some());
        present.map(|kind| kind.phrase(&self.scopes(kind))).collect()
    }

    /// The combinations here that let data leave the site or the machine.
    pub fn ways_out(&self) -> Vec<String> {
        let has = |kind| self.of(kind).next().is_some();
        let page = [Kind::Read, Kind::Script, Kind::Cookies].into_iter().any(has);
        let sources = [
            (page, "what it reads on pages"),
            (has(Kind::ReadFiles), "its files"),
            (has(Kind::Secrets), "its secrets"),
        ];
        let taken: Vec<_> = sources.into_iter().filter_map(|(present, words)| present.then_some(words)).collect();
        if taken.is_empty() {
            return Vec::new();
        }
        let taken = taken.join(" and ");
        let way = |kind| {
            let to = self.scopes(kind);
            Some(match kind {
                Kind::Http | Kind::Tls => format!("it can send {taken} to {to}"),
                Kind::Interact => format!("it can type {taken} into {to}, where others may see it"),
                Kind::Carry => format!("it can put {taken} into an address on {to}"),
                Kind::Navigate if has(Kind::ReadFiles) || has(Kind::Secrets) => {
                    format!("it can put the content of its files or secrets into an address on {to}")
                }
                Kind::Script => format!("its script can send anything on {to} anywhere"),
                Kind::WriteFiles if page => format!("it can save what it reads on pages in its folder {to}"),
                Kind::ModelTokens if self.amount(kind) > 0 => format!("it can send {taken} to your model's provider"),
                _ => return None,
            })
        };
        Kind::all().filter(|&kind| has(kind)).filter_map(way).collect()
    }

    fn scopes(&self, kind: Kind) -> String {
        let word = |right: &Right| match right.scope.to_string() {
            scope if scope == "*" => "any site".to_owned(),
            scope if matches!(kind, Kind::ReadFiles | Kind::WriteFiles | Kind::Secrets) => format!("`{scope}`"),
            scope => scope,
        };
        self.of(kind).map(word).collect::<Vec<_>>().join(", ")
    }
}
