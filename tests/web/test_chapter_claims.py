"""Checks each claim that the chapters make about an experiment, on the gallery's models."""

import json

import numpy as np
import pytest

from labkit.io.model_file import read_model_file
from labkit.site import gallery_dir
from labkit.site.catalogue import read_catalogue_entries
from scripts import ablations
from tests.web.module_helpers import expose_modules
from tests.web.nca_helpers import decode_image_url, load_lizard


def decode_premultiplied(url):
    rgba = decode_image_url(url)
    rgba[..., :3] *= rgba[..., 3:]
    return rgba


def find_gallery_model(**features):
    """As the chapters choose it."""
    for file, entry in read_catalogue_entries(gallery_dir()).items():
        if all(entry.get(feature, False) == expected for feature, expected in features.items()):
            return file.removesuffix(".js"), read_model_file(gallery_dir() / file).data
    return pytest.skip("The gallery has no such model, so the chapter hides its plate.")


TARGET = decode_premultiplied(load_lizard()["target"])
MAX_MATCH_ERROR, MIN_MISMATCH_ERROR = 1e-4, 1e-3  # errors


@pytest.fixture(scope="module")
def run_script(browser, shipped_site):
    """Run lines on chapters.html, where `model` is the lizard and `record(automaton)` returns a grid."""
    page = browser.new_page(viewport={"width": 800, "height": 100})
    page.goto(f"{shipped_site.as_uri()}/chapters.html")
    expose_modules(
        page,
        models="common/models.js",
        variants="nca/chapters/variants.js",
        widget="nca/widgets/comparison.js",
    )

    def run_script(lines, shape=TARGET.shape):
        grids = page.evaluate(f"""async () => {{
            await models.refreshCatalogues();
            const open = (name) =>
                models.loadModel(models.getInferenceEntry(models.findModel("nca", name)));
            const model = await open("regenerar");
            const grids = [];
            const record = ({{ state, channels = 16 }}) =>
                grids.push(state.filter((_, i) => i % channels < 4).join());
            const advance = (automaton, steps = 100) => (automaton.step(steps), automaton);
            {lines}
            return grids;
        }}""")
        return [np.array(grid.split(","), float).reshape(shape) for grid in grids]

    yield run_script
    page.close()


def compute_target_error(grid, target=TARGET):
    return np.square(grid - target).mean()


def test_grown_lizard_has_small_updates_until_cut_and_regenerates(run_script):
    resting, woken, healed = run_script("""
        const lizard = advance(new NCA.Automaton(model));
        const recordUpdates = () => {
            const state = new Float32Array(lizard.state.length);
            lizard.getAliveMask().forEach((alive, cell) => {
                if (alive) state.set(lizard.propose(lizard.perceive(cell)), 16 * cell);
            });
            record({ state });
        };
        recordUpdates();
        lizard.cut("right");
        recordUpdates();
        record(advance(lizard));""")
    assert np.abs(resting).max() < 0.05 and np.abs(woken[:, 34:38]).max() > 0.2
    assert compute_target_error(healed) < MAX_MATCH_ERROR


def test_crecer_degrades_and_persistir_holds_but_dies_from_damage(run_script):
    young, old, held, wounded, healed = run_script("""
        const crecer = new NCA.Automaton(await open("crecer"));
        record(advance(crecer, 90));
        record(advance(crecer, 160));
        const persistir = new NCA.Automaton(await open("persistir"));
        record(advance(persistir, 150));
        const root = document.createElement("div");
        const regenerar = advance(new NCA.Automaton(model));
        const panels = [persistir, regenerar].map((automaton) => ({ title: "", automaton }));
        new widget.Comparison(root, panels);
        root.querySelector("[name=wound]").click();
        for (const { automaton } of panels) record(advance(automaton, 300));""")
    assert (
        compute_target_error(young) < MIN_MISMATCH_ERROR
        and compute_target_error(old) > 3 * MIN_MISMATCH_ERROR
        and compute_target_error(held) < MAX_MATCH_ERROR
    )
    assert not wounded.any() and compute_target_error(healed) < MAX_MATCH_ERROR


def test_fire_rate_delays_growth_when_low_and_overshoots_when_one(run_script):
    early, late, all_at_once = run_script("""
        const [quarter, , all] =
            variants.VARIANT_FACTORIES.firing(model).map(({ automaton }) => automaton);
        record(advance(quarter, 80));
        record(advance(quarter, 120));
        record(advance(all, 60));""")
    assert compute_target_error(early) > MIN_MISMATCH_ERROR and compute_target_error(late) < MAX_MATCH_ERROR
    assert all_at_once[..., 3].sum() > 1.1 * TARGET[..., 3].sum()


