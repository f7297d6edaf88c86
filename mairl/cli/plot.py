"""`mairl plot`: a picture of the game, the policy or the feasible region."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mairl.cli import common
from mairl.cli.conditions import add_unknowns
from mairl.cli.explain import is_marked
from mairl.cli.report import Report
from mairl.plots.choosing import KINDS, plot
from verify.errors import InputError, quoted


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", required=True, help="a .png, .svg or .pdf file")
    add("--kind", choices=KINDS, help="chosen to suit the file, unless given")
    add_unknowns(parser)
    add("--over", metavar="NAME=LOW:HIGH", action="append", help="the window for an unknown")
    add("--bound", metavar="B", help="for a region: no reward is above B in size")
    common.add_concept(parser)
    add("--from-start", action="store_true", help="judge play from the start only")
    add("--state", metavar="NAME", help="draw the best responses in this state")
    add("--player", metavar="NAME", help="draw the best responses of this player")


def run(arguments: Namespace) -> Report:
    common.refuse_to_overwrite(arguments.output, arguments)
    if arguments.kind == "progress" or is_marked(arguments.file, "kind", "sampling run"):
        from mairl.sampling import load_run

        subject: Any = load_run(arguments.file)
    else:
        needs = ("policy",) if arguments.unknown else ()
        subject = common.load_problem(arguments, needs=needs)
    keys = ("kind", "unknown", "bound", "assume", "concept", "from_start", "state", "player")
    over = arguments.over and dict(map(_window, arguments.over))
    plot(subject, over=over, output=arguments.output, **{k: getattr(arguments, k) for k in keys})
    return Report(f"Wrote {arguments.output}.", {"output": arguments.output})


def _window(given: str) -> tuple[str, list[str]]:
    name, _, ends = given.partition("=")
    if ends.count(":") != 1:
        raise InputError(f"--over: expected NAME=LOW:HIGH, got {quoted(given)}")
    return name.strip(), ends.split(":")
