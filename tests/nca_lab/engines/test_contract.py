"""Every engine is compared with the rule in float64: states to 1e-5, gradients to 1e-4."""

import math
from typing import NamedTuple

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labkit.errors import UserError
from nca_lab import rule as definition
from nca_lab.engines import RolloutSegment
from nca_lab.engines.autograd import roll_out_with_autograd
from nca_lab.engines.base import bind_rule
from nca_lab.engines.cpu import CpuEngine
from nca_lab.engines.reference import ReferenceEngine
from nca_lab.rule import ALIVE_THRESHOLD, ALPHA, Weights
from nca_lab.rule_config import ARTICLE_FILTERS, ARTICLE_RULE, NAMED_FILTERS, RuleConfig
from nca_lab.update_mask import compute_salts, get_update_mask

ENGINES = {
    "reference": ReferenceEngine,
    "cpu": lambda: CpuEngine(2),
    "cpu-short-tape": lambda: CpuEngine(1, tape_bytes=1),  # recomputes nearly every step
}
EXAMPLE_COUNTS = {"cuda": 2, "reference": 3}  # Triton's interpreter is slow
MAX_GRID_SHAPES = {"cuda": (6, 7)}
MAX_STEPS = {"cuda": 2}
GRID_KINDS = ["seed", "corners", "empty", "full", "dying", "scattered"]
LAPLACIAN_RULE = RuleConfig((*ARTICLE_FILTERS, "laplacian"))
TORUS_RULE = RuleConfig(padding="circular")
TEXTURE_RULE = RuleConfig(LAPLACIAN_RULE.filters, "circular", alive_mask=False)
ASYMMETRIC_FILTER = ((0.1, -0.3, 0.2), (0.5, 0.0, -0.1), (0.4, 0.25, -0.6))

matrices = st.lists(
    st.lists(st.integers(-8, 8).map(lambda n: n / 11), min_size=3, max_size=3), min_size=3, max_size=3
)
filter_lists = st.lists(st.sampled_from(list(NAMED_FILTERS)) | matrices, min_size=1, max_size=8)
rules = st.builds(
    RuleConfig,
    filter_lists | filter_lists.map(lambda filters: [*ARTICLE_FILTERS, *filters[:5]]),
    st.sampled_from(["circular", "zeros"]),
    st.booleans(),
)


@pytest.fixture(scope="module", params=[*ENGINES, "cuda"])
def engine(request):
    if request.param == "cuda":
        return request.getfixturevalue("cuda_engine")()
    return ENGINES[request.param]()


def create_weights(seed, channels=16, hidden_size=32, rule=ARTICLE_RULE):
    generator = torch.Generator().manual_seed(seed)
    input_count = rule.filter_count * channels
    shapes = (hidden_size, input_count), (hidden_size,), (channels, hidden_size), (channels,)
    stds = input_count**-0.5, 0.1, 0.4 * hidden_size**-0.5, 0.02
    return Weights(*(std * torch.randn(n, generator=generator) for std, n in zip(stds, shapes, strict=True)))


