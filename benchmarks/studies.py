"""The commands on real studies, from start to exit. Takes the folder that holds them."""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
from harness import COMMAND, Timing, best_of, duration, heading, report, run_process


def mice(stem):
    """CD8 and MCH together, from the files to the p-values."""
    if not shutil.which("gemma"):
        return report("The mice", "GEMMA", None, None)
    inputs = f"{stem}.bed", f"{stem}.fam", "--responses", "V1,V6"
    ours = best_of(2, *COMMAND, "screen", *inputs, "--threads", 1, "-q", "--out", "scores.tsv")
    kinship = run_process("gemma", "-bfile", stem, "-gk", 1, "-o", "k")
    scan = run_process("gemma", "-bfile", stem, "-k", "output/k.cXX.txt", "-lmm", 1, "-n", 1, 6)
    theirs = pd.read_csv("output/result.assoc.txt", sep="\t").query("p_wald < 1e-10 and ps > 0")
    found = pd.read_csv("scores.tsv", sep="\t").query("significant")["predictor"]
    both = Timing(kinship.seconds + scan.seconds, scan.peak)
    agree = theirs["rs"].isin(found).all()
    report("`xysieve screen`, the mice, CD8 and MCH", "GEMMA `-gk`, `-lmm`", ours, both, agree)


def whole_runs(data):
    """With all cores. The last is the first run on a machine, which has no compiled kernel."""
    print("\n| `xysieve run` on | Time | Peak MB |\n|---|---|---|")

    def show(job, times, *inputs):
        timing = best_of(times, *COMMAND, "run", *inputs, "-q", "--out", "out", one_thread=False)
        print(f"| {job} | {duration(timing.seconds)} | {timing.peak / 1e6:,.0f} |", flush=True)

    genome = data / "breast" / "expression.tsv.gz", data / "breast" / "copy_number.tsv.gz"
    one_chromosome = data / "breast_chr16" / "X.csv", data / "breast_chr16" / "Y.csv"
    show("`breast`, (89, 19,672, 2,149)", 3, *genome)
    show("The same, with `--by chromosome`", 3, *genome, "--by", "chromosome")
    experiment = (data / "yeast_knockout" / f"{name}.csv.gz" for name in ("design", "counts"))
    show("`yeast_knockout`, (86, 1, 7,126), with `cpm`", 3, *experiment, "--y-transform", "cpm")
    show("`breast_chr16`, (89, 815, 61)", 3, *one_chromosome)
    os.environ["NUMBA_CACHE_DIR"] = str(Path("kernels").resolve())
    show("The same, as the first run on a machine", 1, *one_chromosome)


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    heading("Real studies")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        mice(data / "related_mice" / "mice")
        whole_runs(data)
