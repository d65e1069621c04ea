"""The starters: pretrained weights that draw no figure. `scripts/starter.py` generates them."""

from pathlib import Path
from typing import Literal, TypeAlias

from safetensors.torch import load, save

from labkit.io.files import write_atomic
from nca_lab.rule import Weights
from nca_lab.rule_config import ARTICLE_FILTERS, RuleConfig
from nca_lab.training.schema import deserialize_weights, serialize_weights

StarterName: TypeAlias = Literal["figure", "conditional"]

CHANNEL_COUNT = 16
FIGURE_HIDDEN_SIZE = 128
CONDITIONAL_FILTERS = (*ARTICLE_FILTERS, "laplacian")
CONDITIONAL_HIDDEN_SIZE = 256  # Pruned to fit a smaller network, it can train worse than random weights.


def has_starter(rule: RuleConfig, network: tuple[int, int], *, has_cues: bool) -> bool:
    """The padding does not matter, because a starter's live cells do not reach the edge of the grid."""
    channel_count, hidden_size = network
    if channel_count != CHANNEL_COUNT or not rule.alive_mask:
        return False
    if has_cues:
        return rule.filters == CONDITIONAL_FILTERS and hidden_size >= CONDITIONAL_HIDDEN_SIZE
    return rule.filters == ARTICLE_FILTERS and hidden_size == FIGURE_HIDDEN_SIZE


def apply_starter(name: StarterName, parameters: Weights) -> Weights:
    """Return `parameters` with the starter's values, except in condition columns and further units."""
    starter = deserialize_weights(load(_get_starter_path(name).read_bytes()))
    w1, b1, w2, _ = (tensor.clone() for tensor in parameters)
    hidden_size, perception_size = starter.w1.shape
    w1[:hidden_size, :perception_size] = starter.w1
    b1[:hidden_size] = starter.b1
    w2[:, :hidden_size] = starter.w2
    return Weights(w1, b1, w2, starter.b2)


def save_starter(name: StarterName, weights: Weights) -> None:
    tensors = {key: tensor.contiguous() for key, tensor in serialize_weights(weights).items()}
    write_atomic(_get_starter_path(name), save(tensors))


def _get_starter_path(name: StarterName) -> Path:
    return Path(__file__).with_name(f"{name}_starter.safetensors")
