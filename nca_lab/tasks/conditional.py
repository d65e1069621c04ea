"""One rule for several targets, selected by conditioning: a family of targets, or the frames of a loop.

The condition (the manual's "cue") is a one-hot input of the network. Each condition therefore has a column
in the first layer, and selecting it adds that column to the hidden layer's bias in every cell.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_lab.engines import Engine
from nca_lab.evaluation_schedule import get_step_scale
from nca_lab.model import Checkpoint, Model
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, Weights
from nca_lab.targets import Cast
from nca_lab.tasks.base import Batch, Task
from nca_lab.tasks.growth import GrowthTask
from nca_lab.training.initialization import split_parameters
from nca_lab.training.loss import LossTarget, StepResult

MIN_STEPS_PER_FRAME = 12  # On the default grid.
MAX_STEPS_PER_FRAME = 48
FINAL_SEGMENT_COUNT = 2  # A growing or regenerating sample has a loss only in this many last segments.
MAX_LOSS_WEIGHT = 8  # Relative to an average target. Without it, a blank frame would dominate the loss.


class ConditionalTask(GrowthTask):
    """A family has one rollout segment. A loop has one for each frame that the rollout covers."""

    @cached_property
    def steps_per_frame(self) -> int | None:
        """None unless the targets are a loop."""
        assert self.settings.target_set
        return get_steps_per_frame(self.settings.target_set)

    def _backpropagate(
        self, engine: Engine, parameters: Weights, batch: Batch, on_idle: Callable[[], object]
    ) -> StepResult:
        condition_count = self.settings.condition_count
        weights, condition_biases = split_parameters(parameters, condition_count)
        loss_targets = build_loss_targets(
            batch.conditions,
            self.steps_per_frame or batch.rollout_steps,
            condition_biases,
            self.get_targets(batch.target_scale),
            batch.undamaged,
        )
        result = self._run_engine(engine, weights, batch, loss_targets, on_idle)
        one_hot = batch.conditions[..., None] == torch.arange(condition_count, device=self.device)
        condition_gradient = result.cues.mT @ one_hot.float()  # [batch, hidden, condition]
        layer1_gradient = torch.cat(
            [result.layer1[..., :-1], condition_gradient, result.layer1[..., -1:]], -1
        )
        return result._replace(layer1=layer1_gradient)

    def create_model(self, name: str, checkpoints: list[Checkpoint], metadata: dict[str, Any]) -> Model:
        model = super().create_model(name, checkpoints, metadata)
        return replace(model, cast=self.settings.target_set, beat=self.steps_per_frame)

    def get_batch_key(self) -> Hashable:
        return Task.get_batch_key(self)  # Conditional tasks cannot be stacked.

    def _get_seed_inputs(self, batch: Batch) -> Tensor:
        one_hot = batch.conditions[-1, 0] == torch.arange(self.settings.condition_count, device=self.device)
        return torch.cat([self._seed_perception, one_hot.float()])

    def _get_sample_weights(self, parameters: Weights, conditions: Tensor) -> Weights:
        weights, condition_biases = split_parameters(parameters, self.settings.condition_count)
        stack = Weights(*(tensor.expand(len(conditions), *tensor.shape) for tensor in weights))
        return stack._replace(b1=stack.b1 + condition_biases[conditions[:, 0]])

    def _switch_conditions(self, conditions: Tensor, undamaged: slice, rng: np.random.Generator) -> list[int]:
        """Give seed samples a random condition. In a family, some samples switch instead of being damaged."""
        condition_count = self.settings.condition_count
        for index in range(undamaged.stop, len(conditions)):
            conditions[index].fill_(int(rng.integers(condition_count)))
        probability = 0 if self.steps_per_frame else self.recipe.condition_switch_probability
        switched_indices = [index for index in range(undamaged.start) if rng.random() < probability]
        for index in switched_indices:
            conditions[index].add_(int(rng.integers(1, condition_count))).remainder_(condition_count)
        return switched_indices

    def _build_condition_schedule(self, conditions: Tensor, rollout_steps: int) -> Tensor:
        """A loop continues with the frame after the one in `conditions`."""
        if self.steps_per_frame is None:
            return conditions[:, None]
        segment_count = max(1, math.floor(rollout_steps / self.steps_per_frame + 0.5))
        segments = torch.arange(segment_count, device=conditions.device)
        return (conditions[:, None] + 1 + segments) % self.settings.condition_count


def get_steps_per_frame(target_set: Cast) -> int | None:
    """Return enough steps for live cells to spread from each frame to the next, or None for a family."""
    if target_set.frame_ms is None:
        return None
    alphas = torch.stack([torch.from_numpy(t.premultiplied())[..., ALPHA] for t in target_set.targets])
    reached = (alphas > ALIVE_THRESHOLD).float()
    next_frame_mask = (alphas > 0.5).roll(-1, 0)
    step_count = 0
    while step_count < MAX_STEPS_PER_FRAME and (next_frame_mask > reached).any():
        reached = F.max_pool2d(reached, 3, stride=1, padding=1)
        step_count += 2  # Half of the cells update at each step.
    return max(step_count, round(MIN_STEPS_PER_FRAME * get_step_scale(max(alphas.shape[1:]))))


def build_loss_targets(
    schedule: Tensor, segment_steps: int, condition_biases: Tensor, targets: Tensor, undamaged: slice
) -> list[LossTarget]:
    """Return a `LossTarget` for each rollout segment.

    Args:
        schedule: The condition indices, [batch, segment].
        segment_steps: The length of each segment.
        condition_biases: [condition, hidden].
        targets: [condition, height, width, 4].
        undamaged: The samples that have a loss in every segment.
    """
    mean_squares = targets.square().mean((1, 2, 3))
    # Normalise by the loss of an empty grid, so that a thin target counts as much as a large one.
    target_weights = (mean_squares.mean() / mean_squares).clamp(max=MAX_LOSS_WEIGHT)
    is_undamaged = targets.new_zeros(len(schedule))
    is_undamaged[undamaged] = 1
    first_final_segment = schedule.shape[1] - FINAL_SEGMENT_COUNT
    return [
        LossTarget(
            segment_steps,
            targets[conditions],
            condition_biases[conditions],
            target_weights[conditions] * (1 if segment >= first_final_segment else is_undamaged),
        )
        for segment, conditions in enumerate(schedule.T)
    ]
