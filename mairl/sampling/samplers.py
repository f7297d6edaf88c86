"""Draw from a generative model until the guarantee holds.

Each round forecasts the total that the bound needs from the frequencies so far, and moves to the
geometric mean of that and the present total, or all the way once it is near. So the number of
rounds grows like ln ln(1 / epsilon).
"""

from __future__ import annotations

import math
import os
from dataclasses import astuple, replace
from fractions import Fraction

import numpy as np

from mairl.progress import progress
from mairl.sampling.counts import Counts
from mairl.sampling.occupancy_bound import OccupancyBound
from mairl.sampling.printed import printed_rounds
from mairl.sampling.run import Round, Run
from mairl.sampling.schedules import MOST_DRAWS, adaptive_schedule, uniform_schedule
from mairl.sampling.simulator import GenerativeModel
from mairl.sampling.storage import load_run
from mairl.sampling.worst_row import Guarantee, WorstRowBound, horizon
from verify.arguments import Number, positive, probability, whole
from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.integers import Floats, Integers
from verify.numbers import exact

Path = str | os.PathLike[str]

RULES = {"occupancy": OccupancyBound, "worst-row": WorstRowBound}
LARGEST_DISCOUNT = 1 - Fraction(1, 10**6)  # beyond it, rounding could pass the margin below
_ROUNDING_MARGIN = 1 + 1e-7
_PILOT_DRAWS = 8  # of the expert at each state, to learn which rows matter
AIM = 0.99  # of epsilon, so that a slightly wrong forecast rarely costs a round
LEAST_GROWTH, _LAST_STRIDE = 1.02, 16


def uniform_sampling(
    model: GenerativeModel,
    *,
    epsilon: Number | None = None,
    delta: Number,
    bound: Number = 1,
    seed: int | None = None,
    budget: Number | None = None,
    rule: str = "worst-row",
    pi_min: Number | None = None,
    resume: Run | Path | None = None,
    checkpoint: Path | None = None,
) -> Run:
    """Draw equally often from every row and state, until G1 to G3 hold at `epsilon`.

    The arguments are those of `adaptive_sampling`. `rule="printed"` reproduces the published
    stopping rule, whose guarantee is false; it needs `pi_min`, the expert's least probability.
    """
    if rule not in (*RULES, "printed"):
        raise unknown_name("rule", rule, [*RULES, "printed"], "rule")
    run = _begin(model, "uniform", rule, epsilon, delta, bound, seed, resume)
    if rule != "printed":
        if pi_min is not None:
            raise InputError(f"pi_min: only the printed rule uses it, not {rule!r}")
        return _sample(model, run, _budget(model, run, budget), checkpoint)
    if pi_min is None or epsilon is None:
        raise InputError("the printed rule needs epsilon, and pi_min (1 for a pure expert)")
    return _as_printed(model, run, _budget(model, run, budget), pi_min, checkpoint)


def adaptive_sampling(
    model: GenerativeModel,
    *,
    epsilon: Number | None = None,
    delta: Number,
    bound: Number = 1,
    seed: int | None = None,
    budget: Number | None = None,
    rule: str = "occupancy",
    resume: Run | Path | None = None,
    checkpoint: Path | None = None,
) -> Run:
    """Draw where the bound needs it, until G1 to G3 hold at `epsilon` with chance 1 - `delta`.

    The guarantee covers all rewards with |R| <= `bound`. `budget` caps the samples, those of a
    resumed run included; without `epsilon` it is all spent. `resume` is a run or its file, and
    `checkpoint` a file that is rewritten after each round. `seed` is 0, or the resumed run's.
    """
    _bound_type(rule)
    run = _begin(model, "adaptive", rule, epsilon, delta, bound, seed, resume)
    return _sample(model, run, _budget(model, run, budget), checkpoint)


def guarantee(
    counts: Counts, *, delta: Number, bound: Number = 1, rule: str = "occupancy"
) -> Guarantee:
    """What these counts prove, however their rows and states were chosen."""
    if not isinstance(counts, Counts):
        raise InputError(
            "counts: expected Counts, such as a run's, a log's or Counts.of(game, states,"
            f" joint_actions, next_states); got a {type(counts).__name__}"
        )
    return _scaled(_bound_of(counts, delta, rule), positive(bound, "bound"))


def _bound_type(rule: str) -> type[WorstRowBound]:
    if not isinstance(rule, str) or rule not in RULES:
        raise unknown_name("rule", rule, RULES, "rule")
    return RULES[rule]


def _bound_of(counts: Counts, delta: Number, rule: str) -> WorstRowBound:
    if (discount := counts.game.discount) > LARGEST_DISCOUNT:
        raise TooLarge(f"discount: sampling takes at most 0.999999, not {quoted(str(discount))}")
    return _bound_type(rule)(counts, counts.risk(delta))


def _scaled(bound: WorstRowBound, largest_reward: float) -> Guarantee:
    cap = 2 * horizon(bound.counts.game)
    parts = astuple(bound.guarantee(bound.draws))
    return Guarantee(*(largest_reward * min(float(x) * _ROUNDING_MARGIN, cap) for x in parts))


