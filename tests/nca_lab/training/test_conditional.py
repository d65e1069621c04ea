"""One rule for several targets: families and loops, from training to video."""

import json
from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest
import torch

from labkit.errors import UserError
from nca_lab import rule
from nca_lab.engines import make_engine
from nca_lab.model import load_model
from nca_lab.targets import Cast, Target
from nca_lab.tasks.conditional import MAX_LOSS_WEIGHT, build_loss_targets, get_steps_per_frame
from nca_lab.tasks.seed_survival import MIN_SEED_ALPHA, compute_survival_gradients
from nca_lab.training import Training, make_plan, train
from nca_lab.training.recipe import FAST

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


def create_square(name, left=4, side=14):
    rgba = np.zeros((side, side, 4), np.uint8)
    rgba[4:10, left : left + 6] = (*COLOURS[name], 255)
    rgba[5:9:3, left + 1 : left + 5, :3] = 255  # Stripes, because a uniform square drifts.
    rgba[4:10, left + 1, :3] = 0
    return Target(name, rgba, (7, 7))


FAMILY = Cast("squares", tuple(map(create_square, COLOURS)))
LOOP = Cast("flashing", FAMILY.targets, frame_ms=100)
SHORT_RECIPE = replace(
    FAST, steps=600, pool_size=32, rate=1.4e-2, seed_anneal_fraction=0.25
)  # Converges for any seed.


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    with chdir(directory := tmp_path_factory.mktemp("cues")):
        files = [train("regenerar", cast, recipe=SHORT_RECIPE, hidden=48).file for cast in (FAMILY, LOOP)]
    return [load_model(directory / file) for file in files]


def test_family_grows_holds_regenerates_and_morphs(trained):
    family, engine = trained[0], make_engine()
    quality = family.details["quality"]
    assert list(quality["figures"]) == list(COLOURS)
    assert ("poor" in quality, quality["morphs_finished"]) == (False, 1)
    state = family.seeds()
    for cue in (2, 0, 1):
        state = family.under(cue).roll_out(engine, state, [cue], 100)
        assert rule.loss(state, torch.from_numpy(FAMILY.targets[cue].premultiplied())) < 1e-3


def test_training_revives_seed_that_dies_under_one_cue():
    recipe = replace(SHORT_RECIPE, steps=60, fire_rate=1.0, rollout=(3, 4))
    plan, engine = make_plan(target=FAMILY, recipe=recipe, hidden=16), make_engine()
    parameters = Training(plan, engine).parameters
    parameters.w1[0] = 0
    parameters.w1[0, -1] = 1  # Hidden unit 0 is active only under the last cue, and lowers alpha.
    parameters.b1[0] = 0
    parameters.w2[rule.ALPHA, 0] = -1
    trainer = Training(plan, engine, parameters=parameters)

    def is_alive():
        model = trainer.model("a").under(2)
        return model.roll_out(engine, model.seeds(), [0], 1).any()

    assert not is_alive()
    trainer.fit()
    assert is_alive() and trainer.watchdog.lr_scale == 1


def test_compute_survival_gradients_matches_autograd():
    layers = [torch.randn(5, 9, requires_grad=True), (-torch.rand(6, 5)).requires_grad_()]
    weights, inputs = (
        rule.Weights(layers[0][:, :-1], layers[0][:, -1], layers[1], torch.zeros(6)),
        torch.randn(8),
    )
    shortfall = MIN_SEED_ALPHA - 1 - (weights.w2 @ (weights.w1 @ inputs + weights.b1).relu())[rule.ALPHA]
    assert shortfall > 0
    expected = torch.autograd.grad(shortfall**2 / 2, layers)
    torch.testing.assert_close(compute_survival_gradients(*weights, inputs), expected)


def test_loop_matches_each_frame_at_end_of_its_segment(trained):
    loop, engine = trained[1], make_engine()
    assert "poor" not in loop.details["quality"]
    for beats in (100, 101, 102):
        state = loop.roll_out(engine, loop.seeds(), [0], beats * loop.beat)
        assert rule.loss(state, torch.from_numpy(LOOP.targets[(beats - 1) % 3].premultiplied())) < 3e-3


def test_model_file_stores_conditions(trained):
    family, loop = (model.to_model_file().data for model in trained)
    assert [cue["name"] for cue in family["cues"]] == list(COLOURS)
    assert (family["format"], family["target"], "beat" in family) == (3, family["cues"][0]["target"], False)
    assert (loop["figure"], loop["beat"], loop["frameMs"]) == ("flashing", 12, 100)


@pytest.mark.parametrize(
    "values",
    [{"cues": []}, {"cues": 3}, {"cues": [{}, {}]}, {"beat": 0}, {"beat": "12"}, {"frameMs": -1}],
    ids=str,
)
def test_load_model_rejects_invalid_conditions(trained, tmp_path, values):
    data = json.dumps(trained[1].to_model_file().data | values)
    (tmp_path / "a.js").write_text(f'(globalThis.NCA_MODELOS ??= {{}})["a"] = {data};')
    with pytest.raises(UserError, match=r"a\.js"):
        load_model(tmp_path / "a.js")


@pytest.mark.parametrize("cast", [FAMILY, LOOP], ids=["family", "loop"])
def test_train_resumes_to_same_bytes(cast, interrupt_at, short_evaluation):
    options = {"recipe": replace(SHORT_RECIPE, steps=16, pool_size=6), "hidden": 8}
    uninterrupted = train("regenerar", cast, web="w", runs="r", **options)
    with pytest.raises(KeyboardInterrupt):
        train("regenerar", cast, on_progress=interrupt_at(9), **options)
    assert train("regenerar", cast, **options).file.read_bytes() == uninterrupted.file.read_bytes()


def test_get_initial_weights_keeps_condition_bias_of_known_target(trained):
    def create_child(target):
        return Training(make_plan(target=target, parent=trained[0]), make_engine()).model("child")

    blue = trained[0].under(2).weights.b1
    assert torch.allclose(create_child(create_square("blue")).weights.b1, blue, atol=1e-6)
    larger = create_child(Cast("more", (create_square("red", left=5), create_square("blue"))))
    assert torch.allclose(larger.under(1).weights.b1, blue, atol=1e-6)
    assert not torch.allclose(larger.under(0).weights.b1, trained[0].under(0).weights.b1, atol=1e-2)


def test_get_steps_per_frame_increases_with_motion():
    assert (
        get_steps_per_frame(
            Cast("jump", (create_square("red", side=30), create_square("red", left=16, side=30)), 100)
        )
        == 24
    )


def test_build_loss_targets_limits_weight_of_blank_frame():
    targets = torch.ones(3, 4, 4, 4) * torch.tensor([1, 0.5, 0])[:, None, None, None]
    [loss_target] = build_loss_targets(torch.arange(3)[:, None], 12, torch.zeros(3, 8), targets, slice(0, 3))
    assert loss_target.loss_weights.tolist() == pytest.approx([5 / 12, 5 / 3, MAX_LOSS_WEIGHT])


def test_make_plan_scales_network_and_steps_with_family_size():
    plans = [make_plan(target=Cast("many", FAMILY.targets[:1] * count)) for count in (2, 8, 16)]
    assert [plan.hidden for plan in plans] == [160, 256, 384]
    assert plans[0].recipe.steps < plans[1].recipe.steps < plans[2].recipe.steps
