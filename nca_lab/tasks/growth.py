"""Growing one target from a seed cell, keeping it stable, and regenerating it after damage."""

import logging
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nca_lab import damage, photos, rule
from nca_lab.devices import copy_to_device
from nca_lab.engines import Engine
from nca_lab.evaluate import Metrics, attach_metrics
from nca_lab.evaluation_schedule import get_step_scale
from nca_lab.model import Checkpoint, Model
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, State, Weights
from nca_lab.rule_config import ARTICLE_RULE
from nca_lab.tasks.base import Batch, Task
from nca_lab.tasks.batch_damage import DamageSampler, Scribbles
from nca_lab.tasks.progressive_resizing import downscale_target, get_target_scale
from nca_lab.tasks.seed_survival import compute_survival_gradients
from nca_lab.training.diagnostics import diagnose_model
from nca_lab.training.loss import LossTarget, StepResult, compute_loss_and_gradients
from nca_lab.training.pool import Pool

FIXED_STEP_COST = 0.3  # The cost that resizing does not reduce, relative to full-size rollouts.
REFINEMENT_ROLLOUT_FRACTION = 0.3
HARD_EXAMPLE_LOSS_RATIO = 10  # Of the worst sample's loss to the best one's.
log = logging.getLogger(__name__)


class ScaledTargets(NamedTuple):
    """The targets at one scale of progressive resizing."""

    scale: float
    images: Tensor  # [target, height, width, 4], premultiplied, on the device
    empty_loss: Tensor  # That of an empty grid: a scalar, or one for each stacked model.
    figures: list[damage.Mask]  # For each model, the cells that most of its targets cover.


