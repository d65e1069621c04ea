"""The implementation of `scripts/test`: install the tools, then run the linters and the tests."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from environment import ROOT, find_browser, prepare_environment

# The first needs no Python package.
LINTERS = ["npm run --silent check", "ruff check .", "ruff format --check .", "mypy", "lint-imports"]
# Only Debian has these. Without them, the tests use the whole Chromium and skip Firefox.
OPTIONAL_PACKAGES = {
    "chromium-headless-shell": ["chromium-headless-shell"],
    "firefox-esr": ["firefox-esr", "firefox"],
}
# On a fresh machine, each worker would otherwise compile the same bytecode and kernels.
COMPILE_KERNELS = ["python", "-c", "import nca_lab.engines as engines; engines.make_engine('cpu')"]
COMPILE_TESTS = ["pytest", "--collect-only"]
# glibc's malloc keeps freed memory and asks for huge pages: page faults are slow in a virtual machine.
MALLOC_TUNABLES = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("hugetlb=1", f"mmap_threshold={2**25}", f"trim_threshold={2**28}")
)
# One more worker than cores, because tests wait for browsers and subprocesses.
PYTEST = f"pytest -q --numprocesses {min((os.cpu_count() or 1) + 1, 5)} --dist worksteal --durations 20"


def main(pytest_arguments: list[str]) -> None:
    os.chdir(ROOT)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # containers set it, and the tests start Python often
    os.environ.setdefault("GLIBC_TUNABLES", MALLOC_TUNABLES)
    linters = [] if pytest_arguments else [linter.split() for linter in LINTERS]
    pytest = ["pytest", *pytest_arguments] if pytest_arguments else PYTEST.split()
    # A second thread installs the tools and lints, beside pip and then the tests. The linters report last.
    with ThreadPoolExecutor(1) as executor:
        tools = executor.submit(_install_tools)
        javascript_results = executor.map(_capture_command, linters[:1])
        prepare_environment("live", "dev")
        tools.result()
        if not pytest_arguments:
            _capture_command(COMPILE_TESTS)  # If it fails, the tests report the same error.
        linter_results = chain(javascript_results, executor.map(_capture_command, linters[1:]))
        if not pytest_arguments:
            _run_command(COMPILE_KERNELS)
        failed = [] if _run_command(pytest) else [" ".join(pytest)]
        for command, result in zip(linters, linter_results, strict=True):
            print("$", *command, f"\n{result.stdout}", end="")
            if result.returncode:
                failed.append(" ".join(command))
    if failed:
        sys.exit(f"Failed: {'; '.join(failed)}")


def _run_command(command: list[str]) -> bool:
    print("$", *command, flush=True)
    start = time.monotonic()
    status = subprocess.call([shutil.which(command[0]) or command[0], *command[1:]])
    print(f"({time.monotonic() - start:.0f} s)", flush=True)
    return status == 0


def _capture_command(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [shutil.which(command[0]) or command[0], *command[1:]],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def _install_tools() -> None:
    _install_system_packages()
    _install_node_packages()


def _list_missing_packages() -> list[str]:
    """Return the Debian names of missing packages. macOS and Windows come with an emoji font."""
    present = {
        "nodejs": shutil.which("node"),
        "npm": shutil.which("npm"),
        "git": shutil.which("git"),
        "chromium": find_browser(),
        "fonts-noto-color-emoji": sys.platform != "linux"
        or any(Path("/usr/share/fonts").rglob("NotoColorEmoji*")),
    }
    return [package for package, is_present in present.items() if not is_present]


def _install_system_packages() -> None:
    missing = _list_missing_packages()
    optional = [
        package for package, programs in OPTIONAL_PACKAGES.items() if not any(map(shutil.which, programs))
    ]
    if (missing or optional) and sys.platform == "linux" and shutil.which("apt-get") and os.geteuid() == 0:
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        _run_command(["apt-get", "update", "-qq"])
        install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends"]
        if optional:
            _run_command([*install, *optional])
        if missing := _list_missing_packages():
            _run_command([*install, *missing])
        missing = _list_missing_packages()
    if missing:
        sys.exit(
            f"The tests need: {', '.join(missing)}.\n"
            f"  Debian or Ubuntu: sudo apt install {' '.join(missing)}\n"
            "  Elsewhere: install Node.js 20 or later, Git and (on Linux) Noto Color Emoji, "
            "and set CHROMIUM to the path of Chrome or Chromium."
        )


def _install_node_packages() -> None:
    stamp, lock = Path("node_modules/.installed"), Path("package-lock.json").read_bytes()
    if not (stamp.exists() and stamp.read_bytes() == lock):
        if not _run_command(["npm", "ci", "--no-audit", "--no-fund", "--loglevel", "error"]):
            sys.exit("npm could not install the JavaScript tools. They need Node.js 20.19 or later.")
        stamp.write_bytes(lock)
