"""The decoder: what it draws, its file, its training, its JavaScript port, and its part in a run.

They are one file so that they share one trained model.
"""

import copy
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from typer.testing import CliRunner

from labkit.errors import UserError
from labkit.site import get_pages_directory
from labkit.system.node import run_node
from nca_lab import damage
from nca_lab.cli import app
from nca_lab.detail import patches
from nca_lab.detail.decoder import Decoder, Matrix
from nca_lab.detail.drawing import compute_detail_coverage, draw
from nca_lab.detail.examples import ExampleCollector
from nca_lab.detail.palette import compute_palette
from nca_lab.detail.pictures import extract_patches, should_use_decoder, transfer_image
from nca_lab.detail.training import DecoderTrainer, compute_decoder_source, create_decoder_recipe
from nca_lab.engines import make_engine
from nca_lab.listing import list_models
from nca_lab.model import Checkpoint, load_model
from nca_lab.render import render
from nca_lab.rule_config import RuleConfig
from nca_lab.targets import Cast, Target, from_figure, from_image
from nca_lab.targets.pixels import premultiply
from nca_lab.training import make_plan, train
from nca_lab.training.diagnostics import diagnose_model
from nca_lab.training.runs import callbacks, run
from nca_lab.verify import verify

SCRIPTS = get_pages_directory() / "nca.js", get_pages_directory() / "nca-detail.js"


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compute_psnr(pixels, target):
    """The PSNR in decibels, over the figure alone."""
    expected = premultiply(target.fine)
    return -10 * np.log10(np.square(pixels - expected).sum() / (4 * np.count_nonzero(expected[..., 3])))


def train_decoder(trainer):
    while not trainer.is_finished:
        trainer.step()
    return trainer.create_decoder()


def apply_disc_damage(state):
    return damage.wound(state, [damage.disc(state.shape[1:3], 0.3, 0.2, 0.25)])


def test_train_adds_a_decoder_that_grows_and_heals(training_result, model, target, engine, grown_state):
    assert model.detail.scale == target.scale == 8 and training_result.quality.in_focus > 0.99
    healed = model.roll_out(engine, apply_disc_damage(grown_state), [8], 300)
    assert compute_psnr(draw(model.detail, grown_state[0]), target) > 40
    assert compute_psnr(draw(model.detail, healed[0]), target) > 40


def test_draw_is_local_and_translation_invariant(model, grown_state):
    full_image, scale = draw(model.detail, grown_state[0]), model.detail.scale
    moved = draw(model.detail, torch.nn.functional.pad(grown_state[0], (0, 0, 5, 1, 3, 0)))
    np.testing.assert_allclose(moved[3 * scale :, 5 * scale : -scale], full_image, atol=1e-5)

    half, middle = grown_state[0].clone(), len(grown_state[0]) // 2
    half[middle:] = 0
    cut = draw(model.detail, half)
    np.testing.assert_allclose(cut[: (middle - 2) * scale], full_image[: (middle - 2) * scale], atol=1e-5)
    assert cut[(middle + 1) * scale :].max() == 0 and full_image[(middle + 1) * scale :].max() == 1


def test_draw_upsamples_unknown_cells_with_a_sharp_outline_and_no_bridge(model):
    state = torch.zeros(12, 12, 16)
    state[2:7, 2:7, :4] = torch.tensor([0.2, 0.9, 0.4, 1])
    state[3:6, 7:, :4] = 96 / 255
    state[..., 4:] = 30 * state[..., 3:4]
    pixels = draw(replace(model.detail, palette=None), state)
    assert compute_detail_coverage(model.detail, state[None]) == 0
    np.testing.assert_allclose(
        pixels[24:48, 17:48], np.broadcast_to([0.2, 0.9, 0.4, 1], (24, 31, 4)), atol=1e-5
    )
    assert pixels[:, :15].max() == 0 and pixels[:, 64:].max() == 0


def test_draw_uses_only_the_palette_for_unknown_cells(model):
    image = Image.new("RGBA", (200, 200))
    ImageDraw.Draw(image).ellipse((0, 0, 199, 199), (250, 120, 0, 255))
    ImageDraw.Draw(image).rectangle((60, 60, 140, 140), (10, 20, 90, 255))
    decoder = replace(model.detail, palette=compute_palette([from_image(image, size=12)]))
    state = torch.full((12, 12, 16), 30.0)
    state[..., :4] = torch.tensor([1, 0, 1, 1])  # Magenta.
    state[6:, :, :3] = torch.tensor([0.9, 0.6, 0.1])
    pixels = 255 * draw(decoder, state)[..., :3]
    orange, navy = np.array([250, 120, 0]), np.array([10, 20, 90])
    fractions = (pixels[24, 48] - navy) / (orange - navy)
    assert np.ptp(fractions) < 0.05 and 0 <= fractions.mean() <= 1
    np.testing.assert_allclose(pixels[72, 48], orange, atol=8)


