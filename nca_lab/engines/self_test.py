"""A quick comparison with `rule.py`, which a fast engine must pass before it is used.

The kernels repeat the rule, so they do not follow an edit of it, and GPU kernels may fail on a given device.
"""

from typing import NamedTuple

import torch

from nca_lab.engines.base import Engine, RolloutGradients, RolloutSegment
from nca_lab.engines.reference import ReferenceEngine
from nca_lab.rule import ALPHA, State, Weights
from nca_lab.rule_config import ARTICLE_RULE, RuleConfig

GRID_SHAPE = (23, 13)  # several GPU tiles, the last of them partial
STEPS = 3
MAX_ATTEMPTS = 3  # rounding can move one value across a threshold, but not in every case
TOLERANCES = {"states": 1e-5, "layer1": 1e-4, "layer2": 1e-4, "cues": 1e-4}  # relative to the largest value


class SelfTestCase(NamedTuple):
    weights: Weights
    states: State
    keys: list[int]
    cues: torch.Tensor
    rule: RuleConfig

    def run_on(self, engine: Engine, steps: int = STEPS, *, input_gradient: bool = False) -> RolloutGradients:
        return engine.forward_backward(
            self.weights.to(engine.device),
            self.states.to(engine.device),
            self.keys,
            [RolloutSegment(steps, self.cues.to(engine.device))],
            lambda _segment, _samples, end_states: end_states + 1,
            rule=self.rule,
            input_gradient=input_gradient,
        )


def find_mismatch(engine: Engine, channels: int, hidden_size: int, rule: RuleConfig) -> str | None:
    """Describe how `engine` differs from `rule.py` for this network size and rule, or return None."""
    is_cuda = engine.name == "cuda"
    batch_size = 3 if is_cuda else 1  # a GPU runs samples together, and in concurrent groups
    if is_cuda:  # every call after the first replays a CUDA graph, so the replay is what must be tested
        create_case(MAX_ATTEMPTS, channels, hidden_size, batch_size, rule).run_on(engine)
    for seed in range(MAX_ATTEMPTS):
        case = create_case(seed, channels, hidden_size, batch_size, rule)
        mismatch = _compare_results(case.run_on(engine), case.run_on(ReferenceEngine()))
        if mismatch is None:
            break
    return mismatch


def create_case(
    seed: int, channels: int, hidden_size: int, batch_size: int, rule: RuleConfig = ARTICLE_RULE
) -> SelfTestCase:
    """Return random weights, and grids on which cells appear and die."""
    generator = torch.Generator().manual_seed(seed)

    def draw_normal(std: float, *shape: int) -> torch.Tensor:
        return std * torch.randn(shape, generator=generator)

    input_count = rule.filter_count * channels
    filter_gain = max(1.0, float(torch.tensor(rule.matrices).abs().max()))
    weights = Weights(
        w1=draw_normal(input_count**-0.5 / filter_gain, hidden_size, input_count),
        b1=draw_normal(0.1, hidden_size),
        w2=draw_normal(0.4 * hidden_size**-0.5, channels, hidden_size),
        b2=draw_normal(0.02, channels),
    )
    cues = draw_normal(0.1, batch_size, hidden_size)
    states = 3 * torch.rand(batch_size, *GRID_SHAPE, channels, generator=generator) - 1.5  # exposes a clamp
    states[..., ALPHA] = 0.115 * torch.rand(batch_size, *GRID_SHAPE, generator=generator)
    states[:, 2:-4, :, ALPHA] = 0  # some tiles have no live cell
    return SelfTestCase(weights, states, [seed, 2**32 - 1 - seed, 2**31 + seed][:batch_size], cues, rule)


def _compare_results(actual: RolloutGradients, expected: RolloutGradients) -> str | None:
    for name, tolerance in TOLERANCES.items():
        reference = getattr(expected, name)
        error = float((getattr(actual, name).cpu() - reference).abs().max())
        if not error <= tolerance * float(reference.abs().max()):
            return f"its {'states' if name == 'states' else 'gradients'} are off by {error:.1e}"
    return None
