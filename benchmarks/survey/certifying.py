"""Every call starts from the plain arrays, so building the game is counted."""

import mairl
from benchmarks.survey import job
from benchmarks.survey.floors import EXACT_VALUES

TITLE = "Certifying"


@job("`certify`", covers="mairl.certify", sizes=(3, 10, 100), floor=EXACT_VALUES)
def certify(arrays):
    return lambda: mairl.certify(*arrays.problem()).gap
