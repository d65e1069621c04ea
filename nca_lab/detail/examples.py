"""A decoder's training set: perception vectors from rollouts, each labelled with its cell's patch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from labkit.system.resources import map_in_parallel
from nca_lab import damage, rule
from nca_lab.alignment import find_best_offsets
from nca_lab.detail.pictures import extract_patches
from nca_lab.engines import Engine, get_thread_count
from nca_lab.model import Model
from nca_lab.rule import ALPHA, VISIBLE, State
from nca_lab.targets import Target

# Steps between consecutive observations of a trajectory, on the default grid.
GROWTH_INTERVALS = (3, 5, 6, 6, 8, 8, 10, 14, 20, 30, 40)  # also after damage
HOLD_INTERVALS = (20, 20, 20, 30, 40, 50, 60, 60)  # frequent, since a converged figure matters most
HEALED_INTERVALS = (20, 30)
DRIFT_INTERVALS = (200, 300, 300, 400, 500)  # only in some trajectories, to cover slow drift
DRIFT_PROBABILITY = 0.2
RECOVERY_COUNT = 2  # discs that a trajectory heals
FRESH_DAMAGE_COUNT = 12  # discs that are observed and not healed, so that detail reaches a wound's edge
CUE_SWITCH_PROBABILITY = 1 / 3  # in a family, that a change of cue replaces a disc
MAX_ALIGNED_LOSS = 0.1  # of an empty grid's loss: a figure below it can be aligned with its target
UNKNOWN_COLOUR_DISTANCE = 0.25  # a cell this far from all colours near it in the target is labelled unknown
UNKNOWN_ALPHA_RATIO = 0.45  # as is one with less than this fraction of the target's alpha
MAX_CELL_ERROR = 0.3  # between a converged cell and its colour in the target
MAX_PERCEPTION = 100  # above it, the state has diverged
MAX_THREADS = 4  # each trajectory takes memory, and they share the GIL


class Examples(NamedTuple):
    perception: Tensor  # [cells, filters * channels]
    labels: Tensor  # [cells]: a patch index, or the patch count for "unknown"

    def subsample(self, max_count: int, rng: np.random.Generator) -> "Examples":
        rows = torch.from_numpy(rng.permutation(len(self.perception))[:max_count])
        return Examples(self.perception[rows], self.labels[rows])


class ExampleCollector:
    """Runs the automaton, and records what its cells perceive and which patch each should show."""

    def __init__(self, model: Model, targets: Sequence[Target], engine: Engine) -> None:
        self.models = [model.under(cue) for cue in range(len(targets))]
        self.engine = engine
        self.targets = [torch.from_numpy(target.bridged().premultiplied()) for target in targets]
        self.colour_ranges = [_get_colour_range(target) for target in self.targets]
        self.patches, self.labels = extract_patches(targets)
        self.sample = model.seeds()[0]  # the latest grown state, for progress displays

    def collect_examples(self, trajectory_count: int, seed: int, max_count: int) -> Iterator[Examples]:
        """Yield at most `max_count` examples of each trajectory. Each starts with the next cue."""

        def run_trajectory(index: int) -> Examples:
            rng = np.random.default_rng([seed, 1, index])
            trajectory = _Trajectory(self, index % len(self.models), rng)
            with_drift = index < len(self.models) or rng.random() < DRIFT_PROBABILITY
            # Subsampling each observation bounds the memory.
            batches = [
                batch.subsample(max_count // 4, rng) for batch in trajectory.run(with_drift=with_drift)
            ]
            return Examples(*map(torch.cat, zip(*batches, strict=True))).subsample(max_count, rng)

        indices = range(trajectory_count)
        threads = min(get_thread_count(self.engine), MAX_THREADS)
        return (
            map_in_parallel(run_trajectory, indices, threads) if threads > 1 else map(run_trajectory, indices)
        )


class _Trajectory:
    """One sample that grows, holds and regenerates."""

    def __init__(self, collector: ExampleCollector, cue: int, rng: np.random.Generator) -> None:
        self.collector = collector
        self.rule = collector.models[0].rule
        self.cue = cue
        self.rng = rng
        self.reset()

    def reset(self) -> None:
        self.target_index = self.cue  # the target that the state resembles, which lags a change of cue
        self.state = self.collector.models[0].seeds()
        self.offset = (0, 0)
        self.is_aligned = False

    def run(self, *, with_drift: bool) -> Iterator[Examples]:
        yield self.observe_state(self.state)
        yield from self.advance_state(GROWTH_INTERVALS)
        yield from self.advance_state(
            HOLD_INTERVALS + (DRIFT_INTERVALS if with_drift else ()), converged=True
        )
        self.collector.sample = self.state[0]
        for _ in range(FRESH_DAMAGE_COUNT if self.is_aligned else 0):
            yield self.observe_state(self.create_damaged_state(), baseline=self.state)
        for _ in range(RECOVERY_COUNT):
            if not self.is_aligned:
                self.reset()
            elif len(self.collector.models) > 1 and self.rng.random() < CUE_SWITCH_PROBABILITY:
                self.cue = int(self.rng.integers(len(self.collector.models)))
            else:
                self.state = self.create_damaged_state()
            yield from self.advance_state(GROWTH_INTERVALS)
            yield from self.advance_state(HEALED_INTERVALS, converged=True)

    def advance_state(self, intervals: Sequence[int], *, converged: bool = False) -> Iterator[Examples]:
        model = self.collector.models[self.cue]
        engine = self.collector.engine
        for interval in intervals:
            steps = round(model.scale_step_count(interval) * self.rng.uniform(0.7, 1.3))
            key = int(self.rng.integers(2**32))
            self.state = model.roll_out(engine, self.state.to(engine.device), [key], steps).cpu()
            self.update_alignment()
            yield self.observe_state(self.state, converged=converged)

    def create_damaged_state(self) -> State:
        """The state with a disc erased around one of the figure's cells."""
        in_figure = rule.alive(self.state)[0].numpy()  # by alpha, even if the model has no alive mask
        if not in_figure.any():
            return self.state
        positions = np.argwhere(in_figure)
        row, column = self.rng.choice(positions)
        rows, columns = np.indices(in_figure.shape)
        radius = self.rng.uniform(0.08, 0.3) * np.ptp(positions, axis=0).max()
        return damage.wound(self.state, [np.hypot(rows - row, columns - column) >= radius])

    def update_alignment(self) -> None:
        """Find which target the state resembles, and its offset from it in whole cells."""
        if self.cue != self.target_index and (
            self.compute_loss(self.cue, self.offset) < self.compute_loss(self.target_index, self.offset)
        ):
            self.target_index = self.cue
        target = self.collector.targets[self.target_index]
        (offset,) = find_best_offsets(self.state, target)
        self.is_aligned = bool(
            self.compute_loss(self.target_index, offset) < MAX_ALIGNED_LOSS * target.square().mean()
        )
        if self.is_aligned:
            self.offset = offset

    def compute_loss(self, target_index: int, offset: tuple[int, int]) -> Tensor:
        return rule.loss(self.state, self.collector.targets[target_index].roll(offset, (0, 1)))

    def observe_state(
        self, state: State, *, converged: bool = False, baseline: State | None = None
    ) -> Examples:
        """Label the live cells; with `baseline`, only those whose perception differs from that state's."""
        perception = rule.perceive(state, rule=self.rule)[0]
        mask = rule.alive(state, rule=self.rule)[0] & (perception.abs().amax(-1) < MAX_PERCEPTION)
        if baseline is not None:
            mask &= (perception != rule.perceive(baseline, rule=self.rule)[0]).any(-1)
        target = self.collector.targets[self.target_index].roll(self.offset, (0, 1))
        labels = self.collector.labels[self.target_index].roll(self.offset, (0, 1))
        rgba = state[0, ..., :VISIBLE].clamp(0, 1)
        colour_range = self.collector.colour_ranges[self.target_index].roll(self.offset, (1, 2))
        is_unknown = _get_unknown_mask(rgba, target, colour_range)
        if converged:
            mask &= is_unknown | ~_get_defect_mask(rgba, target)
        labels = labels.masked_fill(is_unknown, len(self.collector.patches))
        return Examples(perception[mask], labels[mask])


