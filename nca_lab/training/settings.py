"""The configuration of a training: every value that determines its result."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

from labkit.io.names import sanitize_name
from nca_lab.detail.training import DecoderRecipe, compute_decoder_source, create_decoder_recipe
from nca_lab.model import Model
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.targets import Cast, Target
from nca_lab.texture.vgg_weights import VggWeights, compute_checksum
from nca_lab.training import schema, starters
from nca_lab.training.loss import Loss
from nca_lab.training.recipe import FAST, TEXTURE_EXPERIMENT, Recipe

Option: TypeAlias = Literal["steps", "filters", "channels", "hidden"]
MAX_LAPLACIAN_MEAN_SIDE = 172  # Size 96. Larger targets use 32 channels, for which nothing is measured.


@dataclass(frozen=True, eq=False, repr=False)
class Settings:
    """A validated configuration. Create it with `make_plan`."""

    experiment: str
    target_spec: Target | Cast
    recipe_name: str
    recipe: Recipe
    loss: Loss
    rule: RuleConfig
    seed: int  # Of the random number generators.
    channels: int
    hidden: int
    parent: Model | None  # The model whose weights training starts from.
    train_decoder: bool = False  # After the automaton.
    decoder_only: bool = False  # The automaton is `parent`, unchanged.
    explicit_options: frozenset[Option] = frozenset()  # Those that the user chose. Others have defaults.
    scratch_recipe: Recipe | None = None  # If `recipe` uses a starter: the recipe that `scratch` selects.
    vgg_weights: VggWeights | None = None  # For a texture's loss; None for patch features.

    def __repr__(self) -> str:
        return (
            f"<Settings {self.experiment} {self.target_spec.name!r}: {self.recipe.steps} steps of "
            f"{self.recipe_name}, {self.channels} channels, {self.hidden} hidden units, seed {self.seed}>"
        )

    @property
    def is_texture(self) -> bool:
        return self.experiment == TEXTURE_EXPERIMENT

    @property
    def target_set(self) -> Cast | None:
        return self.target_spec if isinstance(self.target_spec, Cast) else None

    @property
    def targets(self) -> tuple[Target, ...]:
        return get_targets(self.target_spec)

    @property
    def target(self) -> Target:
        """The first target."""
        return self.targets[0]

    @property
    def condition_count(self) -> int:
        return len(self.targets) if self.target_set else 0

    @property
    def network(self) -> tuple[int, int]:
        return self.channels, self.hidden

    @property
    def has_article_rule(self) -> bool:
        return replace(self.rule, edit_hash=None) == ARTICLE_RULE

    @property
    def has_starter(self) -> bool:
        return starters.has_starter(self.rule, self.network, has_cues=self.target_set is not None)

    @property
    def defaults_to_laplacian(self) -> bool:
        if self.experiment != "regenerar" or self.parent or self.mean_side > MAX_LAPLACIAN_MEAN_SIDE:
            return False
        if self.recipe_name in ("paper", "quick") or (self.recipe.use_starter and self.has_starter):
            return False
        return self.target_set is not None or self.target.is_picture

    @property
    def mean_side(self) -> int:
        return get_mean_side(self.target)

    @cached_property
    def is_fine_tuning(self) -> bool:
        """True if the parent was trained on the same targets."""
        if self.parent is None:
            return False
        return schema.hash_target(self.parent.target_spec) == schema.hash_target(self.target_spec)

    @cached_property
    def effective_recipe(self) -> Recipe:
        return self.recipe.adapt_to_fine_tuning() if self.is_fine_tuning else self.recipe

    @property
    def decoder_recipe(self) -> DecoderRecipe:
        return create_decoder_recipe((self.scratch_recipe or self.recipe).steps / FAST.steps)

    @cached_property
    def decoder_source(self) -> str:
        """The `source` hash that the decoder will have."""
        return compute_decoder_source(self.targets, self.decoder_recipe, self.seed)

    @property
    def default_name(self) -> str:
        if self.decoder_only and self.parent:
            return self.parent.name
        target_name = self.target_spec.name
        return (
            self.experiment
            if target_name == "lizard" and not self.is_texture
            else sanitize_name(f"{target_name}-{self.experiment}")
        )

    @cached_property
    def record(self) -> dict[str, Any]:
        """The "settings" of `run.json`, by which a command finds its run.

        A key that is added to this schema is omitted at its default value, so that stored runs still match.
        """
        # Where the default has changed, a run without "rule_config" is one from before the change.
        omits_rule = self.has_article_rule and not self.defaults_to_laplacian
        return {
            "experiment": self.experiment,
            "target": schema.hash_target(self.target_spec),
            **({"cues": self.condition_count} if self.condition_count else {}),
            "recipe": schema.serialize_recipe(self.recipe),
            "loss": schema.get_loss_id(self.loss),
            **({"vgg": compute_checksum(self.vgg_weights)[:16]} if self.vgg_weights else {}),
            "rule": schema.hash_rule_module(),
            **({} if omits_rule else {"rule_config": self.rule.to_json()}),
            "seed": self.seed,
            "channels": self.channels,
            "hidden": self.hidden,
            "from": schema.hash_weights(self.parent.under(0).weights) if self.parent else None,
        }


def get_targets(target_spec: Target | Cast) -> tuple[Target, ...]:
    return target_spec.targets if isinstance(target_spec, Cast) else (target_spec,)


def get_mean_side(target: Target) -> int:
    """Return the side of a square grid with the same number of cells."""
    return round(math.sqrt(target.rgba[..., 0].size))
