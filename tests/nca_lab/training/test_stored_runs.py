"""Runs that earlier releases stored are found by the same call, and resume."""

import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import pytest
import torch

from labkit.runs import Run, list_runs
from nca_lab.model import load_model
from nca_lab.targets import Cast, from_figure, from_image, from_text, together
from nca_lab.training import Recipe, make_plan, recipe, schema, settings, train
from nca_lab.training.runs import earlier_defaults
from nca_lab.training.runs.earlier_defaults import FAST

SAMPLES = Path(__file__).parents[2] / "samples/nca"
SAMPLE_OPTIONS = {"recipe": replace(FAST, steps=30, pool_size=4, rollout=(4, 6)), "channels": 6, "hidden": 8}
WIDE_TARGET = from_text("nca lab")
WIDE_RECIPE_0_5 = replace(recipe.FAST_FOR_WIDE_FIGURE, steps=2600, stroke_interval_steps=0)
pytestmark = pytest.mark.usefixtures("save_and_report_every_step")


@pytest.fixture(scope="module")
def image():
    return from_image(from_figure("pepe").fine, size=10)


def test_recipe_schema_has_every_field():
    assert sorted(schema.RECIPE_FIELDS.values()) == sorted(field.name for field in fields(Recipe))


def test_train_resumes_run_of_format_1(tmp_path):
    shutil.copytree(SAMPLES / "format-1", tmp_path, dirs_exist_ok=True)
    stored = load_model("sample")
    assert (stored.weights.w2.shape, stored.checkpoints[-1].step, stored.target.seed) == ((6, 8), 25, (7, 6))
    events = []
    result = train(
        "regenerar", stored.target, name="sample", steps=30, channels=6, hidden=8, on_progress=events.append
    )
    assert (result.model.name, events[0].step) == ("sample", 28)
    assert all(map(torch.equal, result.model.checkpoints[0].weights, stored.weights))


def test_train_resumes_loop_of_format_2(tmp_path):
    shutil.copytree(SAMPLES / "format-2", tmp_path, dirs_exist_ok=True)
    stored = load_model("sample")
    assert (stored.fire_rate, stored.beat, stored.cast.frame_ms, len(stored.targets)) == (0.75, 12, 80, 2)
    stored_recipe = schema.deserialize_recipe(list_runs()[0].settings["recipe"])
    events = []
    result = train(
        "regenerar",
        stored.cast,
        name="sample",
        recipe=stored_recipe,
        channels=6,
        hidden=8,
        on_progress=events.append,
    )
    assert (result.model.name, events[0].step) == ("sample", 28)
    assert result.model.checkpoints[0].to_json() == stored.checkpoints[0].to_json()


@pytest.mark.parametrize("kind", ["figure", "family"])
def test_train_finds_finished_and_resumes_unfinished_run_of_release_0_3(tmp_path, kind):
    shutil.copytree(SAMPLES / "release-0.3", tmp_path, dirs_exist_ok=True)
    expected = load_model(f"{kind}-finished")
    for name, expected_steps in (f"{kind}-finished", []), (f"{kind}-unfinished", [28, 29, 30]):
        events = []
        result = train("regenerar", expected.target_spec, name=name, on_step=events.append, **SAMPLE_OPTIONS)
        assert (result.model.name, [event.step for event in events]) == (name, expected_steps)
        # The last steps draw other batches than that release did.
        tolerance = 2e-3 if expected_steps else 0
        torch.testing.assert_close(
            result.model.under(0).weights, expected.under(0).weights, atol=tolerance, rtol=0
        )


@pytest.mark.parametrize(
    ("call", "stored", "is_found"),
    [
        ({}, {"recipe": FAST, "channels": 12}, True),
        ({"steps": 2400}, {"recipe": FAST, "channels": 12}, False),
        ({"channels": 16}, {"recipe": FAST, "channels": 12}, False),
        ({}, {"recipe": replace(FAST, rate=1e-3), "channels": 12}, False),
        ({}, {"recipe": FAST, "laplacian": False}, False),
        ({"laplacian": False}, {"recipe": FAST, "laplacian": False}, True),
        ({"recipe": "paper"}, {"recipe": "paper"}, True),
        ({"recipe": "quick"}, {"recipe": earlier_defaults.QUICK_FROM_STARTER}, True),
        ({"experiment": "persistir"}, {"experiment": "persistir", "recipe": FAST}, True),
    ],
)
def test_match_stored_run_finds_only_the_same_call_of_release_0_4(tmp_path, image, call, stored, is_found):
    record = json.loads(json.dumps(make_plan(target=image, **stored).record))
    record["recipe"]["scars"] = 0.5
    run = Run(tmp_path, "nca", record, tmp_path)
    assert (
        earlier_defaults.match_stored_run(make_plan(target=image, **call), [run])[1] == record
    ) == is_found


