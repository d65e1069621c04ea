"""Small models for the automaton's pages, and functions that read and operate their canvases."""

import base64
import io
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from labkit.io.files import write_atomic
from labkit.io.model_file import ModelFile, encode_data_url, encode_floats, read_model_file
from labkit.site import gallery_dir
from labkit.site.catalogue import update_catalogue
from nca_lab.detail.decoder import Decoder, Matrix
from tests.web.input_helpers import TIMEOUT_MS, drag_mouse

PAUSED = {"reduced_motion": "reduce"}  # Pages then start paused, with their figures grown.


def load_lizard():
    return read_model_file(gallery_dir() / "regenerar.js").data


def create_random_model(width=24, height=24, channels=8, hidden=8, *, seed=0, scale=0.1):
    random = np.random.default_rng(seed)
    weights = random.normal(0, scale, hidden * (4 * channels + 1))
    bias = random.normal(0, scale / 10, channels)
    return {
        **{"format": 1, "width": width, "height": height, "channels": channels, "hidden": hidden},
        "seed": [height // 3, width // 2],
        "checkpoints": [{"step": 1, "weights": encode_floats(weights), "outputBias": encode_floats(bias)}],
    }


def create_flood_model(colour, width=24, height=24, **extra):
    """Spreads from its seed until the grid is one colour: each step moves a cell half way to it."""
    w1, b1, w2 = np.eye(4, 12), np.ones(4), -np.eye(4) / 2
    weights = encode_floats(np.concatenate([w1.ravel(), b1, w2.ravel()]))
    checkpoint = {
        "step": 1,
        "weights": weights,
        "outputBias": encode_floats((np.array([*colour, 1]) + 1) / 2),
    }
    return {**create_random_model(width, height, 4, 4), "checkpoints": [checkpoint], **extra}


def create_cued_model(colours, **extra):
    """A flood whose cues each give it another colour. `colours` is by the cue's name."""
    cues = [{"name": name, "target": create_solid_image_url(name, (24, 24))} for name in colours]
    model = create_flood_model((1, 1, 1), format=2, cues=cues, **extra)
    model["checkpoints"][0]["cueBiases"] = encode_floats(
        [1 - np.array([*colour, 1]) for colour in colours.values()]
    )
    return model


def add_decoder(model, scale=2):
    """A flood with a decoder that recognises every cell, and draws it as a green pixel among white ones."""
    patch = np.ones((scale, scale, 4))
    patch[0, 0] = 0, 1, 0, 1
    layer, keys, codes, basis = (
        Matrix.quantise(values, 1) for values in (np.zeros((1, 13)), [[0]], [[1]], patch.reshape(1, -1))
    )
    return {**model, "detail": Decoder(scale, [layer], keys, codes, basis).to_json()}


def create_model_file(name, data):
    return ModelFile("nca", name, data)


def write_gallery_models(web, names, model):
    gallery = web / "modelos" / "gallery"
    for name in names:
        write_atomic(gallery / f"{name}.js", create_model_file(name, model).to_script().encode())
    update_catalogue(gallery)


def shorten_training(site, steps):
    """Limit training in the page to `steps` steps with short rollouts."""
    with (site / "dist" / "nca-training-assets.js").open("a", encoding="utf-8") as file:
        file.write(
            "for (const recipe of [NCA_TRAINING_ASSETS.recipe, NCA_TRAINING_ASSETS.continuedRecipe]) "
            f"Object.assign(recipe, {{ steps: {steps}, rollout: [8, 10] }});"
        )


def create_texture_model(color, width=24, height=24, **extra):
    """A texture that converges to one color from its initial gray."""
    rule = {"filters": ["identity", "sobel_x", "sobel_y"], "padding": "circular", "aliveMask": False}
    model = create_flood_model(
        np.array(color) - 0.5, width, height, format=3, texture=True, rule=rule, **extra
    )
    del model["seed"]
    return model


def create_rule_model(filters, padding="zeros", *, alive_mask=True, channels=12, hidden=8, seed=0):
    """A model with random weights and the given rule."""
    weights = np.random.default_rng(seed).normal(0, 0.05, hidden * ((len(filters) + 1) * channels + 1))
    return create_random_model(channels=channels, hidden=hidden) | {
        "format": 3,
        "rule": {"filters": filters, "padding": padding, "aliveMask": alive_mask},
        "checkpoints": [{"step": 1, "weights": encode_floats(weights)}],
    }


def open_page_recording_sizes(open_page, page_url, before="", **options):
    """Return a page, and a dict that collects the size of each file that it requests."""
    files = {}

    def record_size(request):
        if request.url.startswith("file:"):
            path = Path(url2pathname(urlsplit(request.url).path))
            files[path] = path.stat().st_size

    def prepare(page):
        page.add_init_script(before)
        page.on("request", record_size)

    return open_page(page_url, before=prepare, **options), files


def create_solid_image_url(colour, size=(4, 4)):
    buffer = io.BytesIO()
    Image.new("RGBA", size, colour).save(buffer, "PNG")
    return encode_data_url(buffer.getvalue())


def decode_image_url(url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGBA")) / 255


def read_pixels(canvas):
    """Return RGBA in [0, 1], after pending changes have been drawn."""
    canvas.scroll_into_view_if_needed()
    return decode_image_url(
        canvas.evaluate("""async (canvas) => {
            for (let frames = 0; frames < 3 || canvas.closest("[aria-busy]"); frames++) {
                await new Promise(requestAnimationFrame);
            }
            return canvas.toDataURL();
        }""")
    )


def get_non_white_mask(canvas):
    return read_pixels(canvas)[..., :3].min(-1) < 0.9


def compute_target_error(canvas, model):
    """The mean squared difference from the model's target on white."""
    target = decode_image_url(model["target"])
    on_white = target[..., :3] * target[..., 3:] + 1 - target[..., 3:]
    return np.square(read_pixels(canvas)[..., :3] - on_white).mean()


def read_displayed_errors(widget):
    """Return the errors in the captions of a comparison."""
    read_pixels(widget.locator("canvas").first)
    expect(widget.locator(".error", has_text="…")).to_have_count(0)
    return [float(text.split()[1].replace("−", "-")) for text in widget.locator(".error").all_inner_texts()]


def get_cell_positions(canvas, cells):
    """Return the viewport coordinates of the center of each (row, column) in `cells`."""
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    width, height = canvas.evaluate("canvas => [canvas.width, canvas.height]")
    side = min(box["width"] / width, box["height"] / height)
    left, top = box["x"] + (box["width"] - width * side) / 2, box["y"] + (box["height"] - height * side) / 2
    return [(left + (column + 0.5) * side, top + (row + 0.5) * side) for row, column in cells]


def get_cell_position(canvas, row, column):
    return get_cell_positions(canvas, [(row, column)])[0]


def drag_through_cells(canvas, *cells):
    """Press on the first cell, drag through the others, and take the pointer away."""
    drag_mouse(canvas.page, get_cell_positions(canvas, cells))
    canvas.page.mouse.move(0, 0)


def read_step_count(widget):
    return int(re.sub(r"\D", "", widget.locator(".steps").inner_text()))


def play_steps(widget, steps):
    """Play at least `steps` more steps, then pause. It is one call, because a playing page answers slowly."""
    widget.evaluate(
        r"""async (widget, [steps, timeoutMs]) => {
            const [play, counter, canvas] = ["button[name=play]", ".steps", "canvas"].map((selector) =>
                widget.querySelector(selector));
            const readStepCount = () => Number(counter.textContent.replace(/\D/g, ""));
            canvas.scrollIntoViewIfNeeded();
            for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
            const [endStep, deadline] = [readStepCount() + steps, Date.now() + timeoutMs];
            if (play.textContent === "Play") play.click();
            while (readStepCount() < endStep) {
                if (Date.now() > deadline) throw new Error(`Step ${endStep} was not reached.`);
                canvas.scrollIntoViewIfNeeded();
                await new Promise(requestAnimationFrame);
            }
            play.click();
        }""",
        [steps, 2 * TIMEOUT_MS],
    )
    expect(widget.locator("button[name=play]")).to_have_text("Play")
