use civetta_core::{Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use super::{Kind, Right, Rights, Scope};

/// What the operator gave one plugin.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grant {
    pub allowed: Rights,
    /// Exceptions from wider rights, such as one site out of all.
    #[serde(skip_serializing_if = "Rights::is_empty")]
    pub withheld: Rights,
}

/// A grant with the organisation's policy applied: the one thing that host calls ask.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Authority {
    pub plugin: String,
    pub grant: Grant,
    /// Beats every grant. An amount here is a ceiling.
    pub forbidden: Rights,
}

impl Grant {
    pub(crate) fn give(&mut self, rights: &Rights) {
        self.withheld = self.withheld.filter(|exception| !rights.covers(exception));
        self.allowed.extend(rights.iter().cloned());
    }

    /// `elsewhere` is what the plugin has from the policy. An amount goes back to its default.
    pub(crate) fn take(&mut self, rights: &Rights, elsewhere: &Rights) {
        let is_taken = |own: &Right| rights.of(own.kind).any(|taken| own.kind.amounts().is_some() || taken.covers(own));
        self.allowed = self.allowed.filter(|own| !is_taken(own));
        let lingers = |taken: &Right| self.allowed.iter().chain(elsewhere.iter()).any(|own| own.kind == taken.kind);
        let exceptions = rights.filter(|taken| taken.kind.amounts().is_none() && lingers(taken));
        self.withheld.extend(exceptions.iter().cloned());
    }

    /// The grant for a version that asks for `new` where the last asked for `old`, and the part of it that the operator
    /// has not agreed to yet. What the operator added or took away by hand stays so.
    pub(crate) fn renewed(&self, old: &Rights, new: &Rights) -> (Self, Rights) {
        let more = new.filter(|right| !old.covers(right) && !self.allowed.covers(right));
        let mut allowed = new.filter(|right| self.allowed.covers(right));
        let stays = |own: &&Right| match own.scope {
            Scope::Amount(amount) => old.stated_amount(own.kind) != Some(amount),
            _ => new.covers(own) || !old.covers(own),
        };
        allowed.extend(self.allowed.iter().filter(stays).chain(more.iter()).cloned());
        (Self { allowed, withheld: self.withheld.clone() }, more)
    }

    /// The granted rights that give `needed`. Of a right and an exception that both match, the narrower wins.
    fn sources(&self, needed: &Right) -> impl Iterator<Item = &Right> {
        self.allowed.iter().filter(move |own| {
            let mut exceptions = self.withheld.iter().filter(|exception| exception.covers(needed));
            own.covers(needed) && exceptions.all(|exception| exception.covers(own) && exception != *own)
        })
    }
}

impl Authority {
    pub fn has(&self, needed: &Right) -> bool {
        !self.is_forbidden(needed) && self.grant.sources(needed).next().is_some()
    }

    /// Whether a right that spells out the host gives `needed`, and not merely a wildcard.
    pub fn names(&self, needed: &Right) -> bool {
        let is_exact =
            |own: &Right| own.site().is_some_and(|site| site.host().is_some() && !site.includes_subdomains());
        !self.is_forbidden(needed) && self.grant.sources(needed).any(is_exact)
    }

    pub fn amount(&self, kind: Kind) -> u64 {
        self.grant.allowed.amount(kind).min(self.forbidden.stated_amount(kind).unwrap_or(u64::MAX))
    }

    /// What is in force, but for the exceptions.
    pub fn rights(&self) -> Rights {
        let capped = self.grant.allowed.iter().chain(self.forbidden.iter()).filter_map(|right| match right.scope {
            Scope::Amount(_) => Some(Right { kind: right.kind, scope: Scope::Amount(self.amount(right.kind)) }),
            _ => self.has(right).then(|| right.clone()),
        });
        capped.collect()
    }

    pub fn require(&self, needed: &Right) -> Result<()> {
        if self.has(needed) {
            Ok(())
        } else {
            Err(self.denial(&needed.kind.phrase(&needed.scope.to_string()), std::slice::from_ref(needed)))
        }
    }

