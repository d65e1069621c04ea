"""From cells to pixels: the definition that `web/nca-detail.js` is tested against.

In a converged figure, each cell has a different perception vector. A small network classifies that vector as
one of the stored patches of pixels. Where its confidence is low, the cells' colours are moved to the
figure's palette and upsampled instead.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_lab import rule
from nca_lab.detail.decoder import Decoder
from nca_lab.detail.palette import apply_palette
from nca_lab.detail.patches import decompress_patches
from nca_lab.rule import ALPHA, VISIBLE, State
from nca_lab.targets.pixels import Colours

UNKNOWN_DISTANCE = 16.0  # the squared distance at which a key is as probable as the "unknown" class
MIN_PROBABILITY = 0.03  # a less probable patch is ignored
# Each pair is the range of a `linear_step`.
DIFFERENCE_RANGE = (0.05, 0.1)  # the RMS difference over which two patches stop counting as the same
CONFIDENCE_RANGE = (0.5, 0.7)  # the probability over which a cell's confidence rises to 1
SOLID_RANGE = (0.2, 0.6)  # the alpha over which an unclassified cell turns from a gap into a blur
BLUR_RANGE = (0.0, 0.25)  # within one blurred cell, `upsample_features` gives at least 0.25
GAP_RANGE = (0.0, 0.03)  # a gap reaches about to the centre of the cells around it
OUTLINE_RANGE = (0.46, 0.54)  # the alpha at a figure's edge; a bridge is fainter
CHUNK_SIZE = 512  # cells, which bounds the memory


def compute_embeddings(layers: Sequence[Tensor], perception: Tensor) -> Tensor:
    """The network: from [cells, filters * channels] to a point near the key of each cell's patch."""
    values = perception
    for layer in layers[:-1]:
        values = F.linear(values, layer[:, :-1], layer[:, -1]).relu()
    return F.linear(values, layers[-1][:, :-1], layers[-1][:, -1])


def compute_logits(embeddings: Tensor, keys: Tensor) -> Tensor:
    """[cells, patches + 1]: minus the squared distance to each key, and last the logit of "unknown".

    Each row is shifted by its embedding's squared norm, which saves work and does not change the softmax.
    """
    patch_logits = F.linear(embeddings, 2 * keys, -keys.square().sum(1))
    return torch.cat([patch_logits, embeddings.square().sum(1, keepdim=True) - UNKNOWN_DISTANCE], 1)


def classify_cells(decoder: Decoder, state: State) -> tuple[Tensor, Tensor, Tensor]:
    """Return one grid's alive mask, and each live cell's most probable patch and confidence, from 0 to 1."""
    layers, keys, patches = _get_tensors(decoder)
    alive = rule.alive(state[None], rule=decoder.rule)[0]
    perception = rule.perceive(state[None].double(), rule=decoder.rule)[0][alive]
    indices = []
    confidences = []
    for chunk in torch.split(perception, CHUNK_SIZE):
        probabilities = (
            compute_logits(compute_embeddings(layers, chunk), keys).softmax(1)[:, :-1].nan_to_num(0)
        )
        best = probabilities.argmax(1)
        # Along a straight edge, several patches are nearly equal, so their probabilities are summed.
        cells, candidates = (probabilities > MIN_PROBABILITY).nonzero().T
        difference = (patches[candidates] - patches[best[cells]]).square().mean((1, 2, 3)).sqrt()
        support = probabilities[cells, candidates] * (1 - linear_step(difference, *DIFFERENCE_RANGE))
        total_support = probabilities.new_zeros(len(chunk)).index_add(0, cells, support)
        indices.append(best)
        confidences.append(linear_step(total_support, *CONFIDENCE_RANGE))
    return alive, torch.cat(indices), torch.cat(confidences)


def linear_step(value: Tensor, low: float, high: float) -> Tensor:
    """0 up to `low`, 1 from `high`, and linear between."""
    return ((value - low) / (high - low)).clamp(0, 1)


def upsample_features(neighbourhoods: Tensor, scale: int) -> Tensor:
    """Evaluate a quadratic B-spline: from [cells, 3, 3, features] to [cells, scale, scale, features]."""
    t = (torch.arange(scale) + 0.5) / scale
    weights = torch.stack([(1 - t) ** 2 / 2, 0.5 + t * (1 - t), t**2 / 2], 1)  # [scale, 3]
    pixels = torch.kron(weights, weights) @ neighbourhoods.flatten(1, 2)
    return pixels.view(len(neighbourhoods), scale, scale, neighbourhoods.shape[-1])


