"""A folder of tables and figures: written aside first, and never over a file that is not ours."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, some

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Destination:
    """A kind of folder.

    Attributes
    ----------
    manifest : the JSON file that gives the folder's format, and lists what was written.
    patterns : every other file that may be written.
    """

    manifest: str
    format: int
    patterns: list[str]

    def check(self, folder: Path, overwrite: bool) -> set[Path]:
        """Refuse a folder that cannot take a result. Return the earlier result's files, if any."""
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise InputError(f"Cannot write a result in {nearest}: {error.strerror}.") from error
        earlier = set()
        if (folder / self.manifest).exists():
            if not overwrite:
                raise InputError(
                    f"{folder} already holds a result. Choose another folder, "
                    "or replace it with --overwrite (overwrite=True)."
                )
            earlier = {folder / name for name in self.read(folder)["files"]}
        present = {path for pattern in self.patterns for path in folder.glob(pattern)}
        parents = {(folder / pattern).parent for pattern in self.patterns}
        present |= {path for path in parents if path.is_file()}
        if foreign := sorted(present - earlier):
            raise InputError(
                f"Saving would replace {some(foreign)}, which no earlier result wrote. "
                "Choose another folder."
            )
        return present

    @contextmanager
    def drafting(self, folder: Path, overwrite: bool) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Yield a folder and a manifest to fill. A failure leaves the earlier result whole."""
        earlier = self.check(folder, overwrite)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".humanrt-", dir=folder) as temporary:
            draft = Path(temporary)
            manifest: dict[str, Any] = {"format": self.format}
            yield draft, manifest
            paths = (path for path in draft.rglob("*") if path.is_file())
            files = sorted(path.relative_to(draft).as_posix() for path in paths)
            # JSON has no NaN.
            strict = json.loads(
                json.dumps(manifest | {"files": files}), parse_constant=lambda _: None
            )
            (draft / self.manifest).write_text(
                json.dumps(strict, indent=2) + "\n", encoding="utf-8"
            )
            for name in (*files, self.manifest):
                (folder / name).parent.mkdir(exist_ok=True)
                (draft / name).replace(folder / name)
        for stale in earlier - {folder / name for name in files}:
            stale.unlink()

    def read(self, folder: Path) -> dict[str, Any]:
        path = folder / self.manifest
        try:
            manifest = json.loads(path.read_text(encoding="utf-8"))
            found, _ = manifest["format"], manifest["files"]
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(
                f"{folder} holds no result: give a folder with a {self.manifest}."
            ) from error
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged, or was not written by humanrt.") from error
        if found not in range(1, self.format + 1):
            raise InputError(
                f"{path} has format {found}, from a newer humanrt. Upgrade to open it."
            )
        return manifest


def file_name(number: int, label: str) -> str:
    return f"{number:02}-{re.sub(r'[^A-Za-z0-9.-]+', '_', label)[:60]}"


def save_figure(figure: "Figure", folder: Path, name: str) -> Path:
    """Write it under figures/, as PNG and PDF. Return the PNG."""
    png = folder / "figures" / f"{name}.png"
    png.parent.mkdir(exist_ok=True)
    figure.savefig(png, dpi=200)
    figure.set_layout_engine("none")  # laid out already
    figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return png
