"""`mairl solve`: find equilibria, each one certified."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from mairl import files
from mairl.cli import common
from mairl.cli.report import NO, UNDECIDED, YES, Report
from mairl.solvers.dispatch import METHODS, TIMEOUT, equilibria
from mairl.solvers.results import EPSILON, Equilibria, Equilibrium
from mairl.solvers.wording import unchecked
from verify.errors import InputError, quoted
from verify.problem import Problem

_PASSED_ON = "method concept limit epsilon seed temperature episodes rule recency"
_WITH_POLICY = (".toml", ".json", ".npz")


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser)
    common.add_concept(parser)
    add = parser.add_argument
    add("--method", default="auto", help=f"auto (the default), {', '.join(METHODS)}")
    add("--limit", metavar="N", type=int, help="stop after N equilibria")
    add("--timeout", metavar="SECONDS", default=TIMEOUT, help="default %(default)s; 'none' waits")
    add("--epsilon", metavar="E", default=EPSILON, help="largest gap if not exact; default 1e-9")
    add("--seed", type=int, default=0, help="for methods that start at random")
    add(
        "--maximize",
        metavar="PLAYER[=WEIGHT]",
        action="append",
        help="whose payoff a correlated equilibrium maximises; by default the sum",
    )
    add("--temperature", metavar="T", help="for the methods logit and entropy")
    add("--episodes", metavar="N", type=int, help="for the method nash-q")
    add("--rule", help="how nash-q chooses among a stage game's equilibria")
    add("--recency", metavar="H", type=int, help="nash-q's step on the nth visit is H/(H+n-1)")
    add("-o", "--output", metavar="OUT", help="save the game with an equilibrium as its policy")
    add("--pick", metavar="K", type=int, help="the one that --output saves; default 1")
    add("--certificates", metavar="FOLDER", help="write each equilibrium's proof there")
    add("--smtlib", metavar="OUT", help="write the question 'is any missing?' for an SMT solver")


def run(arguments: Namespace) -> Report:
    problem = common.load_problem(arguments, needs=("reward",))
    _check_outputs(arguments)
    result = equilibria(
        problem.game,
        problem.reward,
        timeout=None if str(arguments.timeout).lower() in ("none", "inf") else arguments.timeout,
        objective=arguments.maximize and dict(map(_weight, arguments.maximize)),
        **{name: getattr(arguments, name) for name in _PASSED_ON.split()},
    )
    question = arguments.smtlib and result.to_smtlib()  # if it fails, nothing is written yet
    if result and arguments.output:
        _save(problem, result, arguments)
    if result and arguments.certificates:
        _write_certificates(result, arguments)
    if arguments.smtlib:
        files.write_atomically(arguments.smtlib, question)
    return Report(lambda: repr(result), lambda: _data(result), _code(result))


def _check_outputs(arguments: Namespace) -> None:
    """Before the search, so that a slip in a name does not throw its result away."""
    output, pick, folder = arguments.output, arguments.pick, arguments.certificates
    for path in filter(None, (output, arguments.smtlib)):
        common.refuse_to_overwrite(path, arguments)
        if os.path.isdir(path):
            raise InputError(f"{path}: cannot write it: it is a folder")
        if not os.path.isdir(parent := Path(path).parent):
            raise InputError(f"{path}: cannot write it: there is no folder {quoted(str(parent))}")
    if output and (suffix := Path(output).suffix).lower() not in _WITH_POLICY:
        raise InputError(
            f"{output}: to hold a policy, the name must end in .toml, .json or .npz,"
            f" not {quoted(suffix)}"
        )
    if folder and os.path.exists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder}: cannot make this folder: a file has that name")
    if pick is not None and not output:
        raise InputError("--pick: it chooses the equilibrium that --output saves; give that too")
    if pick is not None and pick < 1:
        raise InputError(f"--pick: equilibria count from 1, got {quoted(pick)}")
    if arguments.smtlib and arguments.concept in ("correlated", "coarse"):
        raise InputError("--smtlib: it asks for a missing Nash equilibrium, so drop --concept")


def _weight(text: str) -> tuple[str, str]:
    player, equals, weight = text.rpartition("=")
    return (player, weight) if equals else (text, "1")


def _code(result: Equilibria) -> int:
    if result.stopped not in (None, "limit") or not result.converged:
        return UNDECIDED
    return YES if result else NO


def _save(problem: Problem, result: Equilibria, arguments: Namespace) -> None:
    if (pick := arguments.pick or 1) > len(result):
        raise InputError(f"--pick: expected 1 to {len(result)}, got {quoted(pick)}")
    files.save(problem.replace(policy=result[pick - 1].policy), arguments.output)


def _write_certificates(result: Equilibria, arguments: Namespace) -> None:
    folder = Path(arguments.certificates)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {error.strerror}") from None
    for number, each in enumerate(result, 1):
        path = str(folder / f"equilibrium-{number}.json")
        common.write_certificate(path, each.certificate, arguments)


def _data(result: Equilibria) -> dict[str, Any]:
    keys = [
        "complete",
        "covers",
        "method",
        "stopped",
        "converged",
        "components",
        "residual",
        "notes",
    ]
    return {
        **{key: getattr(result, key) for key in keys},
        "not_independently_checked": unchecked(result),
        "equilibria": list(map(_entry, result)),
        "attempt": result.attempt and _entry(result.attempt),
        "value": result.value and dict(zip(result.game.states, result.value)),
    }


def _entry(equilibrium: Equilibrium) -> dict[str, Any]:
    game = equilibrium.game
    entry = files.policy_document(game, equilibrium.policy)
    entry |= {"gap": equilibrium.gap, "exact": equilibrium.exact}
    if game.one_shot:
        entry["payoffs"] = dict(zip(game.players, equilibrium.values[:, 0].tolist()))
    if equilibrium.roots is not None:
        entry["algebraic"] = {}
        for player, actions, own in zip(game.players, game.actions, equilibrium.roots):
            rows = {
                state: {a: str(chance) for a, chance in zip(actions, row) if chance.rational != 0}
                for state, row, ends in zip(game.states, own, game.terminal)
                if not ends
            }
            entry["algebraic"][player] = rows[game.states[0]] if game.one_shot else rows
    return entry
