"""Without a GPU, the kernels run under Triton's interpreter, which is selected when Triton is imported."""

import os

import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def cuda_engine():
    """Return a factory for `CudaEngine`, on the GPU if there is one."""
    pytest.importorskip("triton")
    from nca_lab.engines.cuda.engine import CudaEngine

    if DEVICE == "cpu":
        from tests.nca_lab.engines.triton_interpreter import speed_up_interpreter

        speed_up_interpreter()
    return lambda device=DEVICE, **options: CudaEngine(device, **options)