@pytest.mark.parametrize(
    ("call", "stored", "is_found"),
    [
        ({}, {"recipe": recipe.FAST}, True),
        ({"steps": 5000}, {"recipe": replace(recipe.FAST, steps=5000)}, True),
        ({"steps": 5000}, {"recipe": recipe.FAST}, False),
        ({"hidden": 192}, {"recipe": recipe.FAST}, False),
        ({"target": WIDE_TARGET}, {"target": WIDE_TARGET, "recipe": WIDE_RECIPE_0_5}, True),
    ],
)
def test_match_stored_run_finds_only_the_same_call_of_release_0_5(tmp_path, call, stored, is_found):
    target = replace(from_figure("pepe"), is_picture=False)  # Like a large emoji.
    earlier = make_plan(**{"target": target} | stored)
    run = Run(tmp_path, "nca", json.loads(json.dumps(earlier.record)), tmp_path)
    plan = make_plan(**{"target": target} | call)
    matched, record = earlier_defaults.match_stored_run(plan, [run])
    assert plan.recipe.stroke_interval_steps and (record == run.settings) == is_found
    expected = earlier if is_found else plan
    assert (matched.recipe, matched.network) == (expected.recipe, expected.network)


@pytest.mark.parametrize(
    ("call", "stored_steps", "is_found"),
    [({}, 2000, True), ({"recipe": "quick"}, 600, True), ({}, 2100, False), ({"steps": 2320}, 2000, False)],
)
def test_match_stored_run_finds_only_the_same_family_of_release_0_6(tmp_path, call, stored_steps, is_found):
    family = together([from_figure(name, size=8) for name in ("pepe", "crewmate")])
    earlier = make_plan(target=family, **call | {"steps": stored_steps})
    earlier = replace(earlier, recipe=replace(earlier.recipe, optimiser="soap"))
    run = Run(tmp_path, "nca", json.loads(json.dumps(earlier.record)), tmp_path)
    plan = make_plan(target=family, **call)
    matched, record = earlier_defaults.match_stored_run(plan, [run])
    assert plan.recipe.steps > stored_steps and (record == run.settings) == is_found
    assert matched.recipe == (earlier if is_found else plan).recipe


@pytest.mark.parametrize(
    ("target_name", "call", "stored_recipe", "is_found"),
    [
        ("pepe", {}, replace(recipe.FAST_REFINED, steps=2400), True),
        ("pepe", {}, replace(recipe.FAST_REFINED, steps=2500), False),
        ("pepe", {"steps": 2500}, replace(recipe.FAST_REFINED, steps=2500), True),
        ("pepe", {"steps": 2200}, replace(recipe.FAST, steps=2200), True),
        ("family", {}, replace(recipe.with_cues(recipe.FAST, 3, loop=False), steps=2680), True),
    ],
)
def test_match_stored_run_finds_only_the_same_call_of_release_0_7(
    tmp_path, target_name, call, stored_recipe, is_found
):
    figures = {name: from_figure(name, size=8) for name in ("lizard", "pepe", "crewmate")}
    target = figures.get(target_name) or together(figures.values())
    earlier = make_plan(target=target, recipe=stored_recipe)
    run = Run(tmp_path, "nca", json.loads(json.dumps(earlier.record)), tmp_path)
    plan = make_plan(target=target, **call)
    matched, record = earlier_defaults.match_stored_run(plan, [run])
    assert plan.recipe.optimiser == "soap-ademamix" and (record == run.settings) == is_found
    assert matched.recipe == (stored_recipe if is_found else plan.recipe)


