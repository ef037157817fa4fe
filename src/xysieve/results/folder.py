"""A folder of results: replaced as a whole, and never at the cost of anyone else's file."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xysieve.core.errors import InputError

FORMAT_VERSION = 1

Files = Mapping[str, Iterable[bytes]]  # by path within the folder

# How each file that xysieve writes begins. Any other file of that name belongs to the user.
_OPENINGS = {
    "predictors.tsv": rb"predictor\trank\tscore\t",
    "responses.tsv": rb"response\trole\tp_value\t",
    "coefficients.tsv": rb"response\tpredictor\testimate\t",
    "correlations.tsv": rb"predictor\t",
    "summary.tsv": rb"group\tpredictors\tresponses\t",
    "report.html": rb'(?s).*<meta name="generator" content="xysieve',
    "run.json": rb'\{\s*"format_version"',
}
_OF_A_RUN = tuple(name for name in _OPENINGS if name != "summary.tsv")


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        opens_so = re.match(_OPENINGS[path.name], file.read(1024)) is not None
    # Its header is the users' own names, so this one is known by the company that it keeps.
    companions = map(path.with_name, ["predictors.tsv", "run.json"])
    return opens_so and (path.name != "correlations.tsv" or any(map(_is_ours, companions)))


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
        for path in (folder / name for name in names):
            if path.exists() and not _is_ours(path):
                raise InputError(
                    f"{path} was not written by xysieve and would be overwritten: "
                    "move it, or choose another folder"
                )


def publish(folder: Path, files: Files) -> None:
    """Write everything beside the old results, then swap. A failure puts the old ones back."""
    check_writable(folder, files)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        stale = [path for path in _earlier_files(folder) if path not in map(folder.joinpath, files)]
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


def _earlier_files(folder: Path) -> list[Path]:
    """What an earlier run left here, in the folders of its groups too."""
    groups = []
    with suppress(OSError, ValueError, AttributeError):
        groups = json.loads((folder / "run.json").read_bytes()).get("groups", {}).values()
    folders = [folder, *(folder / Path(name).name for name in groups if name != "..")]
    return [place / name for place in folders for name in _OPENINGS if _is_ours(place / name)]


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
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} or a table beside it is damaged ({error!r})") from error
