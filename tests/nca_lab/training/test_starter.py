"""The pretrained weights that `quick`, a loop and a large family start from."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from labkit.errors import UserError
from nca_lab.engines.cpu import CpuEngine
from nca_lab.model import load_model
from nca_lab.targets import Cast, from_figure, together
from nca_lab.training import Training, make_plan, train
from nca_lab.training.initialization import get_initial_weights, initialize_weights
from nca_lab.training.recipe import FAST, QUICK_FROM_STARTER
from nca_lab.training.runs import earlier_defaults


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"steps": 7, "hidden": 128}, True),
        ({"recipe": QUICK_FROM_STARTER}, True),
        ({"recipe": QUICK_FROM_STARTER, "channels": 8}, False),
        ({"scratch": True}, False),
        ({"hidden": 64}, False),
        ({"laplacian": True, "channels": 16}, False),
        ({"wrap": True}, True),
        ({"recipe": "paper"}, False),
        ({"experiment": "crecer"}, False),
        ({"experiment": "persistir"}, False),
    ],
)
def test_make_plan_uses_starter_only_if_compatible(small_target, options, expected):
    plan = make_plan(target=small_target, **{"recipe": "quick"} | options)
    assert bool(Training(plan, CpuEngine(1)).weights.w2.any()) == expected


@pytest.fixture(scope="module")
def family():
    return together([from_figure(name, size=8) for name in ("pepe", "crewmate")])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"steps": 7, "hidden": 300, "wrap": True}, True),
        ({"recipe": replace(FAST, use_starter=True)}, True),
        ({"recipe": replace(FAST, use_starter=True), "laplacian": False}, False),
        ({"recipe": FAST}, False),
        ({"recipe": "quick"}, False),
        ({"scratch": True}, False),
        ({"hidden": 255}, False),
        ({"channels": 8}, False),
        ({"laplacian": False}, False),
        ({"experiment": "persistir", "laplacian": True}, False),
    ],
)
def test_make_plan_uses_conditional_starter_only_if_compatible(family, options, expected):
    plan = make_plan(target=family, **{"hidden": 256} | options)
    assert bool(get_initial_weights(plan).w2.any()) == plan.recipe.use_starter == expected


@pytest.mark.parametrize(
    ("target_count", "frame_ms", "size", "expected"),
    [(7, None, 8, False), (8, None, 8, True), (2, 100, 40, True), (2, 100, 42, False)],
)
def test_make_plan_defaults_to_starter_for_loop_or_large_family(target_count, frame_ms, size, expected):
    lizard = from_figure("lizard", size=size)
    targets = tuple(replace(lizard, name=str(index)) for index in range(target_count))
    recipe = make_plan(target=Cast("lizards", targets, frame_ms=frame_ms)).recipe
    assert (recipe.use_starter, recipe.resize_fraction == 0) == (expected, expected)


def test_get_initial_weights_extends_starter_with_random_units(family):
    plans = [make_plan(target=family, hidden=hidden) for hidden in (256, 300)]
    (exact, extended), random = map(get_initial_weights, plans), initialize_weights(plans[1])
    assert torch.equal(extended.w1[:256, :64], exact.w1[:, :64]) and torch.equal(extended.b1[:256], exact.b1)
    assert torch.equal(extended.w2, torch.nn.functional.pad(exact.w2, (0, 44)))
    assert torch.equal(extended.w1[:, 64:], random.w1[:, 64:])  # The condition columns.
    assert torch.equal(extended.w1[256:], random.w1[256:])


def test_make_plan_rejects_scratch_with_parent():
    with pytest.raises(UserError, match="only one"):
        make_plan(parent=load_model("pepe"), scratch=True)


@pytest.mark.parametrize("is_family", [False, True])
def test_starter_converges_faster_than_random_weights(family, is_family):
    options = {"target": from_figure("crewmate", size=12), "recipe": "quick"}
    if is_family:
        options = {"target": family, "hidden": 256}
    recipe = make_plan(**options, steps=60).recipe

    def get_final_loss(use_starter):
        plan = make_plan(**options | {"recipe": replace(recipe, use_starter=use_starter)})
        trainer = Training(plan, CpuEngine(1))
        *_, last = (trainer.train_step() for _ in range(60))
        return last.losses.median()

    assert get_final_loss(True) < get_final_loss(False) / 2


def test_train_resumes_unfinished_scratch_run_without_starter(small_target, interrupt_at):
    with pytest.raises(KeyboardInterrupt):
        train("regenerar", small_target, recipe=earlier_defaults.QUICK, steps=3, on_progress=interrupt_at(2))
    path = Path("modelos/regenerar/run.json")
    path.write_text(path.read_text("utf-8").replace('"cuts"', '"scars": 1, "cuts"'), "utf-8")
    events = []
    train("regenerar", small_target, recipe="quick", steps=3, on_progress=events.append)
    assert [(progress.name, progress.step) for progress in events] == [("regenerar", 3)]
    assert train("regenerar", small_target, recipe="quick", steps=3).model.name == "regenerar-2"
