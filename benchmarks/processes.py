"""Whole processes: text files, start-up and a Dask cluster."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import COMMAND, SHAPES, best_of, heading, optional, race, report
from pyarrow import csv

import xysieve as xs

OPTIONS = ["--method", "mrcc2", "--threads", 1, "--quiet"]
WITH_PANDAS = """
import sys, pandas as pd
sys.path.insert(0, sys.argv[1])
import baselines
X, Y = (pd.read_csv(path, index_col=0) for path in sys.argv[2:4])
X = X if X.index.equals(Y.index) else X.T
scores = pd.Series(baselines.mrcc2(X.to_numpy(), Y.to_numpy()), X.columns)
scores.sort_values(ascending=False).to_csv(sys.argv[4], sep="\\t")
"""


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
                [*COMMAND, "screen", *paths[:2], "--out", paths[2], *OPTIONS],
                [sys.executable, "-c", WITH_PANDAS, Path(__file__).parent, *paths],
            ):
                timings.append(best_of(2, *command))
                table = pd.read_csv(paths[2], sep="\t", index_col=0).sort_index()
                answers.append(table.get("score", table.iloc[:, 0]))
            job = f"`xysieve screen --method mrcc2`, M, {digits} decimals, samples in {way}"
            report(job, "pandas and NumPy", *timings, np.allclose(*answers, rtol=0, atol=1e-6))


def start_up():
    ours, theirs = best_of(5, *COMMAND, "--help"), best_of(5, sys.executable, "-c", "import pandas")
    report("`xysieve --help`", "`import pandas`", ours, theirs)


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
    for part in (text_files, cluster):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main()
