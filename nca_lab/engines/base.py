"""The interface of every engine: the rule and its gradient. Engines know no loss and no target."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import torch
from torch import Tensor

from labkit.errors import UserError, validate_integer, validate_range
from nca_lab.rule import VISIBLE, State, Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.rule_edits import validate_rule_edit
from nca_lab.update_mask import FIRE_RATE

MAX_ROLLOUT_STEPS = 10_000_000


class RolloutSegment(NamedTuple):
    """Consecutive steps of a rollout with one conditioning vector. A loss may be taken at its end."""

    steps: int
    cues: Tensor | None = None  # [batch, hidden]: conditioning, added to the hidden layer's bias


# Called with (segment index, slice of the batch, those samples' states at the segment's end). Returns the
# gradient of the loss for those states, or None for no loss. It may omit trailing channels whose gradient is
# zero. An engine may call it for one sample at a time, from any thread, and may then overwrite the states.
OutputGradientFn: TypeAlias = Callable[[int, slice, State], Tensor | None]


class RolloutGradients(NamedTuple):
    """The final states of a batch, and each sample's own gradients."""

    states: State
    layer1: Tensor  # [batch, hidden, filters * channels + 1]: w1, with b1 as its last column
    layer2: Tensor  # [batch, channels, hidden]: w2
    cues: Tensor  # [batch, segment, hidden]
    input_gradient: State | None = None  # of the initial states, if it was requested


class _BoundWeights(Weights):
    rule = ARTICLE_RULE

    def to(self, destination: torch.device | torch.dtype | str) -> Weights:
        return bind_rule(super().to(destination), self.rule)


def bind_rule(weights: Weights, rule: RuleConfig) -> Weights:
    """Tag `weights` with their model's rule, so that `engine.roll_out(model.weights, ...)` uses it."""
    bound = _BoundWeights(*weights)
    bound.rule = rule
    return bound


def resolve_rule(weights: Weights, rule: RuleConfig | None) -> RuleConfig:
    """Return `rule` if it is given, else the rule bound to `weights`, else the article's."""
    return rule if rule is not None else getattr(weights, "rule", ARTICLE_RULE)


class Engine(Protocol):
    """Tensors go in and come out on `device`, and arguments are never modified."""

    name: str
    device: torch.device

    def roll_out(
        self,
        weights: Weights,
        states: State,
        keys: Sequence[int],
        steps: int,
        *,
        rule: RuleConfig | None = None,
        first_step: int = 0,
        fire_rate: float = FIRE_RATE,
        angle: float = 0.0,
    ) -> State:
        """Compute `rule.roll_out`.

        Args:
            weights: The network, whose first layer has one block of inputs for each filter of `rule`, or a
                stack of networks: see `unstack_weights`.
            states: [batch, height, width, channels].
            keys: One 32-bit integer for each sample, which determines its update masks.
            steps: How many times to apply the rule.
            rule: The filters, the padding and the alive mask. By default, see `resolve_rule`.
            first_step: The index of the first step, to continue an earlier rollout with the same keys.
            fire_rate: The probability that a cell updates in a step.
            angle: The rotation of perception, in radians.

        Returns:
            The states after `steps` steps.
        """

    def forward_backward(
        self,
        weights: Weights,
        states: State,
        keys: Sequence[int],
        segments: Sequence[RolloutSegment],
        get_output_gradient: OutputGradientFn,
        *,
        rule: RuleConfig | None = None,
        fire_rate: float = FIRE_RATE,
        on_idle: Callable[[], object] = lambda: None,
        input_gradient: bool = False,
    ) -> RolloutGradients:
        """Roll out, then backpropagate through time. Other arguments are those of `roll_out`.

        Args:
            segments: The parts of the rollout, in order.
            get_output_gradient: Supplies the loss's gradient at the end of each segment.
            on_idle: Other work of the caller. It is called once, when a thread would otherwise be idle.
            input_gradient: Whether to compute the gradient of `states` too.
        """

    def estimate_memory(
        self, shape: Sequence[int], hidden_size: int, steps: int, rule: RuleConfig = ARTICLE_RULE
    ) -> int:
        """Return the approximate peak bytes on `device` of `forward_backward`, for states of that `shape`."""


