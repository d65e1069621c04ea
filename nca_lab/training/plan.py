"""Builds `Settings` from a user's arguments: validates each, and fills in the defaults."""

import logging
from dataclasses import replace
from typing import TypeAlias

import torch

from labkit.errors import UserError, format_option, validate_integer
from nca_lab import rule as definition
from nca_lab.detail.pictures import should_use_decoder, transfer_image
from nca_lab.devices import find_cuda_device
from nca_lab.model import Model, validate_network_size
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.rule_edits import mark_rule_edit
from nca_lab.targets import Cast, Target, from_figure, from_image
from nca_lab.targets.image_io import ImageInput
from nca_lab.training import texture_plan
from nca_lab.training.defaults import adapt_fast_recipe, apply_default_rule, select_starter_recipe
from nca_lab.training.loss import Loss, differentiate_loss
from nca_lab.training.recipe import (
    TEXTURE_EXPERIMENT,
    Recipe,
    get_recipe_name,
    resolve_recipe,
    with_cues,
)
from nca_lab.training.settings import Option, Settings, get_mean_side, get_targets

TargetLike: TypeAlias = Target | Cast | ImageInput

# (channels, hidden units) by the largest mean grid side that they serve: targets of size 64, 96 and any.
DEFAULT_NETWORKS = {116: (16, 128), 172: (16, 256), 10_000: (32, 256)}
HIDDEN_UNITS_PER_FAMILY_TARGET = 16
HIDDEN_UNITS_PER_LOOP = 128
log = logging.getLogger(__name__)


def make_plan(
    experiment: str = "regenerar",
    target: TargetLike | None = None,
    *,
    recipe: str | Recipe = "fast",
    steps: int | None = None,
    loss: Loss | None = None,
    rule: RuleConfig | None = None,
    laplacian: bool | None = None,
    wrap: bool | None = None,
    seed: int = 0,
    channels: int | None = None,
    hidden: int | None = None,
    parent: Model | None = None,
    scratch: bool = False,
    detail: bool | None = None,
    features: texture_plan.Features | None = None,
) -> Settings:
    """Validate a training's configuration. It trains nothing and writes no file.

    Args:
        experiment: "crecer" (grow), "persistir" (also stay stable), "regenerar" (also regenerate),
            or "texture".
        target: A `Target`, a family or loop, or an image (a path, a Pillow image or an array).
            By default the parent's target, or else the lizard.
        recipe: "fast", "quick", "paper" or a `Recipe`.
        steps: The number of training steps. By default the recipe's.
        loss: A function of the states, [batch, height, width, channels], and the premultiplied target,
            [height, width, 4], that returns [batch]. By default `rule.loss`.
        rule: The perception filters, the padding and the alive mask. By default the parent's, or else the
            article's.
        laplacian: Add the Laplacian to the rule's filters, or remove it. By default, `regenerar` adds it
            for anything but one emoji, except with `paper` or `quick`.
        wrap: Set the rule's padding to circular, which makes the grid a torus, or to zeros.
        seed: The RNG seed, from 0 to 2**32 - 1.
        channels: The number of channels in a cell. By default 16, and 32 above size 96.
        hidden: The number of hidden units. By default 128, and more for a large or wide target, or cues.
        parent: A model whose weights, network size and filters training starts from.
        scratch: Start from random weights, never from a starter.
        detail: Train a decoder too. By default True for images and text. If it is True, `parent` has
            learned the target and `steps` is None, only the decoder is trained.
        features: What a texture's loss compares: "vgg" (the default; downloaded once), the path of a
            VGG-16 state dict, or "patches", which needs no weights.

    Returns:
        The settings, for `Training` or `train_many`.

    Raises:
        UserError: An argument is invalid.
    """
    validate_integer("The seed", seed, 0, 2**32 - 1)
    is_explicit: dict[Option, bool] = {
        "steps": steps is not None or not isinstance(recipe, str),
        "filters": rule is not None or laplacian is not None,
        "channels": channels is not None,
        "hidden": hidden is not None,
    }
    if parent is not None and not isinstance(parent, Model):
        raise UserError(f"`parent` must be a model, such as `load_model` returns, not {parent!r:.40}.")
    if scratch and parent:
        raise UserError(
            f"{format_option('scratch')} starts from random weights, and {format_option('parent')} from a "
            "model. Give only one of them."
        )
    is_texture = experiment == TEXTURE_EXPERIMENT
    if parent and parent.is_texture != is_texture:
        kind = "a texture" if parent.is_texture else "a figure"
        raise UserError(f"{parent.name} is {kind}, so a training of {experiment} cannot start from it.")
    rule = _resolve_rule(
        rule, laplacian, wrap, parent, texture_plan.TEXTURE_RULE if is_texture else ARTICLE_RULE
    )
    target_spec: Target | Cast
    if is_texture:
        texture_plan.validate_texture_options(rule, has_loss=loss is not None, detail=detail)
        target_spec = texture_plan.resolve_exemplar(target, parent)
        default_network = texture_plan.TEXTURE_NETWORK
    elif features is not None:
        raise UserError(f"{format_option('features')} applies only to the experiment texture.")
    else:
        target_spec = _resolve_target(target, parent)
        default_network = _get_default_network(target_spec)
    targets = get_targets(target_spec)
    channels, hidden = _resolve_network(default_network, parent, channels, hidden)

    resolved_recipe = _adapt_recipe(experiment, recipe, steps, target_spec, parent)
    if scratch or parent:
        resolved_recipe = replace(resolved_recipe, use_starter=False)

    train_decoder = should_use_decoder(detail, targets, loop=_is_loop(target_spec))
    decoder_targets = None
    if (
        parent
        and detail
        and steps is None
        and loss is None
        and isinstance(recipe, str)
        and rule == parent.rule
    ):
        decoder_targets = _match_parent_targets(target_spec, parent)
    if parent and parent.detail and detail is None and not train_decoder:
        log.info("The decoder of %s is not carried over. To train one, give its image too.", parent.name)

    settings = Settings(
        experiment=experiment,
        target_spec=decoder_targets or target_spec,
        recipe_name=get_recipe_name(recipe),
        recipe=resolved_recipe,
        loss=loss or definition.loss,
        rule=mark_rule_edit(rule),
        seed=int(seed),
        channels=channels,
        hidden=hidden,
        parent=parent,
        train_decoder=train_decoder,
        decoder_only=decoder_targets is not None,
        explicit_options=frozenset(option for option in is_explicit if is_explicit[option]),
        vgg_weights=texture_plan.resolve_features(features) if is_texture else None,
    )
    settings = apply_default_rule(settings)
    if recipe == "fast":
        settings = adapt_fast_recipe(settings)
    if not settings.has_starter:
        settings = replace(settings, recipe=replace(settings.recipe, use_starter=False))
    elif isinstance(recipe, str) and not (scratch or parent):
        settings = select_starter_recipe(settings)
    if loss is not None:
        _validate_loss(loss, settings.target, settings.channels)
    return settings


