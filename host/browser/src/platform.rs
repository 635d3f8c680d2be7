//! What starting a browser needs from the operating system. Only Unix has it so far; elsewhere, attach to one.

pub(crate) use imp::*;

#[cfg(unix)]
mod imp {
    use std::io;

    use command_fds::{CommandFdExt, FdMapping};
    use rustix::process::{Pid, Signal};
    use tokio::net::unix::pipe::{Receiver, Sender};
    use tokio::process::Command;

    pub fn is_root() -> bool {
        rustix::process::geteuid().is_root()
    }

    /// Gives the browser its debugging pipe, and a process group of its own. It exits when the pipe closes, which
    /// happens however this process ends.
    pub fn connect_pipe(command: &mut Command) -> io::Result<(Receiver, Sender)> {
        let (browser_reads, we_write) = io::pipe()?;
        let (we_read, browser_writes) = io::pipe()?;
        let mappings = vec![
            FdMapping { parent_fd: browser_reads.into(), child_fd: 3 },
            FdMapping { parent_fd: browser_writes.into(), child_fd: 4 },
        ];
        command.fd_mappings(mappings).map_err(io::Error::other)?;
        detach(command);
        Ok((Receiver::from_owned_fd(we_read.into())?, Sender::from_owned_fd(we_write.into())?))
    }

    /// Gives it a process group of its own, which Ctrl-C does not reach.
    pub fn detach(command: &mut Command) {
        command.process_group(0);
    }

    pub fn kill_group(leader: u32) {
        if let Some(group) = i32::try_from(leader).ok().and_then(Pid::from_raw) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
    }

    pub fn is_own(metadata: &std::fs::Metadata) -> bool {
        std::os::unix::fs::MetadataExt::uid(metadata) == rustix::process::geteuid().as_raw()
    }

    pub fn private_folder() -> tempfile::Builder<'static, 'static> {
        let mut builder = tempfile::Builder::new();
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder
    }
}

#[cfg(not(unix))]
mod imp {
    use std::io;

    use tokio::io::{Empty, Sink};

    pub fn is_root() -> bool {
        false
    }

    pub fn connect_pipe(_: &mut tokio::process::Command) -> io::Result<(Empty, Sink)> {
        Err(io::Error::other("on this system, start the browser yourself and pass --cdp-url"))
    }

    pub fn detach(_: &mut tokio::process::Command) {}

    pub fn kill_group(_: u32) {}

    pub fn is_own(_: &std::fs::Metadata) -> bool {
        true
    }

    pub fn private_folder() -> tempfile::Builder<'static, 'static> {
        tempfile::Builder::new()
    }
}
