"""Similarity transforms of the plane, from a survey's coordinates to a floor plan's."""

import cmath
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

QUARTER_TURN = math.pi / 2


class Freedom(NamedTuple):
    """What a search may change besides the shift."""

    angle: bool = False
    scale: bool = False


SHIFT_ONLY = Freedom()


class Transform(NamedTuple):
    """From the survey to the floor plan, in complex numbers: `at + factor * (xy - centre)`.

    With `mirrored`, the bracket is conjugated first.
    """

    centre: complex
    at: complex
    factor: complex = 1
    mirrored: bool = False

    def __call__(self, xy: NDArray[np.complex128]) -> NDArray[np.complex128]:
        offset = xy - self.centre
        return self.at + self.factor * (offset.conj() if self.mirrored else offset)

    def inverse(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The matrix and shift that take the floor plan to the survey."""
        back = 1 / self.factor
        matrix = np.array([[back.real, -back.imag], [back.imag, back.real]]).round(12)
        if self.mirrored:
            matrix[1] *= -1
        shift = [self.centre.real, self.centre.imag] - matrix @ [self.at.real, self.at.imag]
        return matrix + 0.0, shift

    def moved(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points (n, 3), whose heights stay."""
        xy = self(as_complex(points))
        return np.column_stack([xy.real, xy.imag, points[:, 2]])

    def varied(self, x: NDArray[np.float64], freedom: Freedom, radius: float) -> Self:
        """`x` has the shift and then each freedom, in metres moved at `radius` from the centre."""
        steps = np.zeros(4)
        steps[[True, True, *freedom]] = x
        angle, log_scale = steps[2:] / (radius * abs(self.factor))
        factor = self.factor * cmath.exp(complex(np.tanh(log_scale), angle))
        return self._replace(at=self.at + complex(*steps[:2]), factor=factor)

    def simplified(self, freedom: Freedom) -> Self:
        """Without a free angle, turned by whole right angles; without a free scale, at scale 1."""
        size, phase = cmath.polar(self.factor)
        turn = cmath.exp(1j * phase) if freedom.angle else 1j ** round(phase / QUARTER_TURN)
        return self._replace(factor=turn * (size if freedom.scale else 1))

    @property
    def is_turned(self) -> bool:
        """Mirrored, or nearer another right angle than 0."""
        return self.mirrored or abs(cmath.phase(self.factor)) > QUARTER_TURN / 2

    def describe_inverse(self) -> str:
        matrix, shift = self.inverse()
        angle = math.degrees(math.atan2(matrix[1, 0], matrix[0, 0]))
        steps = ["mirrored (y to -y)"] if self.mirrored else []
        if angle:
            steps.append(f"turned by {angle:.1f} degrees anticlockwise")
        if not math.isclose(abs(self.factor), 1):
            steps.append(f"scaled by {1 / abs(self.factor):.4g}")
        steps.append("shifted by ({:.2f}, {:.2f}) m".format(*shift.round(2) + 0.0))
        return ", then ".join(steps)


def as_complex(points: NDArray[np.float64]) -> NDArray[np.complex128]:
    return points[:, 0] + 1j * points[:, 1]
