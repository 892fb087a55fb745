"""Joining images by name, never by position."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from ..errors import InputError, closest, count, some


def match_names(
    given: Iterable[str], known: Iterable[str], source: str, home: str
) -> dict[str, str]:
    """Map each given name to the known name that it means, or say which have none.

    Parameters
    ----------
    source, home : where the given and the known names come from, for messages.
    """
    given, known = list(dict.fromkeys(given)), list(known)
    matches = find_names(given, known, source)
    if unknown := [name for name in given if name not in matches]:
        raise InputError(
            f"{source} names {count(len(unknown), 'image')} that {home} lacks: {some(unknown)}."
            + closest(unknown[0], known, most=1)
        )
    return matches


def find_names(given: Iterable[str], known: Iterable[str], source: str) -> dict[str, str]:
    """Map the given names that mean a known one.

    A name is a path under images/. A bare file name matches only where it is unique.
    """
    by_path = {_plain(name): name for name in known}
    by_file = defaultdict(list)
    for path, name in by_path.items():
        by_file[path.rpartition("/")[2]].append(name)

    matches = {}
    for name in given:
        path = _plain(name)
        if path not in by_path:
            path = path.removeprefix("images/")
        found = [by_path[path]] if path in by_path else by_file.get(path, [])
        if len(found) > 1:
            raise InputError(
                f"{source} names {name}, which could be any of {some(found)}. Give its whole path."
            )
        if found:
            matches[name] = found[0]
    return matches


def _plain(name: str) -> str:
    # macOS and Windows spell accents and folders differently.
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