def blend_patches(patches: Tensor, neighbourhoods: Tensor) -> Tensor:
    """Each cell's premultiplied pixels. `neighbourhoods` has RGBA, blur and gap for the 3×3 around it."""
    colour, alpha, blur, gap = torch.split(
        upsample_features(neighbourhoods, patches.shape[1]), [3, 1, 1, 1], -1
    )
    opaque = torch.cat([colour / alpha.clamp(min=OUTLINE_RANGE[0]), torch.ones_like(alpha)], -1).clamp(0, 1)
    outline = linear_step(alpha, *OUTLINE_RANGE)
    cell_colours = opaque * outline
    trimmed_patches = patches * (
        1 - linear_step(gap, *GAP_RANGE) * (1 - outline)
    )  # beside a gap, to the outline
    centre_gap = neighbourhoods[:, 1:2, 1:2, -1:]
    focus = (1 - linear_step(blur, *BLUR_RANGE) - centre_gap).clamp(min=0)  # 0 in a cell with no confidence
    return torch.lerp(cell_colours, trimmed_patches, focus)


def draw(decoder: Decoder, state: State) -> Colours:
    """Decode one grid into pixels.

    Args:
        decoder: A model's `detail`.
        state: One sample of that model, [height, width, channels].

    Returns:
        Premultiplied RGBA from 0 to 1, [height * scale, width * scale, 4].
    """
    _, _, patches = _get_tensors(decoder)
    state = state.detach().cpu()
    height, width, _ = state.shape
    scale = decoder.scale
    alive, patch_indices, confidence = classify_cells(decoder, state)

    colours = state[alive][:, :VISIBLE].nan_to_num(0).clamp(0, 1).float()
    if decoder.palette:
        colours = apply_palette(colours, torch.from_numpy(decoder.palette.values))
    uncertainty = 1 - confidence.float()
    solidity = linear_step(colours[:, ALPHA], *SOLID_RANGE)
    features = torch.zeros(height + 2, width + 2, VISIBLE + 2)
    features[1:-1, 1:-1][alive] = torch.column_stack(
        [colours, uncertainty * solidity, uncertainty * (1 - solidity)]
    )
    neighbourhoods = features.unfold(0, 3, 1).unfold(1, 3, 1)[alive].movedim(1, -1)  # [cells, 3, 3, 6]

    pixels = np.zeros((height, scale, width, scale, VISIBLE), np.float32)
    rows, columns = alive.nonzero().numpy().T
    pixels[rows, :, columns] = patches[patch_indices].numpy()  # equals `blend_patches` with no uncertainty
    needs_blending = neighbourhoods[..., VISIBLE:].flatten(1).any(1)
    for chunk in torch.split(needs_blending.nonzero()[:, 0], CHUNK_SIZE):
        blended = blend_patches(patches[patch_indices[chunk]], neighbourhoods[chunk])
        pixels[rows[chunk.numpy()], :, columns[chunk.numpy()]] = blended.numpy()
    return pixels.reshape(height * scale, width * scale, VISIBLE)


def compute_detail_coverage(decoder: Decoder, states: State) -> Tensor:
    """Return each sample's mean confidence, weighted by alpha: [batch]."""
    fractions = []
    for state in states.cpu():
        alive, _, confidence = classify_cells(decoder, state)
        alpha = state[alive][:, ALPHA].nan_to_num(0).clamp(0, 1)
        fractions.append((confidence * alpha).sum() / alpha.sum().clamp(min=1e-6))
    return torch.stack(fractions)


@lru_cache(maxsize=1)  # a video draws many frames with one decoder
def _get_tensors(decoder: Decoder) -> tuple[list[Tensor], Tensor, Tensor]:
    """The layers and the keys, in float64 as in the page, and every patch."""
    *layers, keys = (torch.from_numpy(matrix.values).double() for matrix in (*decoder.layers, decoder.keys))
    return layers, keys, decompress_patches(decoder.codes, decoder.basis, decoder.scale)
