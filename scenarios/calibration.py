"""Calibration from a scan table: `dw.calibrate`, under the name that it has in this package."""

from simulator.calibration import calibrate as calibrate_scans

__all__ = ["calibrate_scans"]