def _begin(
    model: GenerativeModel,
    method: str,
    rule: str,
    epsilon: Number | None,
    delta: Number,
    bound: Number,
    seed: int | None,
    resume: Run | Path | None,
) -> Run:
    if not isinstance(model, GenerativeModel):
        raise InputError(
            f"expected a generative model such as Simulator(game, policy),"
            f" got a {type(model).__name__}"
        )
    positive(bound, "bound")
    run = Run(
        counts=Counts.empty(model.layout),
        history=(),
        method=method,
        rule=rule,
        target=None if epsilon is None else positive(epsilon, "epsilon"),
        delta=probability(delta, "delta"),
        bound=exact(bound, "bound"),
        seed=0 if seed is None else whole(seed, "seed", 0),
        stopped_by="nothing",
        source=getattr(model, "fingerprint", None),
    )
    if resume is None:
        return run
    earlier = resume if isinstance(resume, Run) else load_run(resume)
    if earlier.counts.game != model.layout:
        raise InputError("resume: that run is of a game with other states, actions or discount")
    if None not in (earlier.source, run.source) and earlier.source != run.source:
        raise InputError("resume: that run sampled other transitions or another policy")
    seed = earlier.seed if seed is None else run.seed
    comparable = (earlier.delta, earlier.bound) == (run.delta, run.bound)
    history = earlier.history if comparable else ()
    return replace(run, counts=earlier.counts, history=history, seed=seed)


def _budget(model: GenerativeModel, run: Run, budget: Number | None) -> float:
    if budget is not None:
        return whole(budget, "budget", 0)
    if run.target is None:
        raise InputError("give epsilon, a budget, or both")
    if getattr(model, "needs_budget", False):
        raise InputError("budget: rollouts need one, since they may never reach some states")
    return math.inf


def _sample(model: GenerativeModel, run: Run, budget: float, checkpoint: Path | None) -> Run:
    with progress(description="sampling", unit=" samples", unit_scale=True) as bar:
        while True:
            bound = _bound_of(run.counts, run.delta, run.rule)
            run = _recorded(run, bound)
            bar.set_postfix_str(f"epsilon {run.epsilon:.3g}", refresh=False)
            if run.reached or run.samples >= budget:
                return _saved(run, "guarantee" if run.reached else "budget", checkpoint)
            wanted = _extra(_next_counts(run, bound, budget), bound.draws, budget - run.samples)
            if not wanted.any():
                return _saved(run, "limit", checkpoint)
            _saved(run, "nothing", checkpoint)
            before, run = run.samples, _drawn(model, run, *np.split(wanted, [len(bound.relevant)]))
            if run.samples == before:
                return _saved(run, "limit", checkpoint)
            bar.update(run.samples - before)


def _next_counts(run: Run, bound: WorstRowBound, budget: float) -> Floats:
    aim = AIM * (run.target or 0.0) / float(run.bound)
    most = float(min(budget, MOST_DRAWS * len(bound.draws)))
    if run.method == "uniform":
        schedule = uniform_schedule(bound)
    elif run.samples == 0:
        pilot = np.zeros(len(bound.draws))
        pilot[len(bound.relevant) :] = _PILOT_DRAWS * ~run.counts.game.terminal
        return pilot
    else:
        schedule = adaptive_schedule(bound, aim, most)
    goal, now = schedule.needed(aim, most), max(run.samples, 1)
    total = goal if goal <= _LAST_STRIDE * now else math.sqrt(goal * now)
    return schedule.spread(min(max(total, LEAST_GROWTH * now + 1), most))


def _extra(goal: Floats, drawn: Floats, room: float) -> Integers:
    """The draws that are missing, cut evenly to fit the room."""
    missing = np.maximum(goal - drawn, 0).astype(np.int64)
    if (total := sum(missing.tolist())) <= room:
        return missing
    marks = np.cumsum(missing.astype(object)) * int(room) // total
    return np.diff(marks, prepend=0).astype(np.int64)


def _drawn(model: GenerativeModel, run: Run, rows: Integers, states: Integers) -> Run:
    # Keyed by the samples so far, so that a resumed run never replays its earlier draws.
    rng = np.random.default_rng(np.random.SeedSequence(run.seed, spawn_key=(run.samples,)))
    return replace(run, counts=run.counts + model.draw(rows, states, rng))


def _recorded(run: Run, bound: WorstRowBound) -> Run:
    earlier = tuple(each for each in run.history if each.samples < run.samples)
    return replace(run, history=(*earlier, Round(run.samples, _scaled(bound, float(run.bound)))))


def _saved(run: Run, stopped_by: str, checkpoint: Path | None) -> Run:
    run = replace(run, stopped_by=stopped_by)
    if checkpoint is not None:
        run.save(checkpoint)
    return run


def _as_printed(
    model: GenerativeModel, run: Run, budget: float, pi_min: Number, checkpoint: Path | None
) -> Run:
    game, bound = model.layout, _bound_of(run.counts, run.delta, "worst-row")
    assert run.target is not None
    rounds = printed_rounds(
        game.n_states,
        game.action_counts,
        game.discount,
        epsilon=run.target,
        delta=run.delta,
        bound=run.bound,
        pi_min=pi_min,
    )
    goal = min(rounds, MOST_DRAWS) * np.concatenate([game.playable.ravel(), ~game.terminal])
    wanted = _extra(goal.astype(float), bound.draws, max(budget - run.samples, 0))
    cut = "budget" if (bound.draws + wanted < goal).any() else "limit" * (rounds > MOST_DRAWS)
    run = _drawn(model, run, *np.split(wanted, [len(bound.relevant)]))
    run = _recorded(run, _bound_of(run.counts, run.delta, "occupancy"))
    return _saved(run, cut or "printed rule", checkpoint)
