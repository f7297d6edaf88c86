"""`mairl conditions`: for which parameters is the policy an equilibrium?"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from mairl import files
from mairl.cli import common
from mairl.cli.report import NO, YES, Report, code_for
from verify.errors import TooLarge, Undecided
from verify.symbolic import wording
from verify.symbolic.conditions import Conditions, Implication, conditions
from verify.symbolic.deviations import Condition
from verify.symbolic.intervals import RealSet

_ASIDE_SECONDS = 2
_SHOWN_STATES = 8  # up to which the formulas, and the answer from the start, come unasked


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    add_unknowns(parser, required=True)
    common.add_concept(parser)
    parser.add_argument("--from-start", action="store_true", help="judge play from the start only")
    parser.add_argument(
        "--implies", metavar="INEQUALITY", help="ask whether every equilibrium satisfies this"
    )
    parser.add_argument("--smtlib", metavar="OUT", help="write the question to this SMT-LIB file")
    parser.add_argument("--timeout", metavar="SECONDS", default=60, help="default 60; 'none' waits")


def add_unknowns(parser: ArgumentParser, *, required: bool = False) -> None:
    parser.add_argument(
        "--unknown",
        metavar="NAME",
        nargs="+",
        action="extend",
        required=required,
        help='parameters to leave as symbols; "discount" always names the discount',
    )
    parser.add_argument(
        "--assume", metavar="INEQUALITY", action="append", default=[], help='such as "cost > 0"'
    )


def run(arguments: Namespace) -> Report:
    problem = common.load_problem(arguments, needs=("policy", "reward"))
    if arguments.smtlib:
        common.refuse_to_overwrite(arguments.smtlib, arguments)
    options = {key: getattr(arguments, key) for key in ("concept", "assume")}
    options["timeout"] = None if arguments.timeout in ("none", "inf") else arguments.timeout
    result = conditions(problem, arguments.unknown, from_start=arguments.from_start, **options)
    claim = None if arguments.implies is None else result.implies(arguments.implies)
    if arguments.smtlib:
        script = result.to_smtlib() if claim is None else claim.smtlib
        files.write_atomically(arguments.smtlib, script)
    other = None  # the answer to the question that was not asked: all states, or the start
    if len(result.unknown) == 1 and problem.game.start is not None:
        if result.from_start:
            other = result.perfect
        elif problem.game.n_states <= _SHOWN_STATES:
            with suppress(Undecided, TooLarge):  # an aside must not cost the answer
                other = conditions(problem, arguments.unknown, from_start=True, **options).solution
    is_empty = _is_empty(result)
    return Report(
        lambda: _text(result, is_empty, other, claim, arguments.implies),
        lambda: _data(result, is_empty, other, claim),
        code_for(claim.holds) if claim is not None else NO if is_empty else YES,
    )


def _text(
    result: Conditions,
    is_empty: bool | None,
    other: RealSet | None,
    claim: Implication | None,
    asked: str,
) -> str:
    lines, game = [repr(result)], result.model.game
    if len(result.unknown) > 1 and is_empty:
        lines.append("  no values satisfy all of these")
    if other is not None and other != result.solution:
        scope = "In every state" if result.from_start else "From the start only"
        when = other and f"exactly when {wording.membership(result.unknown[0], other)}"
        lines.append(f"{scope}, it is {f'one {when}' if other else 'never one'}.")
    if game.n_states <= _SHOWN_STATES:
        lines.append("Values:")
        for player, own in result.value_formulas.items():
            for state, value in own.items():
                place = "" if game.n_states == 1 else f" in {state}"
                lines.append(f"  {player}{place}: {wording.shortened(value)}")
        gains = [each for each in result.every if each.scaled_gain]
        if gains and len(gains) <= 8 * _SHOWN_STATES:
            once = " once" * (game.n_states > 1 and not result.from_start)
            lines.append(f"Gains from deviating{once}, where not 0:")
            for each in gains:
                moves = each.describe_moves(with_state=game.n_states > 1)
                lines.append(f"  {each.player}, by {moves}: {wording.shortened(each.formula)}")
    if claim is not None:
        lines.append(f"Does that imply {asked}? {claim!r}")
    return "\n".join(lines)


def _data(
    result: Conditions, is_empty: bool | None, other: RealSet | None, claim: Implication | None
) -> dict[str, Any]:
    domain = result.domain
    data: dict[str, Any] = {
        "unknown": result.unknown,
        "concept": result.concept,
        "from_start": result.from_start,
        "empty": is_empty,
        "conditions": [each.inequality.text for each in result.needed],
        "reasons": [_deviation(each) for each in result.needed],
        "valid": [domain.written(each).text for each in domain.constraints],
        "values": {
            player: {state: repr(value) for state, value in own.items()}
            for player, own in result.value_formulas.items()
        },
        "advantages": [_deviation(each) for each in result.one_step],
    }
    if len(result.unknown) == 1:
        sets = {"intervals": result.solution, "valid_intervals": domain.ranges[0]}
        if other is not None:
            sets["perfect_intervals" if result.from_start else "start_intervals"] = other
        data |= {key: [each.data() for each in values.intervals] for key, values in sets.items()}
    if claim is not None:
        point = claim.point and dict(zip(result.unknown, (str(x.algebraic) for x in claim.point)))
        data["implies"] = {"holds": claim.holds, "counterexample": point}
    return data


def _deviation(condition: Condition) -> dict[str, Any]:
    moves = [{key: name for key, name in vars(move).items() if name} for move in condition.moves]
    return {"player": condition.player, "moves": moves, "gain": repr(condition.formula)}


def _is_empty(result: Conditions) -> bool | None:
    """None if z3 cannot tell at once: the formulas are the answer, and this is an aside."""
    if len(result.unknown) > 1 and not all(each.constraint.is_easy for each in result.needed):
        return None
    try:
        return result.member(_ASIDE_SECONDS) is None
    except Undecided:
        return None
