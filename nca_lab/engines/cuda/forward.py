"""The forward kernel: one step of the rule in one launch.

Whether a cell survives a step depends on its neighbours' new alphas, which other programs are still
computing. So a step leaves dead cells uncleared, and the next step masks them when it reads. The result is
the same, because a cell above the threshold never dies: clearing would not change the alive mask.
"""

import triton.language as tl

from nca_lab import rule, update_mask
from nca_lab.engines.cuda.layout import (
    ABOVE_THRESHOLD,
    INITIAL,
    UPDATED,
    WAS_ALIVE,
    Block,
    Blocks,
    Buffer,
    Constants,
    Frames,
    Grid,
    Network,
    find_active_indices,
    get_neighbours,
    inlined,
    kernel,
    load_rows,
    load_window,
    matmul,
    pack_flag_bits,
    select_frame,
    select_network,
    store_rows,
)

ALPHA = tl.constexpr(rule.ALPHA)
ALIVE_THRESHOLD = tl.constexpr(rule.ALIVE_THRESHOLD)
CELL_STRIDE = tl.constexpr(update_mask.CELL_STRIDE)
TOP_LEFT_3X3 = tl.constexpr(0b00111_00111_00111)  # Bits of a packed 5×5 window.


@kernel
def forward_kernel(
    frames: Frames,
    stack: Network,
    network_count: Block,
    mask_parameters: Buffer,  # [step, batch, 2]: the update mask's salt and hash threshold
    step: Block,
    frame_count: Block,  # The frames are a ring buffer of this length.
    height: Block,
    width: Block,
    batch_size: Block,
    first_sample: Block,
    constants: Constants,
) -> None:
    """Compute frame `step + 1` from frame `step`. Programs are [tile, sample]."""
    grid = Grid(height, width, batch_size, first_sample + tl.program_id(1))
    network = select_network(stack, network_count, grid, constants)
    source = select_frame(frames, step % frame_count, grid, constants)
    output = select_frame(frames, (step + 1) % frame_count, grid, constants)
    tile_start = tl.program_id(0) * constants.tile_size
    cells = tile_start + tl.arange(0, constants.tile_size)
    channels = tl.arange(0, constants.padded_channels)
    inside = cells < height * width
    flags = tl.load(source.flags + cells, inside, 0)
    alive = pack_flag_bits(load_window(source.flags, cells, inside, 3, grid, constants), ABOVE_THRESHOLD) != 0
    active = alive & get_update_mask(mask_parameters + 2 * (step * batch_size + grid.sample), cells)

    idle = alive & ~active
    values = load_rows(
        source.states, cells, idle & ((flags & WAS_ALIVE) != 0), channels, constants.channel_count
    )
    store_rows(output.states, cells, idle, channels, constants.channel_count, values)
    tl.store(
        output.flags + cells, tl.where(alive, (flags & ABOVE_THRESHOLD) | WAS_ALIVE, 0), inside & ~active
    )

    cumulative_counts = tl.cumsum(active.to(tl.int32), 0)
    active_count = tl.sum(active.to(tl.int32), 0)
    for rank in range(0, active_count, constants.row_count):
        active_cells = tile_start + find_active_indices(cumulative_counts, rank, constants)
        mask = rank + tl.arange(0, constants.row_count) < active_count
        update_cells(source, output, network, active_cells, mask, grid, constants)


@inlined
def get_update_mask(parameters: Buffer, cells: Block) -> Block:
    """The port of `update_mask.get_update_mask`."""
    z = tl.load(parameters).to(tl.uint32) + cells.to(tl.uint32) * CELL_STRIDE
    z = (z ^ (z >> 16)) * 0x7FEB352D
    z = (z ^ (z >> 15)) * 0x846CA68B
    return (z ^ (z >> 16)) >> 8 < tl.load(parameters + 1).to(tl.uint32)


