"""`mairl infer`: from logged play to estimates and reward ranges."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mairl.cli import common
from mairl.cli.report import Report
from mairl.embeddings import command as kinds
from verify.errors import InputError, quoted


def add_arguments(parser: ArgumentParser) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("log", metavar="LOG.csv", help="a row per step; also .csv.gz or .parquet")
    add("--game", metavar="FILE", help="the game that was played")
    common.add_settings(parser)
    add("--unknown", metavar="NAME", **many, help="reward parameters; by default, all of them")
    add("--bound", metavar="B", help="assume that no reward is above B in size")
    add("--delta", metavar="D", default=0.05, help="the chance of a miss (default: 0.05)")
    add("--slack", metavar="E", default=0, help="let one deviation in one state gain up to E")
    add("--players", metavar="NAME", **many, help="only these need be best responding")
    add("--estimate-transitions", action="store_true", help="use the log's, not the game's")
    add(
        "--column",
        metavar="ROLE=NAME",
        action="append",
        default=[],
        help="the column for episode, step, state, next_state, PLAYER, PLAYER_id or cluster;"
        " episode and actions take several, as in episode=session,game",
    )
    add(
        "--symmetric",
        metavar="STATE=MIRROR",
        nargs="*",
        help="all seats play one policy; pair the states that swap when the seats do",
    )
    add("--both-views", action="store_true", help="each round is listed once for each seat")
    add("--resamples", metavar="N", default=0, help="bootstrap the fits' intervals")
    add("--seed", metavar="S", default=0, help="default: 0")
    kinds.add_arguments(parser)


def options(arguments: Namespace) -> dict[str, Any]:
    """The keyword arguments that `infer` shares with `confidence_ranges`."""
    chosen = {key: getattr(arguments, key) for key in ("delta", "bound", "slack", "players")}
    names = ",".join(arguments.unknown or ()).split(",")
    unknown = list(dict.fromkeys(filter(None, names))) or None
    return chosen | {"unknown": unknown, "known_transitions": not arguments.estimate_transitions}


def run(arguments: Namespace) -> Report:
    from mairl.logs.inference import infer

    if arguments.set and not arguments.game:
        raise InputError("--set: it changes a parameter of a game; pass --game")
    problem = common.load_problem(arguments, path=arguments.game) if arguments.game else None
    columns = {
        role: names.split(",") if role in ("episode", "actions") else names
        for role, names in _pairs(arguments.column, "--column", "ROLE=NAME").items()
    }
    mirrors = _pairs(arguments.symmetric or [], "--symmetric", "STATE=MIRROR")
    keywords: dict[str, Any] = options(arguments) | {
        "columns": columns,
        "symmetric": arguments.symmetric is not None and mirrors,
        "both_views": arguments.both_views,
        "resamples": arguments.resamples,
        "seed": arguments.seed,
    }
    if kinds.is_wanted(arguments):
        return kinds.run(arguments.log, problem, arguments, **keywords)
    result = infer(arguments.log, problem, **keywords)
    return Report(result.__repr__, result.to_dict)


def _pairs(words: list[str], option: str, form: str) -> dict[str, str]:
    for word in (word for word in words if "=" not in word):
        raise InputError(f"{option}: expected {form}, got {quoted(word)}")
    return dict(word.split("=", 1) for word in words)
