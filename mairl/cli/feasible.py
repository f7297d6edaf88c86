"""`mairl feasible`: which values of the unknown rewards explain the policy?"""

import os
import re
from argparse import ArgumentParser, Namespace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from mairl import files
from mairl.cli import common
from mairl.cli.report import NO, Report
from mairl.feasible import FeasibleSet, Range, Ranges, feasible_set, priors
from mairl.progress import progress
from verify.errors import InputError, TooLarge, quoted
from verify.expressions import Expression
from verify.feasible.parametric import reward_parameters
from verify.numbers import for_people
from verify.problem import Problem

_RELATION = re.compile(r"(<=|>=|==|=|≤|≥|<|>)")
_SIDES = {"<=": 1, "≤": 1, "=": 0, "==": 0, ">=": -1, "≥": -1}
_MOST_ENTRIES = 5000
_MOST_REASONS = 3


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    common.add_concept(parser)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("--unknown", metavar="NAME", **many, help="reward parameters; by default, every entry")
    add("--bound", metavar="B", help="assume that no reward is above B in size")
    add("--prior", metavar="NAME", **many, default=[], help=", ".join(priors.BY_NAME))
    add(
        "--assume",
        metavar="CLAIM",
        action="append",
        default=[],
        help='such as "0 <= cost <= 2*prize"',
    )
    add("--slack", metavar="E", help="let one deviation in one state gain up to E")
    add("--players", metavar="NAME", **many, help="only these need be best responding")
    add("--also", metavar="FILE", **many, default=[], help="more games, with play to explain too")
    add("--temperature", metavar="T", help="for --concept entropy or logit")
    add("--time-limit", metavar="SECONDS", help="for each LP")
    add("--certificate", metavar="OUT", help="write the proof to this JSON file")
    add("--export", metavar="OUT", help="write the conditions as .lp, .mps or .smt2")


def run(arguments: Namespace) -> Report:
    problem = common.load_problem(arguments, needs=("policy",))
    rewards = _feasible_set(problem, arguments)
    _require_outputs(arguments)
    exported = _exported(rewards, arguments.export) if arguments.export else None
    proven: Any = rewards.conflict()
    if proven is None:
        proven = _ranges(rewards)
        report = _report(proven, problem, arguments)
    else:
        slack = rewards.least_slack().value if rewards.system.is_exact else None
        remedy = (
            "" if slack is None else f"\nThe least --slack with a reward is {for_people(slack)}."
        )
        conflict = list(map(str, proven.conditions))
        data = {"empty": True, "ranges": {}, "conflict": conflict, "least_slack": slack}
        report = Report(f"{proven}{remedy}", data, NO)
    if arguments.certificate:
        common.write_certificate(arguments.certificate, proven.certificate)
    if exported is not None:
        files.write_atomically(arguments.export, exported)
    return report


def _require_outputs(arguments: Namespace) -> None:
    """Refuse a bad name before the work starts, and before either file is written."""
    paths = list(filter(None, (arguments.certificate, arguments.export)))
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError(f"{paths[0]}: --certificate and --export need different names")
    for path in paths:
        for source in arguments.also:
            common.refuse_to_overwrite(path, Namespace(file=source))
        common.refuse_to_overwrite(path, arguments)
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            cause = "it is a folder" if os.path.isdir(path) else "its folder does not exist"
            raise InputError(f"{path}: cannot write it: {cause}")


def _feasible_set(problem: Problem, arguments: Namespace) -> FeasibleSet:
    known = priors.as_priors(arguments.prior)
    unknown = arguments.unknown and list(
        dict.fromkeys(filter(None, ",".join(arguments.unknown).split(",")))
    )
    keys = ("bound", "slack", "concept", "players", "temperature", "time_limit")
    options = {key: getattr(arguments, key) for key in keys}
    rewards = feasible_set(problem, unknown=unknown, prior=known, **options)
    for path in arguments.also:
        other = common.load_problem(Namespace(set=[]), needs=("policy",), path=path)
        names = [*other.parameters, *other.definitions]
        shared = unknown and [name for name in rewards.parameters if name in names]
        if unknown and not shared:
            raise InputError(f"{path}: it has none of the unknown parameters")
        try:
            theirs = feasible_set(other, unknown=shared, prior=known, **options)
            rewards = rewards.intersection(theirs, on="parameters" if unknown else "reward")
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    claims = [_assumption(claim, problem, rewards.parameters) for claim in arguments.assume]
    return rewards.given(*claims) if claims else rewards


