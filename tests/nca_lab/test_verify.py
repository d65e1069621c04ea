import math
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

import nca_lab.model
from labkit.errors import UserError
from labkit.site.pages import get_pages_directory
from nca_lab import model_schema, rule
from nca_lab.detail import decoder, drawing, palette
from nca_lab.model import load_model
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA
from nca_lab.rule_config import ARTICLE_FILTERS, ARTICLE_RULE, RuleConfig
from nca_lab.rule_edits import mark_rule_edit
from nca_lab.verify import _avoid_alive_threshold, verify
from tests.nca_lab.model_helpers import MODELS, add_cues, create_random_model


def write_edited_script(directory, *replacements):
    script = (get_pages_directory() / "nca.js").read_text(encoding="utf-8")
    for old, new in replacements:
        assert old in script
        script = script.replace(old, new)
    (directory / "nca.js").write_text(script, encoding="utf-8")
    return directory


def test_verify_passes_for_the_lizard(tmp_path):
    report = verify(load_model("gallery/regenerar"), tmp_path)
    assert report.passed and 0 < report.error < 1e-5
    assert report.numbers == 82_944
    assert len(report.checks) == 1 + 3 * 2 * 2
    assert report.script == get_pages_directory() / "nca.js"


@pytest.mark.parametrize("name", ["torus", "unmasked", "eight filters", "texture"])
def test_verify_follows_the_rule_and_rotates_only_if_it_can(tmp_path, name):
    report = verify(MODELS[name], tmp_path)
    assert report.passed and report.error > 0
    assert any("rotated" in check.name for check in report.checks) == (name in ("torus", "texture"))


@pytest.mark.parametrize("seed", range(3))
def test_verify_passes_for_random_rules(tmp_path, seed):
    rng = np.random.default_rng(seed)
    pool = [*ARTICLE_FILTERS, "laplacian", *rng.normal(0, 0.5, (4, 3, 3))]
    filters = [pool[index] for index in rng.integers(len(pool), size=rng.integers(1, 9))]
    config = RuleConfig(filters, ("circular", "zeros")[seed % 2], alive_mask=seed < 2)
    assert verify(create_random_model(config), tmp_path).passed


@pytest.mark.parametrize("sizes", [{"channels": 4, "hidden": 1}, {"scale": 2}], ids=["smallest", "diverging"])
def test_verify_passes_for_extreme_models(tmp_path, sizes):
    assert verify(create_random_model(**sizes), tmp_path).passed


@pytest.mark.parametrize(
    ("model", "old", "new"),
    [
        (MODELS["article"], "?? model.fireRate ", ""),
        (add_cues(create_random_model()), "options.cue ?? 0", "0"),
        (MODELS["loop"], "Math.floor(steps / beat)", "Math.floor((steps + 1) / beat)"),
    ],
    ids=["fire rate", "family", "loop"],
)
def test_verify_requires_the_script_to_read_the_model(tmp_path, model, old, new):
    assert verify(model, tmp_path).passed
    assert not verify(model, write_edited_script(tmp_path, (old, new))).passed


def test_verify_compares_the_last_checkpoint(tmp_path):
    model = create_random_model()
    longer = replace(model, checkpoints=[*create_random_model(scale=0.3).checkpoints, *model.checkpoints])
    assert verify(longer, tmp_path) == verify(model, tmp_path)


SCRIPT_BUGS = {
    "transposed Sobel": ("article", "[-1, 0, 1, -2, 0, 2, -1, 0, 1]", "[-1, -2, -1, 0, 0, 0, 1, 2, 1]"),
    "swapped channels": ("article", "state[(offset + c) | 0]", "state[offset + (c < 2 ? 1 - c : c)]"),
    "no first mask": ("article", "#clearDeadCells(before, after);", "#clearDeadCells(after, after);"),
    "no second mask": ("article", "#clearDeadCells(before, after);", "#clearDeadCells(before, before);"),
    "opposite rotation": ("article", "Math.sin(angle)", "-Math.sin(angle)"),
    "shifted hash": ("article", "mixBits(key) + steps", "mixBits(key) + steps + 1"),
    "no output bias": ("article", "new DenseLayer(w2, b2)", "new DenseLayer(w2, b2.fill(0))"),
    "wrapped borders": ("article", 'this.rule.padding === "zeros"', "false"),
    "white seed": ("article", "fill(1, start + ALPHA,", "fill(1, start,"),
    "unwrapped borders": ("torus", 'this.rule.padding === "zeros"', "true"),
    "masked texture": ("texture", "if (!this.rule.aliveMask)", "if (false)"),
}


