"""Each notebook, from a clean kernel."""

import ast
import json
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

SOURCES = sorted(Path(__file__).parents[2].glob("notebooks/*.py"))
FIRST_EVOLUTION_STEP = 5  # Earlier notebooks take less time to interpret than to compile.


def execute_notebook(notebook, directory, env=None, **options):
    client = NotebookClient(notebook, timeout=600, shutdown_kernel="immediate", **options)
    client.execute(cwd=str(directory), **({"env": env} if env else {}))
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_notebooks_cover_every_step_and_automaton():
    assert [path.stem.partition("_")[0] for path in SOURCES] == [
        "automaton",
        *(f"step0{n}" for n in range(1, 8)),
    ]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_notebook_has_no_logic_or_outputs_and_runs(source, clone_tag, create_environment, tmp_path):
    text, path = source.read_text(encoding="utf-8"), source.with_suffix(".ipynb")
    logic = ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.For | ast.While | ast.If
    assert not any(isinstance(node, logic) for node in ast.walk(ast.parse(text)))
    stored = path.read_text(encoding="utf-8")
    assert not any(cell.get("outputs") for cell in json.loads(stored)["cells"])

    env = None  # the last solution is the project's own code, whose kernels are compiled already
    if source.stem.startswith("step") and (step := int(source.stem[4:6])) < 7:
        directory = clone_tag(step, "solution")
        path = directory / "notebooks" / path.name
        env = create_environment(directory, compiled=step >= FIRST_EVOLUTION_STEP)
    outputs = execute_notebook(nbformat.read(path, 4), tmp_path, env)
    kinds = {kind for output in outputs for kind in output.get("data", ())}
    assert kinds & {"image/svg+xml", "image/png", "text/html"}
    assert not [output for output in outputs if output.output_type == "error"]
    assert not list(tmp_path.iterdir())


def test_notebook_on_starter_names_missing_function(clone_tag, create_environment, tmp_path):
    directory = clone_tag(2, "start")
    notebook = nbformat.read(directory / "notebooks" / "step02_sensors.ipynb", 4)
    error = execute_notebook(notebook, tmp_path, create_environment(directory), allow_errors=True)[0]
    assert error.traceback == ["Step 2: write seen_from in racer/sim/sensors.py"]
