//! What a plugin may do. A [`Right`] is one kind of access with its scope, and a set of them is [`Rights`], which has the
//! same form in a manifest, a policy, a lock file and on the command line. `grant` decides; `words` explains.

mod grant;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use civetta_core::{Error, ErrorCode, Result, SitePattern};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

pub(crate) use grant::Authority;
pub use grant::Grant;

/// What a [`Right`] allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Interact,
    Navigate,
    Carry,
    Script,
    Cookies,
    Upload,
    Download,
    Http,
    Tls,
    ReadFiles,
    WriteFiles,
    Secrets,
    State,
    ModelTokens,
    MemoryMb,
    TimeoutMs,
    OutputKb,
    StoredMb,
}

/// Where a [`Right`] holds, or how much it allows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Site(SitePattern),
    /// A folder's or a secret's.
    Name(String),
    Whole,
    Amount(u64),
}

/// One thing that a plugin may do.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    pub kind: Kind,
    pub scope: Scope,
}

/// Holds at most one amount of each kind.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<Kind, Written>", into = "BTreeMap<Kind, Written>")]
pub struct Rights(BTreeSet<Right>);

/// One kind's scopes as a file has them.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a list of strings, a whole number or a boolean")]
enum Written {
    Switch(bool),
    Amount(u64),
    List(Vec<String>),
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// What a plugin has without asking, and the most that it can be given, for the kinds that are amounts.
    pub fn amounts(self) -> Option<(u64, u64)> {
        match self {
            Self::ModelTokens => Some((0, 100_000_000)),
            Self::MemoryMb => Some((128, 4096)),
            Self::TimeoutMs => Some((30_000, 3_600_000)),
            Self::OutputKb => Some((4096, 65_536)),
            Self::StoredMb => Some((64, 1 << 20)),
            _ => None,
        }
    }

    pub fn concerns_page(self) -> bool {
        self <= Self::Download
    }

    /// Whether it belongs under a manifest's `[limits]`.
    pub fn is_limit(self) -> bool {
        self >= Self::MemoryMb
    }

    /// Its name as an option, without the dashes in front.
    pub fn flag(self) -> String {
        self.to_string().replace('_', "-")
    }
}

impl Right {
    /// Reads a scope as it is typed. That of `state` is ignored.
    pub fn parse(kind: Kind, text: &str) -> Result<Self> {
        let invalid =
            |wanted: String| Error::new(ErrorCode::InvalidInput, format!("`{kind}` takes {wanted}, not `{text}`"));
        let scope = match (kind, kind.amounts()) {
            (_, Some((_, most))) => match text.parse() {
                Ok(amount) if amount <= most => Scope::Amount(amount),
                _ => return Err(invalid(format!("a whole number up to {most}"))),
            },
            (Kind::State, _) => Scope::Whole,
            (Kind::ReadFiles | Kind::WriteFiles | Kind::Secrets, _) if is_name(text) => Scope::Name(text.to_owned()),
            (Kind::ReadFiles | Kind::WriteFiles | Kind::Secrets, _) => {
                return Err(invalid("a name of letters, digits, `-` and `_`".into()));
            }
            _ => Scope::Site(text.parse()?),
        };
        match &scope {
            Scope::Site(site) if kind == Kind::Tls && (site.scheme().is_some() || site.port().is_none()) => {
                Err(invalid("a host and port, such as imap.example.com:993".into()))
            }
            _ => Ok(Self { kind, scope }),
        }
    }

    pub fn site(&self) -> Option<&SitePattern> {
        if let Scope::Site(site) = &self.scope { Some(site) } else { None }
    }

    /// Whether having this means having `other`.
    pub fn covers(&self, other: &Self) -> bool {
        self.kind == other.kind
            && match (&self.scope, &other.scope) {
                (Scope::Site(own), Scope::Site(other)) => own.covers(other),
                (Scope::Amount(own), Scope::Amount(other)) => own >= other,
                (own, other) => own == other,
            }
    }

