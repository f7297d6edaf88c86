"""`mairl explain`: the working, step by step."""

import re
from argparse import ArgumentParser, Namespace

from mairl.cli import common
from mairl.cli.conditions import add_unknowns
from mairl.cli.report import Report
from mairl.files.disk import read_text
from mairl.teaching.explanations import explain, explain_certificate
from mairl.teaching.formats import FORMATS, Explanation, format_of
from verify.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    parser.add_argument("--format", choices=FORMATS, help="text, or as the name of OUT says")
    parser.add_argument("-o", "--output", metavar="OUT", help="write to this file")
    common.add_concept(parser)
    parser.add_argument("--from-start", action="store_true", help="judge play from the start only")
    add_unknowns(parser)
    parser.add_argument(
        "--range",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="prove the range of these reward parameters, by a weighted sum of inequalities",
    )
    parser.add_argument("--bound", metavar="B", help="with --range: no reward is above B in size")


def run(arguments: Namespace) -> Report:
    output = arguments.output
    format = arguments.format or (format_of(output) if output else "text")
    if output:
        common.refuse_to_overwrite(output, arguments)
    explanation = _explanation(arguments)
    if output:
        explanation.save(output, format=format)
        return Report(f"Wrote {output}.", {"format": format, "output": output})
    document = explanation.render(format)
    return Report(document.rstrip("\n"), {"format": format, "document": document})


def is_marked(path: str, key: str, value: str) -> bool:
    """Whether it is JSON with this entry. If it is unreadable, loading says why."""
    try:
        text = read_text(path) if path.lower().endswith(".json") else ""
    except InputError:
        return False
    return re.search(rf'"{key}"\s*:\s*"{value}"', text) is not None


def _explanation(arguments: Namespace) -> Explanation:
    if is_marked(arguments.file, "format", "mairl-certificate"):
        asked = ("set", "policy", "from_start", "unknown", "assume", "range", "bound")
        if any(getattr(arguments, key) for key in asked) or arguments.concept != "nash":
            raise InputError(
                f"{arguments.file}: a certificate holds its question; drop the options"
            )
        return explain_certificate(arguments.file)
    problem = common.load_problem(arguments, needs=("policy", "reward"))
    if not arguments.range:
        if arguments.bound is not None:
            raise InputError("--bound: it belongs to --range")
        keys = ("unknown", "assume", "concept", "from_start")
        return explain(problem, **{key: getattr(arguments, key) for key in keys})
    if arguments.unknown or arguments.assume or arguments.from_start:
        raise InputError("--range: it cannot go with --unknown, --assume or --from-start")
    from mairl.feasible import feasible_set

    options = {"bound": arguments.bound, "concept": arguments.concept}
    return explain(feasible_set(problem, unknown=arguments.range, **options))
