"""The working behind a verdict: Bellman equations, their solution, and each deviation's gain."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from mairl.teaching import tables, verdicts
from mairl.teaching.documents import (
    Block,
    Equations,
    Heading,
    Inline,
    Math,
    Paragraph,
    Table,
    Variable,
    bracketed,
    weighted_sum,
)
from verify import bellman
from verify.game import Game
from verify.symbolic.formulas import Formula
from verify.symbolic.model import Choice, Model, Step, Values
from verify.symbolic.ratios import Ratio
from verify.verdict import Verdict

MOST_STATES = 12
MOST_DEVIATIONS = 120
MOST_ROWS = 2000
_MOST_PAYOFFS = 6  # that an average is spelled out in


def fits(game: Game) -> bool:
    """Whether anyone would read the whole working."""
    deviations = game.n_states * sum(game.action_counts)
    is_small = game.n_states <= MOST_STATES and game.n_states * game.n_joint <= MOST_ROWS
    return is_small and deviations <= MOST_DEVIATIONS


class Working:
    def __init__(self, model: Model) -> None:
        self.model, self.game = model, model.game
        self.has_future = bool(model.discount)
        self.live = np.flatnonzero(~self.game.terminal).tolist()

    def steps(self) -> Iterator[Block]:
        """Everything up to the verdict."""
        entries = tables.Entries.of_model(self.model)
        yield Heading("The game")
        yield tables.introduction(entries)
        yield from tables.settings(self.model.problem, self.model.field.names)
        yield from tables.rules(entries)
        yield Paragraph("The policy on trial:")
        yield from tables.policy(entries)
        yield Heading("Step 1: what the policy is worth")
        yield from self._values()
        yield Heading(f"Step 2: what deviating{' once' * self.has_future} would gain")
        yield from self._deviations()

    def best_response(self, verdict: Verdict) -> Iterator[Block]:
        """How the one-step gains add up to the gap."""
        if verdict.deviation is None or not self.has_future:
            return
        model, game, name = self.model, self.game, verdict.deviation.player
        player, problem = game.players.index(name), model.problem
        assert problem.policy is not None and problem.reward is not None
        deviations = bellman.Deviations(game, problem.policy, player, model.concept)
        picks, best = deviations.best_response(problem.reward[player])
        plan = tuple(
            tuple(_pick(choice, row) for choice in choices)
            for choices, row in zip(model.choices[player], picks.tolist())
        )
        steps = model.plan_steps(player, plan)
        rows: list[list[Inline]] = []
        yield Heading(f"Step 3: the best that {name} can do")
        yield Paragraph(
            "Gains can be taken again and again. Switching to the best action in each state, until"
            " no switch helps, gives the plan below. Its values W solve"
        )
        yield Equations(
            [Math.of(self._at("W", s), "==", self._worth(steps[s], "W")) for s in self.live]
        )
        for state in self.live:
            taken = zip(model.choices[player][state], plan[state])
            moves = [self._move(player, choice, pick) for choice, pick in taken if pick]
            value = verdict.values[player, state]
            numbers = (Math.of(each) for each in (value, best[state], best[state] - value))
            rows.append([game.states[state], "; ".join(moves) or "as the policy", *numbers])
        v, w = Variable("V"), Variable("W")
        yield Table(["state", f"{name} plays", Math.of(v), Math.of(w), Math.of(w, "-", v)], rows)

    def _values(self) -> Iterator[Block]:
        yield Paragraph(
            "A state's value V is the expected reward there, plus the discounted value of the next"
            " state. That gives each player one Bellman equation for each state."
            if self.has_future
            else "A player's value V is the payoff that the policy gives, on average."
        )
        for name, steps, values in zip(self.game.players, self.model.played, self.model.values):
            yield Heading(f"For {name}", 3)
            sides = [
                (self._at("V", s), self._worth(steps[s]), self._of(values[s])) for s in self.live
            ]
            if not self.has_future:
                yield Equations([_chain(*each) for each in sides])
                continue
            yield Equations([Math.of(left, "==", right) for left, right, _ in sides])
            yield Paragraph("The solution is")
            yield Equations([Math.of(left, "==", value) for left, _, value in sides])

    def _deviations(self) -> Iterator[Block]:
        text = "Q is the worth of one action, while the others keep to the policy"
        text += " and the player follows it again afterwards." if self.has_future else "."
        if self.model.concept == "correlated":
            text += (
                " The player hears a recommendation first, so each is treated on its own, and Q is"
                " weighted by its chance. The gain is what swapping adds to obeying."
            )
        else:
            text += " The gain is Q less V."
        yield Paragraph(text)
        for player, (name, values) in enumerate(zip(self.game.players, self.model.values)):
            lines = [
                line
                for state in self.live
                for choice in self.model.choices[player][state]
                for line in self._options(player, state, choice, values)
            ]
            yield Heading(f"For {name}", 3)
            yield Equations(lines) if lines else Paragraph("There is nothing else to play.")

    def _options(self, player: int, state: int, choice: Choice, values: Values) -> Iterator[Math]:
        worths = [self.model.worth(step, values) / values.scale for step in choice.options]
        own = self.model.own
        for pick, (action, step) in enumerate(zip(choice.actions, choice.options)):
            if choice.told is None and (
                action is None or (own and own[player][state, action] == self.model.field.one)
            ):
                continue  # that is the policy itself
            place = self._at("Q", state, self._move(player, choice, pick))
            line = _chain(place, self._worth(step), self._of(worths[pick]))
            gain = self._of(worths[pick] - worths[0])
            yield Math.of(line, ",", Variable("gain"), "==", gain) if pick else line

    def _move(self, player: int, choice: Choice, pick: int) -> str:
        names, action = self.game.actions[player], choice.actions[pick]
        if choice.told is None:
            return names[action or 0]
        return f"{names[choice.told if action is None else action]} when told {names[choice.told]}"

    def _worth(self, step: Step, letter: str = "V") -> Math:
        """The reward, as an average if that is short, plus the discounted values."""
        payoffs = [(self._of(chance), self._of(payoff)) for chance, payoff, _ in step.outcomes]
        now = Math.of(self._of(step.reward))
        if 0 < len(payoffs) <= _MOST_PAYOFFS and (len(payoffs) > 1 or payoffs[0][0] != 1):
            now = weighted_sum((chance, bracketed(payoff)) for chance, payoff in payoffs)
        if not step.flow:
            return now
        later = weighted_sum(
            (self._of(p), Math.of(self._at(letter, k))) for k, p in step.flow.items()
        )
        later = later if len(later) == 1 else Math.of("(", later, ")")
        return Math.of(now, "+", bracketed(self._of(self.model.discount)), "*", later)

    def _at(self, letter: str, state: int, *more: str) -> Variable:
        return Variable(letter, (self.game.states[state],) * (self.game.n_states > 1) + more)

    def _of(self, ratio: Ratio) -> Fraction | Formula:
        return Formula.of(self.model.field, ratio).plainest


def numeric(model: Model, verdict: Verdict) -> Iterator[Block]:
    working = Working(model)
    yield from working.steps()
    yield from working.best_response(verdict)
    yield Heading("Verdict")
    yield from verdicts.conclusion(model.game, verdict)


def _chain(left: Variable, middle: Math, value: Fraction | Formula) -> Math:
    return (
        Math.of(left, "==", value) if len(middle) == 1 else Math.of(left, "==", middle, "==", value)
    )


def _pick(choice: Choice, row: list[int]) -> int:
    """The option that a row of `bellman`'s plan stands for."""
    action = row[choice.told or 0]
    return choice.actions.index(action) if action in choice.actions else 0
