//! Files that go into a page.

use std::path::PathBuf;

use chromiumoxide::cdp::browser_protocol::{dom, input};
use civetta_core::{Error, Result};
use serde_json::json;

use crate::{Context, Element, Happening, Target};

impl Context {
    /// A new, private folder for copies of files to upload. The page reads them later, so it lasts as the context does.
    pub fn upload_folder(&self) -> Result<PathBuf> {
        let folder = self.tracker.folder.join(uuid::Uuid::new_v4().to_string());
        std::fs::create_dir(&folder).map(|()| folder).map_err(|cause| Error::io("stage the upload", cause))
    }

    /// Waits for the action in progress to open a file chooser, and returns the input that it belongs to.
    pub async fn until_file_chooser(&self) -> Result<Element> {
        let opened = self.tracker.until(|state| {
            state.happenings.retain(|happening| !matches!(happening, Happening::FileChooser));
            state.file_chooser.take()
        });
        let chooser = opened.await?;
        let nodes = vec![chooser.document.resolve(chooser.node).await?];
        Ok(chooser.document.element(chooser.document.call_with_nodes("holdInput", json!([]), nodes).await?))
    }
}

impl Element {
    pub async fn set_files(&self, files: &[PathBuf]) -> Result<()> {
        let object_id = Some(self.document.handle_from("elementOf", json!([self.key])).await?);
        let setting = dom::SetFileInputFilesParams { object_id, ..dom::SetFileInputFilesParams::new(names_of(files)) };
        self.document.channel.send(setting).done().await
    }
}

impl Target {
    /// Drops files here, as from a file manager. Returns whether the page took them.
    pub async fn drop_files(&self, files: &[PathBuf]) -> Result<bool> {
        use input::DispatchDragEventType::{DragCancel, DragEnter, DragOver, Drop};
        // The generated type leaves out an empty list of items, which the browser requires.
        let data = json!({"items": [], "files": names_of(files), "dragOperationsMask": 1});
        let send = |kind| {
            let event = json!({"type": kind, "x": self.point.x, "y": self.point.y, "data": data});
            self.document.input.send_raw(input::DispatchDragEventParams::IDENTIFIER, event).done()
        };
        let accepts = self.document.call::<bool>("acceptsDrop", json!([]));
        let hovering = async { send(DragEnter).await.and(send(DragOver).await) };
        // Dropped where nothing takes it, a file would be opened in the tab.
        let (accepted, ()) = tokio::try_join!(accepts, hovering)?;
        send(if accepted { Drop } else { DragCancel }).await.map(|()| accepted)
    }
}

fn names_of(files: &[PathBuf]) -> Vec<String> {
    files.iter().map(|file| file.to_string_lossy().into_owned()).collect()
}
