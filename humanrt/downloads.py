"""Public files: fetched once, checksummed, and taken from HUMANRT_MIRROR when that is set."""

import gzip
import logging
import os
import shutil
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pooch
import requests

from .errors import InputError
from .progress import progress_bar

_TIMEOUT_S = 30


def cache_folder() -> Path:
    return Path(os.environ.get("HUMANRT_CACHE") or pooch.os_cache("humanrt")).expanduser()


def fetch(
    name: str, checksums: Mapping[str, str], otherwise: str, *, gzipped: bool = False
) -> Path:
    """Return a folder that holds every file as `<host>/<path>`, downloading those it lacks.

    Parameters
    ----------
    name : what the files are, for messages.
    checksums : `<host>/<path>` to SHA-256.
    otherwise : a sentence on what to do if they cannot be had.
    gzipped : each is published with .gz added. It is unpacked before it is checked and kept.
    """
    root = cache_folder() / "downloads"
    missing = [
        file
        for file, checksum in checksums.items()
        if not (root / file).is_file() or pooch.file_hash(root / file) != checksum
    ]
    if not missing:
        return root
    try:
        for file in missing:
            (root / file).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache in {root} ({error.strerror}). "
            "Set HUMANRT_CACHE to a folder that you can write to."
        ) from error
    pooch.get_logger().setLevel(logging.WARNING)  # it would log a line per file

    def download(file: str) -> None:
        _download(
            file + ".gz" * gzipped,
            checksums[file],
            root / file,
            f"Could not get {name}.",
            otherwise,
        )

    with progress_bar(f"Downloading {name}", len(missing)) as advance:
        download(missing[0])  # alone, so that a missing network shows after one attempt
        advance(1)
        with ThreadPoolExecutor(8) as pool:
            for _ in pool.map(download, missing[1:]):
                advance(1)
    return root


def _download(file: str, checksum: str, target: Path, failure: str, otherwise: str) -> None:
    mirror = os.environ.get("HUMANRT_MIRROR", "")
    if mirror and not mirror.startswith(("http://", "https://")):
        source = str(Path(mirror.removeprefix("file://")).expanduser() / file)
        transfer = lambda source, to, _: shutil.copyfile(source, to)  # noqa: E731
    else:
        source = f"{mirror.rstrip('/')}/{file}" if mirror else f"https://{file}"
        transfer = pooch.HTTPDownloader(timeout=_TIMEOUT_S, chunk_size=1 << 16)

    def download(source: str, to: str, _: object) -> None:
        transfer(source, to, None)
        if file.endswith(f"{target.name}.gz"):
            with suppress(gzip.BadGzipFile, EOFError, zlib.error):  # the checksum then fails
                Path(to).write_bytes(gzip.decompress(Path(to).read_bytes()))

    try:
        pooch.retrieve(source, checksum, target.name, target.parent, downloader=download)
    except OSError as error:
        if mirror:
            advice = f"Check that HUMANRT_MIRROR ({mirror}) holds the file as <host>/<path>."
        else:
            advice = (
                "HUMANRT_MIRROR is not set: on a computer without internet, "
                "set it to a folder or address that holds copies of the public files."
            )
        raise InputError(f"{failure} {source} {_cause(error)}. {advice} {otherwise}") from error
    except ValueError as error:
        raise InputError(
            f"{failure} {source} does not match its checksum: it was cut short, or has changed. "
            "It was not kept. Try again, or replace it if it is in your HUMANRT_MIRROR."
        ) from error


def _cause(error: OSError) -> str:
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "was cut short, and was not kept; try again"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"answered with HTTP {error.response.status_code}"
    if isinstance(error, requests.RequestException):
        return "could not be reached: there seems to be no network connection to it"
    return f"could not be copied: {error.strerror}"
