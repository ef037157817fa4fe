"""Run every benchmark, each in a process of its own, and print Markdown tables.

The folder of real data sets may be given, for `studies.py`.
"""

import subprocess
import sys
from pathlib import Path

from harness import machine


def run(name, *arguments):
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments], check=True)


if __name__ == "__main__":
    print(machine(), flush=True)
    if data := sys.argv[1:]:
        run("studies", *data)
    for name in ("scans", "screening", "solvers", "processes", "genotypes", "relatives", "shapes"):
        run(name)
