"""The package as a user installs it, with every dependency at the lowest version that we allow."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel
ROOT = Path(__file__).parent.parent


def run(*line, cwd, status=0):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, line)), cwd=cwd, env=clean, capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_wheel_runs_the_example_outside_the_checkout(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    files = [path for path in (ROOT / "drb_async").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {path.relative_to(ROOT).as_posix() for path in files} <= set(zipfile.ZipFile(wheel).namelist())

    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [re.sub(r">=", "==", item, count=1) for item in required]
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    run("env/bin/python", "-m", "pip", "install", "--no-compile", wheel, *lowest, cwd=tmp_path)

    assert "Complete: 12 reports" in run("env/bin/drb-async", "run", "--example", cwd=tmp_path)
    assert "careful" in (tmp_path / "results/report.html").read_text("utf-8")
    for extra, option in (("browser", "--fetcher=browser"), ("cluster", "--cluster=local:2")):
        line = ["run", ROOT / "drb_async/example/reports", "--out", extra, option]
        assert f".[{extra}]" in run("env/bin/drb-async", *line, cwd=tmp_path, status=2)
