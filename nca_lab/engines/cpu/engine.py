"""Distributes a batch over threads, one sample at a time. No result depends on the number of threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from labkit.io.files import MEGABYTE
from nca_lab.engines.base import (
    OutputGradientFn,
    RolloutGradients,
    RolloutSegment,
    resolve_rule,
    rotate_weights,
    unstack_weights,
    validate_rollout,
    validate_segments,
)
from nca_lab.engines.cpu.buffers import Floats, Layout, Network, add_cue, get_row_bytes, pack_network
from nca_lab.engines.cpu.worker import Worker
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, State, Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.update_mask import FIRE_RATE, compute_salts, get_hash_threshold

TAPE_ROWS_PER_CELL = 20  # 96 steps of a target that covers 40% of its grid
DENSE_TAPE_ROWS_PER_CELL = 50  # 96 steps without the alive mask
MAX_TAPE_BYTES = 256 * MEGABYTE


class CpuEngine:
    name = "cpu"
    device = torch.device("cpu")

    def __init__(self, threads: int, *, tape_bytes: int | None = None) -> None:
        self.threads = threads  # may be lowered between calls, and raised again
        self._tape_bytes = tape_bytes
        self._executor = ThreadPoolExecutor(max(1, threads - 1))
        self._local = threading.local()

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
        networks = [_pack_weights(one, rule) for one in unstack_weights(rotate_weights(weights, angle, rule))]
        initial_states = _to_array(states)
        salts = compute_salts(keys, steps, first_step)
        end_states = torch.empty(states.shape, dtype=torch.float32)

        def run_sample(thread: int, sample: int) -> None:
            worker = workers[thread]
            worker.load_sample(initial_states[sample], salts[sample], get_hash_threshold(fire_rate))
            worker.roll_out(networks[sample % len(networks)])
            end_states.numpy()[sample] = worker.state

        with self._borrow_workers(weights, states, rule) as workers:
            self._run_in_threads(run_sample, _sort_by_cost(initial_states), len(workers))
        return end_states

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
        job = _BatchJob(weights, states, keys, segments, rule, fire_rate, input_gradient)

        def run_sample(thread: int, sample: int) -> None:
            output_gradients = job.run_forward(workers[thread], sample, get_output_gradient)
            job.run_backward(workers[thread], sample, output_gradients)

        with self._borrow_workers(weights, states, rule) as workers:
            self._run_in_threads(run_sample, job.sample_order, len(workers), on_idle)
        return job.result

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
        """See `base.RecordingEngine`. Each sample keeps a worker until the backward pass."""
        job = _BatchJob(weights, states, keys, [segment], rule, fire_rate, input_gradient=True)
        workers = self._acquire_workers(weights, states, rule, len(states))
        thread_count = min(self.threads, len(states))
        self._run_in_threads(
            lambda _, sample: job.run_forward(workers[sample], sample, lambda *_: None),
            job.sample_order,
            thread_count,
        )

        def run_backward(output_gradient: Tensor) -> RolloutGradients:
            gradients = _to_array(output_gradient)
            self._run_in_threads(
                lambda _, sample: job.run_backward(workers[sample], sample, [gradients[sample]]),
                job.sample_order,
                thread_count,
            )
            self._release_workers(workers)
            return job.result

        # A new tensor object: autograd attaches its graph to it, and the graph refers to `job`.
        return job.result.states.detach(), run_backward

    def estimate_memory(
        self, shape: Sequence[int], hidden_size: int, steps: int, rule: RuleConfig = ARTICLE_RULE
    ) -> int:
        """Each thread has a tape, a few grids, and a checkpoint for each time that the tape fills."""
        batch_size, height, width, channels = shape
        layout = Layout(height, width, channels, hidden_size, rule)
        step_bytes = height * width * get_row_bytes(layout)  # if every cell fires
        tape_bytes = self._get_tape_bytes(layout)
        checkpoint_count = 1 + steps * (step_bytes // 2) // max(tape_bytes - step_bytes, step_bytes // 2)
        state_bytes = 4 * height * width * channels
        thread_bytes = max(tape_bytes, step_bytes) + (checkpoint_count + 5) * state_bytes
        return min(batch_size, self.threads) * thread_bytes

    def _get_tape_bytes(self, layout: Layout) -> int:
        rows_per_cell = TAPE_ROWS_PER_CELL if layout.rule.alive_mask else DENSE_TAPE_ROWS_PER_CELL
        default_bytes = rows_per_cell * layout.height * layout.width * get_row_bytes(layout)
        return self._tape_bytes or min(MAX_TAPE_BYTES, default_bytes)

    def _run_in_threads(
        self,
        run_sample: Callable[[int, int], object],
        samples: list[int],
        thread_count: int,
        *callbacks: Callable[[], object],
    ) -> None:
        """Call `run_sample(thread, sample)` for each sample. The first idle thread runs the `callbacks`."""
        pending_samples, pending_callbacks = iter(samples), iter(callbacks)

        def drain_queue(thread: int) -> None:
            for sample in pending_samples:
                run_sample(thread, sample)
            for callback in pending_callbacks:
                callback()

        futures = [self._executor.submit(drain_queue, thread) for thread in range(1, thread_count)]
        try:
            drain_queue(0)
        finally:
            wait(futures)  # even on Ctrl-C, because the next call reuses the workers
        for future in futures:
            future.result()

    @contextmanager
    def _borrow_workers(self, weights: Weights, states: State, rule: RuleConfig) -> Iterator[list[Worker]]:
        """Yield one worker for each thread."""
        workers = self._acquire_workers(weights, states, rule, min(self.threads, len(states)))
        yield workers
        self._release_workers(workers)

    def _acquire_workers(self, weights: Weights, states: State, rule: RuleConfig, count: int) -> list[Worker]:
        """Reuse the calling thread's free workers while the layout is unchanged, to avoid page faults."""
        _, height, width, channels = states.shape
        layout = Layout(height, width, channels, weights.b1.shape[-1], rule)
        if getattr(self._local, "layout", None) != layout:
            self._local.layout = layout
            self._local.free_workers = []
        free = self._local.free_workers
        return [free.pop() if free else Worker(layout, self._get_tape_bytes(layout)) for _ in range(count)]

    def _release_workers(self, workers: list[Worker]) -> None:
        if getattr(self._local, "layout", None) == workers[0].layout:
            self._local.free_workers += reversed(workers)


