"""Gradient aggregation and the optimisers: the article's Adam, and two forms of SOAP, which is much faster.

An optimiser updates one layer, or a stack of that layer from several trainers. They are implemented here
because the SOAP of `pytorch-optimizer` is slower to import and to run (see `docs/recipes.md`).

`update_layers` can be captured in a CUDA graph, except at the first updates: optimiser state is updated in
place, and every value that changes from step to step may be a 0-dimensional tensor.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import torch
from torch import Tensor

EPSILON = 1e-8
EXACT_BASIS_UPDATE_COUNT = 10  # SOAP solves for its eigenbases at every update before this one.
BASIS_RIDGE = 1e-6  # Of a covariance's trace. It bounds the condition number for the Cholesky factorisation.

OptimiserName: TypeAlias = Literal["adam", "soap", "soap-ademamix"]
# How SOAP recomputes its eigenbases. Only "exact" synchronises with the host.
Refresh: TypeAlias = Literal["exact", "iterative"] | None


def get_norm(matrices: Tensor) -> Tensor:
    """Return the Frobenius norm of each matrix, with shape [..., 1, 1]."""
    norms: Tensor = torch.linalg.vector_norm(matrices, dim=(-2, -1), keepdim=True)
    return norms


def aggregate_gradients(gradients: Tensor, norm_exponent: float | Tensor) -> Tensor:
    """Return the unit-norm sum of per-sample gradients, each divided by its norm to `norm_exponent`.

    A damaged sample has a much larger gradient than an undamaged one. With exponent 0 it dominates and fine
    detail is lost; with exponent 1 all samples have equal weight, which is sharper but regenerates worse.
    """
    gradients = gradients.nan_to_num(0, 0, 0).double()  # The norm of an exploding gradient overflows float32.
    sample_weights = (get_norm(gradients) + 1e-20) ** -norm_exponent
    total: Tensor = (sample_weights * gradients).sum(0)
    return total.div(get_norm(total) + 1e-20).float()


def validate_tensor(name: str, tensor: Tensor, expected: Tensor) -> Tensor:
    """Return `tensor`, or raise ValueError unless it is finite and has the shape and dtype of `expected`."""
    if (tensor.shape, tensor.dtype) != (expected.shape, expected.dtype):
        raise ValueError(
            f"{name}: expected {expected.dtype} {list(expected.shape)}, "
            f"got {tensor.dtype} {list(tensor.shape)}"
        )
    if not tensor.isfinite().all():
        raise ValueError(f"{name} is not finite")
    return tensor


class Adam:
    """The article's optimiser: Adam on gradients that are normalised per tensor."""

    betas = (0.9, 0.999)

    def __init__(self, layer: Tensor, *, biased: bool) -> None:
        """If `biased`, the last column of `layer` is a bias, which is normalised as a separate tensor."""
        self.biased = biased
        # The keys are those of the state file.
        self.state = {"mean": torch.zeros_like(layer), "square": torch.zeros_like(layer)}

    def compute_update(
        self, layer: Tensor, gradient: Tensor, update_count: int | Tensor, refresh: Refresh = None
    ) -> Tensor:
        """Return what update number `update_count` subtracts from `layer`, at a learning rate of 1.

        If `update_count` is a tensor, `refresh` must be the result of `get_refresh` for its value.
        """
        parts = gradient.tensor_split([-1], dim=-1) if self.biased else [gradient]
        gradient = torch.cat([part / (get_norm(part) + EPSILON) for part in parts], dim=-1)
        return self._compute_adam_update(
            self._update_momentum(gradient, update_count), gradient, update_count
        )

    def get_refresh(self, update_count: int) -> Refresh:
        return None

    def state_dict(self) -> dict[str, Tensor]:
        """Return the state tensors themselves, not copies."""
        return dict(self.state)

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(validate_tensor(f"optimiser state {name}", state[name], tensor))

    def _update_momentum(self, gradient: Tensor, update_count: int | Tensor) -> Tensor:
        return self.state["mean"].lerp_(gradient, 1 - self.betas[0])

    def _compute_adam_update(self, exp_avg: Tensor, gradient: Tensor, update_count: int | Tensor) -> Tensor:
        exp_avg_sq = self.state["square"].lerp_(gradient.square(), 1 - self.betas[1])
        denominator = (exp_avg_sq / (1 - self.betas[1] ** update_count)).sqrt_().add_(EPSILON)
        return exp_avg / (1 - self.betas[0] ** update_count) / denominator


