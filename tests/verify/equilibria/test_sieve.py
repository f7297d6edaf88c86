"""The sieve must keep every support that holds an equilibrium, and should keep few others."""

import itertools

import numpy as np
import pytest

from verify.deadline import NEVER
from verify.equilibria import sieve
from verify.equilibria.supports import SupportSearch
from verify.game import Game
from verify.rationals import Rationals


def every_profile(available):
    def subsets(actions):
        return [s for k in range(len(actions)) for s in itertools.combinations(actions, k + 1)]

    return list(itertools.product(*(subsets(np.flatnonzero(own).tolist()) for own in available)))


def with_equilibrium(random, weights, spread):
    """Integer payoffs under which every action earns the same against these weights."""
    counts, tables = [len(own) for own in weights], []
    for player in range(len(counts)):
        table = random.integers(spread, size=counts).astype(object)
        mean, total = table, 1
        for k, own in enumerate(weights):
            if k != player:
                mean = np.expand_dims(np.tensordot(mean, own.astype(object), (k, 0)), k)
                total *= int(own.sum())
        tables.append(table * total - mean)
    return np.array(tables)


@pytest.mark.parametrize("counts", [(3, 3, 3), (2, 2, 2, 2), (4, 3), (1, 4, 3)])
@pytest.mark.parametrize(("largest", "spread"), [(3, 2), (3, 1000), (10**12, 1000)])
def test_a_planted_equilibrium_is_kept_and_closed_actions_beat_nothing(counts, largest, spread):
    random = np.random.default_rng(spread)
    weights = [random.choice([0, 1, largest], count) for count in counts]
    for own in weights:
        own[0] += 1
    payoffs = with_equilibrium(random, weights, spread)
    available = [own > 0 if k % 2 else own >= 0 for k, own in enumerate(weights)]
    for player, is_open in enumerate(available):
        np.moveaxis(payoffs[player], player, 0)[~is_open] = abs(payoffs).max() + 1
    planted = tuple(tuple(np.flatnonzero(own).tolist()) for own in weights)
    profiles = every_profile(available) * 2
    assert planted in sieve.Sieve(Rationals.of(payoffs), available, NEVER).kept(profiles)


@pytest.mark.parametrize("entries", [sieve.MOST_ENTRIES, 30_000])
def test_it_keeps_the_supports_that_solving_each_finds_and_few_more(monkeypatch, entries):
    reward = Rationals.of(np.random.default_rng(1).integers(1000, size=(3, 1, 3, 3, 3)))
    monkeypatch.setattr(sieve, "MOST_ENTRIES", 0)
    solvable = {
        tuple(tuple(a for a, p in enumerate(row) if p.rational != 0) for [row] in policy)
        for policy in SupportSearch(Game.simultaneous([3, 3, 3]), reward)
    }
    monkeypatch.setattr(sieve, "MOST_ENTRIES", entries)
    available = np.ones((3, 3), bool)
    kept = sieve.Sieve(reward[:, 0], available, NEVER).kept(every_profile(available))
    assert solvable <= set(kept)
    assert len(kept) < 2 * len(solvable)
