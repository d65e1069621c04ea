"""`nca render`, `export` and `site`, as the manual gives them."""

import re
import shlex
from pathlib import Path

import av
import pytest
from PIL import Image
from typer.testing import CliRunner

from labkit.errors import UserError
from nca_lab.cli import app

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS_DIRECTORY / name).read_text("utf-8") for name in ("films.md", "publishing.md"))


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("labkit.io.outputs.user_cache_path", lambda _: tmp_path / "cache")


def run_nca(line):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.full_site
def test_commands_run_as_the_manual_gives_them():
    for line in re.findall(r"^nca (.*)", MANUAL, re.MULTILINE):
        run_nca(line)
    with av.open("lizard.mp4") as video, Image.open("lizard.gif") as gif, Image.open("lizard.png") as still:
        assert (video.duration / av.time_base, video.streams.video[0].width) == (3, 640)
        assert gif.n_frames > 50
        assert still.getchannel("A").getextrema() == (0, 255)
    assert Image.open("tile.png").size == (300, 200)
    assert "NCA_MODELOS" in Path("lizard.html").read_text("utf-8")
    assert 'content="https://my-lab.pages.dev/preview.png"' in Path("web/index.html").read_text("utf-8")


@pytest.mark.parametrize("line", ["render pepe --at 3 --out drawing.png", "export pepe --out index.html"])
def test_out_option_keeps_a_users_file_and_replaces_its_own(line):
    out = Path(line.split()[-1])
    out.write_bytes(b"mine")
    with pytest.raises(UserError, match="force"):
        run_nca(line)
    assert out.read_bytes() == b"mine"
    run_nca(f"{line} --force")
    first_output = out.read_bytes()
    run_nca(line.replace("pepe", "regenerar"))
    assert out.read_bytes() not in (b"mine", first_output)


@pytest.mark.full_site
def test_train_and_site_keep_a_users_home_page():
    Path("web").mkdir()
    Path("web/index.html").write_text("<h1>Mine</h1>")
    assert "/web/laboratory.html#a" in run_nca("train crecer --steps 1 --size 8 --hidden 8 --name a")
    assert run_nca("site").endswith("/web/laboratory.html\n")
    assert Path("web/index.html").read_text() == "<h1>Mine</h1>"
