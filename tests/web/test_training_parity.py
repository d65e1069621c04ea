"""The JavaScript port of training, run in Node against the Python original."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from labkit.site.pages import get_pages_directory
from labkit.system.node import run_node
from nca_lab.alignment import find_training_offsets, shift_grids
from nca_lab.engines import make_engine
from nca_lab.optimiser import Soap
from nca_lab.rule import Weights
from nca_lab.targets import from_figure, from_image
from nca_lab.training.plan import make_plan
from nca_lab.training.recipe import QUICK_FROM_STARTER
from nca_lab.training.trainer import Training
from nca_lab.training.watchdog import CHECK_INTERVAL_STEPS, Watchdog
from scripts.generators.nca_training import serialize_recipe
from tests.web.module_helpers import bundle_module

CONVERT_TO_FLOATS = """const toFloats = (lists) => Object.fromEntries(
    Object.entries(lists).map(([name, list]) => [name, Float32Array.from(list)]));"""


def run_in_node(function, argument, **module_paths):
    """Call the JavaScript `function`, with each module of web/src/ in `module_paths` as a global."""
    modules = [bundle_module(path, name) for name, path in module_paths.items()]
    scripts = [(get_pages_directory() / "nca.js").read_text("utf-8"), *modules, CONVERT_TO_FLOATS, function]
    return run_node(Path(__file__).with_name("run_in_node.js"), {"scripts": scripts, "argument": argument})


def convert_to_lists(**tensors):
    return {name: tensor.flatten().tolist() for name, tensor in tensors.items()}


def get_relative_error(actual, expected):
    expected = np.ravel(expected)
    return np.linalg.norm(np.ravel(actual) - expected) / np.linalg.norm(expected)


class RecordingGenerator:
    """Wraps a NumPy generator, and records the method, the limits and the value of each draw."""

    def __init__(self, generator):
        self.generator, self.draws = generator, []

    def random(self):
        return self.record("random", [], self.generator.random())

    def uniform(self, low, high, size=None):
        return self.record("uniform", [low, high], self.generator.uniform(low, high, size))

    def integers(self, low, high=None, size=None, endpoint=False):
        limits = [0, low] if high is None else [low, high + endpoint]
        return self.record("integers", limits, self.generator.integers(*limits, size))

    def choice(self, size, count, replace):
        chosen = self.generator.choice(size, count, replace)
        self.draws.append(["choice", [size, count], chosen.tolist()])
        return chosen

    def record(self, method, limits, values):
        self.draws += [[method, limits, value] for value in np.ravel(values).tolist()]
        return values


def run_in_float64(method):
    """In float32, SOAP's first updates are partly rounding noise, which a port cannot reproduce."""

    def compute_update(optimiser, layer, gradient, *schedule):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch.Tensor, "float", torch.Tensor.double)
            optimiser.state = {name: tensor.double() for name, tensor in optimiser.state.items()}
            result = method(optimiser, layer.double(), gradient.double(), *schedule)
        return result.float()

    return compute_update


def test_trainer_matches_python_given_same_random_draws(monkeypatch):
    """A small pool and a short run, to cover each kind of damage and every stage of the schedule."""
    changes = {
        "steps": 18,
        "pool_size": 6,
        "rollout": (9, 14),
        "rate": 2e-3,  # A high rate amplifies rounding errors.
        "damaged_sample_count": 2.3,
        "stroke_damage_probability": 0.5,
        "refinement_fraction": 0.3,
        "huber_delta": 0.2,
        "half_plane_damage_probability": 0.4,
        "gradient_norm_exponent": (0.3, 0.8),
    }
    target = from_figure("lizard", size=12)
    settings = make_plan("regenerar", target, recipe=replace(QUICK_FROM_STARTER, **changes))
    training = Training(settings, make_engine("cpu", threads=1))
    starter = training.weights
    recorders, default_rng = {}, np.random.default_rng

    def create_recording_rng(seed):
        recorders[seed[1]] = RecordingGenerator(default_rng(seed))
        return recorders[seed[1]]

    monkeypatch.setattr(np.random, "default_rng", create_recording_rng)
    monkeypatch.setattr(Soap, "compute_update", run_in_float64(Soap.compute_update))
    losses = [training.train_step().losses.tolist() for _ in range(changes["steps"])]

    height, width, _ = target.rgba.shape
    actual = run_in_node(
        """async ({ shape, recipe, grids, draws }) => {
            const replayDraws = (step) => new Proxy({}, { get: (_, method) => (...limits) => {
                const [expectedMethod, expectedLimits, value] = draws[step].shift();
                const [actual, expected] = [`${[method, limits]}`, `${[expectedMethod, expectedLimits]}`];
                if (actual !== expected) throw new Error(`expected the draw ${expected}, got ${actual}`);
                return value;
            } });
            const { HIDDEN_SIZE: hidden, STARTER } = constants;
            const model = { format: 1, ...shape, hidden, seed: [0, 0], checkpoints: [STARTER] };
            const weights = NCA.readWeights(model);
            const config = { shape, hiddenSize: hidden, recipe, weights, ...toFloats(grids) };
            const evaluateSample = await loss.createSampleEvaluator(config);
            const training = new trainer.Trainer(config, (samples) => samples.map(evaluateSample));
            const losses = [];
            for (let step = 1; step <= recipe.steps; step++)
                losses.push((await training.trainStep(replayDraws(step))).map(({ loss }) => loss));
            return { losses, ...training.weights };
        }""",
        {
            "shape": {"height": height, "width": width, "channels": settings.channels},
            "recipe": serialize_recipe(settings.effective_recipe),
            "grids": convert_to_lists(target=target.premultiplied(), seedState=training.task.seed_state),
            "draws": {step: recorder.draws for step, recorder in recorders.items()},
        },
        constants="generated/nca-training.js",
        loss="nca/training/loss.js",
        trainer="nca/training/trainer.js",
    )
    for name in ("w1", "b1", "w2"):
        start = getattr(starter, name).flatten().numpy()
        assert (
            get_relative_error(
                actual[name] - start, getattr(training.weights, name).flatten().numpy() - start
            )
            < 2e-3
        )
    assert np.array(actual["losses"]) == pytest.approx(np.array(losses), rel=1e-3)


