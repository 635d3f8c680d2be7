//! The ports on which Civetta listens. Each is also marked by a locked file, for the other processes with this home.

use std::fs::{File, TryLockError};

use civetta_core::Home;
use parking_lot::Mutex;

const FOLDER: &str = "ports";

#[derive(Default)]
pub(crate) struct OwnPorts(Mutex<Vec<(u16, Option<File>)>>);

impl OwnPorts {
    pub fn add(&self, home: &Home, port: u16) {
        let mark = || {
            let file = File::create(home.folder(FOLDER).ok()?.join(port.to_string())).ok()?;
            file.lock_shared().ok().map(|()| file)
        };
        self.0.lock().push((port, mark()));
    }

    pub fn contains(&self, home: &Home, port: u16) -> bool {
        // Held throughout, so that one look's lock is not taken for a listener's by another.
        let own = self.0.lock();
        let mark = File::open(home.path().join(FOLDER).join(port.to_string()));
        own.iter().any(|(own, _)| *own == port)
            || mark.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}
