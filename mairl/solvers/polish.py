"""From a float equilibrium to a certified one: exact if it is rational, else within epsilon.

Floats give about 13 digits. More come from Newton steps on the support whose residuals are exact
and whose linear algebra is in floats, each adding some eight digits. They serve to meet an epsilon
that is tiny beside the payoffs, and to recognise fractions with long denominators.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from mairl.solvers.jacobian import inverted, newton_step, value_slopes
from mairl.solvers.nash_equations import Conditions
from mairl.solvers.results import Equilibrium
from mairl.solvers.rounding import on_grid, rational_policy, regridded, simple_table
from mairl.solvers.search import Search
from mairl.solvers.stages import FloatPolicy, StageGames
from mairl.solvers.values import near_values
from verify import bellman
from verify.numbers import binary_exponent
from verify.rationals import Rationals
from verify.witness import dyadic

Tables = tuple[Rationals, ...]

FLOAT_ERROR = Fraction(1, 10**11)
FINE_ERROR = Fraction(1, 10**50)  # enough to recognise denominators of 20 digits
FEW_CHOICES = 40  # free probabilities, up to which long denominators are looked for
MAX_EXACT_STATES = 1500  # beyond which proving a gap of exactly 0 takes longer than the search
COARSE_GRIDS = (1, 2, 12, 1000)


def polished(search: Search, policy: FloatPolicy) -> Equilibrium:
    """The best certified policy near this one. Its gap may still be above the target."""
    model = StageGames.of(search.game, search.standard.floats)
    tables = rational_policy(tuple(policy))
    values = near_values(search.game, tables, search.standard)
    for guess in _simple_guesses(model, tables, values):
        if exact := proven_exact(search, guess):
            return exact
    best = search.enclose(tables)
    is_small = sum(int(own.signs.sum()) - len(own) for own in tables) <= FEW_CHOICES
    if best.exact or (best.gap <= search.target and not is_small):
        return best
    largest_unit = max(own.unit for own in search.units)
    for finer, error in _refinements(search, model, tables, values):
        if best.gap > search.target >= error * largest_unit / 10**6:
            best = min(best, search.enclose(finer), key=lambda each: each.gap)
        if best.gap <= search.target and (error <= FINE_ERROR or not is_small):
            simple = _simple(finer, error) if is_small else None
            return (simple and proven_exact(search, simple)) or best
    return best


def as_learned(search: Search, policy: FloatPolicy) -> Equilibrium:
    """The policy itself, with its probabilities read as simple fractions if they all are."""
    tables = rational_policy(tuple(policy))
    simple = _simple(tables, FLOAT_ERROR)
    return (simple and proven_exact(search, simple)) or search.enclose(simple or tables)


def _simple(tables: Tables, error: Fraction) -> Tables | None:
    simple = []
    for own in tables:
        if (table := simple_table(own, error)) is None:
            return None
        simple.append(table)
    return tuple(simple)


def _simple_guesses(model: StageGames, tables: Tables, values: Rationals) -> Iterator[Tables]:
    """Nearby fractions; then, where ties leave a state's play free, coarse roundings of it."""
    if simple := _simple(tables, FLOAT_ERROR):
        yield simple
    actions, payoffs = model.actions, model.payoffs(values.floats.T)
    tolerance = float(FLOAT_ERROR) * max(1, np.abs(values.floats).max())
    settled = np.zeros(len(payoffs), bool)
    play = np.hstack([own.floats for own in tables])
    for denominator in COARSE_GRIDS:
        rounded = np.hstack([on_grid(own.floats, denominator).floats for own in tables])
        averaged = actions.averaged(payoffs, rounded)
        earned = np.stack(
            [actions.best(averaged, model.available), actions.total(rounded * averaged)]
        )
        holds = (np.abs(earned - values.floats.T) <= tolerance).all(axis=(0, 2)) & ~settled
        play[holds], settled = rounded[holds], settled | holds
    if not simple and (simple := _simple(rational_policy(actions.split(play)), FLOAT_ERROR)):
        yield simple


def proven_exact(search: Search, tables: Tables) -> Equilibrium | None:
    """The policy, if its gap is 0; or, in a game too large to tell, if it meets the target."""
    close = search.enclose(tables)
    if close.exact or close.verdict.bounds[0] > 0:
        return close if close.exact else None
    if search.game.n_states > MAX_EXACT_STATES:
        return close if close.gap <= search.target else None
    return search.if_exact(tables)


def _refinements(
    search: Search, model: StageGames, tables: Tables, values: Rationals
) -> Iterator[tuple[Tables, Fraction]]:
    """Ever better policies on the same support, each with a guess at its error."""
    game, actions = search.game, model.actions
    play = np.hstack([own.floats for own in tables])
    support = play > 0
    at = Conditions(actions, model.available, model.payoffs(values.floats.T), play - ~support)
    projection, blocks = at.derivatives()
    gradients = value_slopes(model, play, at.averaged, at.slopes) @ projection
    previous = Fraction(1, 1000)
    while not search.deadline.expired:
        residual = _advantages(search, tables, values).where(support)
        size = abs(residual).max()
        if size == 0:
            yield tables, FINE_ERROR
        if not 0 < size < previous / 4:
            return
        unit, previous = Fraction(2) ** binary_exponent(size), size
        right = (residual / unit).floats
        with np.errstate(all="ignore"):
            scores, shifts, _ = newton_step(
                model,
                play,
                inverted(blocks),
                gradients,
                1.0,
                right[..., None],
                actions.total(play * right)[..., None],
            )
        if not (np.isfinite(scores).all() and np.isfinite(shifts).all()):
            return
        steps = actions.split((projection @ scores)[..., 0])
        values = values + dyadic(shifts[..., 0].T, unit)
        digits = 18 - binary_exponent(size) * 3 // 10
        tables = tuple(
            regridded(own + dyadic(step, unit), 10**digits) for own, step in zip(tables, steps)
        )
        yield tables, unit * bellman.horizon(game)


def _advantages(search: Search, tables: Tables, values: Rationals) -> Rationals:
    """Exactly, what each action earns beyond its player's value: [S, A1 + ... + An]."""
    parts = []
    for player, (own, value) in enumerate(zip(search.standard, values)):
        q = bellman.action_values(search.game, own, value)
        options = bellman.Deviations(search.game, tables, player).option_values(q)
        parts.append(options[:, 0] - value[:, None])
    return Rationals.concatenate(parts, axis=1)
