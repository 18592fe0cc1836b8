"""The `[propagation]` table."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from simulator.scenario.schema import Settings, keyword


class Propagation(Settings):
    """Which propagation model makes the radio map, and how finely it works."""

    model: Annotated[
        Literal["ray_tracing", "multi_wall", "log_distance"], BeforeValidator(keyword)
    ] = "ray_tracing"
    """`multi_wall` follows only the direct ray, with the losses of COST 231. `log_distance` ignores
    walls."""
    reflections: int = Field(default=100, ge=0, le=10_000)
    """The most wall reflections on one path. Except in bare metal rooms, paths become too weak long
    before this."""
    diffraction: bool = True
    """Whether waves bend round door jambs, corners and free wall ends."""
    rays: int = Field(default=90, ge=16, le=100_000)
    """The number of beams that each access point launches in the horizontal plane. They split at
    every corner."""
    cutoff_db: float = Field(default=20.0, ge=0, le=100)
    """The pruning threshold. Beams that are this far below the power around them play Russian
    roulette. A higher value is slower and more precise."""
    exponent: float = Field(default=3.0, ge=1, le=8)
    """The path loss exponent of `log_distance`, which takes the first metre as free space."""
    clutter_db_per_m: float = Field(default=0.0, ge=0, le=5)
    """The clutter loss, which every path suffers per metre. It stands for what the floor plan
    leaves out, such as furniture and people."""
