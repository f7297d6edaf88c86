"""The feasible set: all rewards under which the observed play is an equilibrium.

It is a polyhedron, since each equilibrium condition is linear in the reward. This class is the
front desk; each question is worked out in a module of its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from verify.arguments import whole
from verify.errors import InputError, quoted, unknown_name
from verify.feasible import (
    conflicts,
    draws,
    forms,
    inclusion,
    optima,
    polyhedra,
    subspaces,
    worst_case,
)
from verify.feasible.conflicts import Conflict, Membership
from verify.feasible.experts import Expert
from verify.feasible.forms import Decomposition
from verify.feasible.hausdorff import hausdorff
from verify.feasible.inclusion import Inclusion
from verify.feasible.nearest import nearest
from verify.feasible.norms import read_norm
from verify.feasible.optima import Member, Optimum
from verify.feasible.polyhedra import Polyhedron
from verify.feasible.priors import Prior, as_priors
from verify.feasible.ranges import Range, Ranges
from verify.feasible.space import Condition, as_key, is_reference
from verify.feasible.subspaces import Unidentifiable
from verify.feasible.system import Scope, System
from verify.feasible.worst_case import WorstGap
from verify.game import Game
from verify.names import listed
from verify.numbers import Exact
from verify.rationals import Rationals

if TYPE_CHECKING:
    from verify.feasible.pulp_model import PulpModel
    from verify.smt import Formula


class FeasibleSet:
    """An immutable set of rewards. Every answer is exact.

    A *target* is a linear function of the reward: weights shaped like a reward, a parameter's name,
    an entry `(player, state, actions)`, or a dict from names and entries to coefficients.
    """

    def __init__(self, scopes: Sequence[Scope], *, time_limit: float | None = None) -> None:
        self.system = System.of(scopes, time_limit)

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.system.space.parameters

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """Everything that a member must meet, in words."""
        rows = (~self.system.background).nonzero()[0]
        return tuple(map(self.system.condition, rows))

    def __repr__(self) -> str:
        system, layout = self.system, self.system.space.layout
        experts = [expert for scope in system.scopes for expert in scope.experts]
        states = f"{layout.n_states:,} state{'s' * (layout.n_states > 1)}"
        concepts = ", ".join(
            expert.concept if expert.is_exact else "smoothed" for expert in experts
        )
        lines = [f"Feasible rewards of {listed(layout.players)} in {states}", f"  play: {concepts}"]
        known = dict.fromkeys(repr(prior) for scope in system.scopes for prior in scope.priors)
        return "\n".join(lines + [f"  priors: {', '.join(known)}"] * bool(known))

    # New sets

    def given(self, *priors: Prior | str | Iterable[Prior | str]) -> FeasibleSet:
        """This set, narrowed by more prior knowledge."""
        first, *others = self.system.scopes
        scope = replace(first, priors=first.priors + as_priors(priors))
        return FeasibleSet([scope, *others], time_limit=self.system.time_limit)

    def intersection(self, other: FeasibleSet, *, on: str = "reward") -> FeasibleSet:
        """The rewards in both sets, also written `self & other`.

        With `on="parameters"` each set keeps its own reward table, and only the parameters are
        shared: for features that are recomputed in a new environment, or games of other shapes.
        """
        mine, theirs = self.system.scopes, _as_set(other, "intersection").system.scopes
        if _shares_only_parameters(on):
            if not set(self.parameters) & set(other.parameters):
                raise InputError("intersection: the sets have no parameter in common")
            return FeasibleSet(mine + theirs, time_limit=self.system.time_limit)
        priors = tuple(dict.fromkeys(mine[0].priors + theirs[0].priors))
        merged = Scope(tuple(dict.fromkeys(mine[0].experts + theirs[0].experts)), priors)
        return FeasibleSet([merged, *mine[1:], *theirs[1:]], time_limit=self.system.time_limit)

    def __and__(self, other: FeasibleSet) -> FeasibleSet:
        return self.intersection(other) if isinstance(other, FeasibleSet) else NotImplemented

    def __or__(self, other: FeasibleSet | Formula) -> Formula:
        return self.formula() | other

    def __invert__(self) -> Formula:
        return ~self.formula()

    # Members

    def membership(self, reward: Any) -> Membership:
        """Whether the reward is in the set, and if not, which conditions it breaks."""
        table = reward.reward if isinstance(reward, Member | Optimum) else reward
        return conflicts.membership(self.system, self.system.space.table(table, "reward"))

    def __contains__(self, reward: Any) -> bool:
        return self.membership(reward).holds

    @property
    def is_empty(self) -> bool:
        return self.system.is_empty

    def any_member(self) -> Optimum:
        """Some member, or a proof that there is none."""
        return optima.any_member(self.system)

    def conflict(self) -> Conflict | None:
        """For an empty set, a few conditions that cannot all hold."""
        return conflicts.conflict(self.system)

    def sample(self, count: int = 1, *, seed: int = 0) -> list[Member]:
        """Random members, the same for the same seed. They are not uniformly distributed."""
        count, seed = whole(count, "count", 0), whole(seed, "seed", 0)
        self.system.require_members("sample")
        return draws.draw(self.system, count, seed)

    # Optima

    def maximize(self, target: Any) -> Optimum:
        return optima.extreme(self.system, self.system.space.linear(target, "target"), 1)

    def minimize(self, target: Any) -> Optimum:
        return optima.extreme(self.system, self.system.space.linear(target, "target"), -1)

    def range(self, target: Any) -> Range:
        """The least and the greatest value of a target."""
        return Range.of(self.system, target)

    def ranges(self, targets: Any = None) -> Ranges:
        """The ranges of many targets, faster than one by one. By default, of all the unknowns.

        Names and entries are their own keys, other targets go by position, and a dict gives labels.
        """
        space = self.system.space
        if targets is None:
            targets = space.parameters or [space.names(position) for position in space.live]
        is_entry = is_reference(targets) and not all(each in space.parameters for each in targets)
        is_table = getattr(targets, "shape", None) == space.shape
        if is_entry or is_table or isinstance(targets, str) or not isinstance(targets, Iterable):
            targets = [targets]
        if not isinstance(targets, Mapping):
            keyed = enumerate(targets)
            targets = {as_key(each) if is_reference(each) else k: each for k, each in keyed}
        return Ranges(self.system, {key: self.range(target) for key, target in targets.items()})

    def nearest(self, reward: Any, *, norm: int | float | str = "inf") -> Optimum:
        """The member nearest to a reward: the least change that makes the play an equilibrium.

        `norm` is 1, 2 or "inf". For 2, `value` is the squared distance, which is rational.
        """
        centre = self.system.space.table(reward, "reward")
        return nearest(self.system, centre, read_norm(norm, ("1", "2", "inf")))

    def max_margin(self, *, total: bool = False) -> Optimum:
        """The member under which unused actions lose most: by the least loss, or the `total`."""
        return optima.max_margin(self.system, total=total)

    def least_slack(self) -> Optimum:
        """The least `slack` at which the set has a member, in place of the slack that it has."""
        return optima.least_slack(self.system)

    # Shape

    @cached_property
    def dimension(self) -> int:
        """The dimension of the set, or -1 if it is empty."""
        return -1 if self.is_empty else subspaces.dimension(self.system)

    def unidentifiable(self) -> Unidentifiable:
        """The changes of reward that no amount of this play could reveal."""
        return subspaces.unidentifiable(self.system)

    def project(self, targets: Sequence[Any]) -> Polyhedron:
        """The values that a few targets can take together."""
        if isinstance(targets, str | Mapping) or not isinstance(targets, Sized) or not len(targets):
            raise InputError(f"project: expected a list of targets, got {quoted(targets)}")
        terms = [self.system.space.linear(target, "target") for target in targets]
        return polyhedra.project(self.system, terms)

    def vertices(self) -> Polyhedron:
        """The corners and facets of a small set: over its parameters, or else over its entries."""
        return polyhedra.whole(self.system)

    # Other sets and policies

    def issubset(self, other: FeasibleSet, *, on: str = "reward") -> Inclusion:
        """Whether every member is in `other`, with a proof or a witness. `on` is as for `&`."""
        if len(scopes := _as_set(other, "issubset").system.scopes) > 1:
            raise InputError("issubset: ask about each part of the outer set in turn")
        return inclusion.inclusion(self.system, scopes[0], own_table=_shares_only_parameters(on))

    def __le__(self, other: FeasibleSet) -> bool:
        return self.issubset(other).holds

    def worst_gap(self, policy: Any, *, game: Game | None = None, effort: int = 5000) -> WorstGap:
        """The largest Nash gap that a policy has under any member, in this game or another.

        It is exact for up to three parameters, or if a player's pure policies times the states
        are at most `effort`. Otherwise it is a proven bracket.
        """
        effort = whole(effort, "effort", 0)
        experts = self.system.scopes[0].experts
        players = sorted({player for expert in experts for player in expert.players})
        expert = Expert.of(experts[0].game if game is None else game, policy, players=players)
        return worst_case.worst_gap(self.system, expert, effort)

    def hausdorff(self, other: FeasibleSet, *, norm: int | float | str = "inf") -> Exact | float:
        """How far a reward of either small set can be from the other set; squared for norm 2."""
        theirs = _as_set(other, "hausdorff").system
        return hausdorff(self.system, theirs, read_norm(norm, ("1", "2", "inf")))

    # The three forms, for a set with one expert

    def advantages(self, reward: Any) -> tuple[Rationals, ...]:
        """The implicit form: each player's D[s, b], which must be at most 0."""
        return forms.advantages(self._expert("advantages"), reward)

    def matrix(self, player: int | str) -> Rationals:
        """The matrix form: M with M @ reward[player].ravel() >= 0, a row for each condition."""
        position = self._expert("matrix").game.players.find(player, "player", "matrix")
        for rows in self.system.incentives:
            if rows.player == position:
                return forms.matrix_form(rows, self.system.space)
        raise InputError(f"matrix: {quoted(player)} is not among the set's players")

    def decompose(self, reward: Any) -> Decomposition:
        """The explicit form of a reward under which the play is a Nash equilibrium."""
        return forms.decompose(self._expert("decompose"), reward)

    def compose(self, potential: Any = None, penalties: Any = None, free: Any = None) -> Rationals:
        """The reward with these parts. The play is an equilibrium under it; priors play no part."""
        return forms.compose(self._expert("compose"), potential, penalties, free)

    def _expert(self, question: str) -> Expert:
        experts = [expert for scope in self.system.scopes for expert in scope.experts]
        if len(experts) > 1:
            raise InputError(f"{question}: the set has {len(experts)} experts; ask the set of one")
        return experts[0]

    # Other solvers

    def to_pulp(self) -> PulpModel:
        """The set as a PuLP model, to extend, solve, certify and export."""
        from verify.feasible.pulp_model import PulpModel

        return PulpModel(self.system)

    def formula(self) -> Formula:
        """The set as a formula for z3, which `&`, `|` and `~` combine."""
        from verify.smt import Formula

        return Formula("in", (self.system,))

    def smtlib(self, reward: Any = None) -> str:
        """SMT-LIB text that is satisfiable exactly if the reward (or any) is in the set."""
        return self.formula().smtlib(reward)


def _as_set(other: object, where: str) -> FeasibleSet:
    if not isinstance(other, FeasibleSet):
        raise InputError(f"{where}: expected a feasible set, got {quoted(other)}")
    return other


def _shares_only_parameters(on: str) -> bool:
    if on not in ("reward", "parameters"):
        raise unknown_name("choice", on, ["reward", "parameters"], "on")
    return on == "parameters"
