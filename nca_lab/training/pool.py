"""The sample pool: final states of earlier rollouts. Training from them makes the target stable."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from nca_lab.devices import copy_to_device
from nca_lab.rule import State


class Pool(ABC):
    """Each slot holds a state, its loss, and its last condition index. All start as `seed_state`."""

    def __init__(self, size: int, seed_state: State, condition_count: int) -> None:
        self.losses = seed_state.new_ones(size, *seed_state.shape[1:-3])
        self._conditions = torch.arange(size, device=seed_state.device) % max(1, condition_count)
        self._condition_count = condition_count

    def __len__(self) -> int:
        return len(self.losses)

    def sample(self, slots: Sequence[int]) -> tuple[Tensor, State, Tensor]:
        """Return `slots`, and copies of their states and conditions, sorted by ascending loss."""
        sorted_slots = self.sort_slots(slots)
        return sorted_slots, *self.read(sorted_slots)

    @abstractmethod
    def sort_slots(self, slots: Sequence[int]) -> Tensor:
        """Return `slots` sorted by ascending loss."""

    @abstractmethod
    def read(self, slots: Tensor) -> tuple[State, Tensor]:
        """Return copies of the states and the conditions in `slots`, which came from `sort_slots`."""

    @abstractmethod
    def commit(self, slots: Tensor, states: State, conditions: Tensor, losses: Tensor) -> None:
        """Overwrite `slots`, which came from `sort_slots`."""

    def flush(self) -> None:  # noqa: B027 (only the sparse pool defers writes)
        """Finish the writes that `commit` deferred."""

    def state_dict(self) -> dict[str, Tensor]:
        """Return each slot's nonzero cells, as row * width + column, and their values, by stored key."""
        self.flush()
        state = {"losses": self.losses} | ({"cues": self._conditions} if self._condition_count else {})
        for slot, (cell_indices, values) in enumerate(self._read_all_slots()):
            state[f"cells{slot}"] = cell_indices
            state[f"values{slot}"] = values
        return state

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """The inverse of `state_dict`. A stored pool of another size is truncated or repeated."""
        self.flush()
        for slot in range(len(self)):
            stored_slot = slot % len(state["losses"])
            self._write_slot(slot, state[f"cells{stored_slot}"], state[f"values{stored_slot}"])
            self.losses[slot] = state["losses"][stored_slot]
            if self._condition_count:
                condition = int(state["cues"][stored_slot])
                if not 0 <= condition < self._condition_count:
                    raise ValueError(f"pool condition {condition} is not below {self._condition_count}")
                self._conditions[slot] = condition

    @abstractmethod
    def _read_all_slots(self) -> list[tuple[Tensor, Tensor]]:
        """Return the indices and the values of each slot's nonzero cells."""

    @abstractmethod
    def _write_slot(self, slot: int, cell_indices: Tensor, values: Tensor) -> None:
        """Overwrite one slot's state. Raises an error for an index outside the grid."""


def create_pool(size: int, seed_state: State, condition_count: int = 0) -> Pool:
    pool_type = SparsePool if seed_state.is_cpu else DensePool
    return pool_type(size, seed_state, condition_count)