    /// The option of `plugin grant` that gives it, ready for a shell.
    pub fn option(&self) -> String {
        match self.scope.to_string() {
            scope if scope.contains(['*', '[']) => format!("--{} '{scope}'", self.kind.flag()),
            scope => format!("--{} {scope}", self.kind.flag()).trim_end().to_owned(),
        }
    }
}

impl Rights {
    pub fn iter(&self) -> impl Iterator<Item = &Right> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Right> {
        self.iter().filter(move |right| right.kind == kind)
    }

    /// An amount that is not stated counts as its default.
    pub fn covers(&self, right: &Right) -> bool {
        match right.scope {
            Scope::Amount(amount) => amount <= self.amount(right.kind),
            _ => self.iter().any(|own| own.covers(right)),
        }
    }

    pub fn amount(&self, kind: Kind) -> u64 {
        self.stated_amount(kind).or(kind.amounts().map(|(default, _)| default)).unwrap_or(0)
    }

    fn stated_amount(&self, kind: Kind) -> Option<u64> {
        self.of(kind).find_map(|right| if let Scope::Amount(amount) = right.scope { Some(amount) } else { None })
    }

    #[must_use]
    pub fn filter(&self, keep: impl Fn(&Right) -> bool) -> Self {
        self.iter().filter(|right| keep(right)).cloned().collect()
    }

    /// The same, with the page rights cut down to `sites`.
    #[must_use]
    pub fn narrowed(&self, sites: &[SitePattern]) -> Self {
        let narrow = |right: &Right| match right.site().filter(|_| right.kind.concerns_page() && !sites.is_empty()) {
            Some(own) if !sites.iter().any(|site| site.covers(own)) => {
                let inside = sites.iter().filter(|site| own.covers(site));
                inside.map(|site| Right { kind: right.kind, scope: Scope::Site(site.clone()) }).collect()
            }
            _ => vec![right.clone()],
        };
        self.iter().flat_map(narrow).collect()
    }
}

impl Extend<Right> for Rights {
    fn extend<I: IntoIterator<Item = Right>>(&mut self, rights: I) {
        for right in rights {
            if right.kind.amounts().is_some() {
                self.0.retain(|own| own.kind != right.kind);
            }
            self.0.insert(right);
        }
    }
}

impl FromIterator<Right> for Rights {
    fn from_iter<I: IntoIterator<Item = Right>>(rights: I) -> Self {
        let mut all = Self::default();
        all.extend(rights);
        all
    }
}

impl TryFrom<BTreeMap<Kind, Written>> for Rights {
    type Error = String;

    fn try_from(table: BTreeMap<Kind, Written>) -> Result<Self, String> {
        let mut rights = Self::default();
        for (kind, written) in table {
            let is_amount = kind.amounts().is_some();
            let scopes = match written {
                Written::Switch(on) if kind == Kind::State => on.then(String::new).into_iter().collect(),
                Written::Amount(amount) if is_amount => vec![amount.to_string()],
                Written::List(scopes) if !is_amount && kind != Kind::State => scopes,
                _ if kind == Kind::State => return Err(format!("`{kind}` takes true or false")),
                _ if is_amount => return Err(format!("`{kind}` takes a whole number")),
                _ => return Err(format!("`{kind}` takes a list of strings")),
            };
            for scope in scopes {
                rights.extend([Right::parse(kind, &scope).map_err(|error| error.message)?]);
            }
        }
        Ok(rights)
    }
}

impl From<Rights> for BTreeMap<Kind, Written> {
    fn from(rights: Rights) -> Self {
        let written = |right: &Right| match right.scope {
            Scope::Whole => Written::Switch(true),
            Scope::Amount(amount) => Written::Amount(amount),
            _ => Written::List(rights.of(right.kind).map(|right| right.scope.to_string()).collect()),
        };
        rights.iter().map(|right| (right.kind, written(right))).collect()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Site(site) => site.fmt(f),
            Self::Name(name) => name.fmt(f),
            Self::Whole => Ok(()),
            Self::Amount(amount) => amount.fmt(f),
        }
    }
}

/// Whether `text` can name a folder, secret or setting.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && !text.starts_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}
