import copy
import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from nca_lab.damage import erase_strokes, random_disc, sample_strokes
from nca_lab.engines import RolloutSegment
from nca_lab.engines.cpu import CpuEngine
from nca_lab.model import Checkpoint, Model, load_model
from nca_lab.rule import ALPHA, create_seed_state, loss
from nca_lab.targets import from_text
from nca_lab.tasks.batch_damage import Scribbles
from nca_lab.tasks.progressive_resizing import downscale_target, get_target_scale
from nca_lab.training import Training, history, make_plan
from nca_lab.training.loss import LossTarget, compute_loss_and_gradients
from nca_lab.training.pool import DensePool, SparsePool
from nca_lab.training.recipe import FAST, PAPER, RECIPES
from nca_lab.training.watchdog import CHECK_INTERVAL_STEPS

SHORT_RECIPE = replace(FAST, steps=20, pool_size=24, rollout=(3, 5))


class RecordingEngine(CpuEngine):
    """Records its arguments, and returns sample i as a grid filled with i + 1."""

    def forward_backward(self, weights, states, keys, segments, get_output_gradient, **options):
        self.states = states.clone()
        self.steps = segments[0].steps
        result = super().forward_backward(
            weights, states, keys, [RolloutSegment(1)], get_output_gradient, **options
        )
        labels = torch.arange(1.0, len(states) + 1)[:, None, None, None].expand_as(states).clone()
        get_output_gradient(0, slice(None), labels)
        return result._replace(states=labels)


def describe_second_batch(experiment, recipe):
    """Describe each sample of a batch that is drawn from a pool that holds only the previous batch."""
    plan = make_plan(experiment, recipe=recipe, steps=2)
    engine = RecordingEngine(1)
    trainer = Training(plan, engine)
    trainer.pool = SparsePool(plan.recipe.batch_size, trainer.task.seed_state)
    trainer.train_step()
    trainer.train_step()
    assert plan.recipe.rollout[0] <= engine.steps <= plan.recipe.rollout[1]
    return [
        "seed"
        if torch.equal(state, trainer.task.seed_state[0])
        else (int(state.max()), "undamaged" if state.all() else "damaged")
        for state in engine.states
    ]


def test_paper_recipe_matches_article():
    damaged = [(rank, "damaged") for rank in (1, 2, 3)]
    undamaged = [(rank, "undamaged") for rank in (4, 5, 6, 7)]
    assert describe_second_batch("regenerar", "paper") == [*damaged, *undamaged, "seed"]
    assert (PAPER.pool_size, PAPER.rollout) == (1024, (64, 96))
    assert (PAPER.get_learning_rate(2000), PAPER.get_learning_rate(2001)) == (2e-3, 2e-4)


@pytest.mark.parametrize("recipe", RECIPES)
def test_get_batch_has_no_pool_for_crecer_and_no_damage_for_persistir(recipe):
    assert set(describe_second_batch("crecer", recipe)) == {"seed"}
    samples = describe_second_batch("persistir", recipe)
    assert {sample[1] for sample in samples if sample != "seed"} == {"undamaged"}


def create_trainer_with_pool(target, losses, **changes):
    """Slot i of the pool has the loss `losses[i]`, and a grid filled with i + 1."""
    recipe = replace(FAST, pool_size=4, seed_anneal_fraction=0, resize_fraction=0, **changes)
    trainer = Training(make_plan(target=target, recipe=recipe), CpuEngine(1))
    states = torch.ones_like(trainer.task.seed_state) * torch.arange(1.0, 5)[:, None, None, None]
    trainer.pool.commit(torch.arange(4), states, torch.zeros(4), torch.tensor(losses))
    return trainer


