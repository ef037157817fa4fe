"""Run every reproduction, and write each one's tables to a Markdown file."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

SIMULATED = [
    "he_simulations",
    "khare_su_simulations",
    "screening_calibration",
    "role_calibration",
    "role_robustness",
    "analysis_calibration",
    "summary_stats",
]
PARTLY_REAL = ["screening_power", "repeated_samples", "relatives"]
REAL = ["he_breast", "khare_su_real_data", "count_totals", "role_real_data", "prediction"]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def reproduce(name, data, out):
    if name in REAL and not data:
        return f"{name}: skipped, since no data folder was given"
    script, started = Path(__file__).with_name(f"{name}.py"), time.monotonic()
    arguments = [data] if data and name not in SIMULATED else []
    command = sys.executable, "-X", "utf8", script, *arguments
    tables = subprocess.check_output(command, env=os.environ | ONE_THREAD)
    (out / f"{name}.md").write_bytes(tables)
    return f"{name}: wrote {out / name}.md in {(time.monotonic() - started) / 60:.0f} min"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="holds a folder for each real set")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    if options.data and not (options.data / "breast_chr16").is_dir():
        parser.error(f"{options.data} has no folder breast_chr16")
    options.out.mkdir(exist_ok=True)
    pool = ThreadPoolExecutor(2)  # since half of the scripts keep only one core busy
    names = PARTLY_REAL + REAL + SIMULATED
    jobs = [pool.submit(reproduce, name, options.data, options.out) for name in names]
    try:
        for job in as_completed(jobs):
            print(job.exception() or job.result(), flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    sys.exit(any(job.exception() for job in jobs))


if __name__ == "__main__":
    main()