def test_draw_handles_diverged_and_empty_states(model, grown_state):
    assert not draw(model.detail, 0 * grown_state[0]).any()
    diverged = 1e30 * grown_state[0]
    diverged[8, 8] = torch.nan
    pixels = draw(model.detail, diverged)
    assert pixels.min() == 0 and pixels.max() <= 1


@pytest.mark.parametrize("scale", [2, 4, 8, 16])
def test_compress_patches_round_trips_within_quantisation_error(scale):
    tiles = torch.rand(40, scale, scale, 4, generator=torch.Generator().manual_seed(0))
    tiles[..., :3] *= tiles[..., 3:]
    assert (patches.decompress_patches(*patches.compress_patches(tiles), scale) - tiles).std() < 1.5 / 255


def test_compress_patches_meets_its_byte_budget_for_noise():
    codes, _ = patches.compress_patches(
        torch.rand(500, 16, 16, 4, generator=torch.Generator().manual_seed(0))
    )
    assert 0.85 * patches.MAX_CODE_BYTES < len(codes.compress()) <= patches.MAX_CODE_BYTES


def test_matrix_round_trips_exactly():
    matrix = Matrix.quantise([[0, -0.5, 64], [-64.5, 15000, -15000]], 0.5)
    assert Matrix.from_stored(matrix.to_stored()).values.tolist() == [[0, -0.5, 64], [-64.5, 15000, -15000]]


def test_to_model_file_keeps_format_1_with_a_decoder(model):
    data = model.to_model_file().data
    assert data["format"] == 1
    assert Decoder.from_json(data.pop("detail"), 16).to_json() == model.detail.to_json()
    assert data == replace(model, detail=None).to_model_file().data


CORRUPTIONS = [
    ("later release|format 2", lambda entry: entry.update(format=2)),
    ("invalid scale", lambda entry: entry.update(scale=5)),
    ("invalid shape", lambda entry: entry["codes"].update(shape=[10**6, 10**6])),
    ("corrupt or truncated", lambda entry: entry["keys"].update(data=entry["keys"]["data"][:-8])),
    ("corrupt or truncated", lambda entry: entry["keys"].update(shape=[1, 1])),
    ("do not match", lambda entry: entry.update(layers=entry["layers"][:1])),
    ("do not match", lambda entry: entry.update(palette=entry["keys"])),
]


def test_decoder_corruption_is_refused_in_python_and_javascript(model):
    entries = []
    for pattern, corrupt_entry in CORRUPTIONS:
        model_file = model.to_model_file()
        corrupt_entry(model_file.data["detail"])
        Path("bad.js").write_text(model_file.to_script(), encoding="utf-8")
        with pytest.raises(UserError, match=pattern):
            load_model("bad.js")
        entries.append(model_file.data["detail"])
    for (pattern, _), message in zip(
        CORRUPTIONS, run_view_job(model, "errors", entries=entries), strict=True
    ):
        assert re.search(pattern, message)


def run_view_job(model, job, **arguments):
    scripts = [script.read_text("utf-8") for script in SCRIPTS]
    payload = {"scripts": scripts, "model": model.to_model_file().data, "job": job, **arguments}
    return run_node(Path(__file__).with_name("view.js"), payload)


def test_verify_compares_the_pixels(model, tmp_path):
    report = verify(model)
    assert report.passed and len(report.pixels) == 4 and 0 < max(check.error for check in report.pixels) < 1

    shutil.copy(SCRIPTS[0], tmp_path)
    (tmp_path / SCRIPTS[1].name).write_text(SCRIPTS[1].read_text("utf-8").replace("0.54", "0.55"), "utf-8")
    result = CliRunner().invoke(app, ["verify", str(model.file), "--web", str(tmp_path)])
    assert result.exit_code and "FAIL" in result.output and "nca-detail.js" in str(result.exception)


