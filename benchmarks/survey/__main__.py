"""Print part of the survey without storing it: the quick way to try a change."""

import argparse

from benchmarks.survey import AREAS
from benchmarks.survey.report import cells_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("area", choices=AREAS)
    parser.add_argument("--job", default="", help="only the jobs with this text in their name")
    parser.add_argument("--shape", default="", help="only the shapes with this text in their name")
    arguments = parser.parse_args()
    list(cells_of(arguments.area, arguments.job, arguments.shape))
