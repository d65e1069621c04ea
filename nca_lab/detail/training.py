"""Training a decoder for a trained automaton, whose weights stay fixed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_lab.detail.decoder import Decoder, Matrix
from nca_lab.detail.drawing import compute_embeddings, compute_logits
from nca_lab.detail.examples import ExampleCollector, Examples
from nca_lab.detail.palette import compute_palette
from nca_lab.detail.patches import compress_patches
from nca_lab.detail.pictures import hash_images
from nca_lab.engines import Engine
from nca_lab.model import Model
from nca_lab.optimiser import Adam, Soap
from nca_lab.targets import Target

REFERENCE_PATCH_COUNT = 1500  # a recipe's update count is for this many patches; more patches get more
COLLECTION_TIME_FRACTION = 0.3  # about this much of the time goes to collecting examples
QUANTISATION_LEVELS = 128  # a stored weight's step is its layer's standard deviation over this


@dataclass(frozen=True, kw_only=True)
class DecoderRecipe:
    trajectory_count: int = 64  # a family has at least 8 for each target
    example_count: int = 600_000  # kept from all trajectories: 115 MB at 48 values each
    update_count: int = 5000
    batch_size: int = 512
    negative_count: int = 1024  # sampled softmax: the keys drawn beside a batch's own
    layer_sizes: tuple[int, ...] = (128, 128, 16)  # the last is the length of a key
    learning_rate: float = 1e-2
    key_learning_rate: float = 3e-2


DEFAULT_RECIPE = DecoderRecipe()
# The text that a decoder's stored `source` hashes. It is part of the file format, so its names are fixed.
SOURCE_TEMPLATE = (
    "(DetailRecipe(lives={trajectory_count}, examples={example_count}, updates={update_count}, "
    "batch={batch_size}, rivals={negative_count}, widths={layer_sizes}, rate={learning_rate}, "
    "key_rate={key_learning_rate}), {seed})"
)


def create_decoder_recipe(effort: float) -> DecoderRecipe:
    """Scale the default recipe by `effort`, the automaton's fraction of the default training steps."""
    effort = min(effort, 1)
    trajectory_count = max(2, round(DEFAULT_RECIPE.trajectory_count * effort))
    return replace(
        DEFAULT_RECIPE,
        trajectory_count=trajectory_count,
        example_count=min(DEFAULT_RECIPE.example_count, 20_000 * trajectory_count),
        update_count=max(20, round(DEFAULT_RECIPE.update_count * effort)),
    )


def compute_decoder_source(targets: Sequence[Target], recipe: DecoderRecipe, seed: int) -> str:
    """Return the `source` of the decoder that these arguments train."""
    return hash_images(targets, SOURCE_TEMPLATE.format(**vars(recipe), seed=seed))


class _DecoderSoap(Soap):
    betas = (0.9, 0.99)
    weight_decay = 0.0
    refresh_every = 40  # these layers are larger than the rule's, and their eigenbases change slowly


