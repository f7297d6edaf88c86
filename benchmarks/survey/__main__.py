"""Print part of the survey without storing it: the quick way to try a change."""

import argparse

from benchmarks.page import figure
from benchmarks.survey import AREAS, jobs_of
from benchmarks.survey.measure import Cell, measure


def describe(cell: Cell) -> str:
    if cell.seconds is None or cell.floor is None:
        return f"{cell.size}: {cell.stopped}"
    times = f"{figure(cell.seconds)} s, {figure(cell.seconds / cell.floor)}x floor"
    return f"{cell.size}: {times}, {cell.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("area", choices=AREAS)
    parser.add_argument("--job", default="", help="only the jobs with this text in their name")
    parser.add_argument("--shape", default="", help="only the shapes with this text in their name")
    arguments = parser.parse_args()
    pairs = [
        (name, shape)
        for name, job in jobs_of(arguments.area).items()
        for shape in job.shapes
        if arguments.job in name and arguments.shape in shape
    ]
    for pair, cells in zip(pairs, measure(arguments.area, pairs)):
        print(*pair, *map(describe, cells), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
