"""Create `.venv` with the pinned versions on first use. This needs only Python 3.7's standard library."""

from __future__ import annotations

import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")
INCOMPLETE_MARKER = VENV / "unfinished"  # Exists while pip runs, and remains if it fails.
REQUIREMENTS_PATH = ROOT / "requirements.txt"
PINNED_PYTHONS = range(11, 15)  # The minor versions for which the pins have wheels.
PINNED_MACOS = 14  # The oldest macOS for which they do.
TORCH_INDEX_URL = "https://download.pytorch.org/whl"
MIN_CUDA_13_DRIVER = 580  # The oldest NVIDIA driver for PyTorch's default build.
MIN_CUDA_12_DRIVER = 525  # The oldest for its CUDA 12.6 build.
MAX_CUDA_12_CAPABILITY = 9.0  # The RTX 50 series has a higher compute capability.
BROWSERS = (
    "chromium-headless-shell",  # Debian's Chromium without its user interface, which takes a third less time.
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)


def prepare_environment(*extras: str) -> None:
    """Install the project with `extras` unless the installation is current, and prepend `BIN` to PATH."""
    stamps = [VENV / f"installed-{extra}" for extra in extras]
    is_current = PYTHON.exists() and all(
        stamp.exists() and stamp.read_bytes() == _compute_install_hash() for stamp in stamps
    )
    if not is_current or INCOMPLETE_MARKER.exists():
        try:
            _install(extras)
        except KeyboardInterrupt:
            sys.exit("Stopped. The same command starts the set-up again.")
        for stamp in stamps:
            stamp.write_bytes(_compute_install_hash())
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"


def exec_command(command: list[str]) -> NoReturn:
    """Replace this process with `command`, so that signals reach it directly."""
    program = shutil.which(command[0]) if command else None
    if program is None:
        sys.exit("Give a command that exists, such as: scripts/run nca train regenerar --pasos 4000")
    if os.name != "nt":
        os.execv(program, command)
    # On Windows, exec returns to the shell at once. The child also gets Ctrl-C, so wait for it to save.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([program, *command[1:]]))


def find_browser() -> str | None:
    """Return the path of Chromium for the tests, the benchmark and the previews, or None."""
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)


def _compute_install_hash() -> bytes:
    """Return a hash of the checkout's path, its interpreter's path and its requirements."""
    paths = os.fsencode(f"{ROOT} {PYTHON.resolve()}")
    return hashlib.sha256(
        paths + REQUIREMENTS_PATH.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    ).digest()


def _install(extras: tuple[str, ...]) -> None:
    if INCOMPLETE_MARKER.exists() or not _is_venv_usable():  # pip does not detect partial installs.
        _create_venv()
    INCOMPLETE_MARKER.touch()
    _validate_checkout_path()
    print(f"Setting up {VENV}. This takes a minute or more, once.", file=sys.stderr)
    _pip_install("--upgrade", "pip", silent=True)  # Python 3.11's own takes nearly twice as long.
    macos = int(platform.mac_ver()[0].partition(".")[0] or PINNED_MACOS)
    pinned = int(_run_python("print(sys.version_info[1])")) in PINNED_PYTHONS and macos >= PINNED_MACOS
    if not pinned:
        print("The tested versions are not built for this system, so this takes others.", file=sys.stderr)
    if sys.platform == "linux":
        _install_torch_build(pinned)
    versions = ["--constraint", REQUIREMENTS_PATH.name] if pinned else ["--prefer-binary"]
    if not _pip_install(*versions, "--editable", f".[{','.join(extras)}]"):
        sys.exit(
            "The packages could not be installed. pip's message is above; fix the cause and run this again."
        )
    INCOMPLETE_MARKER.unlink()


def _validate_checkout_path() -> None:
    """The path of the checkout is stored in UTF-8, which older Pythons read in Windows' code page."""
    if (
        sys.platform == "win32"
        and not str(ROOT).isascii()
        and _run_python("print(sys.version_info < (3, 12, 4))") == "True"
    ):
        sys.exit(
            f"On Windows this Python cannot load a package from {ROOT}, because of its accents. "
            "Install Python 3.13 or later, or move the checkout, for example to C:\\nca-lab."
        )