class SparsePool(Pool):
    """For the CPU. It stores only nonzero cells, about a sixth of the grid, so it touches little memory."""

    def __init__(self, size: int, seed_state: State, condition_count: int = 0) -> None:
        super().__init__(size, seed_state, condition_count)
        self._shape = seed_state.shape[1:]
        height, width, channel_count = self._shape
        self._valid_indices = torch.arange(height * width)
        # Allocated once: thousands of tensors of changing sizes would fragment the heap to twice the memory.
        self._cell_indices = self._valid_indices.new_empty(size, height * width)
        self._values = seed_state.new_empty(size, height * width, channel_count)
        self._cell_counts = [0] * size
        self._pending_writes: dict[int, tuple[State, Tensor, Tensor]] = {}  # By slot.
        sparse_seed_state = _get_nonzero_cells(seed_state[0])
        for slot in range(size):
            self._write_slot(slot, *sparse_seed_state)

    def sort_slots(self, slots: Sequence[int]) -> Tensor:
        if self._pending_writes.keys() & set(slots):
            self.flush()
        return torch.tensor(sorted(slots, key=self.losses.nan_to_num(torch.inf).tolist().__getitem__))

    def read(self, slots: Tensor) -> tuple[State, Tensor]:
        states = self._values.new_zeros(len(slots), *self._shape)
        for state, slot in zip(states.flatten(1, 2), slots.tolist(), strict=True):
            state.index_copy_(0, *self._read_slot(slot))
        return states, self._conditions[slots]

    def commit(self, slots: Tensor, states: State, conditions: Tensor, losses: Tensor) -> None:
        """Defer the writes until `flush`, which the trainer calls while a thread is idle."""
        self.flush()
        samples = zip(states, conditions, losses, strict=True)
        self._pending_writes = dict(zip(slots.tolist(), samples, strict=True))

    def flush(self) -> None:
        while self._pending_writes:
            slot, (state, condition, loss) = self._pending_writes.popitem()
            self._write_slot(slot, *_get_nonzero_cells(state))
            self._conditions[slot] = condition
            self.losses[slot] = loss

    def _read_all_slots(self) -> list[tuple[Tensor, Tensor]]:
        return [self._read_slot(slot) for slot in range(len(self))]

    def _read_slot(self, slot: int) -> tuple[Tensor, Tensor]:
        cell_count = self._cell_counts[slot]
        return self._cell_indices[slot, :cell_count], self._values[slot, :cell_count]

    def _write_slot(self, slot: int, cell_indices: Tensor, values: Tensor) -> None:
        cell_count = len(cell_indices)
        self._cell_counts[slot] = cell_count
        self._cell_indices[slot, :cell_count] = self._valid_indices.index_select(0, cell_indices)
        self._values[slot, :cell_count] = values


class DensePool(Pool):
    """For a GPU. It stores whole grids, because counting nonzero cells would synchronise with the host.

    For a stacked task, `states` and `losses` have a model dimension after the slot dimension.
    """

    def __init__(self, size: int, seed_state: State, condition_count: int = 0) -> None:
        super().__init__(size, seed_state, condition_count)
        self.states = seed_state.repeat_interleave(size, 0)  # [slot, height, width, channels]

    def sort_slots(self, slots: Sequence[int]) -> Tensor:
        indices = copy_to_device(np.array(slots), self.states.device)
        return indices[self.losses[indices].argsort(dim=0, stable=True)]

    def read(self, slots: Tensor) -> tuple[State, Tensor]:
        return self.states.gather(0, self._expand_to_states(slots)), self._conditions[slots]

    def commit(self, slots: Tensor, states: State, conditions: Tensor, losses: Tensor) -> None:
        self.states.scatter_(0, self._expand_to_states(slots), states)
        self.losses.scatter_(0, slots, losses)
        if self._condition_count:
            self._conditions.scatter_(0, slots, conditions)

    def _expand_to_states(self, slots: Tensor) -> Tensor:
        return slots[..., None, None, None].expand(-1, *self.states.shape[1:])

    def _read_all_slots(self) -> list[tuple[Tensor, Tensor]]:
        """Transfer all slots together, so that the number of host synchronisations is constant."""
        grids = self.states.flatten(1, 2)
        is_nonzero = grids.any(-1)  # [slot, cell]
        cell_counts = is_nonzero.sum(1).tolist()
        cell_indices = torch.split(is_nonzero.nonzero()[:, 1].cpu(), cell_counts)
        values = torch.split(grids[is_nonzero].cpu(), cell_counts)
        return list(zip(cell_indices, values, strict=True))

    def _write_slot(self, slot: int, cell_indices: Tensor, values: Tensor) -> None:
        grid = torch.zeros(self.states.shape[1:])  # On the host, where an invalid index is a normal error.
        grid.flatten(0, 1).index_copy_(0, cell_indices.cpu(), values.cpu())
        self.states[slot] = grid


def _get_nonzero_cells(state: Tensor) -> tuple[Tensor, Tensor]:
    values = state.flatten(0, 1)
    # A matrix-vector product is faster than any().
    cell_indices = (values.abs() @ values.new_ones(values.shape[1])).nonzero()[:, 0]
    return cell_indices, values.index_select(0, cell_indices)
