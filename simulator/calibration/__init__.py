"""A scenario fitted to a survey.

`fitting` runs the stages in order:

1. The `survey` is checked, and reduced to `links`.
2. `geometry` finds wrong positions, with a quick `multi_wall` model: the `alignment` of plan and
   survey, and the `placing` of access points.
3. `propagation` fits losses (`parameters`) and powers on the engine (`physics`), by censored
   `regression`, and refines positions (`nudging`).
4. The residual (`kriging`), the `noise` and the `devices` are fitted to what is left.
5. `validation` and `realism` measure the fit, and `writing` turns it into a scenario, with `notes`.

`augmentation` draws a training table from a fit's `prediction` over the `surveyed_area`.
"""

from simulator.calibration.augmentation import augment
from simulator.calibration.fitting import calibrate
from simulator.calibration.result import Calibration

__all__ = ["Calibration", "augment", "calibrate"]
