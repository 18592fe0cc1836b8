"""Indoor Wi-Fi simulator and localization bench, with doors that open and close.

`import doorwave as dw` gives every name below. Each loads from its home package on first use.
"""

from typing import TYPE_CHECKING

from doorwave.name_clashes import refuse_name_clashes
from doorwave_base.lazy import lazy_names

if TYPE_CHECKING:
    from doorwave.datasets import open_dataset, write_buildings, write_dataset
    from doorwave.editor import edit
    from doorwave.figures.imported import imported_figure
    from doorwave.importing import write_imported
    from doorwave.locating import locate
    from doorwave.maps import map_table, write_map
    from doorwave.paths import link_paths
    from doorwave.report import write_report
    from doorwave.tables import read_access_points, read_points, read_scans, write_table
    from doorwave_base.errors import InputError, InputWarning
    from doorwave_base.scans import Scans
    from localization.estimator import Estimate, Localizer
    from localization.evaluation import Budget, scorer
    from localization.joint import JointLocalizer
    from localization.papers.mfnb import MFNB
    from localization.papers.rssdcs import RSSDCS
    from scenarios.builtin import load
    from scenarios.comparison import compare
    from scenarios.offices import office
    from scenarios.papers import run_study
    from scenarios.placement import place
    from scenarios.prior import plan_prior
    from scenarios.scans import to_scans
    from scenarios.suite import bench
    from scenarios.sweep import sweep
    from simulator.calibration import augment, calibrate
    from simulator.measurement.dataset import generate
    from simulator.plan.importing import import_plan
    from simulator.propagation.radio_map import trace
    from simulator.propagation.sionna import export_sionna
    from simulator.scenario.scenario import Scenario

__all__ = [
    "MFNB",
    "RSSDCS",
    "Budget",
    "Estimate",
    "InputError",
    "InputWarning",
    "JointLocalizer",
    "Localizer",
    "Scans",
    "Scenario",
    "augment",
    "bench",
    "calibrate",
    "compare",
    "edit",
    "export_sionna",
    "generate",
    "import_plan",
    "imported_figure",
    "link_paths",
    "load",
    "locate",
    "map_table",
    "office",
    "open_dataset",
    "place",
    "plan_prior",
    "read_access_points",
    "read_points",
    "read_scans",
    "run_study",
    "scorer",
    "sweep",
    "to_scans",
    "trace",
    "write_buildings",
    "write_dataset",
    "write_imported",
    "write_map",
    "write_report",
    "write_table",
]

refuse_name_clashes()
__getattr__, __dir__ = lazy_names(__name__, __file__)
