"""racer.html: choosing a driver, watching it, and racing it."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from labkit.io.model_file import encode_floats
from racer.driver import CAR_LIMITS
from racer.tracks.named import load_track
from racer.tracks.track import Track
from tests.web.input_helpers import (
    check_radio,
    click_button,
    drop_file,
    navigate_away_and_back,
    set_slider,
    speed_up_clock,
)
from tests.web.module_helpers import expose_modules
from tests.web.nca_helpers import read_pixels
from tests.web.racer_helpers import (
    AMBER,
    LANDSCAPE_PHONE,
    LONG_TIMEOUT,
    PHONE,
    RAY,
    TURQUOISE,
    create_ring_track,
    drive_into_wall,
    expose_simulation,
    find_pixels,
    format_lap_time,
    load_champion,
    open_section,
    play_until_text_changes,
    publish_driver,
    wait_until_idle,
)

INVALID_CAR = {key: low for key, (low, _) in CAR_LIMITS.items()} | {"lock": 1e300}  # its heading would be NaN


def test_replay_lap_time_matches_python(open_page, site):
    publish_driver(site)
    replay = open_section(open_page("racer.html", web=site, before=speed_up_clock, **PHONE), ".replay")
    last_lap, clock = replay.locator(".last-lap"), replay.locator(".clock")

    def first_lap():
        expect(clock).to_have_text("0.00")
        return play_until_text_changes(replay, ".last-lap")

    check_radio(replay, "replay-pace", 4)
    assert first_lap() == format_lap_time(load_champion(), create_ring_track())
    click_button(replay, "restart")
    expect(last_lap).to_have_text("–")
    replay.locator("[name=reverse]").check()
    replay.locator("[name=track]").select_option(index=1)
    assert first_lap() == format_lap_time(load_champion(), load_track("oval").reversed())


def test_replay_camera_modes_and_rays(open_page):
    older_safari = "delete CanvasRenderingContext2D.prototype.reset"
    page = open_page("racer.html", before=lambda page: page.add_init_script(older_safari), **PHONE)
    replay = open_section(page, ".replay")
    canvas = replay.locator(".viewport canvas")

    def car_shape():
        car = find_pixels(canvas, AMBER)
        return np.ptp(car[car[:, 0] > 90], axis=0)  # below the small map

    assert len(find_pixels(canvas, RAY)) > 20
    replay.locator("[name=rays]").uncheck()
    assert len(find_pixels(canvas, RAY)) == 0
    tall, wide = car_shape()
    assert wide > 2 * tall  # the start faces east
    check_radio(replay, "view", "chase")
    tall, wide = car_shape()
    assert tall > 2 * wide
    check_radio(replay, "view", "whole")
    assert find_pixels(canvas, AMBER)[:, 0].min() > 90  # which now has no map of its own


def test_checkpoint_slider_selects_network(open_page, site):
    genome = np.zeros(82)
    genome[-3] = 5  # the throttle's bias: flat out, straight ahead
    publish_driver(site, checkpoints=[{"generation": 7, "genome": encode_floats(genome)}])
    replay = open_section(open_page("racer.html", web=site, before=speed_up_clock, **PHONE), ".replay")
    expect(replay.locator(".slider output")).to_contain_text("the champion")
    before = read_pixels(replay.locator(".graph"))
    set_slider(replay, "generation", 0)
    expect(replay.locator(".slider output")).to_have_text("the best of generation 7")
    assert (read_pixels(replay.locator(".graph")) != before).any()
    assert re.fullmatch(r"It crashed \d+% of the way round.", play_until_text_changes(replay, ".banner"))
    assert play_until_text_changes(replay, ".banner") == ""  # and it tries again


def test_manual_race_by_keyboard(open_page, site):
    publish_driver(site, track=create_ring_track(20, 16))
    page = open_page("racer.html", web=site, before=speed_up_clock, **PHONE)
    replay = open_section(page, ".replay")
    banner = replay.locator(".banner")
    replay.locator("[name=drive]").press("Enter")
    expect(banner).to_contain_text("Hold ↑ to go")
    expect(replay.locator("[name=replay-pace]").first).to_be_disabled()
    drive_into_wall(banner)
    assert len(find_pixels(replay.locator(".viewport canvas"), TURQUOISE))
    expect(banner).to_contain_text("The network wins", **LONG_TIMEOUT)
    gap = float(re.search(r"by ([\d.]+) s", banner.inner_text())[1])
    yours = float(replay.locator(".last-lap").inner_text())
    assert yours - gap == pytest.approx(
        float(format_lap_time(load_champion(), create_ring_track(20, 16))), abs=0.016
    )

    result = banner.inner_text()
    page.keyboard.up("ArrowUp")
    page.keyboard.press("ArrowUp")  # still tapping, just after the line
    read_pixels(replay.locator(".graph"))  # which waits for a frame
    assert banner.inner_text() == result
    page.keyboard.press("Enter")
    expect(banner).to_contain_text("Hold ↑ to go")
    expect(replay.locator(".last-lap")).to_have_text(f"{yours:.2f}")

    check_radio(replay, "view", "whole")
    replay.locator("[name=reverse]").check()
    click_button(replay, "play")
    expect(replay.locator(".viewport")).to_be_focused()
    replay.locator("[name=play]").press("Enter")  # by keyboard, the focus stays where it was put
    expect(banner).to_contain_text("tab to it")
    click_button(replay, "drive")
    expect(replay.locator(".pedals")).to_be_hidden()


@pytest.mark.parametrize("device", ["keys", "touch"])
def test_driving_input_maps_keys_and_touch_buttons(open_page, device):
    page = open_page("racer.html", has_touch=True, **PHONE)
    expose_simulation(page)
    expose_modules(page, input="racer/draw/input.js")
    replay = open_section(page, ".replay")
    replay.locator(".viewport").evaluate("""(viewport) => {
        viewport.querySelector(".pedals").remove();
        const drivingInput = new input.DrivingInput(viewport, viewport);
        drivingInput.enabled = true;
        viewport.focus();
        setInterval(() => (window.last = drivingInput.readControls(Racer.DEFAULT_CAR, 10)), 10);
    }""")
    touch = page.context.new_cdp_session(page)
    keys = {"throttle": "ArrowUp", "left": "a", "right": "ArrowRight", "brake": "s", "handbrake": "Space"}

    def hold(names, until):
        if device == "keys":
            for name in names:
                page.keyboard.down(keys[name])
        else:
            boxes = [replay.locator(f".pedals [name={name}]").bounding_box() for name in names]
            points = [{"x": box["x"] + 25, "y": box["y"] + 25, "id": i} for i, box in enumerate(boxes)]
            touch.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": points})
        page.wait_for_function(f"window.last && {until}")
        if device == "keys":
            for name in names:
                page.keyboard.up(keys[name])
        else:
            touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    hold(["throttle", "left"], "last.throttle === 1 && last.steering < -0.1")
    hold(["brake", "right"], "last.throttle === 0 && last.brake === 1 && last.steering > 0.1")
    hold(["handbrake"], "last.handbrake && last.brake === 0")


def test_model_router_follows_url_and_menu(open_page, site):
    name = "Niño's & #1"
    publish_driver(site, name)
    page = open_page("racer.html#braker", web=site, **PHONE)
    menu, about = page.locator("[name=driver]"), page.locator(".about")
    expect(about).to_contain_text("tyres that hold")
    menu.select_option(label=f"{name} (yours)")
    expect(about).to_have_text("8→6→4, 82 genes")
    page.reload()
    expect(page.locator("#replay-track option:checked")).to_contain_text("ring")
    page.go_back()
    expect(about).to_contain_text("tyres that hold")
    page.evaluate("location.hash = '<i>nobody'")
    expect(page.locator("main > .notice")).to_have_text("There is no driver called “<i>nobody” on this site.")
    expect(about).to_contain_text("tyres that hold")  # the one that was open stays


def test_model_router_finds_driver_published_after_load(open_page, site, site_url):
    page = open_page(f"{site_url}/racer.html", cache=True, **PHONE)
    menu = page.locator("[name=driver]")
    expect(menu.locator(":checked")).to_contain_text("Gallery")
    mine = publish_driver(site, "driver")
    page.goto(f"{site_url}/racer.html#driver")
    expect(menu.locator(":checked")).to_have_text("driver (yours)")
    expect(page.locator("#replay-track :checked")).to_contain_text("ring")

    friends = publish_driver(site, "driver", track=create_ring_track(name="friend's"))
    friends.rename(friends.with_name("pablo.js"))
    assert publish_driver(site, "driver") == mine
    for name, track in {"pablo": "friend's", "driver": "ring"}.items():
        page.goto(f"{site_url}/racer.html#{name}")
        expect(menu.locator(":checked")).to_have_text(f"{name} (yours)")
        expect(page.locator("#replay-track :checked")).to_contain_text(track)
    assert menu.locator("option").all_inner_texts().count("driver (yours)") == 1


def test_open_driver_parses_file_without_executing_it(open_page, site, tmp_path):
    page = open_page("racer.html", before=speed_up_clock, **PHONE)
    replay, notice = open_section(page, ".replay"), page.locator(".replay .control-error")
    chosen = replay.locator("[name=driver] :checked")
    model = publish_driver(site)
    page.get_by_label("Open a driver").set_input_files(model)
    expect(chosen).to_have_text("mine")

    slower = replace(load_champion(), car=load_champion().car._replace(top_speed=20.0))
    drop_file(page.locator(".evolution"), "Ana.JSON", ("\ufeff" + slower.json()).encode())
    expect(chosen).to_have_text("Ana")
    assert play_until_text_changes(replay, ".last-lap") == format_lap_time(slower, create_ring_track())
    page.reload()
    expect(chosen).to_have_text("Ana")
    expect(page.locator("#replay-track :checked")).to_contain_text("meadow")

    for name, content, message in [
        ("code.js", model.read_bytes() + b"window.ran = true;", "corrupt"),
        ("short.json", slower.json().replace('"genome": [', '"genome": [1,').encode(), "corrupt"),
        ("Spa.csv", b"x,y", "racer evolve --track"),
    ]:
        drop_file(replay, name, content)
        expect(notice).to_contain_text(re.compile(f"{name} did not open.*{message}"))
        expect(notice).to_be_in_viewport()
    expect(chosen).to_have_text("Ana")
    assert page.evaluate("window.ran") is None


@pytest.mark.parametrize("url", ["racer.html", "racer-chapters.html"])
def test_pages_fit_landscape_phone_and_reset_controls_after_back(open_page, url):
    page = open_page(url, **LANDSCAPE_PHONE)
    expect(page.locator("[inert]")).to_have_count(0)
    heights = page.locator(".viewport").evaluate_all("all => all.map((each) => each.offsetHeight)")
    assert 300 < max(heights) <= 360
    assert page.evaluate("document.documentElement.scrollWidth") == 844

    slider = page.locator(".slider:has([name=mutation])").first
    set_slider(slider, "mutation", 77)
    navigate_away_and_back(page)
    expect(slider.locator("output")).to_contain_text("%")
    assert slider.locator("output").inner_text() == f"{slider.locator('input').input_value()}% of genes"


def test_model_router_reports_invalid_model_and_falls_back(open_page, site):
    faults = {
        "gone": ({}, "is missing"),
        "cut": ({}, "truncated"),
        "genes": ({"genome": "AAAA"}, "corrupt"),
        "bare": ({"tracks": []}, "no tracks"),
        "later": ({"format": 3}, "later release"),
        "wild": ({"car": INVALID_CAR}, "corrupt"),
        "vast": ({"track": Track("vast", 1e6 * create_ring_track().posts)}, "corrupt"),
    }
    files = {name: publish_driver(site, name, **changes) for name, (changes, _) in faults.items()}
    files["gone"].unlink()
    files["cut"].write_bytes(files["cut"].read_bytes()[:900])
    page = open_page("racer.html#vast", web=site, allow=["ERR_FILE_NOT_FOUND", "SyntaxError"], **PHONE)
    for name, (_, message) in reversed(faults.items()):
        page.evaluate("(name) => (location.hash = name)", name)
        expect(page.locator("main > .notice")).to_contain_text(re.compile(f"{name}.js.*{message}"))
        expect(page.locator("#replay-track option:checked")).to_contain_text("meadow")


@pytest.mark.parametrize("url", ["racer.html", "racer-chapters.html"])
def test_pages_report_missing_gallery(open_page, site, url):
    (site / "modelos" / "gallery" / "catalogue.js").unlink()
    page = open_page(url, web=site, allow=["ERR_FILE_NOT_FOUND"], **PHONE)
    expect(page.locator("main > .notice")).to_contain_text("The gallery is missing")


def test_pages_log_no_error_without_user_catalogue(open_page, site):
    (site / "modelos" / "catalogue.js").unlink()
    page = open_page("racer.html", web=site, **PHONE)
    expect(page.locator("[name=driver] :checked")).to_contain_text("Gallery")


def test_laboratory_loads_one_model_and_idles_with_reduced_motion(open_page, shipped_site):
    files = []

    def record_requests(page):
        speed_up_clock(page)
        page.on("request", lambda request: files.append(request.url))

    page = open_page("racer.html#driver", before=record_requests, **PHONE)
    expect(page.locator(".replay")).not_to_have_attribute("inert", "")
    assert page.evaluate("scrollY") == 0  # the default name is no element's id
    paths = [
        url.removeprefix(f"{shipped_site.as_uri()}/").split("?")[0] for url in files if "blob:" not in url
    ]
    assert [path for path in paths if path.startswith("modelos") and "catalogue" not in path] == [
        "modelos/gallery/driver.js"
    ]
    assert sum((shipped_site / path).stat().st_size for path in paths) < 1_000_000
    assert wait_until_idle(page)
    expect(page.locator(".clock")).to_have_text("0.00")


def test_scene_draws_bridges_and_skid_marks(open_page):
    page = open_page("racer.html", **PHONE)
    canvas = open_section(page, ".replay").locator(".viewport canvas")
    read_pixels(canvas)  # the replay has now drawn its one frame, and leaves the canvas to us
    expose_simulation(page)
    expose_modules(page, scenes="racer/draw/scene.js", roads="racer/draw/road.js")
    levels = canvas.evaluate("""(canvas) => {
        const { tracks } = galleryModel;
        const track = tracks.find(({ name }) => name === "eight");
        const scene = new scenes.Scene(canvas, { left: -30, right: 30, bottom: -30, top: 30 });
        const { sections } = new roads.Road(track);
        const crossing = { x: 0, y: 0 };
        const near = ({ middle }) => Math.hypot(middle.x - crossing.x, middle.y - crossing.y) < 8;
        window.show = (car, focus) => {
            const cars = [{ ...crossing, headingX: 1, headingY: 0, style: "rival", ...car }];
            scene.draw({ track, car: Racer.DEFAULT_CAR, cars, focus });
        };
        return [sections.findLast(near).segment, sections.find(near).segment]; // upper first
    }""")

    def seen(car, focus=None):
        page.evaluate("([car, focus]) => show(car, focus ?? undefined)", [car, focus])
        return len(find_pixels(canvas, TURQUOISE))

    on_top, below = (seen({"segment": segment}) for segment in levels)
    assert on_top > 50
    assert below < on_top / 4

    def darkness(slip):
        for x in (-20, -15, -10):
            seen({"x": x, "y": 20, "slip": slip, "speed": 20}, focus=0)
        return -read_pixels(canvas).sum()

    gripping = darkness(0)
    assert darkness(0.3) > gripping + 50
