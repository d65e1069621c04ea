"""The rule and its gradient as fused Numba kernels. Read `forward.py` beside `rule.py`."""

from nca_lab.engines.cpu.engine import CpuEngine

__all__ = ["CpuEngine"]
