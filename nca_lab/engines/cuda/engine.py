"""CUDA engine. Uses gradient checkpointing to fit `tape_bytes`, and never synchronizes with the host."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from labkit.io.files import MEGABYTE
from nca_lab.engines.base import (
    OutputGradientFn,
    RolloutGradients,
    RolloutSegment,
    pad_channels,
    resolve_rule,
    rotate_weights,
    validate_rollout,
    validate_segments,
)
from nca_lab.engines.cuda.tape import Tape, TapeSpec, get_launch_count
from nca_lab.rule import State, Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.update_mask import FIRE_RATE, compute_salts, get_hash_threshold

TAPE_MEMORY_FRACTION = 0.2  # Of the GPU's memory. Steps that do not fit are recomputed.
INFERENCE_SPAN_STEPS = 63
TAPE_GROWTH_STEPS = 32  # A longer tape needs new CUDA graphs, and rollouts lengthen during training.


class _Span(NamedTuple):
    """Steps of one segment that fit on the tape together, and the checkpoint from which they start."""

    segment_index: int
    input_states: State
    salts: NDArray[np.int64]


class CudaEngine:
    """Serves one thread and its stream. On the device `cpu` it needs `TRITON_INTERPRET=1`."""

    name = "cuda"

    def __init__(self, device: torch.device | str = "cuda", *, tape_bytes: int | None = None) -> None:
        self.device = torch.device(device)
        is_gpu = self.device.type == "cuda"
        memory = torch.cuda.get_device_properties(self.device).total_memory if is_gpu else 6000 * MEGABYTE
        self._tape_bytes = tape_bytes or int(TAPE_MEMORY_FRACTION * memory)
        self._model_key: tuple[object, ...] = ()
        self._tapes: dict[tuple[TapeSpec, bool], Tape] = {}

    def roll_out(
        self,
        weights: Weights,
        states: State,
        keys: Sequence[int],
        steps: int,
        *,
        first_step: int = 0,
        fire_rate: float = FIRE_RATE,
        angle: float = 0.0,
        rule: RuleConfig | None = None,
    ) -> State:
        rule = resolve_rule(weights, rule)
        validate_rollout(weights, states, keys, steps, fire_rate, rule)
        tape = self._get_tape(_create_spec(weights, states, rule), INFERENCE_SPAN_STEPS, differentiable=False)
        tape.load_weights(rotate_weights(weights, angle, rule))
        for start in range(0, steps, tape.max_steps):
            salts = compute_salts(keys, min(tape.max_steps, steps - start), first_step + start)
            states = tape.forward(states, salts, get_hash_threshold(fire_rate))
        return states if steps else states.clone()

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
        rule = resolve_rule(weights, rule)
        batch_size, hidden_size = len(states), weights.b1.shape[-1]
        step_count = validate_segments(segments, batch_size, hidden_size)
        validate_rollout(weights, states, keys, step_count, fire_rate, rule)
        spec = _create_spec(weights, states, rule)
        span_steps = self._get_span_steps(spec, max(segment.steps for segment in segments))
        tape = self._get_tape(spec, span_steps, differentiable=True)
        tape.load_weights(weights)

        def run_forward(span: _Span) -> State:
            if any(segment.cues is not None for segment in segments):
                tape.load_biases(weights.b1, segments[span.segment_index].cues)
            return tape.forward(span.input_states, span.salts, get_hash_threshold(fire_rate))

        spans, output_gradients, first_step = [], {}, 0
        for index, segment in enumerate(segments):
            salts = compute_salts(keys, segment.steps, first_step)
            for start in range(0, segment.steps, tape.max_steps):
                spans.append(_Span(index, states, salts[:, start : start + tape.max_steps]))
                states = run_forward(spans[-1])
            output_gradients[index] = get_output_gradient(index, slice(0, batch_size), states)
            first_step += segment.steps

        grad_states, layer_gradients = torch.zeros_like(states), []
        grad_conditions = states.new_zeros(batch_size, len(segments), hidden_size)
        for span in reversed(spans):
            if span is not spans[-1]:  # The tape holds one span at a time.
                run_forward(span)
            output_gradient = output_gradients.pop(span.segment_index, None)  # For a segment's last span.
            if output_gradient is not None:
                grad_states = grad_states + pad_channels(output_gradient, grad_states)
            grad_states, layer1, layer2 = tape.backward(grad_states)
            grad_conditions[:, span.segment_index] += layer1[..., -1]
            layer_gradients.append((layer1, layer2))
        layer1, layer2 = (reduce(torch.add, terms) for terms in zip(*layer_gradients, strict=True))
        grad_input = grad_states.clone() if input_gradient else None
        on_idle()  # The GPU is still working.
        return RolloutGradients(states, layer1, layer2, grad_conditions, grad_input)

    def estimate_memory(
        self, shape: Sequence[int], hidden_size: int, steps: int, rule: RuleConfig = ARTICLE_RULE
    ) -> int:
        """Count the tape, each span's checkpoint, the perception's gradients and six temporary batches."""
        spec = TapeSpec(shape, hidden_size, rule)
        span_steps = self._get_span_steps(spec, steps)
        tape_bytes = (get_launch_count(span_steps) + 1) * spec.bytes_per_step
        return tape_bytes + (steps // span_steps + 2 * rule.filter_count + 6) * 4 * math.prod(shape)

    def _get_span_steps(self, spec: TapeSpec, steps: int) -> int:
        """All `steps` if they fit. Below about their square root, checkpoints would outweigh the tape."""
        max_steps = max(self._tape_bytes // spec.bytes_per_step - 5, math.isqrt(steps // 2))
        return get_launch_count(min(max_steps, TAPE_GROWTH_STEPS * math.ceil(steps / TAPE_GROWTH_STEPS))) - 1

    def _get_tape(self, spec: TapeSpec, steps: int, *, differentiable: bool) -> Tape:
        """Tapes are cached for as long as the grid, the network's size and the rule stay the same."""
        model_key = (*spec.state_shape[1:], spec.hidden_size, spec.rule)
        if self._model_key != model_key:
            self._model_key = model_key
            self._tapes = {}
        key = spec, differentiable
        if key not in self._tapes or self._tapes[key].max_steps < steps:
            if differentiable:  # Free the previous one first: the GPU may not have memory for both.
                self._tapes = {other: tape for other, tape in self._tapes.items() if not other[1]}
            self._tapes[key] = Tape(spec, steps, self.device, differentiable=differentiable)
        return self._tapes[key]


def _create_spec(weights: Weights, states: State, rule: RuleConfig) -> TapeSpec:
    *stack_shape, hidden_size = weights.b1.shape
    return TapeSpec(tuple(states.shape), hidden_size, rule, math.prod(stack_shape))
