"""A folder of results: replaced as a whole, and never at the cost of anyone else's file."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from xysieve.core.errors import InputError
from xysieve.results.tsv import tsv_chunks

FORMAT_VERSION = 1
_GENERATOR = b'<meta name="generator" content="xysieve'

Files = Mapping[str, Iterable[bytes]]  # by path within the folder

_OF_A_RUN = (
    "predictors.tsv",
    "responses.tsv",
    "coefficients.tsv",
    "correlations.tsv",
    "report.html",
    "run.json",
)


def _results_in(folder: Path, groups: bool = True) -> set[Path]:
    """The files of the run in a folder, as its run.json lists them. Any other is the user's."""
    try:
        with opened_run(folder) as stored:
            parts = [Path(name).name for name in stored.get("groups", {}).values() if name != ".."]
            listed = {
                f"{Path(name).name}.tsv": x["columns"]
                for name, x in stored.get("tables", {}).items()
            }
    except InputError:
        return set()
    found = {folder / name for name in listed if _has_columns(folder / name, listed[name])}
    found |= {folder / "run.json", *[folder / "summary.tsv"] * bool(parts)}
    if (report := folder / "report.html").is_file() and _GENERATOR in report.read_bytes()[:1024]:
        found.add(report)
    inner = (_results_in(folder / part, groups=False) for part in parts if groups)
    return {path for path in found if path.is_file()}.union(*inner)


def _has_columns(path: Path, columns: list[list[str]]) -> bool:
    """Whether a table still has the header that it was written with."""
    if not path.is_file():
        return False
    header = next(tsv_chunks(pd.DataFrame(columns=[name for name, _ in columns])))
    with path.open("rb") as file:
        return file.read(len(header)) == header


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {target}: {error.strerror or error}") from error


def check_writable(folder: Path, names: Iterable[str] = _OF_A_RUN) -> None:
    """Refuse, before the work is done, a folder in which results cannot be put."""
    with _writing(folder):
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"cannot write to {folder}: {existing} is a file, not a folder")
        if not os.access(existing, os.W_OK):
            raise InputError(f"cannot write to {folder}: permission denied")
        ours = _results_in(folder)
        for path in (folder / name for name in names):
            if path.exists() and path not in ours:
                raise InputError(
                    f"{path} was not written by xysieve for a run here, and would be overwritten: "
                    "move it, or choose another folder"
                )


def publish(folder: Path, files: Files) -> None:
    """Write everything beside the old results, then swap. A failure puts the old ones back."""
    check_writable(folder, files)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        stale = [*_results_in(folder) - {*map(folder.joinpath, files)}]
        with TemporaryDirectory(prefix=".xysieve-", dir=folder) as temporary:
            staged = {folder / name: Path(temporary, str(k)) for k, name in enumerate(files)}
            for path, chunks in zip(staged.values(), files.values(), strict=True):
                _write(path, chunks)
            record = folder / "run.json"
            if record.exists() and record.read_bytes() == staged[record].read_bytes():
                stale = []  # the same analysis again, so its report still holds
            _swap(staged, stale, Path(temporary))
        for emptied in {path.parent for path in stale} - {folder}:
            with suppress(OSError):
                emptied.rmdir()


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def _swap(staged: dict[Path, Path], stale: list[Path], temporary: Path) -> None:
    earlier = [path for path in (*staged, *stale) if path.exists()]
    copies = {path: shutil.copy2(path, temporary / f"old{k}") for k, path in enumerate(earlier)}
    try:
        for target, path in staged.items():
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
        for path in stale:
            path.unlink()
    except BaseException:
        for target in (*staged, *stale):
            with suppress(OSError):
                if target in copies:
                    Path(copies[target]).replace(target)
                else:
                    target.unlink()
        raise


def replace_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write one file whole, or not at all."""
    with _writing(path):
        if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
            with path.open("wb") as file:
                file.writelines(chunks)
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".xysieve-", dir=path.parent) as temporary:
            _write(Path(temporary, "new"), chunks)
            Path(temporary, "new").replace(path)


def run_json(content: dict[str, Any]) -> list[bytes]:
    """One line for each top-level key, which keeps large models compact."""
    content = {"format_version": FORMAT_VERSION, **content}
    lines = (
        f'  "{key}": {json.dumps(content[key], ensure_ascii=False, allow_nan=False)}'
        for key in content
    )
    return [("{\n" + ",\n".join(lines) + "\n}\n").encode()]


@contextmanager
def opened_run(folder: Path) -> Iterator[dict[str, Any]]:
    """The content of run.json. A fault met while it is used is blamed on the folder."""
    path = folder / "run.json"
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {stored['format_version']}, which is newer than this "
                f"xysieve reads ({FORMAT_VERSION}): upgrade xysieve"
            )
        yield stored
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} or a table beside it is damaged ({error!r})") from error
