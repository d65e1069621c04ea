"""A training's `RuleConfig` reaches the engine, the stored settings, the model and its children."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from labkit.errors import UserError
from labkit.runs import list_runs
from nca_lab import RuleConfig, rule
from nca_lab.engines import make_engine
from nca_lab.model import load_model
from nca_lab.targets import from_figure, from_image, from_text, together
from nca_lab.training import Training, make_plan, train
from nca_lab.training.recipe import FAST

pytestmark = pytest.mark.usefixtures("short_evaluation")

SHORT_RECIPE = replace(FAST, steps=3, rollout=(4, 6))
BOX_FILTER = [[1 / 9] * 3] * 3
CUSTOM_RULE = RuleConfig(("identity", BOX_FILTER), padding="circular")


def test_make_plan_applies_laplacian_and_wrap(small_target):
    plan = make_plan(target=small_target, laplacian=True, wrap=True)
    assert plan.rule == RuleConfig(("identity", "sobel_x", "sobel_y", "laplacian"), "circular")
    assert plan.network == (16, 128)
    assert make_plan(target=small_target, rule=plan.rule, laplacian=False, wrap=False).rule == RuleConfig()
    with pytest.raises(UserError, match="RuleConfig"):
        make_plan(target=small_target, rule="laplacian")


@pytest.mark.parametrize("is_family", [False, True])
def test_train_step_follows_rule_on_fast_and_reference_engines(small_target, is_family):
    target = together([small_target, from_figure("pepe", size=10)]) if is_family else small_target
    plan = make_plan(target=target, recipe=SHORT_RECIPE, rule=CUSTOM_RULE, hidden=8)
    fast, reference = (Training(plan, make_engine(name, threads=1)) for name in ("cpu", "reference"))
    fast.step()
    reference.load_state_dict(fast.state_dict())
    actual, expected = fast.step(), reference.step()
    assert actual.layer1.shape[1:] == (8, 2 * 16 + 2 * is_family + 1)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-3)


def test_train_stores_rule_and_passes_it_to_child(small_target, interrupt_at):
    options = {"target": small_target, "recipe": SHORT_RECIPE, "hidden": 8}
    with pytest.raises(KeyboardInterrupt):
        train(rule=CUSTOM_RULE, on_progress=interrupt_at(2), **options)
    assert train(**options).model.name == "regenerar-2"
    model = train(rule=CUSTOM_RULE, **options).model
    assert (model.name, model.rule) == ("regenerar", CUSTOM_RULE)
    assert ["rule_config" in run.settings for run in list_runs()] == [True, False]

    assert train(parent="regenerar", recipe=SHORT_RECIPE).model.rule == CUSTOM_RULE
    assert make_plan(parent=model, wrap=False).rule == replace(CUSTOM_RULE, padding="zeros")
    with pytest.raises(UserError, match="keeps them"):
        make_plan(parent=model, laplacian=True)

    Path("modelos/regenerar/regenerar.js").unlink()
    assert load_model("regenerar").rule == CUSTOM_RULE  # Rebuilt from the state file.


def test_train_marks_model_of_edited_rule_module(small_target, monkeypatch):
    original_propose = rule.propose
    with monkeypatch.context() as patch:
        patch.setattr(rule, "propose", lambda *arguments: original_propose(*arguments).tanh())
        model = train(target=small_target, recipe=SHORT_RECIPE, hidden=8).model
        assert model.rule.edit_hash
    with pytest.raises(UserError, match=r"edited rule\.py"):
        load_model(model.name).roll_out(make_engine("cpu"), model.seeds(), [0], 1)


def test_make_plan_defaults_to_laplacian_except_for_one_emoji(small_target):
    image = from_image(from_figure("pepe").fine, size=10)
    plan = make_plan(target=image)
    assert (plan.rule.filters[-1], plan.channels) == ("laplacian", 16)
    assert (plan.recipe.steps, make_plan(target=image, steps=4000).recipe.steps) == (2000, 4000)
    assert make_plan(target=from_text("nca lab")).network == (16, 192)
    for target in from_figure("pepe"), together([small_target, small_target]):
        assert make_plan(target=target).rule == plan.rule
    assert make_plan(target=image, channels=8, wrap=True).network == (8, 128)
    for options in (
        {"target": from_figure("lizard")},
        {"experiment": "crecer"},
        {"recipe": "paper"},
        {"recipe": "quick"},
        {"laplacian": False},
        {"rule": RuleConfig()},
        {"parent": load_model("regenerar")},
    ):
        plan = make_plan(**{"target": image} | options)
        assert (plan.rule, plan.channels) == (RuleConfig(), 16), options


def test_make_plan_refines_only_figure_that_fits_its_network():
    def is_refined(*arguments, **options):
        return (
            make_plan(
                "regenerar", from_figure(*arguments, size=options.pop("size", 40)), **options
            ).recipe.refinement_fraction
            > 0
        )

    assert is_refined("lizard") and is_refined("pepe")
    assert not is_refined("lizard", steps=600)
    assert not is_refined("pepe", laplacian=False) and not is_refined("pepe", size=64)


def test_train_distinguishes_run_without_laplacian_from_run_of_previous_default(small_target):
    image = replace(small_target, name="a", is_picture=True)
    options = {"target": image, "recipe": SHORT_RECIPE, "hidden": 8, "detail": False}
    assert train(laplacian=False, **options).model.name == "a-regenerar"
    model = train(**options).model
    assert (model.name, model.rule.filter_count) == ("a-regenerar-2", 4)
