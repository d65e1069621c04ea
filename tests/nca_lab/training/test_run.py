from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from labkit.errors import UserError, format_option
from labkit.runs import STATE_FILE_NAME, list_runs
from nca_lab.engines import make_engine
from nca_lab.engines.cpu import CpuEngine
from nca_lab.model import load_model
from nca_lab.targets import from_figure
from nca_lab.tasks import create_task
from nca_lab.training import Training, make_plan, train, train_many
from nca_lab.training.recipe import RECIPES
from nca_lab.training.runs import resource_estimates
from nca_lab.training.runs.threads import ThreadAllocator


def test_train_learns_to_grow_hold_and_regenerate(small_target):
    result = train("regenerar", small_target, steps=400)
    assert result.quality.hold < 2e-4
    assert result.quality.wounds_healed > 0.8
    assert result.advice is None
    model = load_model("regenerar")
    assert [checkpoint.step for checkpoint in model.checkpoints] == [25, 50, 100, 200, 400]
    assert model.checkpoints[0].photos.keys() == {"young", "old", "wounded", "healed"}
    assert len(model.details["loss"]["values"]) == 40
    assert all(map(torch.equal, model.weights, result.model.weights))


def test_train_gives_advice_for_poor_model(small_target):
    assert format_option("steps", 4000) in train("regenerar", small_target, steps=2).advice


def test_train_output_depends_on_seed_and_not_on_thread_count(small_target):
    def get_model_bytes(threads, seed):
        engine = make_engine("cpu", threads=threads)
        return train(
            "regenerar", small_target, steps=20, seed=seed, engine=engine, force=True
        ).file.read_bytes()

    assert get_model_bytes(1, 5) == get_model_bytes(2, 5) != get_model_bytes(2, 6)


@pytest.mark.parametrize(
    ("experiment", "recipe"), [("regenerar", "fast"), ("regenerar", "paper"), ("crecer", "fast")]
)
def test_train_resumes_to_same_bytes(small_target, interrupt_at, short_evaluation, experiment, recipe):
    recipe = replace(RECIPES[recipe], pool_size=32, rollout=(8, 12))
    options = {"steps": 34, "recipe": recipe, "hidden": 32}
    uninterrupted = train(experiment, small_target, web="alone/web", runs="alone/runs", **options)
    for step in (13, 27, 34):
        with pytest.raises(KeyboardInterrupt):
            train(experiment, small_target, on_progress=interrupt_at(step), **options)
        if step == 27:
            assert [checkpoint.step for checkpoint in load_model(experiment).checkpoints] == [25]
    steps = []
    resumed = train(experiment, small_target, on_progress=steps.append, **options)
    assert steps == []
    assert resumed.file.read_bytes() == uninterrupted.file.read_bytes()
    for file_name in (STATE_FILE_NAME, "metrics.csv"):
        actual, expected = (Path(runs, experiment, file_name) for runs in ("modelos", "alone/runs"))
        assert actual.read_bytes() == expected.read_bytes()


def test_train_resumes_on_another_engine(small_target, interrupt_at):
    with pytest.raises(KeyboardInterrupt):
        train(
            "regenerar",
            small_target,
            steps=4,
            hidden=16,
            engine="reference",
            threads=1,
            on_progress=interrupt_at(2),
        )
    events = []
    train("regenerar", small_target, steps=4, hidden=16, on_progress=events.append)
    assert [(progress.name, progress.step) for progress in events] == [("regenerar", 3), ("regenerar", 4)]


@pytest.mark.parametrize("option", ["steps", "seed", "channels", "hidden"])
@pytest.mark.parametrize("value", [-1, 8.5, float("nan"), 10**30, "8", True])
def test_train_rejects_invalid_integer_before_writing(small_target, tmp_path, option, value):
    with pytest.raises(UserError, match="must be"):
        train("regenerar", small_target, **{option: value})
    assert not any(tmp_path.iterdir())


def test_estimate_progress_accounts_for_cheap_early_steps():
    fast, paper = (create_task(make_plan(recipe=recipe), torch.device("cpu")) for recipe in ("fast", "paper"))
    assert np.interp([0, 4000], *resource_estimates.estimate_progress(fast)).tolist() == [0, 1]
    assert 0.08 < np.interp(1000, *resource_estimates.estimate_progress(fast)) < 0.15
    assert np.interp(1000, *resource_estimates.estimate_progress(paper)) == pytest.approx(0.25)


