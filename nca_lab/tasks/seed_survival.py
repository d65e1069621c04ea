"""A penalty that keeps the seed cell alive through its first update.

A seed that dies has a zero gradient, so the loss alone cannot correct that. With a Laplacian, the seed's
perception is far from that of other cells, and its first update tends to lower its alpha.
"""

import torch
from torch import Tensor

from nca_lab.rule import ALPHA

MIN_SEED_ALPHA = 0.5  # After its first update. The alive threshold is 0.1.


def compute_survival_gradients(
    w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, inputs: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the two layers' gradients of half the squared shortfall of the seed's alpha.

    The weights may be a stack. `inputs` is the seed's perception vector, then its one-hot condition, if any.
    """
    hidden = (w1 @ inputs + b1).relu()
    alpha = 1 + (w2[..., ALPHA, :] * hidden).sum(-1) + b2[..., ALPHA]
    grad_alpha = (alpha - MIN_SEED_ALPHA).clamp(max=0)[..., None]
    grad_hidden = grad_alpha * w2[..., ALPHA, :] * (hidden > 0)
    layer2 = torch.zeros_like(w2)
    layer2[..., ALPHA, :] = grad_alpha * hidden
    return grad_hidden[..., None] * torch.cat([inputs, inputs.new_ones(1)]), layer2
