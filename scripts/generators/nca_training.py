"""The hyperparameters and the pretrained weights of training in the page."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nca_lab import alignment, damage
from nca_lab.model import Checkpoint
from nca_lab.optimiser import EPSILON, EXACT_BASIS_UPDATE_COUNT, Soap
from nca_lab.targets import grid, pixels, resampling, seed_placement
from nca_lab.targets.preprocessing import background
from nca_lab.tasks import growth
from nca_lab.training import history, watchdog
from nca_lab.training.initialization import get_initial_weights
from nca_lab.training.plan import make_plan
from nca_lab.training.recipe import WARMUP_STEPS, Recipe

from . import GENERATED_DIRECTORY, render_constants


def generate() -> dict[Path, str]:
    config = make_plan("regenerar", recipe="quick")
    side, _ = grid.get_square_grid(grid.DEFAULT_SIZE)
    constants = {
        "RECIPE": serialize_recipe(config.effective_recipe),
        "CONTINUED_RECIPE": serialize_recipe(config.recipe.adapt_to_fine_tuning()),
        "SOAP": {
            "epsilon": EPSILON,
            "exactBasisUpdateCount": EXACT_BASIS_UPDATE_COUNT,
            "betas": Soap.betas,
            "weightDecay": Soap.weight_decay,
            "refreshInterval": Soap.refresh_every,
        },
        "CHECK_INTERVAL_STEPS": watchdog.CHECK_INTERVAL_STEPS,
        "LR_BACKOFF_FACTOR": watchdog.LR_BACKOFF_FACTOR,
        "MAX_CONSECUTIVE_ROLLBACKS": watchdog.MAX_CONSECUTIVE_ROLLBACKS,
        "WARMUP_STEPS": WARMUP_STEPS,
        "REFINEMENT_ROLLOUT_FRACTION": growth.REFINEMENT_ROLLOUT_FRACTION,
        "HARD_EXAMPLE_LOSS_RATIO": growth.HARD_EXAMPLE_LOSS_RATIO,
        "MAX_TRAINING_OFFSET": alignment.MAX_TRAINING_OFFSET,
        "MARGIN_FRACTION": alignment.MARGIN_FRACTION,
        "FULL_STROKE_GRID_SIDE": damage.FULL_STROKE_GRID_SIDE,
        "STROKES": {
            "halfLength": damage.STROKE_HALF_LENGTH,
            "radiusRange": damage.STROKE_RADIUS_RANGE,
            "countRange": damage.STROKE_COUNT_RANGE,
            "dragRadiusRange": damage.DRAG_RADIUS_RANGE,
            "dragProbability": damage.DRAG_PROBABILITY,
            "minSurvivingFraction": damage.MIN_SURVIVING_FRACTION,
        },
        "EARLY_CHECKPOINT_STEPS": history.EARLY_CHECKPOINTS,
        "CURVE_INTERVAL_STEPS": history.CURVE_INTERVAL_STEPS,
        "MAX_CURVE_LOSS": history.MAX_CURVE_LOSS,
        "SOLID_FRACTION": seed_placement.SOLID_FRACTION,
        "SEED_OPACITY_PENALTY": seed_placement.SEED_OPACITY_PENALTY,
        "OPAQUE_ALPHA": seed_placement.OPAQUE_ALPHA,
        "COMPONENT_ALPHA": seed_placement.COMPONENT_ALPHA,
        "BRIDGE_ALPHA": seed_placement.BRIDGE_ALPHA,
        "MIN_ALIVE_ALPHA": pixels.MIN_ALIVE_ALPHA,
        "MIN_STROKE_ALPHA": resampling.MIN_STROKE_ALPHA,
        "STROKE_OPACITY": resampling.STROKE_OPACITY,
        "MIN_WHITE_BORDER_FRACTION": background.MIN_UNIFORM_BORDER_FRACTION,
        "MIN_WHITE_LEVEL": background.MIN_WHITE_LEVEL,
        "GRID_SHAPE": {"height": side, "width": side, "channels": config.channels},
        "HIDDEN_SIZE": config.hidden,
        "STARTER": Checkpoint(0, get_initial_weights(config)).to_json(),
    }
    source = "nca_lab/training/ and nca_lab/targets/"
    return {GENERATED_DIRECTORY / "nca-training.js": render_constants(source, constants)}


def serialize_recipe(recipe: Recipe) -> dict[str, Any]:
    if (
        recipe.resize_fraction
        or recipe.stroke_interval_steps
        or recipe.optimiser != "soap"
        or not (recipe.pool_size and recipe.lr_decay_fraction)
    ):
        raise ValueError(
            "web/src/nca/training/ implements only SOAP with a pool and learning rate decay, "
            f"without progressive resizing or a stroke interval; got {recipe}"
        )
    damage = _convert_keys_to_camel_case(recipe.damage._asdict())
    return _convert_keys_to_camel_case(asdict(recipe)) | {"damage": damage}


def _convert_keys_to_camel_case(values: dict[str, Any]) -> dict[str, Any]:
    return {re.sub(r"_(\w)", lambda match: match[1].upper(), key): value for key, value in values.items()}
