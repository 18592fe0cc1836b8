"""The part of a run's report that shows what was simulated."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from doorwave.figures.building import MAX_FLOORS, campaign, closed_and_open, link_trace
from doorwave.report.doors import DoorsView, power_range
from doorwave.report.page import Facts, Picture, Section
from doorwave.report.showcase import showcase
from simulator import Scenario


def building_sections(scenario: Scenario, data: xr.DataTree) -> Iterator[Section]:
    survey, floors = data["survey"].to_dataset(), len(scenario.floors)
    facts = {
        **({"Floors": floors} if floors > 1 else {}),
        "Doors": len(scenario.doors),
        "Access points": len(scenario.access_points),
        "Reference points": f"{survey.sizes['point']:,}",
        "Survey": f"{scenario.survey.hours:g} h at {scenario.survey.rate_hz:g} Hz",
        "Test bursts": f"{data['test'].sizes['point']:,} of {scenario.test.seconds:g} s",
        "Seed": data.attrs["seed"],
    }
    caption = "The plan, in metres." + f" These are the lowest {MAX_FLOORS} floors." * (
        floors > MAX_FLOORS
    )
    yield Section(
        "The building", [Facts(facts), Picture("plan", campaign(scenario, data), caption)]
    )

    show = showcase(scenario, survey)
    shown = show.radio_map.scenario
    ap, floor = shown.ap_names[show.ap], int(scenario.floor_at(show.position[2]))
    closed = show.radio_map.rss_array(np.zeros(len(scenario.doors), bool))[0]
    values = closed[scenario.floor_at(show.radio_map.points[:, 2]) == floor, show.ap]
    caption = (
        f"Mean power from {ap}{f' on floor {floor}' * (floors > 1)}, without noise. "
        "The ring marks the receiver of the trace below."
    )
    maps = Picture("radio-maps", closed_and_open(show, power_range(values)), caption)
    view = DoorsView(show.radio_map, show.spacing, show.ap, len(scenario.access_points))
    yield Section("Radio maps", [maps, view])

    caption = (
        f"{ap} as heard at ({show.position[0]:.1f}, {show.position[1]:.1f}). This link was picked "
        "to show a door's step and drops, if any has them; most links show less. RPCA takes "
        "one door state at a time, with missed readings at -95 dBm. The last scans of a state, "
        "which do not fill its square matrix, are left out."
    )
    yield Section("One link's trace", [Picture("trace", link_trace(show), caption)])
