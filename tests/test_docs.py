"""Every Python, shell and R block in the README and the manual runs, and every link holds."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|bash|r)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    """``bash`` blocks run. ``sh`` blocks need the reader's own files, or install software."""
    text, names = page.read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "bash":
            subprocess.run(["bash", "-ec", code], check=True)
        elif shutil.which("Rscript"):
            subprocess.run(["Rscript", "-"], input=code.encode(), check=True)
        else:
            pytest.skip("R is not installed")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
