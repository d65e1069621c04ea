"""The training loop, which is the same for every task, engine and recipe."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor

from nca_lab.cuda_graphs import GraphCache
from nca_lab.engines import Engine
from nca_lab.model import Checkpoint, Model
from nca_lab.optimiser import Adam, Refresh, create_optimiser, update_layers
from nca_lab.rule import Weights
from nca_lab.tasks import Batch, Task, create_task
from nca_lab.training.history import CURVE_INTERVAL_STEPS, History, is_checkpoint
from nca_lab.training.initialization import (
    get_initial_weights,
    initialize_weights,
    split_parameters,
    validate_weights,
)
from nca_lab.training.loss import StepResult
from nca_lab.training.pool import Pool, create_pool
from nca_lab.training.settings import Settings
from nca_lab.training.watchdog import Watchdog

Callback: TypeAlias = Callable[["Training", StepResult], object]


class Training:
    """Trains one automaton in memory. It writes no files: `train` adds callbacks that do.

    Call `fit`, or call `step` until `ended` is True.

    Args:
        settings: The result of `make_plan`.
        engine: The result of `make_engine`.
        task: What to learn. By default, the task that `settings` describes.
        parameters: The initial weights. By default, those that `settings` describes.
    """

    # `reset` creates these.
    layers: list[Tensor]
    optimisers: list[Adam]
    update_count: int
    pool: Pool
    prefetched_batch: Batch | None

    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        *,
        task: Task | None = None,
        parameters: Weights | None = None,
    ) -> None:
        self.settings = settings
        self.recipe = settings.effective_recipe
        self.engine = engine
        self.task = task or create_task(settings, engine.device)
        self.step_count = 0
        self.history = History()
        self.reset(parameters or get_initial_weights(settings))
        self.watchdog = Watchdog(self.parameters)

    def __repr__(self) -> str:
        progress = f"step {self.step_count} of {self.recipe.steps}"
        return f"<Training {self.settings.default_name!r}: {progress}, {self.engine.name} engine>"

    @property
    def ended(self) -> bool:
        return self.step_count >= self.recipe.steps

    def fit(
        self, callbacks: Sequence[Callback] = (), *, step: Callable[[], StepResult] | None = None
    ) -> None:
        """Run the training loop to the recipe's last step.

        Args:
            callbacks: Each is called after every step, with this trainer and the step's result.
            step: Replaces `self.step`. `lockstep.TrainerBarrier` uses it to batch several trainers.
        """
        while not self.ended:
            result = step() if step else self.step()
            for callback in callbacks:
                callback(self, result)

    def step(self) -> StepResult:
        """Run one training step, then the periodic checks.

        Returns:
            The final states, the losses and the gradients of the batch's samples.
        """
        result = self.train_step()
        self.finish_step()
        return result

    def train_step(self) -> StepResult:
        """Sample a batch, backpropagate through its rollout and update the weights, with no host sync."""
        recipe = self.recipe
        self.step_count += 1
        self.update_count += 1

        batch = self.prefetched_batch or self.task.get_batch(self.pool, self.step_count)
        self.prefetched_batch = None
        on_idle = partial(self._prefetch_batch, batch)
        result = self.task.compute_gradients(self.engine, self.parameters, batch, on_idle)

        if recipe.pool_size:
            self.pool.commit(batch.slots, result.states, batch.conditions[..., -1], result.losses)

        learning_rate = self.watchdog.lr_scale * recipe.get_learning_rate(self.step_count)
        self.layers = list(self._update_layers(result, learning_rate))

        self.history.record_step(result.losses, learning_rate)
        if not batch.is_refinement:
            self.watchdog.record_step(self.task.is_healthy(result))
        return result

    def finish_step(self) -> None:
        """Roll back if training has diverged, and add a checkpoint if one is due."""
        step = self.step_count
        if self.watchdog.has_diverged(step, self.parameters):
            self.reset(self.watchdog.roll_back(step, initialize_weights(self.settings, step)))
        if is_checkpoint(step, self.recipe.steps):
            cell_count = self.task.seed_state[..., 0].numel()
            self.history.add_checkpoint(self._create_checkpoint(), cell_count)

    def reset(self, parameters: Weights) -> None:
        """Continue from `parameters`, with new optimisers and a pool of seed states."""
        w1, b1, w2, self.output_bias = parameters.to(self.engine.device)
        self.layers = [torch.cat([w1, b1[..., None]], -1), w2.clone()]  # b1 is the last column of its layer.
        self.optimisers = [
            create_optimiser(
                self.recipe.optimiser, layer, biased=biased, total_update_count=self.recipe.steps
            )
            for layer, biased in zip(self.layers, (True, False), strict=True)
        ]
        self._graphs = GraphCache(self.engine.device)  # Its graphs write to these optimisers' tensors.
        self.update_count = 0  # Since the optimisers were created.
        pool_size = self.recipe.pool_size or self.recipe.batch_size
        self.pool = create_pool(pool_size, self.task.seed_state, self.settings.condition_count)
        self.prefetched_batch = None

    @property
    def parameters(self) -> Weights:
        """Views of the layers, which later steps do not modify. `w1` ends in the condition columns."""
        return Weights(self.layers[0][..., :-1], self.layers[0][..., -1], self.layers[1], self.output_bias)

    @property
    def weights(self) -> Weights:
        """`parameters` without the condition columns."""
        return split_parameters(self.parameters, self.settings.condition_count)[0]

    def model(self, name: str) -> Model:
        """Return a model called `name` with the checkpoints so far. The last has the current weights."""
        checkpoints = list(self.history.checkpoints)
        if not checkpoints or checkpoints[-1].step != self.step_count:
            checkpoints.append(self._create_checkpoint())
        metadata = {
            "experiment": self.settings.experiment,
            "recipe": self.settings.recipe_name,
            "steps": self.recipe.steps,
            "loss": {"every": CURVE_INTERVAL_STEPS, "values": self.history.get_loss_curve()},
        }
        return self.task.create_model(name, checkpoints, metadata)

    def state_dict(self) -> dict[str, Any]:
        """Return all that is needed to resume. As in PyTorch, its tensors are references, not copies."""
        return {
            "step_count": self.step_count,
            "update_count": self.update_count,
            "parameters": self.parameters,
            "optimiser_name": self.recipe.optimiser,
            "optimisers": {index: optimiser.state_dict() for index, optimiser in enumerate(self.optimisers)},
            "pool": self.pool.state_dict(),
            "watchdog": self.watchdog.state_dict(),
            "history": self.history.state_dict(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from the `state_dict` of a trainer with the same settings, on any engine.

        Raises:
            ValueError: A value is out of range, or a tensor does not fit this network.
        """
        self.step_count = int(state["step_count"])
        if not 0 <= self.step_count <= self.recipe.steps:
            raise ValueError(f"step_count must be between 0 and {self.recipe.steps}, got {self.step_count}")
        self.reset(validate_weights(state["parameters"], self.parameters))
        self.load_pool_and_optimisers(state)
        self.watchdog.load_state_dict(state["watchdog"])
        self.history.load_state_dict(state["history"], self.step_count)
        if self.ended and not self.history.checkpoints:
            raise ValueError("the last step has no checkpoint")

    def load_pool_and_optimisers(self, state: Mapping[str, Any]) -> None:
        """Load only the pool of a `state_dict`, and its optimiser state if the optimiser is the same."""
        self.pool.load_state_dict(state["pool"])
        if state["optimiser_name"] == self.recipe.optimiser:
            self.update_count = int(state["update_count"])
            if not 0 <= self.update_count < 2**63:
                raise ValueError(f"update_count is out of range: {self.update_count:.3g}")
            for index, optimiser in enumerate(self.optimisers):
                optimiser.load_state_dict(state["optimisers"][index])

    def _update_layers(self, result: StepResult, learning_rate: float) -> Sequence[Tensor]:
        refresh = self.optimisers[0].get_refresh(self.update_count)
        call = operator.call if refresh == "exact" else self._graphs.call
        return call(
            _step_optimisers,
            *self.layers,
            result.layer1,
            result.layer2,
            learning_rate * self.task.get_input_lr_scale(),
            learning_rate * self.recipe.output_lr_scale,
            self.recipe.get_gradient_norm_exponent(self.step_count),
            self.update_count,
            optimisers=tuple(self.optimisers),
            refresh=refresh,
        )

    def _prefetch_batch(self, current_batch: Batch) -> None:
        """Sample the next batch during this rollout. Discard it if it depends on this rollout's results."""
        self.pool.flush()
        batch = self.task.get_batch(self.pool, self.step_count + 1)
        if not (self.recipe.pool_size and batch.sampled_slots & current_batch.sampled_slots):
            self.prefetched_batch = batch

    def _create_checkpoint(self) -> Checkpoint:
        condition_count = self.settings.condition_count
        weights, condition_biases = split_parameters(self.parameters.to("cpu"), condition_count)
        return Checkpoint(self.step_count, weights, cues=condition_biases if condition_count else None)


def _step_optimisers(*arguments: Any, optimisers: Sequence[Adam], refresh: Refresh) -> list[Tensor]:
    """`update_layers` with flat arguments: two layers, gradients and learning rates, then two numbers."""
    layers, gradients, learning_rates = arguments[0:2], arguments[2:4], arguments[4:6]
    norm_exponent, update_count = arguments[6:]
    return update_layers(layers, gradients, optimisers, learning_rates, norm_exponent, update_count, refresh)