class GrowthTask(Task):
    """A batch holds the damaged samples, then the undamaged ones, then those reset to the seed state."""

    _cached_targets: ScaledTargets | None = None

    def create_seed_state(self) -> State:
        target = self.settings.target
        height, width, _ = target.rgba.shape
        return rule.create_seed_state(height, width, self.settings.channels, target.seed).to(self.device)

    def get_batch(self, pool: Pool, step: int) -> Batch:
        recipe = self.recipe
        rng = self.create_rng(step)
        scale = self._get_target_scale(step)
        is_refinement = recipe.is_refinement_step(step)
        seed_count = int(recipe.get_seed_sample_count(step) + rng.random())  # Stochastic rounding.
        damaged_count = int(recipe.damaged_sample_count + rng.random())
        rollout_steps = max(1, round(rng.integers(*recipe.rollout, endpoint=True) * self._step_scale * scale))
        if is_refinement:
            seed_count = damaged_count = 0
            rollout_steps = math.ceil(rollout_steps * REFINEMENT_ROLLOUT_FRACTION)
        keys = rng.integers(2**32, size=recipe.batch_size).tolist()
        sampled_slots = rng.choice(len(pool), recipe.batch_size, replace=False).tolist()

        first_seed_index = recipe.batch_size - seed_count
        damaged_count = min(damaged_count, first_seed_index)
        stroke_count = sum(rng.random() < recipe.stroke_damage_probability for _ in range(damaged_count))
        undamaged = slice(damaged_count, first_seed_index)

        slots = pool.sort_slots(sampled_slots)
        is_hard = None
        if stroke_count and seed_count:  # The worst sample may replace a stroke, instead of being reset.
            is_hard = self._is_hard_example(pool.losses.gather(0, slots), scale)
            tail = slots[damaged_count - 1 :]
            tail.copy_(torch.where(is_hard, tail.roll(1, 0), tail))
        states, conditions = pool.read(slots)
        switched_indices = self._switch_conditions(conditions, undamaged, rng)
        stroke_indices = set(range(damaged_count - stroke_count, damaged_count)) - set(switched_indices)
        sampler = DamageSampler(recipe, self._get_scaled_targets(scale).figures, scale, rng)
        scribbles = sampler.damage_samples(states[:damaged_count], stroke_indices, switched_indices, is_hard)
        states[first_seed_index:] = self.seed_state
        return Batch(
            sampled_slots=set(sampled_slots),
            slots=slots,
            states=self._reset_dead_samples(states),
            conditions=self._build_condition_schedule(conditions, rollout_steps),
            keys=keys,
            rollout_steps=rollout_steps,
            undamaged=undamaged,
            target_scale=scale,
            allow_offsets=[index in stroke_indices for index in range(len(slots))],
            scribbles=scribbles,
            is_refinement=is_refinement,
        )

    def compute_gradients(
        self, engine: Engine, parameters: Weights, batch: Batch, on_idle: Callable[[], object]
    ) -> StepResult:
        if batch.scribbles:
            batch = batch._replace(states=self._apply_scribbles(engine, parameters, batch, batch.scribbles))
        result = self._backpropagate(engine, parameters, batch, on_idle)
        has_seed = batch.undamaged.stop < len(batch.states)
        if has_seed and self.settings.rule.alive_mask and self.settings.rule.filters != ARTICLE_RULE.filters:
            inputs = self._get_seed_inputs(batch)
            layer1, layer2 = self.graphs.call(compute_survival_gradients, *parameters, inputs)
            result.layer1[-1] += layer1
            result.layer2[-1] += layer2
        return result

    def _backpropagate(
        self, engine: Engine, parameters: Weights, batch: Batch, on_idle: Callable[[], object]
    ) -> StepResult:
        loss_target = LossTarget(batch.rollout_steps, self.get_targets(batch.target_scale)[0])
        return self._run_engine(engine, parameters, batch, [loss_target], on_idle)

    def is_healthy(self, result: StepResult) -> Tensor:
        """Check the last sample, which grew from the seed: it must be alive, bounded and finite."""
        coverage = _get_coverage(result.states[-1])
        return (coverage > 0) & (coverage <= self.max_coverage) & torch.isfinite(result.losses[-1])

    def create_model(self, name: str, checkpoints: list[Checkpoint], metadata: dict[str, Any]) -> Model:
        settings = self.settings
        return Model(name, settings.target, checkpoints, metadata, self.recipe.fire_rate, rule=settings.rule)

    def render_snapshots(self, model: Model, engine: Engine) -> dict[str, str]:
        return photos.render_snapshots(model, engine)

    def evaluate(self, model: Model, engine: Engine) -> Model:
        if self._step_scale > 1 or len(model.targets) > 1:
            log.info("Evaluating %s, which is slow at this size.", model.name)
        return attach_metrics(model, engine)

    def diagnose(self, model: Model) -> str | None:
        return diagnose_model(Metrics(**model.details["quality"]), self.settings, model.name)

    def get_max_rollout_shape(self) -> tuple[int, int, int]:
        height, width, _ = self.settings.target.rgba.shape
        return round(self.recipe.rollout[1] * self._step_scale), height, width

    def estimate_step_cost(self, step: float) -> float:
        """A downscaled target has fewer cells for fewer steps, and a seed sample starts with one cell."""
        seed_fraction = self.recipe.get_seed_sample_count(step) / self.recipe.batch_size
        length = (1 + REFINEMENT_ROLLOUT_FRACTION) / 2 if self.recipe.is_refining(step) else 1
        return FIXED_STEP_COST + self._get_target_scale(step) ** 3 * (1 - 0.4 * seed_fraction) * length

    def get_batch_key(self) -> Hashable:
        """Tasks with equal keys draw the same random numbers and have tensors of the same shapes."""
        settings = self.settings
        if settings.loss is not rule.loss:
            return super().get_batch_key()
        return self.recipe, settings.seed, settings.target.rgba.shape, settings.network, settings.rule

    def stack(self, tasks: Sequence[Self]) -> Task:
        return StackedGrowthTask(tasks)

    def get_targets(self, scale: float) -> Tensor:
        """Return the premultiplied targets at `scale`, [target, height, width, 4], on `device`."""
        return self._get_scaled_targets(scale).images

    @cached_property
    def max_coverage(self) -> Tensor:
        """The largest healthy fraction of opaque cells: halfway between the targets' and the whole grid."""
        return (1 + _get_coverage(self._create_targets(1).images.amax(0))) / 2

    def _get_scaled_targets(self, scale: float) -> ScaledTargets:
        if self._cached_targets is None or self._cached_targets.scale != scale:
            self._cached_targets = self._create_targets(scale)
        return self._cached_targets

    def _create_targets(self, scale: float) -> ScaledTargets:
        seed_position = self.settings.target.seed
        targets = torch.stack(
            [downscale_target(target, seed_position, scale) for target in self._full_size_targets]
        )
        alpha = targets[..., ALPHA].mean(0).numpy()
        images = copy_to_device(targets.numpy(), self.device)
        return ScaledTargets(scale, images, images.square().mean(), figures=[alpha >= alpha.max() / 2])

    @cached_property
    def _full_size_targets(self) -> list[Tensor]:
        return [torch.from_numpy(target.bridged().premultiplied()) for target in self.settings.targets]

    @cached_property
    def _step_scale(self) -> float:
        return get_step_scale(max(self.settings.target.rgba.shape[:2]))

    def _get_target_scale(self, step: float) -> float:
        return get_target_scale(self.recipe.get_resize_progress(step), self.settings.mean_side)

    @cached_property
    def _seed_perception(self) -> Tensor:
        state = rule.create_seed_state(3, 3, self.settings.channels, (1, 1))
        return copy_to_device(rule.perceive(state, rule=self.settings.rule)[0, 1, 1].numpy(), self.device)

    def _get_seed_inputs(self, batch: Batch) -> Tensor:
        """Return the first layer's input in the seed cell of the last sample."""
        return self._seed_perception

    def _switch_conditions(self, conditions: Tensor, undamaged: slice, rng: np.random.Generator) -> list[int]:
        """Modify `conditions` in place, and return the indices of the samples that skip their damage."""
        return []

    def _build_condition_schedule(self, conditions: Tensor, rollout_steps: int) -> Tensor:
        return conditions[..., None]

    def _apply_scribbles(
        self, engine: Engine, parameters: Weights, batch: Batch, scribbles: Scribbles
    ) -> State:
        weights = self._get_sample_weights(parameters, batch.conditions[scribbles.samples])
        model_count = self.seed_state.shape[:-3].numel()
        keys = np.repeat(batch.keys[scribbles.samples], model_count).tolist()
        steps = self.recipe.stroke_interval_steps

        def roll_out(states: State, stroke_index: int) -> State:
            return engine.roll_out(
                weights,
                states.flatten(0, -4),
                keys,
                steps,
                rule=self.settings.rule,
                first_step=batch.rollout_steps + stroke_index * steps,  # The rollout has other update masks.
                fire_rate=self.recipe.fire_rate,
            ).view(states.shape)

        states = batch.states.clone()
        states[scribbles.samples] = self._reset_dead_samples(scribbles.apply(states, roll_out))
        return states

    def _get_sample_weights(self, parameters: Weights, conditions: Tensor) -> Weights:
        """Return the network, or the stack of networks, for samples with these `conditions`."""
        return parameters

    def _is_hard_example(self, sorted_losses: Tensor, scale: float) -> Tensor:
        """Return whether the worst sample has not healed, but is not beyond repair either."""
        empty_loss = self._get_scaled_targets(scale).empty_loss
        return (sorted_losses[-1] > HARD_EXAMPLE_LOSS_RATIO * sorted_losses[0]) & (
            sorted_losses[-1] < empty_loss
        )

    def _reset_dead_samples(self, states: State) -> State:
        """A sample with no live cell, or with NaN, has no gradient and would stay in the pool forever."""
        is_alive = states[..., ALPHA].amax((-2, -1)) > ALIVE_THRESHOLD
        if states.is_cpu and is_alive.all():  # On a GPU this test would synchronise with the host.
            return states
        return torch.where(is_alive[..., None, None, None], states, self.seed_state)

    def _run_engine(
        self,
        engine: Engine,
        weights: Weights,
        batch: Batch,
        loss_targets: Sequence[LossTarget],
        on_idle: Callable[[], object],
    ) -> StepResult:
        return compute_loss_and_gradients(
            engine,
            weights,
            batch.states,
            batch.keys,
            loss_targets,
            self.settings.loss,
            self.recipe.fire_rate,
            on_idle,
            rule=self.settings.rule,
            allow_offsets=batch.allow_offsets,
            huber_delta=0 if batch.is_refinement else self.recipe.huber_delta,
            graphs=self.graphs,
        )