@pytest.mark.parametrize(
    ("frame_ms", "call", "stored_changes", "is_found"),
    [
        (None, {}, {"steps": 3580, "optimiser": "soap-ademamix"}, True),
        (None, {}, {"steps": 4480}, True),  # Release 0.7.
        (None, {}, {"steps": 2600, "optimiser": "soap-ademamix"}, False),
        (100, {}, {"steps": 3600}, True),
        (100, {"steps": 900}, {"steps": 900}, True),
        (100, {"steps": 900}, {"steps": 3600}, False),
    ],
)
def test_match_stored_run_finds_only_the_same_family_or_loop_of_release_0_8(
    tmp_path, frame_ms, call, stored_changes, is_found
):
    lizard = from_figure("lizard", size=8)
    target_set = Cast("lizards", tuple(replace(lizard, name=name) for name in "abcdefgh"), frame_ms=frame_ms)
    stored_recipe = replace(recipe.with_cues(recipe.FAST, 8, loop=bool(frame_ms)), **stored_changes)
    earlier = make_plan(target=target_set, recipe=stored_recipe)
    run = Run(tmp_path, "nca", json.loads(json.dumps(earlier.record)), tmp_path)
    plan = make_plan(target=target_set, **call)
    matched, record = earlier_defaults.match_stored_run(plan, [run])
    assert plan.recipe.use_starter and (record == run.settings) == is_found
    expected = earlier if is_found else plan
    assert (matched.recipe, matched.decoder_recipe) == (expected.recipe, expected.decoder_recipe)


def test_match_stored_run_finds_decoder_that_release_0_7_added(tmp_path):
    plan = make_plan(target=from_figure("pepe"), parent=load_model("pepe"), detail=True)
    source = replace(plan, recipe=replace(recipe.FAST_REFINED, steps=2400)).decoder_source
    plan = replace(plan, parent=replace(plan.parent, detail=None))
    assert plan.decoder_only and plan.decoder_source != source
    assert earlier_defaults.match_stored_run(plan, [])[0].decoder_source == plan.decoder_source

    copy_run = Run(tmp_path, "nca", {"imported": "detail", "detail": source}, tmp_path)
    assert earlier_defaults.match_stored_run(plan, [copy_run])[0].decoder_source == source
    parent = replace(plan.parent, detail=replace(load_model("pepe").detail, source=source))
    assert earlier_defaults.match_stored_run(replace(plan, parent=parent), [])[0].decoder_source == source


def test_train_finds_finished_and_resumes_unfinished_decoder_of_release_0_3(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "release-0.3", tmp_path, dirs_exist_ok=True)
    options = {"target": from_figure("pepe", size=8), "detail": True, **SAMPLE_OPTIONS}
    events = []
    finished = train(name="decoder-finished", on_progress=events.append, **options).model
    assert (finished.name, events) == ("decoder-finished", [])
    assert finished.detail.source == make_plan(**options).decoder_source

    small_recipe = replace(make_plan(**options).decoder_recipe, layer_sizes=(8, 8, 4))  # As in the sample.
    monkeypatch.setattr(settings, "create_decoder_recipe", lambda effort: small_recipe)
    resumed = train(name="decoder-unfinished", on_progress=events.append, **options).model
    assert (resumed.name, events[0].phase, events[0].step) == ("decoder-unfinished", "detail", 11)
    assert resumed.detail is not None
    file_names = {path.name for path in Path("modelos/decoder-unfinished").iterdir()}
    assert not {name for name in file_names if name.endswith(".bak") or name == "detail.safetensors"}


@pytest.mark.parametrize(
    ("name", "force", "step_count", "filter_count"),
    [
        ("figure-finished", False, 0, 3),
        ("figure-unfinished", False, 3, 3),
        ("figure-unfinished", True, 3, 3),
        ("figure-finished", True, 30, 4),
    ],
)
def test_train_finds_image_run_from_before_laplacian_default(tmp_path, name, force, step_count, filter_count):
    shutil.copytree(SAMPLES / "release-0.3", tmp_path, dirs_exist_ok=True)
    image = replace(load_model(name).target, is_picture=True)  # As `from_image` sets it.
    events = []
    result = train(
        target=image, name=name, force=force, detail=False, on_step=events.append, **SAMPLE_OPTIONS
    )
    assert (result.model.name, len(events), result.model.rule.filter_count) == (
        name,
        step_count,
        filter_count,
    )
