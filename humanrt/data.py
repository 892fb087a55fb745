"""`load_study`: what `data=` can name."""

import os
from collections.abc import Callable
from pathlib import Path

from .errors import InputError, closest
from .study import Study, read_study_folder
from .study.delorme import load_delorme2004

Data = str | os.PathLike[str] | Study


def _demo(device: str, cache: bool) -> Study:
    from .simulate import DEMO_MODELS, simulate

    return simulate(DEMO_MODELS[0], "starter", device=device, cache=cache)


_NAMED: dict[str, Callable[[str, bool], Study]] = {
    "delorme2004": lambda _device, _cache: load_delorme2004(),
    "demo": _demo,
}


def load_study(name_or_folder: Data, *, device: str = "auto", cache: bool = True) -> Study:
    """Return `"delorme2004"` (public human data), `"demo"` (simulated), or a study folder.

    `device` and `cache` are as for `compare`. They apply to the network that the demo's
    participants are simulated from.
    """
    if isinstance(name_or_folder, Study):
        return name_or_folder
    if not isinstance(name_or_folder, str | os.PathLike):
        raise InputError(
            f"data must be a name, a folder or a Study, not {type(name_or_folder).__name__}. "
            "For a table of trials, give humanrt.Study(trials)."
        )
    name, folder = os.fspath(name_or_folder), Path(name_or_folder).expanduser()
    if name_or_folder in _NAMED:
        if (folder / "stimuli.csv").exists():
            raise InputError(
                f"{name} is both one of humanrt's data sets and a study folder here. "
                f"Write ./{name} for the folder, or rename it to get the data set."
            )
        return _NAMED[name](device, cache)
    if not folder.is_dir():
        raise InputError(
            f"{name} is not a study folder, nor one of the data sets "
            f"({', '.join(_NAMED)}).{closest(name, _NAMED)}"
        )
    return read_study_folder(folder)
