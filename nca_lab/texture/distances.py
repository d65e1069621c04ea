"""Distances from a set of feature vectors to the exemplar's. Both ignore where in the image a vector is.

Each is called with a [position, feature] matrix and a generator, and returns a differentiable scalar. Sorting
and searching use NumPy on a CPU, where it is several times faster than PyTorch.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_lab.devices import copy_to_device

MAX_EXEMPLAR_VECTORS = 16_384
DIRECTION_BANK_SIZE = 1024
QUANTILE_COUNT = 1024
PROJECTED_VALUE_COUNT = 32_768  # Positions × directions in one call.
MAX_DIRECTION_COUNT = 256
MATCHED_SAMPLE_VECTORS = 256
MATCHED_EXEMPLAR_VECTORS = 512


def sample_rows(matrix: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    if len(matrix) <= count:
        return matrix
    return matrix.index_select(
        0, copy_to_device(rng.choice(len(matrix), count, replace=False), matrix.device)
    )


class SlicedWasserstein:
    """The distance between sorted random projections (Heitz et al., 2021), relative to the exemplar's spread.

    The directions come from a fixed bank, so the exemplar is projected and sorted only once.
    """

    def __init__(self, exemplar: Tensor, rng: np.random.Generator, min_spread: float = 1.0) -> None:
        exemplar = sample_rows(exemplar, MAX_EXEMPLAR_VECTORS, rng)
        directions = torch.from_numpy(
            rng.standard_normal((DIRECTION_BANK_SIZE, exemplar.shape[1]), np.float32)
        )
        spread = exemplar.var(0, correction=0).mean().sqrt().clamp(min=min_spread)
        self._directions = F.normalize(directions, dim=1).to(exemplar) / spread
        ranks = _get_quantile_indices(QUANTILE_COUNT, len(exemplar), exemplar.device)
        blocks = torch.split(self._directions, MAX_DIRECTION_COUNT)
        self._quantiles = torch.cat([_sort(block @ exemplar.T)[:, ranks] for block in blocks])

    def __call__(
        self, vectors: Tensor, rng: np.random.Generator, direction_count: int | None = None
    ) -> Tensor:
        count = direction_count or min(MAX_DIRECTION_COUNT, max(1, PROJECTED_VALUE_COUNT // len(vectors)))
        start = int(rng.integers(DIRECTION_BANK_SIZE - count + 1))
        projections = self._directions[start : start + count] @ vectors.T
        ranks = _get_quantile_indices(len(vectors), QUANTILE_COUNT, vectors.device)
        quantiles = self._quantiles[start : start + count].index_select(1, ranks)
        matches = torch.empty_like(quantiles).scatter_(1, _argsort(projections.detach()), quantiles)
        return (F.mse_loss(projections, matches) + 1e-8).sqrt()


class NearestNeighbours:
    """Matches each vector to its nearest in the other set: a relaxed earth mover's distance.

    With `cosine` it is the larger of the two directions' mean cosine distances (Kolkin et al., 2019), and
    otherwise the sum of their mean Euclidean distances, the Chamfer distance.
    """

    def __init__(self, exemplar: Tensor, rng: np.random.Generator, *, cosine: bool) -> None:
        exemplar = sample_rows(exemplar, MAX_EXEMPLAR_VECTORS, rng)
        self._exemplar = F.normalize(exemplar, dim=1) if cosine else exemplar.contiguous()
        self._cosine = cosine

    def __call__(self, vectors: Tensor, rng: np.random.Generator) -> Tensor:
        vectors = sample_rows(vectors, MATCHED_SAMPLE_VECTORS, rng)
        exemplar = sample_rows(self._exemplar, MATCHED_EXEMPLAR_VECTORS, rng)
        if self._cosine:
            vectors = F.normalize(vectors, dim=1)
        with torch.no_grad():
            similarities = vectors @ exemplar.T
            if not self._cosine:
                similarities -= exemplar.square().sum(1) / 2
                similarities -= vectors.square().sum(1, keepdim=True) / 2
        differences = (
            vectors - exemplar.index_select(0, _argmax(similarities, 1)),
            exemplar - vectors.index_select(0, _argmax(similarities, 0)),
        )
        if self._cosine:
            return torch.maximum(*(difference.square().sum(1).mean() / 2 for difference in differences))
        return torch.add(*((difference.square().mean(1) + 1e-4).sqrt().mean() for difference in differences))


def _get_quantile_indices(count: int, length: int, device: torch.device) -> Tensor:
    """Return the indices of `count` evenly spaced quantiles in a sorted sequence of that `length`."""
    return (2 * torch.arange(count, device=device) + 1) * length // (2 * count)


def _sort(rows: Tensor) -> Tensor:
    return torch.from_numpy(np.sort(rows.numpy())) if rows.is_cpu else rows.sort().values


def _argsort(rows: Tensor) -> Tensor:
    return torch.from_numpy(rows.numpy().argsort()) if rows.is_cpu else rows.argsort()


def _argmax(matrix: Tensor, dim: int) -> Tensor:
    return torch.from_numpy(matrix.numpy().argmax(dim)) if matrix.is_cpu else matrix.argmax(dim)
