"""With one corrupt stored file, each command gives a result or a `UserError`."""

import json
import shutil
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labkit.errors import UserError
from labkit.io.model_file import ModelFile, read_model_file
from labkit.runs.resolution import open_run
from labkit.site import publish_model
from labkit.site.catalogue import update_catalogue
from nca_lab.listing import list_models
from nca_lab.model import load_model
from nca_lab.standalone import export_page

SAMPLE = Path(__file__).parents[1] / "samples/nca/format-1"
FILES = ["modelos/sample/run.json", "web/modelos/sample.js", "web/modelos/catalogue.js"]
INVALID_VALUES = [
    None,
    0,
    -1,
    10**400,
    float("nan"),
    float("inf"),
    "",
    "x",
    "\0",
    [],
    [None],
    {},
    {"x": float("nan")},
]


def corrupt_value(value, data):
    """`value` with one of its parts, at any depth, replaced or removed."""
    if not (isinstance(value, dict | list) and value and data.draw(st.integers(0, 4))):
        return data.draw(st.sampled_from(INVALID_VALUES))
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 5)):
        value[key] = corrupt_value(value[key], data)
    else:
        del value[key]
    return value


def start_run():
    with open_run("sample", kind="nca", settings={"another": 1}):
        pass


@pytest.mark.parametrize("file", FILES)
@settings(max_examples=12, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_commands_isolate_a_corrupt_file(tmp_path_factory, file, data):
    directory = tmp_path_factory.mktemp("site")
    shutil.copytree(SAMPLE, directory, dirs_exist_ok=True)
    with chdir(directory):
        update_catalogue(Path("web/modelos"))
        left, equals, right = Path(file).read_text("utf-8").rstrip(";\n").rpartition("] = ")
        content = left + equals + json.dumps(corrupt_value(json.loads(right), data))
        Path(file).write_text(content, "utf-8")

        for call in (lambda: export_page(load_model("sample"), Path("a.html")), lambda: load_model("nobody")):
            with suppress(UserError):
                call()
        json.dumps([vars(model) for model in list_models()], allow_nan=False)
        start_run()
        publish_model(ModelFile("nca", "other", {}))
        update_catalogue(Path("web/modelos"))

        listed = read_model_file(Path("web/modelos/catalogue.js")).data["models"]
        assert "other" in [entry["name"] for entry in listed]
        migrated = file.endswith("run.json") and '"format": 2,\n' in Path(file).read_text("utf-8")
        assert "catalogue" in file or migrated or Path(file).read_text("utf-8") == content
