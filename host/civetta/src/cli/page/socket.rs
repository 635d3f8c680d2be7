//! The private socket between a command and the background host. Only Unix has it so far.

use civetta::{Error, Home, Result};

pub use self::imp::*;

/// Each version has a host of its own.
const NAME: &str = concat!("host-", env!("CARGO_PKG_VERSION"));

/// Moves into the folder of the socket, which only this user can enter. A socket's path must be short, and a home's
/// may not be.
pub fn enter_folder(home: &Home) -> Result<()> {
    let folder = home.folder("run")?;
    std::env::set_current_dir(&folder).map_err(|cause| Error::io(format!("enter {}", folder.display()), cause))
}

pub fn file(extension: &str) -> String {
    format!("{NAME}.{extension}")
}

#[cfg(unix)]
mod imp {
    use std::io;
    use std::os::unix::process::CommandExt;

    pub use tokio::net::{UnixListener as Listener, UnixStream as Stream};

    pub fn connect() -> io::Result<std::os::unix::net::UnixStream> {
        std::os::unix::net::UnixStream::connect(super::file("sock"))
    }

    pub fn listen() -> io::Result<Listener> {
        let _ = std::fs::remove_file(super::file("sock"));
        Listener::bind(super::file("sock"))
    }

    /// So that Ctrl-C in the shell that began it does not end it.
    pub fn detach(command: &mut std::process::Command) {
        command.process_group(0);
    }
}

#[cfg(not(unix))]
mod imp {
    use std::io;

    pub use tokio::net::{TcpListener as Listener, TcpStream as Stream};

    pub fn connect() -> io::Result<std::net::TcpStream> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn listen() -> io::Result<Listener> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn detach(_: &mut std::process::Command) {}
}
