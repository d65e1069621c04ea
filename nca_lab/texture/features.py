"""The interface of a feature extractor, and one that needs no weights: whitened patches at several scales."""

from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_lab.devices import copy_to_device
from nca_lab.model import TEXTURE_OFFSET
from nca_lab.targets import Target

PATCH_SIDE = 5
PYRAMID_LEVEL_COUNT = 4
MAX_WHITENING_PATCHES = 20_000


class FeatureExtractor(Protocol):
    def __call__(self, image: Tensor, *, wrap: bool, rng: np.random.Generator | None = None) -> list[Tensor]:
        """Return one [position, feature] matrix for each layer of `image`, which is [1, 3, height, width].

        With `wrap` the image is a torus. Without it, no feature spans two opposite edges.
        With `rng`, the positions on a torus may be a random sample.
        """


def get_exemplar(target: Target) -> Tensor:
    """Return an opaque target's colours as [1, 3, height, width], from 0 to 1."""
    return torch.from_numpy(target.premultiplied()[None, ..., :3]).permute(0, 3, 1, 2)


def get_image(state: Tensor) -> Tensor:
    """Return the unclamped colours of one state, [height, width, channels], as [1, 3, height, width]."""
    return state[None, ..., :3].permute(0, 3, 1, 2) + TEXTURE_OFFSET


def pad_image(image: Tensor, width: int, *, wrap: bool) -> Tensor:
    """Pad circularly, or by reflection. An image that is too small to reflect repeats its edge."""
    if wrap:  # `cat` is faster than `F.pad`, and keeps the memory format.
        image = torch.cat([image[..., -width:, :], image, image[..., :width, :]], -2)
        return torch.cat([image[..., -width:], image, image[..., :width]], -1)
    return F.pad(image, (width,) * 4, "reflect" if min(image.shape[-2:]) > width else "replicate")


class PatchFeatures:
    """The 5×5 patches of a Gaussian pyramid.

    They are half-whitened with the exemplar's covariance, so that fine structure counts as much as colour.
    With `sample_count`, only that many random patches are extracted from each level.
    """

    def __init__(
        self, exemplar: Tensor, level_count: int = PYRAMID_LEVEL_COUNT, sample_count: int | None = None
    ) -> None:
        self._level_count = level_count
        self._sample_count = sample_count
        binomial = exemplar.new_tensor([1, 3, 3, 1]) / 8
        self._blur = torch.outer(binomial, binomial).expand(3, 1, 4, 4)
        self._filters = [_compute_whitening(level) for level in self._build_pyramid(exemplar, wrap=False)]

    def __call__(self, image: Tensor, *, wrap: bool, rng: np.random.Generator | None = None) -> list[Tensor]:
        levels = self._build_pyramid(image, wrap=wrap)
        if wrap and rng and self._sample_count:
            patches = [_sample_patches(level, self._sample_count, rng) for level in levels]
        else:
            patches = [_extract_patches(level, wrap=wrap) for level in levels]
        return list(map(torch.matmul, patches, self._filters))

    def _build_pyramid(self, image: Tensor, *, wrap: bool) -> list[Tensor]:
        levels = [image]
        for _ in range(self._level_count - 1):
            levels.append(F.conv2d(pad_image(levels[-1], 1, wrap=wrap), self._blur, stride=2, groups=3))
        return levels


def _extract_patches(image: Tensor, *, wrap: bool) -> Tensor:
    if wrap or min(image.shape[-2:]) < 2 * PATCH_SIDE:
        image = pad_image(image, PATCH_SIDE // 2, wrap=wrap)
    return F.unfold(image, PATCH_SIDE)[0].T


def _sample_patches(image: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """Return up to `count` random rows of `_extract_patches` on a torus, without computing the others."""
    height, width = image.shape[-2:]
    rows, columns = np.divmod(rng.permutation(height * width)[:count, None, None], width)
    offsets = np.arange(PATCH_SIDE) - PATCH_SIDE // 2
    pixels = (rows + offsets[:, None]) % height * width + (columns + offsets) % width
    colours = image[0].flatten(1).T.index_select(0, copy_to_device(pixels.ravel(), image.device))
    return colours.view(len(pixels), PATCH_SIDE**2, -1).mT.flatten(1)


def _compute_whitening(image: Tensor) -> Tensor:
    """Return a matrix that halves the logarithm of each eigenvalue, and makes the mean variance at most 1."""
    patches = _extract_patches(image, wrap=False)
    patches = patches[:: 1 + len(patches) // MAX_WHITENING_PATCHES]
    eigenvalues, eigenvectors = torch.linalg.eigh(patches.cpu().double().T.cov())
    eigenvalues = eigenvalues.clamp(min=0)
    # The lower bounds keep noise from being amplified at a scale where the exemplar is almost flat.
    scales = (eigenvalues + 1e-3 * eigenvalues[-1].clamp(min=0.4)) ** -0.25
    whitening: Tensor = eigenvectors * scales / (eigenvalues * scales**2).mean().sqrt().clamp(min=0.2)
    return whitening.to(image)
