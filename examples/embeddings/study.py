"""The experiment that every population goes through, and its table and plot.

For each seed: split the agents, fit the encoders on the training agents, make every choice on
the validation agents, and measure on the test agents, whom no network has seen.
"""

import argparse
import functools
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from mairl import InputError, embeddings
from mairl.embeddings import Arena, InteractionGraph, Model, Settings, Split, Training
from mairl.embeddings.identification import Scorer
from mairl.embeddings.outcomes import win_loss_draw
from mairl.parallel import run_all
from mairl.plots import canvas

SHOTS = 5  # episodes from which an agent is enrolled, or embedded offline
IDENTIFICATION = "Identification error"
CLUSTERING = "IICR"
OUTCOMES = "Outcome accuracy"
RETURNS = "Return of a new policy"
CROWD = "Return against more new agents"


@dataclass(frozen=True, kw_only=True)
class Setting:
    """One seed's draw of a population's matches, and where a new policy trains and is tested."""

    split: Split
    arena: Arena
    test_arena: Arena
    settings: Settings
    training: Training
    test_matches: int
    seat: int | None = None  # of the agents that are embedded; None for both
    outcome: Callable = win_loss_draw
    partner_model: Model | None = None  # embeds seat 0, if only seat 1 is studied
    reference_returns: dict[str, float] = field(default_factory=dict)
    best_scorer: Callable | None = None  # of episodes, from knowing how the agents were drawn
    crowd: tuple[Arena, InteractionGraph] | None = None  # more held-out agents, and their matches
    label: Callable = str


class Result(NamedTuple):
    """What one seed gave."""

    table: dict[str, dict[str, float]]
    points: tuple[np.ndarray, list[str]]
    weight: float
    encoder: str
    seconds: float


def fit_encoders(setting, seed):
    split, seat, settings = setting.split, setting.seat, setting.settings
    fit = functools.partial(
        embeddings.fit,
        *split.train.episodes(seat=seat),
        validation=split.validation.episodes(seat=seat),
        seed=seed,
    )
    models = {name: fit(objective=name, settings=settings) for name in embeddings.OBJECTIVES}
    same_batch = settings.groups * (settings.references + 1) // 2
    plain = replace(settings, pooling="mean", contrast="triplet", references=1, groups=same_batch)
    return models, fit(weight=models["hybrid"].weight, settings=plain)


def candidates(setting, models, plain, seed):
    """For each row of the table, the ways to identify that the validation agents choose among."""
    episodes, agents = (part[:3000] for part in setting.split.train.episodes(seat=setting.seat))

    def nearest(features):
        whitening = embeddings.whitening(features(episodes), agents)
        return [features, lambda some: features(some) @ whitening]

    def both_decoders(some):
        one, other = (models[name].scorer(some).score for name in ("imitation", "hybrid"))
        return Scorer(lambda *asked: one(*asked) + other(*asked), len(some))

    sizes = (16,) if models["hybrid"].observations.discrete else (8, 32)
    grids = [embeddings.Baselines.fitted(episodes, cells=cells, seed=seed) for cells in sizes]
    return {
        "mean raw features": nearest(grids[0].mean_features),
        "action counts, nearest mean": [
            way for grid in grids for way in nearest(grid.counts) + nearest(grid.frequencies)
        ],
        "action counts, likelihood": [grid.scorer for grid in grids],
        "plain hybrid": nearest(plain.embed),
        **{name: nearest(model.embed) for name, model in models.items()},
        "imitation, decoder likelihood": [models["imitation"].scorer],
        "hybrid, decoder likelihood": [models["hybrid"].scorer],
        "both decoders' likelihood": [both_decoders],
    }


def identification(setting, ways_by_row, seed):
    def error(way, part):
        episodes, agents = part.episodes(seat=setting.seat)
        options = {"opponents": part.opponents(seat=setting.seat), "shots": SHOTS, "seed": seed}
        return embeddings.identification_error(way(episodes), agents, rounds=4, **options)

    validation, test = {}, {}
    for row, ways in ways_by_row.items():
        errors = [error(way, setting.split.validation) for way in ways]
        validation[row], test[row] = min(errors), error(ways[np.argmin(errors)], setting.split.test)
    baselines, learnt = list(test)[:3], list(test)[4:]
    best_baseline = min(test[row] for row in baselines)  # with hindsight, in the baselines' favour
    chosen = test[min(learnt, key=validation.get)]
    if setting.best_scorer:
        test["Bayes' rule with the true prior"] = error(setting.best_scorer, setting.split.test)
    return test | {
        "embedding chosen on validation": chosen,
        "its share of the best baseline's error": chosen / best_baseline
        if best_baseline
        else np.nan,
    }