@pytest.mark.parametrize("bug", SCRIPT_BUGS)
def test_verify_detects_a_bug_in_the_script(tmp_path, bug):
    model_name, old, new = SCRIPT_BUGS[bug]
    report = verify(MODELS[model_name], write_edited_script(tmp_path, (old, new)))
    assert not report.passed and report.error > 1e-3


def test_verify_fails_on_nan(tmp_path):
    report = verify(
        MODELS["article"], write_edited_script(tmp_path, ("this.steps++;", "this.state[0] = NaN;"))
    )
    assert not report.passed and report.error == math.inf


def test_verify_reports_a_syntax_error(tmp_path):
    with pytest.raises(UserError, match="SyntaxError"):
        verify(MODELS["article"], write_edited_script(tmp_path, ("class DenseLayer {", "class {")))


def test_verify_needs_the_same_edit_in_both_languages(tmp_path, monkeypatch):
    stock_propose = rule.propose
    with monkeypatch.context() as patch:
        patch.setattr(rule, "propose", lambda weights, perception: stock_propose(weights, perception) / 2)
        model = create_random_model(mark_rule_edit(ARTICLE_RULE))
        with pytest.raises(UserError, match=r"edited rule\.py"):
            verify(model, tmp_path)
        mark = "EDIT_HASH = undefined", f'EDIT_HASH = "{model.rule.edit_hash}"'
        assert not verify(model, write_edited_script(tmp_path, mark)).passed
        assert verify(model, write_edited_script(tmp_path, mark, ("= update[c];", "= update[c] / 2;"))).passed
    with pytest.raises(UserError, match=r"edited rule\.py"):
        verify(model, tmp_path)


def test_avoid_alive_threshold_perturbs_only_an_ambiguous_cell():
    # The cell's next alpha is just above the threshold in float64, and equal to it in float32.
    model = create_random_model(scale=0)
    state = model.seeds()
    state[..., ALPHA] *= ALIVE_THRESHOLD
    model.weights.b2[ALPHA] = 1e-9
    next_alpha = state[..., ALPHA].max().double() + model.weights.b2[ALPHA].double()
    assert next_alpha > ALIVE_THRESHOLD and next_alpha.to(torch.float32) == ALIVE_THRESHOLD
    perturbed = _avoid_alive_threshold(state, [model.weights], model.rule, [0.0])
    assert perturbed[..., ALPHA].max() + model.weights.b2[ALPHA] > ALIVE_THRESHOLD + 1e-4
    assert (perturbed != state).sum() == 1


@pytest.mark.parametrize(
    ("script_name", "modules", "constant_count"),
    [("nca.js", [model_schema, rule, nca_lab.model], 7), ("nca-detail.js", [decoder, drawing, palette], 10)],
)
def test_script_constants_equal_pythons(script_name, modules, constant_count):
    """These scripts are written by hand, and `verify` does not exercise their limits."""
    expected = {name: value for module in modules for name, value in vars(module).items()}
    pattern = r"^  const ([A-Z_]+) = ([\d.]+)(?: \*\* (\d+))?;"
    matches = re.findall(pattern, (get_pages_directory() / script_name).read_text("utf-8"), re.MULTILINE)
    actual = {name: float(base) ** int(power or 1) for name, base, power in matches if name in expected}
    assert len(actual) == constant_count and actual == {name: expected[name] for name in actual}
