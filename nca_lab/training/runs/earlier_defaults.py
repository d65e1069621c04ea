"""Finds a run that the same call started under the defaults of an earlier release, so that it resumes."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from labkit.runs import Run
from nca_lab.damage import DamageConfig
from nca_lab.rule_config import ARTICLE_FILTERS
from nca_lab.training.defaults import add_hidden_units, is_wide_picture, use_recipe
from nca_lab.training.recipe import PAPER, Recipe, resolve_recipe
from nca_lab.training.schema import REMOVED_RECIPE_KEY
from nca_lab.training.settings import Settings

EXTRA_HIDDEN_UNITS = 64  # For a word since release 0.5, and for a large figure since 0.6.
# The named recipes of releases 0.3 and 0.4.
FAST = Recipe(
    batch_size=4,
    rollout=(52, 72),
    pool_size=128,
    seed_anneal_fraction=0.5,
    damaged_sample_count=2,
    damage=DamageConfig(0.18, 0.45, 0.4),
    half_plane_damage_probability=0.12,
    resize_fraction=0.5,
    gradient_norm_exponent=(0.6, 1.0),
    optimiser="soap",
    rate=1e-2,
    output_lr_scale=0.3,
    lr_decay_fraction=0.7,
)
QUICK = replace(
    FAST,
    steps=1200,
    rollout=(64, 96),
    damage=DamageConfig(0.1, 0.5),
    seed_anneal_fraction=0.6,
    resize_fraction=0.6,
    gradient_norm_exponent=(0.5, 0.5),
    rate=1.4e-2,
    lr_decay_fraction=0.6,
)
QUICK_FROM_STARTER = replace(
    FAST,
    steps=610,
    use_starter=True,
    rollout=(56, 80),
    damaged_sample_count=0.8,
    half_plane_damage_probability=0.3,
    seed_anneal_fraction=0.3,
    resize_fraction=0,
    rate=1.3e-2,
    lr_decay_fraction=0.6,
)
TEXTURE = Recipe(
    steps=1400,
    batch_size=2,
    rollout=(16, 32),
    pool_size=32,
    seed_sample_count=0.125,
    damaged_sample_count=0.1,
    damage=FAST.damage,
    gradient_norm_exponent=(0.5, 0.5),
    optimiser="soap",
    rate=1.8e-2,
    output_lr_scale=0.15,
    lr_decay_fraction=0.7,
)
RECIPES = {"fast": FAST, "quick": QUICK, "paper": PAPER}
TEXTURE_RECIPES = {"fast": TEXTURE, "quick": replace(TEXTURE, steps=400)}


def match_stored_run(settings: Settings, runs: list[Run]) -> tuple[Settings, dict[str, Any]]:
    """Return the settings and the record of the run in `runs` that this call started, or else today's."""
    release_0_8 = _revert_to_release_0_8(settings)
    release_0_7 = _revert_to_release_0_7(release_0_8)
    release_0_6 = _revert_to_release_0_6(release_0_7)
    release_0_5 = _revert_to_release_0_5(release_0_6)
    for candidate in settings, release_0_8, release_0_7, release_0_6, release_0_5:
        expected = _round_trip(candidate.record)
        if any(run.settings == expected for run in runs) or _has_stored_decoder(candidate, runs):
            return candidate, expected
    earlier_runs = [run for run in runs if REMOVED_RECIPE_KEY in run.settings.get("recipe", ())]
    for variant in _list_earlier_networks(release_0_5) if earlier_runs else ():
        for recipe in _list_earlier_recipes(variant):
            candidate = replace(variant, recipe=recipe)
            record = _round_trip(candidate.record)
            records = [record] if candidate.rule == settings.rule else []
            if candidate.has_article_rule:  # Release 0.3 had no other rule, and did not record it.
                records.append({key: value for key, value in record.items() if key != "rule_config"})
            for run in earlier_runs:
                stored_recipe = {k: v for k, v in run.settings["recipe"].items() if k != REMOVED_RECIPE_KEY}
                # An unfinished run may be from before there was a starter.
                is_eligible = recipe.use_starter == settings.recipe.use_starter or not run.finished
                if is_eligible and run.settings | {"recipe": stored_recipe} in records:
                    return candidate, run.settings
    return settings, _round_trip(settings.record)


