"""The kernels' buffers and compile-time constants, and the functions that index them.

A buffer is a tensor on the host and a pointer inside a kernel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import triton
import triton.language as tl

from nca_lab.rule_config import RuleConfig

Block: TypeAlias = tl.tensor  # A value inside a kernel: a scalar, or an array shared by a program's threads.
Blocks: TypeAlias = tl.tuple
Buffer: TypeAlias = tl.tensor
Function = TypeVar("Function", bound=Callable[..., Any])

# A cell's flags. Its other buffers are undefined unless WAS_ALIVE is set, so an empty cell costs one byte.
ABOVE_THRESHOLD = tl.constexpr(1)  # Its alpha is above the alive threshold, or the rule has no alive mask.
WAS_ALIVE = tl.constexpr(2)  # It was alive before the step that produced this frame.
UPDATED = tl.constexpr(4)  # It was alive and in the update mask.
INITIAL = tl.constexpr(8)  # This is frame 0, whose values are perceived even where no cell is alive.


class LaunchConfig(NamedTuple):
    """How one kernel divides its work."""

    tile_size: int  # Consecutive cells that are searched for active ones together.
    row_count: int  # Active cells that pass through the network together.
    weight_block_size: int  # Limit on padded channels × hidden units in one matrix product.
    warp_count: int
    stage_count: int = 1  # Iterations of a loop whose loads overlap.


class Constants(NamedTuple):
    """What a kernel is compiled for. A block's sides are powers of two, and at least 16 in a product."""

    channel_count: tl.constexpr
    hidden_size: tl.constexpr
    filter_count: tl.constexpr
    filters: tl.constexpr  # The coefficients, flattened from [filter, row, column].
    is_circular: tl.constexpr
    alive_mask: tl.constexpr
    padded_channels: tl.constexpr
    padded_inputs: tl.constexpr
    hidden_block: tl.constexpr  # Hidden units in one matrix product.
    relu_mask_bytes: tl.constexpr  # One bit for each hidden unit.
    tile_size: tl.constexpr
    row_count: tl.constexpr


class Network(NamedTuple):
    """The weights. Each matrix is also stored transposed, so that every product reads along rows.

    All but `b1` have a leading dimension for a stack of networks, which `select_network` indexes.
    """

    w1: Buffer  # [hidden, filter_count * channels]
    b1: Buffer  # [batch, hidden], with each sample's conditioning vector added
    w2: Buffer  # [channels, hidden]
    b2: Buffer
    w1_transposed: Buffer
    w2_transposed: Buffer


class Frames(NamedTuple):
    """The grid after each step, as [frame, batch, cell, ...]."""

    states: Buffer  # [..., channels]. Cells that died in the last step are not cleared yet.
    flags: Buffer
    relu_masks: Buffer  # [..., relu_mask_bytes]: which hidden units were positive
    gradients: Buffer  # [..., channels]: of the loss with respect to `states`


class Grid(NamedTuple):
    """The shape of the batch, and this program's sample."""

    height: Block
    width: Block
    batch_size: Block
    sample: Block


def create_constants(
    channel_count: int, hidden_size: int, rule: RuleConfig, config: LaunchConfig
) -> Constants:
    def pad(size: int) -> int:
        return max(16, int(triton.next_power_of_2(size)))

    # With many filters the block shrinks, so that a program's weights fit any GPU's shared memory.
    block_limit = config.weight_block_size * 16 // pad(4 * rule.filter_count) // pad(channel_count)
    values = Constants(
        channel_count=channel_count,
        hidden_size=hidden_size,
        filter_count=rule.filter_count,
        filters=tuple(float(value) for matrix in rule.matrices for row in matrix for value in row),
        is_circular=rule.is_circular,
        alive_mask=rule.alive_mask,
        padded_channels=pad(channel_count),
        padded_inputs=pad(rule.filter_count * channel_count),
        hidden_block=min(pad(hidden_size), max(16, block_limit)),
        relu_mask_bytes=triton.cdiv(hidden_size, 8),
        tile_size=config.tile_size,
        row_count=config.row_count,
    )
    return Constants(*map(tl.constexpr, values))


def kernel(function: Callable[..., None]) -> Any:
    """Decorate a kernel. It is compiled once for all grid sizes, so a small self-test covers that code."""
    sizes = ["network_count", "step", "frame_count", "height", "width", "batch_size", "first_sample"]
    return triton.jit(function, do_not_specialize=sizes)


def inlined(function: Function) -> Function:
    """Decorate a function that kernels call."""
    return cast(Function, triton.jit(function))


