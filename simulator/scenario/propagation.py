"""The `[propagation]` table."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from simulator.scenario.schema import Settings, keyword


class Propagation(Settings):
    """Which mechanisms the engine follows, and how finely."""

    model: Annotated[
        Literal["ray_tracing", "multi_wall", "log_distance"], BeforeValidator(keyword)
    ] = "ray_tracing"
    """`multi_wall` is the direct ray alone, with COST 231 losses; `log_distance` ignores walls."""
    reflections: int = Field(default=100, ge=0, le=10_000)
    """Most wall reflections on one path. Paths end sooner, by their power, but in bare metal."""
    diffraction: bool = True
    """Whether waves bend round door jambs, corners and free wall ends."""
    rays: int = Field(default=90, ge=16, le=100_000)
    """Beams that each access point launches in the plan. They split at every corner."""
    cutoff_db: float = Field(default=20.0, ge=0, le=100)
    """The pruning threshold: beams this far below the power around them play Russian roulette."""
    exponent: float = Field(default=3.0, ge=1, le=8)
    """Of `log_distance`, beyond free space over the first metre."""
    clutter_db_per_m: float = Field(default=0.0, ge=0, le=5)
    """Loss along every path to what the plan leaves out, such as furniture and people."""
