"""The course, generated once, and its tags as directories."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))  # the scripts import one another


@pytest.fixture(scope="session")
def course_repository(tmp_path_factory):
    out = tmp_path_factory.mktemp("course") / "mi curso"
    subprocess.run([sys.executable, ROOT / "scripts" / "make_steps.py", "--out", out], check=True)
    return out


@pytest.fixture(scope="session")
def clone_tag(course_repository, tmp_path_factory):
    """`clone_tag(3, "start")` is a clone at that tag. Tests share it, so they leave its code as it is."""

    @cache
    def clone_tag(step, stage):
        tag = f"step-{step:02}-{stage}"
        directory = tmp_path_factory.mktemp(tag)
        subprocess.run(
            ["git", "clone", "--branch", tag, course_repository, directory], check=True, capture_output=True
        )
        return directory

    return clone_tag


@pytest.fixture(scope="session")
def create_environment():
    """Return the environment variables that import `racer` from a directory, by default with no JIT."""

    def create_environment(directory, *, compiled=False):
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST")},
            "PYTHONPATH": str(directory),
            "PYTHONUTF8": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "NUMBA_DISABLE_JIT": "0" if compiled else "1",
        }

    return create_environment
