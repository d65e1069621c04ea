"""What a user can change from Python: the recipe, the loss, the rule and the loop."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from labkit.errors import UserError
from nca_lab import rule
from nca_lab.engines import make_engine
from nca_lab.evaluate import evaluate
from nca_lab.model import load_model
from nca_lab.module import Automaton
from nca_lab.training import train
from nca_lab.training.recipe import FAST
from nca_lab.training.schema import deserialize_recipe

pytestmark = pytest.mark.usefixtures("short_evaluation")

SHORT_RECIPE = replace(FAST, steps=3, rollout=(4, 6))


@pytest.fixture
def train_few_steps(small_target):
    return lambda recipe=SHORT_RECIPE, **options: (
        train("regenerar", small_target, recipe=recipe, hidden=8, **options).model
    )


def have_equal_weights(one, other):
    return all(map(torch.equal, one.weights, other.weights))


def test_train_stores_recipe_and_starts_new_run_if_it_changes(train_few_steps):
    other = replace(SHORT_RECIPE, rate=3e-3)
    first, second, again = train_few_steps(), train_few_steps(other), train_few_steps(other)
    assert [first.name, second.name, again.name] == ["regenerar", "regenerar-2", "regenerar-2"]
    assert not have_equal_weights(first, second)
    stored = json.loads(Path("modelos/regenerar-2/run.json").read_text("utf-8"))["settings"]["recipe"]
    assert deserialize_recipe(stored) == other


def test_fire_rate_is_stored_in_model(train_few_steps):
    default, synchronous = train_few_steps(), train_few_steps(replace(SHORT_RECIPE, fire_rate=1.0))
    assert not have_equal_weights(default, synchronous)
    assert (default.to_model_file().data["format"], synchronous.to_model_file().data["format"]) == (1, 2)
    engine = make_engine()
    assert torch.equal(
        *(load_model(synchronous.name).roll_out(engine, synchronous.seeds(), [key], 5) for key in (1, 2))
    )


@pytest.mark.parametrize(
    "values",
    [
        {"batch_size": 0},
        {"pool_size": 2},
        {"rollout": 64},
        {"rollout": (9, 3)},
        {"rate": "1"},
        {"fire_rate": 0},
    ],
    ids=str,
)
def test_recipe_rejects_invalid_values(values):
    with pytest.raises(UserError, match="must be"):
        replace(FAST, **values)


def test_train_uses_custom_loss_and_starts_new_run_if_it_changes(train_few_steps):
    def create_loss(weight):
        return lambda states, target: rule.loss(states, target) + weight * states.abs().mean((1, 2, 3))

    default, zero_penalty, penalized, again = (
        train_few_steps(),
        *(train_few_steps(loss=create_loss(weight)) for weight in (0, 1, 1)),
    )
    torch.testing.assert_close(zero_penalty.weights, default.weights, atol=1e-4, rtol=0)
    assert not torch.allclose(penalized.weights.w2, default.weights.w2, atol=1e-4)
    assert [penalized.name, again.name] == ["regenerar-3", "regenerar-3"]


@pytest.mark.parametrize(
    "loss", [3, lambda s, t: s.mean(), lambda s, t: 0.5, lambda s, t: torch.ones(len(s))]
)
def test_train_rejects_invalid_loss_before_writing(train_few_steps, tmp_path, loss):
    with pytest.raises(UserError, match="loss must"):
        train_few_steps(loss=loss)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "edited"),
    [
        ("perceive", lambda state, *_: torch.cat(3 * [0 * state], -1)),
        ("loss", lambda state, target: (state[..., :4] - target).abs().mean((1, 2, 3))),
    ],
)
def test_train_follows_edited_rule_module(train_few_steps, monkeypatch, name, edited):
    monkeypatch.setattr(
        "nca_lab.model.get_step_scale", lambda side: 0.01
    )  # Evaluation is slow on the reference engine.
    before = train_few_steps()
    monkeypatch.setattr(rule, name, edited)
    assert not torch.allclose(train_few_steps().weights.w2, before.weights.w2, atol=1e-4)


def test_automaton_module_loads_trains_and_saves(small_target):
    loaded, gallery = Automaton.load("pepe"), load_model("pepe")
    assert have_equal_weights(loaded.model("a"), gallery)

    automaton = Automaton(small_target, hidden=8)
    optimiser, target = (
        torch.optim.Adam(automaton.parameters(), 1e-2),
        torch.from_numpy(small_target.premultiplied()),
    )
    losses = []
    for _ in range(12):
        optimiser.zero_grad()
        losses.append(rule.loss(automaton(automaton.seeds(), 8), target).mean())
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.95 * losses[0]
    saved = automaton.save("mine", web="w2")
    assert have_equal_weights(load_model("w2/modelos/mine.js"), automaton.model("a"))
    assert saved.details["quality"]["hold"] == evaluate(saved).hold
