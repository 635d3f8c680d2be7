//! Cookies and site storage that outlast a session: loaded when it starts, and written back when it ends.

use std::sync::Arc;

use civetta_browser::Context;
use civetta_core::{Cookie, Error, ErrorCode, Result, SiteState};
use civetta_identity::{CookieFile, Identity, Profile, Scrubber};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::SessionOptions;
use crate::identity::Belongings;

/// What a session starts from.
pub(crate) struct Recalled {
    pub state: SiteState,
    /// If it is to be written back.
    profile: Option<Profile>,
    file: Option<CookieFile>,
}

/// Keeps a context alive until what it changed has been written back.
pub(crate) struct WriteBack {
    context: Arc<Context>,
    recalled: Recalled,
    belongings: Arc<Mutex<Option<Arc<Belongings>>>>,
    result: OnceCell<Result<()>>,
}

impl Recalled {
    pub async fn load(identity: &Identity, options: &SessionOptions) -> Result<Self> {
        let mut recalled = Self { state: SiteState::default(), profile: None, file: None };
        match &options.profile {
            Some(wanted) => {
                let profile = identity.profile(wanted).await?;
                recalled.state = profile.state().await?;
                recalled.profile = options.persist_profile.then_some(profile);
            }
            None if options.persist_profile => {
                return Err(Error::new(ErrorCode::InvalidInput, "the session has no profile to write back to"));
            }
            None => {}
        }
        if let Some(path) = &options.cookie_file {
            recalled.state.merge(&recalled.file.insert(CookieFile::new(path)?).load().await?);
        }
        Ok(recalled)
    }

    /// Returns what has to be done at the end, if anything, and a warning, if there is cause.
    pub async fn put_into(
        mut self,
        context: &Arc<Context>,
        belongings: &Arc<Mutex<Option<Arc<Belongings>>>>,
    ) -> Result<(Option<Arc<WriteBack>>, Option<String>)> {
        let mut warning = None;
        if !self.state.is_empty() {
            let refused = context.restore(&self.state).await?;
            warning = (!refused.is_empty()).then(|| refusal(&refused));
            // As the browser has them, so that one that it refused or rounded does not count as changed.
            self.state.cookies = context.cookies().await?;
        }
        let is_kept = self.profile.is_some() || self.file.is_some();
        let (context, belongings) = (context.clone(), belongings.clone());
        Ok((
            is_kept.then(|| Arc::new(WriteBack { context, recalled: self, belongings, result: OnceCell::new() })),
            warning,
        ))
    }
}

impl WriteBack {
    /// Writes back and ends the context. However often it is called, that happens once.
    pub async fn finish(&self) -> Result<()> {
        let finishing = || async {
            let result = self.write().await;
            self.context.dispose();
            result.map_err(|error| Error {
                message: format!("the session's cookies were not saved: {}", error.message),
                ..error
            })
        };
        self.result.get_or_init(finishing).await.clone()
    }

    pub fn has_succeeded(&self) -> bool {
        self.result.get().is_some_and(Result::is_ok)
    }

    async fn write(&self) -> Result<()> {
        let Recalled { state, profile, file } = &self.recalled;
        let secrets = self.belongings.lock().as_ref().and_then(|belongings| belongings.secrets.clone());
        let scrubber = secrets.map(|secrets| secrets.scrubber(self.context.visited_origins()));
        let (now, storage_read) = match self.context.site_state().await {
            Ok(now) => (now, Ok(())),
            // The cookies are worth keeping even so.
            Err(error) => (SiteState { cookies: self.context.cookies().await?, ..state.clone() }, Err(error)),
        };
        // Both can be read back without the vault.
        let [before, after] = [state.clone(), now].map(|state| without_secrets(state, scrubber.as_deref()));
        let mut written = Ok(());
        if let Some(profile) = profile {
            written = profile.update(|stored| stored.apply_changes(&before, &after)).await;
        }
        if let Some(file) = file {
            written = written.and(file.merge(before, after).await);
        }
        written.and(storage_read)
    }
}

pub(crate) fn without_secrets(mut state: SiteState, scrubber: Option<&Scrubber>) -> SiteState {
    let Some(scrubber) = scrubber.map(Scrubber::vital) else { return state };
    let is_clean = |name: &str, value: &str| scrubber.find(name).is_empty() && scrubber.find(value).is_empty();
    state.cookies.retain(|cookie| is_clean(&cookie.name, &cookie.value));
    for storage in [&mut state.local_storage, &mut state.session_storage, &mut state.indexed_db] {
        storage.values_mut().for_each(|items| items.retain(|name, value| is_clean(name, value)));
    }
    state
}

pub(crate) fn refusal(cookies: &[&Cookie]) -> String {
    let names: Vec<_> =
        cookies.iter().take(5).map(|cookie| format!("{:.60?} for {:.80?}", cookie.name, cookie.domain)).collect();
    format!("the browser would not take {} of the cookies: {}", cookies.len(), names.join(", "))
}
