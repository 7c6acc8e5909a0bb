//! A lock file that also says which process holds it.
//!
//! This is a POSIX record lock, so the kernel names the holder, and lets go when the holder dies,
//! even if it stays a zombie. That is why Ebb has no pid files: a pid read here is never stale, so
//! a signal sent to it cannot reach a stranger that was given the same number.
//!
//! A process loses such a lock when it closes any descriptor of the file, so the holder must not
//! call [`holder`] on its own lock.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::unistd::Pid;

#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` if another process holds it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().create(true).truncate(false).write(true).open(path)?;
        match fcntl(&file, FcntlArg::F_SETLK(&whole_file())) {
            Ok(_) => Ok(Some(Self { _file: file })),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(errno) => Err(errno.into()),
        }
    }
}

/// Changes nothing on disk, and does not disturb a process that is taking the lock.
pub fn holder(path: &Path) -> io::Result<Option<Pid>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let file = match File::open(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
        opened => opened?,
    };
    let mut lock = whole_file();
    fcntl(&file, FcntlArg::F_GETLK(&mut lock))?;
    if lock.l_type == libc::F_UNLCK as libc::c_short {
        Ok(None)
    } else if lock.l_pid > 0 {
        Ok(Some(Pid::from_raw(lock.l_pid)))
    } else {
        Err(io::Error::other("it is in use by a process in another container or on another host"))
    }
}

fn whole_file() -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    }
}
