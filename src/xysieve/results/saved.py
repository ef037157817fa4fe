"""The saved form of a run: run.json, whose checksums tie it and the other files into one whole."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import msgspec

from xysieve.core.errors import InputError
from xysieve.results.version_1 import upgraded

FORMAT_VERSION = 2
RECORD = "run.json"
WORK = ".xysieve-"  # begins the name of whatever is still being written

Files = Mapping[str, Iterable[bytes]]  # by path within the folder, to be read in order


def plain(record: Any) -> Any:
    """Any dataclass as JSON's types. ``msgspec.convert`` brings it back, and checks it."""
    return msgspec.to_builtins(record, enc_hook=lambda number: number.tolist())


def with_record(files: Files, content: dict[str, Any]) -> Files:
    """The files, followed by a run.json that holds the content and their checksums."""
    sums = {name: sha256() for name in files}

    def summed(name: str) -> Iterator[bytes]:
        for chunk in files[name]:
            sums[name].update(chunk)
            yield chunk

    def record() -> Iterator[bytes]:
        listed = {name: sums[name].hexdigest() for name in files}
        whole = {"format_version": FORMAT_VERSION, **content, "files": listed}
        whole["checksum"] = _checksum(whole)
        lines = (
            f'  "{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}'
            for key, value in whole.items()
        )
        yield ("{\n" + ",\n".join(lines) + "\n}\n").encode()

    return {name: summed(name) for name in files} | {RECORD: record()}


def _checksum(content: dict[str, Any]) -> str:
    """Of the content, however it is indented."""
    return sha256(json.dumps(content).encode()).hexdigest()


@dataclass(frozen=True)
class SavedRun:
    """A run on disk, in the terms of the current format."""

    folder: Path
    content: dict[str, Any]  # of run.json
    made: dict[str, bytes] = field(default_factory=dict)  # the files that its own format lacked

    def read(self, name: str) -> bytes:
        """A file, if it is the one that this run wrote."""
        if name in self.made:
            return self.made[name]
        data = (self.folder / name).read_bytes()
        if self.content["files"][name] != sha256(data).hexdigest():
            raise InputError(
                f"{self.folder / name} is damaged, was edited, or is from another run than the "
                f"{RECORD} beside it"
            )
        return data

    def is_intact(self, name: str) -> bool:
        """Whether a file lies within the folder, and is as this run wrote it."""
        path = (self.folder / name).resolve()
        if not (path.is_file() and path.is_relative_to(self.folder.resolve())):
            return False
        with path.open("rb") as file:
            return bool(file_digest(file, "sha256").hexdigest() == self.content["files"][name])


@contextmanager
def opened_run(folder: Path) -> Iterator[SavedRun]:
    """The run in a folder. A fault met while it is used is blamed on the folder."""
    path = folder / RECORD
    if not path.exists() and any(folder.glob(f"{WORK}*/entering")):
        raise InputError(f"{folder} holds no whole run: one is being saved, or was killed in that")
    try:
        yield _open(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{path} or a table beside it is damaged: {cause}") from error


def _open(path: Path) -> SavedRun:
    content = json.loads(path.read_bytes())
    if (version := content["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than this xysieve reads "
            f"({FORMAT_VERSION}): upgrade xysieve"
        )
    if version == 1:
        return SavedRun(path.parent, *upgraded(path.parent, content))
    if content.pop("checksum") != _checksum(content):
        raise InputError(f"{path} is damaged or was edited: it does not match its checksum")
    return SavedRun(path.parent, content)
