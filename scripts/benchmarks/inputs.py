"""Inputs called `small`, and `large` with ten times the pixels, shapes, frames, cells, metres or drivers."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from labkit.io.files import write_atomic
from labkit.io.model_file import encode_floats
from labkit.site import publish_model, refresh_pages
from nca_lab.model import Model, load_model
from nca_lab.targets import MAX_SIZE, Target, get_margin
from racer.export import load_driver

METRES_PER_DEGREE = 111_320  # at the equator
MAX_GRID_SIDE = MAX_SIZE + 2 * get_margin(MAX_SIZE)
ROAD_METRES_PER_PIXEL = 2
TRAIN_TEXTURE_COMMAND = (
    "nca train texture --imagen small-pattern.png --features patches --pasos 5 --name small-texture --force"
)
POLICY_SOURCE = """
def drive(observation):
    steering = observation[5] - observation[1] + observation[6] - observation[0]
    return steering, 20 - 40 * observation[7]
"""


def create_inputs() -> None:
    refresh_pages()
    for name, side, metres in (("small", 1200, 3000), ("large", 3800, 30_000)):
        _write_jpeg(Path(f"{name}.jpg"), side)
        _write_svg(Path(f"{name}.svg"), metres // 100)
        _write_gif(Path(f"{name}.gif"), metres // 250)
        _write_track_csv(Path(f"{name}.csv"), metres)
        _write_track_gpx(Path(f"{name}.gpx"), Path(f"{name}.csv"))
        _write_logger_sessions(f"{name}-session", Path(f"{name}.csv"))
        _write_road_images(name, side)  # Ten times the pixels, and about three times the length.
        _write_texture_image(Path(f"{name}-pattern.png"), side)
        _write_drivers(Path(f"{name}-class"), metres // 750)
    Path("policy.py").write_text(POLICY_SOURCE, "utf-8")
    mushroom = load_model("mushroom")
    publish_model(replace(mushroom, name="small").to_model_file())
    # The grid of --size 128. Its figure is small, since training a large one takes a CPU hours.
    publish_model(Model("large", _pad_to_max_grid(mushroom), mushroom.checkpoints).to_model_file())
    _write_article_json(Path("small.json"), mushroom)


def _write_jpeg(path: Path, side: int) -> None:
    image = Image.new("RGB", (side, side), "white")
    ImageDraw.Draw(image).regular_polygon((side / 2, side / 2, side / 3), 5, fill="tomato")
    image.save(path)


def _write_svg(path: Path, disc_count: int) -> None:
    centres = np.random.default_rng(0).uniform(20, 80, (disc_count, 2))
    shapes = (f'<circle cx="{x}" cy="{y}" r="12" fill="hsl({round(4 * x)},70%,50%)"/>' for x, y in centres)
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{"".join(shapes)}</svg>', "utf-8"
    )


def _write_gif(path: Path, count: int) -> None:
    frames = [Image.new("RGB", (400, 400), "white") for _ in range(count)]
    for index, frame in enumerate(frames):
        ImageDraw.Draw(frame).regular_polygon((200, 200, 150), 3, 120 * index / count, "teal")
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=80, loop=0)


def _write_track_gpx(path: Path, table: Path) -> None:
    degrees = np.loadtxt(table, delimiter=",") / METRES_PER_DEGREE
    points = "".join(f'<trkpt lon="{lon:.7f}" lat="{lat:.7f}"/>' for lon, lat in degrees)
    path.write_text(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>', "utf-8")


def _write_logger_sessions(stem: str, table: Path) -> None:
    """Write 2.5 laps of the track in `table` as a data logger's CSV file and as a VBO file."""
    lap = np.loadtxt(table, delimiter=",") / METRES_PER_DEGREE + (-3, 1)  # Loggers write 0, 0 for no fix.
    samples = list(enumerate(np.vstack([lap, lap, lap[: len(lap) // 2]])))
    csv_rows = "".join(f"{index / 5},{lat:.7f},{lon:.7f},25\n" for index, (lon, lat) in samples)
    Path(f"{stem}.csv").write_text(f"time,latitude,longitude,speed\n{csv_rows}", "utf-8")
    vbo_rows = "".join(f"12 {index / 5} {60 * lat:+.5f} {-60 * lon:+.5f}\n" for index, (lon, lat) in samples)
    Path(f"{stem}.vbo").write_text(f"[column names]\nsats time lat long\n\n[data]\n{vbo_rows}", "utf-8")


def _write_road_images(name: str, side: int) -> None:
    """Write a white ring on black, and the YAML file that makes it an occupancy map."""
    image = Image.new("L", (side, side))
    ImageDraw.Draw(image).ellipse((20, side // 5, side - 20, side - side // 5), outline=255, width=8)
    image.save(f"{name}-road.png")
    metadata = {
        "image": f"{name}-road.png",
        "resolution": ROAD_METRES_PER_PIXEL,
        "origin": [0, 0, 0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    Path(f"{name}-map.yaml").write_text(json.dumps(metadata), "utf-8")  # JSON is valid YAML.


def _write_texture_image(path: Path, side: int) -> None:
    noise = np.random.default_rng(0).integers(256, size=(24, 24, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((side, side), Image.Resampling.BICUBIC).save(path, compress_level=1)


def _write_drivers(directory: Path, count: int) -> None:
    """Write `count` mutants of the gallery's overtaker."""
    parent, rng = load_driver("overtaker"), np.random.default_rng(0)
    for index in range(count):
        genome = parent.genome + rng.normal(0, 0.01, len(parent.genome)).astype(np.float32)
        write_atomic(directory / f"{index}.json", replace(parent, genome=genome).json())


def _write_track_csv(path: Path, metres: int) -> None:
    angles = [math.tau * metre / metres for metre in range(0, metres, 5)]
    radii = [metres / 8 + 40 * math.sin(angle * (metres // 400)) for angle in angles]
    rows = (f"{r * math.cos(a):.2f},{r * math.sin(a):.2f}" for a, r in zip(angles, radii, strict=True))
    path.write_text("\n".join(rows), "utf-8")


def _pad_to_max_grid(model: Model) -> Target:
    margin = (MAX_GRID_SIDE - len(model.target.rgba)) // 2
    rgba = np.pad(model.target.rgba, [(margin, margin), (margin, margin), (0, 0)])
    row, column = model.target.seed
    return replace(model.target, rgba=rgba, seed=(row + margin, column + margin))


def _write_article_json(path: Path, model: Model) -> None:
    w1, b1, w2, b2 = map(np.asarray, model.checkpoints[-1].arrays)
    layers = [
        {
            "in_ch": weights.shape[1],
            "out_ch": len(bias),
            "data_b64": encode_floats(np.vstack([weights.T, bias])),
        }
        for weights, bias in ((w1, b1), (w2, b2))
    ]
    path.write_text(json.dumps(layers), "utf-8")
