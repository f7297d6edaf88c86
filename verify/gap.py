"""Is a policy an equilibrium for a reward?

The gap is the most that any player gains, from any state, by deviating alone: the largest
W - V, where V is a player's value and W that of its best response. It is 0 exactly when the
policy is an equilibrium, that is, when the reward is feasible.

Only the player with the largest gap needs exact numbers. Cheap enclosures settle the others.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from verify import bellman, factor
from verify.arguments import above_zero, at_least_zero, require_start
from verify.bellman import Deviations
from verify.errors import TooLarge
from verify.float_deviations import FloatDeviations
from verify.float_mdp import FloatPlay
from verify.game import Game
from verify.play import JointPolicy, as_policy, as_reward, joint_table
from verify.problem import Problem, unpacked
from verify.rationals import Rationals
from verify.threads import together
from verify.verdict import Verdict
from verify.witness import FloatWitness, Witness, exact_witness, refined_witness

MAX_EXACT_STATES = 200_000
_TINY_STATES = 8  # for which floats cost more than they save
_SETTLED_STATES = 200  # for which an undecided enclosure is worth an exact answer
Width = Callable[[int, Fraction], Fraction]  # for a player, given a lower bound on the gap


def certify(
    game: Game | Problem,
    policy: Any = None,
    reward: Any = None,
    *,
    epsilon: Any = 0,
    concept: str = "nash",
    from_start: bool = False,
    width: Any = None,
) -> Verdict:
    """Decide exactly whether no player gains more than `epsilon` by deviating.

    A Problem may stand for the first three arguments.
    `concept` is "nash", "correlated" or "coarse". The verdict is about every state, unless
    `from_start` asks about play from the game's start. With `width`, the gap is proven to lie in
    an interval no wider than that, which stays fast on games too large for the exact number.

    >>> pennies = Game.simultaneous([2, 2])
    >>> matches = [[1, -1], [-1, 1]]
    >>> differs = [[-1, 1], [1, -1]]
    >>> certify(pennies, [["1/2", "1/2"], ["4/7", "3/7"]], [matches, differs]).gap
    Fraction(1, 7)
    """
    game, policy, reward = unpacked(game, policy, reward)
    certifier = Certifier(game, policy, concept=concept)
    return certifier.certify(reward, epsilon=epsilon, from_start=from_start, width=width)


class Certifier:
    """Certifies many rewards against one game and policy, and does their shared work once."""

    def __init__(self, game: Game | Problem, policy: Any = None, *, concept: str = "nash") -> None:
        game, policy, _ = unpacked(game, policy, None)
        self.game, self.policy = game, as_policy(game, policy)
        self.concept = bellman.as_concept(concept)
        if self.concept == "nash" and isinstance(self.policy, JointPolicy):
            bellman.require_product(game, self.policy)

    def certify(
        self, reward: Any, *, epsilon: Any = 0, from_start: bool = False, width: Any = None
    ) -> Verdict:
        """As `certify`."""
        table, epsilon = as_reward(self.game, reward), at_least_zero(epsilon, "epsilon")
        require_start(self.game.start, from_start)
        width = None if width is None else above_zero(width, "width")
        case = Case(self, table)
        if width is not None and self.game.n_states > _TINY_STATES:
            case.enclose(lambda player, least: width)
            verdict = Verdict(case, epsilon, from_start)
            if verdict.is_nash is not None or self.game.n_states > _SETTLED_STATES:
                return verdict
        case.settle()
        return Verdict(case, epsilon, from_start)

    def __getstate__(self) -> dict[str, Any]:
        # The shared work is large and quick to redo, so it does not travel between processes.
        return {name: getattr(self, name) for name in ("game", "policy", "concept")}

    @cached_property
    def joint(self) -> Rationals:
        return joint_table(self.game, self.policy)

    @cached_property
    def deviations(self) -> list[Deviations]:
        joint, players = JointPolicy(self.joint), range(self.game.n_players)
        return [Deviations(self.game, joint, player, self.concept) for player in players]

    @cached_property
    def float_deviations(self) -> list[FloatDeviations]:
        play, players = self.float_play, range(self.game.n_players)
        jobs = [partial(FloatDeviations, play, player, self.concept) for player in players]
        return together([lambda: play.chain, *jobs], worthwhile=play.model.is_large)[1:]

    @cached_property
    def float_play(self) -> FloatPlay:
        return FloatPlay(self.game, self.policy)

    @cached_property
    def evaluate(self) -> Callable[[Rationals], Rationals]:
        return bellman.Evaluator(self.game, self.joint)

    @cached_property
    def is_too_large(self) -> bool:
        size = self.game.n_states
        if self.game.discount == 0 or size <= factor.MAX_DENSE:
            return False
        if size > MAX_EXACT_STATES:
            return True
        return not factor.is_cheap_to_eliminate(self.float_play.chain.matrix)


class Case:
    """One reward on trial: a witness per player, narrowed only as far as the answer needs."""

    def __init__(self, certifier: Certifier, reward: Rationals) -> None:
        self.certifier, self.reward, self.game = certifier, reward, certifier.game
        self.witnesses: dict[int, Witness] = {}
        self._values: dict[int, Rationals] = {}
        self._players = range(self.game.n_players)

    def values(self, player: int) -> Rationals:
        """A player's exact values."""
        if player not in self._values:
            self._require_room()
            if self.game.n_states <= _TINY_STATES:
                self._values.update(enumerate(self.certifier.evaluate(self.reward)))
            else:
                self._values[player] = self.certifier.evaluate(self.reward[player])
        return self._values[player]

    def settle(self) -> None:
        """Make the gap exact, and the gap from the start."""
        self._require_room()
        if self.game.n_states > _TINY_STATES and self.game.discount != 0:
            self._screen(lambda player, _: self.floats[player].unit / 10**9)
        try:
            while (player := self._contender(_no_width, self._players)) is not None:
                rough = self.witnesses.get(player)
                deviations, values = self.certifier.deviations[player], self.values(player)
                self.witnesses[player] = exact_witness(
                    deviations, self.reward[player], values, rough
                )
        except TooLarge as error:
            raise self._refusal(str(error)) from None

    def enclose(self, width: Width) -> None:
        """Narrow the gap, and the gap from the start, as far as `width` asks."""
        self._screen(width)
        while (player := self._contender(width, self._players)) is not None:
            deviations, reward = self.certifier.deviations[player], self.reward[player]
            known, model = self.witnesses.get(player), self.floats[player].deviations.model
            plan = deviations.greedy(reward)[0] if known is None else known.plan
            wanted = width(player, self._least())
            self.witnesses[player] = refined_witness(deviations, model, reward, plan, wanted)

    @cached_property
    def floats(self) -> list[FloatWitness]:
        pairs = zip(self.certifier.float_deviations, self.reward)
        return self._together([partial(FloatWitness, *pair) for pair in pairs])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "floats"}

    def _together(self, jobs: list[Any]) -> list[Any]:
        return together(jobs, worthwhile=self.certifier.float_play.model.is_large)

    def _screen(self, width: Width) -> None:
        """Bound every player roughly in floats, then the contenders as narrowly as floats can."""
        if not self.witnesses:
            jobs = [partial(each.within, each.unit * each.horizon / 300) for each in self.floats]
            for player, witness in enumerate(self._together(jobs)):
                self._keep(player, witness)
        rough = set(self._players)
        while (contender := self._contender(width, rough)) is not None:
            rough.remove(contender)
            self._keep(contender, self.floats[contender].within(width(contender, self._least())))

    def _keep(self, player: int, witness: Witness | None) -> None:
        if witness is not None:
            self.witnesses[player] = witness

    def _least(self) -> Fraction:
        """A lower bound on both the gap and the gap from the start."""
        return max(
            ((each.start_gap or each.gap)[0] for each in self.witnesses.values()),
            default=Fraction(0),
        )

    def _contender(self, width: Width, players: Collection[int]) -> int | None:
        """One of these players who leaves the answer wider than wanted, the highest first."""
        for player in players:
            if player not in self.witnesses:
                return player
        for name in ("gap", "start_gap")[: 1 if self.game.start is None else 2]:
            bounds = {player: getattr(each, name) for player, each in self.witnesses.items()}
            if all(low == high for low, high in bounds.values()):
                continue
            floor = max(low for low, _ in bounds.values())
            for player in sorted(players, key=lambda player: bounds[player][1], reverse=True):
                if bounds[player][1] > floor + width(player, self._least()):
                    return player
        return None

    def _require_room(self) -> None:
        if self.certifier.is_too_large:
            raise self._refusal(f"it has {self.game.n_states:,} states")

    @staticmethod
    def _refusal(reason: str) -> TooLarge:
        return TooLarge(
            f"this game is too large for the exact gap ({reason}); ask for a proven enclosure"
            " instead, with width=1e-9 in Python or --width 1e-9 on the command line"
        )


def _no_width(player: int, least: Fraction) -> Fraction:
    return Fraction(0)
