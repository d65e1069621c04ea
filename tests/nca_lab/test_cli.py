import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from PIL import Image
from rich.console import Console

from nca_lab.cli import main, progress
from nca_lab.targets import from_figure
from nca_lab.training import Progress

SMALL_OPTIONS = ("--size", "10", "--hidden", "16")


@pytest.fixture
def nca(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty directory, and returns its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nca", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_cli_import_loads_no_heavy_library():
    code = "import sys, nca_lab.cli; print({'torch', 'numba', 'numpy', 'rich', 'PIL'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "arguments", ["list", "export pepe --out a.html", "eval nobody", "train crecer --size 0"]
)
def test_cli_loads_pytorch_only_when_needed(tmp_path, arguments):
    code = "import sys, nca_lab.cli\ntry: nca_lab.cli.main()\nfinally: print('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, *arguments.split()], cwd=tmp_path, capture_output=True)
    assert done.stdout.split()[-1] == b"False"
    assert b"Traceback" not in done.stderr


@pytest.mark.full_site
def test_commands_accept_trained_model(nca):
    name = "l'iguane #1 & ñ"
    status, out, err = nca("train", "regenerar", "--pasos", "12", "--name", name, *SMALL_OPTIONS)
    assert status == 0
    assert "step 12/12" in err
    assert "index.html#l%27iguane%20%231%20%26%20%C3%B1" in out
    listed = json.loads(nca("list", "--json")[1])[0]
    assert (listed["name"], listed["status"], listed["step"]) == (name, "finished", 12)
    assert json.loads(nca("eval", name.upper(), "--json")[1])["hold"] == listed["hold"]
    assert [row["name"] for row in json.loads(nca("eval", name, name, "--json")[1])] == [name, name]
    assert json.loads(nca("verify", name, "--json")[1])["passed"]
    assert json.loads(nca("bench", name, "--json")[1])["seconds_per_step"] > 0
    for command, file in (("render", "a.png"), ("export", "a.html")):
        assert nca(command, name, "--out", file)[0] == 0
        assert Path(file).stat().st_size > 500
    assert "fits Cloudflare Pages" in nca("site")[1]
    assert (
        f"this run is {name}-2"
        in nca("train", "regenerar", "--steps", "1", "--name", name, *SMALL_OPTIONS)[2]
    )
    assert nca("rename", name, "b")[0] == nca("plot", "b", "gallery/pepe", "--out", "a.csv")[0] == 0
    assert nca("remove", "b")[0] == 0
    assert json.loads(nca("list", "--json")[1])[0]["name"] == f"{name}-2"


def test_verify_fails_on_modified_page_script(nca):
    nca("site")
    assert nca("verify")[0] == 0
    Path("web/nca.js").write_text(
        Path("web/nca.js").read_text("utf-8").replace("0x7feb352d", "0x7feb352f"), "utf-8"
    )
    status, _, err = nca("verify")
    assert (status, "does not compute the rule" in err) == (1, True)


def test_train_continues_after_invalid_image_in_directory(nca):
    Path("pictures").mkdir()
    Path("pictures/bad.png").write_text("no picture")
    for name in ("pepe", "crewmate"):
        Path(f"pictures/{name}.PNG").write_bytes(from_figure(name).thumbnail())
    status, out, err = nca(
        "train", "crecer", "--imagen", "pictures", "--pasos", "2", "--json", *SMALL_OPTIONS
    )
    assert [result["name"] for result in json.loads(out)] == ["crewmate-crecer", "pepe-crecer"]
    assert (status, "bad.png" in err) == (1, True)

    Path("pictures/bad.png").write_bytes(from_figure("lizard").thumbnail())
    status, out, err = nca(
        "train", "crecer", "--imagen", "pictures", "--pasos", "2", "--json", *SMALL_OPTIONS
    )
    assert [result["name"] for result in json.loads(out)] == ["bad-crecer", "crewmate-crecer", "pepe-crecer"]
    assert (status, "pepe-crecer is finished already" in err) == (0, True)


