"""Targets from text."""

import dataclasses
import html
import logging
import os
import textwrap
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from labkit.errors import UserError, format_option
from nca_lab.targets.fine import get_raster_side
from nca_lab.targets.font_paths import DEFAULT_FONT, get_bundled_font_directory
from nca_lab.targets.grid import DEFAULT_SIZE, MAX_SIZE, validate_size
from nca_lab.targets.resampling import fit_to_grid, get_content_box
from nca_lab.targets.target import Target

if TYPE_CHECKING:
    from nca_lab.targets.fonts import TextFont

DEFAULT_COLOUR = "#2b6fe3"  # visible on both white and black
MAX_CHARACTERS = 60
WRAP_COLUMNS = 11  # about what fits in `MAX_SIZE` cells at `CELLS_PER_EM`
LINE_HEIGHT = 1.2  # in em, like all lengths here
CELLS_PER_EM = 12  # small grids train best, and the decoder sharpens the letters
MIN_CELLS_PER_EM = 7
logger = logging.getLogger(__name__)


def from_text(
    text: str,
    *,
    size: int | None = None,
    font: str | os.PathLike[str] | None = None,
    colour: str | None = None,
) -> Target:
    """Create a target from a few words, in centred lines.

    Args:
        text: Up to 60 characters. It is wrapped at spaces unless it has line breaks.
        size: Cells along the longer side, 8 to 128. By default, 12 cells per em and at least 40.
        font: A `.ttf`, `.otf` or `.ttc` file. By default, DejaVu Sans Bold.
        colour: A CSS colour name or hex code. By default, blue.

    Returns:
        The target, on a grid of the text's own shape.
    """
    from nca_lab.targets.fonts import TextFont

    validate_size(size)
    paragraphs = _split_paragraphs(text)
    is_wrapped = len(paragraphs) == 1
    lines = textwrap.wrap(paragraphs[0], WRAP_COLUMNS, break_long_words=False) if is_wrapped else paragraphs
    fill = _parse_colour(colour or DEFAULT_COLOUR)
    typeface = TextFont(get_bundled_font_directory() / DEFAULT_FONT if font is None else Path(font))
    width = max(map(typeface.measure_width, lines))
    em_pixels = get_raster_side(MAX_SIZE) / max(width, LINE_HEIGHT * len(lines), 2)
    directed = [_apply_direction(line, paragraphs[0] if is_wrapped else line) for line in lines]
    image = _rasterize_lines(directed, width, typeface, em_pixels, fill)

    longer_side = max(image.size) / em_pixels
    cell_count = size or min(max(DEFAULT_SIZE, round(longer_side * CELLS_PER_EM)), MAX_SIZE)
    required = round(longer_side * MIN_CELLS_PER_EM)
    if cell_count < required:
        larger_size = f"Give {format_option('size', required)} or more"
        remedy = larger_size if required <= MAX_SIZE else "Use fewer or shorter words"
        raise UserError(f"{text!r} would be illegible in {cell_count} cells. {remedy}.")
    if len(lines) > len(paragraphs):
        logger.info("%r is set in %d lines.", text, len(lines))
    target = fit_to_grid(
        image,
        size=cell_count,
        name=" ".join(lines),
        credit=f"Set in the font {typeface.family}",
        flat_colours=True,
        tight_grid=True,
        use_max_scale=True,
    )
    return dataclasses.replace(target, use_decoder=True, is_picture=True)


def _split_paragraphs(text: str) -> list[str]:
    paragraphs = [" ".join(line.split()) for line in unicodedata.normalize("NFC", text).strip().splitlines()]
    if not paragraphs:
        raise UserError(f"The text is empty. Give a few words, as in {format_option('text', 'hello')}.")
    if (count := len(" ".join(paragraphs))) > MAX_CHARACTERS:
        raise UserError(f"The text has {count:,} characters, and the limit is {MAX_CHARACTERS}.")
    return paragraphs


def _apply_direction(line: str, paragraph: str) -> str:
    """Give `line` the direction of its paragraph's first strong character (Unicode UAX #9, rule P2).

    resvg treats every paragraph as left-to-right, so a right-to-left line needs an explicit embedding.
    """
    classes = (name for name in map(unicodedata.bidirectional, paragraph) if name in ("L", "R", "AL"))
    if next(classes, "L") == "L":
        return line
    return f"\N{RIGHT-TO-LEFT EMBEDDING}{line}\N{POP DIRECTIONAL FORMATTING}"


def _parse_colour(colour: str) -> str:
    from labkit.io.animation.canvas import parse_colour

    with suppress(UserError):
        if levels := parse_colour(colour):
            return "#" + bytes(levels).hex()
    raise UserError(f"{colour!r:.40} is not a colour. Give a name such as tomato, or a code such as ff6347.")


def _rasterize_lines(
    lines: list[str], text_width: float, typeface: "TextFont", em_pixels: float, fill: str
) -> Image.Image:
    """Draw with resvg, which does shaping and bidirectional reordering on every platform."""
    from nca_lab.targets.svg.rasterizer import NAMESPACE, rasterize_svg

    padding = 1  # for accents and swashes
    width = em_pixels * (text_width + 2 * padding)
    height = em_pixels * (LINE_HEIGHT * len(lines) + 2 * padding)
    elements = "".join(
        f'<text x="{width / 2}" y="{em_pixels * (padding + 1 + LINE_HEIGHT * row)}">'
        f"{html.escape(line)}</text>"
        for row, line in enumerate(lines)
    )
    svg = (
        f'<svg xmlns="{NAMESPACE}" width="{round(width)}" height="{round(height)}" fill="{fill}" '
        f'font-family="sans-serif" font-size="{em_pixels}" text-anchor="middle">{elements}</svg>'
    )
    image = rasterize_svg(svg, "The text", font_files=[str(typeface.path)], sans_serif_family=typeface.family)
    if image.getbbox() is None:
        raise UserError(
            f"{typeface.family} draws nothing for that text. Change the text or {format_option('font')}."
        )
    return image.crop(get_content_box(image))
