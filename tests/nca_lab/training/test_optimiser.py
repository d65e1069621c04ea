from functools import partial

import pytest
import torch

from nca_lab.optimiser import Adam, Soap, SoapAdEMAMix, aggregate_gradients, update_layers


def test_adam_matches_pytorch_on_gradients_normalised_per_tensor():
    layer = torch.randn(5, 4)
    weight, bias = (part.clone().requires_grad_() for part in (layer[:, :-1], layer[:, -1]))
    optimiser = Adam(layer, biased=True)
    pytorch_optimiser = torch.optim.Adam([weight, bias], lr=0.1)
    for update_count in range(1, 6):
        gradients = torch.randn(3, 5, 4) * 10**update_count
        [layer] = update_layers([layer], [gradients], [optimiser], [0.1], 0, update_count)
        total = gradients.sum(0)
        weight.grad, bias.grad = (part / part.norm() for part in (total[:, :-1], total[:, -1]))
        pytorch_optimiser.step()
    assert torch.allclose(layer, torch.column_stack([weight, bias]), atol=1e-5)


def test_soap_converges_faster_than_adam_on_ill_conditioned_quadratic():
    inputs = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -2, 8)
    optimum = torch.randn(6, 8) / 3

    def get_final_distance(optimiser_type):
        layer = torch.zeros(6, 8)
        optimiser = optimiser_type(layer, biased=False)
        for update_count in range(1, 201):
            gradient = aggregate_gradients(((layer - optimum) @ inputs @ inputs.T)[None], 0)
            learning_rate = 0.03 * (1 - update_count / 200)
            layer = layer - learning_rate * optimiser.compute_update(layer, gradient, update_count)
        return torch.dist(layer, optimum)

    assert get_final_distance(Soap) < get_final_distance(Adam) / 3


@pytest.mark.parametrize(("update_count", "slow_weight"), [(100, 0.5), (400, 2), (900, 2)])
def test_slow_momentum_weight_rises_until_the_last_update(update_count, slow_weight):
    """Under a constant gradient, the fast momentum alone gives an update of 1."""
    layer, gradient = torch.zeros(1, 1), torch.ones(1, 1)
    optimiser = SoapAdEMAMix(layer, biased=False, total_update_count=400)
    for count in range(1, update_count + 1):
        update = optimiser.compute_update(layer, gradient, count)
    assert update.item() == pytest.approx(1 + slow_weight * (1 - 0.98**update_count), rel=1e-4)


@pytest.mark.parametrize("exact", [True, False])
def test_soap_updates_stacked_layers_independently(exact):
    layers = torch.randn(2, 4, 3)
    separate = [Soap(layer, biased=False) for layer in layers]
    stacked = Soap(layers, biased=False)
    for update_count in range(11, 16):
        gradients = torch.randn(2, 4, 3)
        expected = [separate[i].compute_update(layers[i], gradients[i], update_count) for i in range(2)]
        actual = stacked.compute_update(layers, gradients, update_count)
        torch.testing.assert_close(actual, torch.stack(expected), atol=1e-4, rtol=1e-3)
        if update_count > 12:
            for optimiser in (*separate, stacked):
                optimiser.refresh_bases(exact=exact)


@pytest.mark.parametrize("optimiser_type", [Adam, Soap, partial(SoapAdEMAMix, total_update_count=15)])
def test_update_layers_accepts_tensor_scalars_and_updates_state_in_place(optimiser_type):
    """These are the two conditions for replaying it as a CUDA graph."""
    expected = actual = [torch.randn(4, 3)]
    eager, capturable = (optimiser_type(actual[0], biased=True) for _ in range(2))
    addresses = [tensor.data_ptr() for tensor in capturable.state.values()]
    for update_count in range(1, 20):
        gradients = [torch.randn(2, 4, 3)]
        expected = update_layers(expected, gradients, [eager], [0.01], 0.75, update_count)
        count, refresh = torch.tensor(update_count), capturable.get_refresh(update_count)
        exponent = torch.tensor(0.75)
        actual = update_layers(
            actual, gradients, [capturable], [torch.tensor(0.01)], exponent, count, refresh
        )
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)
    assert [tensor.data_ptr() for tensor in capturable.state.values()] == addresses