    /// Says that the plugin may not do `what`, and how to give it the rights that it lacks.
    pub fn denial(&self, what: &str, lacking: &[Right]) -> Error {
        let is_site = lacking.iter().any(|right| right.site().is_some());
        let code = if is_site { ErrorCode::OriginDenied } else { ErrorCode::PermissionDenied };
        Error::new(code, format!("plugin `{}` may not {what}", self.plugin)).hint(self.remedy(lacking))
    }

    /// Says that the plugin went past a limit, and how to raise it.
    pub fn excess(&self, kind: Kind, what: &str) -> Error {
        let (current, most) = (self.amount(kind), kind.amounts().map_or(0, |(_, most)| most));
        let code = if kind == Kind::TimeoutMs { ErrorCode::Timeout } else { ErrorCode::LimitExceeded };
        let error = Error::new(code, format!("plugin `{}` {what} (`{kind}` is {current})", self.plugin));
        let raised = Right { kind, scope: Scope::Amount((current * 2).clamp(1, most)) };
        if current < most { error.hint(self.remedy(&[raised])) } else { error }
    }

    fn remedy(&self, lacking: &[Right]) -> String {
        if lacking.iter().any(|right| self.is_forbidden(right)) {
            return "the plugin policy forbids this, so no grant can allow it".to_owned();
        }
        let options: Vec<_> = lacking.iter().map(Right::option).collect();
        format!("if you trust it with that, run `civetta plugin grant {} {}`", self.plugin, options.join(" "))
    }

    fn is_forbidden(&self, right: &Right) -> bool {
        match right.scope {
            Scope::Amount(amount) => self.forbidden.stated_amount(right.kind).is_some_and(|ceiling| amount > ceiling),
            _ => self.forbidden.covers(right),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rights(text: &str) -> Rights {
        toml::from_str(text).unwrap()
    }

    fn reads(grant: &Grant, site: &str) -> bool {
        Authority { grant: grant.clone(), ..Authority::default() }.has(&Right::parse(Kind::Read, site).unwrap())
    }

    #[test]
    fn the_narrower_of_a_grant_and_a_revocation_wins() {
        let mut grant = Grant { allowed: rights("read = ['*']"), ..Grant::default() };
        grant.take(&rights("read = ['*.bank.example']"), &Rights::default());
        grant.give(&rights("read = ['https://news.bank.example']"));
        assert!(reads(&grant, "https://shop.example") && reads(&grant, "https://news.bank.example"));
        assert!(!reads(&grant, "https://my.bank.example"));
        grant.give(&rights("read = ['*']"));
        assert!(reads(&grant, "https://my.bank.example"));
    }

    #[test]
    fn a_revocation_reaches_rights_that_only_overlap_it() {
        let mut grant = Grant { allowed: rights("read = ['https://*.example.com']"), ..Grant::default() };
        grant.take(&rights("read = ['pay.example.com']"), &Rights::default());
        assert!(reads(&grant, "https://www.example.com") && !reads(&grant, "https://pay.example.com"));
    }

    #[test]
    fn an_update_keeps_the_operators_changes_and_asks_only_for_what_is_new() {
        let old = rights("read = ['*']\nhttp = ['a.example']\nstate = true\ntimeout_ms = 500\nmemory_mb = 256");
        let allowed =
            rights("read = ['shop.example']\ntls = ['m.example:993']\nstate = true\ntimeout_ms = 500\nmemory_mb = 200");
        let new = rights("read = ['*']\nhttp = ['a.example', 'b.example']\nmemory_mb = 256\nstored_mb = 65");
        let (grant, more) = Grant { allowed, ..Grant::default() }.renewed(&old, &new);
        assert_eq!(more, rights("http = ['b.example']\nstored_mb = 65"));
        let expected =
            "read = ['shop.example']\nhttp = ['b.example']\ntls = ['m.example:993']\nmemory_mb = 200\nstored_mb = 65";
        assert_eq!(grant.allowed, rights(expected));
    }
}
