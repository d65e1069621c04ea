"""VGG-16 features (Simonyan and Zisserman, 2015), from a network that is pruned for one exemplar.

One texture excites few independent directions of each layer. So each layer keeps the channels that best span
its activations on that texture, and the next layer reconstructs the others from them by least squares (an
interpolative decomposition). That takes a quarter of the arithmetic, which buys more training steps.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from nca_lab.texture.features import pad_image
from nca_lab.texture.vgg_weights import LAYER_WIDTHS, VggWeights

PRUNED_WIDTHS = {0: 24, 2: 32, 5: 48, 7: 64, 10: 128, 12: 128, 14: 128, 17: 320}
POOLED_LAYERS = (5, 10, 17)  # Their input is max-pooled.
OUTPUT_LAYERS = (0, 5, 10, 17)  # relu1_1, relu2_1, relu3_1 and relu4_1
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
MAX_CALIBRATION_SIDE = 128


class Convolution(NamedTuple):
    weight: Tensor
    bias: Tensor
    adjoint_weight: Tensor  # Flipped and transposed: the convolution that computes the input's gradient.


class VggFeatures:
    """RGB, and the first activation of each of VGG-16's first four blocks."""

    def __init__(self, exemplar: Tensor, weights: VggWeights) -> None:
        self._mean = exemplar.new_tensor(IMAGENET_MEAN).view(3, 1, 1)
        self._std = exemplar.new_tensor(IMAGENET_STD).view(3, 1, 1)
        calibration_images = self._normalize(_create_calibration_images(exemplar))
        self._layers = _prune_layers(weights, calibration_images)

    def __call__(self, image: Tensor, *, wrap: bool, rng: np.random.Generator | None = None) -> list[Tensor]:
        activations = self._normalize(image)
        outputs = [activations]
        for index, layer in self._layers.items():
            if index in POOLED_LAYERS:
                activations = F.max_pool2d(activations, 2, ceil_mode=True)
            if wrap:
                activations = _CircularConvolution.apply(activations, layer)  # type: ignore[no-untyped-call]
            else:
                activations = _convolve(activations, layer.weight, layer.bias, wrap=False).relu_()
            if index in OUTPUT_LAYERS:
                outputs.append(activations)
        return [output[0].permute(1, 2, 0).flatten(0, 1) for output in outputs]

    def _normalize(self, images: Tensor) -> Tensor:
        return ((images - self._mean) / self._std).contiguous(memory_format=torch.channels_last)


def _convolve(images: Tensor, weight: Tensor, bias: Tensor | None, *, wrap: bool) -> Tensor:
    return F.conv2d(pad_image(images, 1, wrap=wrap), weight, bias)


class _CircularConvolution(torch.autograd.Function):
    """Convolution and ReLU on a torus. Its backward pass is one more convolution, with no unpadding."""

    @staticmethod
    def forward(context: Any, images: Tensor, layer: Convolution) -> Tensor:
        output = _convolve(images, layer.weight, layer.bias, wrap=True).relu_()
        context.layer = layer
        context.save_for_backward(output)
        return output

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, None]:
        grad_output = grad_output.contiguous(memory_format=torch.channels_last)
        grad_linear = torch.ops.aten.threshold_backward(grad_output, context.saved_tensors[0], 0)
        return _convolve(grad_linear, context.layer.adjoint_weight, None, wrap=True), None


def _create_calibration_images(exemplar: Tensor) -> Tensor:
    """Return the exemplar and two distortions of it, so that the channels that detect errors are kept."""
    image = exemplar[..., :MAX_CALIBRATION_SIDE, :MAX_CALIBRATION_SIDE]
    noise = torch.randn(image.shape, generator=torch.Generator().manual_seed(0)).to(image)
    blurred = F.avg_pool2d(image, 5, stride=1, padding=2, count_include_pad=False)
    mixed = (image + image.flip(-1, -2).roll(1, 1)) / 2
    return torch.cat([image, blurred + 0.03 * noise, mixed])


def _prune_layers(weights: VggWeights, activations: Tensor) -> dict[int, Convolution]:
    layers = {}
    reconstruction = torch.eye(4, 3).to(activations)  # [kept channels + a constant, all channels]
    for index in LAYER_WIDTHS:
        weight, bias = (weights[f"features.{index}.{name}"].to(activations) for name in ("weight", "bias"))
        if index in POOLED_LAYERS:
            activations = F.max_pool2d(activations, 2, ceil_mode=True)
        activations = _convolve(activations, weight, bias, wrap=False).relu_()
        # Fit at the resolution that the next layer reads. A ReLU and a pooling layer lie between the two.
        is_pooled = index + 3 in POOLED_LAYERS
        samples = F.max_pool2d(activations, 2, ceil_mode=True) if is_pooled else activations
        kept, next_reconstruction = _select_channels(
            samples.movedim(1, -1).flatten(0, 2), PRUNED_WIDTHS[index]
        )
        folded = torch.einsum("ocyx,kc->okyx", weight[kept], reconstruction)
        pruned_weight = folded[:, :-1].contiguous(memory_format=torch.channels_last)
        adjoint = pruned_weight.flip(2, 3).transpose(0, 1).contiguous(memory_format=torch.channels_last)
        layers[index] = Convolution(pruned_weight, bias[kept] + folded[:, -1].sum((1, 2)), adjoint)
        reconstruction = next_reconstruction
    return layers


def _select_channels(samples: Tensor, count: int) -> tuple[list[int], Tensor]:
    """Greedily choose `count` columns of `samples`, and regress all the columns on them and a constant."""
    mean = samples.mean(0).cpu().double()
    covariance = samples.T.cov().cpu().double()
    covariance.diagonal().add_(1e-4 * covariance.diagonal().mean() + 1e-12)  # Ridge regularisation.
    residual = covariance.clone()
    kept: list[int] = []
    for _ in range(count):
        explained_variance = residual.square().sum(0) / residual.diagonal()
        explained_variance[kept] = -1
        kept.append(int(explained_variance.argmax()))
        pivot = residual[kept[-1]].clone()
        residual.addr_(pivot, pivot, alpha=-1 / float(pivot[kept[-1]]))
    coefficients = torch.linalg.solve(covariance[kept][:, kept], covariance[kept])
    return kept, torch.vstack([coefficients, mean - mean[kept] @ coefficients]).to(samples)
