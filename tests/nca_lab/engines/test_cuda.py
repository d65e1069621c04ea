"""Properties that let results under Triton's interpreter carry over to a GPU."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from nca_lab import cuda_graphs, engines, rule
from nca_lab.engines import self_test
from nca_lab.engines.cpu import CpuEngine
from nca_lab.engines.reference import ReferenceEngine
from nca_lab.optimiser import Soap
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig
from nca_lab.targets import from_figure
from nca_lab.training import Training, make_plan
from nca_lab.training.recipe import FAST
from nca_lab.training.runs.resource_estimates import estimate_memory
from nca_lab.training.runs.state import load_state, save_state

HOST = torch.device("cpu")
KERNEL_NAMES = ["forward_kernel", "backward_kernel", "weight_gradient_kernel"]
requires_interpreter = pytest.mark.skipif(torch.cuda.is_available(), reason="needs Triton's interpreter")


def test_kernels_compile_once_for_all_grids_within_resource_limits(tmp_path):
    pytest.importorskip("triton")
    environment = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    environment["PYTHONPATH"] = str(Path(engines.__file__).parents[2])
    command = [sys.executable, Path(__file__).with_name("compile_cuda.py"), "80,16,128"]
    reports = list(map(json.loads, subprocess.check_output(command, env=environment).splitlines()))
    assert [report["kernel"] for report in reports] == KERNEL_NAMES
    for report in reports:
        assert report["shared"] <= 48 * 1024
        assert report["spilled"] == 0
        assert report["uses"] == []  # no atomics, and no tensor cores, which would round to TF32


@pytest.fixture
def launches(cuda_engine, monkeypatch):
    """Check each launch for data races and out-of-bounds accesses, and record its kernel's name."""
    from triton.runtime import interpreter

    builder, run = interpreter.interpreter_builder, interpreter.GridExecutor.__call__
    load, store, read, written, kernel_names = (
        builder.create_masked_load,
        builder.create_masked_store,
        [],
        [],
        [],
    )

    def record_load(pointers, mask, *rest):
        read.append(pointers.data[mask.data])
        return load(pointers, mask, *rest)

    def record_store(pointers, values, mask, *rest):
        written.append(pointers.data[mask.data])
        return store(pointers, values, mask, *rest)

    def launch(executor, *arguments, **options):
        read.clear()
        written.clear()
        run(executor, *arguments, **options)
        reads, writes = np.concatenate(read), np.concatenate(written)
        assert len(np.unique(writes)) == len(writes), "a race between two stores"
        assert not np.isin(reads, writes).any(), "a race between a load and a store"
        groups = [*arguments, *options.values()]
        members = [item for group in groups for item in (group if isinstance(group, tuple) else [group])]
        touched = np.concatenate([reads, writes])
        spans = [(item.data_ptr(), item.nbytes) for item in members if torch.is_tensor(item)]
        assert np.any([(touched >= start) & (touched < start + size) for start, size in spans], 0).all()
        kernel_names.append(executor.fn.__name__)

    monkeypatch.setattr(builder, "create_masked_load", record_load)
    monkeypatch.setattr(builder, "create_masked_store", record_store)
    monkeypatch.setattr(interpreter.GridExecutor, "__call__", launch)
    return kernel_names


@pytest.fixture
def poisoned_buffers(monkeypatch):
    """Fill uninitialized buffers with NaN or 0xFF."""
    empty = torch.empty

    def create_poisoned(*arguments, **options):
        tensor = empty(*arguments, **options)
        return tensor.fill_(torch.nan if tensor.is_floating_point() else 255)

    monkeypatch.setattr(torch, "empty", create_poisoned)


