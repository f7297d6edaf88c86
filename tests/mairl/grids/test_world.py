import pickle
from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import mairl
from mairl.catalog.grids import WORLDS
from mairl.grids import GridWorld

STEPS = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1), "stay": (0, 0)}


def aim(world, cell, move):
    x, y = cell % world.width + STEPS[move][0], cell // world.width + STEPS[move][1]
    target = y * world.width + x
    inside = 0 <= x < world.width and 0 <= y < world.height
    return target if inside and target not in (*world.obstacles, *world.walls) else cell


def walk(world, here, moves):
    """One step, an outcome at a time: the chance of each placement, and of each collision."""
    reached, bumps = Counter(), Counter()
    for slipped in product([False, True], repeat=len(here)):
        chance = Fraction(1)
        for cell, move, slips in zip(here, moves, slipped):
            keys = [key for key in [(cell, move), move, "*"] if key in world.slips]
            odds = world.slips[keys[0]] if keys else 0
            chance *= odds if slips else 1 - odds
        there = [c if s else aim(world, c, m) for c, m, s in zip(here, moves, slipped)]
        bumped = set()
        while world.collisions != "none":
            clashing = {
                i
                for i, j in product(range(len(here)), repeat=2)
                if i != j
                and (
                    there[i] == there[j]
                    or (
                        world.collisions == "meet-or-swap"
                        and (there[i], there[j]) == (here[j], here[i])
                    )
                )
            }
            if not clashing:
                break
            bumped |= clashing
            there = [here[i] if i in clashing else cell for i, cell in enumerate(there)]
        reached[tuple(there)] += chance
        bumps.update(dict.fromkeys(bumped, chance))
    return +reached, bumps


@pytest.mark.parametrize(
    "world",
    [
        WORLDS["grid"],
        WORLDS["grid-slippery"],
        WORLDS["grid-obstacle"],
        GridWorld(4, 1, [0, 1, 2], [3, 2, 1], moves=["left", "right", "stay"], slips={"*": 0.1}),
        GridWorld(2, 2, [0, 1, 2], [3, 2, 1], collisions="meet-or-swap"),
        GridWorld(3, 2, [0, 0], [5, [3, 2]], collisions="none", walls=[4]),
        GridWorld(3, 2, [0], [5], slips={"*": "1/7", "up": "1/3", (1, "up"): 1}),
    ],
)
def test_every_step_agrees_with_a_plain_simulation(world):
    game, collision = world.game, world.features["collision"].fractions()
    transitions = game.transitions.dense().fractions().reshape(*game.shape, -1)
    for state, *joint in np.ndindex(game.shape):
        here, moves = world.cells[state].tolist(), [world.moves[k] for k in joint]
        reached, bumps = walk(world, here, moves)
        row = transitions[state, *joint]
        assert {tuple(world.cells[s]): row[s] for s in np.flatnonzero(row)} == reached
        assert collision[:, state, *joint].tolist() == [bumps[k] for k in range(len(here))]


def test_the_three_versions_share_their_72_states():
    games = [WORLDS[name].game for name in ("grid", "grid-slippery", "grid-obstacle")]
    assert {(game.shape, game.states, game.discount) for game in games} == {
        ((72, 4, 4), games[0].states, Fraction(9, 10))
    }


@pytest.mark.parametrize("name", WORLDS)
def test_the_catalogue_policy_is_an_exact_equilibrium(name):
    assert mairl.certify(*mairl.catalog.get(name)).gap == 0


@pytest.mark.parametrize("name", ["grid", "grid-obstacle"])
def test_experts_take_shortest_paths(name):
    problem, world = mairl.catalog.get(name), WORLDS[name]
    values = mairl.certify(*problem).values[:, world.state(0, 2)]
    assert values.tolist() == [Fraction(9, 10) ** 4 * 10] * 2
    ends = [(path[0], path[-1], len(path)) for path in world.paths(problem.policy)]
    assert ends == [(0, 8, 5), (2, 6, 5)]


def test_weights_may_differ_by_agent():
    world = GridWorld(2, 1, [0, 1], [1, 0], weights={"cell 0": [5, "1/3"], "step": -1})
    assert world.reward[:, world.state(0, 1), 0, 0].tolist() == [4, -1]
    assert world.reward[:, world.state(1, 0), 0, 0].tolist() == [-1, Fraction(-2, 3)]


def test_a_world_survives_pickling_and_a_file(tmp_path):
    world = WORLDS["hu-wellman-2"]
    mairl.save(world.problem(), tmp_path / "race.toml")
    assert mairl.load(tmp_path / "race.toml") == pickle.loads(pickle.dumps(world)).problem()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 0}, "width: .* got 0"),
        ({"starts": [0, 9]}, "starts: expected cells from 0 to 8, got 9"),
        ({"starts": [1, 1]}, "share a cell"),
        ({"starts": 3}, "starts: expected a list"),
        ({"goals": [8]}, "2 starts and 1 goals"),
        ({"walls": [8]}, "goals: cell 8 is a wall"),
        ({"slips": {"upp": 0.5}}, "did you mean 'up'"),
        ({"slips": {(0, "up"): 2}}, "2 is not from 0 to 1"),
        ({"slips": 0.1}, "slips: expected a table"),
        ({"moves": ["north"]}, "unknown move 'north'"),
        ({"collisions": "swap"}, "collisions: unknown rule"),
        ({"weights": {"colision": 1}}, "did you mean 'collision'"),
        ({"weights": {"goal": [1, 2, 3]}}, "one for each of 2 agents"),
        ({"width": 10**9}, "limit of"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(mairl.InputError, match=message):
        WORLDS["grid"].replace(**changes)


def test_an_agent_that_is_shut_in_stays_put_even_where_edges_are_forbidden():
    world = GridWorld(3, 1, [0], [2], obstacles=[1], edges="forbid")
    assert world.paths("uniform") == [[0]]
    assert world.game.transitions.floats[:4].toarray().tolist() == [[1, 0, 0]] * 4


def test_slips_of_the_pen_are_named():
    world = GridWorld(3, 1, [0], [2])
    with pytest.raises(mairl.InputError, match="did you mean 'obstacles'"):
        world.replace(obstacle=[1])
    with pytest.raises(mairl.InputError, match="episodic: expected True or False, got 'no'"):
        world.replace(episodic="no")
    with pytest.raises(mairl.InputError, match=r"\[2, 2\] repeats a cell"):
        world.replace(goals=[(2, 2)])
    with pytest.raises(KeyError, match="did you mean 'collision'"):
        world.features["colision"]
