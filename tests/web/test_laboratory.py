"""index.html from file://: the main plate and its controls."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from labkit.site import publish_model
from tests.web.input_helpers import click_button, set_slider, speed_up_clock, swipe_touch
from tests.web.nca_helpers import (
    PAUSED,
    add_decoder,
    compute_target_error,
    create_cued_model,
    create_flood_model,
    create_model_file,
    create_random_model,
    create_rule_model,
    create_texture_model,
    drag_through_cells,
    get_cell_position,
    get_cell_positions,
    get_non_white_mask,
    load_lizard,
    open_page_recording_sizes,
    play_steps,
    read_pixels,
    read_step_count,
)

MAX_SPEED = "7"
MAX_MATCH_ERROR = 1e-3


def get_viewer(page):
    viewer = page.locator(".viewer:not([inert])")
    viewer.wait_for()
    return viewer, viewer.locator("canvas.plate")


@pytest.fixture
def open_flooded_viewer(open_page, site):
    """A paused plate, 40 cells wide and 30 high, that is red all over."""

    def open_flooded_viewer(**options):
        publish_model(create_model_file("flood", create_flood_model((1, 0, 0), 40, 30)), site)
        viewer, plate = get_viewer(open_page("index.html", web=site, **PAUSED, **options))
        assert get_non_white_mask(plate).all()
        return viewer, plate

    return open_flooded_viewer


def test_viewer_grows_damages_and_regenerates_lizard(open_page):
    model = load_lizard()
    viewer, plate = get_viewer(open_page("index.html", before=speed_up_clock))
    viewer.locator("[name=speed]").fill(MAX_SPEED)
    play_steps(viewer, 150)
    assert compute_target_error(plate, model) < MAX_MATCH_ERROR

    viewer.locator("[name=brush]").fill("12")
    drag_through_cells(
        plate, (16, 22), (20, 26)
    )  # the whole head, with no scrap left to grow a second lizard
    assert compute_target_error(plate, model) > 3 * MAX_MATCH_ERROR
    play_steps(viewer, 300)
    assert compute_target_error(plate, model) < MAX_MATCH_ERROR

    click_button(viewer, "reset")
    assert np.argwhere(get_non_white_mask(plate)).tolist() == [model["seed"]]


def test_first_view_is_under_one_megabyte(open_page):
    page, files = open_page_recording_sizes(open_page, "index.html")
    play_steps(get_viewer(page)[0], 10)
    models = [file.name for file in files if "modelos" in file.parts and file.stem != "catalogue"]
    assert models == ["regenerar.js"] and sum(files.values()) < 1_000_000


def test_eraser_clears_every_channel_along_stroke(open_flooded_viewer):
    viewer, plate = open_flooded_viewer()
    viewer.locator("[name=brush]").fill("2")
    drag_through_cells(plate, (10, 5), (10, 30))
    expected = np.ones((30, 40), bool)
    expected[9:12, 4:32] = False
    assert (get_non_white_mask(plate) == expected).all()
    assert (get_non_white_mask(viewer.get_by_label("Channel A").locator("canvas")) == expected).all()


@pytest.mark.parametrize("device", ["touch", "pen", "keys"])
def test_eraser_works_with_each_input_device(open_flooded_viewer, device):
    viewer, plate = open_flooded_viewer(has_touch=True)
    page = plate.page
    x, y = get_cell_position(plate, 7, 22)
    if device == "touch":
        page.touchscreen.tap(x, y)
    elif device == "pen":
        session = page.context.new_cdp_session(page)
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1, "pointerType": "pen"}
            session.send("Input.dispatchMouseEvent", event)
    else:
        for key in ("Shift+ArrowUp", "ArrowRight", "ArrowRight", "Space", "Tab"):
            plate.press(key)
    viewer.locator("[name=step]").focus()
    assert np.argwhere(~get_non_white_mask(plate)).mean(0).tolist() == [7, 22]


def test_viewer_on_phone_ignores_scrolling_and_updates_channels_off_screen(open_flooded_viewer):
    viewer, plate = open_flooded_viewer(has_touch=True, viewport={"width": 390, "height": 720})
    page = plate.page
    swipe_touch(page, get_cell_positions(plate, [(10, column) for column in range(5, 20, 2)]))
    assert not get_non_white_mask(plate)[10, 5:16].any()
    wounded = get_non_white_mask(plate)
    swipe_touch(page, get_cell_positions(plate, [(row, 30) for row in range(25, 10, -2)]))
    page.wait_for_function("scrollY > 0")
    assert (get_non_white_mask(plate) == wounded).all()

    page.locator(".inside").evaluate("card => card.scrollIntoView()")
    expect(plate).not_to_be_in_viewport()
    viewer.locator("[name=reset]").dispatch_event("click")
    channel_view = viewer.get_by_label("Channel A").locator("canvas")
    assert get_non_white_mask(channel_view).sum() == 1
    viewer.locator("[name=play]").dispatch_event("click")
    expect(viewer.locator(".steps")).to_have_text(re.compile(r"step ([2-9]\d|\d{3})"))
    assert get_non_white_mask(channel_view).sum() > 100

    page.set_viewport_size({"width": 844, "height": 360})
    heights = page.locator(".plate").evaluate_all("all => all.map(plate => plate.clientHeight)")
    assert 250 < max(heights) < 360


def test_viewer_cuts_plants_and_steps(open_flooded_viewer):
    viewer, plate = open_flooded_viewer()
    click_button(viewer, "cut")
    assert get_non_white_mask(plate)[:, :20].all() and not get_non_white_mask(plate)[:, 20:].any()
    click_button(viewer, "cut")
    assert get_non_white_mask(plate).sum() == 15 * 20

    viewer.get_by_label("Plant").check()
    drag_through_cells(plate, (4, 33), (4, 38))
    assert np.argwhere(get_non_white_mask(plate)[:15]).tolist() == [[4, 33]]

    before = read_step_count(viewer)
    viewer.locator("[name=fire-rate]").fill("100")
    click_button(viewer, "step")
    assert get_non_white_mask(plate)[:10].sum() == 9
    assert read_step_count(viewer) == before + 1


def test_viewer_applies_speed_and_fire_rate(open_flooded_viewer):
    viewer, plate = open_flooded_viewer()
    viewer.locator("[name=fire-rate]").fill("100")
    click_button(viewer, "reset")
    click_button(viewer, "step")
    click_button(viewer, "step")
    assert get_non_white_mask(plate).sum() == 5 * 5

    viewer.locator("[name=speed]").fill("1")
    click_button(viewer, "play")
    expect(viewer.locator(".rate")).to_have_text(re.compile(r"^[1-6] steps/s"))


def test_cue_picker_morphs_and_blends_at_trained_fire_rate(open_page, site):
    colours = {"red": (1, 0, 0), "lime": (0, 1, 0), "blue": (0, 0, 1)}
    publish_model(
        create_model_file("loop", create_cued_model(colours, beat=12, frameMs=400, fireRate=1)), site
    )
    publish_model(create_model_file("family", create_cued_model(colours, fireRate=1)), site)
    viewer, plate = get_viewer(open_page("index.html", web=site, **PAUSED))
    expect(viewer.locator("[name=fire-rate]")).to_have_attribute("aria-valuetext", "100%, as trained")
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([1, 0, 0])

    viewer.get_by_role("button", name="blue").click()
    click_button(viewer, "step")
    assert (
        np.abs(read_pixels(plate)[..., :3] - [0.5, 0, 0.5]).max() < 0.01
    )  # every cell fired, and none was reset
    set_slider(viewer, "blend", 25)
    expect(viewer.locator(".cues output")).to_have_text("75% red, 25% blue")
    play_steps(viewer, 10)
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([0.75, 0, 0.25], abs=0.01)

    viewer.page.locator(".model-picker [title=loop]").click()
    expect(viewer.locator(".cues")).to_be_hidden()
    expect(viewer.locator("[name=speed]")).to_have_attribute("aria-valuetext", "as the original")
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([0, 1, 0], abs=0.01)  # as its eighth beat ends
    for _ in range(12):
        viewer.locator("[name=step]").dispatch_event("click")
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([0, 0, 1], abs=0.01)
    click_button(viewer, "play")
    seen = {tuple(read_pixels(plate)[8, 12, :3].round(2)) for _ in range(8)}
    assert seen <= set(colours.values())  # whole frames, and nothing between two
    set_slider(viewer, "speed", 5)
    expect(viewer.locator("[name=speed]")).to_have_attribute(
        "aria-valuetext", "60 steps/s"
    )  # twice 12 in 0.4 s


def test_detail_is_drawn_unless_cells_channel_or_rotation_is_selected(open_page, site):
    model = add_decoder(create_flood_model((1, 0, 0)))
    publish_model(create_model_file("corrupt", {**model, "detail": {**model["detail"], "scale": 3}}), site)
    publish_model(create_model_file("fine", model), site)
    viewer, plate = get_viewer(open_page("index.html", web=site, **PAUSED))
    expect(plate).to_have_attribute("width", "48")
    fine = read_pixels(plate)
    assert fine[16, 24].tolist() == [0, 1, 0, 1] and fine[17, 25].tolist() == [1, 1, 1, 1]

    cells, channel_view = viewer.get_by_label("Show the cells"), viewer.get_by_label("Channel R")
    for do, undo in [
        (cells.check, cells.uncheck),
        (channel_view.click, channel_view.click),
        (lambda: set_slider(viewer, "angle", 90), lambda: set_slider(viewer, "angle", 0)),
    ]:
        do()
        assert read_pixels(plate).shape == (24, 24, 4)
        undo()
        assert (read_pixels(plate) == fine).all()

    plate.hover()
    assert (read_pixels(plate) != fine).any()  # the cursor
    cells.hover()
    assert (read_pixels(plate) == fine).all()
    drag_through_cells(plate, (12, 24))
    viewer.locator("[name=step]").focus()
    assert np.argwhere(read_pixels(plate)[..., 3] == 0).mean(0) == pytest.approx([12.5, 24.5], abs=0.5)

    viewer.page.locator(".model-picker [title=corrupt]").click()
    expect(viewer.page.locator("main > .notice")).to_contain_text("Only the cells are shown")
    assert read_pixels(plate)[8, 12].tolist() == [1, 0, 0, 1]


def test_rotation_turns_lizard(open_page):
    viewer, plate = get_viewer(open_page("index.html", before=speed_up_clock, **PAUSED))
    row, column = load_lizard()["seed"]

    def get_mask_around_seed():
        return get_non_white_mask(plate)[row - 28 : row + 29, column - 28 : column + 29]

    upright = get_mask_around_seed()
    viewer.locator("[name=angle]").fill("90")
    viewer.locator("[name=speed]").fill(MAX_SPEED)
    click_button(viewer, "reset")
    expect(viewer.locator(".steps")).to_have_text("step 0")
    play_steps(viewer, 150)
    assert (get_mask_around_seed() != np.rot90(upright)).sum() < 0.2 * upright.sum()


def test_channel_viewer_and_inspector_show_state_values(open_page, site):
    publish_model(create_model_file("flood", create_flood_model((1.5, -0.5, 0))), site)
    viewer, plate = get_viewer(open_page("index.html", web=site, **PAUSED))
    amber, teal = np.array([224, 138, 0]) / 255, np.array([11, 138, 143]) / 255
    for name, colour in {"R": amber, "G": (1 + teal) / 2, "B": 1}.items():
        actual = read_pixels(viewer.get_by_label(f"Channel {name}").locator("canvas"))[8, 12, :3]
        assert actual == pytest.approx(colour, abs=0.01)

    viewer.get_by_label("Channel R").click()
    assert read_pixels(plate)[8, 12, :3] == pytest.approx(amber, abs=0.01)
    viewer.get_by_label("Channel R").click()
    assert read_pixels(plate)[8, 12, :3] == pytest.approx([1, 0, 0], abs=0.01)

    click_button(viewer, "cut")
    viewer.get_by_label("Look").check()
    drag_through_cells(plate, (8, 12))
    expect(viewer.locator(".cell-status")).to_have_text("row 8, column 12: alive")
    # Just past the cut: nothing here, 1.5 to the left, and it wants to go half way back to 1.5.
    red = viewer.locator(".numbers tr").nth(1).locator("td")
    expect(red).to_have_text(["0.00", "−0.75", "0.00", "0.75"])
    plate.page.mouse.move(*get_cell_position(plate, 3, 20))
    expect(viewer.locator(".cell-status")).to_contain_text("row 3, column 20: empty")


def test_viewer_runs_any_model_shape(open_page, site):
    publish_model(
        create_model_file("odd", create_random_model(240, 100, channels=21, hidden=37, scale=0.01)), site
    )
    viewer, plate = get_viewer(open_page("index.html", web=site))
    play_steps(viewer, 3)
    assert read_pixels(plate).shape == (100, 240, 4)
    expect(viewer.locator(".channels canvas")).to_have_count(21)
    expect(viewer.locator(".numbers td:not(:empty)")).to_have_count(4 * 21)


def test_viewer_follows_model_rule(open_page, small_site):
    matrix = [[0, 0, 0], [0, 0, 2], [0, 0, 0]]
    publish_model(
        create_model_file("matrix", create_rule_model([matrix], "circular", alive_mask=False)), small_site
    )
    filters = ["identity", "sobel_x", "sobel_y", "laplacian"]
    publish_model(create_model_file("laplacian", create_rule_model(filters)), small_site)
    viewer, plate = get_viewer(open_page("index.html#laplacian", web=small_site, **PAUSED))
    headings, first_row = (
        viewer.locator(".numbers table").first.locator("[scope=col]"),
        viewer.locator(".numbers tr"),
    )
    click_button(viewer, "reset")
    expect(viewer.locator(".channels canvas")).to_have_count(12)
    expect(headings).to_have_text(["own", "∂x", "∂y", "∇²", "add"])
    expect(first_row.nth(4).locator("td").nth(3)).to_have_text("−1.50")  # The Laplacian of the seed's alpha.
    expect(viewer.locator(".about")).to_contain_text("488 weights")
    set_slider(viewer, "angle", 90)

    viewer.page.locator(".model-picker [title=matrix]").click()
    expect(viewer.locator("[name=angle]")).to_be_disabled()
    expect(headings).to_have_text(["f1", "add"])
    click_button(viewer, "reset")
    viewer.get_by_label("Plant").check()
    drag_through_cells(plate, (3, 0))
    viewer.page.mouse.move(*get_cell_position(plate, 3, 23))
    expect(viewer.locator(".cell-status")).to_have_text("row 3, column 23")
    expect(first_row.nth(4).locator("td").first).to_have_text("2.00")  # The filter wraps to column 0.


def test_viewer_shows_and_erases_texture(open_page, small_site):
    publish_model(create_model_file("green", create_texture_model((0, 1, 0))), small_site)
    viewer, plate = get_viewer(open_page("index.html", web=small_site, **PAUSED))
    assert np.abs(read_pixels(plate) - [0, 1, 0, 1]).max() < 0.01
    expect(viewer.get_by_label("Plant")).to_be_disabled()
    expect(viewer.locator(".channels span")).to_have_text(["R", "G", "B", "3"])

    set_slider(viewer, "brush", 2)
    drag_through_cells(plate, (10, 0))
    viewer.locator("[name=step]").focus()
    expected = [[row, column] for row in (9, 10, 11) for column in (0, 1, 23)]
    assert np.argwhere(read_pixels(plate)[..., 1] < 0.6).tolist() == expected
    assert (
        np.argwhere(~get_non_white_mask(viewer.get_by_label("Channel G").locator("canvas"))).tolist()
        == expected
    )
    play_steps(viewer, 40)
    assert np.abs(read_pixels(plate) - [0, 1, 0, 1]).max() < 0.05


def test_widgets_request_no_frames_when_hidden_or_paused(open_page):
    page = open_page("index.html", viewport={"width": 1440, "height": 500})
    viewer, _ = get_viewer(page)

    def count_frame_requests():
        return page.evaluate("""async () => {
            const request = requestAnimationFrame;
            for (let i = 0; i < 4; i++) await new Promise(request);
            let count = 0;
            window.requestAnimationFrame = (callback) => (count++, request(callback));
            for (let i = 0; i < 6; i++) await new Promise(request);
            window.requestAnimationFrame = request;
            return count;
        }""")

    assert count_frame_requests() > 0
    page.locator(".site-footer").scroll_into_view_if_needed()
    assert count_frame_requests() == 0
    page.evaluate("scrollTo(0, 0)")
    assert count_frame_requests() > 0
    click_button(viewer, "play")
    assert count_frame_requests() == 0
