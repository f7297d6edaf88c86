"""`mairl certify`: is the policy an equilibrium?"""

from argparse import ArgumentParser, Namespace
from typing import Any

from mairl.cli import common
from mairl.cli.report import Report, code_for
from verify.game import Game
from verify.gap import certify
from verify.numbers import for_people
from verify.verdict import Verdict

_SHOWN_STATES = 8


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    common.add_concept(parser)
    parser.add_argument("--epsilon", metavar="E", default=0, help="accept a gap of at most E")
    parser.add_argument("--from-start", action="store_true", help="judge play from the start only")
    parser.add_argument("--width", metavar="W", help="prove the gap to within W, for large games")
    parser.add_argument("--certificate", metavar="OUT", help="write the proof to this JSON file")


def run(arguments: Namespace) -> Report:
    problem = common.load_problem(arguments, needs=("policy", "reward"))
    options = {
        key: getattr(arguments, key) for key in ("epsilon", "concept", "from_start", "width")
    }
    verdict = certify(*problem, **options)
    if arguments.certificate:
        common.write_certificate(arguments.certificate, verdict.certificate, arguments)
    is_exact = arguments.width is None
    return Report(
        lambda: _text(problem.game, verdict, is_exact),
        lambda: _data(problem.game, verdict, is_exact),
        code_for(verdict.is_nash),
    )


def _text(game: Game, verdict: Verdict, is_exact: bool) -> str:
    lines = [repr(verdict)]
    if is_exact and game.n_states <= _SHOWN_STATES:
        if game.discount and verdict.perfect_gap:
            lines.append(f"  one-step gap: {for_people(verdict.one_step_gap)}")
        for player, values in zip(game.players, verdict.values.tolist()):
            shown = [f"{state} {for_people(value)}" for state, value in zip(game.states, values)]
            text = for_people(values[0]) if game.one_shot else ", ".join(shown)
            lines.append(f"  value to {player}: {text}")
    return "\n".join(lines)


def _data(game: Game, verdict: Verdict, is_exact: bool) -> dict[str, Any]:
    keys = "is_nash gap bounds concept epsilon from_start perfect_gap start_gap start_bounds notes"
    data = {key: getattr(verdict, key) for key in keys.split()}
    data["deviation"] = verdict.deviation and vars(verdict.deviation)
    if is_exact:
        data["one_step_gap"] = verdict.one_step_gap
        tables = zip(game.players, verdict.values.texts().tolist())
        data["values"] = {player: dict(zip(game.states, values)) for player, values in tables}
    return data
