"""The kinds among laboratory subjects: python laboratory.py FRD2012.csv

The file is the data set FRD2012 of the R package stratEst, saved as CSV. It comes from
D. Fudenberg, D. G. Rand and A. Dreber (2012), "Slow to Anger and Fast to Forgive", American
Economic Review 102(2), under CC BY 4.0, copyright American Economic Association.

Subjects played a repeated prisoner's dilemma in which cooperating costs 2 and benefits the
partner, and a move may come out reversed. Two of each subject's four games choose the kinds, and
the other two are held out. Partners are not recorded, so the opponent is a stated kind, and a kind
is assumed to play alike against everyone. The discount of 7/8 is assumed from the games' lengths.
"""

import argparse

import numpy as np
import polars as pl
import script
from memory_one import MEMORIES, repeated
from scipy.special import xlogy

from mairl.embeddings import find_kinds
from mairl.feasible import feasible_set
from mairl.files.reader import read_problem
from mairl.logs.ranges import confidence_ranges, span
from mairl.sampling import Counts

NOISE = "1/8"
DONATION = {
    "players": ["row", "col"],
    "actions": {"row": ["c", "d"], "col": ["c", "d"]},
    "parameters": {"benefit": 4},
    "rules": [
        {"actions": ["c", "c"], "reward": ["benefit - 2", "benefit - 2"]},
        {"actions": ["c", "d"], "reward": [-2, "benefit"]},
        {"actions": ["d", "c"], "reward": ["benefit", -2]},
        {"actions": ["d", "d"], "reward": [0, 0]},
    ],
}


def read_games(path):
    """A row per game of a subject whose moves were reversed one time in eight."""
    memory = (pl.col("last.choice") + pl.col("last.other")).fill_null("start")
    return (
        pl.read_csv(path, infer_schema_length=None)
        .filter(pl.col("error") == 1 / 8)
        .sort("id", "game", "period")
        .group_by("id", "game", maintain_order=True)
        .agg(
            states=memory.replace_strict(MEMORIES, range(len(MEMORIES))),
            actions=(pl.col("choice") == "d").cast(pl.Int8),
        )
        .with_columns(chooses=pl.col("game").rank().over("id") % 2 == 1)
    )


def tally(games):
    counts = np.zeros((len(MEMORIES), 2), dtype=int)
    for states, actions in games.select("states", "actions").rows():
        np.add.at(counts, (states, actions), 1)
    return counts


def log_loss(earlier, later):
    """Of the later choices, forecast by the earlier frequencies, summed over the groups."""
    chances = (earlier + 0.5) / (earlier + 0.5).sum(axis=-1, keepdims=True)
    return -xlogy(later, chances).sum() / later.sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("file", metavar="FRD2012.csv")
    path = parser.parse_args().file
    try:
        games = read_games(path)
    except (OSError, pl.exceptions.PolarsError) as error:
        parser.error(f"{path} cannot be read as FRD2012: {str(error).splitlines()[0]}")
    first, later = games.filter("chooses"), games.filter(~pl.col("chooses"))
    kinds = find_kinds(first.select("states", "actions").rows(), first["id"].to_list())
    held = np.array(
        [tally(later.filter(pl.col("id").is_in(kinds.members(k)))) for k in range(len(kinds))]
    )

    print(f"{len(kinds.agents)} subjects, {len(kinds)} kinds. Cooperation in the held-out games:\n")
    print("kind  subjects" + "".join(f"{memory:>7}" for memory in MEMORIES))
    for kind, counts in enumerate(held):
        rates = "".join(f"{c / (c + d):7.2f}" if c + d else f"{'-':>7}" for c, d in counts)
        print(f"{kind + 1:<4}{kinds.sizes[kind]:10}{rates}")
    pooled, apart = log_loss(kinds.counts.sum(0), held.sum(0)), log_loss(kinds.counts, held)
    print(f"\nHeld-out log loss per choice: {pooled:.3f} with one policy, {apart:.3f} with kinds.")

    problem, memory = repeated(read_problem(DONATION), discount="7/8", noise=NOISE)
    print("\nThe benefit, if a kind best responds to kind 1:\n")
    print(f"kind  {'95% range':16}best fit  slack that it needs")
    options = {"unknown": ["benefit"], "players": ["row"]}
    for kind, counts in enumerate(held):
        seats = (counts[memory[0]], held[0][memory[1]])
        seen = Counts.from_entries(problem.game, [], [], [], seats)
        ranges = confidence_ranges(seen, problem, **options)
        fit = feasible_set(problem, seen.estimated_policy(), **options).least_slack()
        found = "none" if ranges.empty else span(*ranges["benefit"], digits=3)
        benefit, slack = float(fit.parameters["benefit"]), float(fit.value)
        print(f"{kind + 1:<6}{found:16}{benefit:<10.2f}{slack:.2f}")


if __name__ == "__main__":
    script.run(main)
