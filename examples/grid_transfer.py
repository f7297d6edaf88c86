"""Inverse RL against behaviour cloning on the 72-state grid, before and after its dynamics change.

    python examples/grid_transfer.py --out DIR [--quick] [--seed N]

Writes three figures, their numbers as CSV files, and a summary. docs/transfer.md states every
choice made here and discusses the results.
"""

import argparse
import csv
import io
import operator
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers already fill the cores

import numpy as np

import mairl
from mairl.catalog.grids import WORLDS
from mairl.files import write_atomically
from mairl.grids import GridWorld
from mairl.parallel import run_all
from mairl.sampling import behaviour_cloning, guarantee, printed_width
from mairl.transfer import Demonstration, max_gap, robust_margins, transfer

ENVIRONMENTS = {
    "original": WORLDS["grid"],
    "slippery": WORLDS["grid-slippery"],
    "obstacle": WORLDS["grid-obstacle"],
}
ROUND = 72 * 16  # samples in one round of uniform sampling
DELTA = 0.1
BOARDS = [(3, 3), (4, 3), (4, 4)]


@dataclass(frozen=True)
class Size:
    seeds: int
    samples: tuple[int, ...]
    rounds: tuple[int, ...]
    layouts: int


FULL = Size(20, (72, 144, 288, 576, 864, 1152, 2304, 4608), tuple(10**k for k in range(9)), 100)
QUICK = Size(2, (576, 1152), (100, 10**6), 1)


def learn_expert(world, rng):
    """A certified equilibrium from Nash Q-learning, or from path following after four failures."""
    episodes = 70 * world.game.n_states
    for method, options in [("nash-q", {"episodes": episodes})] * 4 + [("path", {})]:
        seed = int(rng.integers(2**31))
        found = mairl.equilibria(
            world.game, world.reward, method=method, seed=seed, timeout=None, **options
        )
        if found:
            return found[0].policy, method
    raise mairl.Undecided("no expert was found")


def prior_features(world):
    """What a modeller could write without knowing the goals: one's own cell, and collisions."""
    names = [name for name in world.features if name.startswith("cell")]
    return {name: world.features[name] for name in [*names, "collision"]}


def wrong_priors(world):
    """Features of which the true reward is no weighted sum."""
    right, cells = prior_features(world), np.arange(world.width * world.height)
    board = cells.reshape(world.height, world.width)
    lines = {
        f"{kind} {number}": sum(right[f"cell {cell}"] for cell in line)
        for kind, each in (("row", board), ("column", board.T))
        for number, line in enumerate(each)
    }

    def without(*names):
        return {name: table for name, table in right.items() if name not in names}

    return {
        "prior without collisions": without("collision"),
        "prior of rows and columns": {**lines, "collision": right["collision"]},
        "prior without the goal cells": without(*(f"cell {cell}" for (cell,) in world.goals)),
    }


def sample(world, expert, samples, seed):
    """Uniform sampling, stopped after `samples` queries. Each also shows the expert's action.

    A round asks about every state and joint action once, in an order that `seed` fixes.
    """
    game, rng = world.game, np.random.default_rng(seed)
    rounds, extra = divmod(samples, game.n_states * game.n_joint)
    rows = rounds + (rng.permutation(game.n_states * game.n_joint) < extra)
    by_state = rows.reshape(game.n_states, -1).sum(axis=1)
    return mairl.Simulator(game, expert).draw(rows, by_state, rng)


def recover(world, counts, seed):
    """From the same samples: the clone, and the reward that each inverse method chooses.

    Without a seed, Max Gap is the printed program alone.
    """
    clone = behaviour_cloning(world.game, counts).policy
    return clone, {
        "max-gap": max_gap(counts.estimated_game(), clone, seed=seed),
        "prior": robust_margins([Demonstration.from_counts(counts, prior_features(world))]),
    }


def judge(world, clone, rewards, *, afresh=False):
    """Each method's policy in `world`, and the true reward's verdict on it."""
    game, truth, features = world.game, world.reward, prior_features(world)
    results = {"cloning": (clone, mairl.certify(game, clone, truth))}
    for method, reward in rewards.items():
        for name, habit in [(method, clone)] + [(f"{method} afresh", None)] * afresh:
            moved = transfer(game, reward, truth, features=features, habit=habit, timeout=None)
            results[name] = moved.policy, moved.verdict
    return results


def judge_wrong_priors(counts, clone):
    """As `judge`, by environment, for the rewards that the wrong priors recover."""
    results = {environment: {} for environment in ENVIRONMENTS}
    priors = {environment: wrong_priors(world) for environment, world in ENVIRONMENTS.items()}
    for method, features in priors["original"].items():
        reward = robust_margins([Demonstration.from_counts(counts, features)])
        for environment, world in ENVIRONMENTS.items():
            options = {"features": priors[environment][method], "habit": clone, "timeout": None}
            moved = transfer(world.game, reward, world.reward, **options)
            results[environment][method] = moved.policy, moved.verdict
    return results


def gaps(verdict):
    return {"gap": float(verdict.start_gap), "gap_all_states": float(verdict.perfect_gap)}