@pytest.mark.parametrize("offset", [(0, 0), (2, -1), (-4, 3), (5, 0), (9, 0)])
def test_alignment_matches_python(offset):
    target = torch.from_numpy(from_figure("lizard", size=12).premultiplied())
    states = (target.repeat(1, 1, 2) + 0.05 * torch.randn(*target.shape[:2], 8)).roll(offset, (0, 1))[None]
    offsets = find_training_offsets(states, target)
    actual = run_in_node(
        """({ shape, grids }) => {
            const { state, target } = toFloats(grids);
            const { rows, columns } = port.findTrainingOffset(state, target, shape);
            return [[rows, columns], port.shiftGrid(state, shape, -rows, -columns)];
        }""",
        {
            "shape": dict(zip(("height", "width", "channels"), states.shape[1:], strict=True)),
            "grids": convert_to_lists(state=states, target=target),
        },
        port="nca/training/alignment.js",
    )
    assert actual == [offsets[0].tolist(), shift_grids(states, -offsets).flatten().tolist()]
    assert (actual[0] == list(offset)) == (offset[0] <= 5)  # The margin of this grid is 5 cells.


def test_watchdog_rolls_back_like_python():
    """Each weight is the number of the step that made it. A step is healthy if one of two cells is opaque."""

    def create_weights(step):
        return Weights(*[torch.tensor([step])] * 4)

    alphas = [[1, 0], [1, 0], [1, 0], [0, 0], [1, 1], [0, 0], [1, 0], [0, 0]]
    alphas = torch.tensor(alphas).repeat_interleave(CHECK_INTERVAL_STEPS, 0)
    states = alphas[:, :, None].expand(-1, 2, 4).float()
    watchdog, expected = Watchdog(create_weights(0)), []
    for step, alpha in enumerate(alphas, 1):
        watchdog.record_step(alpha.sum() == 1)
        if watchdog.has_diverged(step, create_weights(step)):
            expected.append([step, int(watchdog.roll_back(step, create_weights(-1)).b1), watchdog.lr_scale])
    actual = run_in_node(
        """(states) => {
            const watchdog = new port.Watchdog({ weights: 0, target: states[0], shape: { channels: 4 } });
            return states.flatMap((state, i) => {
                watchdog.recordStep([{ state, loss: 0 }]);
                const hasDiverged = watchdog.hasDiverged(i + 1, i + 1);
                return hasDiverged ? [[i + 1, watchdog.rollBack(-1), watchdog.lrScale]] : [];
            });
        }""",
        states.flatten(1).tolist(),
        port="nca/training/watchdog.js",
    )
    assert actual == expected and len(actual) == 4


def test_target_preparation_matches_python():
    rng, drawings = np.random.default_rng(0), []
    for component_count in (1, 2, 3, 5, 8, 13):
        drawings.append(Image.new("RGBA", (40, 40)))
        for left, top, side in rng.integers([0, 0, 1], [36, 36, 12], (component_count, 3)).tolist():
            colour = (*rng.integers(256, size=3).tolist(), int(rng.choice([30, 50, 80, 255, 255])))
            ImageDraw.Draw(drawings[-1]).ellipse((left, top, left + side, top + side), colour)
    actual = run_in_node(
        """(drawings) => drawings.map((bytes) => {
            const grid = target.centerOnGrid(Uint8ClampedArray.from(bytes));
            const seedCell = target.chooseSeedCell(grid);
            return [grid, seedCell, images.premultiply(target.connectComponents(grid, seedCell))];
        })""",
        [np.ravel(drawing).tolist() for drawing in drawings],
        target="nca/training/target.js",
        images="nca/images.js",
    )
    targets = list(map(from_image, drawings))
    for (grid, seed, colours), target in zip(actual, targets, strict=True):
        assert grid == target.rgba.ravel().tolist()
        assert divmod(seed, 72) == target.seed
        assert np.abs(colours - target.bridged().premultiplied().ravel()).max() < 1 / 255
    assert sum((target.bridged().rgba != target.rgba).any() for target in targets) >= 4
