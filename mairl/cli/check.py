"""`mairl check`: does a certificate prove its claim?"""

from argparse import ArgumentParser, Namespace

from mairl.checking import check
from mairl.cli import common
from mairl.cli.report import Report, code_for
from verify.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="CERT", help="a certificate, as JSON")
    parser.add_argument("--game", metavar="FILE", help="also check that it is about this game file")
    common.add_settings(parser)
    common.add_policy(parser)


def run(arguments: Namespace) -> Report:
    if not arguments.game and (arguments.set or arguments.policy):
        raise InputError("--set and --policy change the game file, so they need --game")
    problem = common.load_problem(arguments, path=arguments.game) if arguments.game else None
    result = check(arguments.certificate, problem)
    data = {"valid": result.valid, "kind": result.kind, "reason": result.reason, **result.claim}
    return Report(lambda: repr(result), data, code_for(result.valid))
