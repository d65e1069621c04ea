"""racer.html: evolving in the page and drawing tracks, and what Python makes of the downloads."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from racer.cli import app
from racer.evolution.mirror import is_symmetric
from racer.export import load_driver, load_model
from racer.tracks.named import load_track
from tests.web.input_helpers import (
    check_radio,
    click_button,
    drag_mouse,
    drop_file,
    navigate_away_and_back,
    set_slider,
    speed_up_clock,
)
from tests.web.module_helpers import expose_modules
from tests.web.racer_helpers import (
    AMBER,
    LONG_TIMEOUT,
    PHONE,
    RED,
    click_download,
    create_ring_track,
    expose_simulation,
    find_pixels,
    format_lap_time,
    load_champion,
    open_section,
    play_until_text_changes,
    publish_driver,
    scroll_by_touch,
    swipe_touch,
    wait_until_idle,
)

RECORD_WORKER_REQUESTS = """() => {
    const { postMessage } = Worker.prototype;
    window.requests = [];
    Worker.prototype.postMessage = function (request) {
        if (request.genomes.length > 2) requests.push(request);
        postMessage.call(this, request);
    };
}"""


def set_core_count(page, core_count):
    page.add_init_script(
        f"Object.defineProperty(navigator, 'hardwareConcurrency', {{ value: {core_count} }})"
    )


def test_evolution_champion_loads_in_python(open_page, site, tmp_path):
    publish_driver(site)
    page = open_page("racer.html", web=site, before=speed_up_clock, **PHONE)
    evolution = open_section(page, ".evolution")
    check_radio(evolution, "pace", "Infinity")
    evolution.locator("[name=varied]").uncheck()
    evolution.locator(".generation").evaluate("""(gauge) => {
        const leave = () => gauge.textContent === "10" && scrollTo(0, 0);
        new MutationObserver(leave).observe(gauge, { childList: true });
    }""")
    click_button(evolution, "play")
    expect(evolution.locator(".generation")).to_have_text(re.compile(r"\d\d"), **LONG_TIMEOUT)
    finished = int(evolution.locator(".finished").inner_text())
    assert finished > 0 and evolution.locator(".alive").inner_text().strip() == f"{finished}/100"
    assert len(evolution.locator("polyline").first.get_attribute("points").split()) >= 10

    assert wait_until_idle(page)  # off screen, though it is still playing
    evolution.locator("[name=play]").dispatch_event("click")
    evolved = load_driver(click_download(evolution, tmp_path, then="replay"))
    replay = page.locator(".replay")
    expect(replay.locator("[name=driver] :checked")).to_have_text("champion")
    assert play_until_text_changes(replay, ".last-lap") == format_lap_time(evolved, create_ring_track())
    assert is_symmetric(evolved.genome, evolved.topology)


def test_evolution_resumes_after_back_and_in_new_tab(open_page, site, tmp_path):
    publish_driver(site)
    page = open_page("racer.html", web=site, **PHONE)
    evolution = open_section(page, ".evolution")
    set_slider(evolution, "population", 20)
    evolution.locator("[name=varied]").uncheck()
    evolution.locator("[name=track]").select_option(index=1)
    for number in "12":
        click_button(evolution, "skip")
        expect(evolution.locator(".generation")).to_have_text(number)
    curve = evolution.locator("polyline").first.get_attribute("points")

    navigate_away_and_back(page)
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (other, page):
        evolution = open_section(tab, ".evolution")
        expect(evolution.locator(".generation")).to_have_text("2")
        expect(evolution.locator("polyline").first).to_have_attribute("points", curve)
        expect(evolution.locator("[name=population]")).to_have_value("20")
        expect(evolution.locator("[name=varied]")).not_to_be_checked()
        expect(evolution.locator("[name=track] :checked")).to_contain_text("oval")
    click_button(evolution, "skip")
    expect(evolution.locator(".generation")).to_have_text("3")
    expect(evolution.locator(".alive")).to_have_text("20/20")
    assert load_driver(click_download(evolution, tmp_path)).genome.any()
    click_button(evolution, "restart")
    page.reload()
    expect(open_section(page, ".evolution").locator(".alive")).to_have_text("20/20")
    expect(evolution.locator(".generation")).to_have_text("0")


def test_evolution_controls(open_page, site):
    publish_driver(site)
    page = open_page(
        "racer.html", web=site, before=lambda page: (speed_up_clock(page), set_core_count(page, 2)), **PHONE
    )
    page.evaluate(RECORD_WORKER_REQUESTS)
    evolution = open_section(page, ".evolution")
    generation, alive = evolution.locator(".generation"), evolution.locator(".alive")
    mutated_fraction = """() => {
        const genes = ({ genomes }) => genomes.flatMap((genome) => [...genome]);
        const [parents, children] = requests.slice(-2).map(genes);
        const old = new Set(parents);
        return children.filter((gene) => !old.has(gene)).length / children.length;
    }"""
    expect(alive).to_have_text("100/100")

    set_slider(evolution, "population", 30)
    set_slider(evolution, "mutation", 0)
    click_button(evolution, "skip")
    expect(alive).to_have_text("30/30")
    assert page.evaluate(mutated_fraction) == 0
    set_slider(evolution, "mutation", 50)
    click_button(evolution, "skip")
    expect(generation).to_have_text("2")
    assert 0.35 < page.evaluate(mutated_fraction) < 0.55

    canvas = evolution.locator(".viewport canvas")
    map_position = find_pixels(canvas, AMBER).mean(0)
    check_radio(evolution, "evolution-view", "follow")
    assert np.abs(find_pixels(canvas, AMBER).mean(0) - map_position).max() > 20

    assert page.evaluate("requests.at(-1).heats.length") > 1
    evolution.locator("[name=varied]").uncheck()
    evolution.locator("[name=track]").select_option(index=1)
    evolution.locator("[name=reverse]").check()
    page.wait_for_function("String(requests.at(-1).heats.map((heat) => heat.track.name)) === 'oval reversed'")

    click_button(evolution, "restart")
    expect(generation).to_have_text("0")
    check_radio(evolution, "pace", 1)
    assert int(play_until_text_changes(evolution, ".alive").split("/")[0]) < 30
    check_radio(evolution, "pace", 10)
    click_button(evolution, "play")
    expect(generation).not_to_have_text("0", **LONG_TIMEOUT)


def test_worker_pool_matches_single_worker(open_page):
    page = open_page("racer.html", before=lambda page: set_core_count(page, 4), **PHONE)
    expose_simulation(page)
    expose_modules(page, pool="racer/evolution/worker-pool.js", worker="racer/evolution/fitness-worker.js")
    shared, alone = page.evaluate("""async () => {
        const { driver, tracks } = galleryModel;
        const genomes = Racer.randomPopulation(Racer.createRng(1), 70, driver.genome.length);
        const request = { ...driver, genomes, heats: tracks.slice(0, 2).map((track) => ({ track })) };
        const expected = worker.evaluateRequest({ ...request, trailCount: 60 });
        return [await pool.evaluateInWorkers(request), expected];
    }""")
    assert shared == alone and len(shared["trails"]) == 60
    assert len(page.workers) == 3


def to_viewport_positions(canvas, points):
    """Where points of the paper, which is 480 m wide, are in the window."""
    box = canvas.bounding_box()
    scale = box["width"] / 480
    centre_x, centre_y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return [(centre_x + x * scale, centre_y - y * scale) for x, y in points]


def draw_stroke(canvas, points):
    canvas.scroll_into_view_if_needed()
    drag_mouse(canvas.page, to_viewport_positions(canvas, points))


def download_points(designer, directory):
    designer.page.evaluate("new Promise(requestAnimationFrame)")
    return np.array(json.loads(click_download(designer, directory).read_text(encoding="utf-8"))["points"])


def test_designer_track_matches_python(open_page, tmp_path):
    page = open_page("racer.html", before=speed_up_clock, **PHONE)
    designer = open_section(page, ".designer")
    canvas, test_result = designer.locator("canvas"), designer.locator(".test-result")
    expect(test_result).to_contain_text("The champion laps")
    first = test_result.text_content()
    angles = np.linspace(0.8, 0.8 + 2.05 * np.pi, 22)  # a figure eight, whose end overshoots its start
    draw_stroke(canvas, zip(200 * np.sin(angles), 140 * np.sin(2 * angles), strict=True))
    set_slider(designer, "width", 16)
    expect(test_result).not_to_have_text(first)

    track = load_track(click_download(designer, tmp_path))
    assert np.allclose(track.gates.width, 16, atol=0.01)
    expect(test_result).to_have_text(
        f"The champion laps these {track.length:,.0f} m in {format_lap_time(load_champion(), track)} s."
    )
    parked = find_pixels(canvas, AMBER)
    click_button(designer, "play")
    assert not np.array_equal(find_pixels(canvas, AMBER), parked)
    click_button(designer, "play")
    click_button(designer, "use")
    for menu in ("#replay-track", "#evolution-track"):
        expect(page.locator(f"{menu} :checked")).to_contain_text(track.name)
    click_button(designer, "restart")
    designer.locator("canvas").scroll_into_view_if_needed()
    expect(test_result).to_have_text(first)


def test_user_tracks_are_named_stored_and_imported(open_page, tmp_path):
    page = open_page("racer.html", **PHONE)
    designer = open_section(page, ".designer")
    width, name = designer.locator("[name=width]"), designer.get_by_label("Name")
    own = designer.locator(".own-tracks button:first-child")
    files = []
    for metres, typed in [(10, ""), (11, ""), (13, "mi ñandú; $(x)"), (14, "mi ñandú; $(x)")]:
        set_slider(designer, "width", metres)
        name.fill(typed)
        files.append(click_download(designer, tmp_path, then="use"))
    names = [file.stem for file in files]
    assert len(set(names)) == 4 and names[2:] == ["mi-ñandú-x", "mi-ñandú-x-2"]
    expect(designer.locator(".command")).to_contain_text(f" --track {files[3].name}")
    click_button(designer, "undo")
    expect(width).to_have_value("13")
    expect(designer.locator(".slider output")).to_have_text("13 m")
    designer.locator(".viewport").press("Shift+ArrowUp")
    drawn = download_points(designer, tmp_path / "again")

    navigate_away_and_back(page)
    designer = open_section(page, ".designer")
    expect(own).to_have_text(names[::-1])
    expect(page.locator("#evolution-track option")).to_contain_text(names[::-1])
    assert np.array_equal(download_points(designer, tmp_path / "again"), drawn)

    designer.get_by_label(f"Forget {names[0]}").click()
    page.reload()
    expect(own).to_have_count(3)
    open_section(page, ".designer").get_by_label("Open a track").set_input_files(files[0])
    expect(page.locator("#replay-track :checked")).to_contain_text(names[0])
    expect(width).to_have_value("10")
    drop_file(designer, "Big.json", json.dumps({"points": [[0, 0], [900, 0], [900, 900], [0, 900]]}).encode())
    expect(page.locator("#replay-track :checked")).to_contain_text("Big · 3.")
    drop_file(designer, "bad.json", b'{"points": [[0, "1"]]}')
    expect(designer.locator(".control-error")).to_contain_text("points are corrupt")


def test_designer_touch_scrolls_until_drawing_is_enabled(open_page, tmp_path):
    page = open_page("racer.html", has_touch=True, is_mobile=True, **PHONE)
    designer = open_section(page, ".designer")
    canvas = designer.locator("canvas")
    scroll_by_touch(canvas)
    expect(designer.locator(".test-result")).to_contain_text("The champion")
    expect(designer.locator("[name=undo]")).to_be_disabled()
    designer.get_by_role("button", name="Draw with a finger").tap()
    canvas.scroll_into_view_if_needed()
    swipe_touch(
        page,
        to_viewport_positions(canvas, [(75 * np.cos(a), 75 * np.sin(a)) for a in np.linspace(-0.9, 5.3, 14)]),
    )
    assert load_track(click_download(designer, tmp_path)).length == pytest.approx(2 * np.pi * 75, rel=0.05)


def test_track_editor_pointer_and_keyboard(open_page, tmp_path):
    page = open_page("racer.html", **PHONE)
    designer = open_section(page, ".designer")
    expect(designer.locator(".test-result")).to_contain_text(
        "The champion laps"
    )  # drawn, so it can be aimed at
    first = download_points(designer, tmp_path)
    draw_stroke(designer.locator("canvas"), [first[1, :2], first[1, :2] + (0, 30)])
    assert np.allclose(download_points(designer, tmp_path)[1] - first[1], (0, 30, 0, 0), atol=2)
    click_button(designer, "undo")
    draw_stroke(designer.locator("canvas"), [(60, -60), (63, -60)])  # a slip of the finger
    assert np.array_equal(download_points(designer, tmp_path), first)
    expect(designer.locator("[name=undo]")).to_be_disabled()

    for key in ("Shift+Space", "Shift+ArrowUp", "ArrowLeft", "Enter", "Space", "Delete"):
        designer.locator(".viewport").press(key)
    moved = first[0] + (-5, 20, 0, 0)
    assert np.allclose(
        download_points(designer, tmp_path), [moved, (moved + first[1]) / 2, *first[2:]], atol=0.5
    )


def test_track_editor_trims_overshoot_and_rejects_short_stroke(open_page, tmp_path):
    designer = open_section(open_page("racer.html", **PHONE), ".designer")
    expect(designer.locator(".test-result")).to_contain_text("The champion laps")
    angles = np.linspace(-0.9, -0.9 + 2.7 * np.pi, 36)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    draw_stroke(designer.locator("canvas"), 12 * circle[:28:4] + (0, -60))
    expect(designer.locator(".notice")).to_contain_text("too short for a track")
    draw_stroke(designer.locator("canvas"), 75 * circle)
    expect(designer.locator(".notice")).to_be_hidden()
    assert load_track(click_download(designer, tmp_path)).length == pytest.approx(2 * np.pi * 75, rel=0.05)


def test_designer_downloads_before_first_draw(open_page):
    page = open_page("racer.html", **PHONE)
    expect(page.locator(".designer")).not_to_have_attribute("inert", "")
    with page.expect_download() as event:
        page.locator(".designer [name=download]").dispatch_event("click")  # without scrolling to it
    assert len(json.loads(event.value.path().read_text(encoding="utf-8"))["points"]) > 10


def test_designer_reports_invalid_track_and_disables_buttons(open_page):
    designer = open_section(open_page("racer.html", **PHONE), ".designer")
    expect(designer.locator(".test-result")).to_contain_text("The champion laps")
    set_slider(designer, "width", 24)
    draw_stroke(designer.locator("canvas"), [(x, -60) for x in (-60, -20, 20, 60, 20, -20)])
    expect(designer.locator(".notice")).to_contain_text("turns back on itself at the red ring")
    canvas = designer.locator("canvas")
    ring_rows, ring_columns = find_pixels(canvas, RED).T
    below_the_line = (
        ring_rows > canvas.bounding_box()["height"] / 2 + 68 * canvas.bounding_box()["width"] / 480
    )
    assert below_the_line.sum() > 20
    assert np.ptp(ring_columns[below_the_line]) < 40
    expect(designer.locator("[name=download]")).to_be_disabled()
    click_button(designer, "undo")
    expect(designer.locator(".notice")).to_be_hidden()
    expect(designer.locator("[name=use]")).to_be_enabled()


def test_designer_commands_evaluate_their_own_run_and_track_is_listed_once(open_page, site, monkeypatch):
    monkeypatch.chdir(site.parent)
    short_run = ["--generations", "1", "--pop", "4", "--threads", "1"]
    assert CliRunner().invoke(app, ["evolve", *short_run]).exit_code == 0  # It takes the name "driver".
    page = open_page("racer.html", web=site, **PHONE)
    designer = open_section(page, ".designer")
    designer.get_by_label("Name").fill("kite")
    click_download(designer, site.parent, then="use")
    evolve, evaluate = (line.split()[2:] for line in designer.locator(".command").text_content().splitlines())
    assert CliRunner().invoke(app, [*evolve, *short_run]).exit_code == 0
    assert CliRunner().invoke(app, evaluate).exit_code == 0
    assert load_model(evaluate[1])[1][0].name == "kite"

    page.goto(f"{page.url}?grand-prix#{evaluate[1]}")
    expect(page.locator("[name=driver] :checked")).to_have_text(f"{evaluate[1]} (yours)")
    for menu in ("#replay-track", "#evolution-track", "#championship-race"):
        expect(page.locator(f"{menu} option", has_text="kite")).to_have_count(1)


def test_evolution_track_is_independent_of_replay_and_is_used_by_replay_button(open_page, site):
    publish_driver(site)
    page = open_page("racer.html", web=site, **PHONE)
    evolution = open_section(page, ".evolution")
    evolution.locator("[name=reverse]").check()
    page.locator("[name=driver]").select_option(index=1)  # A driver of the gallery.
    expect(page.locator("#replay-track :checked")).to_contain_text("meadow")
    expect(page.locator("#evolution-track :checked")).to_contain_text("ring")
    evolution.locator(".viewport").scroll_into_view_if_needed()
    click_button(evolution, "replay")
    expect(page.locator("#replay-track :checked")).to_contain_text("ring")
    expect(page.locator(".replay [name=reverse]")).to_be_checked()
