"""`rule.py` itself, differentiated by autograd, on any torch device."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from nca_lab import rule as definition
from nca_lab.engines.base import (
    OutputGradientFn,
    RolloutGradients,
    RolloutSegment,
    resolve_rule,
    unstack_weights,
    validate_rollout,
    validate_segments,
)
from nca_lab.rule import State, Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.update_mask import FIRE_RATE


class ReferenceEngine:
    name = "reference"

    def __init__(self, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)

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
        rule = resolve_rule(weights, rule)
        validate_rollout(weights, states, keys, steps, fire_rate, rule)
        roll_out = partial(
            definition.roll_out,
            steps=steps,
            rule=rule,
            first_step=first_step,
            fire_rate=fire_rate,
            angle=angle,
        )
        networks = unstack_weights(weights)
        results = [
            roll_out(network, states[index :: len(networks)], keys[index :: len(networks)])
            for index, network in enumerate(networks)
        ]
        return torch.stack(results, 1).flatten(0, 1)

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
        total_steps = validate_segments(segments, len(states), weights.b1.shape[-1])
        validate_rollout(weights, states, keys, total_steps, fire_rate, rule)
        networks = unstack_weights(weights)

        @torch.enable_grad()
        def run_sample(index: int) -> tuple[torch.Tensor, ...]:
            sample = slice(index, index + 1)
            w1, b1, w2, b2 = (tensor.detach().requires_grad_() for tensor in networks[index % len(networks)])
            state = initial_state = states[sample].detach().requires_grad_()
            biases = []
            first_step = 0
            surrogate_loss = 0 * b1.sum()  # its gradient at each segment's end is `get_output_gradient`'s
            for segment_index, (steps, cues) in enumerate(segments):
                biases.append(b1 + (0 if cues is None else cues[index]))
                conditioned = Weights(w1, biases[-1], w2, b2)
                state = definition.roll_out(
                    conditioned,
                    state,
                    keys[sample],
                    steps,
                    rule=rule,
                    first_step=first_step,
                    fire_rate=fire_rate,
                )
                if (gradient := get_output_gradient(segment_index, sample, state.detach())) is not None:
                    surrogate_loss = surrogate_loss + (state[..., : gradient.shape[-1]] * gradient).sum()
                first_step += steps
            grad_input, grad_w1, grad_b1, grad_w2, *grad_cues = torch.autograd.grad(
                surrogate_loss, [initial_state, w1, b1, w2, *biases], materialize_grads=True
            )
            layer1 = torch.column_stack([grad_w1, grad_b1])
            return state[0].detach(), layer1, grad_w2, torch.stack(grad_cues), grad_input[0]

        results = [run_sample(index) for index in range(len(states))]
        on_idle()
        gradients = RolloutGradients(*(torch.stack(parts) for parts in zip(*results, strict=True)))
        return gradients if input_gradient else gradients._replace(input_gradient=None)

    def estimate_memory(
        self, shape: Sequence[int], hidden_size: int, steps: int, rule: RuleConfig = ARTICLE_RULE
    ) -> int:
        """Autograd keeps every step of one sample: the grid, and the layers of the half that fires."""
        _, height, width, channels = shape
        return 4 * steps * height * width * (channels + (rule.filter_count * channels + hidden_size) // 2)