def one_seed(build, seed):
    started = time.process_time()
    setting = build(seed)
    split, seat = setting.split, setting.seat
    models, plain = fit_encoders(setting, seed)
    best = min(models, key=lambda name: models[name].training.error)  # on the validation agents
    held_out = split.test.episodes(seat=seat)
    table = {
        IDENTIFICATION: identification(setting, candidates(setting, models, plain, seed), seed)
    }

    rows = {name: model.embed(held_out[0]) for name, model in models.items()}
    table[CLUSTERING] = {name: embeddings.iicr(z, held_out[1]) for name, z in rows.items()}
    table[CLUSTERING]["shuffled labels"] = embeddings.shuffled_iicr(rows["hybrid"], held_out[1])

    table[OUTCOMES] = {}
    for name, model in models.items():
        seats = model if setting.partner_model is None else (setting.partner_model, model)
        result = embeddings.predict_outcomes(seats, split, outcome=setting.outcome, seed=seed)
        table[OUTCOMES][name] = result.accuracy
    table[OUTCOMES]["majority class"] = result.majority

    known = split.train.episodes(seat=seat)
    policies = embeddings.condition(
        setting.arena, models[best], *known, training=setting.training, seed=seed
    )
    measure = functools.partial(policies.returns, matches=setting.test_matches, seed=seed)
    table[RETURNS] = with_gains(measure(setting.test_arena, *held_out) | setting.reference_returns)
    if setting.crowd:
        arena, matches = setting.crowd
        table[CROWD] = with_gains(measure(arena, *matches.episodes(seat=seat)))
    points = (rows[best], [setting.label(agent) for agent in held_out[1]])
    return Result(table, points, models["hybrid"].weight, best, time.process_time() - started)


def with_gains(returns):
    gains = {}
    for variant in ("online", "offline"):
        gains[f"{variant} minus unconditioned"] = gain = returns[variant] - returns["unconditioned"]
        if ceiling := returns.get("exact best response"):
            way = ceiling - returns["unconditioned"]
            gains[f"{variant}, share of the way to the best response"] = gain / way
    return returns | gains


def experiment(build, seeds, *, executor=None):
    """A Result for each seed. Any `concurrent.futures.Executor` gives the same as none."""
    return run_all(functools.partial(one_seed, build), seeds, executor, description="seeds")


def interval(values):
    """The mean, and half the width of its 95% Student interval."""
    if len(values) < 2:
        return values[0], 0.0
    return np.mean(values), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def markdown(summary, seeds):
    lines = [f"| Measure | | Mean{' ± 95% interval' * (seeds > 1)} |", "| --- | --- | ---: |"]
    for measure, rows in summary.items():
        for k, (row, (mean, radius)) in enumerate(rows.items()):
            value = f"{mean:.3f}" + f" ± {radius:.3f}" * (seeds > 1)
            lines.append(f"| {'' if k else measure} | {row} | {value} |")
    return "\n".join(lines)


def draw(summary, points, title, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6), layout="constrained")
    axes = figure.subplot_mosaic("ab;ac", width_ratios=(1.35, 1), height_ratios=(11, 6))
    figure.suptitle(title)
    embeddings.plot_projection(*points, axes=axes["a"])
    axes["a"].set_title("Episodes of held-out agents (first seed)", fontsize=10)
    for panel, measure in (("b", IDENTIFICATION), ("c", RETURNS)):
        rows = {r: v for r, v in summary[measure].items() if "minus" not in r and "share" not in r}
        means, radii = np.transpose(list(rows.values()))
        axes[panel].errorbar(means, list(rows), xerr=radii, fmt="o", capsize=3)
        axes[panel].invert_yaxis()
        axes[panel].grid(axis="y", alpha=0.3)
        axes[panel].set_title(measure, fontsize=10)
    for each in axes.values():
        each.spines[["top", "right"]].set_visible(False)
    axes["b"].set_xlim(0, 1)
    canvas.save(axes["a"], path)


def picture(path):
    """A bad name should fail before the run, not after it."""
    try:
        canvas.picture_format(path)
    except InputError as error:
        raise argparse.ArgumentTypeError(error) from None
    if not Path(path).parent.is_dir():
        raise argparse.ArgumentTypeError(f"{path}: there is no such folder")
    return path


def main(title, population, plot):
    """`population(brief)` trains the agents, and gives a function from a seed to a Setting."""
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("--seeds", type=int, default=5, choices=range(1, 101), metavar="N")
    parser.add_argument("--brief", action="store_true", help="a token run that only shows it works")
    parser.add_argument("--workers", type=int, default=1, help="processes that share the seeds")
    parser.add_argument("-o", "--output", default=plot, type=picture, help="where to draw the plot")
    arguments = parser.parse_args()
    seeds, started = range(1 if arguments.brief else arguments.seeds), time.process_time()
    build, spawn = population(arguments.brief), multiprocessing.get_context("spawn")
    preparation, workers = time.process_time() - started, arguments.workers
    # JAX does not survive a fork.
    with ProcessPoolExecutor(workers, spawn) if workers > 1 else nullcontext() as pool:
        tables, points, *choices, seconds = zip(*experiment(build, seeds, executor=pool))
    summary = {
        measure: {row: interval([table[measure][row] for table in tables]) for row in rows}
        for measure, rows in tables[0].items()
    }
    draw(summary, points[0], title, arguments.output)
    print(f"{title}\n\n{markdown(summary, len(seeds))}\n")
    weights, encoders = (", ".join(map(str, column)) for column in choices)
    print(f"λ, by seed: {weights}.\nEncoder for the new policy: {encoders}.")
    print(f"CPU time: {preparation + sum(seconds):.0f} s.")


def round_robin(agents, matches, rng):
    """Pairings of distinct agents in random seats, no pair twice."""
    first, second = np.triu_indices(agents, 1)
    pairs = rng.permuted(np.column_stack([first, second]), axis=1)
    return list(map(tuple, rng.permutation(pairs)[:matches].tolist()))


BRIEF = {
    "settings": Settings(size=4, encoder=(8,), decoder=(8,), steps=8, references=1, groups=4),
    "training": Training(rounds=1, shared_rounds=1, episodes=8, hidden=(8,), batch=64),
    "test_matches": 8,
}
