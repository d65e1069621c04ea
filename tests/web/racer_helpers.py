"""Helpers for the racer's browser tests, and a driver with a very short track."""

import json
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from labkit.io.model_file import ModelFile, read_model_file
from labkit.site import gallery_dir, publish_model
from racer.evaluate import evaluate
from racer.export import load_driver, serialize_track
from racer.tracks.build import build_track
from tests.web.input_helpers import click_button, swipe_touch
from tests.web.module_helpers import expose_modules
from tests.web.nca_helpers import PAUSED, read_pixels

PHONE = {"viewport": {"width": 390, "height": 720}, **PAUSED}  # a small window is also quick to draw
LANDSCAPE_PHONE = {"viewport": {"width": 844, "height": 360}, **PAUSED}
LONG_TIMEOUT = {"timeout": 60_000}
AMBER = (0xFF, 0xB0, 0x20)  # the followed car
TURQUOISE = (0x5F, 0xD6, 0xDC)  # its rival
RED = (0xD1, 0x45, 0x3B)  # what the designer marks
PURPLE = (0xC9, 0xB8, 0xF0)  # the traffic
TABLE_KEYS = ("driver", "points", "finished", "contacts")
RAY = (0x7F, 0xF0, 0xEE)


def expose_simulation(page):
    """Define `Racer`, the simulation, and `galleryModel`, the decoded model of the gallery's driver."""
    expose_modules(page, Racer="racer/sim/index.js")
    data = read_model_file(gallery_dir() / "driver.js").data
    page.evaluate("(json) => { window.galleryModel = Racer.readModel(JSON.parse(json)); }", json.dumps(data))


def load_champion():
    return load_driver(gallery_dir() / "driver.js")


def load_overtaker():
    return load_driver(gallery_dir() / "overtaker.js")


def create_ring_track(radius=30, width=14, name="ring"):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    return build_track(
        name, np.array([[radius * np.cos(a), radius * np.sin(a), width / 2, width / 2] for a in angles])
    )


def publish_driver(site, name="mine", track=None, **changes):
    """The gallery's driver as the user's own, with `track` and the oval."""
    data = read_model_file(gallery_dir() / "driver.js").data
    oval = next(record for record in data["tracks"] if record["name"] == "oval")
    tracks = [serialize_track(track or create_ring_track(), "training"), oval]
    return publish_model(ModelFile("racer", name, {**data, "tracks": tracks, **changes}), site)


def format_lap_time(driver, track):
    """Python's lap time, formatted as on the page."""
    return f"{evaluate(driver, [track], threads=1)[0].lap_time:.2f}"


def click_download(root, directory, then=None):
    """Save the download in `directory`. `then` names a button to click in the same task."""
    with root.page.expect_download() as started:
        root.evaluate(
            "(root, names) => names.forEach((name) => root.querySelector(`[name=${name}]`).click())",
            ["download", then] if then else ["download"],
        )
    path = directory / started.value.suggested_filename
    started.value.save_as(path)
    return path


def find_pixels(canvas, colour):
    """The (row, column) of each pixel of that colour."""
    return np.argwhere(np.abs(read_pixels(canvas)[..., :3] * 255 - colour).max(-1) < 4)


def play_until_text_changes(root, selector):
    """Play until the text at `selector` changes, pause, and return that text, however briefly it shows."""
    return root.evaluate(
        """(root, selector) => new Promise((resolve) => {
            const [play, element] = ["[name=play]", selector].map((each) => root.querySelector(each));
            const observer = new MutationObserver(() => {
                observer.disconnect();
                play.click();
                resolve(element.textContent);
            });
            observer.observe(element, { childList: true });
            play.click();
        })""",
        selector,
    )


def open_section(page, selector):
    root = page.locator(selector)
    expect(root).not_to_have_attribute("inert", "")
    root.scroll_into_view_if_needed()
    return root


def wait_until_idle(page):
    """Return whether the page stops requesting frames. It requires `speed_up_clock`."""
    for _ in range(20):
        before = page.evaluate("frameRequests")
        page.wait_for_timeout(300)
        if page.evaluate("frameRequests") == before:
            return True
    return False


def scroll_by_touch(canvas):
    """Swipe down a canvas, and wait for the page to have moved and stopped."""
    page = canvas.page
    canvas.evaluate("canvas => canvas.scrollIntoView({ block: 'center' })")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box = canvas.bounding_box()
    x, top = box["x"] + box["width"] / 2 + 40, box["y"]
    swipe_touch(page, [(x, top + y) for y in np.linspace(30, box["height"] - 30, 6)])
    page.wait_for_function(  # by the canvas and not by scrollY, which also moves as the page above it loads
        """([canvas, top]) => {
            const [before, now] = [window.lastTop, canvas.getBoundingClientRect().top];
            return (window.lastTop = now) === before && now > top + 50;
        }""",
        arg=[canvas.element_handle(), top],
        polling=200,
    )


def drive_into_wall(banner):
    """Hold ↑ and never steer. The crash banner is too brief to poll, so this observes it."""
    banner.evaluate(
        """(banner) => new MutationObserver(() => (window.bannerLog += banner.textContent))
            .observe(banner, { childList: true, characterData: true, subtree: true })"""
    )
    banner.page.keyboard.down("ArrowUp")
    banner.page.wait_for_function("/Crashed/.test(window.bannerLog)", **LONG_TIMEOUT)


def create_rivals(*names):
    """The gallery's overtaker, with a little noise in each one's genes."""
    driver, rng = load_overtaker(), np.random.default_rng(0)
    noises = rng.normal(0, 0.02, (len(names), len(driver.genome))).astype(np.float32)
    return {
        name: replace(driver, genome=driver.genome + noise) for name, noise in zip(names, noises, strict=True)
    }


def read_standings(root):
    rows = root.locator(".standings tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    return [dict(zip(TABLE_KEYS, [name, *map(int, cells[:3])], strict=True)) for name, *cells in rows]


def skip_to_finish(root):
    click_button(root, "advance")
    expect(root.locator(".podium")).to_be_visible(**LONG_TIMEOUT)
