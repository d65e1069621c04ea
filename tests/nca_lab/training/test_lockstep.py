"""Batched training matches separate training. The CPU engine is used, with the GPU's dense pool."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from nca_lab import cuda_graphs
from nca_lab.engines.cpu import CpuEngine
from nca_lab.targets import from_figure
from nca_lab.tasks import create_task
from nca_lab.training import Training, make_plan, train, train_many
from nca_lab.training.lockstep import BatchedTrainer, TrainerBarrier
from nca_lab.training.pool import DensePool
from nca_lab.training.recipe import FAST, FAST_REFINED
from nca_lab.training.runs import parallel

pytestmark = pytest.mark.usefixtures("short_evaluation")

# Adam, because SOAP's first updates amplify rounding errors. test_optimiser.py tests stacked SOAP.
RECIPE = replace(
    FAST_REFINED, stroke_interval_steps=2, steps=55, pool_size=6, rollout=(4, 7), optimiser="adam", rate=2e-3
)
FIGURES = "lizard", "pepe", "crewmate"


@pytest.fixture(autouse=True)
def dense_pools(monkeypatch):
    monkeypatch.setattr("nca_lab.training.trainer.create_pool", DensePool)


def create_plan(figure, recipe=RECIPE, size=18, **options):
    return make_plan(
        target=from_figure(figure, size=size), recipe=recipe, hidden=16, laplacian=False, **options
    )


def test_trainer_barrier_aligns_steps_and_matches_separate_training(monkeypatch):
    separate, batched = (
        [Training(create_plan(figure), CpuEngine(1)) for figure in FIGURES] for _ in range(2)
    )
    for trainer in separate:
        trainer.fit()
    for _ in range(7):
        batched[1].step()
    group_sizes, run_steps, lockstep = [], BatchedTrainer.run_steps, TrainerBarrier()
    monkeypatch.setattr(
        BatchedTrainer,
        "run_steps",
        lambda stack: (group_sizes.append(len(stack.members)), run_steps(stack))[1],
    )

    def fit(trainer, step):
        trainer.fit(step=step)

    contexts = [lockstep.join(trainer) for trainer in batched]
    with contexts[0] as first, contexts[1] as second, contexts[2] as third, ThreadPoolExecutor(3) as threads:
        list(threads.map(fit, batched, [first, second, third]))
    assert (group_sizes[0], group_sizes[-1]) == (2, 3)
    for actual, expected in zip(batched, separate, strict=True):
        torch.testing.assert_close(actual.layers, expected.layers, atol=1e-4, rtol=0)
        torch.testing.assert_close(actual.pool.states, expected.pool.states, atol=1e-3, rtol=0)
        assert actual.watchdog.healthy_step_count == expected.watchdog.healthy_step_count == 2
        models = actual.model("a"), expected.model("a")
        assert [[checkpoint.step for checkpoint in model.checkpoints] for model in models] == 2 * [
            [25, 50, 55]
        ]
        assert models[0].details["loss"]["values"] == pytest.approx(
            models[1].details["loss"]["values"], rel=0.01
        )
    assert not torch.allclose(separate[0].layers[1], separate[1].layers[1], atol=1e-3)


def test_batched_trainer_launch_count_is_independent_of_model_count(monkeypatch):
    """Counted with the CUDA engine, on PyTorch's `meta` device, which computes nothing."""
    pytest.importorskip("triton")
    from nca_lab.engines.cuda import engine

    class Counter(TorchDispatchMode):
        calls = 0

        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            self.calls += 1
            return function(*arguments, **options or {})

    monkeypatch.setattr(cuda_graphs.GraphCache, "run", lambda *arguments: None)
    plan = create_plan("lizard", FAST, size=8)

    def calls(figures):
        stack = BatchedTrainer([Training(plan, engine.CudaEngine("meta")) for _ in range(figures)])
        stack.step_count = stack.update_count = 3001
        stack.train_step()
        with Counter() as counter:
            stack.train_step()
        return counter.calls

    assert 0 < calls(16) == calls(2)


def test_get_batch_key_differs_unless_random_numbers_and_shapes_match():
    def get_batch_key(plan):
        return create_task(plan, torch.device("cpu")).get_batch_key()

    variants = (
        {"seed": 1},
        {"size": 20},
        {"steps": 9},
        {"channels": 8},
        {"wrap": True},
        {"loss": lambda states, _: states.sum((1, 2, 3))},
    )
    assert get_batch_key(create_plan("lizard")) == get_batch_key(create_plan("pepe"))
    assert len({get_batch_key(create_plan("lizard", **options)) for options in ({}, *variants)}) == 7


@pytest.fixture
def fake_gpu_engine(monkeypatch):
    engine = CpuEngine(1)
    engine.name = "cuda"
    monkeypatch.setattr(parallel, "make_engine", lambda *_, **__: engine)
    monkeypatch.setattr("nca_lab.training.runs.threads.create_engine_unchecked", lambda *_: CpuEngine(1))


def test_train_many_resumes_batched_training(fake_gpu_engine, interrupt_at, monkeypatch):
    plans, group_sizes, run_steps = (
        [create_plan(figure, size=8) for figure in FIGURES],
        [],
        BatchedTrainer.run_steps,
    )
    monkeypatch.setattr(
        BatchedTrainer,
        "run_steps",
        lambda stack: (group_sizes.append(len(stack.members)), run_steps(stack))[1],
    )
    with pytest.raises(KeyboardInterrupt):
        train_many(plans, on_progress=interrupt_at(25))
    events = []
    results = train_many(plans, on_step=events.append)
    assert group_sizes
    steps = [event.step for event in events if event.name == "pepe-regenerar"]
    assert steps == list(range(steps[0], 56)) and steps[0] <= 51
    separate = train(
        "regenerar", plans[1].target, recipe=RECIPE, hidden=16, laplacian=False, name="alone"
    ).model
    torch.testing.assert_close(results[1].model.weights, separate.weights, atol=1e-4, rtol=0)
    assert all(len(checkpoint.photos) == 4 for checkpoint in results[1].model.checkpoints)


def test_train_many_reports_gpu_out_of_memory_for_each_plan(fake_gpu_engine, monkeypatch):
    def raise_out_of_memory(stack):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(BatchedTrainer, "run_steps", raise_out_of_memory)
    results = train_many([create_plan(figure, size=8) for figure in FIGURES])
    assert ["out of memory" in str(outcome) for outcome in results] == [True] * 3
