"""Stored keys and content hashes. Runs are matched by these, so no Python name may determine one."""

import hashlib
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from labkit.runs.fingerprint import compute_fingerprint
from nca_lab import rule
from nca_lab.damage import DamageConfig
from nca_lab.rule import Weights
from nca_lab.targets import Cast, Target
from nca_lab.training.loss import Loss
from nca_lab.training.recipe import Recipe

RECIPE_FIELDS = {  # Key in run.json: field of `Recipe`.
    "steps": "steps",
    "starter": "use_starter",
    "batch": "batch_size",
    "rollout": "rollout",
    "fire_rate": "fire_rate",
    "pool": "pool_size",
    "seeds": "seed_sample_count",
    "seeds_eased_over": "seed_anneal_fraction",
    "wounded": "damaged_sample_count",
    "wounds": "damage",
    "strokes": "stroke_damage_probability",
    "stroke_interval": "stroke_interval_steps",
    "cuts": "half_plane_damage_probability",
    "morphs": "condition_switch_probability",
    "zoomed_over": "resize_fraction",
    "refined_over": "refinement_fraction",
    "huber_delta": "huber_delta",
    "balance": "gradient_norm_exponent",
    "optimiser": "optimiser",
    "rate": "rate",
    "output_rate": "output_lr_scale",
    "decayed_over": "lr_decay_fraction",
}
# Omitted at 0, which earlier runs had.
OPTIONAL_RECIPE_KEYS = ("strokes", "stroke_interval", "refined_over", "huber_delta")
REMOVED_RECIPE_KEY = "scars"  # Up to release 0.4: the probability that damaged samples returned to the pool.
WEIGHT_KEYS = ("w1", "b1", "w2", "b2")  # In the order of `Weights`.
DEFAULT_LOSS_ID = "loss"


def serialize_recipe(recipe: Recipe) -> dict[str, Any]:
    record = {key: getattr(recipe, field) for key, field in RECIPE_FIELDS.items()}
    return {key: value for key, value in record.items() if value or key not in OPTIONAL_RECIPE_KEYS}


def deserialize_recipe(record: Mapping[str, Any]) -> Recipe:
    """The inverse of `serialize_recipe`, after a round trip through JSON."""
    values: dict[str, Any] = {
        RECIPE_FIELDS[key]: tuple(value) if isinstance(value, list) else value
        for key, value in record.items()
        if key != REMOVED_RECIPE_KEY
    }
    values["damage"] = DamageConfig(*values["damage"])
    return Recipe(**values)


def serialize_weights(weights: Weights) -> dict[str, Tensor]:
    return dict(zip(WEIGHT_KEYS, weights, strict=True))


def deserialize_weights(tensors: Mapping[str, Tensor]) -> Weights:
    return Weights(*(tensors[key] for key in WEIGHT_KEYS))


def get_loss_id(loss: Loss) -> str:
    """An edit of `rule.loss` changes `hash_rule_module`, not this."""
    return DEFAULT_LOSS_ID if loss is rule.loss else compute_fingerprint(loss)


def hash_target(target: Target | Cast) -> str:
    if isinstance(target, Cast):
        parts = (target.frame_ms, *map(hash_target, target.targets))
        durations = target.frame_durations_ms
        return _hash_bytes(repr(parts if durations is None else (*parts, durations)).encode())
    layout = repr((target.rgba.shape, [int(coordinate) for coordinate in target.seed])).encode()
    return _hash_bytes(layout + target.rgba.tobytes())


def hash_weights(weights: Weights) -> str:
    return _hash_bytes(b"".join(tensor.numpy().tobytes() for tensor in weights))


def hash_rule_module() -> str:
    """Hash the rollout and the loss that `rule.py` computes on a fixed grid, so an edit starts a new run."""

    def create_pattern(*shape: int) -> Tensor:
        return torch.arange(torch.Size(shape).numel(), dtype=torch.float64).square().sin().view(shape)

    weights = Weights(
        create_pattern(8, 18) / 3, create_pattern(8), create_pattern(6, 8) / 9, create_pattern(6) / 9
    )
    states = 1.5 * create_pattern(1, 9, 9, 6)
    states[..., rule.ALPHA] *= torch.linspace(0, 0.5, 9)
    states = rule.roll_out(weights, states, [0], 2)
    results = (states * create_pattern(*states.shape)).sum(), rule.loss(states, create_pattern(9, 9, 4)).sum()
    return _hash_bytes(" ".join(f"{float(result):.5g}" for result in results).encode())


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
