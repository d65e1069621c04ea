"""The RGBA grid that an automaton is trained to produce."""

import dataclasses
import io
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Self

import numpy as np
from PIL import Image

from labkit.errors import UserError
from nca_lab.targets.decoding import decode_image
from nca_lab.targets.pixels import Box, Colours, Pixels, encode_png, premultiply, render_on_white
from nca_lab.targets.seed_placement import add_bridges, choose_seed

MAX_GRID_SIDE = 1024  # of a stored target; generated grids have at most 230 cells a side
MAX_NAME_LENGTH = 40
THUMBNAIL_SIDE = 64
TEXTURE_THUMBNAIL_COLOURS = 32


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Target:
    """A figure on its grid, and the position of the seed cell."""

    name: str  # short, and safe in a file name
    rgba: Pixels  # the whole grid, [height, width, 4], straight alpha
    seed: tuple[int, int]  # row, column
    credit: str = ""
    use_decoder: bool = False  # the default for `detail`: true for images and text that have `fine`
    scale: int = 1  # pixels of `fine` per cell side; 1 if there is no `fine`
    draw_fine: Callable[[], Pixels] | None = None
    is_picture: bool = False  # an image, a text or a meme, and not an emoji; it selects the default rule

    def __repr__(self) -> str:
        height, width = self.rgba.shape[:2]
        return f"<Target {self.name!r}: {width}×{height} cells, seed at {self.seed}>"

    def _repr_png_(self) -> bytes:
        """Display hook for Jupyter."""
        return encode_png(render_on_white(self.rgba))

    @property
    def fine(self) -> Pixels | None:
        """The high-resolution figure without bridges, [height * scale, width * scale, 4], drawn on demand.

        None for pixel art, a small image or a stored target, which have no more resolution than `rgba`.
        """
        return None if self.draw_fine is None else _draw_cached(self.draw_fine)

    def premultiplied(self) -> Colours:
        """Return the expected values of the first four state channels, float32 [height, width, 4]."""
        return premultiply(self.rgba)

    def bridged(self) -> Self:
        """Return a copy in which faint bridges connect every component to the seed.

        Only an image used pixel for pixel needs this: other targets are created with their bridges.
        """
        return dataclasses.replace(self, rgba=add_bridges(self.rgba, self.seed))

    def png(self) -> bytes:
        """Return the whole grid as a PNG, one pixel per cell."""
        return encode_png(Image.fromarray(self.rgba))

    def thumbnail(self) -> bytes:
        """Return a PNG of the figure without its margin, at most `THUMBNAIL_SIDE` pixels a side."""
        image = Image.fromarray(self.rgba)
        image = image.crop(image.getbbox())
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.LANCZOS)
        if self.rgba[..., 3].min() == 255:  # A texture. Every page loads the thumbnails, so keep it small.
            image = image.convert("RGB").quantize(TEXTURE_THUMBNAIL_COLOURS)
        return encode_png(image)

    @classmethod
    def from_png(cls, data: bytes, *, name: str, seed: tuple[int, int], credit: str = "") -> Self:
        """Invert `png` exactly.

        Args:
            data: The PNG file's bytes.
            name: The target's name.
            seed: The seed's row and column.
            credit: The attribution.

        Returns:
            The target, without `fine`.
        """
        label = f"The target stored for {name!r}"
        try:
            image = decode_image(io.BytesIO(data), label, formats=("PNG",), max_pixels=MAX_GRID_SIDE**2)
        except UserError as error:
            raise UserError(
                f"{label} is corrupt, or is not a PNG of at most {MAX_GRID_SIDE}×{MAX_GRID_SIDE} "
                "pixels. Train or import the model again."
            ) from error
        row, column = seed
        if not (0 <= row < image.height and 0 <= column < image.width):
            raise UserError(
                f"{label} is {image.width}×{image.height}, so its seed at row {row}, column "
                f"{column} is outside the grid. Train or import the model again."
            )
        return cls(name, np.array(image), (row, column), credit)


@lru_cache(maxsize=8)  # not cached per target, because a directory can yield a thousand targets
def _draw_cached(draw: Callable[[], Pixels]) -> Pixels:
    return draw()


def get_centered_box(figure: Pixels, grid_shape: tuple[int, int]) -> Box:
    """Return the box that centres `figure` on a grid of (height, width) cells."""
    height, width = figure.shape[:2]
    top, left = (grid_shape[0] - height) // 2, (grid_shape[1] - width) // 2
    return left, top, left + width, top + height


def center_on_grid(figure: Pixels, grid_shape: tuple[int, int], *, name: str) -> Target:
    """Centre `figure`, unscaled, on a grid of (height, width) cells, and choose its seed."""
    left, top, right, bottom = get_centered_box(figure, grid_shape)
    rgba = np.zeros((*grid_shape, 4), np.uint8)
    rgba[top:bottom, left:right] = figure
    return Target(slugify(name), rgba, choose_seed(rgba))


def slugify(text: str) -> str:
    """Return a short name that is safe in a file name."""
    words = re.findall(r"\w+", unicodedata.normalize("NFC", text))
    return "-".join(words)[:MAX_NAME_LENGTH].rstrip("-") or "picture"
