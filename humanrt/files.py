"""Writing so that neither a crash, a power cut nor a second process leaves a file half done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from uuid import uuid4

import filelock

from .errors import InputError

LOCK = ".humanrt.lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends well."""
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def reaches_outside(name: str) -> bool:
    """Whether this path, joined to a folder, could name something outside it on any system."""
    path = PureWindowsPath(name)
    return bool(path.anchor) or ".." in path.parts


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def locked(folder: Path, busy: str, name: str = LOCK) -> Iterator[None]:
    """Make the folder and hold its lock, which the system lets go of even after `kill -9`."""
    lock = filelock.FileLock(folder / name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(busy) from error
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