def create_states(kind, seed, shape):
    """Dead cells hold values too, as they do beside fresh damage."""
    generator = torch.Generator().manual_seed(seed + 1)
    states = torch.rand(shape, generator=generator) - 0.5
    uniform = torch.rand(shape[:3], generator=generator)
    if kind == "seed":
        return definition.create_seed_state(*shape[1:], (shape[1] // 2, shape[2] // 2)).repeat(
            shape[0], 1, 1, 1
        )
    if kind == "empty":
        return torch.zeros(shape)
    alphas = {"full": 0.5 + uniform, "scattered": uniform**12, "dying": 0.101 * (uniform < 0.1)}
    states[..., ALPHA] = alphas.get(kind, 0)
    if kind == "corners":
        states[:, [0, 0, -1, -1], [0, -1, 0, -1], ALPHA] = 1
    return states


class Case(NamedTuple):
    weights: Weights
    states: torch.Tensor
    keys: list
    segments: list
    rule: RuleConfig = ARTICLE_RULE
    fire_rate: float = 0.5


def is_well_conditioned(case):
    """Return False if a hidden unit or an alpha is so near its threshold that float32 may cross it."""
    w1, b1, w2, b2 = case.weights.to(torch.float64)
    states = case.states.double()
    cell_indices = torch.arange(states[0, ..., 0].numel()).view(states.shape[1:3])
    cues_by_step = [cues for steps, cues in case.segments for _ in range(steps)]
    for salt, cues in zip(compute_salts(case.keys, len(cues_by_step)).T, cues_by_step, strict=True):
        alive = definition.alive(states, case.rule)
        active = alive & get_update_mask(torch.tensor(salt)[:, None, None], cell_indices, case.fire_rate)
        hidden = definition.perceive(states, 0, case.rule) @ w1.T + b1
        hidden = hidden + (0 if cues is None else cues[:, None, None])
        states = states + active[..., None] * (hidden.relu() @ w2.T + b2)
        margins = torch.cat([hidden[active].flatten(), states[active][:, ALPHA] - ALIVE_THRESHOLD])
        if (margins.abs() < 1e-6).any():
            return False
        states = states * (alive & definition.alive(states, case.rule))[..., None]
    return True


def create_case(kind, shape, steps, *, seed=0, hidden_size=32, rule=ARTICLE_RULE):
    """Return the first well-conditioned case from `seed` on."""
    for candidate in range(seed, seed + 100):
        weights = create_weights(candidate, shape[-1], hidden_size, rule)
        keys = [candidate, 2**32 - 1 - candidate][: shape[0]]
        case = Case(weights, create_states(kind, candidate, shape), keys, [RolloutSegment(steps)], rule)
        if is_well_conditioned(case):
            return case
    raise AssertionError("no well-conditioned case")


def assert_matches_autograd(engine, case, *, loss_channels=None, unscored_segment=None):
    """The loss is half the squared distance to a random target, at the end of each segment."""
    device, hidden_size = engine.device, len(case.weights.b1)
    generator = torch.Generator().manual_seed(2)
    targets = torch.rand(len(case.segments), *case.states.shape, generator=generator)[..., :loss_channels]

    def get_output_gradient(segment, samples, end_states):
        error = end_states[..., :loss_channels] - targets[segment, samples].to(device)
        return None if segment == unscored_segment else error

    initial_states = case.states.clone().to(device)
    actual = engine.forward_backward(
        case.weights.to(device),
        initial_states,
        case.keys,
        [RolloutSegment(steps, None if cues is None else cues.to(device)) for steps, cues in case.segments],
        get_output_gradient,
        rule=case.rule,
        fire_rate=case.fire_rate,
        input_gradient=True,
    )
    assert torch.equal(initial_states.cpu(), case.states)
    for sample, key in enumerate(case.keys):
        cues = torch.stack([torch.zeros(hidden_size) if c is None else c[sample] for _, c in case.segments])
        leaves = [tensor.double().requires_grad_() for tensor in (*case.weights, cues, case.states[sample])]
        w1, b1, w2, b2, cues, initial_state = leaves
        state, loss, first_step = initial_state[None], 0, 0
        for segment, (steps, _) in enumerate(case.segments):
            options = {"rule": case.rule, "first_step": first_step, "fire_rate": case.fire_rate}
            state = definition.roll_out(
                Weights(w1, b1 + cues[segment], w2, b2), state, [key], steps, **options
            )
            error = state[..., :loss_channels] - targets[segment, sample]
            loss = loss + (segment != unscored_segment) * error.square().sum() / 2
            first_step += steps
        grad_w1, grad_b1, grad_w2, _, grad_cues, grad_input = torch.autograd.grad(loss, leaves)
        assert (actual.states[sample].cpu() - state[0]).abs().max() < 1e-5
        expected = {"layer1": torch.column_stack([grad_w1, grad_b1]), "layer2": grad_w2, "cues": grad_cues}
        expected["input_gradient"] = grad_input
        for name, gradient in expected.items():
            assert (
                getattr(actual, name)[sample].cpu() - gradient
            ).abs().max() <= 1e-4 * gradient.abs().max(), name


def get_hypothesis_settings(example_count):
    return settings(
        max_examples=example_count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@pytest.mark.parametrize("kind", GRID_KINDS)
def test_forward_backward_matches_float64_autograd(engine, kind):
    batch_size = 1 if engine.name == "cuda" else 2  # Other tests give that engine larger batches.

    @get_hypothesis_settings(EXAMPLE_COUNTS.get(engine.name, 8))
    @given(
        seed=st.integers(0, 2**31),
        height=st.integers(1, 14),
        width=st.integers(1, 14),
        steps=st.integers(1, MAX_STEPS.get(engine.name, 5) + 1),
    )
    def check_case(seed, height, width, steps):
        assert_matches_autograd(
            engine, create_case(kind, (batch_size, height, width, 16), steps, seed=seed), loss_channels=4
        )

    check_case()


def test_forward_backward_matches_float64_autograd_for_random_rules(engine):
    @get_hypothesis_settings(2 * EXAMPLE_COUNTS.get(engine.name, 24))
    @given(
        rule=rules,
        kind=st.sampled_from(["scattered", "dying", "corners"]),
        shape=st.tuples(st.just(1), st.integers(1, 10), st.integers(1, 10), st.integers(4, 36)),
        hidden_size=st.integers(1, 70),
        steps=st.integers(2, MAX_STEPS.get(engine.name, 4)),
    )
    def check_case(rule, kind, shape, hidden_size, steps):
        assert_matches_autograd(engine, create_case(kind, shape, steps, hidden_size=hidden_size, rule=rule))

    check_case()


@pytest.mark.parametrize(
    ("channels", "hidden_size", "rule"),
    [
        *((*size, ARTICLE_RULE) for size in [(16, 128), (8, 64), (24, 96), (32, 256), (4, 1), (17, 70)]),
        (12, 128, LAPLACIAN_RULE),
        (16, 40, LAPLACIAN_RULE),
        (16, 40, TORUS_RULE),
        (12, 96, TEXTURE_RULE),
        (10, 20, RuleConfig([ASYMMETRIC_FILTER, *NAMED_FILTERS, *ARTICLE_FILTERS], "circular")),
        (33, 20, RuleConfig([ASYMMETRIC_FILTER], alive_mask=False)),
    ],
)
def test_forward_backward_supports_network_size_and_rule(engine, channels, hidden_size, rule):
    shape = (1, *MAX_GRID_SHAPES.get(engine.name, (15, 13)), channels)
    assert_matches_autograd(
        engine,
        create_case("scattered", shape, MAX_STEPS.get(engine.name, 3), hidden_size=hidden_size, rule=rule),
    )


def test_forward_backward_supports_segments_and_cues(engine):
    """The second segment has no cue, and the third has no loss."""
    cues = torch.randn(3, 2, 20, generator=torch.Generator().manual_seed(7)) / 3
    segments = list(map(RolloutSegment, (2, 1, 1, 2), (cues[0], None, cues[1], cues[2])))
    case = Case(
        create_weights(7, 6, 20),
        create_states("scattered", 7, (2, 6, 7, 6)),
        [3, 4],
        segments,
        TORUS_RULE,
        0.7,
    )
    assert is_well_conditioned(case)
    assert_matches_autograd(engine, case, unscored_segment=2)


def test_forward_backward_assigns_stacked_networks_to_samples_cyclically(engine):
    networks = create_weights(8, 6, 20), create_weights(9, 6, 20)
    states, keys, cues = create_states("scattered", 8, (4, 4, 5, 6)), [1, 2, 3, 4], torch.rand(4, 20)

    def run_samples(engine, weights, samples):
        segments = [RolloutSegment(2, cues[samples].to(engine.device))]
        arguments = weights.to(engine.device), states[samples].to(engine.device), keys[samples], segments
        *results, input_gradient = engine.forward_backward(*arguments, lambda _, __, ends: ends + 1)
        assert input_gradient is None
        return [tensor.cpu() for tensor in results]

    actual = run_samples(engine, Weights(*map(torch.stack, zip(*networks, strict=True))), slice(None))
    for index, network in enumerate(networks):
        samples = slice(index, None, 2)
        expected = run_samples(ReferenceEngine(), network, samples)
        torch.testing.assert_close([tensor[samples] for tensor in actual], expected, atol=1e-4, rtol=1e-4)


def test_roll_out_assigns_stacked_networks_to_samples_cyclically(engine):
    networks = create_weights(8, 6, 20), create_weights(9, 6, 20)
    states, keys = create_states("scattered", 8, (4, 4, 5, 6)), [1, 2, 3, 4]
    stack = Weights(*map(torch.stack, zip(*networks, strict=True)))
    actual = engine.roll_out(stack.to(engine.device), states.to(engine.device), keys, 2, angle=0.5).cpu()
    for index, network in enumerate(networks):
        expected = definition.roll_out(network, states[index::2], keys[index::2], 2, angle=0.5)
        torch.testing.assert_close(actual[index::2], expected)


def test_forward_backward_is_unaffected_by_an_earlier_diverged_sample(engine):
    case = create_case("full", (1, 6, 6, 6), 3)
    diverged = case.states.index_fill(-1, torch.tensor(4), math.inf).to(engine.device)
    result = engine.forward_backward(
        case.weights.to(engine.device), diverged, [0], case.segments, lambda _, __, ends: ends + 1
    )
    assert not result.layer1.isfinite().all()
    assert_matches_autograd(engine, case)


def test_roll_out_with_autograd_chained_calls_match_reference(engine):
    case = create_case("full", (1, 3, 4, 4), 1, hidden_size=8)

    def compute_gradients(engine):
        inputs = *case.weights, case.states, torch.full((1, 8), 0.1)
        *weights, states, cues = leaves = [t.detach().to(engine.device).requires_grad_() for t in inputs]
        for key in range(2):
            states = roll_out_with_autograd(
                engine, Weights(*weights), states, [key], 1, cues=cues, rule=ARTICLE_RULE, fire_rate=0.5
            )
        return [gradient.cpu() for gradient in torch.autograd.grad(states.sin().sum(), leaves)]

    torch.testing.assert_close(
        compute_gradients(engine), compute_gradients(ReferenceEngine()), atol=1e-5, rtol=1e-4
    )


def test_create_states_dying_grid_loses_cells():
    weights, states = create_weights(0), create_states("dying", 0, (2, 12, 9, 16))
    assert (
        definition.alive(states) & ~definition.alive(definition.roll_out(weights, states, [0, 1], 1))
    ).any()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"angle": math.radians(50)},
        {"fire_rate": 1.0},
        {"fire_rate": 0.2},
        {"first_step": 77},
        {"rule": TEXTURE_RULE},
        {"rule": RuleConfig(["sobel_y", "laplacian", "sobel_x", "identity"], "circular"), "angle": 1.0},
    ],
)
def test_roll_out_matches_rule_with_options(engine, options):
    rule = options.get("rule", ARTICLE_RULE)
    weights, states = create_weights(3, rule=rule), create_states("scattered", 3, (2, 7, 11, 16))
    steps = MAX_STEPS.get(engine.name, 4)
    expected = definition.roll_out(weights.to(torch.float64), states.double(), [5, 6], steps, **options)
    actual = engine.roll_out(weights.to(engine.device), states.to(engine.device), [5, 6], steps, **options)
    assert (actual.cpu() - expected).abs().max() < 1e-5


def test_roll_out_defaults_to_the_rule_bound_to_the_weights(engine):
    weights, states = create_weights(3, 4), create_states("full", 3, (1, 4, 5, 4))
    actual = engine.roll_out(
        bind_rule(weights, TORUS_RULE).to(engine.device), states.to(engine.device), [5], 2
    )
    torch.testing.assert_close(actual.cpu(), definition.roll_out(weights, states, [5], 2, rule=TORUS_RULE))


def test_roll_out_rejects_rotation_of_asymmetric_filter(engine):
    rule = RuleConfig([*ARTICLE_FILTERS, ASYMMETRIC_FILTER])
    with pytest.raises(UserError, match="cannot be rotated"):
        engine.roll_out(
            create_weights(0, 4, rule=rule), torch.zeros(1, 3, 3, 4), [0], 1, rule=rule, angle=0.1
        )


def test_roll_out_of_zero_steps_returns_the_input(engine):
    states = create_states("scattered", 4, (1, 5, 6, 16)).to(engine.device)
    assert torch.equal(engine.roll_out(create_weights(4).to(engine.device), states, [0], 0), states)
