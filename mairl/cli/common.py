"""Arguments that several commands share."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from mairl import files
from verify.errors import InputError, quoted
from verify.problem import Problem


def add_file(parser: ArgumentParser, *, policy: bool = False) -> None:
    """FILE and `--set`, and `--policy` if asked; `load_problem` reads them."""
    parser.add_argument("file", metavar="FILE", help="a game: .toml, .json, .npz or .nfg")
    add_settings(parser)
    if policy:
        add_policy(parser)


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", metavar="NAME=VALUE", action="append", default=[], help="change a parameter"
    )


def add_policy(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--policy", metavar="FILE|uniform", help="use this policy, not the game file's"
    )


def add_concept(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--concept", default="nash", help="nash (the default), correlated or coarse"
    )


def settings(arguments: Namespace) -> dict[str, str]:
    changes = {}
    for setting in arguments.set:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set: expected NAME=VALUE, got {quoted(setting)}")
        changes[name] = value
    return changes


def load_problem(
    arguments: Namespace, *, needs: Sequence[str] = (), path: str | None = None
) -> Problem:
    """The problem that the arguments name. `needs` may hold "policy" and "reward"."""
    path = path or arguments.file
    problem = files.load(path, **settings(arguments))
    for name in settings(arguments).keys() & problem.parameters.keys():
        if name not in problem.template.names:
            print(f"mairl: note: nothing in {path} uses {quoted(name)}", file=sys.stderr)
    policy = getattr(arguments, "policy", None)
    if policy is not None and policy.lower() == "uniform":
        problem = problem.replace(policy="uniform")
    elif policy is not None:
        if "." not in policy:
            raise InputError(
                f"--policy: expected 'uniform' or a .toml or .json file, got {quoted(policy)}"
            )
        problem = files.load_policy(policy, problem)
    if "policy" in needs and problem.policy is None:
        option = ", or pass --policy FILE or --policy uniform" * hasattr(arguments, "policy")
        raise InputError(f"{path}: it has no policy; add one{option}")
    if "reward" in needs and problem.reward is None:
        raise InputError(f"{path}: it has no reward; give `reward` in its rules")
    return problem


def write_certificate(path: str, certificate: Any, arguments: Namespace | None = None) -> None:
    if arguments is not None:
        refuse_to_overwrite(path, arguments)
    files.write_atomically(path, json.dumps(certificate, separators=(",", ":")) + "\n")


def refuse_to_overwrite(output: str, arguments: Namespace) -> None:
    """Guard the command's input files against a slip in the name of its output."""
    given = (getattr(arguments, key, None) for key in ("file", "policy", "game", "log"))
    sources = [path for path in given if isinstance(path, str) and os.path.exists(path)]
    if os.path.exists(output) and any(os.path.samefile(path, output) for path in sources):
        raise InputError(f"{output}: this is the input; choose another name for the output")