def _is_venv_usable() -> bool:
    """Return False if `VENV` is missing, or was moved or copied: its scripts contain absolute paths."""
    pip = BIN / ("pip.exe" if os.name == "nt" else "pip")
    has_valid_paths = PYTHON.exists() and pip.exists() and os.fsencode(BIN) in pip.read_bytes()
    return has_valid_paths and _run_python("import pip; print(True)") == "True"


def _create_venv() -> None:
    if sysconfig.get_platform() == "win-arm64" or (platform.system(), platform.machine()) == (
        "Darwin",
        "x86_64",
    ):
        sys.exit(
            "PyTorch is not built for this Python. On a Mac it needs Apple silicon and an arm64 Python; "
            "on Windows, an x64 Python."
        )
    if subprocess.call([_find_base_python(), "-m", "venv", "--clear", VENV], stdout=sys.stderr):
        sys.exit("Could not make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv")


def _find_base_python() -> str:
    """Return a tested interpreter, preferably this one. macOS's own `python3` is 3.9."""
    if sys.version_info[1] in PINNED_PYTHONS:
        return sys.executable
    for minor in reversed(PINNED_PYTHONS):
        path = shutil.which(f"python3.{minor}")
        if path and subprocess.run([path, "--version"], capture_output=True).returncode == 0:
            return path
    if sys.version_info[1] < PINNED_PYTHONS[0]:
        sys.exit(
            f"nca-lab needs Python 3.{PINNED_PYTHONS[0]} or later, and this is {platform.python_version()}. "
            "Get it from https://www.python.org/downloads."
        )
    return sys.executable


def _install_torch_build(pinned: bool) -> None:
    """Install a CPU or CUDA 12.6 build of PyTorch, unless the GPU's driver supports the default build."""
    pin = next(
        line for line in REQUIREMENTS_PATH.read_text("utf-8").splitlines() if line.startswith("torch==")
    )

    def get_build_arguments(name: str) -> list[str]:
        return [
            f"{pin}+{name}" if pinned else "torch",
            "--index-url",
            f"{TORCH_INDEX_URL}/{name}",
            "--retries",
            "1",
        ]

    gpu = _query_gpu()
    if gpu:
        driver, capability = gpu
        if driver >= MIN_CUDA_13_DRIVER:
            return
        if driver >= MIN_CUDA_12_DRIVER and capability <= MAX_CUDA_12_CAPABILITY:
            print(f"For NVIDIA driver {driver}, this takes PyTorch's CUDA 12.6 build.", file=sys.stderr)
            if _pip_install(*get_build_arguments("cu126")):
                return
        print(
            f"Found no PyTorch for this GPU with NVIDIA driver {driver}, so the CPU will train. "
            f"To use the GPU, update the driver to {MIN_CUDA_13_DRIVER} or later and delete {VENV}.",
            file=sys.stderr,
        )
    elif shutil.which("nvidia-smi"):
        print(
            f"nvidia-smi finds no GPU, so the CPU will train. Once it does, delete {VENV}.",
            file=sys.stderr,
        )
    is_from_default_index = pinned and _pip_install("--no-deps", f"{pin}+cpu", silent=True)
    if not (is_from_default_index or _pip_install("--no-deps", *get_build_arguments("cpu"), silent=True)):
        print("PyTorch's CPU build is unreachable, so this takes the larger one.", file=sys.stderr)


def _query_gpu() -> tuple[int, float] | None:
    """Return the driver's major version and the first NVIDIA GPU's compute capability, or None."""

    def query_field(field: str) -> str:
        command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader", "--id=0"]
        return subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=30)

    try:
        driver = int(query_field("driver_version").partition(".")[0])
        # Older drivers may not have the field `compute_cap`.
        return driver, float(query_field("compute_cap")) if driver >= MIN_CUDA_12_DRIVER else 0
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def _run_python(code: str) -> str:
    """Run `code` in the environment's interpreter and return its standard output."""
    command = [str(PYTHON), "-c", f"import os, sys; {code}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True).stdout.decode().strip()


def _pip_install(*arguments: str, silent: bool = False) -> bool:
    options = ["--quiet", "--disable-pip-version-check"]
    if not os.environ.get("PYTHONDONTWRITEBYTECODE"):
        options.append("--no-compile")  # it takes nearly half the time, and few modules are ever imported
    output = subprocess.DEVNULL if silent else sys.stderr  # stdout belongs to the command that follows
    command = [str(PYTHON), "-m", "pip", "install", *options, *arguments]
    return subprocess.call(command, cwd=ROOT, stdout=output, stderr=output) == 0
