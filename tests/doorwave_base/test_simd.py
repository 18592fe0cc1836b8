import math

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from doorwave_base import simd
from doorwave_base.kernels import inline


@numba.njit
def every_operation(rows, bits):
    a, b = simd.load(rows, 0), simd.load(rows, 1)
    simd.store(rows, 2, abs(a * b - 1.5) + min(a, b) + max(simd.floor(b), simd.full(0.0)))
    simd.store(rows, 3, simd.if_less(a, b, 2 * a, simd.if_bit(bits, b, -1.0)))
    return simd.total(a)


def test_vectors_hold_the_same_bits_as_numpy():
    rows = np.random.default_rng(0).normal(0, 3, (4, simd.WIDTH)).astype(np.float32)
    total, (a, b) = every_operation(rows, 0x8000_00F1), rows[:2]
    np.testing.assert_array_equal(
        rows[2], abs(a * b - 1.5) + np.minimum(a, b) + np.floor(b).clip(0)
    )
    is_set = 0x8000_00F1 >> np.arange(simd.WIDTH) & 1
    np.testing.assert_array_equal(rows[3], np.where(a < b, 2 * a, np.where(is_set, b, -1)))
    assert total == pytest.approx(a.sum(dtype=float), abs=1e-4)


@numba.njit
def every_operation_on_doubles(storage):
    rows = simd.view_doubles(storage)
    rows[2] = math.copysign(math.sqrt(abs(rows[0] / rows[1])), rows[1])
    return simd.any_above(rows[0], rows[1]), simd.any_above(rows[0], simd.full_doubles(1e3))


def test_vectors_of_doubles_agree_with_numpy():
    rows = simd.empty_doubles(3)
    a, b = rows[:2] = np.random.default_rng(0).normal(0, 3, (2, simd.DOUBLES_WIDTH))
    assert every_operation_on_doubles(rows) == (True, False)
    np.testing.assert_array_equal(rows[2], np.copysign(np.sqrt(abs(a / b)), b))


@pytest.fixture(scope="module")
def portable_ir():
    bare = inline(every_operation.py_func)  # without the host's own code for reference counts
    bare.compile((numba.float32[:, ::1], numba.int64))
    return bare.inspect_llvm(bare.signatures[0])


@pytest.mark.parametrize(
    ("triple", "cpu", "register"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "zmm"),
        ("x86_64-unknown-linux-gnu", "haswell", "ymm"),
        ("x86_64-unknown-linux-gnu", "x86-64", "xmm"),
        ("aarch64-unknown-linux-gnu", "generic", ".4s"),
    ],
)
def test_vectors_compile_for_other_processors(portable_ir, triple, cpu, register):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu)
    except RuntimeError:
        pytest.skip("this build of llvmlite lacks that target")
    module = llvm.parse_assembly(portable_ir)
    module.triple, module.data_layout = triple, str(machine.target_data)
    assert register in machine.emit_assembly(module)