@pytest.mark.parametrize("scale", [2, 4, 16])
def test_view_matches_python_at_every_scale(model, target, engine, grown_state, tiny_recipe, scale):
    side = len(target.rgba) * scale
    fine = np.array(Image.fromarray(target.fine).resize((side, side)))
    other = replace(target, scale=scale, draw_fine=lambda: fine)
    decoder = train_decoder(
        DecoderTrainer(model, [other], engine, replace(tiny_recipe, update_count=80, batch_size=256))
    )
    assert compute_detail_coverage(decoder, grown_state) > 0.2
    report = verify(replace(model, detail=decoder))
    assert report.passed and len(report.pixels) == 4


@pytest.mark.parametrize("alive_mask", [True, False])
def test_decoder_follows_the_models_rule(model, target, engine, tiny_recipe, alive_mask):
    """The same automaton on a torus, with a Laplacian whose weights are zero, and its blocks reordered."""
    w1, *others = model.weights
    identity, sobel_x, sobel_y, *laplacian = w1.split(model.network[0], 1)
    w1 = torch.cat([*(laplacian or [0 * identity]), sobel_y, identity, sobel_x], 1)
    config = RuleConfig(("laplacian", "sobel_y", "identity", "sobel_x"), "circular", alive_mask)
    variant = replace(model, checkpoints=[Checkpoint(1, (w1, *others))], rule=config, detail=None)
    recipe = replace(tiny_recipe, update_count=80, batch_size=256)
    variant = replace(variant, detail=train_decoder(DecoderTrainer(variant, [target], engine, recipe)))
    Path("variant.js").write_text(variant.to_model_file().to_script(), "utf-8")
    loaded = load_model("variant.js")
    assert loaded.detail.rule == config and verify(loaded).passed
    if alive_mask:
        assert compute_detail_coverage(loaded.detail, loaded.roll_out(engine, loaded.seeds(), [7], 300)) > 0.2


def test_view_decodes_only_changes_and_shows_only_whole_frames(model):
    result = run_view_job(model, "view")
    assert result["maxCallsPerFrame"] > 1 and result["tornFrameCount"] == 0
    assert not result["changedOutsideBox"]
    assert result["grownError"] == result["healedError"] == 0  # in levels, against a new view
    assert result["unchangedCount"] == 0 < result["damagedCount"] < result["newViewCount"] / 2
    assert result["pixelsAfterReset"] < 9 * 8 * 8


def test_compute_decoder_source_matches_stored_decoders():
    """A run finds its decoder by this hash, so it must not depend on Python names."""
    target = Target("dot", np.full((2, 2, 4), 255, np.uint8), (0, 0))
    assert compute_decoder_source([target], create_decoder_recipe(0.5), 3) == "5630fd23aed92caf"


def test_decoder_trainer_repeats_and_resumes_to_the_same_bytes(model, target, engine, tiny_recipe):
    uninterrupted = train_decoder(
        DecoderTrainer(model, [target], make_engine("cpu", threads=2), tiny_recipe)
    ).to_json()
    for stop in (1, 12):
        first, second = (DecoderTrainer(model, [target], engine, tiny_recipe) for _ in range(2))
        for _ in range(stop):
            first.step()
        second.load_state_dict(copy.deepcopy(first.state_dict()))
        assert train_decoder(second).to_json() == uninterrupted
    assert (
        train_decoder(DecoderTrainer(model, [target], engine, tiny_recipe, seed=1)).to_json()["keys"]
        != uninterrupted["keys"]
    )


def test_example_collector_aligns_an_offset_figure(model, target, engine):
    row, column = target.seed
    offset_model = replace(model, target=replace(target, seed=(row + 1, column - 1)))
    labels = [
        next(ExampleCollector(one, [target], engine).collect_examples(1, 0, 10**6)).labels
        for one in (model, offset_model)
    ]
    count = len(extract_patches([target])[0])
    unknown_fractions = [(values == count).float().mean() for values in labels]
    assert unknown_fractions[1] < unknown_fractions[0] + 0.03


def test_decoder_trainer_handles_a_family_with_different_scales(model, target, engine, tiny_recipe):
    """The second cue silences the rule, so its figure stays one black cell."""
    dot = np.zeros_like(target.rgba)
    dot[target.seed] = 0, 0, 0, 255
    cast = Cast("pair", (target, Target("dot", dot, target.seed)))
    cues = np.float32([[0], [-1000]]).repeat(128, 1)
    family = replace(model, cast=cast, checkpoints=[Checkpoint(1, model.checkpoints[-1].arrays, cues=cues)])
    recipe = replace(
        tiny_recipe,
        trajectory_count=6,
        example_count=30_000,
        update_count=300,
        batch_size=256,
        negative_count=200,
        layer_sizes=(48, 16),
    )
    decoder = train_decoder(DecoderTrainer(family, cast.targets, engine, recipe))
    disc, still = (family.under(cue).roll_out(engine, family.seeds(), [3], 200)[0] for cue in (0, 1))
    assert compute_psnr(draw(decoder, disc), target) > 40
    assert draw(decoder, still)[..., 3].sum() == pytest.approx(8 * 8, abs=1)  # a square; a blur has less