class StackedGrowthTask(GrowthTask):
    """Several growth tasks with one batch key. States are [batch, model, height, width, channels]."""

    def __init__(self, tasks: Sequence[GrowthTask]) -> None:
        super().__init__(tasks[0].settings, tasks[0].device)
        self.tasks = tasks
        self.max_coverage = torch.stack([task.max_coverage for task in tasks])

    def create_seed_state(self) -> State:
        return torch.stack([task.seed_state for task in self.tasks], 1)

    def _backpropagate(
        self, engine: Engine, parameters: Weights, batch: Batch, on_idle: Callable[[], object]
    ) -> StepResult:
        batch_size, model_count = batch.states.shape[:2]
        flat_batch = batch._replace(
            states=batch.states.flatten(0, 1),
            keys=np.repeat(batch.keys, model_count).tolist(),
            allow_offsets=np.repeat(batch.allow_offsets, model_count).tolist(),
        )
        targets = self.get_targets(batch.target_scale).repeat(batch_size, 1, 1, 1)
        loss_target = LossTarget(batch.rollout_steps, targets)
        result = self._run_engine(engine, parameters, flat_batch, [loss_target], on_idle=lambda: None)
        return StepResult(*(torch.unflatten(tensor, 0, (batch_size, model_count)) for tensor in result))

    def _create_targets(self, scale: float) -> ScaledTargets:
        members = [task._get_scaled_targets(scale) for task in self.tasks]
        return ScaledTargets(
            scale,
            images=torch.cat([member.images for member in members]),
            empty_loss=torch.stack([member.empty_loss for member in members]),
            figures=[member.figures[0] for member in members],
        )


def _get_coverage(grid: Tensor) -> Tensor:
    return (grid[..., ALPHA] > ALIVE_THRESHOLD).float().mean((-2, -1))
