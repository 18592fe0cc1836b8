"""Training sets: one campaign, run in many generated buildings."""

from os import PathLike
from pathlib import Path

import scenarios
from doorwave.datasets.files import FORMATS, estimate_bytes, write_dataset
from doorwave.datasets.staging import check_replaceable, staged
from doorwave_base.errors import InputError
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
    progress: Progress = None,
) -> None:
    """Fill a new folder with `building-000.toml`, `building-000.zarr`, and so on.

    Each is a generated office with as many doors, access points and storeys as `like`, and with
    its campaign, noise and propagation settings. Other arguments are as for `write_dataset`.
    """
    folder, suffix = Path(folder), f".{suffix.lower().lstrip('.')}"
    if suffix not in FORMATS:
        raise InputError(f"unknown format {suffix}; choose from {', '.join(FORMATS)}")
    if like.survey.points or like.test.points:
        raise InputError(
            f"{like.name}: its survey or test points fit no other building; remove them"
        )
    check_replaceable(folder, force)
    first, first_seed = _building(like, seed, 0)
    size = count * estimate_bytes(
        generate(first, first_seed, truth=truth), folder / f"a{suffix}", uji
    )
    job = f"{named_key(like.to_toml(), seed, count, suffix, truth, uji):016x}"
    with staged([folder], job, size, force) as work:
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
    own_seed = int(named_key(seed, "building", number)) >> 12
    office = scenarios.office(
        len(like.doors),
        own_seed,
        access_points=len(like.access_points),
        floors=len(like.floors),
        frequency_ghz=like.frequency_ghz,
    )
    settings = like.model_dump(include={*Campaign.model_fields, "propagation"}, exclude_unset=True)
    return office.replace(**settings), own_seed