def test_should_use_decoder_follows_the_target_and_the_request(target):
    assert should_use_decoder(None, [target], loop=False)
    assert not should_use_decoder(None, [target, target], loop=True)
    assert not should_use_decoder(False, [target], loop=False)
    assert not any(should_use_decoder(None, [from_figure(name)], loop=False) for name in ("lizard", "pepe"))
    with pytest.raises(UserError, match="nothing finer"):
        should_use_decoder(True, [replace(target, scale=1, draw_fine=None)], loop=False)
    with pytest.raises(UserError, match="loop"):
        should_use_decoder(True, [target, target], loop=True)


def test_composite_over_matches_the_same_figure_on_another_grid(target):
    wider = Target("old", np.pad(target.rgba, ((1, 0), (3, 2), (0, 0))), target.seed)
    assert np.array_equal(transfer_image(target, wider).fine, np.pad(target.fine, ((8, 0), (24, 16), (0, 0))))
    assert transfer_image(target, replace(target, rgba=target.rgba[::-1, ::-1])) is None


def test_train_resumes_an_interrupted_decoder(target, engine, monkeypatch):
    options = {"steps": 8, "engine": engine, "name": "disc"}
    uninterrupted = train("regenerar", target, web="other", runs="others", **options).file.read_bytes()

    def stop(progress):
        if progress.phase == "detail" and progress.step == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(callbacks, "REPORT_INTERVAL_SECONDS", -1)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(callbacks, "SAVE_INTERVAL_SECONDS", -1)
        train("regenerar", target, on_progress=stop, **options)
    assert list_models()[0].status == "unfinished"
    reports = []
    assert (
        train("regenerar", target, on_progress=reports.append, **options).file.read_bytes() == uninterrupted
    )
    assert (reports[0].phase, reports[0].step, reports[-1].done) == ("detail", 11, 1)
    assert not Path("modelos/disc/detail.safetensors").exists()


def test_train_from_a_parent_adds_only_the_decoder(photo_path, monkeypatch, tiny_recipe):
    def run_train(*arguments):
        result = CliRunner().invoke(
            app, ["train", "regenerar", "--imagen", str(photo_path), "--size", "10", *arguments, "--json"]
        )
        assert result.exit_code == 0, result.exception
        return load_model(json.loads(result.stdout)[0]["name"])

    monkeypatch.setattr("nca_lab.training.settings.create_decoder_recipe", lambda _: tiny_recipe)
    plain = run_train("--pasos", "3", "--no-detail", "--name", "mine")
    monkeypatch.setattr(run, "Training", None)  # so that training the automaton again would fail
    added = run_train("--from", "mine", "--detail")
    assert plain.detail is None and added.name == "mine" and added.detail.scale == 8
    assert added.to_model_file().data["checkpoints"] == plain.to_model_file().data["checkpoints"]

    other = run_train(
        "--from", "mine", "--detail", "--seed", "1"
    )  # it would replace a decoder, so it is a copy
    assert other.name == "mine-2" and other.detail.source != added.detail.source
    assert load_model("mine").detail.to_json() == added.detail.to_json()
    assert [entry.detail for entry in list_models()[:3]] == [8, 8, None]


def test_diagnose_model_reports_a_blurred_figure(training_result, target):
    plan = make_plan("regenerar", target, recipe="quick")
    assert diagnose_model(replace(training_result.quality, poor=None), plan, "disc") is None
    assert "blurred" in diagnose_model(
        replace(training_result.quality, poor=None, in_focus=0.9), plan, "disc"
    )


def test_render_reproduces_the_stored_sample(engine):
    sample = Path(__file__).parents[2] / "samples/nca/detail-1"
    frame = render(load_model(sample / "disc.js"), "frame.png", at=300, engine=engine)
    actual, expected = (premultiply(np.array(Image.open(file))) for file in (frame, sample / "disc.png"))
    assert np.abs(actual - expected).max() < 2 / 255


def test_render_uses_the_decoder(model, target, engine):
    frame = np.array(Image.open(render(model, "frame.png", at=300, engine=engine)))
    assert compute_psnr(premultiply(frame), target) > 40
