"""The product as a user gets it: installed from a wheel or a git URL, and run in an empty directory."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run_command(*command, **options):
    process = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files that git knows, whose owner has also trained a model there."""
    copy = tmp_path_factory.mktemp("checkout")
    names = run_command(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    (copy / "web/modelos/private.js").write_text("not for the wheel")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run_command(*git, *arguments, cwd=copy)
    return copy


def install_package(source, directory):
    """A new environment with our package alone; it borrows its dependencies from this one."""
    venv.create(directory)
    paths = sysconfig.get_paths("venv", vars={"base": directory, "platbase": directory})
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"), "locale")
    python = shutil.which("python", path=paths["scripts"])
    run_command(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", source)
    return Path(paths["purelib"]), Path(paths["scripts"])


def read_package_files(packages):
    files = (path for name in ("labkit", "nca_lab", "racer") for path in (packages / name).rglob("*"))
    return {
        path.relative_to(packages): path.read_bytes()
        for path in files
        if path.is_file() and path.suffix != ".pyc"
    }


def test_install_from_wheel_and_git_url_works_in_any_directory(checkout, tmp_path, open_page):
    run_command(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, checkout)
    packages, scripts = install_package(next(tmp_path.glob("*.whl")), tmp_path / "from-wheel")
    installed = read_package_files(packages)
    assert (
        read_package_files(install_package(f"git+{checkout.as_uri()}", tmp_path / "from-git")[0]) == installed
    )
    assert not any(path.parent.name == "modelos" for path in installed)  # nor the catalogue of them

    directory = tmp_path / "mis autómatas"
    directory.mkdir()
    process_options = {"cwd": directory, "env": {**os.environ, "PYTHONUTF8": "1"}}
    training = run_command(
        scripts / "nca", "train", "regenerar", "--pasos", "2", "--size", "10", **process_options
    )
    assert "Compiling" not in run_command(scripts / "nca", "eval", "regenerar", **process_options).stderr
    assert (
        "true"
        in run_command(
            scripts / "racer", "eval", "driver", "--track", "oval", "--json", **process_options
        ).stdout
    )
    assert read_package_files(packages) == installed  # so the install could have been read-only

    page = open_page(training.stdout.split()[-1])
    canvas = page.get_by_role("application", name="The plate.")
    expect(canvas).to_have_attribute("width", "18")  # the size of this model, and of none in the gallery


def test_save_model_leaves_clone_clean_for_git(checkout):
    script = """
from labkit.io.model_file import ModelFile
from labkit.runs.resolution import open_run
from labkit.site import save_model
with open_run("mine", kind="nca", settings={}) as run:
    save_model(run, ModelFile("nca", "mine", {}))
"""
    run_command(sys.executable, "-c", script, cwd=checkout)
    assert "mine.js" in (checkout / "web/modelos/catalogue.js").read_text("utf-8")
    assert run_command("git", "status", "--porcelain", cwd=checkout).stdout == ""
