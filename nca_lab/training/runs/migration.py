"""Migrates runs of format 1, and rebuilds a lost model file. These functions write no file."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from labkit.errors import UserError
from labkit.io.files import read_bytes
from labkit.io.model_file import ModelFile, read_model_file
from labkit.runs import Run
from labkit.site import gallery_dir
from nca_lab.engines import make_engine
from nca_lab.model import load_model
from nca_lab.rule_config import RuleConfig
from nca_lab.targets import Target
from nca_lab.targets.seed_placement import choose_seed
from nca_lab.training import schema
from nca_lab.training.plan import make_plan
from nca_lab.training.recipe import TEXTURE_EXPERIMENT, resolve_recipe
from nca_lab.training.runs import earlier_defaults
from nca_lab.training.runs.run import TARGET_FILE_NAME
from nca_lab.training.runs.state import load_state
from nca_lab.training.trainer import Training

FORMAT_1_RULE_HASH = "2d1eb11e91194876"


def migrate_settings(run: Run) -> dict[str, Any]:
    """Format 1 had one loss and one rule, and stored only the recipe's name, so it gets 0.3's values."""
    record = dict(run.settings)
    if "imported" in record:
        return record
    recipe = replace(earlier_defaults.RECIPES[record.pop("recipe")], steps=record.pop("steps"))
    recipe_record = schema.serialize_recipe(resolve_recipe(record["experiment"], recipe))
    return {
        "from": None,
        **record,
        "recipe": recipe_record | {schema.REMOVED_RECIPE_KEY: 1},
        "loss": schema.DEFAULT_LOSS_ID,
        "rule": FORMAT_1_RULE_HASH,
    }


def recover_parent(run: Run) -> ModelFile | None:
    """Return the gallery model that a run of format 1 started from, if the run has taken its name."""
    path = gallery_dir() / f"{run.name}.js"
    if path.is_file() and run.settings.get("from") == schema.hash_weights(load_model(path).weights):
        return read_model_file(path)
    return None


def rebuild_model(run: Run) -> ModelFile | None:
    """Rebuild the model from the state file, which lacks only a target set's images, names and credits."""
    record = run.settings
    if record.keys() & {"imported", "cues"} or not run.state_path.exists():
        return None
    try:
        settings = make_plan(
            record["experiment"],
            _load_target(run),
            recipe=schema.deserialize_recipe(record["recipe"]),
            rule=RuleConfig.from_json(record.get("rule_config")),
            seed=record["seed"],
            channels=record["channels"],
            hidden=record["hidden"],
            # No step is trained, so nothing needs to be downloaded.
            features="patches" if record["experiment"] == TEXTURE_EXPERIMENT else None,
        )
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"The settings of the run {run.name} are corrupt. Restore its run.json.") from error
    if settings.record["rule"] != record.get("rule"):
        return None  # It was trained under another rule.py, and the rebuilt model would not be marked so.
    engine = make_engine(network=settings.network, rule=settings.rule)
    trainer = load_state(run.state_path, Training(settings, engine))
    model = trainer.model(run.name)
    return (trainer.task.evaluate(model, engine) if run.finished else model).to_model_file()


def _load_target(run: Run) -> Target:
    """The seed position is not stored, so search for the one that gives the stored hash."""
    path = run.directory / TARGET_FILE_NAME
    stored_target = Target.from_png(read_bytes(path), name=run.name, seed=(0, 0))
    height, width, _ = stored_target.rgba.shape
    likely_positions = [(0, 0), choose_seed(stored_target.rgba), (height // 2, width // 2)]
    for row, column in chain(likely_positions, np.ndindex(height, width)):
        target = replace(stored_target, seed=(row, column))
        if schema.hash_target(target) == run.settings["target"]:
            return target
    raise UserError(f"{path} is not the target that {run.name} was trained on. Restore it.")