class Soap(Adam):
    """Adam in the eigenbases of the gradient's row and column covariances (Vyas et al., 2024)."""

    betas = (0.8, 0.99)
    weight_decay = 0.03
    refresh_every = 8  # Updates. Refreshing the eigenbases costs as much as several updates.

    def __init__(self, layer: Tensor, *, biased: bool) -> None:
        super().__init__(layer, biased=biased)
        stack_shape = layer.shape[:-2]
        for side, size in zip(("rows", "columns"), layer.shape[-2:], strict=True):
            self.state[f"{side}_covariance"] = layer.new_zeros(*stack_shape, size, size)
            self.state[f"{side}_basis"] = torch.eye(size, device=layer.device).repeat(*stack_shape, 1, 1)

    def compute_update(
        self, layer: Tensor, gradient: Tensor, update_count: int | Tensor, refresh: Refresh = None
    ) -> Tensor:
        exp_avg = self._update_momentum(gradient, update_count)
        for name, vectors in ("rows_covariance", gradient), ("columns_covariance", gradient.mT):
            covariance = self.state[name]
            torch.add(vectors @ vectors.mT, covariance, alpha=self.betas[1], out=covariance)
        if isinstance(update_count, int):
            refresh = self.get_refresh(update_count)
        if refresh:
            self.refresh_bases(exact=refresh == "exact" or layer.is_cpu)
        row_basis = self.state["rows_basis"]
        column_basis = self.state["columns_basis"]
        rotated_update = self._compute_adam_update(
            row_basis.mT @ exp_avg @ column_basis, row_basis.mT @ gradient @ column_basis, update_count
        )
        return row_basis @ rotated_update @ column_basis.mT + self.weight_decay * layer

    def get_refresh(self, update_count: int) -> Refresh:
        if update_count < EXACT_BASIS_UPDATE_COUNT:
            return "exact"
        return None if update_count % self.refresh_every else "iterative"

    def refresh_bases(self, *, exact: bool) -> None:
        """Recompute the eigenbases, and project the second moments onto them."""
        overlaps = []
        for side in ("rows", "columns"):
            covariance = self.state[f"{side}_covariance"].double()
            basis = self.state[f"{side}_basis"]
            new_basis = _compute_eigenvectors(covariance) if exact else _refine_basis(basis, covariance)
            new_basis = new_basis.float().contiguous()
            overlaps.append((new_basis.mT @ basis).square())
            basis.copy_(new_basis)
        exp_avg_sq = self.state["square"]
        exp_avg_sq.copy_(overlaps[0] @ exp_avg_sq @ overlaps[1].mT)


class SoapAdEMAMix(Soap):
    """SOAP with a second, slow momentum, as in AdEMAMix (Pagliardini et al., 2024).

    A small batch's gradient is mostly noise. The slow momentum averages that out, and so keeps up the
    progress along consistent directions while the learning rate decays.
    """

    betas = (0.8, 0.97)
    slow_beta = 0.98
    final_slow_weight = 2.0  # It rises linearly from 0. Applied from the start, it destabilises a family.

    def __init__(self, layer: Tensor, *, biased: bool, total_update_count: int) -> None:
        super().__init__(layer, biased=biased)
        self.total_update_count = total_update_count
        self.state["slow_mean"] = torch.zeros_like(layer)

    def _update_momentum(self, gradient: Tensor, update_count: int | Tensor) -> Tensor:
        slow_exp_avg = self.state["slow_mean"].lerp_(gradient, 1 - self.slow_beta)
        # A warm start continues the parent's `update_count`, which then exceeds the total.
        progress = torch.as_tensor(update_count / self.total_update_count).clamp(max=1)
        exp_avg = super()._update_momentum(gradient, update_count)
        return exp_avg + self.final_slow_weight * progress * slow_exp_avg


def _compute_eigenvectors(covariance: Tensor) -> Tensor:
    """Solve on the host: the GPU solver can fail on the first covariances, which have low rank."""
    eigenvectors: Tensor = torch.linalg.eigh(covariance.cpu()).eigenvectors
    return eigenvectors.to(covariance.device)


def _refine_basis(basis: Tensor, covariance: Tensor) -> Tensor:
    """Run one step of orthogonal iteration, with the columns sorted by descending eigenvalue estimate.

    It orthogonalises by Cholesky QR, which a GPU batches; `torch.linalg.qr` takes one matrix at a time.
    """
    trace = covariance.diagonal(dim1=-2, dim2=-1).sum(-1)[..., None, None]
    product = covariance @ basis.double() / (trace + 1e-30) + BASIS_RIDGE * basis
    order = (basis * product).sum(-2, keepdim=True).argsort(descending=True)
    product = product.take_along_dim(order, -1)
    factor = torch.linalg.cholesky_ex(product.mT @ product).L
    refined_basis: Tensor = torch.linalg.solve_triangular(factor, product.mT, upper=False).mT
    return refined_basis


def create_optimiser(name: OptimiserName, layer: Tensor, *, biased: bool, total_update_count: int) -> Adam:
    if name == "soap-ademamix":
        return SoapAdEMAMix(layer, biased=biased, total_update_count=total_update_count)
    return {"adam": Adam, "soap": Soap}[name](layer, biased=biased)


def update_layers(
    layers: Sequence[Tensor],
    gradients: Sequence[Tensor],
    optimisers: Sequence[Adam],
    learning_rates: Sequence[float | Tensor],
    norm_exponent: float | Tensor,
    update_count: int | Tensor,
    refresh: Refresh = None,
) -> list[Tensor]:
    """Return the layers after one optimiser step. `layers` is not modified.

    Args:
        layers: The weight matrices.
        gradients: For each layer, the per-sample gradients, with the batch as the first dimension.
        optimisers: One for each layer.
        learning_rates: One for each layer.
        norm_exponent: See `aggregate_gradients`.
        update_count: The number of this update, from 1.
        refresh: See `Adam.compute_update`.
    """
    new_layers = []
    for layer, sample_gradients, optimiser, learning_rate in zip(
        layers, gradients, optimisers, learning_rates, strict=True
    ):
        gradient = aggregate_gradients(sample_gradients, norm_exponent)
        update = optimiser.compute_update(layer, gradient, update_count, refresh)
        new_layers.append(layer - learning_rate * update)
    return new_layers
