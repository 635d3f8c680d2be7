//! A component that is run without being installed, as a server's function is.

use civetta_core::Result;
use civetta_session::Action;

use crate::package::invalid;
use crate::plugin::Plugin;
use crate::policy::Policy;
use crate::record::{Release, Settings, trusted_keys};
use crate::rights::{Authority, Grant, Kind, Right};
use crate::{Offer, Package, Plugins};

const ENTRY_POINT: &str = "run";

impl Plugins {
    /// A package's tool `run`, or its only one. No registry lists it.
    ///
    /// It has the rights to the page that it asks for, since its caller has those anyway. It has its other rights only
    /// if `is_operators`. Its name is made from its digest, so it shares nothing with an installed plugin.
    pub async fn lone_tool(&self, package: &Package, is_operators: bool) -> Result<Action> {
        let services = self.services();
        let policy = Policy::load(services.home())?;
        policy.admit(
            &package.manifest.name,
            &package.digest,
            package.signer,
            &trusted_keys(services.store()).await?,
        )?;
        let mut release = Release {
            manifest: package.manifest.clone(),
            digest: package.digest.clone(),
            signer: package.signer,
            source: String::new(),
            offer: Offer::default(),
        };
        let name = format!("function-{:.16}", package.digest.hex());
        release.manifest.name.clone_from(&name);
        services.runtime()?.add(services.home(), package).await?;
        let unprivileged = Authority { plugin: name, ..Authority::default() };
        release.offer = Plugin::new(services, release.clone(), unprivileged, Settings::default()).describe().await?;
        let tools = &mut release.offer.tools;
        if tools.len() != 1 {
            tools.retain(|tool| tool.name == ENTRY_POINT);
        }
        let is_granted = |right: &Right| is_operators || right.kind.concerns_page() || right.kind == Kind::TimeoutMs;
        let grant = Grant { allowed: package.manifest.request().filter(is_granted), ..Grant::default() };
        let authority = policy.authority(&release, &grant);
        let tool = Plugin::new(services, release, authority, Settings::default()).actions().pop();
        tool.ok_or_else(|| invalid(format!("a function needs a tool called `{ENTRY_POINT}`, or else only one tool")))
    }
}