@pytest.mark.parametrize(
    ("worst_loss", "expected_slots", "is_damaged"),
    [(1e-3, [3, 0, 1, 2], False), (4e-6, [0, 1, 2, 3], True), (0.9, [0, 1, 2, 3], True)],
    ids=["unhealed", "healed", "overgrown"],
)
def test_get_batch_replays_hard_example_in_place_of_strokes(
    small_target, worst_loss, expected_slots, is_damaged
):
    losses = [1e-6, 2e-6, 3e-6, worst_loss]
    trainer = create_trainer_with_pool(
        small_target, losses, damaged_sample_count=1, stroke_damage_probability=1
    )
    batch = trainer.task.get_batch(trainer.pool, 2)
    assert batch.slots.tolist() == expected_slots
    assert batch.states[0].max() == expected_slots[0] + 1 and (batch.states[0].min() == 0) == is_damaged
    assert batch.allow_offsets == [True, False, False, False]
    assert torch.equal(batch.states[3:], trainer.task.seed_state)


@pytest.mark.parametrize(
    ("worst_loss", "is_damaged"), [(1e-3, False), (4e-6, True)], ids=["unhealed", "healed"]
)
def test_get_batch_defers_sequential_strokes_and_spares_hard_example(small_target, worst_loss, is_damaged):
    changes = {"damaged_sample_count": 1, "stroke_damage_probability": 1, "stroke_interval_steps": 3}
    trainer = create_trainer_with_pool(small_target, [1e-6, 2e-6, 3e-6, worst_loss], **changes)
    batches = [trainer.task.get_batch(trainer.pool, step) for step in range(1, 40)]
    assert {len(batch.scribbles.masks) for batch in batches} == set(range(4, 11))
    for batch in batches:
        assert batch.states[0].all() and batch.scribbles.samples == slice(0, 1)
        assert bool(batch.scribbles.masks.all()) != is_damaged


def test_scribbles_regrow_between_strokes_and_skip_a_fatal_one():
    masks = torch.ones(3, 1, 1, 6, dtype=torch.bool)
    masks[0, ..., :2] = masks[1] = masks[2, ..., 5:] = False
    states = Scribbles(slice(1, 2), masks, 2).apply(
        torch.ones(2, 1, 6, 4), lambda states, index: states + index
    )
    assert states[..., 0].flatten().tolist() == [3, 3, 4, 4, 4, 0]


@pytest.mark.parametrize("is_family", [False, True])
def test_compute_gradients_runs_each_samples_network_between_strokes(is_family):
    model = load_model("gallery/family" if is_family else "gallery/regenerar")
    cues = [1, 3] if is_family else [0, 0]
    recipe = replace(FAST, batch_size=2, pool_size=2, stroke_interval_steps=20)
    trainer = Training(make_plan(parent=model, recipe=recipe), CpuEngine(1))
    seeds = model.seeds(2)
    batch = trainer.task.get_batch(trainer.pool, 1)._replace(
        states=seeds,
        conditions=torch.tensor(cues)[:, None],
        rollout_steps=1,
        allow_offsets=(),
        scribbles=Scribbles(slice(0, 2), torch.ones(6, *seeds.shape[:3], dtype=torch.bool), 0),
    )
    result = trainer.task.compute_gradients(trainer.engine, trainer.parameters, batch, lambda: None)
    assert result.losses.max() < 3e-3  # Each has grown into its own target. A seed's loss is ten times that.
    assert torch.equal(batch.states, model.seeds(2))


def test_get_batch_alternates_short_undamaged_rollouts_at_the_end(small_target):
    trainer = create_trainer_with_pool(
        small_target, [0.0] * 4, steps=10, rollout=(50, 50), refinement_fraction=0.4
    )
    batches = {step: trainer.task.get_batch(trainer.pool, step) for step in range(1, 11)}
    assert [step for step, batch in batches.items() if batch.states.all()] == [7, 9]
    assert [batch.rollout_steps for batch in batches.values()] == [50] * 6 + [15, 50] * 2