@inlined
def update_cells(
    source: Frames,
    output: Frames,
    network: Network,
    cells: Block,
    mask: Block,
    grid: Grid,
    constants: Constants,
) -> None:
    channels = tl.arange(0, constants.padded_channels)
    neighbourhood = load_neighbourhood(source, cells, mask, grid, constants)
    perception = perceive(neighbourhood, constants)
    update = tl.zeros((constants.row_count, constants.padded_channels), tl.float32)
    for first_unit in range(0, constants.hidden_size, constants.hidden_block):
        units = first_unit + tl.arange(0, constants.hidden_block)
        hidden = compute_hidden(network, perception, units, constants)
        w2 = load_rows(
            network.w2_transposed, units, units < constants.hidden_size, channels, constants.channel_count
        )
        update = matmul(hidden, w2, update)
        bits = (hidden > 0).to(tl.int32) << (units % 8)[None, :]
        packed = tl.sum(tl.reshape(bits, (constants.row_count, constants.hidden_block // 8, 8)), 2)
        byte_indices = first_unit // 8 + tl.arange(0, constants.hidden_block // 8)
        store_rows(output.relu_masks, cells, mask, byte_indices, constants.relu_mask_bytes, packed)
    b2 = tl.load(network.b2 + channels, channels < constants.channel_count, 0)
    values = neighbourhood[4] + (update + b2[None, :])
    store_rows(output.states, cells, mask, channels, constants.channel_count, values)
    above_threshold = (values > ALIVE_THRESHOLD) | (not constants.alive_mask)
    flags = tl.where(above_threshold, WAS_ALIVE | UPDATED | ABOVE_THRESHOLD, WAS_ALIVE | UPDATED)
    tl.store(
        output.flags + cells[:, None] + 0 * channels[None, :], flags, mask[:, None] & (channels == ALPHA)
    )


@inlined
def load_neighbourhood(frame: Frames, cells: Block, mask: Block, grid: Grid, constants: Constants) -> Blocks:
    """Load the 9 states around each cell in row-major order, with zeros for cells that have just died."""
    channels = tl.arange(0, constants.padded_channels)
    window = load_window(frame.flags, cells, mask, 5, grid, constants)
    was_alive = pack_flag_bits(window, WAS_ALIVE)
    keeps_alive = pack_flag_bits(window, ABOVE_THRESHOLD | INITIAL)
    neighbourhood: Blocks = ()
    for dy in tl.static_range(-1, 2):
        for dx in tl.static_range(-1, 2):
            survived = (keeps_alive & (TOP_LEFT_3X3 << (5 * dy + dx + 6))) != 0
            is_valid = survived & ((was_alive & (1 << (5 * dy + dx + 12))) != 0)
            neighbours = get_neighbours(cells, dy, dx, grid, constants)
            neighbourhood += (
                load_rows(frame.states, neighbours, is_valid, channels, constants.channel_count),
            )
    return neighbourhood


@inlined
def perceive(neighbourhood: Blocks, constants: Constants) -> Blocks:
    """Apply each filter. The coefficients are compile-time constants, so zeros cost nothing."""
    perception: Blocks = ()
    for index in tl.static_range(constants.filter_count):
        total = tl.zeros((constants.row_count, constants.padded_channels), tl.float32)
        for position in tl.static_range(9):
            if constants.filters[9 * index + position] != 0:
                total += neighbourhood[position] * constants.filters[9 * index + position]
        perception += (total,)
    return perception


@inlined
def compute_hidden(network: Network, perception: Blocks, units: Block, constants: Constants) -> Block:
    """Return the activations of the hidden `units`, as [row_count, hidden_block]."""
    channels = tl.arange(0, constants.padded_channels)
    bias = tl.load(network.b1 + units, units < constants.hidden_size, 0)
    total = tl.broadcast_to(bias[None, :], (constants.row_count, constants.hidden_block))
    for index in tl.static_range(constants.filter_count):
        inputs = channels + index * constants.channel_count
        w1 = load_rows(
            network.w1_transposed, inputs, channels < constants.channel_count, units, constants.hidden_size
        )
        total = matmul(perception[index], w1, total)
    return tl.where(total < 0, 0.0, total)  # Unlike `maximum`, this propagates NaN, as the rule does.
