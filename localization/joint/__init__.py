"""The joint localizer: position, floor, door states and device gain, inferred together.

`training` runs a fit. The survey is reduced to `fingerprints`, `mapping` interpolates them onto
`cells` to make a `cell_map`, and `cross_validation` calibrates the result. `scoring` then runs
the kernel in `inference`, which gives each burst a `posterior` over the cells by the equations in
`likelihood`. It may do so after `adaptation`, or along a `walk`.

Inside the package a *position* is (x, y, floor), with x and y in *spacings*: multiples of the
distance between neighbouring reference points. So no constant depends on the survey's units. A
*level* is a mean of readings in dBm. A constant marked "empirical" has no derivation: it was
chosen on the data sets that docs/joint.md lists as used in development.
"""

from localization.joint.localizer import JointLocalizer
from localization.joint.prior import Prior

__all__ = ["JointLocalizer", "Prior"]
