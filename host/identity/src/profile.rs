use civetta_core::{Result, SiteState};

use crate::records::{Content, Record, new_id};
use crate::{Entry, Identity};

/// Cookies and site storage, kept between sessions. A session starts from a copy, so any number can use one at once.
#[derive(Debug, Clone)]
pub struct Profile(Record<SiteState>);

impl Content for SiteState {
    const KIND: &'static str = "profile";
}

impl Identity {
    pub async fn create_profile(&self, name: &str) -> Result<Profile> {
        Profile::create(self, name, &SiteState::default()).await
    }

    /// By ID or name.
    pub async fn profile(&self, wanted: &str) -> Result<Profile> {
        Record::find(self, wanted).await.map(Profile)
    }

    /// Makes it if there is none of that name.
    pub async fn profile_or_new(&self, name: &str) -> Result<Profile> {
        Record::find_or_create(self, name).await.map(Profile)
    }

    /// Oldest first.
    pub async fn profiles(&self) -> Result<Vec<Profile>> {
        Ok(Record::all(self).await?.into_iter().map(Profile).collect())
    }
}

impl Profile {
    async fn create(identity: &Identity, name: &str, state: &SiteState) -> Result<Self> {
        Record::create(identity, new_id("profile"), name, None, state).await.map(Self)
    }

    pub fn entry(&self) -> &Entry {
        &self.0.entry
    }

    pub async fn rename(&mut self, name: &str) -> Result<()> {
        self.0.rename(name).await
    }

    pub async fn delete(&self) -> Result<()> {
        self.0.delete().await
    }

    pub async fn duplicate(&self, name: &str) -> Result<Self> {
        Self::create(&self.0.identity, name, &self.state().await?).await
    }

    pub async fn state(&self) -> Result<SiteState> {
        self.0.read().await
    }

    /// Changes what it holds, while nobody else can.
    pub async fn update(&self, change: impl FnOnce(&mut SiteState)) -> Result<()> {
        let change = |state: &mut SiteState| {
            change(state);
            Ok(())
        };
        self.0.update(change).await
    }
}
