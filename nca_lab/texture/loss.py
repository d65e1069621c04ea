"""The texture loss: how far the feature distributions of a state's image are from the exemplar's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from torch import Tensor

from nca_lab.texture.distances import MATCHED_SAMPLE_VECTORS, NearestNeighbours, SlicedWasserstein
from nca_lab.texture.features import FeatureExtractor, PatchFeatures, get_image
from nca_lab.texture.vgg import VggFeatures
from nca_lab.texture.vgg_weights import VggWeights

Distance: TypeAlias = Callable[[Tensor, np.random.Generator], Tensor]


class LossTerm(NamedTuple):
    """One kind of distance, and its weight on each layer of a feature extractor."""

    create_distance: Callable[[Tensor, np.random.Generator], Distance]
    layer_weights: Sequence[float]


OVERFLOW_WEIGHT = 2.0  # Of the penalty on values outside [-1, 1], which keeps long rollouts bounded.
VGG_TERMS = (  # The layers are RGB, relu1_1, relu2_1, relu3_1 and relu4_1.
    LossTerm(partial(SlicedWasserstein, min_spread=0.1), (2, 1, 1, 1.5, 2)),
    LossTerm(partial(NearestNeighbours, cosine=True), (0, 0, 1, 1.5, 2)),
)
# VGG alone accepts a shape whose colour changes halfway, and fine patterns that its pruned channels miss.
PATCH_TERMS_WITH_VGG = (LossTerm(partial(NearestNeighbours, cosine=False), (1.3, 1.3, 1.3)),)
PATCH_TERMS = (
    LossTerm(SlicedWasserstein, (1, 1, 1, 1)),
    LossTerm(partial(NearestNeighbours, cosine=False), (1, 1, 1, 1)),
)


class TextureLoss:
    """A weighted mean of distances. Call it, on any thread, with one state and a random generator.

    Args:
        exemplar: The target image, [1, 3, height, width], from 0 to 1.
        vgg_weights: None to use only patch features.
    """

    def __init__(self, exemplar: Tensor, vgg_weights: VggWeights | None) -> None:
        patch_terms = PATCH_TERMS_WITH_VGG if vgg_weights else PATCH_TERMS
        patch_count = MATCHED_SAMPLE_VECTORS if vgg_weights else None
        terms: dict[FeatureExtractor, Sequence[LossTerm]] = {
            PatchFeatures(exemplar, len(patch_terms[0].layer_weights), patch_count): patch_terms
        }
        if vgg_weights:
            terms[VggFeatures(exemplar, vgg_weights)] = VGG_TERMS
        total_weight = sum(sum(term.layer_weights) for group in terms.values() for term in group)
        rng = np.random.default_rng(0)
        self._distances: dict[FeatureExtractor, list[tuple[int, float, Distance]]] = {}
        for extract_features, extractor_terms in terms.items():
            features = extract_features(exemplar, wrap=False)
            self._distances[extract_features] = [
                (layer, weight / total_weight, term.create_distance(features[layer], rng))
                for term in extractor_terms
                for layer, weight in enumerate(term.layer_weights)
                if weight
            ]

    def __call__(self, state: Tensor, rng: np.random.Generator) -> Tensor:
        image = get_image(state)
        loss = OVERFLOW_WEIGHT * (state.abs() - 1).relu().mean()
        for extract_features, distances in self._distances.items():
            features = extract_features(image, wrap=True, rng=rng)
            for layer, weight, compute_distance in distances:
                loss = loss + weight * compute_distance(features[layer], rng)
        return loss
