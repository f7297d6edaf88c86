"""Verdicts and conditions told in sentences, and the summary that a large game gets."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mairl.teaching import tables
from mairl.teaching.documents import (
    Block,
    Heading,
    Inline,
    Math,
    Paragraph,
    Parameter,
    Table,
    counted,
    joined,
)
from verify import bellman
from verify.game import Game
from verify.problem import Problem
from verify.symbolic import wording
from verify.symbolic.conditions import Conditions
from verify.symbolic.intervals import RealSet
from verify.verdict import Verdict, headline, worded

MOST_EXACT_STATES = 300  # in a summary; beyond them the gap is enclosed
_MOST_GAINS = 10


def problem_of(verdict: Verdict) -> Problem:
    case = verdict._case
    return Problem(case.game, case.certifier.policy, case.reward)


def conclusion(game: Game, verdict: Verdict) -> Iterator[Block]:
    yield Paragraph(
        headline(verdict.is_nash, verdict.concept, verdict.from_start, verdict.epsilon), True
    )
    if verdict.perfect_gap == 0:
        more = ", and where no single step gains, no sequence of steps can" * bool(game.discount)
        yield Paragraph(f"No deviation has a gain above 0{more}. So the gap is 0.")
        return
    scope = " from any state" * (game.n_states > 1)
    gap = worded(verdict.perfect_bounds)
    sentences = [f"The gap, the most that any player can gain{scope}, is {gap}."]
    if verdict.start_bounds is not None and game.n_states > 1:
        sentences.append(f"From the start it is {worded(verdict.start_bounds)}.")
        if verdict.start_gap == 0 and verdict.perfect_bounds[0] > 0:
            sentences.append(
                "So the policy is an equilibrium from the start, yet not a perfect one: it"
                " relies on play, off its own path, that someone would rather not carry out."
            )
    yield Paragraph(" ".join(sentences))
    if (deviation := verdict.deviation) is not None:
        yield Paragraph(f"{deviation.describe(deviation.state if game.n_states > 1 else None)}.")
    for note in verdict.notes:
        yield Paragraph(f"Note on the {note}.")


def summary(problem: Problem, verdict: Verdict) -> Iterator[Block]:
    game = problem.game
    yield Heading("The game")
    yield tables.introduction(tables.Entries.of(game))
    yield from tables.settings(problem)
    deviations = sum(int(own[~game.terminal].sum()) for own in game.available)
    yield Paragraph(
        f"It is too large to work through: {counted(game.n_states, 'Bellman equation')} for each"
        f" player, and {deviations:,} deviations to try. This is a summary."
    )
    if game.n_states <= MOST_EXACT_STATES:
        yield Heading("What the policy is worth")
        rows: list[list[Inline]] = [
            [name, Math.of(values.min()), Math.of(values.max())]
            for name, values in zip(game.players, verdict.values)
        ]
        yield Table(["player", "least value", "greatest value"], rows)
        if verdict.perfect_gap and verdict.concept != "correlated":
            yield Heading("The largest gains from deviating once")
            yield _largest_gains(problem, verdict)
    yield Heading("Verdict")
    yield from conclusion(game, verdict)


def answer(result: Conditions) -> Iterator[Block]:
    """The conditions that matter, and what they leave."""
    name, with_state = result.unknown[0], result.model.game.n_states > 1
    if len(result.unknown) == 1 and result.needed and result.solution:
        where = Math.of(Parameter(name), "in", result.solution)
        yield Paragraph(
            [f"The policy is {wording.subject(result)} exactly when ", where, "."], True
        )
        if notes := wording.root_notes(result.solution, name):
            yield Paragraph(f"Here {'; '.join(notes)}.")
    else:
        yield Paragraph(wording.headline(result), True)
    rows: list[list[Inline]] = [
        [
            each.describe(with_state=with_state),
            Math.of(each.inequality) if each.inequality.left.factors else "never",
        ]
        for each in result.needed[: tables.MOST_ROWS]
    ]
    if rows:
        yield Table(["condition", "that is"], rows)
    yield from tables.left_out(len(result.needed) - tables.MOST_ROWS, "condition")
    domain = result.domain
    ranges = ((n, own) for n, own in zip(result.unknown, domain.ranges) if own != RealSet())
    valid = [Math.of(Parameter(n), "in", own) for n, own in ranges]
    if valid := valid + [Math.of(domain.written(each)) for each in domain.linked]:
        why = "The game is valid" + " and the assumptions hold" * bool(result.assumed)
        yield Paragraph([f"{why} for ", *joined(valid), "."])


def conditions(result: Conditions) -> Iterator[Block]:
    """The step from gains to conditions, then the answer."""
    if result.from_start:
        yield Heading("Step 3: what whole plans would gain from the start")
        yield Paragraph(
            "From the start, a mistake off the path does no harm, but a player may leave the path"
            " and then keep deviating. So each plan gets its own Bellman equations. These plans"
            " decide the matter; any other gains nothing where they gain nothing."
        )
        with_state = result.model.game.n_states > 1
        rows: list[list[Inline]] = [
            [each.player, each.describe_moves(with_state=with_state), Math.of(each.formula)]
            for each in result.needed[: tables.MOST_ROWS]
        ]
        yield Table(["player", "plays", "gain"], rows) if rows else Paragraph("No plan ever gains.")
    yield Heading("Verdict")
    yield Paragraph(
        "No gain may be above 0. Factors that keep one sign in every valid game can be divided"
        " out, and conditions that follow from others can be dropped."
    )
    yield from answer(result)


def _largest_gains(problem: Problem, verdict: Verdict) -> Table:
    game, found = problem.game, []
    assert problem.policy is not None and problem.reward is not None
    for player, (name, values) in enumerate(zip(game.players, verdict.values)):
        deviations = bellman.Deviations(game, problem.policy, player, verdict.concept)
        worths = deviations.option_values(
            bellman.action_values(game, problem.reward[player], values)
        )
        gains = (worths.sum(1) - values[:, None]).where(game.available[player])
        for place in np.argsort(-gains.scaled_floats()[0], axis=None)[:_MOST_GAINS].tolist():
            state, action = divmod(place, game.action_counts[player])
            found.append(
                (gains[state, action], name, game.states[state], game.actions[player][action])
            )
    largest = sorted(found, key=lambda each: -each[0])[:_MOST_GAINS]
    rows = [[*names, Math.of(gain)] for gain, *names in largest if gain > 0]
    return Table(["player", "state", "action", "gain"], rows)
