"""The backward kernels: one launch for each frame's gradient, then one launch for the weights' gradient."""

import triton.language as tl

from nca_lab.engines.cuda.forward import compute_hidden, load_neighbourhood, perceive
from nca_lab.engines.cuda.layout import (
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
    get_sample_offset,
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


@kernel
def backward_kernel(
    frames: Frames,
    stack: Network,
    network_count: Block,
    perception_gradients: Buffer,  # [2, batch, cell, filter_count * channels], a ring buffer
    step: Block,
    height: Block,
    width: Block,
    batch_size: Block,
    first_sample: Block,
    constants: Constants,
) -> None:
    """Compute the gradient of frame `step` from that of frame `step + 1`. Programs are [tile, sample]."""
    input_count: tl.constexpr = constants.filter_count * constants.channel_count
    grid = Grid(height, width, batch_size, first_sample + tl.program_id(1))
    network = select_network(stack, network_count, grid, constants)
    frame = select_frame(frames, step, grid, constants)
    next_frame = select_frame(frames, step + 1, grid, constants)
    outgoing = perception_gradients + get_sample_offset(step % 2, grid) * input_count
    incoming = perception_gradients + get_sample_offset((step + 1) % 2, grid) * input_count
    tile_start = tl.program_id(0) * constants.tile_size
    cells = tile_start + tl.arange(0, constants.tile_size)
    channels = tl.arange(0, constants.padded_channels)
    flags = tl.load(frame.flags + cells, cells < height * width, 0)

    idle = (flags & (WAS_ALIVE | UPDATED)) == WAS_ALIVE
    if tl.sum(idle.to(tl.int32), 0) > 0:
        grad_idle = gather_state_gradient(frame, next_frame, incoming, cells, idle, grid, constants)
        store_rows(frame.gradients, cells, idle, channels, constants.channel_count, grad_idle)

    active = ((flags & UPDATED) != 0).to(tl.int32)
    cumulative_counts = tl.cumsum(active, 0)
    active_count = tl.sum(active, 0)
    for rank in range(0, active_count, constants.row_count):
        active_cells = tile_start + find_active_indices(cumulative_counts, rank, constants)
        mask = rank + tl.arange(0, constants.row_count) < active_count
        grad_update = gather_state_gradient(frame, next_frame, incoming, active_cells, mask, grid, constants)
        store_rows(frame.gradients, active_cells, mask, channels, constants.channel_count, grad_update)
        grad_perception = backpropagate_network(frame, network, grad_update, active_cells, mask, constants)
        inputs = tl.arange(0, constants.padded_inputs)
        store_rows(outgoing, active_cells, mask, inputs, input_count, grad_perception)


@inlined
def gather_state_gradient(
    frame: Frames,
    next_frame: Frames,
    perception_gradients: Buffer,
    cells: Block,
    mask: Block,
    grid: Grid,
    constants: Constants,
) -> Block:
    """Sum each cell's gradient in the next frame and the terms from the neighbours that perceived it.

    Gathering needs no atomics, unlike scattering, and so keeps the order of the sum fixed.
    """
    channels = tl.arange(0, constants.padded_channels)
    survived = (tl.load(next_frame.flags + cells, mask, 0) & WAS_ALIVE) != 0
    was_perceived = survived | ((tl.load(frame.flags + cells, mask, 0) & INITIAL) != 0)
    updated = pack_flag_bits(load_window(next_frame.flags, cells, was_perceived, 3, grid, constants), UPDATED)
    total = load_rows(next_frame.gradients, cells, survived, channels, constants.channel_count)
    for position in tl.static_range(9):
        is_valid = (updated & (1 << position)) != 0
        rows = constants.filter_count * get_neighbours(
            cells, position // 3 - 1, position % 3 - 1, grid, constants
        )
        for index in tl.static_range(constants.filter_count):
            # The neighbour sees this cell at the opposite position, 8 - position.
            if constants.filters[9 * index + 8 - position] != 0:
                term = load_rows(
                    perception_gradients, rows + index, is_valid, channels, constants.channel_count
                )
                total += term * constants.filters[9 * index + 8 - position]
    return total


@inlined
def backpropagate_network(
    frame: Frames, network: Network, grad_update: Block, cells: Block, mask: Block, constants: Constants
) -> Block:
    """Return the gradient of the cells' perception, as [row_count, padded_inputs]."""
    input_count: tl.constexpr = constants.filter_count * constants.channel_count
    inputs = tl.arange(0, constants.padded_inputs)
    grad_perception = tl.zeros((constants.row_count, constants.padded_inputs), tl.float32)
    for first_unit in range(0, constants.hidden_size, constants.hidden_block):
        units = first_unit + tl.arange(0, constants.hidden_block)
        packed = load_rows(frame.relu_masks, cells, mask, units // 8, constants.relu_mask_bytes).to(tl.int32)
        relu_mask = (packed >> (units % 8)[None, :]) & 1 != 0
        grad_hidden = backpropagate_output(network, grad_update, relu_mask, units, constants)
        w1 = load_rows(network.w1, units, units < constants.hidden_size, inputs, input_count)
        grad_perception = matmul(grad_hidden, w1, grad_perception)
    return grad_perception


@inlined
def backpropagate_output(
    network: Network, grad_update: Block, relu_mask: Block, units: Block, constants: Constants
) -> Block:
    """Return the gradient of the hidden `units` before the ReLU."""
    channels = tl.arange(0, constants.padded_channels)
    w2 = load_rows(network.w2, channels, channels < constants.channel_count, units, constants.hidden_size)
    return tl.where(relu_mask, matmul(grad_update, w2, None), 0.0)


@kernel
def weight_gradient_kernel(
    frames: Frames,
    stack: Network,
    network_count: Block,
    layer1_gradients: Buffer,  # [step, batch, hidden, filter_count * channels + 1]
    layer2_gradients: Buffer,  # [step, batch, channels, hidden]
    height: Block,
    width: Block,
    batch_size: Block,
    first_sample: Block,
    constants: Constants,
) -> None:
    """Compute each step's term of the weights' gradient. Programs are [step, sample, hidden block].

    The steps are independent here, so this half of the arithmetic can occupy the whole GPU.
    """
    input_count: tl.constexpr = constants.filter_count * constants.channel_count
    grid = Grid(height, width, batch_size, first_sample + tl.program_id(1))
    network = select_network(stack, network_count, grid, constants)
    step = tl.program_id(0)
    source = select_frame(frames, step, grid, constants)
    output = select_frame(frames, step + 1, grid, constants)
    channels = tl.arange(0, constants.padded_channels)
    units = tl.program_id(2) * constants.hidden_block + tl.arange(0, constants.hidden_block)
    grad_w2 = tl.zeros((constants.padded_channels, constants.hidden_block), tl.float32)
    grad_b1 = tl.zeros((constants.row_count, constants.hidden_block), tl.float32)
    grad_w1: Blocks = ()  # Transposed, with one block for each filter.
    for _ in tl.static_range(constants.filter_count):
        grad_w1 += (grad_w2,)

    for tile_start in range(0, height * width, constants.tile_size):
        cells = tile_start + tl.arange(0, constants.tile_size)
        active = ((tl.load(output.flags + cells, cells < height * width, 0) & UPDATED) != 0).to(tl.int32)
        cumulative_counts = tl.cumsum(active, 0)
        active_count = tl.sum(active, 0)
        for rank in range(0, active_count, constants.row_count):
            active_cells = tile_start + find_active_indices(cumulative_counts, rank, constants)
            mask = rank + tl.arange(0, constants.row_count) < active_count
            perception = perceive(load_neighbourhood(source, active_cells, mask, grid, constants), constants)
            hidden = compute_hidden(network, perception, units, constants)
            grad_update = load_rows(output.gradients, active_cells, mask, channels, constants.channel_count)
            grad_hidden = backpropagate_output(network, grad_update, hidden > 0, units, constants)
            grad_w2 = matmul(tl.trans(grad_update), hidden, grad_w2)
            grad_w1 = accumulate_w1_gradient(grad_w1, perception, grad_hidden, constants)
            grad_b1 += grad_hidden

    offset = (step * batch_size + grid.sample).to(tl.int64) * constants.hidden_size
    channel_mask = channels < constants.channel_count
    unit_mask = units < constants.hidden_size
    layer2 = layer2_gradients + offset * constants.channel_count
    store_rows(layer2, channels, channel_mask, units, constants.hidden_size, grad_w2)
    layer1_rows = layer1_gradients + (offset + units) * (input_count + 1)
    for index in tl.static_range(constants.filter_count):
        inputs = channels + index * constants.channel_count
        tl.store(
            layer1_rows[None, :] + inputs[:, None], grad_w1[index], channel_mask[:, None] & unit_mask[None, :]
        )
    tl.store(layer1_rows + input_count, tl.sum(grad_b1, 0), unit_mask)


@inlined
def accumulate_w1_gradient(
    grad_w1: Blocks, perception: Blocks, grad_hidden: Block, constants: Constants
) -> Blocks:
    totals: Blocks = ()
    for index in tl.static_range(constants.filter_count):
        totals += (matmul(tl.trans(perception[index]), grad_hidden, grad_w1[index]),)
    return totals
