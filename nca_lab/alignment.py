"""The offset of a figure from its target. The rule is translation invariant, so a figure may drift."""

import torch
from torch import Tensor

from nca_lab.rule import VISIBLE, State

MAX_TRAINING_OFFSET = 16  # cells along each axis
MARGIN_FRACTION = 0.23  # Of a grid's shorter side. At a larger offset, a word can match the wrong letters.


def find_best_offsets(states: State, target: Tensor) -> list[tuple[int, int]]:
    """For each sample, the cyclic shift in (rows, columns) of `target` that minimises the squared error."""
    correlation = _compute_correlation(states[..., :VISIBLE].nan_to_num(0, 0, 0), target)
    return [divmod(index, states.shape[2]) for index in correlation.flatten(1).argmax(1).tolist()]


def align_target(states: State, target: Tensor) -> Tensor:
    """Return `target`, [height, width, 4], at each sample's best offset: [batch, height, width, 4]."""
    return torch.stack([target.roll(offset, (0, 1)) for offset in find_best_offsets(states, target)])


def find_training_offsets(states: State, target: Tensor) -> Tensor:
    """Return each sample's best offset within the margin, as [batch, 2], with no host sync.

    `target` may have a batch dimension.
    """
    _, height, width, _ = states.shape
    correlation = _compute_correlation(states[..., :VISIBLE].nan_to_num(0, 0, 0).clamp(-2, 2), target)
    shifts = _list_shifts(min(MAX_TRAINING_OFFSET, int(MARGIN_FRACTION * min(height, width))), states.device)
    index = correlation[:, shifts][:, :, shifts].flatten(1).argmax(1)
    return torch.stack([shifts[index // len(shifts)], shifts[index % len(shifts)]], 1)


def shift_grids(grids: Tensor, offsets: Tensor) -> Tensor:
    """Roll each of `grids`, [batch, height, width, channels], by its (rows, columns) in `offsets`."""
    if offsets.is_cpu and not offsets.any():  # On a GPU this test would synchronise with the host.
        return grids
    batch_size, height, width, _ = grids.shape
    samples, rows, columns = (torch.arange(size, device=grids.device) for size in (batch_size, height, width))
    source_rows = samples[:, None] * height + (rows - offsets[:, :1]) % height
    source_cells = source_rows[..., None] * width + (columns - offsets[:, None, 1:]) % width
    return grids.flatten(0, 2).index_select(0, source_cells.flatten()).view(grids.shape)


def _compute_correlation(rgba: Tensor, target: Tensor) -> Tensor:
    """The cross-correlation at every cyclic shift, [batch, height, width], which one FFT gives."""
    spectrum = torch.fft.rfft2(rgba, dim=(-3, -2)) * torch.fft.rfft2(target, dim=(-3, -2)).conj()
    correlation: Tensor = torch.fft.irfft2(spectrum.sum(-1), rgba.shape[1:3])
    return correlation


def _list_shifts(max_offset: int, device: torch.device) -> Tensor:
    """0, -1, 1, -2, ...: a tie, as for an empty grid, goes to the smallest shift."""
    counts = torch.arange(2 * max_offset + 1, device=device)
    return torch.where(counts % 2 == 0, counts // 2, -1 - counts // 2)
