"""Training with captured graphs matches training without them. With no GPU, the graphs are emulated."""

import operator
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nca_lab import cuda_graphs
from nca_lab.engines import create_engine_unchecked
from nca_lab.targets import from_figure
from nca_lab.training import Training, make_plan
from nca_lab.training.recipe import FAST_FOR_WIDE_FIGURE


class EmulatedGraph(TorchDispatchMode):
    """As with a CUDA graph, the capture changes no tensor, and a replay uses the same tensors and numbers."""

    def __init__(self, launch, device):
        super().__init__()
        self.calls = []
        self.overwritten = []
        with self:
            launch()
        for tensor, values in reversed(self.overwritten):
            tensor.copy_(values)

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        assert function is not torch.ops.aten._local_scalar_dense.default, "a capture cannot read a value"
        options = options or {}
        if function._schema.is_mutable:
            destination = options.get("out", arguments[0])
            self.overwritten.append((destination, destination.clone()))
        results = function(*arguments, **options)
        if not function.is_view:
            self.calls.append((function, arguments, options, tree_leaves(results)))
        return results

    def replay(self):
        for function, arguments, options, outputs in self.calls:
            for output, result in zip(outputs, tree_leaves(function(*arguments, **options)), strict=True):
                output.copy_(result)


@pytest.fixture
def engine(monkeypatch):
    if torch.cuda.is_available():
        return create_engine_unchecked("cuda", 1)
    initialize = cuda_graphs.GraphCache.__init__
    monkeypatch.setattr(cuda_graphs, "_capture_graph", EmulatedGraph)
    monkeypatch.setattr(
        cuda_graphs.GraphCache, "__init__", lambda self, _: initialize(self, torch.device("cuda"))
    )
    # Selects the GPU's pool, and the branches that do not synchronise with the host.
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    return create_engine_unchecked("cpu", 1)


@pytest.mark.parametrize("optimiser", ["adam", "soap", "soap-ademamix"])
def test_training_with_graphs_matches_training_without(engine, monkeypatch, optimiser):
    recipe = replace(
        FAST_FOR_WIDE_FIGURE, steps=26, pool_size=6, rollout=(5, 8), optimiser=optimiser, rate=2e-3
    )
    plan = make_plan(target=from_figure("lizard", size=12), recipe=recipe, hidden=16, laplacian=True)
    actual = Training(plan, engine)
    actual.fit()
    assert actual._graphs._graphs and len(actual.task.graphs._graphs) >= 3

    monkeypatch.setattr(cuda_graphs.GraphCache, "call", staticmethod(operator.call))
    expected = Training(plan, engine)
    expected.fit()
    torch.testing.assert_close(actual.layers, expected.layers, atol=1e-4, rtol=0)
    torch.testing.assert_close(actual.pool.states, expected.pool.states, atol=1e-3, rtol=0)