def test_target_writes_grid_and_never_overwrites_input(nca):
    assert nca("target", "--figure", "pepe", "--out", "a.png")[0] == 0
    assert Image.open("a.png").size == (72, 72)
    for picture in ("a.png", "."):
        assert "would replace" in nca("target", "--imagen", picture, "--out", "a.png")[2]
    os.link("a.png", "b.png")  # one file under two names, as are A.png and a.png on a Mac
    assert "would replace" in nca("target", "--imagen", "a.png", "--out", "b.png")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            (f"train regenerar --{option} {value}", "must be")
            for option in ("pasos", "size", "channels", "hidden", "hilos")
            for value in (0, -1, 10**12)
        ),
        ("train regenerar --seed -1", "must be"),
        ("train regenerar --from regenerar --laplacian", "Leave out --laplacian"),
        ("train volar", "no experiment"),
        ("train regenerar --recipe slow", "no recipe"),
        ("train regenerar --engine tpu", "no engine"),
        ("train regenerar --name ../x", "Try 'x'"),
        ("train regenerar --name x --figure pepe --figure lizard", "one figure"),
        ("train regenerar --imagen none.png", "none.png"),
        ("train regenerar --from nobody", "no model called"),
        ("eval driver", "holds a driver"),
        ("eval none.js", "Cannot read"),
        ("target --out a.png", "exactly one"),
        ("target --figure pepe --out a.jpg", "end in .png"),
        ("target --emoji 🦎 --font none.ttf --out a.png", "none.ttf"),
        *((f"render pepe --out a.gif --scale {value}", "must be") for value in (0, -1, 10**12)),
        *((f"render pepe --out a.gif --seed {value}", "must be") for value in (-1, 10**12)),
        *(
            (f"{command} pepe --hilos {value}", "must be")
            for command in ("eval", "bench")
            for value in (0, 10**12)
        ),
        ("render pepe --out a.avi", "ends in .gif"),
        ("export pepe --out a.txt", ".html"),
        ("import none.json --name a", "Cannot read"),
    ],
)
def test_cli_reports_invalid_value_once_and_writes_nothing(nca, tmp_path, arguments, message):
    status, out, err = nca(*arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["pasos", "size", "channels", "hidden", "hilos", "seed"])
def test_train_rejects_nan_for_integer_option(nca, option):
    status, _, err = nca("train", "regenerar", f"--{option}", "nan")
    assert (status, f"'--{option}'" in err) == (2, True)


def test_train_resumes_killed_process_to_same_bytes(nca):
    arguments = ("train", "regenerar", "--pasos", "70", *SMALL_OPTIONS)
    nca(*arguments)
    Path("killed").mkdir()
    code = "import nca_lab.training.runs.callbacks as callbacks; callbacks.SAVE_INTERVAL_SECONDS = 0"
    code += "; import nca_lab.cli; nca_lab.cli.main()"
    with subprocess.Popen([sys.executable, "-c", code, *arguments], cwd="killed") as process:
        while not Path("killed/web/modelos/regenerar.js").exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()  # Often during a save.
    expected = Path("web/modelos/regenerar.js").read_bytes()
    os.chdir("killed")
    assert "Resuming regenerar" in nca(*arguments)[2]
    assert Path("web/modelos/regenerar.js").read_bytes() == expected


def test_progress_display_shows_preview_and_escapes_name(monkeypatch, capsys):
    terminal = Console(
        stderr=True,
        force_terminal=True,
        force_interactive=True,
        color_system="truecolor",
        no_color=False,
        width=100,
        height=40,
    )
    monkeypatch.setattr(progress, "Console", lambda **_: terminal)
    red = torch.tensor([1.0, 0, 0, 1]).expand(12, 12, 4)
    with progress.open_progress_display() as show:
        show(Progress("[bold]x", 10, 10, 2e-3, red, 1.0))
    screen = capsys.readouterr().err
    assert all(part in screen for part in ("[bold]x", "loss 2.0e-03", "38;2;255;0;0", "▀"))