class _BatchJob:
    """The validated inputs of one forward and backward pass, and the `result` that each sample writes to."""

    def __init__(
        self,
        weights: Weights,
        states: State,
        keys: Sequence[int],
        segments: Sequence[RolloutSegment],
        rule: RuleConfig,
        fire_rate: float,
        input_gradient: bool,
    ) -> None:
        batch_size = len(states)
        hidden_size, input_count = weights.w1.shape[-2:]
        total_steps = validate_segments(segments, batch_size, hidden_size)
        validate_rollout(weights, states, keys, total_steps, fire_rate, rule)
        self._networks = [_pack_weights(network, rule) for network in unstack_weights(weights)]
        self._initial_states = _to_array(states)
        self._segments = segments
        self._salts = compute_salts(keys, total_steps)
        self._hash_threshold = get_hash_threshold(fire_rate)
        self.sample_order = _sort_by_cost(self._initial_states)

        def allocate_batch(*shape: int) -> Tensor:
            return torch.empty(batch_size, *shape, dtype=torch.float32)

        self.result = RolloutGradients(
            states=allocate_batch(*states.shape[1:]),
            layer1=allocate_batch(hidden_size, input_count + 1),
            layer2=allocate_batch(*weights.w2.shape[-2:]),
            cues=allocate_batch(len(segments), hidden_size),
            input_gradient=allocate_batch(*states.shape[1:]) if input_gradient else None,
        )

    def run_forward(
        self, worker: Worker, sample: int, get_output_gradient: OutputGradientFn
    ) -> list[Floats | None]:
        """Record every segment of one sample, and return the gradient at the end of each."""
        worker.load_sample(self._initial_states[sample], self._salts[sample], self._hash_threshold)
        network = self._networks[sample % len(self._networks)]
        samples = slice(sample, sample + 1)
        output_gradients = []
        for index, (steps, cues) in enumerate(self._segments):
            worker.forward(
                index, network if cues is None else add_cue(network, _to_array(cues)[sample]), steps
            )
            self.result.states.numpy()[sample] = worker.state
            gradient = get_output_gradient(index, samples, self.result.states[samples])
            output_gradients.append(None if gradient is None else _to_array(gradient)[0])
        return output_gradients

    def run_backward(self, worker: Worker, sample: int, output_gradients: list[Floats | None]) -> None:
        _, layer1, layer2, cues, input_gradient = self.result
        worker.backward(
            output_gradients, layer1.numpy()[sample], layer2.numpy()[sample], cues.numpy()[sample]
        )
        if input_gradient is not None:
            input_gradient.numpy()[sample] = worker.state_gradient


def _sort_by_cost(states: Floats) -> list[int]:
    """Order the samples with the most live cells first, so that all threads finish at about the same time."""
    live_counts = np.sum(states[:, ::2, ::2, ALPHA] > ALIVE_THRESHOLD, axis=(1, 2))
    return list(map(int, live_counts.argsort()[::-1]))


def _pack_weights(weights: Weights, rule: RuleConfig) -> Network:
    return pack_network(rule, *map(_to_array, weights))


def _to_array(tensor: Tensor) -> Floats:
    return tensor.detach().numpy()
