"""Rebuild the starters: `scripts/run python scripts/starter.py [figure] [conditional]`.

Pretraining: one conditional rule learns 16 targets, and the mean condition bias is added to its hidden bias.
The result matches no target, but it grows, encodes each cell's position, stays stable and regenerates.

The figure's starter is then meta-learned (Reptile, by Nichol et al., 2018): the rule is fine-tuned on one
target at a time, and the weights are interpolated towards each result. Updates that help every target
accumulate, and others cancel. A second, shorter pass adds strokes. With strokes from the start, the
interpolated weights kill the seed.

None of the targets is in the gallery or is used in a benchmark.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nca_lab.damage import DamageConfig
from nca_lab.engines import Engine, make_engine
from nca_lab.rule import Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.targets import from_emoji, together
from nca_lab.training import Training, make_plan
from nca_lab.training.initialization import split_parameters
from nca_lab.training.recipe import Recipe
from nca_lab.training.starters import (
    CONDITIONAL_FILTERS,
    CONDITIONAL_HIDDEN_SIZE,
    FIGURE_HIDDEN_SIZE,
    StarterName,
    save_starter,
)

PRETRAINING_EMOJI = "🐢🦊🐘🦉🐝🌵🍕🚀🚲🎸🐧🦀🐌🦒🦂🍁"
META_LEARNING_EMOJI = (
    "🌻🍓🏠🌈🔥🍩🌍🎈🔑🐎🦩🐬🦅🌴🥕🍌🚁⛵🎻🔨🏆👻🤖🍇🐓🎃💎🐪🐇🦇🦐🌹"
    "🍒🍦🎂🚂🛴🛸⏰🌂🎷🎨📷💡📌🔭👑👟🎁🌄⚓🧸🪁🦚🌽🥑🏰🗽⛄🎺🧲🐜🦘🍍"
) + PRETRAINING_EMOJI
META_STEP_SIZES = (0.5, 0.1)  # The first and the last interpolation weight.
STROKE_EMOJI = META_LEARNING_EMOJI[:32]
STROKE_STEP_SIZES = (0.12, 0.04)
CONDITIONAL_EMOJI = META_LEARNING_EMOJI[16:32]

# Independent of `fast` and `quick`, so that tuning those does not change this script's output.
PRETRAINING_RECIPE = Recipe(
    steps=7000,
    batch_size=4,
    pool_size=128,
    seed_anneal_fraction=0.5,
    damaged_sample_count=2,
    damage=DamageConfig(0.18, 0.45, 0.4),
    half_plane_damage_probability=0.12,
    condition_switch_probability=0,
    resize_fraction=0.35,
    gradient_norm_exponent=(0.5, 0.8),
    optimiser="soap",
    rate=1e-2,
    output_lr_scale=0.3,
    lr_decay_fraction=0.7,
)
FINE_TUNING_RECIPE = replace(
    PRETRAINING_RECIPE,
    steps=320,
    rollout=(56, 80),
    pool_size=32,
    seed_anneal_fraction=0.25,
    damaged_sample_count=1,
    half_plane_damage_probability=0.3,
    resize_fraction=0,
    rate=1.3e-2,
    lr_decay_fraction=0.5,
)
STROKE_RECIPE = replace(FINE_TUNING_RECIPE, stroke_damage_probability=0.5)
CONDITIONAL_RECIPE = replace(
    PRETRAINING_RECIPE,
    steps=5000,
    rollout=(50, 70),
    seed_anneal_fraction=0.4,
    stroke_damage_probability=0.4,
    condition_switch_probability=0.35,
    optimiser="soap-ademamix",
)


def pretrain(engine: Engine, emoji: str, recipe: Recipe, rule: RuleConfig, hidden_size: int) -> Weights:
    plan = make_plan(target=together(map(from_emoji, emoji)), recipe=recipe, rule=rule, hidden=hidden_size)
    trainer = Training(plan, engine)
    fit_and_report(trainer, "Pretraining")
    weights, condition_biases = split_parameters(trainer.parameters, plan.condition_count)
    return weights._replace(b1=weights.b1 + condition_biases.mT.mean(1))


def meta_learn(
    weights: Weights, engine: Engine, emoji: str, recipe: Recipe, step_sizes: tuple[float, float]
) -> Weights:
    for index, step_size in enumerate(np.linspace(*step_sizes, len(emoji)).tolist()):
        plan = make_plan(target=from_emoji(emoji[index]), recipe=recipe, seed=index)
        trainer = Training(plan, engine, parameters=weights)
        fit_and_report(trainer, f"Target {index + 1} of {len(emoji)}")
        weights = Weights(
            *(old.lerp(new, step_size) for old, new in zip(weights, trainer.weights, strict=True))
        )
    return weights


def fit_and_report(trainer: Training, label: str) -> None:
    trainer.fit()
    print(f"{label}: loss {trainer.history.get_loss_curve()[-1]:.1e}", flush=True)


def train_figure_starter(engine: Engine) -> Weights:
    weights = pretrain(engine, PRETRAINING_EMOJI, PRETRAINING_RECIPE, ARTICLE_RULE, FIGURE_HIDDEN_SIZE)
    weights = meta_learn(weights, engine, META_LEARNING_EMOJI, FINE_TUNING_RECIPE, META_STEP_SIZES)
    return meta_learn(weights, engine, STROKE_EMOJI, STROKE_RECIPE, STROKE_STEP_SIZES)


def train_conditional_starter(engine: Engine) -> Weights:
    rule = RuleConfig(CONDITIONAL_FILTERS)
    return pretrain(engine, CONDITIONAL_EMOJI, CONDITIONAL_RECIPE, rule, CONDITIONAL_HIDDEN_SIZE)


STARTERS: dict[StarterName, Callable[[Engine], Weights]] = {
    "figure": train_figure_starter,
    "conditional": train_conditional_starter,
}


def main(names: list[str]) -> None:
    if unknown_names := set(names).difference(STARTERS):
        sys.exit(
            f"There is no starter called {', '.join(unknown_names)}. Choose from: {', '.join(STARTERS)}."
        )
    for name, train_starter in STARTERS.items():
        if name in names or not names:
            save_starter(name, train_starter(make_engine("cpu")))


if __name__ == "__main__":
    main(sys.argv[1:])
