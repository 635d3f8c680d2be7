//! A session's recording: each step's picture, and all of them as a video.

use std::path::Path as FilePath;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use civetta_core::{Error, ErrorCode, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::sessions::{Links, SESSIONS};
use crate::server::access::{BaseUrl, Caller, Needs, Purpose, TOKEN_LIFE};
use crate::server::http::{Answer, Api, Ranged, Raw, invalid};
use crate::server::sessions::recording::{self, Shot};
use crate::server::wire::SessionStatus;
use crate::server::{Server, video};

/// Encoding takes a whole core.
static ENCODERS: Semaphore = Semaphore::const_new(1);

#[derive(Serialize, JsonSchema)]
struct Replay {
    mp4_url: Option<String>,
    /// When the URL stops working.
    #[schemars(with = "String")]
    expires_at: Timestamp,
    video_duration_ms: usize,
}

pub fn add(api: &mut Api) {
    let with_token = Needs::Token(Purpose::Replay);
    api.route("GET /sessions/{session_id}/replay", SESSIONS, "Give the URL of an ended session's video", replay);
    api.route("GET /sessions/{session_id}/replay.mp4", with_token, "Give the video", mp4);
    api.route(
        "GET /sessions/{session_id}/steps/{number}/picture",
        with_token,
        "Give the picture after a step, or else the next one",
        picture,
    );
}

async fn replay(
    State(server): State<Server>,
    caller: Caller,
    base: BaseUrl,
    Path(id): Path<String>,
) -> Answer<Json<Replay>> {
    let pictures = pictures_of_ended(&server, &caller, &id).await?;
    let path = Links { server: &server, caller: &caller, base: &base }.path(&id, "replay.mp4", Purpose::Replay);
    Ok(Json(Replay {
        mp4_url: base.http(&path),
        expires_at: Timestamp::now() + TOKEN_LIFE,
        video_duration_ms: (pictures.len() + 1) * video::MILLISECONDS_PER_PICTURE as usize,
    }))
}

async fn mp4(State(server): State<Server>, caller: Caller, Path(id): Path<String>, wanted: Ranged) -> Answer<Raw> {
    let pictures = pictures_of_ended(&server, &caller, &id).await?;
    let path = recording::folder(server.host().home(), &id).join("replay.mp4");
    let _turn = if path.exists() { None } else { Some(ENCODERS.acquire().await) };
    let encoding = tokio::task::spawn_blocking(move || {
        if !path.exists() {
            let video = video::encode(pictures.iter().map(|picture| read(picture)))?;
            let draft = path.with_extension("part");
            let written = std::fs::write(&draft, video).and_then(|()| std::fs::rename(&draft, &path));
            written.map_err(|cause| Error::io("keep the replay", cause))?;
        }
        read(&path)
    });
    Ok(wanted.of("video/mp4", encoding.await.map_err(|cause| Error::io("encode the replay", cause))??.into()))
}

/// A step that has no picture of its own gets the next one.
pub async fn picture(
    State(server): State<Server>,
    caller: Caller,
    Path((id, number)): Path<(String, usize)>,
) -> Answer<Raw> {
    if let Some(live) = server.open_session(&caller, &id) {
        live.recorder().until_pictured(number).await;
    }
    chosen_picture(&server, &caller, &id, |shots| shots.into_iter().find(|shot| shot.after >= number)).await
}

/// The last one up to a step.
pub async fn earlier_picture(
    State(server): State<Server>,
    caller: Caller,
    Path((id, number)): Path<(String, usize)>,
) -> Answer<Raw> {
    chosen_picture(&server, &caller, &id, |shots| shots.into_iter().rfind(|shot| shot.after <= number)).await
}

async fn chosen_picture(
    server: &Server,
    caller: &Caller,
    id: &str,
    choose: impl FnOnce(Vec<Shot>) -> Option<Shot>,
) -> Answer<Raw> {
    server.session_info(caller, id).await?;
    let missing = || Error::new(ErrorCode::NotFound, "there is no picture of that step");
    let folder = recording::folder(server.host().home(), id);
    let shot = choose(recording::shots(&folder)).ok_or_else(missing)?;
    let jpeg = tokio::fs::read(shot.path_in(&folder)).await.map_err(|_| missing())?;
    let when = [("x-civetta-after-step", shot.after.to_string()), ("x-civetta-hurried", shot.is_hurried.to_string())];
    Ok(Raw((when, Raw::new("image/jpeg", jpeg)).into_response()))
}

async fn pictures_of_ended(server: &Server, caller: &Caller, id: &str) -> Result<Vec<std::path::PathBuf>> {
    // Notte's clients keep asking after a 404, unless it has the words "still active".
    if server.session_info(caller, id).await?.status == SessionStatus::Active {
        return Err(Error::new(ErrorCode::NotFound, "the session is still active").hint("stop it first"));
    }
    let folder = recording::folder(server.host().home(), id);
    let pictures: Vec<_> = recording::shots(&folder).iter().map(|shot| shot.path_in(&folder)).collect();
    match pictures.is_empty() {
        true => Err(invalid("the session has no replay: it took no step, or its recording was off")),
        false => Ok(pictures),
    }
}

fn read(path: &FilePath) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::io("read the recording", cause))
}