def transfer_run(size, seed):
    """One expert in the original grid: every method, environment and sample count."""
    source, rows, paths = ENVIRONMENTS["original"], [], {}
    expert, learner = learn_expert(source, np.random.default_rng([seed, 0]))
    for samples in size.samples:
        counts, is_last = sample(source, expert, samples, seed), samples == size.samples[-1]
        clone, rewards = recover(source, counts, seed)
        wrong = judge_wrong_priors(counts, clone) if is_last else {}
        for environment, world in ENVIRONMENTS.items():
            results = judge(world, clone, rewards, afresh=is_last) | wrong.get(environment, {})
            for method, (policy, verdict) in results.items():
                key = {"environment": environment, "method": method, "samples": samples}
                rows.append({**key, "seed": seed, **gaps(verdict), "expert": learner})
                paths[environment, method] = policy
    return rows, paths


def bounds_run(size, seed):
    """One expert in the slippery grid: the bounds and the real gaps, by number of rounds."""
    world, rows = ENVIRONMENTS["slippery"], []
    game, (expert, _) = world.game, learn_expert(world, np.random.default_rng([seed, 1]))
    for rounds in size.rounds:
        counts = sample(world, expert, rounds * ROUND, seed)
        estimate, clone = counts.estimated_game(), counts.estimated_policy()
        width = printed_width(rounds, 72, (4, 4), game.discount, delta=DELTA, expert_draws=16)
        projected = max_gap(estimate, clone, seed=seed, share=0)
        widest = transfer(estimate, max_gap(estimate, clone), world.reward, habit=clone)
        values = {
            "printed bound": width / float(1 - game.discount),
            "sound bound": guarantee(counts, delta=DELTA).epsilon,
            "projected reward": mairl.certify(game, clone, projected.reward).gap,
            "imitation gap": mairl.certify(game, widest.policy, world.reward).gap,
        }
        rows += [
            {"quantity": name, "samples": rounds * ROUND, "seed": seed, "value": float(value)}
            for name, value in values.items()
        ]
    return rows


def layout_run(seed, number):
    """A random board, starts and goals; one round of samples; then one or two random obstacles."""
    rng = np.random.default_rng([seed, 2, number])
    width, height = BOARDS[number % len(BOARDS)]
    cells = rng.permutation(width * height).tolist()
    source = GridWorld(width, height, starts=cells[:2], goals=cells[2:4])
    target = source.replace(obstacles=cells[4 : 5 + rng.integers(2)])
    expert, learner = learn_expert(source, rng)
    counts = sample(source, expert, source.game.n_states * 16, number)
    layout = {"layout": number, "board": f"{width}x{height}", "expert": learner}
    for part in ("starts", "obstacles"):
        layout[part] = " ".join(map(str, getattr(target, part)))
    layout["goals"] = f"{cells[2]} {cells[3]}"
    results = judge(target, *recover(source, counts, None))
    return [{**layout, "method": name, **gaps(verdict)} for name, (_, verdict) in results.items()]


def write_csv(path, rows, columns=None):
    def decimal(value):
        return np.format_float_positional(value, trim="0") if isinstance(value, float) else value

    text, columns = io.StringIO(), columns or list(rows[0])
    csv.writer(text).writerows([columns, *([decimal(r[key]) for key in columns] for r in rows)])
    write_atomically(path, text.getvalue())


def measure(size, seed, executor=None):
    """Every seed and layout, as jobs on any executor: rows by table, and policies by seed."""
    seeds = range(seed, seed + size.seeds)
    jobs = [partial(kind, size, each) for kind in (transfer_run, bounds_run) for each in seeds]
    jobs += [partial(layout_run, seed, number) for number in range(size.layouts)]
    results = run_all(operator.call, jobs, executor, description="runs")
    details, policies = zip(*results[: size.seeds])
    bounds, layouts = results[size.seeds : 2 * size.seeds], results[2 * size.seeds :]
    tables = {"details": details, "bounds": bounds, "layouts": layouts}
    rows = {name: [row for part in parts for row in part] for name, parts in tables.items()}
    return rows, dict(zip(seeds, policies))


def run(out, size, seed, executor=None):
    import grid_transfer_report as report

    tables, policies = measure(size, seed, executor)
    details = tables["details"]
    main_rows = [row for row in details if row["method"] in report.METHODS]
    write_csv(out / "transfer.csv", main_rows, ["environment", "method", "samples", "seed", "gap"])
    for name, rows in tables.items():
        write_csv(out / f"{name}.csv", rows)
    report.gap_figure(main_rows, out / "gaps.png")
    report.path_figure(ENVIRONMENTS, policies, details, out / "paths.png")
    report.bound_figure(tables["bounds"], out / "bounds.png")
    print(report.summary(details, tables["layouts"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument("--quick", action="store_true", help="two seeds and few sample counts")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first seed")
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error(f"--seed: expected a whole number from 0, got {arguments.seed}")
    if find_spec("matplotlib") is None:
        parser.error("the figures need matplotlib: pip install '.[plot]' in a clone")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"--out: cannot use {str(arguments.out)!r}: {error.strerror}")
    if not os.access(arguments.out, os.W_OK):
        parser.error(f"--out: cannot write in {str(arguments.out)!r}")
    if arguments.quick:
        return run(arguments.out, QUICK, arguments.seed)
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8), get_context("spawn")) as executor:
        return run(arguments.out, FULL, arguments.seed, executor)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