def test_rotation_preserves_lizard_at_quarter_turn_and_its_area_otherwise(run_script):
    slanted, quarter = run_script("""
        const [, slanted, quarter] =
            variants.VARIANT_FACTORIES.rotation(model).map(({ automaton }) => automaton);
        record(advance(slanted, 300));
        record(advance(quarter));""")
    assert (
        compute_target_error(quarter[1:, 1:], np.rot90(TARGET[1:, 1:])) < MAX_MATCH_ERROR
    )  # about the seed, at (36, 36)
    assert slanted[..., 3].sum() == pytest.approx(TARGET[..., 3].sum(), rel=0.1)


def test_alive_threshold_spreads_life_when_low_and_drops_thin_parts_when_high(run_script):
    low, high = run_script("""
        const [low, , high] =
            variants.VARIANT_FACTORIES.threshold(model).map(({ automaton }) => automaton);
        record(advance(low, 60));
        record(advance(high, 200));""")
    assert low.any(-1).mean() > 0.95 and np.median(low[..., 3]) < 0.05
    lost = (TARGET[..., 3] > 0.5) & (high[..., 3] < 0.1)
    assert 20 < lost.sum() < 0.3 * TARGET[..., 3].sum() and not lost[34:38, 34:38].any()


def test_eraser_on_color_recovers_first_and_on_hidden_channels_shows_later(run_script):
    grids = run_script("""
        const panels = variants.VARIANT_FACTORIES.eraser(model);
        const { state } = advance(new NCA.Automaton(model));
        for (const { automaton } of panels) automaton.state.set(state);
        const root = document.createElement("div");
        new widget.Comparison(root, panels);
        root.querySelector("[name=wound]").click();
        for (const steps of [0, 4, 12]) for (const { automaton } of panels)
            record(advance(automaton, steps));""")
    everything, colour, hidden = np.reshape([compute_target_error(grid) for grid in grids], (3, 3)).T
    assert colour[2] < colour[0] / 10 and everything[2] > everything[0] / 4
    assert hidden[0] < MAX_MATCH_ERROR < hidden[1]


def test_family_morphs_when_cue_changes(run_script):
    name, family = find_gallery_model(cues=True, beat=False)
    targets = [decode_premultiplied(cue["target"]) for cue in family["cues"][:2]]
    lines = f"""
        const family = new NCA.Automaton(await open("{name}"));
        record(advance(family, 120));
        family.cue = 1;
        record(advance(family, 200));"""
    for grid, target in zip(run_script(lines, targets[0].shape), targets, strict=True):
        assert compute_target_error(grid, target) < 0.05 * compute_target_error(0, target)


def test_animation_regenerates_in_phase(run_script):
    name, loop = find_gallery_model(beat=True)
    frames = [decode_premultiplied(cue["target"]) for cue in loop["cues"]]
    beats = 120 // loop["beat"], 240 // loop["beat"]
    lines = f"""
        const loop = advance(new NCA.Automaton(await open("{name}")), {beats[0] * loop["beat"]});
        loop.cut("right");
        record(advance(loop, {beats[1] * loop["beat"]}));"""
    [grid] = run_script(lines, frames[0].shape)
    errors = [compute_target_error(grid, frame) for frame in frames]
    due = errors[(sum(beats) - 1) % len(frames)]
    assert due < 1.2 * min(errors) and due < 0.05 * compute_target_error(0, frames[0])


def test_ablation_results_support_chapter_text():
    results = json.loads(ablations.FIGURES.read_text("utf-8").partition("=")[2].rstrip(";\n"))["results"]
    assert results.keys() == ablations.VARIANTS.keys()
    assert ablations.format_table(results) in ablations.MANUAL.read_text("utf-8")
    chosen = results["As chosen"]
    times = {name: result["grow"] / chosen["grow"] for name, result in results.items()}
    assert times["8 channels"] > 3 and times["64 hidden units"] > 3
    assert times["No wounds"] < 1 / 3 and results["No wounds"]["healed"] < chosen["healed"] - 0.05
    assert (
        max(times, key=times.get) == "Adam instead of SOAP"
        and results["Adam instead of SOAP"]["hold"] > MIN_MISMATCH_ERROR
    )
    assert (
        times["Gradients summed as they are"] > 1.5
        and results["Gradients summed as they are"]["healed"] <= chosen["healed"]
    )
    assert 0.5 < times["No miniature"] < 2
