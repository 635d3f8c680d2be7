//! A byte stream between two of this user's processes. It is found by a path, whose folder has to be private.
//!
//! On Unix the path is a socket, and so must be short. On Windows it is a file with the random name of a pipe.

use std::io;
use std::path::Path;

pub use self::imp::{Accepted, Connection};

pub struct Listener(imp::Listener);

impl Listener {
    /// Takes the place of whoever listened there before.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let _ = std::fs::remove_file(path);
        imp::Listener::bind(path).map(Self)
    }

    /// Loses no caller if it is cancelled.
    pub async fn accept(&mut self) -> io::Result<Accepted> {
        imp::accept(&mut self.0).await
    }
}

/// Needs no runtime. A shared reference to the result reads and writes.
pub fn connect(path: &Path) -> io::Result<Connection> {
    imp::connect(path)
}

#[cfg(unix)]
mod imp {
    pub use std::os::unix::net::UnixStream as Connection;

    pub use tokio::net::{UnixListener as Listener, UnixStream as Accepted};

    use super::{Path, io};

    pub async fn accept(listener: &mut Listener) -> io::Result<Accepted> {
        Ok(listener.accept().await?.0)
    }

    pub fn connect(path: &Path) -> io::Result<Connection> {
        Connection::connect(path)
    }
}

/// By default a pipe can be written only by its maker and administrators, and tokio refuses other machines.
#[cfg(windows)]
mod imp {
    use std::fs::File;
    pub use std::fs::File as Connection;
    use std::io::Write;
    use std::time::{Duration, Instant};

    pub use tokio::net::windows::named_pipe::NamedPipeServer as Accepted;
    use tokio::net::windows::named_pipe::ServerOptions;
    use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
    use windows_sys::Win32::System::Pipes::WaitNamedPipeW;

    use super::{Path, io};

    const BUSY_PATIENCE: Duration = Duration::from_secs(10);

    pub struct Listener {
        /// Anyone can take a name that is free again, so the name in it counts only while it is locked.
        _file: File,
        name: String,
        /// Each caller needs an instance of the pipe of its own.
        waiting: Accepted,
    }

    impl Listener {
        pub fn bind(path: &Path) -> io::Result<Self> {
            let name = format!(r"\\.\pipe\civetta-{}", uuid::Uuid::new_v4());
            let waiting = ServerOptions::new().first_pipe_instance(true).create(&name)?;
            let mut file = File::create_new(path)?;
            file.write_all(name.as_bytes())?;
            file.lock_shared()?;
            Ok(Self { _file: file, name, waiting })
        }
    }

    pub async fn accept(listener: &mut Listener) -> io::Result<Accepted> {
        let connected = listener.waiting.connect().await;
        let accepted = std::mem::replace(&mut listener.waiting, ServerOptions::new().create(&listener.name)?);
        connected.map(|()| accepted)
    }

    pub fn connect(path: &Path) -> io::Result<Connection> {
        let (file, began) = (File::open(path)?, Instant::now());
        let name = io::read_to_string(&file)?;
        if name.is_empty() || file.try_lock().is_ok() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        let is_busy = |cause: &io::Error| cause.raw_os_error() == Some(ERROR_PIPE_BUSY as i32);
        loop {
            match File::options().read(true).write(true).open(&name) {
                // Between one caller and the next instance.
                Err(cause) if is_busy(&cause) && began.elapsed() < BUSY_PATIENCE => {
                    wait_for_instance(&name, BUSY_PATIENCE.saturating_sub(began.elapsed()));
                }
                opened => return opened,
            }
        }
    }

    /// Another caller may take the instance first, so only opening the pipe again tells how the wait ended.
    #[expect(unsafe_code)]
    fn wait_for_instance(name: &str, patience: Duration) {
        let name: Vec<u16> = name.encode_utf16().chain([0]).collect();
        // SAFETY: the name ends with a zero, and outlives the call.
        unsafe { WaitNamedPipeW(name.as_ptr(), patience.as_millis() as u32) };
    }
}
