"""Writing so that a crash, a power cut or a full disk loses nothing."""

import csv
import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..errors import InputError
from ..files import write_whole
from ..study.tables import inert

_SPARE_BYTES = 10_000_000


@contextmanager
def only_run_in(study: Path) -> Iterator[None]:
    """Hold the study's lock, which the operating system lets go of even after `kill -9`."""
    lock, is_new = filelock.FileLock(study / ".humanrt.lock"), not study.exists()
    try:
        study.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another run is going on in {study}. Let it finish, or stop it with Escape."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write to the study folder {study}: {error.strerror}.") from error
    try:
        yield
    finally:
        if is_new and {path.name for path in study.iterdir()} <= {Path(lock.lock_file).name}:
            shutil.rmtree(study, ignore_errors=True)
        lock.release()


def check_space(study: Path, needed: int) -> None:
    if (free := shutil.disk_usage(study).free) < needed + _SPARE_BYTES:
        raise InputError(
            f"The disk that holds {study} is full: it has {free / 1e6:,.1f} MB free, and this run "
            f"needs {(needed + _SPARE_BYTES) / 1e6:,.1f} MB. Free some, or choose another --out."
        )


def csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(
        cell if re.fullmatch(r"-[\d.]+", cell) else inert(cell) for cell in cells
    )
    return line.getvalue().encode()


class RowFile:
    """Appends whole rows. Each is with the operating system, and so safe from a crash, at once."""

    def __init__(self, path: Path, header: Iterable[str]) -> None:
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            write_whole(path, csv_line(header))
        self._path, self._file = path, path.open("ab", buffering=0)
        # Waiting for the disk itself can take several frames.
        self._syncer = ThreadPoolExecutor(1)
        self._synced: Future[None] = self._syncer.submit(os.fsync, self._file.fileno())

    def append(self, cells: Iterable[str]) -> None:
        line, size = csv_line(cells), self._file.seek(0, os.SEEK_END)
        try:
            rest = line
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise InputError(
                f"Could not write to {self._path}: {error.strerror}. Every earlier trial is saved. "
                "Put that right, then give the same command to go on with this trial, which was:\n"
                + line.decode().strip()
            ) from error
        earlier, self._synced = self._synced, self._syncer.submit(os.fsync, self._file.fileno())
        if earlier.done():
            earlier.result()

    def close(self) -> None:
        with self._file, self._syncer:
            self._synced.result()
