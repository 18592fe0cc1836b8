"""Training sets: one campaign, run in many generated buildings."""

from os import PathLike
from pathlib import Path

import scenarios
from doorwave.datasets.files import FORMATS, estimate_bytes, write_dataset
from doorwave_base.errors import InputError, warn
from doorwave_base.output import Inputs, new_files
from doorwave_base.progress import Progress, part_of
from simulator import Scenario
from simulator.measurement.dataset import generate
from simulator.measurement.randomness import named_key
from simulator.scenario.campaign import Campaign


def write_buildings(
    like: Scenario,
    count: int,
    folder: str | PathLike[str],
    *,
    seed: int = 0,
    suffix: str = ".zarr",
    truth: bool | None = None,
    uji: bool = False,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    inputs: Inputs = (),
    progress: Progress = None,
) -> None:
    """Generate many random offices, and save a data set for each, for example to train a network.

    Parameters
    ----------
    like : Scenario
        Each office has as many doors, access points and floors as this scenario. It also takes
        its settings for the survey, tests, noise and propagation.
    count : int
        The number of offices.
    folder : path
        The folder to make, with `building-000.toml`, `building-000.zarr` and so on.
    seed : int
        Another seed gives other offices.
    suffix : str
        The ending of each data set's name, which chooses its format.
    truth : bool, optional
        As for `generate`.
    uji, force, workers, scheduler, progress
        As for `write_dataset`.
    inputs : list of path
        Files that must not be replaced, even if an earlier call wrote them.
    """
    folder, suffix = Path(folder), f".{suffix.lower().lstrip('.')}"
    if suffix not in FORMATS:
        raise InputError(f"unknown format {suffix}; choose from {', '.join(FORMATS)}")
    if like.survey.points or like.test.points or like.walks.routes:
        raise InputError(f"{like.name}: its points or routes fit no other building; remove them")
    if like.changes:
        warn(f"{like.name}: left out its [[changes]], which fit no other building")
    like = like.without_residual()  # it belongs to one building, and stood for the shadowing
    first, first_seed = _building(like, seed, 0)
    size = count * estimate_bytes(
        generate(first, first_seed, truth=truth), folder / f"a{suffix}", uji
    )
    job = f"{named_key(like.to_toml(), seed, count, suffix, truth, uji):016x}"
    with new_files(folder, force=force, inputs=inputs, resume=job, size=size) as work:
        (made := work / folder.name).mkdir(exist_ok=True)
        for number in range(count):
            if (path := made / f"building-{number:03}{suffix}").exists():
                continue
            scenario, own_seed = _building(like, seed, number)
            (made / f"building-{number:03}.toml").write_text(scenario.to_toml(), encoding="utf-8")
            write_dataset(
                generate(scenario, own_seed, truth=truth),
                path,
                uji=uji,
                force=True,
                workers=workers,
                scheduler=scheduler,
                progress=part_of(progress, number / count, (number + 1) / count),
            )


def _building(like: Scenario, seed: int, number: int) -> tuple[Scenario, int]:
    # Not seed + number: training and test sets made with seeds 0 and 1 would share buildings.
    own_seed = int(named_key(seed, "building", number)) >> 12  # 52 bits survive JSON's floats
    office = scenarios.office(
        len(like.doors),
        own_seed,
        access_points=len(like.access_points),
        floors=len(like.floors),
        frequency_ghz=like.frequency_ghz,
    )
    settings = like.model_dump(include={*Campaign.model_fields, "propagation"}, exclude_unset=True)
    settings["devices"] = [device | {"never_heard": ()} for device in settings.get("devices", ())]
    return office.replace(**settings), own_seed
