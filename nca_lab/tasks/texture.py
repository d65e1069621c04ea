"""Texture synthesis: from the zero state, fill a torus with a pattern that has the exemplar's statistics.

After Niklasson, Mordvintsev, Randazzo and Levin, "Self-Organising Textures", Distill, 2021.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from labkit.errors import format_option
from nca_lab import damage, photos
from nca_lab.devices import copy_to_device
from nca_lab.engines import Engine, RolloutSegment
from nca_lab.evaluate import attach_metrics
from nca_lab.model import Checkpoint, Model, get_texture_rgba
from nca_lab.rule import State, Weights
from nca_lab.tasks.base import Batch, Task
from nca_lab.texture.features import get_exemplar
from nca_lab.texture.loss import TextureLoss
from nca_lab.training.loss import StepResult
from nca_lab.training.pool import Pool

GRID_SIDE = 64  # The rule is local, so it is trained on a small torus and runs on any other.
MAX_STATE_MAGNITUDE = 5.0  # A sample beyond this has diverged.
LOSS_SCALE = 1e4  # Keeps the gradients clear of subnormal floats, which are slow on some CPUs.
# Differences between neighbours are smaller than the values, so their weights need larger updates.
DERIVATIVE_LR_SCALE = 3.0


class TextureTask(Task):
    """A batch holds the damaged samples first, and those reset to the zero state last."""

    def create_seed_state(self) -> State:
        return torch.zeros(1, GRID_SIDE, GRID_SIDE, self.settings.channels, device=self.device)

    def get_batch(self, pool: Pool, step: int) -> Batch:
        recipe = self.recipe
        rng = self.create_rng(step)
        seed_count = int(recipe.get_seed_sample_count(step) + rng.random())  # Stochastic rounding.
        damaged_count = min(recipe.batch_size, int(recipe.damaged_sample_count + rng.random()))
        sampled_slots = rng.choice(len(pool), recipe.batch_size, replace=False).tolist()

        slots, states, conditions = pool.sample(sampled_slots)  # Sorted by ascending loss.
        if damaged_count:
            shape = GRID_SIDE, GRID_SIDE
            masks = [damage.random_disc(shape, rng, recipe.damage) for _ in range(damaged_count)]
            states[:damaged_count] = damage.wound(states[:damaged_count], masks)
        states[recipe.batch_size - seed_count :] = 0
        return Batch(
            sampled_slots=set(sampled_slots),
            slots=slots,
            states=torch.where(_is_bounded(states)[:, None, None, None], states, 0),
            conditions=conditions[:, None],
            keys=rng.integers(2**32, size=recipe.batch_size).tolist(),
            rollout_steps=int(rng.integers(*recipe.rollout, endpoint=True)),
        )

    def compute_gradients(
        self, engine: Engine, parameters: Weights, batch: Batch, on_idle: Callable[[], object]
    ) -> StepResult:
        compute_loss = self._loss
        losses = batch.states.new_empty(len(batch.states))

        @torch.enable_grad()
        def get_output_gradient(_segment_index: int, samples: slice, end_states: State) -> Tensor:
            end_states = end_states.detach().requires_grad_()
            # Each sample has its own generator, so the result does not depend on the thread count.
            generators = map(np.random.default_rng, batch.keys[samples])
            sample_losses = torch.stack(list(map(compute_loss, end_states, generators)))
            losses[samples] = sample_losses.detach()
            return torch.autograd.grad(LOSS_SCALE * sample_losses.sum(), end_states)[0]

        result = engine.forward_backward(
            parameters,
            batch.states,
            batch.keys,
            [RolloutSegment(batch.rollout_steps)],
            get_output_gradient,
            rule=self.settings.rule,
            fire_rate=self.recipe.fire_rate,
            on_idle=on_idle,
        )
        layer1 = result.layer1 * self._input_lr_scale  # The optimiser works in the scaled coordinates.
        gradients = (gradient / LOSS_SCALE for gradient in (layer1, result.layer2, result.cues))
        return StepResult(result.states, losses, *gradients)

    def get_input_lr_scale(self) -> Tensor:
        return self._input_lr_scale

    def get_preview(self, state: State) -> State:
        return get_texture_rgba(state)

    def is_healthy(self, result: StepResult) -> Tensor:
        return _is_bounded(result.states).any()

    def create_model(self, name: str, checkpoints: list[Checkpoint], metadata: dict[str, Any]) -> Model:
        settings = self.settings
        fire_rate = self.recipe.fire_rate
        return Model(
            name, settings.target, checkpoints, metadata, fire_rate, rule=settings.rule, is_texture=True
        )

    def render_snapshots(self, model: Model, engine: Engine) -> dict[str, str]:
        """Use at most the training grid, so that the cost does not grow with the exemplar."""
        target = replace(model.target, rgba=model.target.rgba[:GRID_SIDE, :GRID_SIDE])
        return photos.render_snapshots(replace(model, target=target), engine)

    def evaluate(self, model: Model, engine: Engine) -> Model:
        return attach_metrics(model, engine)

    def diagnose(self, model: Model) -> str | None:
        reason = model.details["quality"].get("poor")
        return reason and (
            f"This texture is poor: {reason}. Train it for longer, with "
            f"{format_option('steps', 2 * self.recipe.steps)}, or make a large pattern finer with a smaller "
            f"{format_option('size')}."
        )

    def get_max_rollout_shape(self) -> tuple[int, int, int]:
        return self.recipe.rollout[1], GRID_SIDE, GRID_SIDE

    @cached_property
    def _loss(self) -> TextureLoss:
        return TextureLoss(get_exemplar(self.settings.target).to(self.device), self.settings.vgg_weights)

    @cached_property
    def _input_lr_scale(self) -> Tensor:
        scales = [1.0 if entry == "identity" else DERIVATIVE_LR_SCALE for entry in self.settings.rule.filters]
        return copy_to_device(
            np.array([*np.repeat(scales, self.settings.channels), 1], np.float32), self.device
        )


def _is_bounded(states: State) -> Tensor:
    """Return False for each sample that has diverged or holds NaN."""
    return states.abs().amax((1, 2, 3)) < MAX_STATE_MAGNITUDE
