"""What the automaton's pages keep in a browser: data from earlier releases, and changes by other tabs."""

import json
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from tests.web.input_helpers import click_button, open_second_tab, set_local_storage
from tests.web.nca_helpers import PAUSED, get_non_white_mask, read_pixels

# The local storage that the pages of 11e9e34 wrote, without the prefix of its keys.
RELEASE_STORAGE = json.loads(
    (Path(__file__).parents[1] / "samples/web/nca-local-storage-1.json").read_bytes()
)


def test_pages_open_drawing_model_and_garden_of_earlier_release(open_page, small_site):
    page = open_page("404.html", web=small_site, **PAUSED)
    set_local_storage(page, RELEASE_STORAGE)
    page.goto(f"{small_site.as_uri()}/index.html#trained/ghost-regenerar")
    expect(page.locator(".model-picker [aria-pressed=true]")).to_have_text("ghost-regenerar trained here")
    expect(page.locator(".training .status")).to_contain_text("Trained for 10 steps")
    expect(page.get_by_label("File name")).to_have_value("ghost")
    expected = np.array(json.loads(RELEASE_STORAGE["drawing"])["value"]["pixels"], "<u4").view(np.uint8)
    assert ((255 * read_pixels(page.locator(".drawing canvas"))).round().ravel() == expected).all()

    garden = open_second_tab(page, f"{small_site.as_uri()}/garden.html")
    expect(garden.locator(".species-count")).to_have_text("2 species on 256×256 cells")
    assert get_non_white_mask(garden.locator("canvas"))[[60, 180], [60, 200]].all()

    page.once("dialog", lambda dialog: dialog.accept())
    click_button(page, "delete-model")
    expect(garden.locator(".model-picker [title=ghost-regenerar]")).to_have_count(0)
