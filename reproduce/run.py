"""Run every reproduction, and write each one's tables to a Markdown file."""

import argparse
import subprocess
import sys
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="holds a folder for each real set")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    if options.data and not (options.data / "breast_chr16").is_dir():
        parser.error(f"{options.data} has no folder breast_chr16")
    options.out.mkdir(exist_ok=True)
    for name in SIMULATED + PARTLY_REAL + REAL:
        if name in REAL and not options.data:
            print(f"{name}: skipped, since no data folder was given")
            continue
        print(f"{name}: writing {options.out / name}.md", flush=True)
        arguments = [options.data] if options.data and name not in SIMULATED else []
        with (options.out / f"{name}.md").open("w") as file:
            script = Path(__file__).with_name(f"{name}.py")
            subprocess.run(
                [sys.executable, "-X", "utf8", script, *arguments], stdout=file, check=True
            )


if __name__ == "__main__":
    main()
