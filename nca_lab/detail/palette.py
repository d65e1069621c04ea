"""A figure's main colours. Growing cells compute in their RGB channels, so they are drawn in these."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from nca_lab.detail.decoder import MAX_PALETTE_SIZE, Matrix
from nca_lab.rule import ALPHA
from nca_lab.targets import Target

MIN_COLOUR_FRACTION = 0.004  # of the pixels; a rarer colour is antialiasing between two others
MAX_SAMPLED_PIXELS = 100_000
SOFTENING = 0.002  # added to each squared distance, so that nearly equal colours blend
WEIGHT_EXPONENT = 4


def compute_palette(targets: Sequence[Target]) -> Matrix:
    """Return the main colours of the targets' opaque pixels, as [colour, RGB]."""
    images = [target.rgba if target.fine is None else target.fine for target in targets]
    pixels = np.concatenate([image[image[..., ALPHA] > image[..., ALPHA].max() // 2] for image in images])
    sample = Image.fromarray(pixels[None, :: 1 + len(pixels) // MAX_SAMPLED_PIXELS, :ALPHA])
    quantised = sample.quantize(MAX_PALETTE_SIZE, Image.Quantize.FASTOCTREE).convert("RGB")
    colours, counts = np.unique(np.asarray(quantised)[0], axis=0, return_counts=True)
    return Matrix(colours[counts >= MIN_COLOUR_FRACTION * sample.width].astype(np.int16), 1 / 255)


def apply_palette(rgba: Tensor, palette: Tensor) -> Tensor:
    """Replace each premultiplied colour of [cells, 4] with a mean of the nearest colours of `palette`.

    The weights are inverse powers of the distances, so the result is continuous and does not flicker.
    """
    alpha = rgba[:, ALPHA:]
    colours = torch.minimum(rgba[:, :ALPHA], alpha) / alpha.clamp(min=1 / 255)
    weights = ((colours[:, None] - palette).square().sum(2) + SOFTENING) ** -WEIGHT_EXPONENT
    return torch.cat([alpha * (weights @ palette) / weights.sum(1, keepdim=True), alpha], 1)
