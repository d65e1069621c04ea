"""The defaults that depend on the target and the rule. `docs/recipes.md` has the measurements."""

from dataclasses import replace

import numpy as np

from nca_lab.evaluation_schedule import DEFAULT_GRID_SIDE
from nca_lab.rule import ALPHA
from nca_lab.training.recipe import (
    FAST_FOR_LARGE_FIGURE,
    FAST_FOR_WIDE_FIGURE,
    FAST_REFINED,
    FAST_WITH_LAPLACIAN,
    QUICK_FROM_STARTER,
    Recipe,
    with_conditional_starter,
)
from nca_lab.training.settings import Settings

MIN_REFINED_STEPS = 2400  # With fewer, a figure learns only local patterns from that much damage.
MIN_LARGE_FIGURE_STEPS = 3200  # With fewer, that much damage keeps a large figure from becoming stable.
MAX_OPAQUE_CELLS = {True: 1700, False: 600}  # With and without a Laplacian. The lizard has 498.
FAMILY_BASE_STEPS = 1900  # With 1,740 steps in all, a family of two is several times less sharp.
FAMILY_STEPS_PER_TARGET = 210
EXTRA_HIDDEN_UNITS = 64  # For a word, which one stroke cuts in two, and for a large figure with no Laplacian.


def apply_default_rule(settings: Settings) -> Settings:
    """Add the Laplacian to `settings` if it is the default for them, unless the user chose the filters."""
    if not settings.defaults_to_laplacian:
        return settings
    if "filters" not in settings.explicit_options:
        filters = (*settings.rule.filters, "laplacian")
        settings = replace(settings, rule=replace(settings.rule, filters=filters))
    return add_hidden_units(settings, EXTRA_HIDDEN_UNITS) if is_wide_picture(settings) else settings


def adapt_fast_recipe(settings: Settings) -> Settings:
    """Select the variant of `fast` for a family, or for a figure with enough steps for more strokes."""
    recipe = settings.recipe
    if settings.experiment != "regenerar":
        return settings
    has_laplacian = "laplacian" in settings.rule.filters
    if target_set := settings.target_set:
        if target_set.frame_ms or not has_laplacian:
            return settings
        steps = FAMILY_BASE_STEPS + FAMILY_STEPS_PER_TARGET * len(target_set.targets)
        return use_recipe(settings, replace(recipe, steps=steps, optimiser="soap-ademamix"))
    opaque_cell_count = np.count_nonzero(settings.target.rgba[..., ALPHA] > 128)
    if opaque_cell_count > MAX_OPAQUE_CELLS[has_laplacian]:
        is_measured = not (has_laplacian or settings.parent or settings.mean_side > DEFAULT_GRID_SIDE)
        if not is_measured or recipe.steps < MIN_LARGE_FIGURE_STEPS:
            return settings
        return add_hidden_units(use_recipe(settings, FAST_FOR_LARGE_FIGURE), EXTRA_HIDDEN_UNITS)
    variant = FAST_REFINED
    if has_laplacian:
        variant = FAST_FOR_WIDE_FIGURE if _is_wide(settings) else FAST_WITH_LAPLACIAN
    has_enough_steps = recipe.steps >= min(MIN_REFINED_STEPS, variant.steps)
    return use_recipe(settings, variant) if has_enough_steps else settings


def select_starter_recipe(settings: Settings) -> Settings:
    """Select the variant of a named recipe that uses the starter, if there is one."""
    if settings.experiment != "regenerar":  # A starter is stable and regenerates, which the others must not.
        return settings
    target_set = settings.target_set
    fits_default_grid = max(settings.target.rgba.shape[:2]) <= DEFAULT_GRID_SIDE
    if not target_set and settings.recipe_name == "quick":
        recipe = QUICK_FROM_STARTER
    elif target_set and settings.recipe_name == "fast" and fits_default_grid:
        recipe = with_conditional_starter(
            settings.recipe, len(target_set.targets), loop=bool(target_set.frame_ms)
        )
    else:
        return settings
    return replace(use_recipe(settings, recipe), scratch_recipe=settings.recipe)


def use_recipe(settings: Settings, recipe: Recipe) -> Settings:
    """Replace the recipe, but keep the fire rate, and the steps if the user chose them."""
    steps = settings.recipe.steps if "steps" in settings.explicit_options else recipe.steps
    return replace(settings, recipe=replace(recipe, steps=steps, fire_rate=settings.recipe.fire_rate))


def add_hidden_units(settings: Settings, count: int) -> Settings:
    """Change the number of hidden units, unless the user chose it."""
    is_explicit = "hidden" in settings.explicit_options
    return settings if is_explicit else replace(settings, hidden=settings.hidden + count)


def is_wide_picture(settings: Settings) -> bool:
    """Return True for a word or a banner that is trained with more filters than the article's."""
    has_extra_filters = settings.defaults_to_laplacian and settings.rule.filter_count > 3
    return has_extra_filters and _is_wide(settings) and not settings.target_set


def _is_wide(settings: Settings) -> bool:
    """Only a text, or an image with an extreme aspect ratio, has a grid that is not square."""
    height, width, _ = settings.target.rgba.shape
    return bool(height != width)
