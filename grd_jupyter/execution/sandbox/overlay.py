"""The exact mirror, on Linux: this process gets its own view of the mounts, with an overlay on each folder.

Every path stays the same, for native code and child processes too, and every change goes to the scratch folder. What
cannot take an overlay is read-only. It needs Linux 5.13, and root or user namespaces.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import re
import struct
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from grd_jupyter.instrument.call_sites import is_users

assert sys.platform == "linux"

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_SYS_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = 442, -100, 0x8000, 1
_SYS_FSCONFIG, _SYS_FSPICK, _FSCONFIG_CMD_RECONFIGURE = 431, 433, 7
_SECONDS_BETWEEN_LOOKS = 1

_KERNELS_OWN = (Path("/dev"), Path("/proc"), Path("/sys"), Path("/run"))
"""They hold devices and sockets, which do not work through an overlay."""
_ALWAYS_WRITABLE = (Path("/dev/shm"), Path("/proc"))
_LOCAL_DISKS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay")
"""Other mounts are left alone unless the code lies on them: merely looking at a lost network drive can hang."""


def enter(folder: Path, scratch: Path, writable: Sequence[Path]) -> bool:
    """Whether `folder` is now behind an overlay. The process must have only one thread."""
    try:
        _unshare()
        _mount(None, "/", None, _MS_REC | _MS_PRIVATE)  # from here on, no other process sees what we mount
        _set_read_only(Path("/"), True, recursive=True)
    except OSError:
        return False
    mounts = _mounts()
    # Once a folder is covered, only a descriptor leads to what is really there.
    real = {path: _descriptor(path) for path in (scratch, *writable) if path.is_dir()}
    _uncover(real[scratch], scratch)
    layers, covered = _descriptor(scratch), []
    for number, tree in enumerate(_trees(Path("/"), mounts, folder)):
        with contextlib.suppress(OSError):  # it stays read-only
            _cover(tree, Path(f"/proc/self/fd/{layers}/layers/{number}"))
            covered.append(tree)
    _look_again_after_waiting([tree for tree in covered if tree not in real])
    for path, descriptor in real.items():
        _uncover(descriptor, path)
        os.close(descriptor)
    os.close(layers)
    for path in _ALWAYS_WRITABLE:
        with contextlib.suppress(OSError):
            _set_read_only(path, False)
    return not folder.is_relative_to("/dev") and _takes_writes(folder)


def _call(name: str, *arguments: object) -> int:
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _look_again_after_waiting(trees: Sequence[Path]) -> None:
    """An overlay remembers that a file is missing, so code that waits for another program's file would never see it."""
    sleep, due = time.sleep, 0.0

    @functools.wraps(sleep)
    def sleep_and_look(seconds: float, /) -> None:
        nonlocal due
        sleep(seconds)
        if time.monotonic() >= due and is_users(sys._getframe(1).f_code.co_filename):
            due = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            for tree in trees:
                with contextlib.suppress(OSError):
                    _forget_lookups(tree)

    time.sleep = sleep_and_look  # type: ignore[assignment]


def _forget_lookups(tree: Path) -> None:
    """Linux empties a file system's cache of names when it is reconfigured, even if nothing is changed."""
    configuration = _call("syscall", _SYS_FSPICK, _AT_FDCWD, bytes(tree), 0)
    try:
        _call("syscall", _SYS_FSCONFIG, configuration, _FSCONFIG_CMD_RECONFIGURE, None, None, 0)
    finally:
        os.close(configuration)


def _unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    with contextlib.suppress(PermissionError):  # root needs no user namespace, in which it could read less
        _call("unshare", _CLONE_NEWNS)
        return
    _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _mount(source: str | None, target: str | Path, kind: str | None, flags: int, options: str | None = None) -> None:
    texts = [None if text is None else os.fsencode(text) for text in (source, target, kind, options)]
    _call("mount", *texts[:3], ctypes.c_ulong(flags), texts[3])


def _set_read_only(path: Path, read_only: bool, *, recursive: bool = False) -> None:
    to_set, to_clear = (_MOUNT_ATTR_RDONLY, 0) if read_only else (0, _MOUNT_ATTR_RDONLY)
    attributes = struct.pack("4Q", to_set, to_clear, 0, 0)
    flags = _AT_RECURSIVE if recursive else 0
    _call("syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, bytes(path), flags, attributes, ctypes.c_size_t(len(attributes)))


def _descriptor(path: Path) -> int:
    return os.open(path, os.O_PATH)


def _mounts() -> dict[Path, str]:
    """The type of file system at each mount point."""
    found = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, point, kind, *_ = line.split()
        point = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), point)  # a space is \040
        found[Path(os.fsdecode(point))] = kind.decode()
    return found


def _trees(top: Path, mounts: dict[Path, str], folder: Path) -> Iterator[Path]:
    """The largest folders with nothing mounted inside, since an overlay would hide that."""
    if top in _KERNELS_OWN:
        return
    if top in mounts and mounts[top] not in _LOCAL_DISKS and not folder.is_relative_to(top):
        return
    if not any(top in point.parents for point in mounts):
        yield top
        return
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(top)):
            if entry.is_dir(follow_symlinks=False):
                yield from _trees(Path(entry.path), mounts, folder)


def _cover(tree: Path, layer: Path) -> None:
    for part in ("upper", "work"):
        (layer / part).mkdir(parents=True)
    (layer / "upper").chmod(tree.stat().st_mode)
    lower = _descriptor(tree)  # its own name might hold a comma or a colon
    try:
        # Without `volatile`, the end of each run would wait for the whole disk to be flushed.
        options = f"lowerdir=/proc/self/fd/{lower},upperdir={layer}/upper,workdir={layer}/work,userxattr,volatile"
        _mount("overlay", tree, "overlay", 0, options)
    finally:
        os.close(lower)


def _uncover(descriptor: int, path: Path) -> None:
    """Put the real folder back at `path`, writable."""
    with contextlib.suppress(OSError):  # it is read-only in reality too
        _mount(f"/proc/self/fd/{descriptor}", path, None, _MS_BIND)
        _set_read_only(path, False)


def _takes_writes(folder: Path) -> bool:
    """It does not if a drive is mounted inside it, or if the way to it leads through another user's folder."""
    try:
        folder.mkdir(parents=True, exist_ok=True)  # git does not clone an empty folder
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