class DecoderTrainer:
    """Call `step` until `is_finished`, then `create_decoder`. The first steps each collect one trajectory."""

    def __init__(
        self,
        model: Model,
        targets: Sequence[Target],
        engine: Engine,
        recipe: DecoderRecipe = DEFAULT_RECIPE,
        seed: int = 0,
    ) -> None:
        self.recipe = recipe
        self.seed = seed
        self.rule = model.rule
        self.source = compute_decoder_source(targets, recipe, seed)
        self.palette = compute_palette(targets)
        self.collector = ExampleCollector(model, targets, engine)
        patch_count = len(self.collector.patches)
        self.trajectory_count = max(recipe.trajectory_count, min(recipe.trajectory_count, 8) * len(targets))
        self.update_count = round(
            recipe.update_count * math.sqrt(max(1, patch_count / REFERENCE_PATCH_COUNT))
        )
        self.steps = self.trajectory_count + self.update_count
        self.steps_done = 0
        self.loss: float | None = None  # an exponential moving average

        rng = np.random.default_rng([seed, 0])
        input_size = model.rule.filter_count * model.network[0]
        self.layers = [
            torch.from_numpy(rng.normal(0, inputs**-0.5, (units, inputs + 1))).float()
            for inputs, units in pairwise((input_size, *recipe.layer_sizes))
        ]
        self.keys = torch.zeros(patch_count, recipe.layer_sizes[-1])
        self.optimisers = [
            *(_DecoderSoap(layer, biased=True) for layer in self.layers),
            Adam(self.keys, biased=False),
        ]

        capacity = recipe.example_count
        self.examples = Examples(torch.empty(capacity, input_size), torch.empty(capacity, dtype=torch.long))
        self.example_count = 0
        self.trajectories_done = 0
        self.input_mean = torch.zeros(input_size)
        self.input_std = torch.ones(input_size)
        self._trajectories = self.collector.collect_examples(
            self.trajectory_count, seed, capacity // self.trajectory_count
        )

    @property
    def is_finished(self) -> bool:
        return self.steps_done >= self.steps

    @property
    def progress(self) -> float:
        """The estimated fraction of the total time that has passed."""
        collected = min(1, self.steps_done / self.trajectory_count)
        trained = max(0, self.steps_done - self.trajectory_count) / self.update_count
        return COLLECTION_TIME_FRACTION * collected + (1 - COLLECTION_TIME_FRACTION) * trained

    def step(self) -> None:
        """Collect one trajectory, or train on one batch."""
        self._collect_until(min(self.steps_done + 1, self.trajectory_count))
        self.steps_done += 1
        if self.steps_done > self.trajectory_count:
            loss = self._train_batch(self.steps_done - self.trajectory_count)
            self.loss = loss if self.loss is None else 0.95 * self.loss + 0.05 * loss

    def _collect_until(self, trajectory_count: int) -> None:
        """Examples are not part of `state_dict`: a resumed trainer collects the same ones again."""
        while self.trajectories_done < trajectory_count:
            batch = next(self._trajectories)
            for buffer, values in zip(self.examples, batch, strict=True):
                buffer[self.example_count : self.example_count + len(values)] = values
            self.trajectories_done += 1
            self.example_count += len(batch.labels)
            if self.trajectories_done == self.trajectory_count:
                perception = self.examples.perception[: self.example_count]
                self.input_mean = perception.mean(0)
                self.input_std = perception.std(0, correction=0) + 0.01

    def _train_batch(self, update: int) -> float:
        recipe = self.recipe
        rng = np.random.default_rng([self.seed, 2, update])
        rows = torch.from_numpy(rng.integers(self.example_count, size=recipe.batch_size))
        candidates, labels = self._sample_candidates(self.examples.labels[rows], rng)

        parameters = [*self.layers, self.keys]
        *layers, keys = leaves = [parameter.detach().requires_grad_() for parameter in parameters]
        embeddings = compute_embeddings(
            layers, (self.examples.perception[rows] - self.input_mean) / self.input_std
        )
        loss = F.cross_entropy(compute_logits(embeddings, keys.index_select(0, candidates)), labels)
        gradients = torch.autograd.grad(loss, leaves)

        lr_scale = min(1, update / 20, (1 - update / self.update_count) / 0.7 + 0.01)  # warmup, hold, decay
        for parameter, gradient, optimiser in zip(parameters, gradients, self.optimisers, strict=True):
            learning_rate = recipe.key_learning_rate if parameter is self.keys else recipe.learning_rate
            direction = optimiser.compute_update(parameter, gradient / (gradient.norm() + 1e-12), update)
            parameter -= lr_scale * learning_rate * direction
        return loss.item()

    def _sample_candidates(self, labels: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Return the patches of a sampled softmax, and `labels` as indices into them, with "unknown" last."""
        patch_count = len(self.keys)
        negatives = torch.from_numpy(rng.permutation(patch_count)[: self.recipe.negative_count])
        classes = torch.cat([labels, negatives, torch.tensor([patch_count])])
        candidates, indices = torch.unique(classes, return_inverse=True)
        return candidates[:-1], indices[: len(labels)]

    def create_decoder(self) -> Decoder:
        """Return the current decoder, quantised as its file stores it."""
        self._collect_until(self.trajectory_count)
        input_layer, *other_layers = self.layers
        weights = input_layer[:, :-1] / self.input_std  # folds the input normalisation into the layer
        input_layer = torch.column_stack([weights, input_layer[:, -1] - weights @ self.input_mean])
        *layers, keys = (
            Matrix.quantise(tensor, float(tensor.std()) / QUANTISATION_LEVELS + 1e-6)
            for tensor in (input_layer, *other_layers, self.keys)
        )
        codes, basis = compress_patches(self.collector.patches)
        scale = self.collector.patches.shape[1]
        return Decoder(scale, layers, keys, codes, basis, self.source, self.rule, self.palette)

    def state_dict(self) -> dict[str, Any]:
        """Return `step`, and `tensors` under their stored names. The tensors are not copies."""
        tensors = {"keys": self.keys} | {f"layer{index}": layer for index, layer in enumerate(self.layers)}
        for index, optimiser in enumerate(self.optimisers):
            tensors |= {f"optimiser{index}_{name}": tensor for name, tensor in optimiser.state.items()}
        return {"step": self.steps_done, "tensors": tensors}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from a `state_dict`. Raises `ValueError` or `KeyError` if it does not match this trainer."""
        if not 0 <= state["step"] <= self.steps:
            raise ValueError(f"step must be between 0 and {self.steps}, got {state['step']}")
        for name, tensor in self.state_dict()["tensors"].items():
            stored = state["tensors"][name]
            if stored.shape != tensor.shape or not stored.isfinite().all():
                raise ValueError(f"{name} must be finite and have the shape {tuple(tensor.shape)}")
            tensor.copy_(stored)
        self.steps_done = state["step"]
