//! Installing and updating, in two steps with the operator's decision between them.

use civetta_core::{Error, ErrorCode, Result, SitePattern};
use serde::{Deserialize, Serialize};

use crate::plugin::Plugin;
use crate::policy::Policy;
use crate::record::{Pending, Record, Release, Settings, trusted_keys};
use crate::rights::{Authority, Grant, Rights};
use crate::runtime::cache;
use crate::{Digest, Offer, Package, Plugins, Source};

/// A release that has been fetched, compiled and described, and what installing it would mean.
#[derive(Debug, Serialize)]
pub struct Proposal {
    pub release: Release,
    /// The version that it would replace.
    pub replaces: Option<String>,
    pub signer_is_trusted: bool,
    /// The installed version was signed, and this one is not signed by the same key.
    pub signer_changed: bool,
    /// The source of the installed version, if this one comes from another and nothing shows that it has the same author.
    pub source_was: Option<String>,
    /// What the operator has not agreed to yet.
    pub asks: Rights,
    /// The provider's roles that the operator has not agreed to yet, in words.
    pub new_roles: Vec<String>,
    /// The whole grant afterwards.
    pub grant: Grant,
    /// What that grant, with the policy's, lets the plugin take away.
    pub ways_out: Vec<String>,
    #[serde(skip)]
    installed: Option<Record>,
    #[serde(skip)]
    terms: Terms,
}

/// How an installation differs from what the manifest asks for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// If there are any, page rights are cut down to these sites.
    pub sites: Vec<SitePattern>,
    /// The whole grant, in place of the manifest's request.
    pub grant: Option<Grant>,
}

impl Proposal {
    pub fn needs_consent(&self) -> bool {
        !self.asks.is_empty() || !self.new_roles.is_empty() || self.signer_changed || self.source_was.is_some()
    }
}

/// A provider is handed things without holding any right, so being one takes consent of its own.
fn roles(offer: &Offer) -> Vec<String> {
    let personas = "supply personas' email addresses and phone numbers, and read their messages, login codes included";
    let captchas = "be given the captchas that you ask to have solved, with the sites that show them, and answer them";
    let roles = [(offer.personas, personas), (offer.captchas, captchas)];
    roles.into_iter().filter(|(offered, _)| *offered).map(|(_, words)| words.to_owned()).collect()
}

impl Plugins {
    pub async fn fetch(&self, source: &Source, digest: Option<&Digest>) -> Result<Package> {
        source.fetch(digest, Policy::load(self.services().home())?.max_component_mb).await
    }

    /// Checks, compiles and describes a package. Nothing changes for any host until [`Plugins::accept`].
    pub async fn propose(&self, package: &Package, source: &Source, terms: &Terms) -> Result<Proposal> {
        let services = self.services();
        let name = &package.manifest.name;
        let keys = trusted_keys(services.store()).await?;
        Policy::load(services.home())?.admit(name, &package.digest, package.signer, &keys)?;
        let mut release = Release {
            manifest: package.manifest.clone(),
            digest: package.digest.clone(),
            signer: package.signer,
            source: source.to_string(),
            offer: Offer::default(),
        };
        let unprivileged = Authority { plugin: name.clone(), ..Authority::default() };
        let described = async {
            services.runtime()?.add(services.home(), package).await?;
            Plugin::new(services, release.clone(), unprivileged, Settings::default()).describe().await
        };
        match described.await {
            Ok(offer) => release.offer = offer,
            Err(error) => return self.discard_unused([&package.digest]).await.and(Err(error)),
        }
        cache::share(services.home(), services.store(), &package.digest).await?;
        self.proposal(release, terms).await
    }

    /// The update that waits for a grant, else the installed version with all that it asks for and lacks.
    pub async fn outstanding(&self, name: &str) -> Result<Proposal> {
        let mut record = Record::get(self.services().store(), name).await?;
        if let Some(pending) = record.pending {
            return self.proposal(pending.release, &pending.terms).await;
        }
        record.grant.give(&record.release.manifest.request());
        self.proposal(record.release, &Terms { grant: Some(record.grant), ..Terms::default() }).await
    }

