"""Initial parameters: random, pretrained (a starter), or a parent model's.

"Parameters" are `Weights` whose `w1` ends in one column for each condition.
"""

import numpy as np
import torch
from torch import Tensor

from nca_lab.optimiser import validate_tensor
from nca_lab.rule import Weights
from nca_lab.training.schema import hash_target
from nca_lab.training.settings import Settings
from nca_lab.training.starters import apply_starter


def split_parameters(parameters: Weights, condition_count: int) -> tuple[Weights, Tensor]:
    """Return views of the unconditioned weights and of the condition biases, [condition, hidden]."""
    perception_size = parameters.w1.shape[-1] - condition_count
    weights = parameters._replace(w1=parameters.w1[..., :perception_size])
    return weights, parameters.w1[..., perception_size:].mT


def validate_weights(weights: Weights, expected: Weights) -> Weights:
    """Return `weights` on the device of `expected`. Raises ValueError if they are not a network like it."""
    return Weights(*map(validate_tensor, Weights._fields, weights, expected)).to(expected.b1.device)


def initialize_weights(settings: Settings, step: int = 0) -> Weights:
    """Return random parameters with a zero output layer, so that the untrained rule changes no state."""
    channel_count, hidden_size = settings.network
    perception_size = settings.rule.filter_count * channel_count
    rng = np.random.default_rng([settings.seed, step, 1])
    shape = hidden_size, perception_size + settings.condition_count + 1
    layer1 = torch.from_numpy(rng.uniform(-1, 1, shape) / perception_size**0.5).float()
    w2 = torch.zeros(channel_count, hidden_size)
    return Weights(layer1[:, :-1], layer1[:, -1], w2, torch.zeros(channel_count))


def get_initial_weights(settings: Settings) -> Weights:
    """Return the parameters that training starts from.

    With a parent, a target that it has learned keeps its condition bias, and a new target gets their mean.
    """
    parent = settings.parent
    if parent is None:
        parameters = initialize_weights(settings)
        if not settings.recipe.use_starter:
            return parameters
        return apply_starter("conditional" if settings.target_set else "figure", parameters)
    weights = parent.weights
    if len(parent.targets) == 1 and not settings.condition_count:
        return weights
    known_biases = {
        hash_target(target): parent.under(index).weights.b1 - weights.b1
        for index, target in enumerate(parent.targets)
    }
    mean_bias = torch.stack(list(known_biases.values())).mean(0)
    if not settings.condition_count:
        return weights._replace(b1=weights.b1 + known_biases.get(hash_target(settings.target), mean_bias))
    # Random offsets break the symmetry between new targets.
    _, offsets = split_parameters(initialize_weights(settings), settings.condition_count)
    biases = [
        known_biases.get(hash_target(target), mean_bias + offset)
        for target, offset in zip(settings.targets, offsets, strict=True)
    ]
    return weights._replace(w1=torch.column_stack([weights.w1, *biases]))
