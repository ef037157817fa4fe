"""A folder of results: replaced as a whole, and never at the cost of anyone else's file.

A run is written to a work folder. The earlier run then leaves, run.json first, and the new one
enters, run.json last. So a folder that has a run.json is whole, and one that lacks it can be put
back as it was, after an error or by the next run after a kill.
"""

import glob
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from xysieve.core.errors import InputError
from xysieve.results.saved import RECORD, WORK, Files, opened_run

REPORT = "report.html"
_GENERATOR = b'<meta name="generator" content="xysieve'


def check_writable(folder: Path, names: Iterable[str]) -> None:
    """Refuse, before the work is done, a folder in which these files cannot be put."""
    with writing(folder):
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"cannot write to {folder}: {existing} is a file, not a folder")
        if not os.access(existing, os.W_OK):
            raise InputError(f"cannot write to {folder}: permission denied")
        if existing == folder:
            with _taking_over(folder):
                _earlier_results(folder, names)


def results_in(folder: Path) -> list[str]:
    """The files of the run in a folder that are still as it wrote them, run.json first."""
    try:
        with opened_run(folder) as run:
            names = [RECORD, *filter(run.is_intact, run.content["files"])]
    except InputError:
        return []
    report = folder / REPORT
    return [*names, REPORT] if report.is_file() and _GENERATOR in report.read_bytes() else names


def _earlier_results(folder: Path, wanted: Iterable[str]) -> list[str]:
    """What a new run replaces. Any other file is the user's, and must not be in the way."""
    earlier = results_in(folder)
    for name in wanted:
        if name not in earlier and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} was not written by xysieve for a run here, or has changed "
                "since, and would be overwritten: move it, or choose another folder"
            )
    return earlier


def publish(folder: Path, files: Files, report: str | None) -> None:
    """Put a run's files in the place of the earlier run's."""
    files = {**files, REPORT: [report.encode()]} if report else files
    check_writable(folder, ())
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _taking_over(folder):
            work = folder / f"{WORK}{token_hex(4)}"
            for name, chunks in files.items():
                _write(work / "new" / name, chunks)
            leaving = _earlier_results(folder, files)
            if REPORT in leaving and not report and _same_record(folder, work / "new"):
                leaving.remove(REPORT)  # the same analysis again, so its report still holds
            entering = {name: (work / "new" / name).stat().st_mtime_ns for name in files}
            _write(work / "entering", [json.dumps(entering).encode()])
            _move(leaving, folder, work / "old")
            _move(_record_last(entering), work / "new", folder)


@contextmanager
def _taking_over(folder: Path) -> Iterator[None]:
    """Wait for any other writer, and leave no work unfinished, neither a killed run's nor ours."""
    with locked(folder):
        _clear_work(folder)
        try:
            yield
        finally:
            _clear_work(folder)


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Keep other writers out, and say whether that could be done."""
    with ExitStack() as stack:
        held = False
        with suppress(ImportError, OSError):  # Windows and some network drives have no such lock
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        yield held


def _clear_work(folder: Path) -> None:
    for work in filter(Path.is_dir, folder.glob(f"{WORK}*")):
        if not (folder / RECORD).exists():
            _undo(folder, work)
        shutil.rmtree(work, ignore_errors=True)


def _undo(folder: Path, work: Path) -> None:
    """Take back the files that have entered, and return those that left. Safe to repeat."""
    try:
        entering = json.loads((work / "entering").read_bytes())
    except (FileNotFoundError, ValueError):  # nothing was moved yet
        return
    moved = (x for x in entering if (folder / x).exists() and not (work / "new" / x).exists())
    unchanged = [name for name in moved if (folder / name).stat().st_mtime_ns == entering[name]]
    _move(unchanged, folder, work / "new")
    left = (str(x.relative_to(work / "old")) for x in work.glob("old/**/*") if x.is_file())
    _move([x for x in _record_last(left) if not (folder / x).exists()], work / "old", folder)


def _record_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=RECORD.__eq__)


def _same_record(one: Path, other: Path) -> bool:
    return (one / RECORD).read_bytes() == (other / RECORD).read_bytes()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    """Move files, and remove a group's folder that they leave empty."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
        if (source / name).parent != source:
            with suppress(OSError):
                (source / name).parent.rmdir()


def replace_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write one file whole, or not at all."""
    with writing(path):
        if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
            with path.open("wb") as file:
                file.writelines(chunks)
            return
        path = path.resolve()
        part = path.with_name(f"{WORK}{token_hex(4)}-{path.name}")
        try:
            _write(part, chunks)
            part.replace(path)
        finally:  # ours, and those of killed runs
            for leftover in path.parent.glob(f"{WORK}????????-{glob.escape(path.name)}"):
                leftover.unlink(missing_ok=True)


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Blame any failure of the file system on this target."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {target}: {error.strerror or error}") from error
