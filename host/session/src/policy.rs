//! What may be loaded, read and touched: the session's own rules, then each guard's.

use std::sync::Arc;

use async_trait::async_trait;
use civetta_browser::{Document, FrameFilter, LoadFilter};
use civetta_core::{Error, ErrorCode, Result, SitePattern, origin_of};
use url::Url;

use crate::{Access, Guard, SessionOptions};

#[derive(Clone)]
pub(crate) struct Policy {
    allowed_sites: Arc<[SitePattern]>,
    allow_local_urls: bool,
    allow_script: bool,
    guards: Vec<Arc<dyn Guard>>,
}

impl Policy {
    pub fn of(options: &SessionOptions) -> Self {
        Self {
            allowed_sites: options.allowed_sites.as_slice().into(),
            allow_local_urls: options.allow_local_urls,
            allow_script: options.allow_script,
            guards: options.guard.iter().cloned().collect(),
        }
    }

    pub fn with(&self, guard: Arc<dyn Guard>) -> Self {
        let mut policy = self.clone();
        policy.guards.push(guard);
        policy
    }

    /// Whether it is that of a page that was lent to a model or a plugin.
    pub fn is_lent(&self, options: &SessionOptions) -> bool {
        self.guards.len() > options.guard.iter().count()
    }

    /// `None` if no load could be refused: the browser itself keeps pages from opening local addresses.
    pub fn load_filter(&self) -> Option<Arc<dyn LoadFilter>> {
        let restricts = !self.guards.is_empty() || !self.allowed_sites.is_empty();
        restricts.then(|| Arc::new(self.clone()) as Arc<dyn LoadFilter>)
    }

    pub async fn permit(&self, access: Access, url: &Url) -> Result<()> {
        match access {
            Access::Navigate | Access::Load | Access::LoadInFrame => self.check_address(url)?,
            Access::Script if !self.allow_script => {
                return Err(Error::new(ErrorCode::PermissionDenied, "this session may not run script"));
            }
            _ => {}
        }
        for guard in &self.guards {
            guard.permit(access, url).await?;
        }
        Ok(())
    }

    fn check_address(&self, url: &Url) -> Result<()> {
        let denied = |message: String| Error::new(ErrorCode::OriginDenied, message);
        match url.scheme() {
            "http" | "https"
                if self.allowed_sites.is_empty() || self.allowed_sites.iter().any(|site| site.matches(url)) =>
            {
                Ok(())
            }
            "http" | "https" => {
                let origin = origin_of(url);
                Err(denied(format!(
                    "{origin} is not among the sites that this session is limited to; no request was sent"
                ))
                .hint(format!("the operator can add it with --only-site {origin}")))
            }
            "about" if matches!(url.path(), "blank" | "srcdoc") => Ok(()),
            "data" | "blob" => Ok(()),
            "javascript" => Err(denied("a `javascript:` address is script, not a page".to_owned())),
            "file" | "about" | "chrome" | "devtools" | "view-source" | "chrome-extension" if self.allow_local_urls => {
                Ok(())
            }
            scheme @ ("file" | "about" | "chrome" | "devtools" | "view-source" | "chrome-extension") => {
                Err(denied(format!(
                    "`{scheme}:` addresses are refused, since they show this machine's files or the browser's own pages"
                ))
                .hint("the operator can allow them with --allow-local-urls"))
            }
            scheme => {
                Err(Error::new(ErrorCode::InvalidUrl, format!("`{scheme:.40}:` is not the scheme of a web address"))
                    .hint("give a full URL, such as https://example.com/page"))
            }
        }
    }
}

#[async_trait]
impl LoadFilter for Policy {
    async fn permit(&self, url: &Url, top: bool) -> Result<()> {
        Policy::permit(self, if top { Access::Load } else { Access::LoadInFrame }, url).await
    }
}

#[async_trait]
impl FrameFilter for Policy {
    async fn may_read(&self, document: &Document) -> bool {
        self.permit(Access::Read, document.origin()).await.is_ok()
    }
}
