"""Recover planted kinds of agent, and their rewards, from one mixed log: python mixed_log.py

In the grudge game, half the row agents have a temptation of 5 and keep faith; the others have one
of 12 and defect. Half the column agents are steady, and the others slip one time in ten. Every
row agent best responds to either kind. The log says who played, but not of what kind they are.
"""

import argparse
import itertools

import numpy as np
import script

import mairl
from mairl.logs import Log
from mairl.logs.ranges import span

DEFECT = [0, 1]  # what everyone does in a feud
ROWS = {"loyal": [[1, 0], DEFECT], "tempted": [[0, 1], DEFECT]}
COLUMNS = {"steady": [[1, 0], DEFECT], "shaky": [["9/10", "1/10"], DEFECT]}
TEMPTATION = {"loyal": 5, "tempted": 12}
AGENTS_OF_A_KIND = 10


def planted_log(game, *, episodes=1000, seed=0):
    """A log with so many episodes for each pair of kinds, and the kind behind each id."""
    rng, logs = np.random.default_rng(seed), []
    ids = rng.permutation(4 * AGENTS_OF_A_KIND).reshape(4, -1)
    members = {kind: [f"a{k:02}" for k in some] for kind, some in zip(ROWS | COLUMNS, ids)}
    for row, column in itertools.product(ROWS, COLUMNS):
        policy = [ROWS[row], COLUMNS[column]]
        log = mairl.simulate(game, policy, episodes=episodes, steps=30, seed=rng.integers(2**31))
        seated = [rng.choice(members[kind], episodes) for kind in (row, column)]
        logs.append(log.with_agents(np.transpose(seated)))
    return Log.concatenate(logs), {agent: kind for kind, some in members.items() for agent in some}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("-o", "--output", metavar="LOG.csv", help="also write the log here")
    output = parser.parse_args().output
    problem = mairl.catalog.grudge()
    log, planted = planted_log(problem.game)
    if output:
        log.save(output)

    pooled = mairl.infer(log, problem, unknown=["temptation"], players=["row"]).ranges
    answer = "no value fits" if pooled.empty else span(*pooled["temptation"], digits=4)
    print(f"Row's temptation, if all agents are taken for one: {answer}\n")

    result = mairl.embeddings.infer_kinds(log, problem, unknown=["temptation"], players=["row"])
    truth = {}
    for kind in itertools.chain(*result.kinds.values()):
        names, counts = np.unique([planted[agent] for agent in kind.agents], return_counts=True)
        truth[kind.name] = names[counts.argmax()]
        print(f"{kind.name}: {', '.join(f'{n} {name}' for name, n in zip(names, counts))}")

    print(f"\n{'kind':9}{'against':9}{'planted':9}{'from the true policies':24}from the log (95%)")
    for pair in result.pairs:
        row, column = (truth[kind.name] for kind in pair.kinds)
        policy = [ROWS[row], COLUMNS[column]]
        rewards = mairl.feasible_set(problem, policy, unknown=["temptation"], players=["row"])
        exact = span(*rewards.range("temptation"), digits=4)
        found = span(*pair.ranges["row"]["temptation"], digits=4)
        print(f"{row:9}{column:9}{TEMPTATION[row]:<9}{exact:24}{found}")


if __name__ == "__main__":
    script.run(main)
