//! A session's files, which can be listed and fetched after it has ended too.

use std::io::Seek;

use axum::Json;
use axum::extract::multipart::MultipartError;
use axum::extract::{Path, State};
use axum::http::{HeaderValue, header};
use civetta_core::{Error, ErrorCode, Result};
use civetta_identity::{FileSource, Files, SessionFile};
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use super::sessions::SESSIONS;
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::http::{Answer, Api, Done, Listed, Paging, Problem, Query, Raw, Upload, invalid};
use crate::server::wire::{FileInfo, Source};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Which {
    source: Option<Source>,
    /// Default 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    #[serde(default)]
    offset: usize,
}

#[derive(Serialize, JsonSchema)]
struct FilePage {
    files: Vec<FileInfo>,
    total: usize,
    limit: usize,
    offset: usize,
}

pub fn add(api: &mut Api) {
    api.route("GET /files", SESSIONS, "List the files of all sessions, the oldest first", list_all);
    api.route("POST /sessions/{session_id}/files", SESSIONS, "Give a session a file, for `upload_file`", upload);
    api.route("GET /sessions/{session_id}/files", SESSIONS, "List a session's files", list);
    api.route("GET /sessions/{session_id}/files/{file_id}", SESSIONS, "Fetch a file, by ID or name", download);
    api.route("DELETE /sessions/{session_id}/files/{file_id}", SESSIONS, "Delete a file", delete);
}

async fn upload(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Upload(mut form): Upload,
) -> Answer<Json<FileInfo>> {
    let _hold = server.session(&caller, &id).await?.hold();
    let (files, expires_at) = files_of(&server, &caller, &id).await?;
    let unreadable = |cause: MultipartError| Problem::of_status(cause.status(), cause.body_text());
    let unwritable = |cause| Error::io("keep the upload", cause);
    let field = form.next_field().await.map_err(unreadable)?.filter(|field| field.name() == Some("file"));
    let mut field = field.ok_or_else(|| invalid("the form must have one field, `file`"))?;
    let name = field.file_name().unwrap_or("file").to_owned();
    // It joins the session's files only once it has arrived whole.
    let draft = tempfile::tempfile_in(server.host().home().folder("files")?).map_err(unwritable)?;
    let mut draft = tokio::fs::File::from_std(draft);
    while let Some(chunk) = field.chunk().await.map_err(unreadable)? {
        draft.write_all(&chunk).await.map_err(unwritable)?;
    }
    drop(field);
    if form.next_field().await.map_err(unreadable)?.is_some() {
        return Err(invalid("the form must have one field, `file`")
            .hint("send each file in a request of its own")
            .into());
    }
    draft.flush().await.map_err(unwritable)?;
    let mut content = draft.into_std().await;
    content.rewind().map_err(unwritable)?;
    Ok(Json(info(files.add(&name, FileSource::UserUpload, content).await?, expires_at)))
}

async fn list(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(which): Query<Which>,
) -> Answer<Json<FilePage>> {
    let (files, expires_at) = files_of(&server, &caller, &id).await?;
    let all = files.list().await?.into_iter().map(|file| info(file, expires_at));
    let all: Vec<_> = all.filter(|file| which.source.is_none_or(|source| source == file.source)).collect();
    let (total, limit, offset) = (all.len(), which.limit.unwrap_or(100), which.offset);
    Ok(Json(FilePage { files: all.into_iter().skip(offset).take(limit).collect(), total, limit, offset }))
}

async fn list_all(
    State(server): State<Server>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Answer<Json<Listed<FileInfo>>> {
    let mut all = Vec::new();
    // The machine's own user may have files of sessions that were not a server's.
    for file in server.identity(&caller).all_files().await? {
        match files_of(&server, &caller, &file.session).await {
            Ok((_, expires_at)) => all.push(info(file, expires_at)),
            Err(error) if error.code == ErrorCode::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(Json(paging.among(all)))
}

async fn download(
    State(server): State<Server>,
    caller: Caller,
    Path((id, wanted)): Path<(String, String)>,
) -> Answer<Raw> {
    let (files, _) = files_of(&server, &caller, &id).await?;
    let file = files.get(&wanted).await?;
    // A page that was downloaded must never run as one of this server's.
    let mut raw = Raw::new("application/octet-stream", axum::body::Body::from_stream(files.read(&file).await?));
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&file.name, NON_ALPHANUMERIC));
    raw.0.headers_mut().extend(HeaderValue::try_from(disposition).map(|value| (header::CONTENT_DISPOSITION, value)));
    raw.0.headers_mut().insert(header::CONTENT_LENGTH, file.size.into());
    Ok(raw)
}

async fn delete(
    State(server): State<Server>,
    caller: Caller,
    Path((id, wanted)): Path<(String, String)>,
) -> Answer<Json<Done>> {
    files_of(&server, &caller, &id).await?.0.remove(&wanted).await?;
    Ok(Done::saying("the file is deleted"))
}

/// With the time until which they are kept at least.
async fn files_of(server: &Server, caller: &Caller, id: &str) -> Result<(Files, Timestamp)> {
    let ended_at = server.session_info(caller, id).await?.closed_at.unwrap_or_else(Timestamp::now);
    Ok((server.identity(caller).files(id), ended_at + server.options().retention))
}

fn info(file: SessionFile, expires_at: Timestamp) -> FileInfo {
    let SessionFile { id, session, name, source, media_type, size, sha256, created_at } = file;
    let source = if source == FileSource::UserUpload { Source::UserUpload } else { Source::SessionDownload };
    FileInfo {
        id,
        session_id: session,
        filename: name,
        mime_type: media_type,
        size,
        checksum: sha256,
        created_at,
        expires_at,
        source,
    }
}
