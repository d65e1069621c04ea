"""CUDA graphs. Python takes longer to launch a step than a GPU takes to run it, so launches are captured."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from nca_lab.devices import capture_lock

MAX_CAPTURE_ATTEMPTS = 3  # Another thread's library call can invalidate a capture, but not every time.
log = logging.getLogger(__name__)


class GraphCache:
    """Captures and replays sequences of launches that always use the same buffers."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        self._failure_counts: Counter[Hashable] = Counter()
        self._buffers: dict[Hashable, tuple[list[Tensor], list[Tensor]]] = {}  # Arguments and results.

    def call(
        self, function: Callable[..., Sequence[Tensor]], *arguments: Tensor | float, **options: Hashable
    ) -> Sequence[Tensor]:
        """Return `function(*arguments, **options)`. On a GPU it is one graph for each shape and option.

        There, each number in `arguments` becomes a 0-dimensional tensor. `function` must not modify its
        arguments or synchronise with the host, and any other tensor that it uses must never be replaced.
        """
        if self._device.type != "cuda":
            return function(*arguments, **options)
        key = function, *(getattr(argument, "shape", ()) for argument in arguments), *options.items()
        if key not in self._buffers:
            self._buffers[key] = _allocate_inputs(arguments), []
        inputs, outputs = self._buffers[key]
        for buffer, argument in zip(inputs, arguments, strict=True):
            buffer.copy_(argument) if isinstance(argument, Tensor) else buffer.fill_(argument)
        self.run(key, partial(_call_into, outputs, function, inputs, options))
        return [output.clone() for output in outputs]

    def run(self, key: Hashable, launch: Callable[[], None]) -> None:
        """Run the launches that `launch` made the first time that `key` was given."""
        with capture_lock:
            if key in self._graphs:
                self._graphs[key].replay()
                return
            launch()  # A capture executes nothing, and must not trigger compilation.
            if self._device.type == "cuda" and self._failure_counts[key] < MAX_CAPTURE_ATTEMPTS:
                try:
                    self._graphs[key] = _capture_graph(launch, self._device)
                except RuntimeError as error:  # The launches above have computed the result already.
                    self._failure_counts[key] += 1
                    if self._failure_counts[key] == MAX_CAPTURE_ATTEMPTS:
                        _warn_once(str(error).partition("\n")[0])

    def __del__(self) -> None:
        with capture_lock:
            self._graphs.clear()


def _allocate_inputs(arguments: Sequence[Tensor | float]) -> list[Tensor]:
    first = next(argument for argument in arguments if isinstance(argument, Tensor))
    return [
        argument.new_empty(argument.shape)
        if isinstance(argument, Tensor)
        else first.new_empty((), dtype=torch.float64)
        for argument in arguments
    ]


def _call_into(
    outputs: list[Tensor],
    function: Callable[..., Sequence[Tensor]],
    inputs: list[Tensor],
    options: dict[str, Any],
) -> None:
    """Copy the results to `outputs`, which the first call fills with new tensors."""
    results = function(*inputs, **options)
    if not outputs:
        outputs.extend(map(torch.empty_like, results))
    for output, result in zip(outputs, results, strict=True):
        output.copy_(result)


def run_concurrently(launches: Sequence[Callable[[], None]], device: torch.device) -> None:
    """Run independent `launches`. During a capture they become parallel branches of the graph."""
    if device.type != "cuda" or not torch.cuda.is_current_stream_capturing():
        for launch in launches:
            launch()
        return
    origin = torch.cuda.current_stream(device)
    branches = [origin, *(_get_capture_stream(device, index) for index in range(1, len(launches)))]
    for branch in branches[1:]:
        branch.wait_stream(origin)
    for branch, launch in zip(branches, launches, strict=True):
        with torch.cuda.stream(branch):
            launch()
    for branch in branches[1:]:
        origin.wait_stream(branch)


@cache
def _warn_once(cause: str) -> None:
    log.warning("CUDA graph capture failed (%s). The results are the same, but training is slower.", cause)


def _capture_graph(launch: Callable[[], None], device: torch.device) -> torch.cuda.CUDAGraph:
    """`torch.cuda.graph` is not used: it synchronizes the device and forbids other threads to allocate."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(_get_capture_stream(device, 0)):
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            launch()
        finally:
            graph.capture_end()
    return graph


@cache
def _get_capture_stream(device: torch.device, index: int) -> torch.cuda.Stream:
    """PyTorch reuses a small pool of streams for each priority, and no trainer uses this priority."""
    return torch.cuda.Stream(device, priority=-1)  # type: ignore[no-untyped-call]