    async fn proposal(&self, release: Release, terms: &Terms) -> Result<Proposal> {
        let (services, name) = (self.services(), &release.manifest.name);
        let policy = Policy::load(services.home())?;
        let keys = trusted_keys(services.store()).await?;
        let installed = Record::find(services.store(), name).await?;
        let (held, old_request) =
            installed.as_ref().map(|old| (old.grant.clone(), old.release.manifest.request())).unwrap_or_default();
        let (grant, asks) = match &terms.grant {
            Some(grant) => {
                let unheld = grant.allowed.filter(|right| !held.allowed.covers(right));
                let lifted = held
                    .withheld
                    .filter(|exception| grant.allowed.covers(exception) && !grant.withheld.covers(exception));
                (grant.clone(), unheld.iter().chain(lifted.iter()).cloned().collect())
            }
            None => {
                // What the policy gives is not the operator's to grant, and ends when the policy drops it.
                let given = policy.grant(name);
                let request = release.manifest.request().narrowed(&terms.sites);
                let request = request.filter(|right| !given.iter().any(|own| own.covers(right)));
                if terms.sites.is_empty() {
                    held.renewed(&old_request, &request)
                } else {
                    let held = Grant { allowed: held.allowed.narrowed(&terms.sites), ..held };
                    held.renewed(&old_request.filter(|right| !right.kind.concerns_page()), &request)
                }
            }
        };
        // Anyone can give a plugin any name, so a stranger has to ask even for what the name already has.
        let stranger = installed.as_ref().map(|old| &old.release).filter(|old| !release.descends_from(old));
        let asks =
            if stranger.is_some() { grant.allowed.filter(|right| !Rights::default().covers(right)) } else { asks };
        let held_roles = installed.as_ref().filter(|_| stranger.is_none()).map(|old| roles(&old.release.offer));
        let mut new_roles = roles(&release.offer);
        new_roles.retain(|role| !held_roles.as_ref().is_some_and(|held| held.contains(role)));
        Ok(Proposal {
            new_roles,
            terms: terms.clone(),
            source_was: stranger.map(|old| old.source.clone()),
            replaces: installed.as_ref().map(|old| old.release.manifest.version.clone()),
            signer_is_trusted: release.signer.is_some_and(|key| policy.trusts(&key, &keys)),
            signer_changed: installed
                .as_ref()
                .is_some_and(|old| old.release.signer.is_some() && old.release.signer != release.signer),
            ways_out: policy.authority(&release, &grant).rights().ways_out(),
            release,
            asks,
            grant,
            installed,
        })
    }

    /// Installs the release with the proposal's grant, in one write. Only an operator's decision may lead here.
    pub async fn accept(&self, proposal: Proposal) -> Result<()> {
        let Proposal { release, grant, installed, source_was, .. } = proposal;
        let dropped: Vec<_> = installed.iter().flat_map(Record::digests).cloned().collect();
        let mut record = match installed {
            Some(old) if old.release.digest == release.digest => Record { release, grant, pending: None, ..old },
            Some(old) => Record { release, grant, pending: None, previous: Some(old.release.digest), ..old },
            None => Record {
                release,
                grant,
                enabled: true,
                settings: Settings::default(),
                pending: None,
                previous: None,
                revision: 0,
            },
        };
        if source_was.is_some() {
            // The secrets, folders and state were entrusted to the plugin that had the name before.
            record.settings = Settings::default();
            record.save_afresh(self.services().store()).await?;
        } else {
            record.save(self.services().store()).await?;
        }
        self.announce().await?;
        self.discard_unused(&dropped).await
    }

    /// Keeps an update waiting for a grant, or forgets a first installation. The error says which.
    pub async fn decline(&self, proposal: Proposal) -> Error {
        let Proposal { release, installed, replaces, terms, .. } = proposal;
        let (name, digest) = (release.manifest.name.clone(), release.digest.clone());
        let refusal = |message: String| Error::new(ErrorCode::PermissionDenied, message);
        let Some(mut record) = installed.filter(|old| old.release.digest != digest) else {
            let error = refusal(format!("the request of plugin `{name}` was not granted, so nothing changed"));
            return self
                .discard_unused([&digest])
                .await
                .err()
                .unwrap_or(error.hint("run the command in a terminal, or add --yes"));
        };
        let displaced = record.pending.replace(Pending { release, terms }).map(|older| older.release.digest);
        let waiting = async {
            record.save(self.services().store()).await?;
            self.discard_unused(&displaced).await
        };
        let error = refusal(format!(
            "the update of `{name}` waits for a grant; version {} keeps serving",
            replaces.unwrap_or_default()
        ));
        waiting.await.err().unwrap_or(error.hint(format!("to grant it, run `civetta plugin grant {name} --yes`")))
    }

    pub(crate) async fn discard_unused(&self, digests: impl IntoIterator<Item = &Digest>) -> Result<()> {
        let records = Record::all(self.services().store()).await?;
        for digest in digests {
            if !records.iter().flat_map(Record::digests).any(|used| used == digest) {
                cache::discard(self.services().home(), self.services().store(), digest).await;
            }
        }
        Ok(())
    }
}
