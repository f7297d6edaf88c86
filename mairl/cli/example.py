"""`mairl example`: the catalogue of games."""

from argparse import ArgumentParser, Namespace

from mairl import catalog, files
from mairl.cli import common
from mairl.cli.report import Report
from mairl.files.writer import problem_document


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the game to print; else list them")
    common.add_settings(parser)


def run(arguments: Namespace) -> Report:
    if arguments.name is not None:
        problem = catalog.get(arguments.name, **common.settings(arguments))
        return Report(lambda: files.dumps(problem).rstrip(), lambda: problem_document(problem))
    summaries = catalog.summaries()
    width = max(map(len, summaries))
    lines = [f"{name:{width}}  {summary}" for name, summary in summaries.items()]
    return Report("\n".join(lines), {"examples": summaries})
