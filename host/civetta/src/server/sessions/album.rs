//! Where a session's pictures and its replay are stored.

use std::ops::Range;

use axum::body::Bytes;
use civetta_core::Result;
use civetta_store::Objects;

use crate::server::Server;

pub const AREA: &str = "recordings";
const VIDEO: &str = "replay.mp4";

/// When a picture was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shot {
    /// The number of the step that it follows.
    pub after: usize,
    /// The next action had begun, and may show in it.
    pub is_hurried: bool,
}

impl Shot {
    fn name(self) -> String {
        format!("{:06}{}.jpg", self.after, if self.is_hurried { "-hurried" } else { "" })
    }

    fn named(name: &str) -> Option<Self> {
        let stem = name.strip_suffix(".jpg")?;
        let number = stem.trim_end_matches("-hurried");
        Some(Self { after: number.parse().ok()?, is_hurried: number != stem })
    }
}

/// A session's pictures and its replay, where they are kept.
pub struct Album {
    objects: Objects,
    session_id: String,
}

impl Server {
    pub(in crate::server) fn album(&self, session_id: &str) -> Result<Album> {
        Ok(Album { objects: self.store().objects(AREA)?, session_id: session_id.to_owned() })
    }
}

impl Album {
    /// In order.
    pub async fn shots(&self) -> Result<Vec<Shot>> {
        let names = self.objects.list(&self.session_id).await?;
        let mut shots: Vec<_> = names.iter().filter_map(|name| Shot::named(name.rsplit('/').next()?)).collect();
        shots.sort();
        Ok(shots)
    }

    pub async fn picture(&self, shot: Shot) -> Result<Option<Bytes>> {
        self.objects.get(&self.whole(&shot.name())).await
    }

    /// The beginning of what a script observed after a step that it left no time to picture.
    pub async fn seen(&self, after: usize) -> Result<Option<String>> {
        let text = self.objects.get(&self.seen_name(after)).await?;
        Ok(text.map(|text| String::from_utf8_lossy(&text).into_owned()))
    }

    /// `None` until one has been kept.
    pub async fn video(&self) -> Result<Option<Bytes>> {
        self.objects.get(&self.whole(VIDEO)).await
    }

    pub async fn keep_video(&self, video: Bytes) -> Result<()> {
        self.objects.put(&self.whole(VIDEO), video).await
    }

    pub async fn remove(&self) -> Result<()> {
        self.objects.remove(self.objects.list(&self.session_id).await?).await
    }

    pub(super) async fn keep(&self, shot: Shot, picture: Bytes) -> Result<()> {
        self.objects.put(&self.whole(&shot.name()), picture).await
    }

    pub(super) async fn keep_seen(&self, after: usize, text: String) -> Result<()> {
        self.objects.put(&self.seen_name(after), Bytes::from(text)).await
    }

    pub(super) async fn discard(&self, steps: &Range<usize>) -> Result<()> {
        let spoilt = self.shots().await?.into_iter().filter(|shot| steps.contains(&shot.after));
        let names = spoilt.map(|shot| self.whole(&shot.name())).collect();
        self.objects.remove(names).await
    }

    pub(super) async fn discard_seen(&self) -> Result<()> {
        let mut names = self.objects.list(&self.session_id).await?;
        names.retain(|name| name.ends_with(".txt"));
        self.objects.remove(names).await
    }

    fn seen_name(&self, after: usize) -> String {
        self.whole(&format!("{after:06}.txt"))
    }

    fn whole(&self, name: &str) -> String {
        format!("{}/{name}", self.session_id)
    }
}