def test_erase_strokes_leaves_part_of_the_figure():
    figure = from_text("nca lab").rgba[..., ALPHA] > 128
    rng = np.random.default_rng(0)
    scribbles = [strokes for _ in range(200) if len(strokes := sample_strokes(rng)) > 1]
    fractions = [erase_strokes(figure, strokes)[figure].mean() for strokes in scribbles]
    assert 0.02 <= min(fractions) < 0.05 and max(fractions) < 0.9


def test_compute_loss_and_gradients_differentiates_the_huber_loss():
    def compute_huber_loss(states, target):
        errors = torch.nn.functional.huber_loss(states[..., :4], target[None], reduction="none", delta=0.05)
        return 2 * errors.mean((1, 2, 3))

    model = load_model("gallery/regenerar")
    loss_targets = [LossTarget(20, torch.from_numpy(model.target.premultiplied()))]
    arguments = CpuEngine(1), model.weights, model.seeds(), [0], loss_targets
    actual = compute_loss_and_gradients(*arguments, loss, huber_delta=0.05)
    torch.testing.assert_close(
        actual.layer2, compute_loss_and_gradients(*arguments, compute_huber_loss).layer2
    )
    assert not torch.allclose(actual.layer2, compute_loss_and_gradients(*arguments, loss).layer2)


def test_compute_loss_and_gradients_aligns_only_the_allowed_samples():
    model, engine = load_model("gallery/regenerar"), CpuEngine(1)
    weights, target = model.weights, torch.from_numpy(model.target.premultiplied())
    grown = model.roll_out(engine, model.seeds(), [0], 120)

    def run_step(states, allow_offsets):
        loss_targets = [LossTarget(4, target)]
        return compute_loss_and_gradients(
            engine, weights, states, [1, 1], loss_targets, loss, fire_rate=1, allow_offsets=allow_offsets
        )

    expected = run_step(grown.repeat(2, 1, 1, 1), ())
    actual = run_step(grown.roll((2, -1), (1, 2)).repeat(2, 1, 1, 1), [True, False])
    for name in ("states", "losses", "layer1"):
        torch.testing.assert_close(getattr(actual, name)[0], getattr(expected, name)[0])
    assert actual.losses[1] > 10 * actual.losses[0]


def test_get_batch_rounds_damaged_sample_count_stochastically(small_target):
    recipe = replace(FAST, damaged_sample_count=0.25, seed_anneal_fraction=0)
    trainer = Training(make_plan(target=small_target, recipe=recipe), CpuEngine(1))
    counts = [trainer.task.get_batch(trainer.pool, step).undamaged.start for step in range(200)]
    assert set(counts) == {0, 1}
    assert np.mean(counts) == pytest.approx(0.25, abs=0.08)


def test_prefetch_batch_does_not_change_weights(small_target, monkeypatch):
    def get_trained_weights():
        trainer = Training(make_plan(target=small_target, recipe=SHORT_RECIPE, hidden=8), CpuEngine(2))
        trainer.fit()
        return trainer.weights

    expected = get_trained_weights()
    monkeypatch.setattr(Training, "_prefetch_batch", lambda self, current_batch: None)
    assert all(map(torch.equal, get_trained_weights(), expected))


def test_load_state_dict_resumes_exactly(small_target):
    plan = make_plan(target=small_target, recipe=SHORT_RECIPE, hidden=8)
    original, resumed = Training(plan, CpuEngine(1)), Training(plan, CpuEngine(1))
    states = []
    original.fit([lambda trainer, result: states.append(copy.deepcopy(trainer.state_dict()))])
    assert len(states) == 20
    resumed.load_state_dict(states[12])
    resumed.fit()
    assert all(map(torch.equal, resumed.weights, original.weights))
    assert resumed.history.get_loss_curve() == original.history.get_loss_curve()
    assert resumed.history.get_step_metrics() == original.history.get_step_metrics(after_step=13)


def test_random_disc_covers_wide_target():
    opaque = from_text("nca lab").rgba[..., ALPHA] > 128
    rng = np.random.default_rng(0)
    erased = np.stack([opaque & ~random_disc(opaque.shape, rng) for _ in range(300)])
    assert erased.any((1, 2)).mean() > 0.95
    assert erased.any(0).sum() == opaque.sum()


