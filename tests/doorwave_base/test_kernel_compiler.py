import gc
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.datamodel import default_manager, models

from doorwave_base.kernel_compiler import KernelCompiler
from doorwave_base.kernels import inline


@inline
def times(x, factor):
    return x * factor


def test_a_step_is_compiled_once_for_all_constants():
    total = numba.njit(lambda x: times(x, 2) + times(x, 3), pipeline_class=KernelCompiler)
    assert total(1.5) == 7.5
    assert len(times.signatures) == 1


def test_a_step_refuses_a_call_from_python():
    with pytest.raises(TypeError, match="only from a kernel"):
        times(1.5, 2)


def test_garbage_is_collected_again_after_a_failed_compilation():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda x: x.missing, pipeline_class=KernelCompiler)(1)
    assert gc.isenabled()


def test_other_peoples_tuples_are_passed_as_numba_passes_them():
    class Theirs(NamedTuple):
        values: np.ndarray
        scale: float

    assert type(default_manager[numba.typeof(Theirs(np.zeros(2), 1.0))]) is models.TupleModel
