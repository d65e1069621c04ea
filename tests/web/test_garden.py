"""garden.html, and its WebGL2 engine against nca.js."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from labkit.io.model_file import encode_floats
from labkit.site import publish_model
from labkit.site.catalogue import list_model_files, update_catalogue
from tests.web.input_helpers import (
    click_button,
    navigate_away_and_back,
    open_second_tab,
    set_local_storage,
    set_slider,
)
from tests.web.module_helpers import expose_modules
from tests.web.nca_helpers import (
    PAUSED,
    create_cued_model,
    create_flood_model,
    create_model_file,
    create_random_model,
    create_rule_model,
    drag_through_cells,
    get_non_white_mask,
    load_lizard,
    open_page_recording_sizes,
    play_steps,
    read_pixels,
)

# Grows on the CPU, copies the state to the GPU, and then applies the same operations to both.
COMPARE_SIMULATIONS = """([models, width, height, stepCount]) => {
    const [onCpu, onGpu] = [new cpu.CpuSimulation(width, height), new gpu.GpuSimulation(width, height)];
    let seed = 1;
    const noise = () => (seed = (seed * 48271) % 2147483647) / 2147483647 - 0.5;
    for (const model of models) {
        const state = onCpu.readState(model).map((_, i) => noise() * (i % model.channels === 3 ? 0.25 : 1));
        if (stepCount) onCpu.addSeed(model, height >> 1, width >> 1);
        else onCpu.writeState(model, state);
    }
    for (let i = 0; i < stepCount; i++) onCpu.step();
    for (const model of models) onGpu.writeState(model, onCpu.readState(model));
    onGpu.steps = onCpu.steps;
    for (const simulation of [onCpu, onGpu]) {
        simulation.cues.set(models[0], { from: 2, to: 1, share: 0.25 });
        simulation.erase((height >> 1) - 4, (width >> 1) + 3, 5);
        simulation.erase(height - 1, 1, 3);
        simulation.addSeed(models[0], 0, width - 1);
        for (let i = 0; i < 3; i++) simulation.step();
    }
    return models.map((model) => {
        const [expected, actual] = [onCpu.readState(model), onGpu.readState(model)];
        const error = expected.reduce((max, value, i) => Math.max(max, Math.abs(value - actual[i])), 0);
        return [error, expected.filter(Boolean).length];
    });
}"""
SIMULATION_MODULES = {"cpu": "nca/garden/cpu-simulation.js", "gpu": "nca/gpu-simulation.js"}
EMPTY_GARDEN = {"size": "256 256", "plantings": []}
NO_WEBGL = """const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
    return kind === "webgl2" ? null : getContext.call(this, kind, options);
}"""
REMEMBER_CONTEXT = """const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
    const context = getContext.call(this, kind, options);
    if (kind === "webgl2") window.lastContext = context;
    return context;
}"""
# Every frame gets the same timestamp, so a ticker draws but never steps.
FREEZE_TIME = """const request = requestAnimationFrame;
window.requestAnimationFrame = (callback) => request(() => callback(1));"""
COUNT_READS = """const { readPixels } = WebGL2RenderingContext.prototype;
WebGL2RenderingContext.prototype.readPixels = function (...values) {
    window.reads++;
    readPixels.apply(this, values);
}"""
RECORD_SEEDS = """;window.seeds = [];
addEventListener("DOMContentLoaded", () => {
    if (window !== top) return; // The page's hidden frames do not load nca.js.
    const { plant } = NCA.Automaton.prototype;
    NCA.Automaton.prototype.plant = function (...cell) {
        if (this.isConstructed) seeds.push([this.model, ...cell]);
        this.isConstructed = true; // The constructor plants the first seed.
        plant.call(this, ...cell);
    };
});"""


@pytest.fixture
def open_garden(open_page, site):
    """A paused, empty garden of 256×256 cells, whose only species are a red and a blue flood."""
    for file in list_model_files(site / "modelos" / "gallery"):
        file.unlink()
    update_catalogue(site / "modelos" / "gallery")
    for name, colour in {"blue": (0, 0, 1), "red": (1, 0, 0)}.items():
        publish_model(create_model_file(name, create_flood_model(colour, 100, 100)), site)

    def open_garden(script=""):
        page = open_page("404.html", web=site, before=lambda page: page.add_init_script(script))
        set_local_storage(page, {"garden": json.dumps({"format": 1, "value": EMPTY_GARDEN})})
        page.goto(f"{site.as_uri()}/garden.html")
        main = page.locator("main")
        expect(main.locator(".species-count")).to_have_text("0 species on 256×256 cells")
        set_slider(main, "speed", 0)
        click_button(main, "play")
        return main, main.locator("canvas")

    return open_garden


def test_gpu_simulation_matches_cpu_simulation(open_page):
    page = open_page("garden.html", viewport={"width": 800, "height": 100}, **PAUSED)
    expose_modules(page, **SIMULATION_MODULES)
    torus = create_rule_model(["laplacian", "identity", "sobel_y", "sobel_x"], "circular")
    unmasked = create_rule_model([[[0, 1, 0], [0, 0, 0.5], [-1, 0, 0]]] * 8, alive_mask=False, seed=1)
    cued = create_random_model(hidden=13) | {
        "format": 2,
        "fireRate": 0.8,
        "cues": [{"name": name} for name in "abc"],
    }
    cued["checkpoints"][0]["cueBiases"] = encode_floats(np.random.default_rng(0).normal(0, 0.2, 3 * 13))
    cases = {
        "a blend, and a loop": [[cued, {**cued, "beat": 1}], 20, 20, 0],
        "a lizard in a large world": [[load_lizard()], 256, 256, 60],
        "odd sizes, up to the borders": [[create_random_model(channels=22, hidden=13)], 31, 18, 0],
        "the fewest channels": [[create_random_model(channels=4, hidden=1)], 9, 20, 0],
        "four filters on a torus": [[torus], 21, 17, 0],
        "eight matrices without an alive mask": [[unmasked], 21, 17, 0],
        "different rules in competition": [[unmasked, torus], 21, 17, 0],
        "two models in competition": [
            [create_random_model(seed=1), create_random_model(channels=5, seed=2)],
            40,
            24,
            0,
        ],
    }
    for name, case in cases.items():
        for error, living in page.evaluate(COMPARE_SIMULATIONS, case):
            assert error < 1e-5 and living > 100, name


@pytest.mark.parametrize("engine", ["JavaScript", "WebGL2"])
def test_garden_plants_competes_and_erases(open_garden, engine):
    main, plate = open_garden()
    main.get_by_label(engine).check()
    assert not get_non_white_mask(plate).any()
    drag_through_cells(plate, (9, 9))
    expect(main.locator(".species-count")).to_contain_text("1 species")
    main.get_by_label("Erase", exact=True).check()
    drag_through_cells(plate, (9, 9))
    expect(main.locator(".species-count")).to_contain_text("0 species")

    main.get_by_role("button", name="red").click()
    drag_through_cells(plate, (40, 100))
    main.get_by_role("button", name="blue").click()
    drag_through_cells(plate, (40, 104))
    expect(main.locator(".species-count")).to_contain_text("2 species")
    assert np.argwhere(get_non_white_mask(plate)).tolist() == [[40, 100], [40, 104]]

    main.locator("[name=speed]").fill("7")
    play_steps(main, 12)
    assert read_pixels(plate)[40, [100, 104], :3].argmax(1).tolist() == [0, 2]  # each keeps its ground
    main.get_by_label("compete").uncheck()
    play_steps(main, 20)
    assert read_pixels(plate)[40, 100, :3].argmax() == 2  # blue, which is drawn last, has grown over red

    main.get_by_label("Erase", exact=True).check()
    main.locator("[name=brush]").fill("2")
    before = get_non_white_mask(plate)
    drag_through_cells(plate, (40, 100))
    assert (before & ~get_non_white_mask(plate)).sum() == 9
    click_button(main, "step")
    assert get_non_white_mask(plate)[39:42, 99:102].any()
    expect(main.locator(".notice:visible")).to_have_count(0)
    expect(main.get_by_label(engine)).to_be_checked()


def test_garden_keeps_cells_across_engine_and_size_changes(open_garden):
    main, plate = open_garden()
    click_button(main, "play")
    click_button(main, "place-seeds")
    expect(main.locator(".species-count")).to_contain_text("2 species")
    click_button(main, "play")
    before = read_pixels(plate)
    assert get_non_white_mask(plate).any()
    for engine in ("WebGL2", "JavaScript"):
        main.get_by_label(engine).check()
        assert np.abs(read_pixels(plate) - before).max() < 0.01
    box = plate.bounding_box()
    assert box["width"] == pytest.approx(box["height"], abs=1)  # no margin that looks like ground
    main.get_by_label("Vast").check()
    expect(main.locator(".species-count")).to_have_text("2 species on 768×512 cells")
    assert np.abs(read_pixels(plate)[128:384, 256:512] - before).max() < 0.01


def test_garden_keeps_seeds_across_smaller_grid_and_navigation(open_garden):
    main, plate = open_garden()
    main.get_by_label("Wide").check()
    for cell in [(20, 10), (100, 200), (200, 200)]:
        drag_through_cells(plate, cell)
    main.get_by_label("Erase", exact=True).check()
    drag_through_cells(plate, (200, 200))
    for size, cells in {"Small": [[100, 136]], "Wide": [[20, 10], [100, 200]]}.items():
        main.get_by_label(size).check()
        assert np.argwhere(get_non_white_mask(plate)).tolist() == cells
    main.page.add_init_script(FREEZE_TIME)
    navigate_away_and_back(main.page)
    expect(main.locator(".species-count")).to_have_text("1 species on 384×256 cells")
    assert np.argwhere(get_non_white_mask(plate)).tolist() == [[20, 10], [100, 200]]


def test_garden_keeps_family_cue_and_reads_gpu_once_per_frame(open_garden, site):
    main, plate = open_garden(COUNT_READS)
    publish_model(
        create_model_file("family", create_cued_model({"lime": (0, 1, 0), "black": (0, 0, 0)})), site
    )
    main.page.reload()
    expect(main.locator(".cues button")).to_have_count(2)
    drag_through_cells(plate, (40, 100))
    set_slider(main, "speed", 7)
    for name, colour in {"lime": [0, 1, 0], "black": [0, 0, 0]}.items():
        main.locator(".cues").get_by_role("button", name=name).click()
        play_steps(main, 30)
        assert read_pixels(plate)[40, 100, :3] == pytest.approx(colour, abs=0.1)
    main.page.reload()
    expect(main.locator(".cues [aria-pressed=true]")).to_have_attribute("title", "black")
    play_steps(main, 30)
    assert read_pixels(plate)[40, 100, :3] == pytest.approx([0, 0, 0], abs=0.1)
    assert get_non_white_mask(plate).sum() > 20

    expose_modules(main.page, **SIMULATION_MODULES)
    reads = main.page.evaluate(
        """(model) => {
            const simulation = new gpu.GpuSimulation(8, 8);
            simulation.addSeed(model, 4, 4);
            reads = 0;
            for (let i = 0; i < 5; i++) simulation.step();
            return [simulation.getLiveModels().length, simulation.getLiveModels().length, reads];
        }""",
        create_flood_model((1, 0, 0)),
    )
    assert reads == [1, 1, 1]


def test_initial_layout_is_under_one_megabyte_and_its_models_compete(open_page):
    page, files = open_page_recording_sizes(
        open_page, "garden.html", before=RECORD_SEEDS, viewport={"width": 390, "height": 720}
    )
    expect(page.locator(".species-count")).to_have_text("3 species on 256×256 cells")
    assert sum(files.values()) < 1_000_000
    expose_modules(page, **SIMULATION_MODULES)
    shared = page.evaluate("""() => [true, false].map((compete) => {
        const corner = new cpu.CpuSimulation(128, 128);
        corner.hasCompetition = compete;
        for (const seed of seeds.slice(0, 3)) corner.addSeed(...seed);
        while (corner.steps < 60) corner.step();
        const states = corner.getLiveModels().map((model) => corner.readState(model));
        const shared = (i) => states.filter((state) => state[i] > 0.5).length > 1;
        return states[0].filter((_, i) => i % 16 === 3 && shared(i)).length;
    })""")
    assert shared[0] < 5 and shared[1] > 25, shared


def test_place_seeds_skips_unstable_models_and_limits_count_on_cpu(open_page, site):
    publish_model(
        create_model_file("poor", create_flood_model((1, 0, 0), quality={"hold": 0.001, "poor": True})), site
    )
    publish_model(create_model_file("unfinished", create_flood_model((1, 0, 0), steps=100)), site)
    page = open_page(
        "garden.html", web=site, before=lambda page: page.add_init_script(NO_WEBGL + RECORD_SEEDS)
    )
    expect(page.locator(".species-count")).to_have_text("3 species on 384×256 cells")
    click_button(page, "play")
    page.get_by_label("Vast").check()
    page.evaluate("seeds.length = 0")
    click_button(page, "place-seeds")
    page.wait_for_function("seeds.length")
    widths = page.evaluate("seeds.map(([model]) => model.width)")
    assert 24 not in widths and 8 < len(widths) < 16


def test_garden_keeps_plant_whose_seed_cell_is_erased(open_garden):
    main, plate = open_garden()
    drag_through_cells(plate, (100, 100))
    set_slider(main, "speed", 4)
    play_steps(main, 12)
    main.get_by_label("Erase", exact=True).check()
    set_slider(main, "brush", 2)
    drag_through_cells(plate, (100, 100))
    assert get_non_white_mask(plate).any() and not get_non_white_mask(plate)[100, 100]
    main.get_by_label("Wide").check()
    main.page.add_init_script(FREEZE_TIME)
    main.page.reload()
    expect(main.locator(".species-count")).to_have_text("1 species on 384×256 cells")
    assert np.argwhere(get_non_white_mask(plate)).tolist() == [[100, 164]]


def test_garden_undoes_clear_stays_cleared_and_keeps_each_tabs_work(open_garden):
    main, plate = open_garden()
    main.page.context.add_init_script(FREEZE_TIME)
    drag_through_cells(plate, (9, 9))
    click_button(main, "clear")
    expect(main.locator(".species-count")).to_contain_text("0 species")
    main.get_by_role("button", name="Undo").click()
    expect(main.locator(".species-count")).to_contain_text("1 species")

    second_tab = open_second_tab(main.page)
    expect(second_tab.locator(".species-count")).to_have_text("1 species on 256×256 cells")
    drag_through_cells(second_tab.locator("canvas"), (50, 50))
    expect(main.get_by_role("button", name="A garden of 2 plants", exact=True)).to_be_visible()
    second_tab.close()
    click_button(main, "clear")
    main.page.reload()
    expect(main.locator(".species-count")).to_have_text("0 species on 256×256 cells")
    main.get_by_role("button", name="A garden of 2 plants", exact=True).click()
    expect(main.locator(".species-count")).to_contain_text("1 species")
    assert np.argwhere(get_non_white_mask(plate)).tolist() == [[9, 9], [50, 50]]


def test_garden_falls_back_without_webgl(open_garden):
    main, plate = open_garden(NO_WEBGL)
    drag_through_cells(plate, (9, 9))
    main.get_by_label("WebGL2").click()
    expect(main.locator(".controls .notice")).to_contain_text("no WebGL2")
    expect(main.get_by_label("JavaScript")).to_be_checked()
    main.locator("[name=speed]").fill("4")
    play_steps(main, 3)
    assert get_non_white_mask(plate).sum() > 1


def test_garden_falls_back_after_context_loss(open_garden):
    main, plate = open_garden(REMEMBER_CONTEXT)
    main.get_by_label("WebGL2").check()
    drag_through_cells(plate, (9, 9))
    click_button(main, "play")
    main.page.evaluate("lastContext.getExtension('WEBGL_lose_context').loseContext()")
    expect(main.locator(".controls .notice")).to_contain_text("took the graphics card away")
    expect(main.locator(".species-count")).to_contain_text("1 species")
    assert get_non_white_mask(plate)[9, 9]