@pytest.mark.parametrize("source_type", [SparsePool, DensePool])
@pytest.mark.parametrize("destination_type", [SparsePool, DensePool])
def test_pool_round_trips_and_sorts_by_loss(source_type, destination_type):
    seed_state = create_seed_state(4, 5, 6, (1, 1))
    states = torch.randn(2, 4, 5, 6) * (torch.rand(2, 4, 5, 1) < 0.5)
    source = source_type(3, seed_state, condition_count=9)
    destination = destination_type(3, seed_state, condition_count=9)
    source.commit(torch.tensor([2, 0]), states, torch.tensor([7, 8]), torch.tensor([0.5, 0.25]))
    destination.load_state_dict(source.state_dict())
    slots, sampled_states, conditions = destination.sample([1, 0, 2])
    assert slots.tolist() == [0, 2, 1]
    assert torch.equal(sampled_states, torch.cat([states.flip(0), seed_state]))
    assert conditions.tolist() == [8, 7, 1]
    with pytest.raises((IndexError, RuntimeError)):
        destination.load_state_dict(source.state_dict() | {"cells1": torch.tensor([20])})


def test_downscale_target_covers_seed_position_and_reaches_full_size():
    target = torch.zeros(72, 72, 4)
    target[18:28, 45:55] = 1
    scales = [get_target_scale(progress / 10, 72) for progress in range(11)]
    assert scales == sorted(scales)
    assert scales[0] < 0.5
    assert torch.equal(downscale_target(target, (23, 50), scales[-1]), target)
    for scale in scales:
        downscaled = downscale_target(target, (23, 50), scale)
        assert downscaled[23, 50, ALPHA] > 0.9
        assert float(downscaled.sum() / target.sum()) == pytest.approx(scale**2, rel=0.1)


@pytest.mark.parametrize("alpha_weight", [-50.0, 1e4, math.inf], ids=["dies", "fills", "overflows"])
def test_watchdog_rolls_back_divergence(small_target, alpha_weight):
    trainer = Training(make_plan(target=small_target, hidden=16, steps=1000), CpuEngine(1))
    for _ in range(4 * CHECK_INTERVAL_STEPS):
        result = trainer.step()
        if trainer.step_count == 2 * CHECK_INTERVAL_STEPS:
            trainer.layers[1] = trainer.layers[1].index_fill(0, torch.tensor(ALPHA), alpha_weight)
            loss_before = result.losses[-1]
    assert trainer.watchdog.lr_scale < 1
    assert result.losses[-1] < 3 * loss_before


def test_watchdog_reinitializes_weights_that_were_never_healthy(small_target):
    weights = Training(make_plan(target=small_target, hidden=32), CpuEngine(1)).weights
    dead_model = Model("dead", small_target, [Checkpoint(0, weights._replace(w2=weights.w2 - 50))])
    trainer = Training(make_plan(parent=dead_model, steps=1000), CpuEngine(2))
    *_, last_result = (trainer.step() for _ in range(4 * CHECK_INTERVAL_STEPS))
    assert last_result.states[-1].any()


def test_add_checkpoint_prunes_to_size_limit_and_keeps_first_and_last(small_target, monkeypatch):
    monkeypatch.setattr(history, "MAX_CHECKPOINT_BYTES", 300_000)
    trainer = Training(make_plan(target=small_target), CpuEngine(1))
    for step in (25, 50, *range(1000, 40_001, 1000)):
        trainer.history.add_checkpoint(Checkpoint(step, trainer.weights), cell_count=0)
    checkpoints = trainer.history.checkpoints
    assert (checkpoints[0].step, checkpoints[-1].step) == (25, 40_000)
    assert 200_000 < len(Model("a", small_target, checkpoints).to_model_file().to_script()) < 300_000