def test_save_state_reports_full_disk_and_keeps_previous_state(small_target, save_and_report_every_step):
    resource = pytest.importorskip("resource")
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_file_size(progress):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, original_limits[1]))

    try:
        with pytest.raises(UserError, match=r"Cannot write .*state\.safetensors"):
            train("regenerar", small_target, steps=4, on_progress=limit_file_size)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    events = []
    train("regenerar", small_target, steps=4, on_progress=events.append)
    assert events[0].step == 2


def test_force_keeps_old_run_if_site_is_unwritable(small_target):
    train("regenerar", small_target, steps=1)
    Path("file").touch()
    with pytest.raises((UserError, OSError)):
        train("regenerar", small_target, steps=2, force=True, web=Path("file/web"))
    assert [(run.settings["recipe"]["steps"], run.finished) for run in list_runs()] == [(1, True)]


def test_warm_start_loads_pool_and_optimiser_only_for_same_target(small_target, monkeypatch):
    parent = train("regenerar", small_target, steps=12, hidden=32).model
    starts, train_step = [], Training.train_step

    def spy(trainer):
        same_weights = all(map(torch.equal, trainer.weights, parent.weights))
        starts.append(
            (same_weights, trainer.update_count, bool(trainer.pool.state_dict()["losses"].min() < 1))
        )
        return train_step(trainer)

    monkeypatch.setattr(Training, "train_step", spy)
    assert train("regenerar", parent=parent, steps=1).model.name == "regenerar-2"
    train("regenerar", from_figure("pepe", size=10), parent=parent, steps=1)
    assert starts == [(True, 12, True), (True, 0, False)]
    with pytest.raises(UserError, match="would delete"):
        train("regenerar", parent=parent, steps=1, force=True)
    with pytest.raises(UserError, match="32 hidden units"):
        train("regenerar", parent=parent, hidden=64)


def test_train_many_matches_separate_runs(small_target):
    plans = [
        make_plan("regenerar", target, steps=6)
        for target in (small_target, from_figure("pepe", size=10), small_target)
    ]
    results = train_many(plans, force=True, engine="cpu", threads=2)
    assert [result.model.name for result in results] == ["regenerar", "pepe-regenerar", "regenerar-2"]
    assert (
        results[0].file.read_bytes()
        == train("regenerar", small_target, steps=6, web=Path("w"), runs=Path("r")).file.read_bytes()
    )


def test_thread_allocator_rebalances_when_jobs_finish():
    allocator = ThreadAllocator(thread_count=5, job_count=3, concurrency=2)
    with allocator.acquire_engine("cpu") as longest:
        with allocator.acquire_engine("cpu") as first:
            assert (longest.threads, first.threads) == (2, 3)
        assert longest.threads == 2  # Another job is about to start.
        with allocator.acquire_engine("cpu") as second:
            assert second.threads == 3
        assert longest.threads == 5


def test_train_many_skips_finished_runs_after_interrupt(small_target, save_and_report_every_step):
    def interrupt_second_run(progress):
        if (progress.name, progress.step) == ("pepe-crecer", 2):
            raise KeyboardInterrupt

    plans = [make_plan("crecer", target, steps=3) for target in (small_target, from_figure("pepe", size=10))]
    with pytest.raises(KeyboardInterrupt):
        train_many(plans, engine="cpu", threads=1, on_progress=interrupt_second_run)
    events = []
    train_many(plans, engine="cpu", threads=1, on_progress=events.append)
    assert [(progress.name, progress.step) for progress in events] == [("pepe-crecer", 3)]
    assert [(run.name, run.finished) for run in list_runs()] == [("crecer", True), ("pepe-crecer", True)]


def test_train_rejects_insufficient_memory_before_writing(monkeypatch, tmp_path):
    monkeypatch.setattr(resource_estimates, "get_free_bytes", lambda _: 2**30)
    with pytest.raises(UserError, match="GB of memory"):
        train("regenerar", from_figure("lizard", size=128), recipe="paper", engine=CpuEngine(2))
    assert not any(tmp_path.iterdir())
