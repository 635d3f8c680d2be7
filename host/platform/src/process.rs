//! This process, and those that it starts.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn is_root() -> bool {
    cfg_select! {
        unix => rustix::process::geteuid().is_root(),
        windows => false,
    }
}

/// A path that starts this program. On Linux it stays valid when an upgrade replaces the file.
pub fn this_program() -> io::Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if cfg!(unix) && running.exists() { Ok(running.into()) } else { std::env::current_exe() }
}

/// Gives it a process group of its own, which Ctrl-C does not reach, so that it can outlive this process.
pub fn detach(command: &mut Command) {
    imp::detach(command);
}

/// Caps the memory and the processor time of this process, which will leave no core file. A system that refuses has a
/// lower limit already, or, as macOS for memory, does not enforce one.
pub fn limit_self(memory_bytes: u64, processor_seconds: u64) {
    imp::limit_self(memory_bytes, processor_seconds);
}

/// Gives freed memory back to the system. Only the GNU C library needs telling: it keeps each thread's heap at its largest.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "it has no safe binding")]
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The signal to stop at once, and the one to drain first. Windows has only the first.
pub fn stop_signals() -> io::Result<(impl Future<Output = ()> + Send, impl Future<Output = ()> + Send)> {
    imp::stop_signals()
}

#[cfg(windows)]
pub(crate) use imp::set_inherited;

#[cfg(unix)]
mod imp {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Resource, Rlimit, setrlimit};
    use tokio::signal::unix::{SignalKind, signal};

    use super::*;

    pub fn detach(command: &mut Command) {
        command.process_group(0);
    }

    pub fn limit_self(memory_bytes: u64, processor_seconds: u64) {
        for (resource, limit) in
            [(Resource::Data, memory_bytes), (Resource::Cpu, processor_seconds), (Resource::Core, 0)]
        {
            let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
        }
    }

    pub fn stop_signals() -> io::Result<(impl Future<Output = ()>, impl Future<Output = ()>)> {
        let next = |kind| signal(kind).map(|mut signals| async move { signals.recv().await.unwrap_or_default() });
        Ok((next(SignalKind::interrupt())?, next(SignalKind::terminate())?))
    }
}

#[cfg(windows)]
#[expect(unsafe_code)]
mod imp {
    use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle};
    use std::os::windows::process::CommandExt;
    use std::ptr::null;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_PROCESS_MEMORY, JOB_OBJECT_LIMIT_PROCESS_TIME,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    };
    use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetCurrentProcess};

    use super::*;

    const TICKS_A_SECOND: u64 = 10_000_000;

    pub fn detach(command: &mut Command) {
        // Else it would hold these open whatever its own are, and whoever reads this process's output would wait for it.
        for handle in [io::stdin().as_handle(), io::stdout().as_handle(), io::stderr().as_handle()] {
            let _ = set_inherited(handle, false);
        }
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }

    /// Whether the processes that are started from now on get this handle, under the same number.
    pub fn set_inherited(handle: BorrowedHandle, is_inherited: bool) -> io::Result<()> {
        let flags = if is_inherited { HANDLE_FLAG_INHERIT } else { 0 };
        // SAFETY: the handle is borrowed for the call, which only changes a flag of it.
        let is_set = unsafe { SetHandleInformation(handle.as_raw_handle(), HANDLE_FLAG_INHERIT, flags) } != 0;
        if is_set { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    pub fn limit_self(memory_bytes: u64, processor_seconds: u64) {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_MEMORY | JOB_OBJECT_LIMIT_PROCESS_TIME;
        limits.BasicLimitInformation.PerProcessUserTimeLimit =
            processor_seconds.saturating_mul(TICKS_A_SECOND).try_into().unwrap_or(i64::MAX);
        limits.ProcessMemoryLimit = memory_bytes.try_into().unwrap_or(usize::MAX);
        let size = size_of_val(&limits) as u32;
        // SAFETY: the pointer and the size are those of the structure that this class of information takes. If no job
        // was made, the later calls fail on its null handle.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size);
            AssignProcessToJobObject(job, GetCurrentProcess());
        }
    }

    pub fn stop_signals() -> io::Result<(impl Future<Output = ()>, impl Future<Output = ()>)> {
        let mut interrupts = tokio::signal::windows::ctrl_c()?;
        Ok((async move { interrupts.recv().await.unwrap_or_default() }, std::future::pending()))
    }
}