def _resolve_target(target: TargetLike | None, parent: Model | None) -> Target | Cast:
    if target is None:
        return parent.target_spec if parent else from_figure("lizard")
    return target if isinstance(target, Target | Cast) else from_image(target)


def _resolve_rule(
    rule: RuleConfig | None,
    laplacian: bool | None,
    wrap: bool | None,
    parent: Model | None,
    default: RuleConfig,
) -> RuleConfig:
    if rule is None:
        rule = parent.rule if parent else default
    elif not isinstance(rule, RuleConfig):
        raise UserError(f"`rule` must be a `RuleConfig`, not {rule!r:.40}.")
    if laplacian is not None and bool(laplacian) != ("laplacian" in rule.filters):
        other_filters = tuple(entry for entry in rule.filters if entry != "laplacian")
        rule = replace(rule, filters=(*other_filters, "laplacian") if laplacian else other_filters)
    if wrap is not None:
        rule = replace(rule, padding="circular" if wrap else "zeros")
    if parent and rule.filters != parent.rule.filters:
        option = format_option("rule") if laplacian is None else format_option("laplacian", laplacian)
        raise UserError(
            f"{parent.name} has the filters {parent.rule.filters}, and a training that starts from it keeps "
            f"them. Leave out {option}."
        )
    return rule


def _resolve_network(
    default_network: tuple[int, int],
    parent: Model | None,
    channels: int | None,
    hidden: int | None,
) -> tuple[int, int]:
    default_channels, default_hidden = parent.network if parent else default_network
    channels = default_channels if channels is None else channels
    hidden = default_hidden if hidden is None else hidden
    validate_network_size(channels, hidden)
    if parent and (channels, hidden) != parent.network:
        raise UserError(
            f"{parent.name} has {default_channels} channels and {default_hidden} hidden units, and a "
            f"training that starts from it keeps them. Leave out {format_option('channels')} and "
            f"{format_option('hidden')}."
        )
    return int(channels), int(hidden)


def _get_default_network(target_spec: Target | Cast) -> tuple[int, int]:
    mean_side = get_mean_side(get_targets(target_spec)[0])
    channels, hidden = next(
        network for max_side, network in DEFAULT_NETWORKS.items() if mean_side <= max_side
    )
    if _is_loop(target_spec):
        hidden += HIDDEN_UNITS_PER_LOOP
    elif isinstance(target_spec, Cast):
        hidden += HIDDEN_UNITS_PER_FAMILY_TARGET * len(target_spec.targets)
    return channels, hidden


def _adapt_recipe(
    experiment: str, recipe: str | Recipe, steps: int | None, target_spec: Target | Cast, parent: Model | None
) -> Recipe:
    """A recipe that is given by name is adapted to the target and the parent. A `Recipe` value is not."""
    adapted = resolve_recipe(experiment, recipe)
    if isinstance(target_spec, Cast) and recipe in ("fast", "quick"):
        adapted = with_cues(adapted, len(target_spec.targets), loop=_is_loop(target_spec))
        adapted = resolve_recipe(experiment, adapted)
    if parent and isinstance(recipe, str):
        adapted = replace(adapted, fire_rate=parent.fire_rate)
    return adapted if steps is None else replace(adapted, steps=steps)


def _is_loop(target_spec: Target | Cast) -> bool:
    return isinstance(target_spec, Cast) and target_spec.frame_ms is not None


def _match_parent_targets(target_spec: Target | Cast, parent: Model) -> Target | Cast | None:
    """Return the parent's targets with the full-size images of `target_spec`, or None if they differ."""
    targets = get_targets(target_spec)
    matches = tuple(filter(None, map(transfer_image, targets, parent.targets)))
    if parent.beat or not len(matches) == len(targets) == len(parent.targets):
        log.info("%s has not learned this figure at this size, so its rule is trained too.", parent.name)
        return None
    return replace(parent.cast, targets=matches) if parent.cast else matches[0]


def _validate_loss(loss: Loss, target: Target, channels: int) -> None:
    """Call `loss` once, so that an invalid one fails before a run is created."""
    if not callable(loss):
        raise UserError(f"The loss must be a function of the states and the target, not {loss!r:.40}.")
    device = find_cuda_device() or "cpu"
    height, width, _ = target.rgba.shape
    states = definition.create_seed_state(height, width, channels, target.seed).repeat(2, 1, 1, 1)
    differentiate_loss(loss, states.to(device), torch.from_numpy(target.premultiplied()).to(device), 1)
