"""Every call starts from the plain arrays, or from a grid's arguments. Nash Q-learning runs 10
episodes a state, whether or not that is enough to converge. The selection rules explain a pure
policy, with six features where they take any; their floors are HiGHS in floats.
"""

import random
from dataclasses import replace
from fractions import Fraction
from math import prod

import numpy as np
from scipy import sparse

import mairl
from benchmarks import games
from benchmarks.survey import Floor, job
from benchmarks.survey import float_programs as floats
from benchmarks.survey.floors import FLOAT_VALUES
from mairl.grids import GridWorld
from mairl.transfer import Demonstration, max_gap, max_margins, robust_margins, transfer

TITLE = "Learning, grids and transfer"
STATES = (3, 15, 150)
EXACT_LP = (
    "Each player's program is built in exact numbers, and HiGHS's basis is solved and checked"
    " exactly. That costs 5 to 15 ms a player at any size, and more where the numbers are long."
)


def _q_learning(arrays):
    """Each player backs up its own best entry, over as many steps."""
    players, states = arrays.reward.shape[:2]
    joint, discount, moves = prod(arrays.actions), float(arrays.discount), arrays.transitions

    def call():
        reward, draw = arrays.reward.reshape(players, states, joint).tolist(), random.Random(0)
        q = np.zeros((players, states, joint)).tolist()
        targets, chances, ends = moves.indices.tolist(), moves.data.tolist(), moves.indptr.tolist()
        state = 0
        for _ in range(100 * states):
            row = state * joint + (action := draw.randrange(joint))
            span = slice(ends[row], ends[row + 1])
            [following] = draw.choices(targets[span], chances[span])
            for own, paid in zip(q, reward):
                wanted = paid[state][action] + discount * max(own[following])
                own[state][action] += 0.1 * (wanted - own[state][action])
            state = following

    return call


@job(
    "`nash-q`",
    covers="mairl.equilibria mairl.solvers.nash_q.nash_q_learning mairl.solvers.certified",
    sizes=(3, 10, 100),
    floor=Floor("plain Q-learning in Python", _q_learning),
    reason=(
        "A step may have to solve a stage game, where the floor takes a maximum. With three"
        " players or more, one that has no pure equilibrium takes several milliseconds."
    ),
)
def nash_q(arrays):
    def call():
        game, _, reward = arrays.problem()
        return mairl.equilibria(
            game, reward, method="nash-q", episodes=10 * game.n_states, timeout=None
        )

    return call


# Grid worlds