def _has_stored_decoder(settings: Settings, runs: list[Run]) -> bool:
    """A call that only adds a decoder is matched by its `source`, which depends on the recipe's steps."""
    if not (settings.decoder_only and settings.parent):
        return False
    sources = [run.settings.get("detail") for run in runs]
    return settings.decoder_source in [*sources, settings.parent.detail and settings.parent.detail.source]


def _revert_to_release_0_8(settings: Settings) -> Settings:
    """That release had no starter for cues."""
    if not settings.target_set:
        return settings
    recipe = settings.scratch_recipe or replace(settings.recipe, use_starter=False)
    return replace(settings, recipe=recipe, scratch_recipe=None)


def _revert_to_release_0_7(settings: Settings) -> Settings:
    """That release had no slow momentum, and took more steps for a picture and a family."""
    if settings.recipe_name != "fast" or settings.recipe.optimiser != "soap-ademamix":
        return settings
    recipe = replace(settings.recipe, optimiser="soap", lr_decay_fraction=FAST.lr_decay_fraction)
    if family := settings.target_set:
        return use_recipe(settings, replace(recipe, steps=1600 + 360 * len(family.targets)))
    if "steps" in settings.explicit_options and recipe.steps < 2400:
        recipe = replace(FAST, stroke_damage_probability=0.25)
    return use_recipe(settings, replace(recipe, steps=2400))


def _revert_to_release_0_6(settings: Settings) -> Settings:
    """That release gave a family fewer steps."""
    family = settings.target_set
    if family and not family.frame_ms and settings.recipe_name in ("fast", "quick"):
        steps = round(RECIPES[settings.recipe_name].steps * (0.4 + 0.05 * len(family.targets)))
        return use_recipe(settings, replace(settings.recipe, steps=steps))
    return settings


def _revert_to_release_0_5(settings: Settings) -> Settings:
    """That release applied all strokes at once, and gave a large figure no extra hidden units."""
    if settings.recipe_name != "fast" or not settings.recipe.stroke_interval_steps:
        return settings
    recipe = replace(settings.recipe, stroke_interval_steps=0)
    if "laplacian" in settings.rule.filters:
        return use_recipe(settings, replace(recipe, steps=2600))
    settings = use_recipe(settings, replace(recipe, stroke_damage_probability=0.25))
    return add_hidden_units(settings, -EXTRA_HIDDEN_UNITS)


def _list_earlier_networks(settings: Settings) -> Iterator[Settings]:
    """Yield `settings`, then the rule of release 0.3 and the network of release 0.4 where they differ."""
    yield settings
    if settings.parent or settings.rule.filter_count <= 3:
        return
    if is_wide_picture(settings):
        settings = add_hidden_units(settings, -EXTRA_HIDDEN_UNITS)
    if settings.defaults_to_laplacian and "filters" not in settings.explicit_options:
        yield replace(settings, rule=replace(settings.rule, filters=ARTICLE_FILTERS))
    if "channels" not in settings.explicit_options:
        settings = replace(settings, channels=settings.channels * 3 // 4)
    yield settings


def _list_earlier_recipes(settings: Settings) -> Iterator[Recipe]:
    yield replace(settings.recipe, stroke_damage_probability=0, refinement_fraction=0, huber_delta=0)
    recipes = TEXTURE_RECIPES if settings.is_texture else RECIPES
    if settings.recipe_name not in recipes:
        return
    recipe = recipes[settings.recipe_name]
    if (target_set := settings.target_set) and recipe is not PAPER:
        recipe = replace(
            recipe,
            steps=round(
                recipe.steps * (1.05 if target_set.frame_ms else 0.6 + 0.125 * len(target_set.targets))
            ),
            rollout=(56, 80),
            damaged_sample_count=1.4,
            condition_switch_probability=0.4,
            damage=DamageConfig(0.22, 0.43, 0.35),
            half_plane_damage_probability=0.08,
            resize_fraction=0.35,
            gradient_norm_exponent=(0.6, 1.15),
        )
    for base in [QUICK_FROM_STARTER, recipe] if settings.recipe.use_starter else [recipe]:
        yield use_recipe(settings, resolve_recipe(settings.experiment, base)).recipe


def _round_trip(record: dict[str, Any]) -> dict[str, Any]:
    """Convert tuples to lists, as in a stored record."""
    return dict(json.loads(json.dumps(record)))
