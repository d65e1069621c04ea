"""Batched training of several models, for a GPU.

A step for many models takes a GPU little longer than a step for one, but Python would launch each model's
small kernels separately. Trainers with the same batch key draw the same random numbers, so their tensors can
be stacked and each launch serves all of them. Each model learns what it would learn alone.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch

from nca_lab.rule import Weights
from nca_lab.training.history import History, is_checkpoint
from nca_lab.training.loss import StepResult
from nca_lab.training.pool import DensePool
from nca_lab.training.trainer import Training
from nca_lab.training.watchdog import CHECK_INTERVAL_STEPS

MAX_BATCHED_SECONDS = 0.5  # After this time, each trainer runs its callbacks and may stop.


class BatchedTrainer(Training):
    """Trains a stacked copy of `members`, which have the same batch key and are at the same step.

    Each tensor gains a model dimension: after the batch or slot dimension if it has one, otherwise first.
    """

    def __init__(self, members: Sequence[Training]) -> None:
        first = members[0]
        task = first.task.stack([member.task for member in members])
        parameters = Weights(*map(torch.stack, zip(*(member.parameters for member in members), strict=True)))
        super().__init__(first.settings, first.engine, task=task, parameters=parameters)
        self.members = members
        self.step_count = first.step_count
        self.update_count = first.update_count
        for index, optimiser in enumerate(self.optimisers):
            for name, tensor in optimiser.state.items():
                torch.stack([member.optimisers[index].state[name] for member in members], out=tensor)
        pools = [_get_dense_pool(member) for member in members]
        torch.stack([pool.states for pool in pools], 1, out=_get_dense_pool(self).states)
        torch.stack([pool.losses for pool in pools], 1, out=self.pool.losses)
        self.watchdog.lr_scale = first.watchdog.lr_scale
        self.watchdog.healthy_step_count = torch.stack([m.watchdog.healthy_step_count for m in members])

    def run_steps(self) -> list[StepResult]:
        """Train until `finish_step` has work to do, update the members, and return their last results."""
        deadline = time.monotonic() + MAX_BATCHED_SECONDS
        while True:
            result = self.train_step()
            step = self.step_count
            is_due = step % CHECK_INTERVAL_STEPS == 0 or is_checkpoint(step, self.recipe.steps)
            if is_due or time.monotonic() > deadline:
                break
        self._update_members()
        return [StepResult(*(tensor[:, index] for tensor in result)) for index in range(len(self.members))]

    def _update_members(self) -> None:
        losses = torch.stack(self.history.pending_losses)  # [step, batch, model]
        for index, member in enumerate(self.members):
            member.step_count = self.step_count
            member.update_count = self.update_count
            member.prefetched_batch = None
            member.layers = [layer[index] for layer in self.layers]
            for optimiser, stacked_optimiser in zip(member.optimisers, self.optimisers, strict=True):
                for name, tensor in optimiser.state.items():
                    tensor.copy_(stacked_optimiser.state[name][index])
            _get_dense_pool(member).states = _get_dense_pool(self).states[:, index]
            member.pool.losses = self.pool.losses[:, index]
            member.watchdog.healthy_step_count = self.watchdog.healthy_step_count[index]
            for step_losses, learning_rate in zip(
                losses[..., index], self.history.learning_rates, strict=True
            ):
                member.history.record_step(step_losses, learning_rate)
        self.history = History()


def _get_dense_pool(trainer: Training) -> DensePool:
    if not isinstance(trainer.pool, DensePool):
        raise TypeError(f"Batched training needs a DensePool, got {type(trainer.pool).__name__}.")
    return trainer.pool


class TrainerBarrier:
    """Barrier for trainers with the same batch key. The last thread to arrive runs the batched step."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._members: list[Training] = []
        self._waiting: set[Training] = set()
        self._results: dict[Training, StepResult | Exception] = {}
        self._batched: BatchedTrainer | None = None  # Reused with its CUDA graphs until the group changes.

    @contextmanager
    def join(self, trainer: Training) -> Iterator[Callable[[], StepResult]]:
        """Yield a replacement for `trainer.step`. One call may run several steps."""
        with self._condition:
            self._members.append(trainer)
        try:
            yield lambda: self._step(trainer)
        finally:
            with self._condition:
                self._members.remove(trainer)
                self._batched = None
                self._condition.notify_all()

    def _step(self, trainer: Training) -> StepResult:
        with self._condition:
            self._waiting.add(trainer)
            while trainer in self._waiting:
                if len(self._waiting) == len(self._members):
                    self._step_slowest_group()
                else:
                    self._condition.wait()
            result = self._results.pop(trainer)
        if isinstance(result, Exception):
            raise result
        trainer.finish_step()
        return result

    def _step_slowest_group(self) -> None:
        """Trainers that started late or resumed at another step catch up. One that diverged runs alone."""

        def get_position(trainer: Training) -> tuple[int, int, float]:
            return trainer.step_count, trainer.update_count, trainer.watchdog.lr_scale

        min_position = min(map(get_position, self._members))
        group = [member for member in self._members if get_position(member) == min_position]
        batched = self._batched
        try:
            if not batched or batched.members != group or get_position(batched) != min_position:
                batched = self._batched = BatchedTrainer(group)
            self._results.update(zip(group, batched.run_steps(), strict=True))
        except Exception as error:  # Each member's thread raises it.
            self._results.update(dict.fromkeys(group, error))
        self._waiting.difference_update(group)
        self._condition.notify_all()
