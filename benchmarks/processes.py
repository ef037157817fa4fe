"""Whole processes: text files, start-up, a PLINK file that exceeds memory, and a Dask cluster."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import SHAPES, Timing, heading, optional, race, report, run_process
from pyarrow import csv

import xysieve as xs

COMMAND = [sys.executable, "-m", "xysieve"]
WITH_PANDAS = """
import sys, pandas as pd
sys.path.insert(0, sys.argv[1])
import baselines
X, Y = (pd.read_csv(path, index_col=0) for path in sys.argv[2:4])
X = X if X.index.equals(Y.index) else X.T
scores = pd.Series(baselines.mrcc2(X.to_numpy(), Y.to_numpy()), X.columns)
scores.sort_values(ascending=False).to_csv(sys.argv[4], sep="\\t")
"""
IN_MEMORY = """
import sys, time, numpy as np, xysieve as xs
X = xs.read_table(sys.argv[1]).to_frame().to_numpy() if sys.argv[3] == "memory" else sys.argv[1]
Y = np.load(sys.argv[2])
xs.screen(np.random.default_rng(0).integers(3, size=(len(Y), 99)), Y)
started = time.perf_counter()
total = xs.screen(X, Y).scores.sum()
print(time.perf_counter() - started, total)
"""


def best_of(times, *command):
    return min((run_process(*command) for _ in range(times)), key=lambda timing: timing.seconds)


def write_csv(values, rows, columns, path):
    csv.write_csv(pa.table([rows, *values.T], names=["id", *columns]), path)


def text_files(folder):
    (n, p, q), rng = SHAPES["M"], np.random.default_rng(0)
    X, samples, genes = (
        rng.normal(size=(n, p)),
        [f"s{i}" for i in range(n)],
        [f"g{k}" for k in range(p)],
    )
    paths = [folder / name for name in ("X.csv", "Y.csv", "scores.tsv")]
    write_csv(rng.normal(size=(n, q)), samples, [f"y{j}" for j in range(q)], paths[1])
    for digits in (6, 17):
        values = X.round(digits)
        for way, layout in [
            ("rows", (values, samples, genes)),
            ("columns", (values.T, genes, samples)),
        ]:
            write_csv(*layout, paths[0])
            timings, answers = [], []
            for command in (
                [*COMMAND, "screen", *paths[:2], "--out", paths[2], "--threads", 1, "--quiet"],
                [sys.executable, "-c", WITH_PANDAS, Path(__file__).parent, *paths],
            ):
                timings.append(best_of(2, *command))
                table = pd.read_csv(paths[2], sep="\t", index_col=0).sort_index()
                answers.append(table.get("score", table.iloc[:, 0]))
            job = f"`xysieve screen`, M, {digits} decimals, samples in {way}"
            report(job, "pandas and NumPy", *timings, np.allclose(*answers, rtol=0, atol=1e-6))


def start_up():
    ours, theirs = best_of(5, *COMMAND, "--help"), best_of(5, sys.executable, "-c", "import pandas")
    report("`xysieve --help`", "`import pandas`", ours, theirs)


def write_plink(stem, n, p):
    """Random genotypes with an allele frequency of 30% and 1% of the calls missing."""
    codes = np.random.default_rng(0).choice(4, (10_000, n // 4, 4), p=[0.09, 0.01, 0.415, 0.485])
    packed = (codes << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
    with stem.with_suffix(".bed").open("wb") as file:
        file.writelines(
            [b"\x6c\x1b\x01", *(np.roll(packed, k, axis=1).tobytes() for k in range(p // 10_000))]
        )
    stem.with_suffix(".bim").write_text(
        "".join(f"{1 + k * 22 // p}\trs{k}\t0\t{k}\tA\tG\n" for k in range(p))
    )
    stem.with_suffix(".fam").write_text("".join(f"f{i} s{i} 0 0 1 -9\n" for i in range(n)))
    return stem.with_suffix(".bed")


def plink(folder):
    np.save(traits := folder / "Y.npy", np.random.default_rng(1).normal(size=(2000, 10)))
    tenth, whole = (
        write_plink(folder / "tenth", 2000, 100_000),
        write_plink(folder / "whole", 2000, 1_000_000),
    )

    def scoring(path, place):
        process = run_process(sys.executable, "-c", IN_MEMORY, path, traits, place)
        seconds, total = map(float, process.answer.split())
        return Timing(seconds, process.peak, total)

    small, held, large = scoring(tenth, "file"), scoring(tenth, "memory"), scoring(whole, "file")
    job = "`screen`, PLINK 2,000 × 1,000,000, 10 traits"
    report(
        job,
        "10 × a tenth in memory",
        large,
        held.scaled(10),
        np.isclose(small.answer, held.answer),
    )
    report(job, "10 × a tenth on disk", large, small.scaled(10))
    commands = [
        run_process(*COMMAND, "screen", x, traits, "-q", "--out", folder / "p.tsv")
        for x in (whole, tenth)
    ]
    report(
        "`xysieve screen` with p-values, the same",
        "10 × a tenth on disk",
        commands[0],
        commands[1].scaled(10),
    )


def cluster(folder):
    if not (distributed := optional("distributed")):
        return report("Dask", "distributed", None, None)
    rng = np.random.default_rng(0)
    np.save(path := folder / "X.npy", rng.standard_normal((150_000, 1000), np.float32).T)
    Y, timings = rng.normal(size=(1000, 20)), []
    for workers in (2, 1):
        options = {
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": None,
            "silence_logs": 50,
        }
        with distributed.LocalCluster(n_workers=workers, **options) as local:
            address = local.scheduler_address
            xs.screen(path, Y, scheduler=address)
            timings += race(
                lambda at=address: xs.screen(path, Y, scheduler=at).scores, memory=False
            )
    agree = np.allclose(timings[0].answer, xs.screen(path, Y).scores)
    report("Dask, (1,000, 150,000, 20), two workers", "one", *timings, agree)


def main():
    heading("Whole processes")
    start_up()
    for part in (text_files, plink, cluster):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main()
