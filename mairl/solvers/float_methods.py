"""The iterative methods, each feeding a `Search` with what survives certification."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from mairl.solvers.search import Search
from verify.deadline import OutOfTime
from verify.errors import InputError

MAX_CANDIDATES = 20


def path(search: Search) -> None:
    from mairl.solvers.narrowing import among_few_actions
    from mairl.solvers.penalties import softened

    if (milder := softened(search.game, search.reward)) is not None:
        trial = search.trial(search.game, milder, share=0.5)
        with suppress(OutOfTime):
            among_few_actions(trial, _follow_path)
        if any(search.keep_if_close(search.enclose(e.policy)) for e in trial.found.values()):
            return
    among_few_actions(search, _follow_path)


def _follow_path(search: Search) -> None:
    from mairl.solvers.path import stationary_candidates
    from mairl.solvers.polish import polished

    candidates = stationary_candidates(
        search.game, search.standard.floats, seed=search.seed, deadline=search.deadline
    )
    for policy in islice(candidates, MAX_CANDIDATES):
        if search.keep_if_close(polished(search, policy)):
            return


def shapley(search: Search) -> None:
    from mairl.solvers.narrowing import among_few_actions

    if not search.is_zero_sum:
        raise InputError(
            "method: 'shapley' needs two players whose rewards are opposed, and these are not;"
            " use 'path'"
        )
    among_few_actions(search, _iterate_shapley)


def _iterate_shapley(search: Search) -> None:
    from mairl.solvers import shapley as iteration
    from mairl.solvers.polish import polished

    result = iteration.shapley(search.game, search.standard.floats, deadline=search.deadline)
    search.keep_if_close(polished(search, result.policy))


def logit(search: Search) -> None:
    """A fixed point of soft responses. It is no Nash equilibrium, and its gap says by how much."""
    from mairl.solvers import logit as soft

    if "temperature" not in search.options:
        raise InputError(f"temperature: the method {search.method!r} needs one, such as 0.1")
    temperature = search.options["temperature"]
    entropy = search.method == "entropy"
    search.covers = "entropy-regularised equilibria" if entropy else "logit equilibria"
    # Only reward / temperature matters, so one common unit keeps both within the floats' range.
    unit = max(own.unit for own in search.units) or temperature
    reward = [own.standard.floats * float(own.unit / unit) for own in search.units]
    heat = float(min(max(temperature / unit, 1e-300), 1e300))
    result = soft.logit(
        search.game, reward, temperature=heat, entropy=entropy, deadline=search.deadline
    )
    search.residual = float(result.residual)
    search.notes.append("the gap is the Nash gap, which play at a temperature does not close")
    search.keep(0, search.enclose(result.policy))


def nash_q(search: Search) -> None:
    """Learning's own result is judged: it is read as fractions, but never improved."""
    from mairl.solvers.nash_q import nash_q_learning
    from mairl.solvers.polish import as_learned

    reward = [own.standard.floats for own in search.units]
    result = nash_q_learning(
        search.game, reward, seed=search.seed, deadline=search.deadline, **search.options
    )
    if not search.keep_if_close(as_learned(search, result.policy)):
        search.deadline.check()
