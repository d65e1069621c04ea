"""Damage masks, which are True for the cells that survive.

Discs and cuts have coordinates from -1 to 1 on both axes. Strokes are measured in cells, as an eraser is.
"""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nca_lab.devices import copy_to_device
from nca_lab.rule import State

Mask: TypeAlias = NDArray[np.bool_]  # [height, width]
Shape: TypeAlias = tuple[int, int]
Cell: TypeAlias = tuple[int, int] | NDArray[np.intp]  # row, column

FULL_STROKE_GRID_SIDE = 60  # On a smaller grid, training scales its strokes down.
STROKE_HALF_LENGTH = 12
STROKE_RADIUS_RANGE = (3, 5)
STROKE_COUNT_RANGE = (3, 7)  # inclusive
DRAG_RADIUS_RANGE = (3, 7)
DRAG_PROBABILITY = 0.3  # that one stroke right across the grid replaces a scribble
MIN_SURVIVING_FRACTION = 0.02  # of a figure's cells, after a scribble


class DamageConfig(NamedTuple):
    """The distribution of disc-shaped damage. The defaults are the article's."""

    min_radius: float = 0.1
    max_radius: float = 0.4
    max_center_offset: float = 0.5  # From the grid's centre, along each axis.

    def scale(self, factor: float) -> "DamageConfig":
        return DamageConfig(*(factor * length for length in self))


ARTICLE_DAMAGE = DamageConfig()


class Stroke(NamedTuple):
    """A stroke of an eraser, on any figure."""

    position: float  # Selects the figure's cell at the stroke's middle: from 0 to 1, in row-major order.
    angle: float
    half_length: float
    radius: float


def disc(shape: Shape, x: float, y: float, radius: float) -> Mask:
    """Return a mask that erases the disc of `radius` around (`x`, `y`)."""
    y_coordinates, x_coordinates = _get_coordinates(shape)
    return (x_coordinates - x) ** 2 + (y_coordinates - y) ** 2 >= radius**2


def random_disc(shape: Shape, rng: np.random.Generator, config: DamageConfig = ARTICLE_DAMAGE) -> Mask:
    """Sample a mask that erases one disc.

    Args:
        shape: The grid's (height, width).
        rng: The source of the disc's centre and radius.
        config: The ranges of the centre and the radius.

    Returns:
        A boolean array of `shape` that is False inside the disc.
    """
    x, y = rng.uniform(-config.max_center_offset, config.max_center_offset, 2)
    # The margin is equal on all sides, so a wide target covers more of the grid's width than of its height.
    aspect_factor = (shape[1] / shape[0]) ** (1 / 3)
    radius = rng.uniform(config.min_radius, config.max_radius)
    return disc(shape, x * aspect_factor, y / aspect_factor, radius)


def cut(shape: Shape, angle: float, offset: float = 0.0) -> Mask:
    """Return a mask that erases the half-plane beyond `offset` in the direction `angle`, in radians."""
    y_coordinates, x_coordinates = _get_coordinates(shape)
    return x_coordinates * math.cos(angle) + y_coordinates * math.sin(angle) <= offset


def get_line_coordinates(
    shape: Shape, origin: Cell, angle: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each cell's coordinates along and across the line through `origin`."""
    dy = np.arange(shape[0])[:, None] - origin[0]
    dx = np.arange(shape[1]) - origin[1]
    return dx * math.cos(angle) + dy * math.sin(angle), dy * math.cos(angle) - dx * math.sin(angle)


def create_stroke_mask(shape: Shape, origin: Cell, angle: float, half_length: float, radius: float) -> Mask:
    """Return a mask that erases the cells within `radius` of a line segment around the cell `origin`."""
    stamp = _create_stroke_stamp(max(shape), angle, half_length, radius)
    extent = len(stamp) // 2
    top, left = (int(coordinate) - extent for coordinate in origin)
    visible = stamp[max(0, -top) : shape[0] - top, max(0, -left) : shape[1] - left]
    mask = np.ones(shape, bool)
    mask[max(0, top) : top + len(stamp), max(0, left) : left + len(stamp)] = visible
    return mask


@lru_cache(STROKE_COUNT_RANGE[1])  # Batched training applies the same strokes to each of its figures.
def _create_stroke_stamp(grid_side: int, angle: float, half_length: float, radius: float) -> Mask:
    """Return the mask of a stroke on a square around its middle."""
    extent = math.ceil(min(grid_side, half_length + radius))
    along, across = get_line_coordinates((2 * extent + 1, 2 * extent + 1), (extent, extent), angle)
    stamp: Mask = np.maximum(np.abs(along) - half_length, 0) ** 2 + across**2 > radius**2
    return stamp


def sample_strokes(rng: np.random.Generator, scale: float = 1.0) -> list[Stroke]:
    """Sample one drag across the grid, or a scribble of several strokes. `scale` multiplies every length."""
    is_drag = rng.random() < DRAG_PROBABILITY
    count = 1 if is_drag else rng.integers(*STROKE_COUNT_RANGE, endpoint=True)
    return [sample_stroke(rng, scale, is_drag=is_drag) for _ in range(count)]


def sample_stroke(rng: np.random.Generator, scale: float, *, is_drag: bool = False) -> Stroke:
    half_length = math.inf if is_drag else scale * STROKE_HALF_LENGTH
    radius_range = DRAG_RADIUS_RANGE if is_drag else STROKE_RADIUS_RANGE
    return Stroke(rng.random(), rng.uniform(0, math.pi), half_length, scale * rng.uniform(*radius_range))


def erase_strokes(figure: Mask, strokes: Sequence[Stroke]) -> Mask:
    """Return the mask of `strokes` on the cells where `figure` is True. It stops before too few are left."""
    cells = np.flatnonzero(figure)
    mask = np.ones_like(figure)
    for index, (position, *geometry) in enumerate(strokes):
        origin = divmod(cells[int(position * len(cells))], figure.shape[1])
        next_mask = mask & create_stroke_mask(figure.shape, origin, *geometry)
        if index and np.count_nonzero(next_mask & figure) < MIN_SURVIVING_FRACTION * len(cells):
            break
        mask = next_mask
    return mask


def wound(states: State, masks: list[Mask]) -> State:
    """Set every channel of the damaged cells to zero.

    Args:
        states: [batch, height, width, channels]. It is not modified.
        masks: One for each sample.

    Returns:
        The damaged states.
    """
    shape = len(masks), *[1] * (states.ndim - 4), *masks[0].shape, 1  # Broadcast over stacked models.
    return states * copy_to_device(np.stack(masks), states.device).view(shape)


@cache
def _get_coordinates(shape: Shape) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.linspace(-1, 1, shape[0])[:, None], np.linspace(-1, 1, shape[1])
