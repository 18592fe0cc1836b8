"""A scenario fitted to a survey."""

from simulator.calibration.augmentation import augment
from simulator.calibration.fitting import calibrate
from simulator.calibration.result import Calibration

__all__ = ["Calibration", "augment", "calibrate"]
