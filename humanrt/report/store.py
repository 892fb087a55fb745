"""The result folder: writing it without losing anything, and reading it back."""

import gzip
import json
import math
import re
import tempfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, some
from ..evidence import Evidence
from ..study.tables import inert as inert_text
from .result import Ceiling, Result

FORMAT = 2  # 1 lacked the tables that have a default in `Result`

_FIGURES = ("scores", "images", "predictions", "readouts", "category", "errors", "speed_accuracy")
_CEILINGS = ("ceiling", "error_ceiling")
_MANIFEST, _TABLES, _PAGE = "result.json", "tables.json.gz", "report.html"


def check_destination(folder: Path, overwrite: bool) -> set[Path]:
    """Refuse a folder that cannot take a result. Return the earlier result's files, if any."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write a result in {nearest}: {error.strerror}.") from error
    earlier = set()
    if (folder / _MANIFEST).exists():
        if not overwrite:
            raise InputError(
                f"{folder} already holds a result. Choose another folder, "
                "or replace it with --overwrite (overwrite=True)."
            )
        earlier = {folder / name for name in _read_manifest(folder)["files"]}
    tables = [field.name for field in fields(Result) if field.type is pd.DataFrame]
    ours = [_PAGE, _TABLES, *(f"{name}.csv" for name in (*tables, "exclusions", "failures"))]
    ours += [f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf")]
    present = {folder / name for name in ours if (folder / name).exists()}
    present |= set(folder.glob("evidence/[0-9]*-*.npz"))
    present |= {path for path in (folder / "figures", folder / "evidence") if path.is_file()}
    if foreign := sorted(present - earlier):
        raise InputError(
            f"Saving would replace {some(foreign)}, which no earlier result wrote. "
            "Choose another folder."
        )
    return present


def save_result(result: Result, folder: Path, overwrite: bool, show_images: bool | None) -> Path:
    earlier = check_destination(folder, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    # Everything is written aside first, so that a failure leaves the earlier result whole.
    with tempfile.TemporaryDirectory(prefix=".humanrt-", dir=folder) as temporary:
        draft = Path(temporary)
        files = _write(result, draft, show_images)
        for name in files:
            (folder / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(folder / name)
    for stale in earlier - {folder / name for name in files}:
        stale.unlink()
    return folder / _PAGE


def read_result(folder: Path) -> Result:
    manifest = _read_manifest(folder)
    try:
        stored = json.loads(gzip.decompress((folder / _TABLES).read_bytes()))
        models = manifest["models"].items()
        ceilings: dict[str, Any] = {
            name: Ceiling(*(math.nan if r is None else r for r in manifest[name].values()))
            for name in _CEILINGS
            if name in manifest
        }
        return Result(
            **{name: _unpack(table) for name, table in stored.items()},
            **{key: manifest[key] for key in ("exclusions", "failures", "settings", "study")},
            **ceilings,
            evidence={name: Evidence.load(folder / model["file"]) for name, model in models},
        )
    except (OSError, EOFError, zlib.error, KeyError, ValueError) as error:
        raise InputError(f"The result in {folder} is damaged or incomplete: {error}") from error


def _write(result: Result, draft: Path, show_images: bool | None) -> list[str]:
    """Write every file, and return their names with the manifest last."""
    from .figures import all_figures, style
    from .page import render_page

    lists = {
        "exclusions": pd.DataFrame(list(result.exclusions.items()), columns=["reason", "trials"]),
        "failures": pd.DataFrame(list(result.failures.items()), columns=["model", "reason"]),
    }
    for name, table in (result.tables | lists).items():
        if len(table.columns):
            _write_csv(table, draft / f"{name}.csv", result.simulated)
    # A spreadsheet may round or rewrite the CSV files, so load_result has a copy of its own.
    packed = json.dumps({name: _pack(table) for name, table in result.tables.items()})
    (draft / _TABLES).write_bytes(gzip.compress(packed.encode(), compresslevel=3, mtime=0))

    models = {}
    (draft / "evidence").mkdir()
    for number, (name, evidence) in enumerate(result.evidence.items(), start=1):
        file = f"evidence/{number:02}-{re.sub(r'[^A-Za-z0-9.-]+', '_', name)[:60]}.npz"
        evidence.save(draft / file)
        models[name] = evidence.info | {"file": file}

    pngs = {}
    (draft / "figures").mkdir()
    with style():
        for name, figure in all_figures(result):
            png = draft / "figures" / f"{name}.png"
            figure.savefig(png, dpi=200)
            figure.set_layout_engine("none")  # laid out already
            figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
            pngs[name] = png.read_bytes()
    (draft / _PAGE).write_text(render_page(result, pngs, show_images), encoding="utf-8")

    files = sorted(
        path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()
    )
    manifest = {
        "format": FORMAT,
        **{name: getattr(result, name)._asdict() for name in _CEILINGS},
        "settings": result.settings,
        "study": result.study,
        "models": models,
        "exclusions": result.exclusions,
        "failures": result.failures,
        "files": files,
    }
    strict = json.loads(json.dumps(manifest), parse_constant=lambda _: None)  # JSON has no NaN
    (draft / _MANIFEST).write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")
    return [*files, _MANIFEST]


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / _MANIFEST
    try:
        manifest = json.loads(path.read_text(encoding="utf-8"))
        found, _ = manifest["format"], manifest["files"]
    except FileNotFoundError as error:
        raise InputError(f"{folder} holds no result: it has no {_MANIFEST}.") from error
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or was not written by humanrt.") from error
    if found not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {found}, from a newer humanrt. Upgrade to open it.")
    return manifest


def _write_csv(table: pd.DataFrame, path: Path, simulated: bool) -> None:
    def inert(cell: Any) -> Any:
        return inert_text(cell) if isinstance(cell, str) else cell

    table = table.rename(columns=inert, index=inert if table.index.name else None)
    for column in table:
        if not pd.api.types.is_numeric_dtype(table[column]):
            table[column] = table[column].map(
                {text: inert(text) for text in table[column].unique()}
            )
    if simulated:
        table.insert(len(table.columns), "simulated", True, allow_duplicates=True)
    table.to_csv(path, index=bool(table.index.name))


def _pack(table: pd.DataFrame) -> dict[str, Any]:
    index = {"name": table.index.name, "data": table.index.tolist()} if table.index.name else None
    packed = {"index": index, "columns": {name: table[name].tolist() for name in table}}
    return packed | {"types": {} if len(table) else table.dtypes.astype(str).to_dict()}


def _unpack(packed: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame(packed["columns"], packed["index"] and pd.Index(**packed["index"]))
    return table.astype(packed.get("types", {}))
