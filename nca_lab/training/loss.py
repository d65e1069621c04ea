"""Connects a PyTorch loss to an engine, which asks for the gradient at the end of each rollout segment."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from labkit.errors import UserError
from nca_lab import rule as definition
from nca_lab.alignment import find_training_offsets, shift_grids
from nca_lab.cuda_graphs import GraphCache
from nca_lab.devices import copy_to_device
from nca_lab.engines import Engine, RolloutSegment
from nca_lab.engines.base import pad_channels
from nca_lab.rule import VISIBLE, State, Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.update_mask import FIRE_RATE

Loss: TypeAlias = Callable[[State, Tensor], Tensor]  # (states, target) -> [batch], like `rule.loss`


class LossTarget(NamedTuple):
    """A rollout segment, and the target that the samples are compared with at its end."""

    steps: int
    target: Tensor  # [height, width, 4], or [batch, height, width, 4]
    condition_biases: Tensor | None = None  # [batch, hidden]
    loss_weights: Tensor | None = None  # [batch]


class StepResult(NamedTuple):
    """For each sample: its final state, its loss there, and the gradient of its losses in all segments."""

    states: State
    losses: Tensor  # [batch]
    layer1: Tensor  # [batch, hidden, filters * channels + 1]: the gradient of w1, then that of b1
    layer2: Tensor  # [batch, channels, hidden]: the gradient of w2
    cues: Tensor  # [batch, segment, hidden]: the gradient of each segment's condition bias


def compute_loss_and_gradients(
    engine: Engine,
    weights: Weights,
    states: State,
    keys: Sequence[int],
    loss_targets: Sequence[LossTarget],
    loss: Loss,
    fire_rate: float = FIRE_RATE,
    on_idle: Callable[[], object] = lambda: None,
    *,
    rule: RuleConfig = ARTICLE_RULE,
    allow_offsets: Sequence[bool] = (),
    huber_delta: float = 0,
    graphs: GraphCache | None = None,
) -> StepResult:
    """Roll out, evaluate `loss` at each of `loss_targets`, and backpropagate through time for each sample.

    A sample that is True in `allow_offsets` is first aligned with its target, and so is its final state.
    With `huber_delta`, the default loss has the gradient of the Huber loss; its value is unchanged.
    `graphs` keeps the CUDA graphs of the alignment from one call to the next.
    """
    call = graphs.call if graphs else operator.call
    losses = states.new_empty(len(states))
    offsets = states.new_zeros(len(states), 2, dtype=torch.long) if any(allow_offsets) else None
    # Loss scaling: a mean over the grid has a tiny gradient, and subnormal floats are slow on some CPUs.
    loss_scale = states[0, ..., :VISIBLE].numel() / 2
    has_analytic_gradient = loss is definition.loss and _is_mean_squared_error(loss)

    def get_output_gradient(segment_index: int, samples: slice, end_states: State) -> Tensor:
        _, target, _, loss_weights = loss_targets[segment_index]
        if target.ndim == 4:
            target = target[samples]
        sample_offsets = None
        if offsets is not None and any(allow_offsets[samples]):
            is_allowed = copy_to_device(np.array(allow_offsets[samples]), states.device)
            end_states, sample_offsets = call(_align_samples, end_states, target, is_allowed)
            offsets[samples] = sample_offsets
        if has_analytic_gradient:
            losses[samples], gradient = _differentiate_mean_squared_error(end_states, target)
            if huber_delta:
                gradient.clamp_(-huber_delta, huber_delta)
        else:
            losses[samples], gradient = differentiate_loss(loss, end_states, target, loss_scale)
        if sample_offsets is not None:
            [gradient] = call(_shift_samples, gradient, sample_offsets)
        if loss_weights is None:
            return gradient
        losses[samples] *= loss_weights[samples]
        return gradient * loss_weights[samples, None, None, None]

    segments = [RolloutSegment(entry.steps, entry.condition_biases) for entry in loss_targets]
    result = engine.forward_backward(
        weights, states, keys, segments, get_output_gradient, rule=rule, fire_rate=fire_rate, on_idle=on_idle
    )
    gradients = (gradient * (1 / loss_scale) for gradient in (result.layer1, result.layer2, result.cues))
    [final_states] = [result.states] if offsets is None else call(_shift_samples, result.states, -offsets)
    return StepResult(final_states, losses, *gradients)


def _align_samples(states: State, target: Tensor, is_allowed: Tensor) -> tuple[State, Tensor]:
    """Return the states shifted onto their target where `is_allowed`, and the offsets that they had."""
    offsets = find_training_offsets(states, target) * is_allowed[:, None]
    return shift_grids(states, -offsets), offsets


def _shift_samples(grids: Tensor, offsets: Tensor) -> list[Tensor]:
    return [shift_grids(grids, offsets)]


@torch.enable_grad()
def differentiate_loss(loss: Loss, states: State, target: Tensor, loss_scale: float) -> tuple[Tensor, Tensor]:
    """Return the per-sample losses, and their gradient with respect to `states` times `loss_scale`."""
    states = states.detach().requires_grad_()
    losses = loss(states, target)
    if not isinstance(losses, Tensor) or losses.shape != states.shape[:1] or not losses.requires_grad:
        actual = list(losses.shape) if isinstance(losses, Tensor) else type(losses).__name__
        raise UserError(
            "A loss must return a tensor with one value for each sample, computed from the states in "
            f"PyTorch, as `rule.loss` does. For {len(states)} samples, this one returned {actual}."
        )
    (gradient,) = torch.autograd.grad(loss_scale * losses.sum(), states)
    return losses.detach(), gradient


def _differentiate_mean_squared_error(states: State, target: Tensor) -> tuple[Tensor, Tensor]:
    """`differentiate_loss` for the default loss. Autograd takes ten times as long, which is 5% of a step."""
    error = states[..., :VISIBLE] - target
    return error.square().mean((1, 2, 3)), error


@lru_cache(1)
def _is_mean_squared_error(loss: Loss) -> bool:
    """Return False if `rule.loss` has been edited."""
    generator = torch.Generator().manual_seed(0)
    states = 2 * torch.randn(2, 9, 9, 8, generator=generator)
    target = 2 * torch.randn(9, 9, VISIBLE, generator=generator)
    expected = differentiate_loss(loss, states, target, target.numel() / 2)
    losses, gradient = _differentiate_mean_squared_error(states, target)
    return all(map(torch.allclose, expected, (losses, pad_channels(gradient, states))))
