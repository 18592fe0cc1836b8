"""The part of a run's report that shows what was simulated."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from doorwave.figures.building import campaign, link_trace, shown_map
from doorwave.figures.showcase import Showcase, showcase
from doorwave.report.doors import DoorsView, power_range
from doorwave.report.page import Part, Picture, Section
from doorwave_base.wording import counted
from simulator import Scenario

MAX_DRAWN_FLOORS = 6


def building_sections(scenario: Scenario, data: xr.DataTree) -> Iterator[Section]:
    show = showcase(scenario, data["survey"].to_dataset())
    yield Section("The building", list(_building(scenario, data, show)))
    view = DoorsView(show.radio_map, show.spacing, show.ap, len(scenario.access_points))
    yield Section("Radio maps", list(_maps(show)))
    yield Section("Try the doors" if scenario.doors else "Explore the map", [view])


def _building(scenario: Scenario, data: xr.DataTree, show: Showcase) -> Iterator[Part]:
    survey, test = data["survey"].sizes, data["test"].sizes
    yield (
        f"The survey took {counted(survey['time'], 'scan')} at each reference point, at "
        f"{scenario.survey.rate_hz:g} Hz. Each test query is a burst of "
        f"{counted(test['time'], 'scan')} by one device at one test point."
    )
    if len(scenario.floors) > MAX_DRAWN_FLOORS:
        yield f"These are the lowest {MAX_DRAWN_FLOORS} of {len(scenario.floors)} floors."
    caption = "The floor plan, with the points at which scans were taken."
    for floor in scenario.floors[:MAX_DRAWN_FLOORS]:
        name = f"plan-floor-{floor}" if floor != scenario.floors[0] else "plan"
        yield Picture(name, campaign(scenario, data, floor), caption)
    caption = (
        "The readings of one link during the survey. This link was picked because doors and deep "
        "drops affect it more than most. The blue dots are what MF-NB keeps after it removes "
        "noise by robust PCA (RPCA)."
    )
    yield Picture("trace", link_trace(show), caption)


def _maps(show: Showcase) -> Iterator[Part]:
    scenario, points = show.radio_map.scenario, show.radio_map.points
    closed = show.radio_map.rss_array(np.zeros(len(scenario.doors), bool))[0]
    on_floor = scenario.floor_at(points[:, 2]) == scenario.floor_at(show.position[2])
    scale = power_range(closed[on_floor, show.ap])
    caption = (
        f"Mean power from the access point {scenario.ap_names[show.ap]}, without noise. "
        "The ring marks where the readings above were taken."
    )
    yield Picture("radio-map", shown_map(show, scale, doors_open=False), caption)
    if scenario.doors:
        caption = "The same with the doors open."
        yield Picture("radio-map-open", shown_map(show, scale, doors_open=True), caption)
