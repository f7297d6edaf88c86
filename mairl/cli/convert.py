"""`mairl convert`: the same game in another file format."""

import warnings
from argparse import ArgumentParser, Namespace

from mairl import files
from mairl.cli import common
from mairl.cli.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    parser.add_argument("output", metavar="OUT", help="its ending picks the format")
    parser.add_argument("--outcomes", action="store_true", help="for .nfg, the outcome form")


def run(arguments: Namespace) -> Report:
    problem = common.load_problem(arguments)
    common.refuse_to_overwrite(arguments.output, arguments)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        files.save(problem, arguments.output, outcomes=arguments.outcomes)
    notes = [str(warning.message) for warning in caught]
    text = "\n  note: ".join([f"Wrote {arguments.output}", *notes])
    return Report(text, {"output": arguments.output, "notes": notes})
