import subprocess
import sys

import pytest
import torch

from labkit.errors import UserError
from nca_lab.engines import RolloutSegment
from nca_lab.engines.cpu import CpuEngine
from nca_lab.model import load_model
from nca_lab.rule_config import RuleConfig

# Passes the kernels' LLVM code to the Arm back end, which aborts on an instruction of another processor.
COMPILE_FOR_ARM = """
import llvmlite.binding as llvm
from nca_lab.engines.cpu import CpuEngine, backward, forward
from nca_lab.engines.self_test import create_case

create_case(0, 4, 1, 1).run_on(CpuEngine(1))
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(cpu="generic", opt=2)
for kernel in forward.forward_kernel, backward.backward_kernel:
    library = kernel.overloads[kernel.signatures[0]].library  # `inspect_llvm` refuses a cached kernel
    module = library._get_module_for_linking().clone()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    print(machine.emit_assembly(module).count("fmla"))
"""


def test_kernels_compile_for_arm64_with_vector_instructions():
    process = subprocess.run([sys.executable, "-c", COMPILE_FOR_ARM], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    forward_count, backward_count = map(int, process.stdout.split())
    assert min(forward_count, backward_count) >= 24  # six rows of four NEON registers


def test_forward_backward_is_bitwise_independent_of_threads_and_tape_size():
    model = load_model("regenerar")
    arguments = model.weights, model.seeds(3), [1, 2, 3], [RolloutSegment(70)], lambda _, __, ends: ends - 1
    engines = CpuEngine(1), CpuEngine(3), CpuEngine(2, tape_bytes=6_000_000), CpuEngine(9)
    first, *others = (engine.forward_backward(*arguments, input_gradient=True) for engine in engines)
    assert first.layer1.abs().max() > 0
    for other in others:
        assert all(map(torch.equal, first, other))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"states": torch.zeros(1, 9, 9, 32)}, "states must be"),
        ({"states": torch.zeros(9, 9, 16)}, "states must be"),
        ({"states": torch.zeros(1, 0, 9, 16)}, "states must be"),
        ({"keys": []}, "one key for each"),
        ({"steps": -1}, "steps must be"),
        ({"steps": 10**12}, "steps must be"),
        ({"fire_rate": float("nan")}, "fire_rate"),
        ({"angle": float("inf")}, "angle"),
        ({"rule": RuleConfig(["identity"])}, "rule with 1 filters"),
        ({"segments": []}, "segments must be"),
        ({"segments": [RolloutSegment(0)]}, "steps must be"),
        ({"segments": [RolloutSegment(1, torch.zeros(1, 3))]}, "cues must be"),
    ],
)
def test_cpu_engine_rejects_inconsistent_arguments(overrides, message):
    arguments = {"weights": load_model("regenerar").weights, "states": torch.zeros(1, 9, 9, 16), "keys": [0]}
    engine = CpuEngine(1)
    with pytest.raises(UserError, match=message):
        if "segments" in overrides:
            engine.forward_backward(**arguments | overrides, get_output_gradient=None)
        else:
            engine.roll_out(**arguments | {"steps": 1} | overrides)
