"""The interface between the training loop and what is learned."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from nca_lab.cuda_graphs import GraphCache
from nca_lab.engines import Engine
from nca_lab.model import Checkpoint, Model
from nca_lab.rule import State, Weights
from nca_lab.tasks.batch_damage import Scribbles
from nca_lab.training.loss import StepResult
from nca_lab.training.pool import Pool
from nca_lab.training.settings import Settings


class Batch(NamedTuple):
    """The initial states of one training step, and the parameters of their rollout."""

    sampled_slots: set[int]  # The pool slots in `slots`, on the host.
    slots: Tensor  # [batch]: the pool slot of each sample.
    states: State
    conditions: Tensor  # [batch, segment]: the condition index in each rollout segment; 0 if there are none.
    keys: list[int]  # The RNG key of each sample's update masks.
    rollout_steps: int
    undamaged: slice = slice(None)  # The samples that come from the pool unchanged.
    target_scale: float = 1.0  # Below 1 during progressive resizing.
    allow_offsets: Sequence[bool] = ()  # For each sample: whether it may heal a few cells aside.
    scribbles: Scribbles | None = None  # Damage that is still to be applied to `states`.
    is_refinement: bool = False  # It has no seed sample, so it does not show whether training is healthy.


class Task(ABC):
    """Creates initial states, perturbs a batch, computes the loss, checks for divergence, and evaluates.

    `get_batch`, `compute_gradients` and `is_healthy` run at every step, so they must not synchronise with
    the host: no `.item()`, `.tolist()` or branch on a tensor. A task has no mutable state, so nothing of it
    is saved: its random numbers depend only on the RNG seed and the step (`create_rng`). Construction must
    be cheap, because a task is also created to look up a finished run.
    """

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self.settings = settings
        self.recipe = settings.effective_recipe
        self.device = device
        self.graphs = GraphCache(device)

    @cached_property
    def seed_state(self) -> State:
        """The state that fills a new pool, [1, height, width, channels], on `device`."""
        return self.create_seed_state()

    def create_rng(self, step: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, step])

    @abstractmethod
    def create_seed_state(self) -> State:
        """Return the value of `seed_state`."""

    @abstractmethod
    def get_batch(self, pool: Pool, step: int) -> Batch:
        """Sample and perturb the batch of training step `step`. It may be called twice for one step."""

    @abstractmethod
    def compute_gradients(
        self, engine: Engine, parameters: Weights, batch: Batch, on_idle: Callable[[], object]
    ) -> StepResult:
        """Roll out `batch`, compute the loss, and backpropagate through time.

        Args:
            engine: Runs the rollout. `loss.compute_loss_and_gradients` calls it for a per-sample loss.
            parameters: The network; `w1` ends in one column for each condition.
            batch: The result of `get_batch`.
            on_idle: Prefetches the next batch. Pass it to the engine, or do not call it.

        Returns:
            The final states, the losses, and the gradients of the trainer's layers. The first dimension of
            the gradients is summed by `optimiser.aggregate_gradients`, so it may have any length.
        """

    @abstractmethod
    def is_healthy(self, result: StepResult) -> Tensor:
        """Return a boolean scalar. The watchdog rolls back after an interval with no healthy step."""

    @abstractmethod
    def create_model(self, name: str, checkpoints: list[Checkpoint], metadata: dict[str, Any]) -> Model:
        """Return the model that has these checkpoints."""

    @abstractmethod
    def render_snapshots(self, model: Model, engine: Engine) -> dict[str, str]:
        """Return the images stored with the last checkpoint of `model`, as data URLs."""

    @abstractmethod
    def evaluate(self, model: Model, engine: Engine) -> Model:
        """Return `model` with its metrics in its metadata, under "quality"."""

    @abstractmethod
    def diagnose(self, model: Model) -> str | None:
        """Return what is wrong with an evaluated `model` and what to try, or None."""

    @abstractmethod
    def get_max_rollout_shape(self) -> tuple[int, int, int]:
        """Return the step count, grid height and grid width of the largest rollout."""

    def get_input_lr_scale(self) -> float | Tensor:
        """Return the factor on the first layer's learning rate: a number, or one for each column."""
        return 1.0

    def get_preview(self, state: State) -> State:
        """Return one sample with premultiplied RGBA in its first channels, for the progress display."""
        return state

    def estimate_step_cost(self, step: float) -> float:
        """Return the relative duration of training step `step`, for the progress estimate."""
        return 1.0

    def get_batch_key(self) -> Hashable:
        """Return a value that is equal for tasks that `stack` can combine. By default none can be."""
        return self.settings  # Compared by identity.

    def stack(self, tasks: Sequence[Self]) -> "Task":
        """Return one task that trains all of `tasks`, which have this task's batch key.

        Its states and losses have a model dimension after the batch dimension.
        """
        raise TypeError(f"{type(self).__name__} cannot be stacked.")
