"""The damage of one training batch: discs, half-planes, drags and scribbles.

A stroke through cells that are still regrowing leaves fragments, which become buds and second heads. Strokes
that are applied all at once never produce those states, so a recipe may put steps between them.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from nca_lab import damage
from nca_lab.devices import copy_to_device
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, State
from nca_lab.training.recipe import Recipe

SEQUENTIAL_STROKE_COUNT_RANGE = (4, 10)  # Inclusive. The figure regrows between them, so it survives more.
SEQUENTIAL_DRAG_PROBABILITY = 0.2
MIN_SURVIVING_CELLS = 40  # At full size. A sequential stroke that would leave fewer is skipped.


class Scribbles(NamedTuple):
    """Strokes that are applied in sequence, with steps of the automaton between them."""

    samples: slice  # Of the batch.
    masks: Tensor  # [stroke, sample, height, width]: True for the cells that are kept.
    min_cell_count: float

    def apply(self, states: State, roll_out: Callable[[State, int], State]) -> State:
        """Return the scribbled `samples` of `states`. `roll_out(states, stroke_index)` runs the steps."""
        states = states[self.samples]
        for index, is_kept in enumerate(self.masks):
            if index:
                states = roll_out(states, index)
            cell_counts = ((states[..., ALPHA] > ALIVE_THRESHOLD) & is_kept).sum((-2, -1), keepdim=True)
            states = states * (is_kept | (cell_counts < self.min_cell_count))[..., None]
        return states


class DamageSampler:
    """Samples masks for `figures`, one for each stacked model, which progressive resizing has at `scale`."""

    def __init__(
        self, recipe: Recipe, figures: Sequence[damage.Mask], scale: float, rng: np.random.Generator
    ) -> None:
        self._recipe = recipe
        self._figures = figures
        self._shape: damage.Shape = figures[0].shape
        self._scale = scale
        self._stroke_scale = scale * min(1, max(self._shape) / damage.FULL_STROKE_GRID_SIDE)
        self._rng = rng

    def damage_samples(
        self,
        states: State,
        stroke_indices: Collection[int],
        skipped_indices: Collection[int],
        spares_last: Tensor | None,
    ) -> Scribbles | None:
        """Damage `states` in place, and return the damage that needs an engine.

        Args:
            states: The samples to damage. Each gets a disc or a half-plane, except as follows.
            stroke_indices: Those that get strokes.
            skipped_indices: Those that get no damage.
            spares_last: For each model, whether the last sample gets none either.
        """
        is_sequential = bool(self._recipe.stroke_interval_steps and stroke_indices)
        stroke_count = 0
        if is_sequential:
            stroke_count = int(self._rng.integers(*SEQUENTIAL_STROKE_COUNT_RANGE, endpoint=True))
        masks = np.ones((1 + stroke_count, *states.shape[:-1]), bool)  # The first is applied at once.
        for index in range(len(states)):
            if index in stroke_indices and is_sequential:
                masks[1:, index] = np.reshape(self._sample_sequence(stroke_count), masks[1:, index].shape)
            elif index in stroke_indices:
                masks[0, index] = self._erase(damage.sample_strokes(self._rng, self._stroke_scale))
            elif index not in skipped_indices:
                masks[0, index] = self._sample_disc_or_half_plane()
        is_kept = copy_to_device(masks, states.device)
        if spares_last is not None:
            is_kept[:, -1] |= spares_last[..., None, None]
        states *= is_kept[0, ..., None]
        if not is_sequential:
            return None
        samples = slice(min(stroke_indices), max(stroke_indices) + 1)
        return Scribbles(samples, is_kept[1:, samples], MIN_SURVIVING_CELLS * self._stroke_scale**2)

    def _sample_sequence(self, stroke_count: int) -> list[damage.Mask]:
        """Return the masks of independent strokes, or of the consecutive parts of one drag."""
        rng, scale = self._rng, self._stroke_scale
        if rng.random() >= SEQUENTIAL_DRAG_PROBABILITY:
            return [self._erase([damage.sample_stroke(rng, scale)]) for _ in range(stroke_count)]
        drag = damage.sample_stroke(rng, scale, is_drag=True)
        direction = drag.angle + math.pi * rng.integers(2)
        extent = max(self._shape) / 2 * self._scale
        y, x = (np.arange(side) - side / 2 for side in self._shape)
        progress = (x * math.cos(direction) + y[:, None] * math.sin(direction)) / (2 * extent) + 0.5
        part_indices = (progress * stroke_count).astype(int).clip(0, stroke_count - 1)
        is_kept = self._erase([drag])
        return [is_kept | (part_indices != index) for index in range(stroke_count)]

    def _erase(self, strokes: Sequence[damage.Stroke]) -> damage.Mask:
        return np.stack([damage.erase_strokes(figure, strokes) for figure in self._figures])

    def _sample_disc_or_half_plane(self) -> damage.Mask:
        rng = self._rng
        if rng.random() < self._recipe.half_plane_damage_probability:
            return damage.cut(self._shape, rng.uniform(0, math.tau), self._scale * rng.uniform(-0.1, 0.1))
        return damage.random_disc(self._shape, rng, self._recipe.damage.scale(self._scale))