def _get_defect_mask(rgba: Tensor, target: Tensor) -> Tensor:
    """The cells at or beside a defect, such as a leg that is one cell too long.

    The tip of such a leg perceives what the correct tip does, so its position would give the wrong label.
    """
    defects = ((rgba - target).abs() > MAX_CELL_ERROR).any(-1).float()
    return F.max_pool2d(defects[None], 3, stride=1, padding=1)[0] > 0


def _get_colour_range(target: Tensor) -> Tensor:
    """[2, height, width, 4]: the minimum and the maximum of each cell's 3×3 neighbourhood."""
    windows = F.pad(target, (0, 0, 1, 1, 1, 1)).unfold(0, 3, 1).unfold(1, 3, 1)  # [height, width, 4, 3, 3]
    return torch.stack([windows.amin((3, 4)), windows.amax((3, 4))])


def _get_unknown_mask(rgba: Tensor, target: Tensor, colour_range: Tensor) -> Tensor:
    """The cells that have barely grown, or whose colour is far from all in their 3×3 of the target."""
    lower_bound = colour_range[0] * rgba[..., ALPHA:] - UNKNOWN_COLOUR_DISTANCE
    upper_bound = colour_range[1] + UNKNOWN_COLOUR_DISTANCE
    is_out_of_range = ((rgba < lower_bound) | (rgba > upper_bound)).any(-1)
    return is_out_of_range | (rgba[..., ALPHA] < UNKNOWN_ALPHA_RATIO * target[..., ALPHA] - 0.1)
