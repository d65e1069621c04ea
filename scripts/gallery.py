"""Rebuild the automata in web/modelos/gallery/: `scripts/run python scripts/gallery.py [NAME...]`.

The runs are kept in build/gallery/ until they are finished, so an interrupted rebuild resumes.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import build
from texture_images import draw_pebbles, draw_scales

from labkit.io.files import write_atomic
from labkit.site import gallery_dir
from labkit.site.catalogue import update_catalogue
from nca_lab.targets import Cast, Target, animate_figure, from_emoji, from_figure, from_texture, together
from nca_lab.training import train

BUILD_DIRECTORY = Path(__file__).resolve().parent.parent / "build" / "gallery"
LIZARD = partial(from_figure, "lizard")
REGENERATING = {"experiment": "regenerar"}
FAMILY = "🦎🦋🐞🍄👾🐙🐠🎄"
WITH_DECODER = {**REGENERATING, "detail": True}
GALLERY: dict[str, tuple[Callable[[], Target | Cast], dict[str, Any]]] = {
    "regenerar": (LIZARD, {"experiment": "regenerar"}),
    "persistir": (LIZARD, {"experiment": "persistir"}),
    # With `fast` the lizard is stable even without a pool, which would hide the pool's effect.
    "crecer": (LIZARD, {"experiment": "crecer", "recipe": "paper", "steps": 2500}),
    "mushroom": (partial(from_emoji, "🍄"), REGENERATING),
    "invader": (partial(from_emoji, "👾"), {**REGENERATING, "laplacian": True}),
    "octopus": (partial(from_emoji, "🐙"), REGENERATING),
    "this-is-fine": (partial(from_figure, "this-is-fine"), {**WITH_DECODER, "steps": 3200}),
    "pepe": (partial(from_figure, "pepe"), WITH_DECODER),
    "crewmate": (partial(from_figure, "crewmate"), WITH_DECODER),
    "family": (
        lambda: together(map(from_emoji, FAMILY), name="family"),
        {"experiment": "regenerar", "scratch": True},  # So its checkpoints begin with random weights.
    ),
    "walking": (partial(animate_figure, "crewmate"), {"experiment": "regenerar"}),
    "pebbles": (lambda: from_texture(draw_pebbles(), name="pebbles"), {"experiment": "texture"}),
    "scales": (lambda: from_texture(draw_scales(), name="scales"), {"experiment": "texture"}),
}


def main(names: list[str]) -> None:
    if unknown_names := set(names) - GALLERY.keys():
        sys.exit(f"The gallery has no {', '.join(unknown_names)}. Choose from: {', '.join(GALLERY)}.")
    for name in names or GALLERY:
        create_target, options = GALLERY[name]
        result = train(
            target=create_target(),
            name=name,
            force=True,
            web=BUILD_DIRECTORY / "web",
            runs=BUILD_DIRECTORY,
            **options,
        )
        print(name, result.quality, flush=True)
        if result.advice:
            sys.exit(result.advice)
        write_atomic(gallery_dir() / result.file.name, result.file.read_bytes())
    build.build(["inference_models"])  # first, because the catalogue lists these files
    for name in reversed(GALLERY):  # each moves to the front, so the page lists them in the order above
        update_catalogue(gallery_dir(), changed=gallery_dir() / f"{name}.js")


if __name__ == "__main__":
    main(sys.argv[1:])
