"""Run every benchmark, each in a process of its own, and print Markdown tables."""

import subprocess
import sys
from pathlib import Path

from harness import machine

if __name__ == "__main__":
    print(machine(), flush=True)
    for name in ("scans", "screening", "solvers", "processes", "genotypes", "relatives", "shapes"):
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
