"""The built-in figures, which need no font and no network."""

import dataclasses
from dataclasses import replace
from functools import partial, reduce
from importlib import resources

from PIL import Image

from labkit.errors import UserError, format_option
from nca_lab.targets import memes
from nca_lab.targets.canvas import Canvas, render_drawing
from nca_lab.targets.decoding import decode_image
from nca_lab.targets.fine import Redraw
from nca_lab.targets.grid import DEFAULT_SIZE, validate_size
from nca_lab.targets.resampling import fit_to_grid, scale_to_cells
from nca_lab.targets.target import Target
from nca_lab.targets.target_set import Cast, create_animation

NOTO_CREDIT = "Noto Emoji, by Google (SIL Open Font License 1.1)"

_MEMES = {
    "this-is-fine": (memes.draw_this_is_fine, "Our homage to KC Green's “This is fine”, from Gunshow"),
    "pepe": (memes.draw_pepe, "Our homage to Matt Furie's Pepe the Frog, from Boy's Club"),
    "crewmate": (memes.draw_crewmate, "Our homage to Innersloth's crewmate, from Among Us"),
}
FIGURES = ("lizard", *_MEMES)
WALK_FRAME_COUNT, WALK_FRAME_MS = 8, 80
WALK_SCALE = 32  # pixels per cell


def from_figure(name: str, *, size: int = DEFAULT_SIZE) -> Target:
    """Create the target of a built-in figure.

    Args:
        name: One of `FIGURES`, in any letter case.
        size: Cells along the longer side, 8 to 128.

    Returns:
        The target, centred on a square grid.
    """
    validate_size(size)
    key = _normalize_figure_name(name)
    if key == "lizard":  # Noto Color Emoji's bitmap, at the font's own resolution
        with (resources.files("nca_lab.targets") / "lizard.png").open("rb") as file:
            return fit_to_grid(
                decode_image(file, "The built-in lizard"), size=size, name=key, credit=NOTO_CREDIT
            )
    drawing, credit = _MEMES[key]
    redraw = Redraw(partial(render_drawing, drawing))
    target = fit_to_grid(
        render_drawing(drawing), size=size, name=key, credit=credit, flat_colours=True, redraw=redraw
    )
    return replace(target, is_picture=True)


def animate_figure(name: str, *, size: int = DEFAULT_SIZE) -> Cast:
    """Create the animation of a built-in figure.

    Args:
        name: "crewmate", the only animated figure.
        size: Cells along the longer side, 8 to 128.

    Returns:
        Eight frames of a walk cycle.
    """
    validate_size(size)
    if _normalize_figure_name(name) != "crewmate":
        raise UserError(
            f"The figure {name!r} has no animation. Use crewmate, or a GIF with {format_option('image')}."
        )
    frames = [
        memes.draw_walking_crewmate(Canvas(WALK_SCALE), step / WALK_FRAME_COUNT)
        for step in range(WALK_FRAME_COUNT)
    ]
    content_box = reduce(Image.alpha_composite, frames).getbbox()
    assert content_box
    targets = (
        scale_to_cells(frame, content_box, size=size, name=name, flat_colours=True, use_max_scale=True)
        for frame in frames
    )
    credited = [dataclasses.replace(target, credit=_MEMES["crewmate"][1]) for target in targets]
    return create_animation(credited, [WALK_FRAME_MS] * WALK_FRAME_COUNT, "walking-crewmate")


def _normalize_figure_name(name: str) -> str:
    key = "-".join(name.lower().replace("_", " ").split())
    if key not in FIGURES:
        raise UserError(f"There is no figure called {name!r}. Choose from: {', '.join(FIGURES)}.")
    return key
