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
    reflections: int = Field(default=12, ge=0, le=100)
    """Most wall reflections on one path."""
    diffraction: bool = True
    """Whether waves bend round door jambs, corners and free wall ends."""
    rays: int = Field(default=720, ge=16, le=100_000)
    """Rays that each access point launches in the plane."""
    cutoff_db: float = Field(default=30.0, ge=0, le=100)
    """Paths this far below the power that surrounds them are sampled more thinly."""
    exponent: float = Field(default=3.0, ge=1, le=8)
    """Of `log_distance`, beyond free space over the first metre."""
    clutter_db_per_m: float = Field(default=0.0, ge=0, le=5)
    """Loss along every path to what the plan leaves out, such as furniture and people."""
