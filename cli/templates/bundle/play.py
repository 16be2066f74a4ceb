"""Makes the system calls of calls.txt in MOUNT/disk: play.py MOUNT NEIGHBOUR

Each line has a call's name, numbers, and texts, which start with = and are escaped as in a URL.
A number in the place of a descriptor stands for the one that "open" has given it; 0 is the top
directory. The writes take their bytes from the file "data", one after the other.
"""
import ctypes
import fcntl
import mmap
import os
import resource
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

AT_EMPTY_PATH = 0x1000
SYNC_FILE_RANGE_WRITE_AND_WAIT = 7
BTRFS_IOC_START_SYNC = 0x80089418
BTRFS_IOC_WAIT_SYNC = 0x40089416

here = Path(__file__).parent
mount, neighbour = sys.argv[1:]
data = (here / "data").open("rb")
libc = ctypes.CDLL(None, use_errno=True)
files = {0: os.open(f"{mount}/disk", os.O_RDONLY)}


def call(name: str, *arguments: Any) -> None:
    if libc[name](*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)) != 0:
        raise OSError(ctypes.get_errno(), name)


def perform(name: str, file: int, *rest: Any) -> None:
    path = f"/proc/self/fd/{file}"
    if name == "open":
        files[rest[0]] = os.open(rest[1], rest[2], 0o666, dir_fd=file)
    elif name == "pwritev":
        if os.pwritev(file, [data.read(rest[1])], rest[0], rest[2]) != rest[1]:
            raise OSError("the image is full")
    elif name == "linkat":
        call(name, file, b"", files[rest[0]], rest[1], AT_EMPTY_PATH)
    elif name == "renameat2":
        call(name, file, rest[0], files[rest[1]], rest[2], rest[3])
    elif name == "symlinkat":
        call(name, rest[1], file, rest[0])
    elif name == "sync_file_range":
        call(name, file, *rest, SYNC_FILE_RANGE_WRITE_AND_WAIT)
    elif name == "msync":
        length = min(rest[1], os.fstat(file).st_size - rest[0])
        with mmap.mmap(file, length, offset=rest[0]) as part:
            part.flush()
    elif name == "utime":
        os.utime(path, ns=(rest[0], rest[0]))
    elif name in ("chown", "chmod", "setxattr", "removexattr"):
        getattr(os, name)(path, *rest)
    else:
        call(name, file, *rest)


def act_as_neighbour() -> None:
    """Does what another program, or the file system's own timer, may do at any time."""
    if neighbour == "commit":
        fcntl.ioctl(files[0], BTRFS_IOC_WAIT_SYNC,
                    fcntl.ioctl(files[0], BTRFS_IOC_START_SYNC, bytes(8)))
    elif neighbour != "idle":
        directory = f"{mount}/disk" if neighbour == "beside" else f"{mount}/neighbour"
        os.fsync(os.open(f"{directory}/.unplug-neighbour", os.O_WRONLY | os.O_CREAT))
        os.fsync(os.open(directory, os.O_RDONLY))


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
for line in (here / "calls.txt").read_text().splitlines():
    its_name, descriptor, *words = line.split()
    perform(its_name, files[int(descriptor)],
            *(unquote_to_bytes(word[1:]) if word[0] == "=" else int(word) for word in words))
act_as_neighbour()
