use civetta_core::{Cookie, Error, ErrorCode, Result};
use civetta_session::{
    Observation, ObserveOptions, Outcome, Picture, Scrape, ScrapeOptions, ScreenshotOptions, schema_of,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Call, Client, Executed, FileInfo, ObserveRequest, ProfileInfo, ScrapeRequest, Scraped, SessionInfo, SessionRequest,
};

/// A program holds its sessions for as long as it likes, and ends them by dropping them. These only catch a crash.
const IDLE_MINUTES: f64 = 30.0;
const TOTAL_MINUTES: f64 = 24.0 * 60.0;

/// One browser context. Dropping it ends it, unless it is kept alive.
pub struct Session {
    pub(super) client: Client,
    id: String,
    ends_when_dropped: bool,
}

impl Client {
    pub async fn session(&self) -> Result<Session> {
        self.session_with(SessionRequest::default()).await
    }

    pub async fn session_with(&self, mut request: SessionRequest) -> Result<Session> {
        request.idle_timeout_minutes = request.idle_timeout_minutes.or(request.timeout_minutes).or(Some(IDLE_MINUTES));
        request.max_duration_minutes.get_or_insert(TOTAL_MINUTES);
        let id = self.post(&["sessions", "start"], request).field("session_id").await?;
        Ok(Session { client: self.clone(), id, ends_when_dropped: true })
    }

    /// A session that was kept alive, or has ended. Dropping this handle leaves it as it is.
    pub fn session_by_id(&self, id: &str) -> Session {
        Session { client: self.clone(), id: id.to_owned(), ends_when_dropped: false }
    }

    /// The newest first.
    pub async fn sessions(&self, only_active: bool) -> Result<Vec<SessionInfo>> {
        self.list("sessions", only_active).await
    }
}

impl Session {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Lets it outlive this handle, until it is stopped or its time is up. Returns its ID.
    pub fn keep_alive(mut self) -> String {
        self.ends_when_dropped = false;
        self.id.clone()
    }

    /// Ends it now. Unlike dropping it, this blocks no thread and tells of a failure.
    pub async fn stop(mut self) -> Result<SessionInfo> {
        self.ends_when_dropped = false;
        self.stopping().read().await
    }

    pub async fn info(&self) -> Result<SessionInfo> {
        self.get(&[]).read().await
    }

    /// How many steps it has taken.
    pub async fn offset(&self) -> Result<usize> {
        self.get(&["offset"]).field("offset").await
    }

    /// Takes one action, given as a JSON object with a `type`.
    pub async fn execute(&self, action: Value) -> Result<Outcome> {
        self.post(&["page", "execute"], action).read::<Executed>().await?.into_result()
    }

    pub async fn goto(&self, url: &str) -> Result<Outcome> {
        self.execute(json!({"type": "goto", "url": url})).await
    }

    pub async fn observe(&self) -> Result<Observation> {
        self.observe_with(ObserveOptions::default()).await
    }

    pub async fn observe_with(
        &self,
        ObserveOptions { max_tokens, cursor, search }: ObserveOptions,
    ) -> Result<Observation> {
        self.look(ObserveRequest { max_tokens, cursor, search, ..ObserveRequest::default() }).await
    }

    /// What changed since the last observation; the page itself if it is another one.
    pub async fn changes(&self, max_tokens: Option<usize>) -> Result<Observation> {
        self.look(ObserveRequest { changes: true, max_tokens, ..ObserveRequest::default() }).await
    }

    pub async fn scrape(&self) -> Result<Scrape> {
        self.scrape_with(ScrapeOptions::default()).await
    }

    pub async fn scrape_with(&self, options: ScrapeOptions) -> Result<Scrape> {
        self.post(&["page", "scrape"], options).read::<Scraped>().await.map(Scrape::from)
    }

    /// Has a model read a `T` from the page.
    pub async fn extract<T: JsonSchema + DeserializeOwned>(&self, instructions: &str) -> Result<T> {
        let response_format = schema_of::<T>().as_object().cloned();
        let request =
            ScrapeRequest { instructions: Some(instructions.to_owned()), response_format, ..ScrapeRequest::default() };
        self.post(&["page", "scrape"], request).field::<civetta_agent::Extracted>("structured").await?.parse()
    }

    pub async fn screenshot(&self, options: ScreenshotOptions) -> Result<Picture> {
        let media_type = if options.png { "image/png" } else { "image/jpeg" };
        Ok(Picture { media_type, bytes: self.post(&["page", "screenshot"], options).bytes().await?.into() })
    }

    pub async fn cookies(&self) -> Result<Vec<Cookie>> {
        self.get(&["cookies"]).field("cookies").await
    }

    pub async fn set_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        self.post(&["cookies"], json!({"cookies": cookies})).done().await
    }

    /// Keeps its cookies and storage as a new profile.
    pub async fn save_profile(&self, name: &str) -> Result<ProfileInfo> {
        self.post(&["profile", "save"], json!({"name": name})).read().await
    }

    /// Adds a file that `upload_file` can name by its `filename`.
    pub async fn add_file(&self, name: &str, content: &[u8]) -> Result<FileInfo> {
        self.post(&["files"], ()).file(name, content).read().await
    }

    /// What it was given and what it downloaded, oldest first.
    pub async fn files(&self) -> Result<Vec<FileInfo>> {
        const AT_ONCE: usize = 1000;
        let mut all = Vec::new();
        loop {
            let next: Vec<_> =
                self.get(&["files"]).query("limit", AT_ONCE).query("offset", all.len()).field("files").await?;
            let is_last = next.len() < AT_ONCE;
            all.extend(next);
            if is_last {
                return Ok(all);
            }
        }
    }

    /// A file's content, by its ID or name.
    pub async fn file(&self, wanted: &str) -> Result<Vec<u8>> {
        self.get(&["files", wanted]).bytes().await.map(Vec::from)
    }

    pub async fn remove_file(&self, wanted: &str) -> Result<()> {
        self.client.delete(&["sessions", &self.id, "files", wanted]).done().await
    }

    /// The MP4 of a session that has ended, and was recorded.
    pub async fn replay(&self) -> Result<Vec<u8>> {
        self.get(&["replay.mp4"]).bytes().await.map(Vec::from)
    }

    async fn look(&self, request: ObserveRequest) -> Result<Observation> {
        let request = ObserveRequest { screenshot: false, max_nb_actions: 0, ..request };
        let seen: Value = self.post(&["page", "observe"], request).read().await?;
        let text = |pointer| {
            let found = seen.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
            found.ok_or_else(|| Error::new(ErrorCode::Io, format!("the server's observation has no {pointer}")))
        };
        let (url, title) = (text("/metadata/url")?, text("/metadata/title")?);
        Ok(Observation { url, title, text: text("/space/description")?, is_diff: seen["is_diff"] == true })
    }

    fn get(&self, path: &[&str]) -> Call {
        self.client.get(&[&["sessions", &self.id], path].concat())
    }

    fn post(&self, path: &[&str], body: impl serde::Serialize) -> Call {
        self.client.post(&[&["sessions", &self.id], path].concat(), body)
    }

    fn stopping(&self) -> Call {
        self.client.delete(&["sessions", &self.id, "stop"])
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.ends_when_dropped {
            self.stopping().send_now();
        }
    }
}

impl From<Scraped> for Scrape {
    fn from(Scraped { url, title, markdown, links, .. }: Scraped) -> Self {
        Self { url, title, markdown, links }
    }
}
