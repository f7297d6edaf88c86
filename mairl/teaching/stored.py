"""From a stored certificate back to the results that it proves, so that they can be explained.

The certificate is checked first. Its questions are then put again to the game that it holds, so
where several proofs exist, the one that is told may differ from the one in the file.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from mairl.checking import check
from mairl.feasible import FeasibleSet, Optimum, feasible_set, priors
from verify import checker
from verify.errors import InputError
from verify.game import Game
from verify.gap import certify
from verify.play import JointPolicy
from verify.rationals import Rationals
from verify.sparse import SparseRows
from verify.verdict import Verdict

Record = dict[str, Any]


def results(certificate: Any, most: int) -> tuple[list[Verdict | Optimum], int]:
    """The first few results of a certificate, given as data or a path, and how many it has."""
    if not (outcome := check(certificate)):
        raise InputError(f"the certificate is not valid, so it explains nothing: {outcome.reason}")
    data = certificate if isinstance(certificate, dict) else checker.read(certificate)
    if outcome.kind in ("gap", "enclosure"):
        return [_verdict(data)], 1
    if outcome.kind != "lp":
        raise InputError(f"a certificate of {outcome.kind} cannot be explained; try `mairl check`")
    sets = (_feasible_set(scope, data["parameters"]) for scope in data["scopes"])
    rewards = reduce(lambda first, second: first.intersection(second, on="parameters"), sets)
    return [_answer(rewards, each["question"]) for each in data["claims"][:most]], len(
        data["claims"]
    )


def _verdict(data: Record) -> Verdict:
    game, claim = _game(data["game"]), data["claim"]
    reward = Rationals.of(data["reward"]).reshape(game.n_players, *game.shape)
    options = {key: claim[key] for key in ("concept", "epsilon", "from_start")}
    width = None
    if data["kind"] == "enclosure":
        low, high = (checker.number(end, "gap") for end in claim["gap"])
        width = high - low or Fraction(1, 10**9)
    return certify(game, _policy(game, data["policy"]), reward, width=width, **options)


def _game(block: Record) -> Game:
    rows = [row for state in block["transitions"] for row in state]
    entries = [(k, target, chance) for k, row in enumerate(rows) for target, chance in row]
    places, targets = (np.array([entry[k] for entry in entries], dtype=int) for k in (0, 1))
    chances, shape = (
        Rationals.of([entry[2] for entry in entries]),
        (len(rows), len(block["states"])),
    )
    keys = ("actions", "states", "players", "start", "terminal", "available")
    transitions = SparseRows.from_entries(places, targets, chances, shape)
    return Game(transitions, block["discount"], **{key: block[key] for key in keys})


def _policy(game: Game, block: Record) -> Any:
    if "product" in block:
        return block["product"]
    return JointPolicy(Rationals.of(block["joint"]).reshape(game.shape))


def _feasible_set(scope: Record, parameters: list[str]) -> FeasibleSet:
    sets = []
    for expert in scope["experts"]:
        game = _game(expert["game"])
        slack: list[Any] = [0] * game.n_players
        for player, limit in zip(expert["players"], expert["slack"]):
            slack[player] = _shaped(math.inf if limit is None else limit, (game.n_states, -1))
        options = {"concept": expert["concept"], "players": expert["players"], "slack": slack}
        named = [priors.new_parameters(parameters)] if parameters else []
        sets.append(feasible_set(game, _policy(game, expert["policy"]), prior=named, **options))
    rewards = reduce(FeasibleSet.intersection, sets)
    return rewards.given([_prior(rewards, record) for record in scope["priors"]])


def _prior(rewards: FeasibleSet, record: Record) -> priors.Prior:
    shape = rewards.system.space.shape
    match record["kind"]:
        case "bounds":
            return priors.bounds(_shaped(record["low"], shape), _shaped(record["high"], shape))
        case "linear":
            target = _target(rewards, record["terms"])
            return priors.linear(target, low=record["low"], high=record["high"])
        case "features":
            tables = {name: _table(shape, each) for name, each in record["features"].items()}
            return priors.features(tables, offset=_table(shape, record["offset"]))
        case "ball":
            return priors.ball(record["radius"], norm=record["norm"], of=record["of"])
        case "symmetric":
            return priors.symmetric(states=dict(enumerate(record["mirror"])))
        case name:
            return priors.BY_NAME[name.replace(" ", "-")]()


def _answer(rewards: FeasibleSet, question: Record) -> Optimum:
    match question["kind"]:
        case "maximum":
            return rewards.maximize(_target(rewards, question["terms"]))
        case "minimum":
            return rewards.minimize(_target(rewards, question["terms"]))
        case "margin" | "total margin" as kind:
            return rewards.max_margin(total=kind != "margin")
        case "slack":
            return rewards.least_slack()
        case "member":
            return rewards.any_member()
        case distance:
            space = rewards.system.space
            centre = _table((space.end,), question["terms"])[space.first :].reshape(space.shape)
            return rewards.nearest(centre, norm=distance.split()[-2].removesuffix("-norm"))


def _shaped(limits: Any, shape: tuple[int, ...]) -> Any:
    return np.array(limits, dtype=object).reshape(shape) if isinstance(limits, list) else limits


def _table(shape: tuple[int, ...], groups: list[Record]) -> Any:
    table = np.zeros(math.prod(shape), dtype=object)
    for position, value in checker.coefficients(groups, "table", table.size).items():
        table[position] = value
    return table.reshape(shape)


def _target(rewards: FeasibleSet, groups: list[Record]) -> Any:
    space = rewards.system.space
    terms = checker.coefficients(groups, "terms", space.end)
    named = {
        space.parameters[k] if k < space.first else space.names(k - space.first): w
        for k, w in terms.items()
    }
    return named or np.zeros(space.shape, dtype=int)
