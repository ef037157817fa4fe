"""Where the files go: written aside, moved in when the job is done, and never over another's.

Runs for different responses may share a folder, even at the same time.
"""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import file_digest, sha256
from itertools import count
from pathlib import Path
from secrets import token_hex
from unicodedata import normalize

import msgspec

from xysieve.core.errors import InputError
from xysieve.io.stores import as_indices
from xysieve.results.folder import check_writable, locked, writing
from xysieve.results.summary_stats.tables import Tables, new_md5
from xysieve.study import Study

_WORK = ".xysieve_summary-"
_DEVICES = re.compile(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")  # no files, on Windows
_MOST_BYTES = 150


def file_names(responses: Sequence[str]) -> list[str]:
    """Names that any file system takes, and tells apart. Those that need no change come first."""
    stems = [_DEVICES.sub(r"\1_", re.sub(r"[^\w.-]|^[.-]|^$", "_", name)) for name in responses]
    stems = [stem.encode()[:_MOST_BYTES].decode(errors="ignore") for stem in stems]
    names, taken, suffixes = [""] * len(stems), set[str](), dict[str, Iterator[int]]()
    for j in sorted(range(len(stems)), key=lambda j: stems[j] != responses[j]):
        name = stems[j]
        while (key := normalize("NFKD", name).casefold()) in taken:
            name = f"{stems[j]}_{next(suffixes.setdefault(stems[j], count(2)))}"
        taken.add(key)
        names[j] = f"{name}.tsv"
    return names


def metadata_path(table: Path) -> Path:
    return table.with_name(f"{table.name}-meta.yaml")


class SummaryFolder:
    """The summary statistics of a job that is under way."""

    def __init__(self, path: Path, work: Path, inputs: Sequence[Path]) -> None:
        self.path, self._work, self._inputs = path, work, inputs
        self._studies: list[Tables] = []
        self._checked: dict[Path, tuple[int, int]] = {}  # earlier tables, by size and time

    def tables_of(self, study: Study) -> Tables:
        """Begin the files of a study, or of one group. Anything in their way is refused now."""
        # Named among all columns of Y's table, so that no choice of responses changes a name.
        every = file_names([*map(str, study.responses.table.names)])
        names = [every[j] for j in as_indices(study.responses.positions)]
        for name, response in zip(names, study.response_names, strict=True):
            self._require_free(self.path / name, str(response))
        self._studies.append(Tables(study, [self._work / name for name in names]))
        return self._studies[-1]

    def publish(self) -> None:
        """A table enters after its metadata, so a kill leaves none that is wrongly described."""
        responses = {}
        for tables in self._studies:
            for j, table in enumerate(tables.tables):
                table.flush()
                text = msgspec.yaml.encode(tables.metadata(j))
                metadata_path(table.path).write_bytes(_signature(text) + b"\n" + text)
                responses[table.path.name] = str(tables.study.response_names[j])
        with locked(self.path):
            for name, response in responses.items():
                self._require_free(self.path / name, response)
            for name in responses:
                (self.path / name).unlink(missing_ok=True)
                metadata_path(self._work / name).replace(metadata_path(self.path / name))
                (self._work / name).replace(self.path / name)

    def _require_free(self, table: Path, response: str) -> None:
        """Only this response's own files are replaced, and only while they are unchanged."""
        found = [*filter(os.path.lexists, (table, metadata_path(table)))]
        for path in filter(Path.exists, found):
            if any(map(path.samefile, self._inputs)):
                raise InputError(
                    f"summary_stats would overwrite an input, {path}: choose another folder"
                )
        if found and (other := self._not_ours(table, response)):
            raise InputError(
                f"{other} was not written by xysieve for the response {response!r}, or has changed "
                "since, and would be overwritten: move it, or choose another folder"
            )

    def _not_ours(self, table: Path, response: str) -> Path | None:
        if not (path := metadata_path(table)).is_file():
            return path if os.path.lexists(path) else table
        signature, _, text = path.read_bytes().partition(b"\n")
        if signature != _signature(text):
            return path
        if (metadata := msgspec.yaml.decode(text))["trait_description"] != [response]:
            return path
        if not table.is_file():
            return table if os.path.lexists(table) else None
        if self._checked.get(table) != (stamp := (table.stat().st_size, table.stat().st_mtime_ns)):
            with table.open("rb") as file:
                if file_digest(file, new_md5).hexdigest() != metadata["data_file_md5sum"]:
                    return table
            self._checked[table] = stamp
        return None


def _signature(metadata: bytes) -> bytes:
    """A comment that tells whether the lines below it were edited."""
    return b"# xysieve " + sha256(metadata).hexdigest()[:16].encode()


@contextmanager
def summary_folder(path: Path, inputs: Sequence[Path]) -> Iterator[SummaryFolder]:
    """The files appear when the block ends, unless it ends in an error."""
    check_writable(path, ())
    work = path / f"{_WORK}{token_hex(4)}"
    with ExitStack() as stack:
        if not path.exists():
            stack.callback(_remove_if_empty, path)
        stack.callback(shutil.rmtree, work, ignore_errors=True)
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            with locked(path):
                _clear_killed_runs(path)
                work.mkdir()
                stack.enter_context(locked(work))
        yield (folder := SummaryFolder(path, work, inputs))
        with writing(path):
            folder.publish()


def _clear_killed_runs(path: Path) -> None:
    """A run that is alive holds the lock of its work folder."""
    for work in path.glob(f"{_WORK}*"):
        with locked(work, wait=False) as held:
            if held:
                shutil.rmtree(work, ignore_errors=True)


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()
