"""A folder holds one whole run or is refused, and nobody else's file is lost."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import xysieve as xs
from xysieve.results import folder

SAVED = Path(__file__).parent / "format-1"
PAGE = '<meta name="generator" content="xysieve">'


@pytest.fixture(scope="module")
def analysis(study):
    return xs.analyze(*study)


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(folder.os, "fsync", lambda _: None)


@pytest.fixture(params=["version 1", "version 2", "groups"])
def earlier(request, tmp_path):
    """A folder with a run in it."""
    path, old = tmp_path / "out", xs.Analysis.load(SAVED)
    if request.param == "version 1":
        shutil.copytree(SAVED, path)
    else:
        run = old if request.param == "version 2" else xs.GroupedAnalysis("arm", {"p": old}, [])
        run.save(path, PAGE)
    return path


def contents(path):
    return {x.relative_to(path): x.is_file() and x.read_bytes() for x in path.rglob("*")}


def before_each_rename(monkeypatch, act):
    rename = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: act() or rename(*paths))


def test_a_kill_at_any_moment_mixes_and_loses_nothing(analysis, earlier, tmp_path, monkeypatch):
    before, states = contents(earlier), []
    with monkeypatch.context() as patch:
        copies = (shutil.copytree(earlier, tmp_path / str(k)) for k in range(99))
        before_each_rename(patch, lambda: states.append(next(copies)))
        analysis.save(earlier, PAGE)
    assert len(states) > 10
    for state in states[1:]:
        with pytest.raises(xs.InputError, match="no whole run"):
            xs.Analysis.load(state)
    for state in states:
        folder.check_writable(state, ["run.json"])  # as the next run begins
        assert contents(state) == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("step", [0, 2, 7, 10])
def test_a_failed_save_leaves_earlier_results_whole(analysis, earlier, monkeypatch, step, failure):
    before, calls = contents(earlier), iter(range(99))

    def fail_once():
        if next(calls) == step:
            raise failure

    before_each_rename(monkeypatch, fail_once)
    with pytest.raises((KeyboardInterrupt, xs.InputError)):
        analysis.save(earlier, PAGE)
    assert contents(earlier) == before


def test_a_failed_write_leaves_nothing_behind(earlier):
    def cut_short():
        yield b"half"
        raise OSError(28, "No space left on device")

    before = contents(earlier)
    with pytest.raises(xs.InputError, match="No space left"):
        folder.publish(earlier, {"run.json": cut_short()}, None)
    with pytest.raises(xs.InputError, match="No space left"):
        folder.replace_file(earlier / "run.json", cut_short())
    assert contents(earlier) == before


def test_a_killed_write_of_one_file_is_cleared(tmp_path):
    for name in (".xysieve-0123abcd-[1].tsv", ".xysieve-0123abcd-other.tsv"):
        (tmp_path / name).touch()
    folder.replace_file(tmp_path / "[1].tsv", [b"new"])
    assert {x.name for x in tmp_path.iterdir()} == {"[1].tsv", ".xysieve-0123abcd-other.tsv"}


def test_runs_that_save_at_once_take_turns(analysis, tmp_path):
    runs = [analysis, xs.Analysis.load(SAVED)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda run: run.save(tmp_path), 4 * runs))
    assert xs.Analysis.load(tmp_path).record in [run.record for run in runs]


def test_other_files_are_neither_removed_nor_overwritten(analysis, tmp_path):
    for name in ("notes.txt", "summary.tsv", "report.html"):
        (tmp_path / name).write_text("mine")
    analysis.save(tmp_path)
    assert list(contents(tmp_path).values()).count(b"mine") == 3
    edited = (tmp_path / "responses.tsv").read_text().replace("static", "dynamic")
    (tmp_path / "responses.tsv").write_text(edited)
    with pytest.raises(xs.InputError, match=r"responses\.tsv was not written by xysieve"):
        analysis.save(tmp_path)
    assert (tmp_path / "responses.tsv").read_text() == edited


def test_a_report_stays_only_with_its_own_run(analysis, tmp_path):
    analysis.save(tmp_path, PAGE)
    xs.Analysis.load(tmp_path).save(tmp_path)
    assert (tmp_path / "report.html").exists()
    xs.Analysis.load(SAVED).save(tmp_path)
    assert not (tmp_path / "report.html").exists()


def test_a_group_from_another_run_is_refused(analysis, tmp_path):
    xs.GroupedAnalysis("arm", {"p": analysis}, []).save(tmp_path)
    xs.Analysis.load(SAVED).save(tmp_path / "arm_p")
    with pytest.raises(xs.InputError, match=r"arm_p.*another run"):
        xs.GroupedAnalysis.load(tmp_path)


def test_stale_results_go(analysis, tmp_path):
    grouped = xs.GroupedAnalysis("arm", {"../p": analysis, "..:P": analysis}, [])
    grouped.save(tmp_path, xs.render_report(grouped))
    assert_frame_equal(xs.GroupedAnalysis.load(tmp_path).summary, grouped.summary)
    assert len({path.name.lower() for path in tmp_path.iterdir() if path.is_dir()}) == 2
    with pytest.raises(xs.InputError, match="one analysis for each arm"):
        xs.Analysis.load(tmp_path)
    analysis.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(analysis.files())
