"""Targets from image files, Pillow images and arrays."""

import dataclasses
import logging
from pathlib import Path

import numpy as np
from PIL import Image

from labkit.errors import UserError, format_option, validate_integer
from nca_lab.targets.grid import DEFAULT_SIZE, get_default_size, get_square_grid, is_wide, validate_size
from nca_lab.targets.image_io import ImageInput, read_image
from nca_lab.targets.pixels import MIN_ALIVE_ALPHA
from nca_lab.targets.preprocessing.crop import Crop, crop_to_circle, parse_crop
from nca_lab.targets.preprocessing.isolation import isolate_figure, validate_background
from nca_lab.targets.preprocessing.transparency import is_cut_out
from nca_lab.targets.resampling import detect_pixel_art, enlarge_pixel_art, get_scaled_size, scale_to_cells
from nca_lab.targets.source import Source
from nca_lab.targets.target import Target, center_on_grid, slugify

MIN_VISIBLE_CONTRAST = 0.05  # against a white page
DEFAULT_TEXTURE_SIZE, MIN_TEXTURE_SIZE, MAX_TEXTURE_SIZE = 128, 16, 512
logger = logging.getLogger(__name__)


def from_image(
    picture: ImageInput,
    *,
    size: int | None = None,
    background: str = "auto",
    crop: Crop | None = None,
    round: bool = False,
    name: str | None = None,
) -> Target:
    """Create a target from the figure in an image, without its background and margins.

    An image with transparency whose longer side already equals `size` is used pixel for pixel.

    Args:
        picture: A path, a Pillow image, or an array of shape [height, width] or [height, width, 3 or 4],
            with integers up to 255 or floats up to 1, and straight alpha.
        size: Cells along the figure's longer side, 8 to 128. By default 40, or more for a wide figure.
        background: "auto" removes white, paper and checkerboards; "remove" also any plain colour;
            "keep" removes nothing.
        crop: The (left, top, right, bottom) box to use, in pixels of the upright image.
        round: Use only the largest centred circle, after `crop`.
        name: The target's name. By default, the file's stem.

    Returns:
        The target, centred on its grid.
    """
    validate_size(size)
    validate_background(background)
    source = read_image(picture, size=size, background=background, crop=parse_crop(crop), keep_margins=round)
    source = crop_frames_to_circle(source) if round else source
    [target] = build_targets(source, size=size, background=background, name=name or Path(source.label).stem)
    if not _is_pixel_exact(source, size, background):
        target = target.bridged()
    return dataclasses.replace(target, use_decoder=target.scale > 1, is_picture=True)


def from_texture(
    picture: ImageInput, *, size: int | None = None, crop: Crop | None = None, name: str | None = None
) -> Target:
    """Create a texture's exemplar: the whole image, opaque, with no margin and no background removal.

    Args:
        picture: As for `from_image`. Transparency is composited over white.
        size: Cells along the longer side, 16 to 512. By default 128.
        crop: As for `from_image`.
        name: The target's name. By default, the file's stem.

    Returns:
        A target whose `rgba` is the exemplar. Its seed is unused.
    """
    size = DEFAULT_TEXTURE_SIZE if size is None else size
    validate_integer(f"A texture's {format_option('size')}", size, MIN_TEXTURE_SIZE, MAX_TEXTURE_SIZE)
    source = read_image(picture, crop=parse_crop(crop))
    [image] = source.frames
    opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    width, height = get_scaled_size(*image.size, size)
    source.notes.append(f"scaled it to {width}×{height} cells")
    logger.info("%s", source.format_notes())
    rgba = np.array(opaque.convert("RGB").resize((width, height), Image.Resampling.LANCZOS).convert("RGBA"))
    return Target(slugify(name or Path(source.label).stem), rgba, (0, 0))


def crop_frames_to_circle(source: Source) -> Source:
    source.notes.append("cut a circle out of it")
    return dataclasses.replace(source, frames=[crop_to_circle(frame) for frame in source.frames])


def build_targets(source: Source, *, size: int | None, background: str, name: str) -> list[Target]:
    """Return a target for each frame, on one grid and without bridges, and log the processing."""
    if _is_pixel_exact(source, size, background):
        grid_shape = get_square_grid(size or DEFAULT_SIZE)
        targets = [center_on_grid(np.asarray(frame), grid_shape, name=name) for frame in source.frames]
        source.notes.append("used it pixel for pixel")
    else:
        targets = _scale_frames(source, size, background, name)

    if max(target.rgba[..., 3].max() for target in targets) < MIN_ALIVE_ALPHA:
        raise UserError(
            f"{source.label} is empty or too faint to grow: cells are alive only where alpha exceeds 0.1. "
            f"Use an image with an opaque figure. (Processing: {', '.join(dict.fromkeys(source.notes))}.)"
        )
    logger.info("%s", source.format_notes())
    colours = np.stack([target.premultiplied() for target in targets])
    if (colours[..., 3:] - colours[..., :3]).max() < MIN_VISIBLE_CONTRAST:
        logger.warning("%s is entirely white, so it is invisible on a white page.", source.label)
    return targets


def _is_pixel_exact(source: Source, size: int | None, background: str) -> bool:
    has_target_size = max(source.frames[0].size) == (size or DEFAULT_SIZE)
    return has_target_size and background != "remove" and is_cut_out(source.frames)


def _scale_frames(source: Source, size: int | None, background: str, name: str) -> list[Target]:
    frames = isolate_figure(source, background, size)
    width, height = frames[0].size
    size = size or get_default_size(width, height)
    tight = is_wide(width, height)
    if not source.is_vector and (art := detect_pixel_art(frames, size)) is not None:
        factor = size // max(art.shape[1:3])
        source.notes.append(
            f"kept its pixels crisp, in {factor * art.shape[2]}×{factor * art.shape[1]} cells"
        )
        return [enlarge_pixel_art(pixels, size=size, name=name, tight_grid=tight) for pixels in art]
    column_count, row_count = get_scaled_size(width, height, size)
    source.notes.append(f"scaled its figure to {column_count}×{row_count} cells")
    box, is_vector = (0, 0, width, height), source.is_vector
    return [
        scale_to_cells(
            frame,
            box,
            size=size,
            name=name,
            flat_colours=is_vector,
            tight_grid=tight,
            use_max_scale=is_vector,
        )
        for frame in frames
    ]
