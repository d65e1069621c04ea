"""Recovery from the damage that a pointer does: a dragged eraser, a few swipes, or a scribble."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nca_lab import damage, rule
from nca_lab.alignment import align_target
from nca_lab.engines import Engine
from nca_lab.evaluation_schedule import DEFAULT_GRID_SIDE
from nca_lab.model import Model
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, State

# Lengths are in cells. They shrink in proportion on a grid smaller than the default.
ERASER_RADIUS = 6
DRAG_SPEED = 3  # cells a step
STROKE_RADIUS = 4
MIN_REMAINING_CELLS = 30  # a sample with fewer mature cells after the damage is not counted

RECOVERY_STEPS = 400
CHECK_INTERVAL_STEPS = 50
# Fractions of an empty grid's loss.
MAX_BASELINE_LOSS = 0.1  # caps the undamaged loss, since a return to something worse is not a recovery
RECOVERED_MARGIN = 0.03  # above the undamaged loss, after RECOVERY_STEPS
SETTLED_MARGIN = 0.003  # a sample within it has recovered early, and is not simulated further
OVERGROWN_LOSS = 3.0  # a sample above it has failed, likewise
BATCH_SIZE = 8  # bounds the memory


class StrokeSchedule(NamedTuple):
    stroke_count: int
    interval_steps: int


SWIPES = StrokeSchedule(stroke_count=5, interval_steps=20)
SCRIBBLE = StrokeSchedule(stroke_count=10, interval_steps=4)
# The cells to erase, [batch, height, width], and the steps that follow.
DamageSequence = Iterator[tuple[NDArray[np.bool_], int]]


class StrokeEvaluator:
    """Damages copies of `grown_states`, and counts those that return to the target at any offset."""

    def __init__(self, model: Model, engine: Engine, grown_states: State, rng: np.random.Generator) -> None:
        """For a loop, `grown_states` must be at the end of a period, where its last frame is due."""
        self.model = model
        self.engine = engine
        self.grown_states = grown_states
        self.rng = rng
        self.target = torch.from_numpy(model.targets[-1].bridged().premultiplied()).to(engine.device)
        self.baseline_loss = min(float(self._compute_relative_loss(grown_states).median()), MAX_BASELINE_LOSS)
        self.scale = min(1.0, max(model.grid_shape) / DEFAULT_GRID_SIDE)
        alpha = model.target.rgba[..., ALPHA]
        self.opaque_cells = np.argwhere(alpha >= alpha.max() / 2)

    def measure(self, trial_count: int) -> dict[str, float]:
        """Return the fraction of `trial_count` trials of each kind of damage that recover."""
        generators: dict[str, Callable[[int], DamageSequence]] = {
            "drags_healed": self._generate_drag,
            "swipes_healed": lambda batch_size: self._generate_strokes(batch_size, SWIPES),
            "scribbles_healed": lambda batch_size: self._generate_strokes(batch_size, SCRIBBLE),
        }
        batches = torch.split(torch.arange(trial_count) % len(self.grown_states), BATCH_SIZE)
        fractions = {}
        for name, generate_damage in generators.items():
            counts = [
                self._run_trials(self.grown_states[rows], generate_damage(len(rows))) for rows in batches
            ]
            recovered_count, valid_count = np.sum(counts, axis=0)
            fractions[name] = float(recovered_count / max(valid_count, 1))
        return fractions

    def _run_trials(self, states: State, damage_sequence: DamageSequence) -> tuple[int, int]:
        """Damage `states` in place. Return how many recover, and how many kept enough cells to count."""
        step = 0
        for erase_mask, step_count in damage_sequence:
            states[np.nonzero(erase_mask)] = 0  # far fewer cells than a product with the mask touches
            states = self._roll_out(states, step, step_count)
            step += step_count
        min_cell_count = min(MIN_REMAINING_CELLS * self.scale**2, len(self.opaque_cells) / 4)
        states = states[(states[..., ALPHA] > ALIVE_THRESHOLD).sum((1, 2)) >= min_cell_count]
        valid_count = len(states)

        period = self.model.beat * len(self.model.targets) if self.model.beat else 1
        end_step = step + self.model.scale_step_count(RECOVERY_STEPS)
        recovered_count = 0
        while len(states) and step < end_step:
            step_count = CHECK_INTERVAL_STEPS + -(step + CHECK_INTERVAL_STEPS) % period
            states = self._roll_out(states, step, step_count)
            step += step_count
            losses = self._compute_relative_loss(states)
            recovered = losses < self.baseline_loss + (
                SETTLED_MARGIN if step < end_step else RECOVERED_MARGIN
            )
            recovered_count += int(recovered.sum())
            states = states[~recovered & (losses < OVERGROWN_LOSS)]
        return recovered_count, valid_count

    def _compute_relative_loss(self, states: State) -> Tensor:
        """Each sample's loss at its best offset, as a fraction of an empty grid's."""
        losses = rule.loss(states, align_target(states, self.target))
        return (losses / self.target.square().mean().clamp(min=1e-12)).nan_to_num(OVERGROWN_LOSS)

    def _roll_out(self, states: State, first_step: int, step_count: int) -> State:
        keys = self.rng.integers(2**32, size=len(states)).tolist()
        return self.model.roll_out(self.engine, states, keys, step_count, first_step=first_step)

    def _generate_drag(self, batch_size: int) -> DamageSequence:
        """The eraser crosses the whole figure, so the cells regrow behind it as it moves."""
        shape = self.model.grid_shape
        lines = [damage.get_line_coordinates(shape, *line) for line in self._sample_lines(batch_size)]
        along, across = np.stack(lines, 1).astype(np.float32) / self.scale
        half_step_count = round(2 / 3 * max(self.model.grid_shape) / (DRAG_SPEED * self.scale))
        for index in range(-half_step_count, half_step_count + 1):
            yield (along - DRAG_SPEED * index) ** 2 + across**2 <= ERASER_RADIUS**2, 1

    def _generate_strokes(self, batch_size: int, schedule: StrokeSchedule) -> DamageSequence:
        size = self.scale * damage.STROKE_HALF_LENGTH, self.scale * STROKE_RADIUS
        for _ in range(schedule.stroke_count):
            masks = [
                damage.create_stroke_mask(self.model.grid_shape, *line, *size)
                for line in self._sample_lines(batch_size)
            ]
            yield ~np.stack(masks), schedule.interval_steps

    def _sample_lines(self, count: int) -> list[tuple[NDArray[np.intp], float]]:
        """The origins and the angles of lines through the figure."""
        origins = self.rng.choice(self.opaque_cells, count)
        return list(zip(origins, self.rng.uniform(0, 2 * np.pi, count), strict=True))
