"""The survey: every public function and command, on every shape of game, at three sizes.

Each module here with a `TITLE` is an area, and lists its jobs with the decorator `job`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from benchmarks.shapes import SHAPES

AREAS = (
    *("certifying", "files", "feasible", "equilibria", "learning", "sampling", "logs"),
    *("claims", "teaching", "embeddings", "commands"),
)
NEAR = 3  # a job further than this from its floor needs a reason

Prepare = Callable[[Any], Callable[[], object]]
"""Takes an input and, off the clock, makes the call to time. Files go in the current folder."""


@dataclass(frozen=True)
class Floor:
    """The plainest work that the job cannot do without, or a peer's way to the same answer."""

    name: str
    prepare: Prepare


@dataclass(frozen=True)
class Job:
    name: str
    prepare: Prepare
    covers: tuple[str, ...]
    sizes: tuple[int, int, int]
    floor: Floor
    reason: str
    unit: str
    shapes: Mapping[str, Callable[[int], Any]]


def job(
    name: str,
    *,
    covers: str,
    sizes: tuple[int, int, int],
    floor: Floor,
    reason: str = "",
    unit: str = "states",
    shapes: Mapping[str, Callable[[int], Any]] = SHAPES,
) -> Callable[[Prepare], Job]:
    """`covers` lists the public names that it runs, as in `mairl.certify FeasibleSet.range`.

    `sizes` are small, usual and tenfold. Each shape makes an input from a size, and the first
    shape's times are the ones shown.
    """
    return lambda prepare: Job(
        name, prepare, tuple(covers.split()), sizes, floor, reason, unit, shapes
    )


def area(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


def jobs_of(name: str) -> dict[str, Job]:
    return {each.name: each for each in vars(area(name)).values() if isinstance(each, Job)}
