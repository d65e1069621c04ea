"""The run directory is the source of truth: nothing in it is lost or trained twice."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from labkit.errors import UserError
from labkit.io.model_file import read_model_file
from labkit.manage import remove, rename
from labkit.plot import plot
from labkit.runs import list_runs
from labkit.site import refresh_pages
from nca_lab.listing import list_models
from nca_lab.model import load_model, load_parent
from nca_lab.training import train

pytestmark = pytest.mark.usefixtures("short_evaluation")

SAMPLE = Path(__file__).parents[2] / "samples/nca/format-1"


@pytest.fixture
def train_few_steps(small_target):
    return lambda steps=2, **options: train("regenerar", small_target, steps=steps, hidden=8, **options)


def list_site_models():
    return [entry["name"] for entry in read_model_file(Path("web/modelos/catalogue.js")).data["models"]]


def test_deleted_site_is_restored_from_runs(train_few_steps):
    first = train_few_steps()
    before, events = first.file.read_bytes(), []
    for restore in (refresh_pages, lambda: train_few_steps(on_progress=events.append)):
        shutil.rmtree("web")
        assert load_model("regenerar").file == Path("modelos/regenerar/regenerar.js")
        restore()
        assert (first.file.read_bytes(), list_site_models(), events) == (before, ["regenerar"], [])


def test_rebuild_model_restores_format_1_model_from_state(tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    stored = load_model("sample")
    shutil.rmtree("web")
    refresh_pages()
    rebuilt = load_model("web/modelos/sample.js")
    assert rebuilt.checkpoints[0].to_json() == stored.checkpoints[0].to_json()
    assert rebuilt.target.seed == stored.target.seed
    assert np.array_equal(rebuilt.target.rgba, stored.target.rgba)


def test_train_resumes_run_that_shadows_its_parent(interrupt_at):
    with pytest.raises(KeyboardInterrupt):
        train(parent=load_parent("regenerar"), steps=3, on_progress=interrupt_at(1))
    with pytest.raises(KeyboardInterrupt):
        train(parent=load_parent("regenerar"), steps=3, on_progress=interrupt_at(2))
    events = []
    train(parent="regenerar", steps=3, on_progress=events.append)
    assert [(progress.name, progress.step) for progress in events] == [("regenerar", 3)]


def test_train_returns_stored_result_of_finished_run(train_few_steps):
    events = []
    first, again = train_few_steps(), train_few_steps(on_progress=events.append)
    assert (again.file, again.quality, again.advice, events) == (first.file, first.quality, first.advice, [])
    train_few_steps(force=True, on_progress=events.append)
    assert events[-1].step == 2


def test_force_restarts_from_corrupt_state(train_few_steps, interrupt_at):
    with pytest.raises(KeyboardInterrupt):
        train_few_steps(on_progress=interrupt_at(1))
    Path("modelos/regenerar/state.safetensors").write_text("cut sho")
    with pytest.raises(UserError, match="corrupt"):
        train_few_steps()
    assert train_few_steps(force=True).model.checkpoints[-1].step == 2


def test_rename_and_remove_update_run_site_and_catalogue(train_few_steps):
    train_few_steps(name="a")
    train_few_steps(name="b")
    with pytest.raises(UserError, match="is taken"):
        rename("a", "B", "nca")
    rename("a", "mi ñandú", "nca")
    assert sorted(list_site_models()) == [run.name for run in list_runs()] == ["b", "mi ñandú"]
    assert train_few_steps(name="mi ñandú").model.name == "mi ñandú"

    Path("modelos/b/notes.txt").touch()
    for name, kind, message in (
        ("b", "racer", "is an automaton"),
        ("pepe", "nca", "gallery"),
        ("c", "nca", "no model"),
    ):
        with pytest.raises(UserError, match=message):
            remove(name, kind)
    remove("B", "nca")
    refresh_pages()
    assert (
        list_site_models()
        == [model.name for model in list_models() if model.status != "gallery"]
        == ["mi ñandú"]
    )
    assert [path.name for path in Path("modelos/b").iterdir()] == ["notes.txt"]


def test_plot_writes_curves_without_overwriting_user_files(train_few_steps):
    curve = train_few_steps(steps=20, name="=$a$").model.details["loss"]["values"]
    for _ in range(2):
        plot(["=$a$", "pepe"], "nca", "curves.csv")
    header, *rows = csv.reader(Path("curves.csv").read_text("utf-8").splitlines())
    assert header == ["name", "step", "loss"]
    assert rows[:2] == [["'=$a$", "10", str(curve[0])], ["'=$a$", "20", str(curve[1])]]
    assert {row[0] for row in rows[2:]} == {"pepe"}

    Path("mine.png").write_text("a drawing")
    with pytest.raises(UserError, match="force"):
        plot(["=$a$"], "nca", "mine.png")
    assert Path("mine.png").read_text() == "a drawing"
    assert Image.open(plot(["=$a$"], "nca", "mine.png", force=True)).size == (1200, 675)