def _board(states, agents=2, height=None, **rules):
    cells = max(2 * agents, round(states ** (1 / agents)))
    height = height or round(cells**0.5)
    width = -(-cells // height)
    goals = range(width * height - 1, width * height - 1 - agents, -1)
    return {"width": width, "height": height, "starts": range(agents), "goals": goals, **rules}


BOARDS = {
    "two agents": _board,
    "one agent": lambda size: _board(4 * size, 1),
    "three agents": lambda size: _board(size // 4, 3),
    "corridor": lambda size: _board(size, height=1),
    "slippery": lambda size: _board(size // 4, slips={"*": "1/10"}),
    "large denominators": lambda size: _board(size // 4, slips={"*": Fraction(12345, 10**9 + 7)}),
    "episodic": lambda size: _board(size, episodic=True, edges="forbid", collisions="meet-or-swap"),
}
BOARD_STATES = (72, 2000, 20_000)


def _sparse_from_outcomes(board):
    world = GridWorld(**board)
    entries, rewards = world.game.transitions.floats.tocoo(), world.reward.floats
    given = entries.data, (entries.row, entries.col)
    return lambda: (sparse.csr_array(given, entries.shape), rewards.copy())


@job(
    "`GridWorld.problem`",
    covers="mairl.grids.GridWorld GridWorld.problem GridWorld.replace GridWorld.game",
    sizes=BOARD_STATES,
    shapes=BOARDS,
    floor=Floor("SciPy's matrix from ready outcomes", _sparse_from_outcomes),
    reason=(
        "The floor starts from finished outcomes. Working out the slips and collisions of"
        " every joint action, the states' names and the exact reward takes about 10"
        " microseconds a state."
    ),
)
def building(board):
    return lambda: GridWorld(**board).replace().problem()


def _weighted_floats(board):
    world = GridWorld(**board)
    tables = [world.features[name].floats for name in ("arrival", "step", "cell 0")]
    return lambda: sum(0.1 * table for table in tables)


@job(
    "`reward_for` three features, and `paths`",
    covers="GridWorld.reward_for GridWorld.features GridWorld.paths GridWorld.state",
    sizes=BOARD_STATES,
    shapes=BOARDS,
    floor=Floor("summing ready float tables", _weighted_floats),
    reason=(
        "Each feature is built when it is asked for, exactly, as a sum over all outcomes of a step."
    ),
)
def weighing(board):
    world = GridWorld(**board)
    _ = world.game
    weights = {"arrival": 1, "step": "-1/10", "cell 0": 2}
    return lambda: (world.reward_for(weights), world.paths("uniform"))


def _picture(paint):
    from matplotlib.figure import Figure

    figure = Figure()
    paint(figure.subplots())
    figure.savefig("board.png")


def _bare_board(board):
    shades = np.zeros((board["height"], board["width"]))
    return lambda: _picture(lambda axes: axes.pcolormesh(shades, ec="0.75"))


@job(
    "`draw`, saved as PNG",
    covers="mairl.grids.drawing.draw",
    sizes=(72, 600, 6000),
    shapes=BOARDS,
    floor=Floor("matplotlib's empty board", _bare_board),
)
def drawing(board):
    from mairl.grids.drawing import draw

    world = GridWorld(**board)
    _ = world.game
    return lambda: _picture(lambda axes: draw(world, "uniform", axes))


# Transfer


def _shown(arrays):
    """The game and a pure policy."""
    return arrays.game(), games.with_pure_policy(arrays).policy


def _features(arrays):
    """Five random tables, and one under which the pure policy is an equilibrium."""
    tables = np.random.default_rng(0).integers(-9, 10, size=(5, *arrays.reward.shape))
    bonus = games.with_strict_equilibrium(replace(arrays, reward=0 * tables[0])).reward
    return {f"feature {k}": table for k, table in enumerate([*tables, np.sign(bonus)])}


def _least_margin(arrays):
    return lambda: floats.margin(games.with_pure_policy(arrays))


@job(
    "`max_gap`",
    covers="mairl.transfer.max_gap mairl.transfer.Recovered",
    sizes=STATES,
    floor=Floor("HiGHS", _least_margin),
    reason=EXACT_LP,
)
def widest(arrays):
    return lambda: max_gap(*_shown(arrays))


@job(
    "`max_gap`, randomised",
    covers="mairl.transfer.max_gap",
    sizes=(2, 6, 60),
    floor=Floor("HiGHS, without the projection", _least_margin),
    reason=(
        "The projection is an exact quadratic program, which the floor leaves out; see `nearest`."
    ),
)
def randomised(arrays):
    return lambda: max_gap(*_shown(arrays), seed=0)


def _sum_of_margins(arrays):
    """Weights are p - q, with p, q >= 0 and a sum of at most 1."""
    tables = np.array(list(_features(arrays).values()))

    def call():
        for player, own in enumerate(floats.rows(games.with_pure_policy(arrays))):
            weighed = own.on_reward @ tables[:, player].reshape(len(tables), -1).T
            rows = sparse.hstack([weighed, -weighed, own.on_values], format="csr")
            is_weight = np.arange(rows.shape[1]) < 2 * len(tables)
            limits = np.append(own.lower, 0), np.append(np.zeros(rows.shape[0]), 1)
            matrix, low = sparse.vstack([rows, [is_weight]]), np.where(is_weight, 0, -np.inf)
            floats.Model(matrix, *limits, low, np.inf).maximize(-rows.sum(axis=0))

    return call


@job(
    "`max_margins`",
    covers="mairl.transfer.max_margins",
    sizes=STATES,
    floor=Floor("HiGHS", _sum_of_margins),
    reason=EXACT_LP,
)
def margins(arrays):
    features = _features(arrays)
    return lambda: max_margins(*_shown(arrays), features)


@job(
    "`from_counts` and `robust_margins`",
    covers="mairl.transfer.robust_margins mairl.transfer.Demonstration Demonstration.from_counts",
    sizes=STATES,
    floor=Floor("HiGHS, for one of the two demonstrations", _sum_of_margins),
    reason=(
        "The two demonstrations make one exact program, twice the floor's. On a long chain"
        " HiGHS's basis can fail the exact check, and exact pivots then take over."
    ),
)
def robust(arrays):
    (game, policy), features = _shown(arrays), _features(arrays)
    draws = np.full(game.n_states * game.n_joint, 100), np.full(game.n_states, 100)
    counts = mairl.Simulator(game, policy).draw(*draws, np.random.default_rng(0))
    known = Demonstration(game, policy, features)
    return lambda: robust_margins([known, Demonstration.from_counts(counts, features)])


@job(
    "`transfer`",
    covers="mairl.transfer.transfer mairl.transfer.Transfer Recovered.reward_in",
    sizes=STATES,
    floor=FLOAT_VALUES,
    reason=(
        "The floor is one float evaluation. This solves the game, and finds two exact gaps,"
        " whose numbers are long if the game's are; `width=` encloses them instead."
    ),
)
def moving(arrays):
    features = _features(arrays)
    chosen = max_margins(*_shown(arrays), features)

    def call():
        game, habit, truth = arrays.problem()
        return transfer(game, chosen, truth, features=features, habit=habit, timeout=None).gap

    return call