@pytest.fixture
def replays(monkeypatch):
    """Replace CUDA graphs with a fake that replays the captured launches and arguments."""
    from triton.runtime.interpreter import InterpretedFunction

    run, replayed = InterpretedFunction.run, []

    class Graph:
        def __init__(self, launch, device):
            self.calls = []
            with monkeypatch.context() as patch:
                patch.setattr(
                    InterpretedFunction, "run", lambda *call, **options: self.calls.append((call, options))
                )
                launch()

        def replay(self):
            replayed.append(self)
            for call, options in self.calls:
                run(*call, **options)

    initialize = cuda_graphs.GraphCache.__init__
    monkeypatch.setattr(cuda_graphs, "_capture_graph", Graph)
    monkeypatch.setattr(
        cuda_graphs.GraphCache, "__init__", lambda self, device: initialize(self, torch.device("cuda"))
    )
    return replayed


@requires_interpreter
@pytest.mark.parametrize("rule_config", [ARTICLE_RULE, RuleConfig(["laplacian", "sobel_x"], "circular")])
def test_kernels_have_no_races_or_out_of_bounds_accesses(
    cuda_engine, launches, poisoned_buffers, replays, rule_config, monkeypatch
):
    monkeypatch.setattr(self_test, "GRID_SHAPE", (9, 8))  # Two tiles, the second of them partial.
    assert self_test.find_mismatch(cuda_engine(), 6, 20, rule_config) is None
    assert set(launches) == set(KERNEL_NAMES)
    assert replays


@requires_interpreter
def test_race_detector_reports_in_place_step(launches):
    from nca_lab.engines.cuda.tape import Tape, TapeSpec

    tape = Tape(TapeSpec((1, 3, 3, 4), 1, ARTICLE_RULE), 1, HOST, differentiable=False)
    tape._frames = type(tape._frames)(*(buffer[:1] for buffer in tape._frames))
    with pytest.raises(AssertionError, match="race"):
        tape.forward(torch.ones(1, 3, 3, 4), np.zeros((1, 1), np.int64), 0)


@requires_interpreter
def test_forward_backward_recomputes_from_checkpoints_with_short_tape(cuda_engine, poisoned_buffers, replays):
    case = self_test.create_case(0, 5, 8, batch_size=1)
    case = case._replace(states=case.states[:, -4:, :5])
    torch.testing.assert_close(case.run_on(cuda_engine(tape_bytes=1), 7), case.run_on(ReferenceEngine(), 7))
    assert replays


def test_roll_out_continues_across_spans(cuda_engine, monkeypatch):
    monkeypatch.setattr("nca_lab.engines.cuda.engine.INFERENCE_SPAN_STEPS", 3)
    engine, (weights, states, keys, *_) = cuda_engine(), self_test.create_case(0, 5, 8, batch_size=1)
    states, options = states[:, -4:, :5].abs() + 1, {"keys": keys[:1], "steps": 7, "first_step": 5}
    actual = engine.roll_out(weights.to(engine.device), states.to(engine.device), **options)
    assert actual.any()
    torch.testing.assert_close(actual.cpu(), rule.roll_out(weights, states, **options))


@requires_interpreter
def test_estimate_memory_covers_tape_and_fits_largest_target_in_6_gb(cuda_engine):
    plan, engine = make_plan(target=from_figure("lizard", size=128), channels=32, hidden=256), cuda_engine()
    assert estimate_memory(plan, engine) < 3.5e9

    from nca_lab.engines.cuda.tape import Tape, TapeSpec

    shape, steps = (4, 230, 230, 32), 307
    spec = TapeSpec(shape, 256, ARTICLE_RULE)
    tape = Tape(spec, engine._get_span_steps(spec, steps), torch.device("meta"), differentiable=True)
    buffers = [*tape._frames, *tape._weight_gradients, tape._perception_gradients]
    checkpoint_bytes = steps // tape.max_steps * 4 * np.prod(shape)
    assert (
        1
        < engine.estimate_memory(shape, 256, steps) / (sum(b.nbytes for b in buffers) + checkpoint_bytes)
        < 1.3
    )