def _assumption(claim: str, problem: Problem, unknown: tuple[str, ...]) -> list[priors.Prior]:
    """A chain of linear comparisons between expressions in the file's parameters."""
    parts, where = _RELATION.split(claim), f"--assume {quoted(claim)}"
    if len(parts) < 3 or {"<", ">"} & set(parts):
        raise InputError(f"{where}: compare with <=, >= or =; a strict end could not be attained")
    expressions = [Expression.of(side, where, problem.definitions) for side in parts[::2]]
    try:
        sides = [side.affine(unknown, problem.parameters) for side in expressions]
    except InputError as error:
        raise InputError(f"{where}: {str(error).removeprefix('expression: ')}") from None
    found = []
    for ((left, mine), (right, theirs)), relation in zip(pairwise(sides), parts[1::2]):
        terms = {name: mine.get(name, 0) - theirs.get(name, Fraction(0)) for name in mine | theirs}
        if not terms:
            raise InputError(f"{where}: it must compare parameters that are listed in --unknown")
        sign = 1 if next(iter(terms.values())) > 0 else -1  # so that it reads well in a conflict
        end, side = sign * (right - left), sign * _SIDES[relation]
        low, high = None if side > 0 else end, None if side < 0 else end
        terms = {name: sign * weight for name, weight in terms.items()}
        found.append(priors.linear(terms, low=low, high=high, name="assumed"))
    return found


def _ranges(rewards: FeasibleSet) -> Ranges:
    space = rewards.system.space
    if rewards.parameters:
        return rewards.ranges()
    if len(space.live) > _MOST_ENTRIES:
        raise TooLarge(
            f"the reward has {len(space.live):,} entries, and ranges are listed for at most"
            f" {_MOST_ENTRIES:,}; name parameters with --unknown"
        )
    entries = progress(space.live, description="ranges")
    return Ranges(rewards.system, {space.name(k): rewards.range(space.names(k)) for k in entries})


def _report(ranges: Ranges, problem: Problem, arguments: Namespace) -> Report:
    def text() -> str:
        claim = f"{'each' if arguments.also else 'the'} policy is an equilibrium"
        lines = [f"{claim.capitalize()} for some reward. Each unknown on its own can be:"]
        if len(ranges) == 1:
            lines = [f"{claim.capitalize()} exactly when"]
        if arguments.slack or arguments.temperature or arguments.players:
            lines = ["Some rewards meet the conditions. Each unknown on its own can be:"]
        elif len(ranges) == 1 and (arguments.assume or arguments.bound or arguments.prior):
            lines = [f"Within the assumptions, {claim} exactly when"]
        for own in ranges.values():
            lines += [f"  {own}", *(_reasons(own) if arguments.unknown else [])]
        if arguments.temperature:
            lines.append(
                "These rest on rounded logarithms, met to within the slack: no certificate."
            )
        lines += [ranges.advice] * bool(ranges.advice)
        if not arguments.unknown and (names := reward_parameters(problem)):
            lines.append(f"To use the file's own rewards, pass --unknown {' '.join(names)}.")
        return "\n".join(lines)

    def data() -> dict[str, Any]:
        ends = {name: list(own) for name, own in ranges.items()}
        return {"empty": False, "ranges": ends, "advice": ranges.advice or None}

    return Report(text, data)


def _reasons(own: Range) -> list[str]:
    lines = []
    for label, end in (("lower", own.lowest), ("upper", own.highest)):
        if conditions := list(map(str, end.binding)):
            more = len(conditions) - _MOST_REASONS
            shown = conditions[:_MOST_REASONS] + [f"and {more:,} more"] * (more > 0)
            lines.append(f"    {label} end: {'; '.join(shown)}")
    return lines


def _exported(rewards: FeasibleSet, path: str) -> str:
    suffix = Path(path).suffix.lower()
    if suffix == ".smt2":
        return rewards.smtlib()
    if suffix in (".lp", ".mps"):
        return rewards.to_pulp().dumps(suffix[1:])
    raise InputError(f"--export: expected a name ending in .lp, .mps or .smt2, got {quoted(path)}")
