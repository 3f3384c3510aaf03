"""Detects network mounts, on which file leases are unreliable and SQLite cannot use shared memory."""

import fcntl
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

MOUNTINFO_PATH = Path("/proc/self/mountinfo")
_NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs", "beegfs", "afs", "9p", "virtiofs", "vboxsf"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.rclone"}
)


def is_network_mount(directory: Path) -> bool:
    """Return whether `directory` is on a known network file system, or on one that refuses leases like NFSv4."""
    with suppress(OSError):
        if _get_file_system_type(directory) in _NETWORK_FILE_SYSTEMS:
            return True
    # No other process can have this file open, so only the file system can cause a refusal.
    with suppress(OSError), tempfile.TemporaryFile(dir=directory, prefix=".") as probe_file:
        return is_lease_refused(probe_file.fileno(), exclusive=True)
    return False


def is_lease_refused(descriptor: int, *, exclusive: bool) -> bool:
    """Request a lease on `descriptor`, and return whether it was refused because the file is in use."""
    if sys.platform == "linux":
        try:
            # Another process's open() signals the lease owner. The default signal, SIGIO, would kill it.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK if exclusive else fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def _get_file_system_type(directory: Path) -> str | None:
    device = directory.stat().st_dev
    for line in MOUNTINFO_PATH.read_text(errors="replace").splitlines():
        mount, _, source = line.partition(" - ")
        if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return source.split()[0]
    return None