def test_training_resumes_on_another_engine(cuda_engine, tmp_path):
    recipe, file = replace(FAST, steps=40, batch_size=2, rollout=(3, 3)), tmp_path / "state"
    plan = make_plan(target=from_figure("lizard", size=8), recipe=recipe, channels=6, hidden=8)

    def resume_training(engine, steps):
        training = load_state(file, Training(plan, engine)) if file.exists() else Training(plan, engine)
        for _ in range(steps):
            training.train_step()
        return training

    save_state(file, resume_training(CpuEngine(1), 20))
    expected = resume_training(CpuEngine(1), 2)
    save_state(file, resume_training(cuda_engine(), 1))
    actual = resume_training(CpuEngine(1), 1)
    assert actual.step_count == 22
    torch.testing.assert_close(actual.layers, expected.layers, atol=1e-5, rtol=0)


def test_soap_orthogonal_iteration_converges_to_eigenvectors():
    soap, random = Soap(torch.zeros(5, 3), biased=False), torch.Generator().manual_seed(0)
    gradient = torch.randn(5, 3, generator=random) * torch.tensor([1, 4, 16])
    soap.state.update(rows_covariance=gradient @ gradient.T, columns_covariance=gradient.T @ gradient)
    for _ in range(8):
        soap.refresh_bases(exact=False)
    rows, columns = soap.state["rows_basis"], soap.state["columns_basis"]
    torch.testing.assert_close(rows.T @ rows, torch.eye(5))
    diagonal = torch.eye(5, 3) * torch.linalg.svdvals(gradient)
    torch.testing.assert_close((rows.T @ gradient @ columns).abs(), diagonal, atol=1e-3, rtol=0)


def test_graph_cache_retries_invalidated_capture(monkeypatch):
    graph, launch = Mock(), Mock()
    monkeypatch.setattr(
        cuda_graphs, "_capture_graph", Mock(side_effect=[RuntimeError("capture invalidated"), graph])
    )
    graph_cache = cuda_graphs.GraphCache(torch.device("cuda"))
    for _ in range(3):
        graph_cache.run("forward", launch)
    assert (launch.call_count, graph.replay.call_count) == (2, 1)


def test_graph_cache_stops_capturing_after_repeated_failures_and_warns_once(monkeypatch):
    record, launch, warn = Mock(side_effect=RuntimeError("not permitted\nat line 1")), Mock(), Mock()
    monkeypatch.setattr(cuda_graphs, "_capture_graph", record)
    monkeypatch.setattr(cuda_graphs.log, "warning", warn)
    graph_cache = cuda_graphs.GraphCache(torch.device("cuda"))
    for key in 20 * ["forward", "backward"]:
        graph_cache.run(key, launch)
    assert launch.call_count == 40 and record.call_count < 10
    assert [call.args[1] for call in warn.call_args_list] == ["not permitted"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a PyTorch that fails on the GPU")
def test_find_cuda_device_skips_unusable_gpu(monkeypatch):
    def raise_cuda_error(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", raise_cuda_error)
    assert engines.find_cuda_device.__wrapped__() is None


def test_training_step_reads_no_device_value(cuda_engine, monkeypatch):
    """PyTorch's `meta` device has no values: reading one, or mixing it with host tensors, raises."""
    monkeypatch.setattr(cuda_graphs.GraphCache, "run", lambda *arguments: None)
    monkeypatch.delattr(torch.linalg, "eigh")  # It synchronizes internally.
    training = Training(make_plan(target=from_figure("lizard", size=8)), cuda_engine("meta"))
    training.step_count, training.update_count = training.recipe.steps - 1, 10 * Soap.refresh_every - 1
    training.train_step()
    assert all(layer.is_meta for layer in training.layers)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_training_step_never_synchronizes(cuda_engine):
    plan = make_plan(target=from_figure("lizard", size=16))
    training = Training(plan, cuda_engine())
    for step in range(60):
        torch.cuda.set_sync_debug_mode("error" if step >= 20 else "default")
        try:
            training.train_step()
        finally:
            torch.cuda.set_sync_debug_mode("default")