@runtime_checkable
class RecordingEngine(Protocol):
    """An engine that can keep its tape between two calls, which spares autograd a second forward pass."""

    def record(
        self,
        weights: Weights,
        states: State,
        keys: Sequence[int],
        segment: RolloutSegment,
        *,
        rule: RuleConfig = ARTICLE_RULE,
        fire_rate: float = FIRE_RATE,
    ) -> tuple[State, Callable[[Tensor], RolloutGradients]]:
        """Return the final states, and a function to call at most once with their gradient."""


def pad_channels(gradient: Tensor, states: State) -> Tensor:
    """Append the zero channels that an `OutputGradientFn` may omit."""
    return torch.nn.functional.pad(gradient, (0, states.shape[-1] - gradient.shape[-1]))


def get_thread_count(engine: Engine) -> int:
    """Return how many threads its caller may use. Only the `cpu` engine may be called from several."""
    return getattr(engine, "threads", 1)


def unstack_weights(weights: Weights) -> list[Weights]:
    """Split weights with an extra leading dimension into networks. Sample i uses network i % count."""
    return [weights] if weights.b1.ndim == 1 else [Weights(*one) for one in zip(*weights, strict=True)]


def validate_rollout(
    weights: Weights,
    states: State,
    keys: Sequence[int],
    steps: int,
    fire_rate: float,
    rule: RuleConfig,
) -> None:
    """Raise `UserError` for inconsistent arguments. Kernels check no bounds, so this must run first."""
    validate_rule_edit(rule)
    *stack, channels, hidden_size = weights.w2.shape
    shapes = [tuple(tensor.shape) for tensor in weights]
    expected = (
        (hidden_size, rule.filter_count * channels),
        (hidden_size,),
        (channels, hidden_size),
        (channels,),
    )
    if shapes != [(*stack, *shape) for shape in expected] or channels < VISIBLE or len(stack) > 1:
        raise UserError(
            f"weights must have the shapes {list(expected)} for a rule with {rule.filter_count} filters, "
            f"and at least {VISIBLE} channels, not the shapes {shapes}."
        )
    if states.ndim != 4 or states.shape[-1] != channels or not states.numel():
        raise UserError(f"states must be [batch, height, width, {channels}], not {list(states.shape)}.")
    if stack and (not stack[0] or len(states) % stack[0]):
        raise UserError(
            f"The batch size, {len(states)}, must be a multiple of the {stack[0]} stacked networks."
        )
    if len(keys) != len(states):
        raise UserError(f"keys must have one key for each of the {len(states)} states, not {len(keys)}.")
    validate_integer("steps", steps, 0, MAX_ROLLOUT_STEPS)
    validate_range("fire_rate", fire_rate, 0, 1)


def validate_segments(segments: Sequence[RolloutSegment], batch_size: int, hidden_size: int) -> int:
    """Raise `UserError` for segments that do not fit the batch and the network. Return their total steps."""
    validate_integer("The number of segments", len(segments), 1, MAX_ROLLOUT_STEPS)
    for steps, cues in segments:
        validate_integer("A segment's steps", steps, 1, MAX_ROLLOUT_STEPS)
        if cues is not None and cues.shape != (batch_size, hidden_size):
            raise UserError(f"cues must be {[batch_size, hidden_size]}, not {list(cues.shape)}.")
    return sum(segment.steps for segment in segments)


def rotate_weights(weights: Weights, angle: float, rule: RuleConfig) -> Weights:
    """Fold a rotation of the Sobel filters into the first layer, so that no kernel needs an angle."""
    rule.validate_rotation(angle)
    if angle == 0 or "sobel_x" not in rule.filters:
        return weights
    cos, sin = math.cos(angle), math.sin(angle)
    x_index, y_index = rule.filters.index("sobel_x"), rule.filters.index("sobel_y")
    blocks = list(weights.w1.chunk(rule.filter_count, dim=-1))
    along_x, along_y = blocks[x_index], blocks[y_index]
    blocks[x_index] = cos * along_x + sin * along_y
    blocks[y_index] = cos * along_y - sin * along_x
    return weights._replace(w1=torch.cat(blocks, dim=-1))
