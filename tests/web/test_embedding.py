"""An automaton outside the site: on someone's own page, and as a single file."""

import io
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner

from labkit.errors import UserError
from labkit.site import gallery_dir, publish_model
from nca_lab.cli import app
from nca_lab.model import load_model
from nca_lab.standalone import export_page
from tests.web.input_helpers import click_button
from tests.web.nca_helpers import (
    PAUSED,
    add_decoder,
    compute_target_error,
    create_cued_model,
    create_flood_model,
    create_model_file,
    create_solid_image_url,
    decode_image_url,
    drag_through_cells,
    get_non_white_mask,
    load_lizard,
    play_steps,
    read_pixels,
)

MANUAL = Path(__file__).parents[2] / "docs" / "site.md"
HTML_EXAMPLES = re.findall(r"```html\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
SNIPPET, CANVAS_EXAMPLE = HTML_EXAMPLES[0], HTML_EXAMPLES[-1]
COLOURS = {"red": (1, 0, 0), "blue": (0, 0, 1)}


@pytest.fixture
def example(open_page, site):
    (site / "mine.html").write_text(CANVAS_EXAMPLE, encoding="utf-8")
    return open_page("mine.html", web=site, **PAUSED)


def test_figure_element_works_on_page_without_charset(open_page, site, site_url):
    publish_model(create_model_file("mi ñandú", create_cued_model(COLOURS, figure="ñandú")), site)
    laboratory = open_page("index.html#gallery/regenerar", web=site, viewport={"width": 800, "height": 100})
    expect(laboratory.locator(".embed")).to_have_text(SNIPPET.strip())
    laboratory.get_by_role("button", name="mi ñandú").click()
    expect(laboratory.locator(".embed-file")).to_have_text("mi ñandú.js")

    blog = site / "blog"
    blog.mkdir()
    for file in ("nca-figure.js", "modelos/mi ñandú.js", "modelos/gallery/regenerar.js"):
        shutil.copy(site / file, blog)
    by_hand = """<nca-figure src="mi ñandú.js" cue="blue"></nca-figure><nca-figure src="no.js"></nca-figure>
        <link rel="icon" href="data:,"><script>class Ticker {}</script>"""
    (blog / "index.html").write_text(SNIPPET + laboratory.locator(".embed").inner_text() + by_hand, "utf-8")
    page = open_page(f"{site_url}/blog/", allow=["404", "no.js cannot be shown"], **PAUSED)
    assert page.evaluate("document.characterSet") == "windows-1252"

    def figure(label):
        return page.get_by_role("img", name=label).locator("canvas")

    still = read_pixels(figure("A growing lizard"))
    assert np.square(still[..., 3] - decode_image_url(load_lizard()["target"])[..., 3]).mean() < 1e-3
    drag_through_cells(figure("A growing lizard"), (30, 30), (40, 40))
    assert (read_pixels(figure("A growing lizard")) == still).all()
    assert read_pixels(figure("A growing ñandú"))[8, 12].tolist() == [1, 0, 0, 1]
    assert read_pixels(figure("blue, grown from one cell"))[8, 12].tolist() == [0, 0, 1, 1]
    page.locator("[cue]").evaluate("figure => figure.setAttribute('cue', 0)")
    assert read_pixels(figure("red, grown from one cell"))[8, 12].tolist() == [1, 0, 0, 1]
    expect(page.locator("[src='no.js']")).to_contain_text("there is no such file")


def test_player_example_grows_lizard(example):
    canvas = example.locator("canvas")
    assert compute_target_error(canvas, load_lizard()) < 1e-3
    drag_through_cells(canvas, (30, 30), (40, 40))
    assert compute_target_error(canvas, load_lizard()) > 3e-3
    canvas.dispatch_event("dblclick")
    assert get_non_white_mask(canvas).sum() == 1


def test_player_applies_options(example):
    example.evaluate(
        """(model) => {
            player.dispose();
            const options = { transparent: true, brush: 0, fireRate: 1, width: 30, height: 20 };
            window.second = new NCAPlayer(canvas, model, options);
            second.reset();
            second.automaton.step(2);
        }""",
        create_flood_model((0.2, 0.4, 0.6)),
    )
    canvas = example.locator("canvas")
    drag_through_cells(canvas, (6, 15))
    actual = read_pixels(canvas)
    assert actual.shape == (20, 30, 4)
    assert np.argwhere(actual[..., 3]).mean(0).tolist() == [6, 15] and (actual[..., 3] > 0).sum() == 25
    assert actual[4, 15] == pytest.approx([0.2, 0.4, 0.6, 0.5], abs=0.01)


def test_player_holds_each_animation_frame_for_its_own_duration(example):
    durations = [40] * 15 + [5000]
    colors = {f"#{index:06x}": (0, 0, index / 16) for index in range(16)}
    model = create_cued_model(colors, beat=4, frameMs=float(np.mean(durations)), frameDurationsMs=durations)
    actual = example.evaluate(
        """async (model) => {
            player.load(model);
            await new Promise((resolve) => (player.onDraw = resolve));
            let nextFrame;
            window.requestAnimationFrame = (callback) => ((nextFrame = callback), 1);
            performance.now = () => 0;
            player.automaton.steps = 4;
            player.ticker.playing = true;
            const durations = Array(16).fill(0);
            for (let time = 10; player.automaton.steps < 68; time += 10) {
                nextFrame(time);
                durations[(Math.floor(player.automaton.steps / 4) - 1) % 16] += 10;
            }
            return durations;
        }""",
        model,
    )
    assert actual[-1] == pytest.approx(5000, abs=100) and sum(actual[:-1]) == pytest.approx(600, abs=100)


def test_export_page_needs_no_other_file(open_page, tmp_path):
    name = "</script><b>{{model}} & ñ"
    model = load_model(gallery_dir() / "regenerar.js")
    out = export_page(replace(model, name=name), tmp_path / "mi lagartija.html")
    assert out.stat().st_size < 100_000

    requests = []
    page = open_page(
        out.as_uri(), before=lambda page: page.on("request", lambda request: requests.append(request.url))
    )
    main, plate = page.locator("main"), page.locator("canvas")
    expect(page.locator("h1")).to_have_text(name)
    main.locator("[name=speed]").fill("7")
    play_steps(main, 150)
    assert compute_target_error(plate, load_lizard()) < 1e-3
    click_button(main, "cut")
    assert compute_target_error(plate, load_lizard()) > 3e-3
    click_button(main, "reset")
    click_button(main, "step")
    expect(main.locator(".steps")).to_have_text("step 1")
    assert requests == [out.as_uri()]

    for width, height in [(560, 315), (700, 600), (390, 720)]:
        page.set_viewport_size({"width": width, "height": height})
        for part in page.locator("canvas, button, [name=speed], .hint").all():
            expect(part).to_be_in_viewport(ratio=0.99)
        assert plate.bounding_box()["width"] == pytest.approx(plate.bounding_box()["height"], abs=1)
        assert plate.bounding_box()["height"] > 0.65 * min(width, height)


@pytest.mark.parametrize("name", ["regenerar", "family"])
def test_export_page_shrinks_controls_before_canvas(open_page, tmp_path, name):
    path = export_page(load_model(f"gallery/{name}"), tmp_path / "page.html")
    page = open_page(path.as_uri())
    click_button(page, "play")
    sizes = [(300, 300), (374, 315), (300, 150), (520, 315), (600, 500), (320, 480), (360, 640), (120, 120)]
    for width, height in sizes:
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("canvas").bounding_box()["width"] > 0.7 * min(width, height), (width, height)
        for part in page.locator("canvas, [name=play], [name=reset]" if width > 200 else "canvas").all():
            expect(part).to_be_in_viewport(ratio=0.99)


def test_export_page_includes_cues_and_detail(open_page, tmp_path):
    file = tmp_path / "fine.js"
    file.write_text(
        create_model_file(
            "fine", add_decoder(create_cued_model(COLOURS, target=create_solid_image_url("red", (24, 24))))
        ).to_script()
    )
    for bare in (True, False):
        out = export_page(load_model(file), tmp_path / "fine.html", bare=bare)
        page = open_page(out.as_uri(), viewport={"width": 560, "height": 315}, **PAUSED)
        expect(page.locator("canvas")).to_have_attribute("width", "48")
        assert read_pixels(page.locator("canvas"))[16, 24].tolist() == [0, 1, 0, 1]
    for part in page.locator("button, input").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    page.get_by_label("Show the cells").check()
    page.get_by_role("button", name="blue").click()
    play_steps(page.locator("main"), 30)
    assert read_pixels(page.locator("canvas"))[8, 12, :3] == pytest.approx([0, 0, 1], abs=0.1)


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("kind", ["loop", "large"])
def test_export_page_uses_wasm_kernel_for_animation_or_large_grid(open_page, tmp_path, kind, bare):
    model = load_model("walking" if kind == "loop" else "regenerar")
    if kind == "large":
        model = replace(
            model, target=replace(model.target, rgba=np.pad(model.target.rgba, [(0, 40), (0, 40), (0, 0)]))
        )
    count_calls = """window.calls = 0;
        const instantiate = WebAssembly.instantiate;
        WebAssembly.instantiate = async (...given) => {
            const { run } = (await instantiate(...given)).instance.exports;
            return { instance: { exports: { run: (...values) => (calls++, run(...values)) } } };
        };"""
    out = export_page(model, tmp_path / "a.html", bare=bare)
    page = open_page(out.as_uri(), before=lambda page: page.add_init_script(count_calls))
    page.wait_for_function("calls > 20")
    assert (read_pixels(page.locator("canvas")) != read_pixels(page.locator("canvas"))[0, 0]).any(
        -1
    ).sum() > 30


def test_bare_export_fills_frame_and_is_transparent(open_page, tmp_path):
    model = tmp_path / "red.js"
    model.write_text(
        create_model_file(
            "red", create_flood_model((1, 0, 0), target=create_solid_image_url("red", (24, 24)))
        ).to_script()
    )
    done = CliRunner().invoke(app, ["export", str(model), "--out", str(tmp_path / "red.html"), "--bare"])
    assert done.exit_code == 0, done.output
    (tmp_path / "host.html").write_text(
        """<html style="background: lime">
        <iframe src="red.html" width="300" height="100" style="border: 0"></iframe>"""
    )
    page = open_page((tmp_path / "host.html").as_uri(), color_scheme="dark", **PAUSED)
    read_pixels(page.frame_locator("iframe").get_by_role("img").locator("canvas"))
    seen = np.asarray(Image.open(io.BytesIO(page.locator("iframe").screenshot())).convert("RGB"))
    assert np.abs(seen[:, 101:199] - [255, 0, 0]).max() < 30
    assert (seen[:, :99] == [0, 255, 0]).all() and (seen[:, 201:] == [0, 255, 0]).all()


def test_export_page_does_not_overwrite_other_file_type(tmp_path):
    image_path = tmp_path / "cat.png"
    image_path.write_bytes(b"mine")
    with pytest.raises(UserError, match=r"ends in \.html"):
        export_page(load_model(gallery_dir() / "regenerar.js"), image_path)
    assert image_path.read_bytes() == b"mine"
