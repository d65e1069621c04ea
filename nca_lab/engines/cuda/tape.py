"""The buffers for one batch shape, and the launches that run a span of steps forward and backward."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nca_lab.cuda_graphs import GraphCache, run_concurrently
from nca_lab.devices import pin_array
from nca_lab.engines.cuda.backward import backward_kernel, weight_gradient_kernel
from nca_lab.engines.cuda.forward import forward_kernel
from nca_lab.engines.cuda.layout import (
    ABOVE_THRESHOLD,
    INITIAL,
    WAS_ALIVE,
    Frames,
    LaunchConfig,
    Network,
    create_constants,
)
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, State, Weights
from nca_lab.rule_config import RuleConfig

LAUNCH_COUNT_MULTIPLE = 4  # Rounding up lets rollouts of many lengths share a few CUDA graphs.
MIN_GROUP_SIZE = 2  # Samples. Single samples run up to 4% faster, but double the launches to capture.
MAX_GROUP_COUNT = 4
# The fastest on an H100, for batches of 4 and 8.
FORWARD_CONFIG = LaunchConfig(tile_size=64, row_count=16, weight_block_size=1024, warp_count=4, stage_count=2)
BACKWARD_CONFIG = LaunchConfig(tile_size=32, row_count=16, weight_block_size=512, warp_count=4, stage_count=2)
WEIGHT_GRADIENT_CONFIG = LaunchConfig(tile_size=256, row_count=16, weight_block_size=1024, warp_count=4)


class TapeSpec(NamedTuple):
    """All that the sizes of a tape's buffers and its compiled kernels depend on, except its length."""

    state_shape: Sequence[int]  # batch, height, width, channels
    hidden_size: int
    rule: RuleConfig
    network_count: int = 1

    @property
    def bytes_per_step(self) -> int:
        """What each step adds to a differentiable tape."""
        batch_size, height, width, channel_count = self.state_shape
        frame_bytes = height * width * (8 * channel_count + 2 + self.hidden_size // 8)
        gradient_bytes = 4 * self.hidden_size * ((self.rule.filter_count + 1) * channel_count + 1)
        return batch_size * (frame_bytes + gradient_bytes)


def get_launch_count(step_count: int) -> int:
    """A span ends with steps that update no cell. The first clears dead cells; the others only copy."""
    return LAUNCH_COUNT_MULTIPLE * (step_count // LAUNCH_COUNT_MULTIPLE + 1)


class Tape:
    """Runs up to `max_steps` at a time. Unless `differentiable`, it keeps only the last two frames."""

    def __init__(self, spec: TapeSpec, max_steps: int, device: torch.device, *, differentiable: bool) -> None:
        def allocate(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.empty(shape, dtype=dtype, device=device)

        self.max_steps = max_steps
        self._spec = spec
        self._device = device
        self._graphs = GraphCache(device)
        self._launch_count = 0  # Of the span that is on the tape.

        batch_size, height, width, channel_count = spec.state_shape
        hidden_size, network_count = spec.hidden_size, spec.network_count
        input_count = spec.rule.filter_count * channel_count
        launch_count = get_launch_count(max_steps)
        frames_shape = (launch_count + 1 if differentiable else 2, batch_size, height, width)
        self._mask_parameters = allocate(launch_count, batch_size, 2, dtype=torch.int64)
        self._frames = Frames(
            states=allocate(*frames_shape, channel_count),
            flags=allocate(*frames_shape, dtype=torch.uint8),
            relu_masks=allocate(*frames_shape, math.ceil(hidden_size / 8), dtype=torch.uint8),
            gradients=allocate(*frames_shape, channel_count) if differentiable else allocate(1),
        )
        self._network = Network(
            w1=allocate(network_count, hidden_size, input_count),
            b1=allocate(batch_size // network_count, network_count, hidden_size),
            w2=allocate(network_count, channel_count, hidden_size),
            b2=allocate(network_count, channel_count),
            w1_transposed=allocate(network_count, input_count, hidden_size),
            w2_transposed=allocate(network_count, hidden_size, channel_count),
        )
        if differentiable:
            self._perception_gradients = allocate(2, batch_size, height, width, input_count)
            self._weight_gradients = (
                allocate(launch_count, batch_size, hidden_size, input_count + 1),
                allocate(launch_count, batch_size, channel_count, hidden_size),
            )

    def load_weights(self, weights: Weights) -> None:
        for buffer, tensor in zip(self._network, (*weights, weights.w1.mT, weights.w2.mT), strict=True):
            buffer.copy_(tensor)

    def load_biases(self, biases: Tensor, conditions: Tensor | None) -> None:
        self._network.b1.copy_(biases)
        if conditions is not None:
            self._network.b1.flatten(0, 1).add_(conditions)

    def forward(self, states: State, salts: NDArray[np.int64], hash_threshold: int) -> State:
        """Run one step for each column of `salts`, and return the final states."""
        batch_size, step_count = salts.shape
        launch_count = self._launch_count = get_launch_count(step_count)
        parameters = np.zeros((launch_count, batch_size, 2), np.int64)
        parameters[:step_count, :, 0] = salts.T
        parameters[:step_count, :, 1] = hash_threshold
        self._mask_parameters[:launch_count].copy_(pin_array(parameters, self._device), non_blocking=True)
        self._frames.states[0] = states
        flags = self._frames.flags[0]
        if self._spec.rule.alive_mask:
            flags.copy_(states[..., ALPHA] > ALIVE_THRESHOLD)
        else:
            flags.fill_(ABOVE_THRESHOLD.value)
        flags.add_(WAS_ALIVE.value | INITIAL.value)
        self._graphs.run(("forward", launch_count), partial(self._launch_groups, self._launch_forward))
        last = launch_count % len(self._frames.states)
        return torch.where(self._frames.flags[last, ..., None] > 0, self._frames.states[last], 0)

    def backward(self, output_gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the gradients of the last span's input states (a view of the tape) and of the two layers."""
        self._frames.gradients[self._launch_count] = output_gradient
        self._graphs.run(
            ("backward", self._launch_count), partial(self._launch_groups, self._launch_backward)
        )
        layer1, layer2 = (terms[: self._launch_count - 1].sum(0) for terms in self._weight_gradients)
        return self._frames.gradients[0], layer1, layer2

    def _launch_groups(self, launch_group: Callable[[range], None]) -> None:
        """Samples are independent, so one group computes while another waits between two launches."""
        batch_size = self._spec.state_shape[0]
        group_size = max(MIN_GROUP_SIZE, math.ceil(batch_size / MAX_GROUP_COUNT))
        groups = [range(batch_size)[start : start + group_size] for start in range(0, batch_size, group_size)]
        run_concurrently([partial(launch_group, samples) for samples in groups], self._device)

    def _launch_forward(self, samples: range) -> None:
        launch = forward_kernel[self._get_tile_count(FORWARD_CONFIG), len(samples)]
        arguments = self._get_arguments(FORWARD_CONFIG, samples) | {"frame_count": len(self._frames.states)}
        for step in range(self._launch_count):
            launch(mask_parameters=self._mask_parameters, step=step, **arguments)

    def _launch_backward(self, samples: range) -> None:
        launch = backward_kernel[self._get_tile_count(BACKWARD_CONFIG), len(samples)]
        arguments = self._get_arguments(BACKWARD_CONFIG, samples)
        for step in reversed(range(self._launch_count)):
            launch(perception_gradients=self._perception_gradients, step=step, **arguments)
        self._launch_weight_gradients(samples)

    def _launch_weight_gradients(self, samples: range) -> None:
        arguments = self._get_arguments(WEIGHT_GRADIENT_CONFIG, samples)
        block_count = math.ceil(self._spec.hidden_size / arguments["constants"].hidden_block.value)
        launch = weight_gradient_kernel[self._launch_count - 1, len(samples), block_count]
        layer1, layer2 = self._weight_gradients
        launch(layer1_gradients=layer1, layer2_gradients=layer2, **arguments)

    def _get_tile_count(self, config: LaunchConfig) -> int:
        _, height, width, _ = self._spec.state_shape
        return math.ceil(height * width / config.tile_size)

    def _get_arguments(self, config: LaunchConfig, samples: range) -> dict[str, Any]:
        """Return the arguments and launch options that the three kernels have in common."""
        batch_size, height, width, channel_count = self._spec.state_shape
        return {
            "frames": self._frames,
            "stack": self._network,
            "network_count": self._spec.network_count,
            "height": height,
            "width": width,
            "batch_size": batch_size,
            "first_sample": samples.start,
            "constants": create_constants(channel_count, self._spec.hidden_size, self._spec.rule, config),
            "num_warps": config.warp_count,
            "num_stages": config.stage_count,
        }
