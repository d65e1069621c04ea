"""index.html below the viewer: the checkpoints, the three experiments and the drawing editor."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from labkit.site import publish_model
from tests.web.input_helpers import click_button, drop_file, navigate_away_and_back, open_second_tab
from tests.web.nca_helpers import (
    PAUSED,
    create_flood_model,
    create_model_file,
    create_solid_image_url,
    drag_through_cells,
    get_non_white_mask,
    play_steps,
    read_displayed_errors,
    read_pixels,
)

COLOURS = {"crecer": (1, 0, 0), "persistir": (0, 1, 0), "regenerar": (0, 0, 1)}


def test_checkpoint_viewer_follows_slider(open_page, site):
    checkpoints = [
        {
            **create_flood_model(colour)["checkpoints"][0],
            "step": step,
            "photos": {"young": create_solid_image_url(name), "old": "//a.b/c"},
        }
        for step, name, colour in [(10, "red", (1, 0, 0)), (30, "blue", (0, 0, 1))]
    ]
    loss = {"every": 10, "values": [1e-1, 1e-2, 1e-3]}
    publish_model(
        create_model_file(
            "mine", create_flood_model((0, 0, 0), checkpoints=checkpoints, loss=loss, steps=4000)
        ),
        site,
    )
    viewer = open_page("index.html", web=site, **PAUSED).locator(".checkpoints")
    plate = viewer.locator("canvas")
    expect(viewer.locator(".summary")).to_contain_text("30 of 4,000 steps")
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([0, 0, 1])

    viewer.locator("[name=checkpoint]").press("ArrowLeft")
    expect(viewer.locator("output")).to_have_text("after 10 training steps")
    expect(viewer.locator(".young img")).to_have_attribute("src", create_solid_image_url("red"))
    expect(viewer.locator(".old")).to_be_hidden()  # only pictures held in the file are shown
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([1, 0, 0])

    points = np.array(
        [p.split(",") for p in viewer.locator("polyline").get_attribute("points").split()], float
    )
    drops = np.diff(points[:, 1])
    assert drops[0] > 20 and drops[1] == pytest.approx(drops[0], abs=0.2)  # tenfold is one height
    assert float(viewer.locator(".marker").get_attribute("x1")) == pytest.approx(points[0, 0], abs=0.1)

    click_button(viewer, "cut")
    assert not get_non_white_mask(plate)[:, 12:].any()
    click_button(viewer, "reset")
    assert get_non_white_mask(plate).sum() == 1
    play_steps(viewer, 3)
    assert get_non_white_mask(plate).sum() > 1


def test_experiment_comparison_applies_same_damage_to_all(open_page, site):
    for name, colour in COLOURS.items():
        card = {"figure": "square", "experiment": name, "thumbnail": create_solid_image_url("blue")}
        publish_model(
            create_model_file(
                f"square-{name}",
                create_flood_model(colour, card=card, target=create_solid_image_url("blue", (24, 24))),
            ),
            site,
        )
    duplicate_metadata = {
        "figure": "square",
        "experiment": "crecer",
        "thumbnail": create_solid_image_url("black"),
    }
    publish_model(
        create_model_file("another-picture", create_flood_model((0, 0, 0), card=duplicate_metadata)), site
    )
    widget = open_page("index.html#square-regenerar", web=site, **PAUSED).locator(".experiments")
    widget.scroll_into_view_if_needed()
    expect(widget.locator("canvas")).to_have_count(3)
    plates = widget.locator("canvas").all()
    for plate, colour in zip(plates, COLOURS.values(), strict=True):
        assert read_pixels(plate)[8, 12, :3] == pytest.approx(colour)
    assert read_displayed_errors(widget) == pytest.approx([0.5, 0.5, 0], abs=0.02)

    left = get_non_white_mask(plates[0]).sum()
    for wound in (
        lambda: drag_through_cells(plates[1], (18, 4)),
        lambda: click_button(widget, "wound"),
        lambda: click_button(widget, "cut"),
    ):
        wound()
        first, second, third = map(get_non_white_mask, plates)
        assert first.sum() < left and (first == second).all() and (first == third).all()
        left = first.sum()
    play_steps(widget, 3)
    assert get_non_white_mask(plates[2]).sum() > left
    click_button(widget, "reset")
    assert [get_non_white_mask(plate).sum() for plate in plates] == [1, 1, 1]


def test_drawing_editor_downloads_drawing(open_page, small_site):
    editor = open_page("index.html", web=small_site, **PAUSED).locator(".drawing")
    canvas = editor.locator("canvas")
    editor.page.locator(".experiments").scroll_into_view_if_needed()
    editor.page.locator(".panels, .experiments .notice:not(:empty)").wait_for()  # then nothing above it moves
    sample = read_pixels(canvas)
    click_button(editor, "clear")
    expect(editor.locator("[name=download]")).to_be_disabled()
    click_button(editor, "undo")
    assert sample.any() and (read_pixels(canvas) == sample).all()
    click_button(editor, "clear")

    editor.locator("[name=pen-size]").fill("1")
    editor.get_by_label("Ink", exact=True).click()
    drag_through_cells(canvas, (5, 5), (5, 15), (15, 15), (15, 5), (5, 5))
    editor.get_by_label("Any colour").fill("#102030")
    editor.get_by_label("Fill").check()
    drag_through_cells(canvas, (10, 10))
    editor.get_by_label("Rub out").check()
    drag_through_cells(canvas, (10, 10))
    editor.get_by_label("Draw", exact=True).check()
    editor.get_by_label("Mirror").check()
    drag_through_cells(canvas, (30, 2))

    editor.get_by_label("File name").fill("../mi gato; $(rm)")
    expect(editor.locator(".command")).to_have_text("scripts/run nca train regenerar --imagen mi-gato-rm.png")
    with editor.page.expect_download() as download:
        click_button(editor, "download")
    assert download.value.suggested_filename == "mi-gato-rm.png"
    expected = np.zeros((40, 40, 4), np.uint8)
    expected[5:16, 5:16] = 0x26, 0x23, 0x2E, 255
    expected[6:15, 6:15] = expected[30, [2, 37]] = 0x10, 0x20, 0x30, 255
    expected[10, 10] = 0
    with Image.open(download.value.path()) as image:
        assert np.argwhere(np.asarray(image) != expected)[:, :2].tolist() == []


def test_drawing_editor_keeps_each_tabs_drawing(open_page, small_site):
    page = open_page("index.html", web=small_site, **PAUSED)
    page.get_by_label("File name").fill("first")
    second_tab = open_second_tab(page)
    second_tab.get_by_label("File name").fill("second")
    example = read_pixels(second_tab.locator(".drawing canvas"))
    second_tab.close()
    click_button(page.locator(".drawing"), "clear")
    page.reload()
    expect(page.get_by_label("File name")).to_have_value("first")
    assert not read_pixels(page.locator(".drawing canvas")).any()
    page.get_by_role("button", name="second", exact=True).click()
    assert (read_pixels(page.locator(".drawing canvas")) == example).all()


def test_ink_swatch_is_visible_in_dark_mode(open_page, small_site):
    page = open_page("index.html", web=small_site, color_scheme="dark", **PAUSED)
    screenshot = Image.open(io.BytesIO(page.get_by_label("Ink", exact=True).screenshot()))
    levels = np.asarray(screenshot.convert("L"), int)
    assert (levels > levels[0, 0] + 60).sum() > 60


def encode_png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def test_drawing_editor_opens_images_and_keeps_them_across_reloads(open_page, small_site):
    page = open_page("index.html#gallery/regenerar", web=small_site, **PAUSED)
    editor, canvas = page.locator(".drawing"), page.locator(".drawing canvas")
    drop_file(editor, "wide.png", encode_png(np.full((100, 200, 3), 255, np.uint8)))
    expect(editor.locator(".opened")).to_have_text("wide.png: scaled its figure to 40×20 pixels.")
    assert read_pixels(canvas)[10:30].all() and read_pixels(canvas)[..., 3].sum() == 40 * 20
    drop_file(editor, "notes.png", b"words")
    expect(editor.locator(".control-error")).to_contain_text("notes.png did not open")

    kitty = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
    file = {"name": "kitty.png", "mimeType": "image/png", "buffer": encode_png(kitty)}
    editor.get_by_label("Open a picture").set_input_files(file)
    expect(editor.locator(".command")).to_contain_text("--imagen kitty.png")
    assert (255 * read_pixels(canvas)[..., :3] == kitty).all()
    drag_through_cells(canvas, (5, 5), (5, 30))
    drawn = read_pixels(canvas)
    assert (255 * drawn[..., :3] != kitty).any()

    navigate_away_and_back(page)
    assert (read_pixels(canvas) == drawn).all()
    expect(editor.locator(".command")).to_contain_text("--imagen kitty.png")
    publish_model(
        create_model_file(
            "kitty",
            create_flood_model((1, 0, 0), quality={"hold": 0.2, "wounds_healed": 1, "poor": "no figure"}),
        ),
        small_site,
    )
    page.reload()
    chosen = page.locator(".model-picker [aria-pressed=true]")
    expect(chosen).to_have_text("kitty yours")
    expect(chosen).to_be_in_viewport(ratio=1)
    assert (read_pixels(canvas) == drawn).all()

    summary = page.locator(".summary").inner_text()
    assert "This model is poor" in summary and "healed" not in summary
    expect(page.get_by_role("slider", name="Rotation", exact=True)).to_have_count(1)