@inlined
def get_sample_offset(frame_index: Block, grid: Grid) -> Block:
    """Return the index of the first cell of this program's sample in frame `frame_index`."""
    return (frame_index * grid.batch_size + grid.sample).to(tl.int64) * grid.height * grid.width


@inlined
def select_frame(frames: Frames, frame_index: Block, grid: Grid, constants: Constants) -> Frames:
    offset = get_sample_offset(frame_index, grid)
    return Frames(
        frames.states + offset * constants.channel_count,
        frames.flags + offset,
        frames.relu_masks + offset * constants.relu_mask_bytes,
        frames.gradients + offset * constants.channel_count,
    )


@inlined
def select_network(stack: Network, network_count: Block, grid: Grid, constants: Constants) -> Network:
    """Return the network of this program's sample."""
    index = grid.sample % network_count
    offset = index * (constants.channel_count * constants.hidden_size)
    return Network(
        stack.w1 + constants.filter_count * offset,
        stack.b1 + grid.sample * constants.hidden_size,
        stack.w2 + offset,
        stack.b2 + index * constants.channel_count,
        stack.w1_transposed + constants.filter_count * offset,
        stack.w2_transposed + offset,
    )


@inlined
def load_rows(
    matrix: Buffer, rows: Block, row_mask: Block, columns: Block, row_length: tl.constexpr
) -> Block:
    """Load a block of `matrix`, with zeros outside `row_mask` and past `row_length`."""
    mask = row_mask[:, None] & (columns < row_length)[None, :]
    return tl.load(matrix + rows[:, None] * row_length + columns[None, :], mask, 0)


@inlined
def store_rows(
    matrix: Buffer, rows: Block, row_mask: Block, columns: Block, row_length: tl.constexpr, values: Block
) -> None:
    mask = row_mask[:, None] & (columns < row_length)[None, :]
    tl.store(matrix + rows[:, None] * row_length + columns[None, :], values, mask)


@inlined
def matmul(left: Block, right: Block, accumulator: Block) -> Block:
    """Return `left @ right + accumulator`. Triton's default, TF32, would drift from the rule."""
    return tl.dot(left, right, accumulator, input_precision="ieee")


@inlined
def get_neighbours(
    cells: Block, dy: tl.constexpr, dx: tl.constexpr, grid: Grid, constants: Constants
) -> Block:
    """Return the cells at offset (`dy`, `dx`). With zero padding, the caller masks those off the grid."""
    neighbours = cells + (dy * grid.width + dx)
    if constants.is_circular:
        if dx != 0:
            column = cells % grid.width + dx
            neighbours -= tl.where((column < 0) | (column >= grid.width), dx * grid.width, 0)
        if dy != 0:
            cell_count = grid.height * grid.width
            neighbours -= tl.where((neighbours < 0) | (neighbours >= cell_count), dy * cell_count, 0)
    return neighbours


@inlined
def load_window(
    flags: Buffer, cells: Block, mask: Block, side: tl.constexpr, grid: Grid, constants: Constants
) -> Block:
    """Load the flags of the square of `side` 3 or 5 around each cell, in row-major order."""
    positions = tl.arange(0, 16 if side == 3 else 32)[None, :]
    rows = (cells // grid.width)[:, None] + (positions // side - side // 2)
    columns = (cells % grid.width)[:, None] + (positions % side - side // 2)
    if constants.is_circular:
        rows = (rows + 2 * grid.height) % grid.height
        columns = (columns + 2 * grid.width) % grid.width
    inside = (rows >= 0) & (rows < grid.height) & (columns >= 0) & (columns < grid.width)
    return tl.load(flags + rows * grid.width + columns, mask[:, None] & inside & (positions < side * side), 0)


@inlined
def pack_flag_bits(window: Block, flag: tl.constexpr) -> Block:
    """Return an integer for each row of `window`, with a bit set for each position that has `flag`."""
    return tl.sum(((window & flag) != 0).to(tl.int32) << tl.arange(0, window.shape[1])[None, :], 1)


@inlined
def find_active_indices(cumulative_counts: Block, first_rank: Block, constants: Constants) -> Block:
    """Return the indices in a tile of the `row_count` active cells from rank `first_rank` on.

    This stream compaction keeps the network off the other cells, five in six of a tile that has life in it.
    """
    ranks = first_rank + tl.arange(0, constants.row_count)
    return tl.sum((cumulative_counts[None, :] <= ranks[:, None]).to(tl.int32), 1)
