"""The parts of `make_plan` that are particular to a texture."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from labkit.errors import UserError, format_option
from nca_lab.model import Model
from nca_lab.rule_config import ARTICLE_FILTERS, RuleConfig
from nca_lab.targets import Cast, Target, from_texture
from nca_lab.targets.image_io import ImageInput
from nca_lab.texture.vgg_weights import VggWeights, load_vgg_weights, read_vgg_weights

Features: TypeAlias = str | os.PathLike[str]

TEXTURE_RULE = RuleConfig((*ARTICLE_FILTERS, "laplacian"), padding="circular", alive_mask=False)
TEXTURE_NETWORK = (16, 96)
MIN_EXEMPLAR_SIDE = 8  # The coarsest features halve the image three times.


def resolve_exemplar(target: Target | Cast | ImageInput | None, parent: Model | None) -> Target:
    if target is None and parent is not None:
        return parent.target
    if target is None or isinstance(target, Cast):
        raise UserError(f"A texture needs one image. Give it with {format_option('image')}.")
    exemplar = target if isinstance(target, Target) else from_texture(target)
    height, width, _ = exemplar.rgba.shape
    if exemplar.rgba[..., 3].min() < 255:
        raise UserError(
            f"{exemplar.name} is a figure with a transparent margin. Use `from_texture` for a texture."
        )
    if min(height, width) < MIN_EXEMPLAR_SIDE:
        raise UserError(
            f"{exemplar.name} is {width}×{height} cells, and a texture needs {MIN_EXEMPLAR_SIDE} on each "
            f"side. Raise {format_option('size')}, or use {format_option('crop')}."
        )
    return replace(exemplar, seed=(0, 0))


def validate_texture_options(rule: RuleConfig, *, has_loss: bool, detail: bool | None) -> None:
    if rule.alive_mask or not rule.is_circular:
        raise UserError(
            "A texture's rule needs circular padding and no alive mask, but it has "
            f"padding={rule.padding!r} and alive_mask={rule.alive_mask}."
        )
    if has_loss:
        raise UserError(f"A texture has its own loss, which {format_option('features')} selects.")
    if detail:
        raise UserError(f"A texture has one pixel for each cell. Leave out {format_option('detail', True)}.")


def resolve_features(features: Features | None) -> VggWeights | None:
    """Return the weights that `features` names, or None for patch features."""
    if features is None or features == "vgg":
        return load_vgg_weights()
    if not isinstance(features, str | os.PathLike):
        raise UserError(f"`features` must be 'vgg', 'patches' or a path, not {features!r:.40}.")
    return None if features == "patches" else read_vgg_weights(Path(features))
