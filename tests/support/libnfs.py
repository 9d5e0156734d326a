"""An NFSv3 client with no cache, made of libnfs 4 or 5 through ctypes."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_uint64, c_void_p
from functools import cache
from typing import NamedTuple

from support.proxy import LOOPBACK

TIMEOUT_MILLISECONDS = 30_000


class Stat(NamedTuple):
    """The fields of `struct nfs_stat_64`."""

    dev: int
    ino: int
    mode: int
    nlink: int
    uid: int
    gid: int
    rdev: int
    size: int
    blksize: int
    blocks: int
    atime: int
    mtime: int
    ctime: int
    atime_nsec: int
    mtime_nsec: int
    ctime_nsec: int
    used: int


class _Entry(ctypes.Structure):
    """The start of `struct nfsdirent`."""

    _fields_ = (("next", c_void_p), ("name", c_char_p))


@cache
def library() -> ctypes.CDLL | None:
    # libnfs 6 is libnfs.so.16, which orders the arguments of reads and writes differently.
    for name in ("libnfs.so.14", "libnfs.so.13"):
        try:
            loaded = ctypes.CDLL(name)
        except OSError:
            continue
        loaded.nfs_init_context.restype = loaded.nfs_parse_url_dir.restype = c_void_p
        loaded.nfs_get_error.restype = c_char_p
        loaded.nfs_readdir.restype = POINTER(_Entry)
        return loaded
    return None


class Client:
    """Mounts `export` through `mount_port`, and sends NFS calls to `port`. It raises OSError."""

    def __init__(self, export: str, port: int, mount_port: int) -> None:
        loaded = library()
        assert loaded, "libnfs is not installed"
        self._library = loaded
        self._context = c_void_p(loaded.nfs_init_context())
        # Only a URL can set the ports. Without reconnection, a dropped connection is an error.
        options = f"nfsport={port}&mountport={mount_port}&version=3"
        options += "&dircache=0&autoreconnect=0&auto-traverse-mounts=0"
        url = loaded.nfs_parse_url_dir(self._context, f"nfs://{LOOPBACK}/x?{options}".encode())
        assert url, loaded.nfs_get_error(self._context)
        loaded.nfs_destroy_url(c_void_p(url))
        loaded.nfs_set_timeout(self._context, TIMEOUT_MILLISECONDS)
        self.call("mount", LOOPBACK, export)

    def close(self) -> None:
        self._library.nfs_destroy_context(self._context)

    def call(self, name: str, *arguments: object) -> int:
        """Calls `nfs_NAME`, as in `call("rename", "/a", "/b")`."""
        encoded = [one.encode() if isinstance(one, str) else one for one in arguments]
        result: int = self._library[f"nfs_{name}"](self._context, *encoded)
        if result < 0:
            message = self._library.nfs_get_error(self._context) or b""
            raise OSError(-result, f"{name}: {message.decode(errors='replace')}")
        return result

    def become(self, uid: int, gid: int) -> None:
        """Sends later calls with this credential, also those on files that are already open."""
        self._library.nfs_set_uid(self._context, uid)
        self._library.nfs_set_gid(self._context, gid)

    @contextmanager
    def open(self, path: str, flags: int = os.O_RDONLY, mode: int = 0o644) -> Iterator["File"]:
        """Opens or creates a file. Every write to it is synchronous."""
        handle = c_void_p()
        if flags & os.O_CREAT:
            self.call("create", path, flags | os.O_SYNC, mode, byref(handle))
        else:
            self.call("open", path, flags | os.O_SYNC, byref(handle))
        try:
            yield File(self, handle)
        finally:
            self.call("close", handle)

    def create(self, path: str, data: bytes = b"", mode: int = 0o644) -> None:
        with self.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode) as file:
            if data:
                file.write(0, data)

    def read(self, path: str, offset: int = 0, count: int = 1 << 20) -> bytes:
        with self.open(path) as file:
            return file.read(offset, count)

    def write(self, path: str, offset: int, data: bytes) -> None:
        with self.open(path, os.O_WRONLY) as file:
            file.write(offset, data)

    def truncate(self, path: str, size: int) -> None:
        self.call("truncate", path, c_uint64(size))

    def stat(self, path: str) -> Stat:
        fields = (c_uint64 * len(Stat._fields))()
        self.call("stat64", path, fields)
        return Stat(*fields)

    def names(self, path: str) -> list[str]:
        """Returns the sorted names in a directory, without `.` and `..`."""
        directory, found = c_void_p(), set()
        self.call("opendir", path, byref(directory))
        while entry := self._library.nfs_readdir(self._context, directory):
            found.add(entry.contents.name.decode())
        self._library.nfs_closedir(self._context, directory)
        return sorted(found - {".", ".."})


class File:
    def __init__(self, client: Client, handle: c_void_p) -> None:
        self._client = client
        self._handle = handle

    def read(self, offset: int, count: int) -> bytes:
        buffer = ctypes.create_string_buffer(count)
        size = self._client.call("pread", self._handle, c_uint64(offset), c_uint64(count), buffer)
        return buffer.raw[:size]

    def write(self, offset: int, data: bytes) -> None:
        size = self._client.call("pwrite", self._handle, *map(c_uint64, (offset, len(data))), data)
        if size != len(data):
            raise OSError(f"wrote {size} of {len(data)} bytes")
