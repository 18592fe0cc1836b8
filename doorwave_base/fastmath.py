"""A logarithm for kernels. It is plain arithmetic, so loops over it vectorize; libm's does not."""

import math

import numpy as np
from numpy import float32, int32

from doorwave_base.kernels import inline

MANTISSA_BITS = 23  # of an IEEE 754 single
SQRT_HALF_BITS = int(float32(math.sqrt(0.5)).view(int32))


@inline
def log(x: np.float32) -> np.float32:
    """The natural logarithm of a positive, normal float32, to 2e-6 besides rounding.

    With x = m 2^e and m between √½ and √2, ln x = e ln 2 + 2 artanh s, where s = (m - 1) / (m + 1).
    The series of 2 artanh s is cut after s^5, whose 2/5 is raised to stand in for the rest.
    """
    bits = float32(x).view(int32)
    exponent = int32(int32(bits - int32(SQRT_HALF_BITS)) >> int32(MANTISSA_BITS))
    mantissa = int32(bits - (exponent << int32(MANTISSA_BITS))).view(float32)
    s = (mantissa - float32(1)) / (mantissa + float32(1))
    series = s * (float32(2) + s * s * (float32(2 / 3) + s * s * float32(0.41)))
    return float32(exponent) * float32(math.log(2)) + series


@inline
def decibels(ratio: np.float32) -> np.float32:
    """10 log10 of a positive, normal float32."""
    return float32(10 / math.log(10)) * log(ratio)
