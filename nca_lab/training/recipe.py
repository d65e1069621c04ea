"""The training hyperparameters. `docs/recipes.md` has the measurements behind them."""

import math
from dataclasses import dataclass, replace
from typing import get_args

from labkit.errors import UserError, validate_integer, validate_range
from nca_lab.damage import ARTICLE_DAMAGE, DamageConfig
from nca_lab.optimiser import OptimiserName
from nca_lab.update_mask import FIRE_RATE

MAX_STEPS = 1_000_000
WARMUP_STEPS = 20
ARTICLE_LR_DROP_STEP = 2000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Training hyperparameters. The defaults are the article's method.

    A sample count may be fractional: each batch rounds it stochastically. A `*_fraction` is a fraction of
    `steps`. Runs are matched by these values (see `schema.py`), so changing a named recipe needs a migration.

    Attributes:
        steps: The number of training steps.
        use_starter: Start from pretrained weights, if there are any for the rule and the network.
        batch_size: Samples in each step.
        rollout: The inclusive range of rollout lengths. With one length, the target would be matched at
            that step only.
        fire_rate: The probability that a cell updates at a step. It is stored in the model.
        pool_size: Stored states to sample from. With 0, every sample starts from the seed state.
        seed_sample_count: How many of the highest-loss samples of a batch are reset to the seed state.
        seed_anneal_fraction: For how long that count decreases from `batch_size` to its final value.
        damaged_sample_count: How many of the lowest-loss samples of a batch are damaged.
        damage: The distribution of disc-shaped damage.
        stroke_damage_probability: The probability that damage is strokes of an eraser. Such a sample may heal
            a few cells aside, and a sample that failed to heal earlier may replace it.
        stroke_interval_steps: The automaton's steps between the strokes of a scribble, or the parts of a
            drag. Those steps have no gradient. With 0, all strokes are applied at once.
        half_plane_damage_probability: The probability that other damage erases half of the grid, not a disc.
        condition_switch_probability: In a family, the probability that a sample gets another condition
            instead of damage.
        resize_fraction: For how long progressive resizing grows the target to its full size.
        refinement_fraction: For how long, at the end, every second step is a short rollout with no damage
            and no seed. Those steps are cheap, and sharpen the converged figure.
        huber_delta: The default loss's gradient clips each error at this magnitude, as the Huber loss does.
            With 0, and in refinement steps, it does not.
        gradient_norm_exponent: Its first and last value; see `optimiser.aggregate_gradients`.
        optimiser: "adam", "soap", or "soap-ademamix", which adds a slow momentum.
        rate: The peak learning rate.
        output_lr_scale: The learning rate of the output layer, relative to `rate`.
        lr_decay_fraction: For how long the learning rate decays at the end. With 0 it follows the article,
            and drops to a tenth after step 2,000.
    """

    steps: int = 4000
    use_starter: bool = False
    batch_size: int = 8
    rollout: tuple[int, int] = (64, 96)
    fire_rate: float = FIRE_RATE
    pool_size: int = 1024
    seed_sample_count: float = 1
    seed_anneal_fraction: float = 0
    damaged_sample_count: float = 3
    damage: DamageConfig = ARTICLE_DAMAGE
    stroke_damage_probability: float = 0
    stroke_interval_steps: int = 0
    half_plane_damage_probability: float = 0
    condition_switch_probability: float = 0.3
    resize_fraction: float = 0
    refinement_fraction: float = 0
    huber_delta: float = 0
    gradient_norm_exponent: tuple[float, float] = (0, 0)
    optimiser: OptimiserName = "adam"
    rate: float = 2e-3
    output_lr_scale: float = 1
    lr_decay_fraction: float = 0

    def __post_init__(self) -> None:
        _validate_recipe(self)

    def get_learning_rate(self, step: int) -> float:
        if not self.lr_decay_fraction:
            return self.rate if step <= ARTICLE_LR_DROP_STEP else self.rate / 10
        warmup = min(1, step / WARMUP_STEPS)
        remaining = min(1, (1 - step / self.steps) / self.lr_decay_fraction)
        return self.rate * warmup * (0.005 + 0.995 * math.pow(remaining, 1.5))

    def get_seed_sample_count(self, step: float) -> float:
        remaining = 1 - self._get_progress(step, self.seed_anneal_fraction)
        return self.seed_sample_count + (self.batch_size - self.seed_sample_count) * remaining

    def get_gradient_norm_exponent(self, step: int) -> float:
        start, end = self.gradient_norm_exponent
        return start + (end - start) * step / self.steps

    def get_resize_progress(self, step: float) -> float:
        return self._get_progress(step, self.resize_fraction)

    def is_refining(self, step: float) -> bool:
        return step > self.steps * (1 - self.refinement_fraction) and self.pool_size > 0

    def is_refinement_step(self, step: int) -> bool:
        return step % 2 == 1 and self.is_refining(step)

    def adapt_to_fine_tuning(self) -> "Recipe":
        """Return the recipe for weights that already fit the target: no resizing, and a tenth of the rate."""
        return replace(self, resize_fraction=0, seed_anneal_fraction=0, rate=self.rate / 10)

    def _get_progress(self, step: float, fraction: float) -> float:
        return min(1, step / self.steps / fraction) if fraction else 1


def _validate_recipe(recipe: Recipe) -> None:
    validate_integer("The number of training steps", recipe.steps, 1, MAX_STEPS)
    validate_integer("Recipe.batch_size", recipe.batch_size, 1, 1024)
    if recipe.pool_size != 0:
        validate_integer("Recipe.pool_size, unless it is 0,", recipe.pool_size, recipe.batch_size, 100_000)
    for name in ("rollout", "gradient_norm_exponent"):
        value = getattr(recipe, name)
        if not isinstance(value, tuple) or len(value) != 2:
            raise UserError(
                f"Recipe.{name} must be a pair such as {getattr(Recipe, name)}, not {value!r:.40}."
            )
    validate_integer("Recipe.rollout[0]", recipe.rollout[0], 1, 10_000)
    validate_integer("Recipe.rollout[1]", recipe.rollout[1], recipe.rollout[0], 10_000)
    validate_integer("Recipe.stroke_interval_steps", recipe.stroke_interval_steps, 0, 1000)
    if not isinstance(recipe.damage, DamageConfig):
        raise UserError(f"Recipe.damage must be a `nca_lab.damage.DamageConfig`, not {recipe.damage!r:.40}.")
    if recipe.optimiser not in (names := get_args(OptimiserName)):
        raise UserError(f"Recipe.optimiser must be one of {', '.join(names)}, not {recipe.optimiser!r:.40}.")
    ranges = {
        "fire_rate": (0.01, 1),
        "seed_sample_count": (0, recipe.batch_size),
        "seed_anneal_fraction": (0, 1),
        "damaged_sample_count": (0, 1024),
        "stroke_damage_probability": (0, 1),
        "half_plane_damage_probability": (0, 1),
        "condition_switch_probability": (0, 1),
        "resize_fraction": (0, 1),
        "refinement_fraction": (0, 1),
        "huber_delta": (0, 1),
        "rate": (0, 1),
        "output_lr_scale": (0, 100),
        "lr_decay_fraction": (0, 1),
    }
    for name, (minimum, maximum) in ranges.items():
        validate_range(f"Recipe.{name}", getattr(recipe, name), minimum, maximum)
    for name in ("gradient_norm_exponent", "damage"):
        for index, value in enumerate(getattr(recipe, name)):
            validate_range(f"Recipe.{name}[{index}]", value, 0, 2)


PAPER = Recipe()
FAST = Recipe(
    batch_size=4,  # For a fixed time, many small batches converge further than a few large ones.
    rollout=(52, 72),  # Long enough to grow. The pool covers later steps.
    pool_size=128,  # Small, so that its states come from recent weights.
    seed_anneal_fraction=0.5,  # Stability and regeneration can be learned only after growth.
    damaged_sample_count=2,
    damage=DamageConfig(0.18, 0.45, 0.4),  # Large and central: damage that splits the target fails most.
    stroke_damage_probability=0.25,
    half_plane_damage_probability=0.12,
    resize_fraction=0.5,
    gradient_norm_exponent=(0.6, 1.0),  # Regeneration first, then sharpness.
    optimiser="soap",
    rate=1e-2,
    output_lr_scale=0.3,  # The output layer changes every cell's state directly.
    lr_decay_fraction=0.7,
)
# Sooner and more robust, given enough steps and capacity. Without those it learns only local patterns.
FAST_REFINED = replace(
    FAST,
    rollout=(46, 60),
    seed_anneal_fraction=0.3,
    damaged_sample_count=3,  # Refinement steps have the undamaged samples.
    stroke_damage_probability=0.6,
    refinement_fraction=0.5,
    huber_delta=0.015,  # Under the squared error, a faint blur is the safest response to heavy damage.
)
# A fourth filter needs fewer steps. Without it, the slow momentum leaves a figure less robust to drags.
FAST_WITH_LAPLACIAN = replace(FAST_REFINED, steps=2000, optimiser="soap-ademamix", lr_decay_fraction=0.8)
# For most emoji, which use up the capacity of the article's rule.
FAST_FOR_LARGE_FIGURE = replace(FAST, stroke_damage_probability=0.6, stroke_interval_steps=3)
# For a word or a banner, which is easy to make sharp, and which one stroke cuts in two.
FAST_FOR_WIDE_FIGURE = replace(
    FAST_REFINED,
    steps=3000,
    damaged_sample_count=2.5,
    stroke_damage_probability=0.7,
    stroke_interval_steps=3,
    refinement_fraction=0.1,
    huber_delta=0,
)
QUICK = replace(
    FAST,
    steps=1200,
    rollout=PAPER.rollout,
    damage=DamageConfig(0.1, 0.5),
    seed_anneal_fraction=0.6,
    resize_fraction=0.6,
    gradient_norm_exponent=(0.5, 0.5),
    rate=1.4e-2,
    lr_decay_fraction=0.6,
)
QUICK_FROM_STARTER = replace(
    QUICK,
    steps=610,
    use_starter=True,
    rollout=(56, 80),
    damaged_sample_count=0.8,  # The starter already regenerates.
    damage=FAST.damage,
    half_plane_damage_probability=0.3,
    seed_anneal_fraction=0.3,
    resize_fraction=0,  # The starter already grows to full size.
    gradient_norm_exponent=FAST.gradient_norm_exponent,
    rate=1.3e-2,
)
RECIPES = {"fast": FAST, "quick": QUICK, "paper": PAPER}
TEXTURE = Recipe(
    steps=1800,
    batch_size=2,
    rollout=(12, 24),  # Short, because the pool carries each sample through hundreds of steps.
    pool_size=16,
    seed_sample_count=0.08,
    damaged_sample_count=0.1,
    damage=FAST.damage,
    gradient_norm_exponent=(0.5, 0.5),
    optimiser="soap",
    rate=1.4e-2,
    output_lr_scale=0.15,
    lr_decay_fraction=0.7,
)
TEXTURE_RECIPES = {"fast": TEXTURE, "quick": replace(TEXTURE, steps=400)}
TEXTURE_EXPERIMENT = "texture"
EXPERIMENTS = ("crecer", "persistir", "regenerar", TEXTURE_EXPERIMENT)


def get_recipe_name(recipe: str | Recipe) -> str:
    """Return the name stored in the model file. A built-in recipe keeps its name with any step count."""
    if isinstance(recipe, str):
        return recipe
    for name, builtin_recipe in (*RECIPES.items(), ("quick", QUICK_FROM_STARTER)):
        if replace(builtin_recipe, steps=recipe.steps) == recipe:
            return name
    return "custom"


def with_cues(recipe: Recipe, target_count: int, *, loop: bool) -> Recipe:
    """Adapt `fast` or `quick` to a family of `target_count` targets, or to a loop.

    Several targets use up the network's capacity. So fewer samples are damaged, with larger discs. With fewer
    steps, or with refinement, some figures of a family drift.
    """
    return replace(
        recipe,
        steps=round(recipe.steps * (0.9 if loop else 0.4 + 0.09 * target_count)),
        rollout=(44, 60) if loop else (50, 70),
        seed_anneal_fraction=0.3 if loop else 0.4,
        damaged_sample_count=1.3 if loop else 1.6,
        stroke_damage_probability=0.6 if loop else 0.4,
        condition_switch_probability=0.35,
        damage=DamageConfig(0.22, 0.43, 0.35),
        half_plane_damage_probability=0.08,
        resize_fraction=0.45 if loop else 0.4,
        gradient_norm_exponent=(0.6, 1.15),
    )


def with_conditional_starter(recipe: Recipe, target_count: int, *, loop: bool) -> Recipe:
    """Adapt a recipe from `with_cues` to the starter, which already grows to size 40 and regenerates."""
    return replace(
        recipe,
        steps=2400 if loop else 1000 + 200 * target_count,
        use_starter=True,
        rollout=(44, 60),
        seed_anneal_fraction=0.15,
        stroke_damage_probability=0.6 if loop else 0.3,
        resize_fraction=0,  # With resizing, some figures end unstable.
        optimiser="soap-ademamix",
        rate=7e-3,
        lr_decay_fraction=0.8,
    )


def resolve_recipe(experiment: str, recipe: str | Recipe) -> Recipe:
    """Return `recipe`, or the recipe with that name, without the features that `experiment` excludes."""
    if experiment not in EXPERIMENTS:
        raise UserError(
            f"There is no experiment called {experiment!r}. Choose one of: {', '.join(EXPERIMENTS)}."
        )
    if not isinstance(recipe, Recipe):
        recipes = TEXTURE_RECIPES if experiment == TEXTURE_EXPERIMENT else RECIPES
        if not isinstance(recipe, str) or recipe not in recipes:
            raise UserError(
                f"There is no recipe called {recipe!r:.40} for {experiment}. "
                f"Choose one of: {', '.join(recipes)}."
            )
        recipe = recipes[recipe]
    if experiment == "crecer":
        return replace(recipe, pool_size=0, seed_sample_count=recipe.batch_size, damaged_sample_count=0)
    if experiment == "persistir":  # No perturbation at all, and resizing the target is one.
        return replace(recipe, damaged_sample_count=0, resize_fraction=0)
    return recipe
