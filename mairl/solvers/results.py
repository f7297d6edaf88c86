"""What `equilibria` answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from mairl.solvers import wording
from mairl.solvers.rounding import rational_policy
from verify.equilibria.connections import Groups, connected_sets, convex_sets
from verify.errors import InputError
from verify.game import Game
from verify.gap import Certifier, certify
from verify.numbers import Exact
from verify.play import JointPolicy, Policy
from verify.rationals import Rationals
from verify.verdict import Verdict

if TYPE_CHECKING:
    from verify.equilibria.supports import AlgebraicPolicy

EPSILON = Fraction(1, 10**9)


@dataclass(frozen=True)
class Stable:
    """A one-shot policy has passed the exact test of `OneShot`; its verdict is made on demand."""

    reward: Rationals
    payoffs: list[Fraction]


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium:
    """A rational policy and the verdict of `certify` on it.

    Where the true equilibrium is irrational and known exactly, `algebraic` holds it, and `policy`
    is that one rounded.
    """

    game: Game
    policy: Policy
    _proof: Verdict | Stable
    roots: AlgebraicPolicy | None = None

    @cached_property
    def verdict(self) -> Verdict:
        if isinstance(self._proof, Stable):
            return certify(self.game, self.policy, self._proof.reward)
        return self._proof

    @property
    def gap(self) -> Fraction:
        """A proven upper bound on the gap of `policy`."""
        return Exact(0) if isinstance(self._proof, Stable) else self._proof.bounds[1]

    @property
    def exact(self) -> bool:
        """Whether `policy` is proven to be an equilibrium, with no error at all."""
        return self.gap == 0

    @property
    def values(self) -> Rationals:
        """`values[player][state]` under `policy`, exactly."""
        if isinstance(self._proof, Stable):
            return Rationals.of(self._proof.payoffs)[:, None]
        return self._proof.values

    @property
    def certificate(self) -> dict[str, Any]:
        return self.verdict.certificate

    @cached_property
    def algebraic(self) -> tuple[tuple[tuple[Any, ...], ...], ...] | None:
        """The irrational policy `[player][state][action]` in SymPy numbers, if there is one."""
        if self.roots is None:
            return None
        return tuple(tuple(tuple(p.to_sympy() for p in row) for row in own) for own in self.roots)

    def __repr__(self) -> str:
        return "\n".join(wording.describe(self, "Equilibrium"))


@dataclass(frozen=True, eq=False, repr=False)
class Equilibria(Sequence[Equilibrium]):
    """The equilibria found, the simplest first.

    `complete` is true only if the list is proven to hold all that `covers` names. `stopped` says
    why a search ended early: "timeout", "interrupt", "limit" or "undecided".
    """

    game: Game
    reward: Rationals
    found: tuple[Equilibrium, ...]
    method: str
    complete: bool
    covers: str
    stopped: str | None = None
    value: tuple[tuple[Fraction, Fraction], ...] | None = None
    """For a zero-sum game: proven bounds on the first player's value in each state."""
    attempt: Equilibrium | None = None
    """The last policy of a method that did not converge, with its true gap."""
    residual: float | None = None
    """For logit play: how far the policy is from its own logit response, in floats."""
    notes: tuple[str, ...] = ()

    @property
    def converged(self) -> bool:
        """False if the method ended with neither an equilibrium nor a proof that there is none."""
        return bool(self.found) or self.complete

    @cached_property
    def components(self) -> Groups | None:
        """For extreme equilibria: their positions, grouped into connected sets."""
        return self._grouped(connected_sets)

    @cached_property
    def convex_sets(self) -> Groups | None:
        """For extreme equilibria: the largest groups whose mixtures are all equilibria."""
        return self._grouped(convex_sets)

    def _grouped(self, group: Callable[[Any], Groups]) -> Groups | None:
        if self.method != "vertices":
            return None
        # These tables are in lowest terms, so their numerators name them.
        policies: list[Any] = [each.policy for each in self]
        return group([[tuple(own.numerators[0].tolist()) for own in each] for each in policies])

    def to_smtlib(self) -> str:
        """A question for any SMT solver, whose answer is `unsat` exactly if nothing is missing.

        Each equilibrium has a certificate, but completeness has none; this is its second opinion.
        """
        from verify.equilibria.algebraic import Algebraic
        from verify.equilibria.smtlib import another_equilibrium

        known = []
        for each in self:
            if isinstance(each.policy, JointPolicy) or not (each.exact or each.roots):
                raise InputError("SMT-LIB: only exactly known Nash equilibria can be excluded")
            rows = (own.tolist() for own in each.policy)
            exactly = tuple(tuple(tuple(map(Algebraic.of, row)) for row in own) for own in rows)
            known.append(each.roots or exactly)
        return another_equilibrium(self.game, self.reward, known, pure="pure" in self.covers)

    @overload
    def __getitem__(self, index: int) -> Equilibrium: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Equilibrium, ...]: ...
    def __getitem__(self, index: int | slice) -> Equilibrium | tuple[Equilibrium, ...]:
        return self.found[index]

    def __iter__(self) -> Iterator[Equilibrium]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)

    def __repr__(self) -> str:
        return wording.report(self)


def certified(
    game: Game,
    policy: Any,
    reward: Any,
    *,
    epsilon: Fraction = EPSILON,
    concept: str = "nash",
    width: Fraction | None = None,
) -> Equilibrium:
    """Put a policy through `certify` as it is; float tables are first rounded to rationals."""
    certifier = Certifier(game, rational_policy(policy), concept=concept)
    verdict = certifier.certify(reward, epsilon=epsilon, width=width)
    return Equilibrium(game, certifier.policy, verdict)
