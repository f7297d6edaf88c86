"""Runs ask for ε = δ = 0.1, and building the game is not counted. The other model of the two exact
bounds is an estimate from 200 draws of each row. A simulator of the user's draws each row 10 times.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import gammaln, xlogy

import mairl
from benchmarks.survey import Floor, job
from benchmarks.survey.floors import EXACT_VALUES, FLOAT_VALUES
from mairl import sampling
from verify.bellman import action_values

TITLE = "Sampling"
SIZES, EXACT_SIZES, LOOP_SIZES = (7, 72, 720), (3, 10, 100), (3, 20, 200)
SETTINGS = {"epsilon": 0.1, "delta": 0.1}
CALLS = 10


def _simulator(arrays):
    return mairl.Simulator(*arrays.problem()[:2])


def _rough_run(arrays):
    budget = 200 * sum(arrays.transitions.shape)
    return mairl.uniform_sampling(_simulator(arrays), delta=0.1, budget=budget)


def _one_draw(arrays):
    moves, rng = arrays.transitions, np.random.default_rng(0)
    table = np.zeros((moves.shape[0], np.diff(moves.indptr).max()))
    table[np.arange(table.shape[1]) < np.diff(moves.indptr)[:, None]] = moves.data
    return lambda: [rng.multinomial(10**6, laws) for laws in (table, *arrays.policy)]


def _draw_and_values(arrays):
    draw, values = _one_draw(arrays), FLOAT_VALUES.prepare(arrays)
    return lambda: (draw(), values())


ONE_DRAW = Floor("one multinomial draw per row by NumPy", _one_draw)
BOOKKEEPING = "Checking and counting an outcome takes longer than this bare step does."
BY_OCCUPANCY = (
    "The occupancy rule solves four decision problems for each player and, up to 1,024 states,"
    " compares all pairs of rows of an S x S inverse."
)


@job(
    "`uniform_sampling`",
    covers="mairl.uniform_sampling mairl.Simulator mairl.sampling.Simulator Simulator.draw",
    sizes=SIZES,
    floor=ONE_DRAW,
    reason="A run has about six rounds. Each draws once, and bounds every row a dozen times to"
    " forecast the next.",
)
def uniform(arrays):
    game, policy, _ = arrays.problem()
    return lambda: mairl.uniform_sampling(mairl.Simulator(game, policy), **SETTINGS)


@job(
    "`adaptive_sampling`",
    covers="mairl.adaptive_sampling",
    sizes=SIZES,
    floor=Floor("one draw per row, and the policy's values by SciPy", _draw_and_values),
    reason=f"{BY_OCCUPANCY} A run does so in about six rounds, and forecasts that bound some 50"
    " times to place its draws.",
)
def adaptive(arrays):
    return partial(mairl.adaptive_sampling, _simulator(arrays), **SETTINGS)


@job(
    "`guarantee`",
    covers="mairl.sampling.guarantee",
    sizes=SIZES,
    floor=FLOAT_VALUES,
    reason=BY_OCCUPANCY,
)
def guarantee(arrays):
    return partial(sampling.guarantee, _rough_run(arrays).counts, delta=0.1)


@job(
    "`plan` and the printed formulas",
    covers="mairl.sampling.plan mairl.sampling.printed_rounds mairl.sampling.printed_total"
    " mairl.sampling.printed_width mairl.sampling.worst_row_error",
    sizes=SIZES,
    floor=ONE_DRAW,
    reason="It bisects on the number of draws, in 100 to 200 steps whatever the game's size.",
)
def plan(arrays):
    game = arrays.game()
    sizes = game.n_states, game.action_counts, game.discount
    return lambda: (sampling.plan(game, **SETTINGS), sampling.printed_total(*sizes, **SETTINGS))


@job(
    "`occupancy`",
    covers="mairl.sampling.occupancy",
    sizes=SIZES,
    floor=FLOAT_VALUES,
    reason="Where play mixes slowly, it tries 60 steps of the chain and then factors the system.",
)
def occupancy(arrays):
    return partial(sampling.occupancy, *arrays.problem()[:2], start=0)


@job(
    "`imitation_gap`",
    covers="mairl.sampling.imitation_gap",
    sizes=SIZES,
    floor=FLOAT_VALUES,
    reason="It is `nash_gap`, which also finds a best response for each player.",
)
def imitation_gap(arrays):
    return partial(sampling.imitation_gap, *arrays.problem())


def _steps(arrays):
    """Ten random steps per row, as a state and an action per player."""
    rng, count = np.random.default_rng(0), CALLS * arrays.transitions.shape[0]
    return np.array([rng.integers(size, size=count) for size in arrays.reward.shape[1:]]).T


def _pairs(arrays):
    return [(state, joint) for state, *joint in _steps(arrays).tolist()]


def _count_pairs(arrays):
    pairs = _pairs(arrays)

    def count():
        tables = [[[0] * own.shape[1] for _ in own] for own in arrays.policy]
        for state, joint in pairs:
            for table, action in zip(tables, joint):
                table[state][action] += 1
        return tables

    return count


@job(
    "`behaviour_cloning`",
    covers="mairl.sampling.behaviour_cloning",
    sizes=LOOP_SIZES,
    floor=Floor("counting the pairs in a loop", _count_pairs),
    reason="Each distinct step, a tenth of them here, is looked up among the game's names.",
)
def cloning(arrays):
    return partial(sampling.behaviour_cloning, arrays.game(), _pairs(arrays))


def _sort_steps(arrays):
    steps, shape = _steps(arrays).T, arrays.reward.shape[1:]
    return lambda: np.unique(
        np.ravel_multi_index((*steps, steps[0, ::-1]), (*shape, shape[0])), return_counts=True
    )


@job(
    "`Counts` and their estimates",
    covers="mairl.sampling.layout mairl.sampling.Counts Counts.of Counts.estimated_game"
    " Counts.estimated_policy",
    sizes=SIZES,
    floor=Floor("counting the steps by NumPy", _sort_steps),
    reason="It also checks every index, counts each player's actions, and builds two exact games.",
)
def counts(arrays):
    steps, states = _steps(arrays), arrays.transitions.shape[1]

    def estimates():
        game = sampling.layout(states, arrays.actions, arrays.discount)
        seen = sampling.Counts.of(game, steps[:, 0], steps[:, 1:], steps[::-1, 0])
        return seen.estimated_game(), seen.estimated_policy()

    return estimates


@job(
    "`propagate_error`",
    covers="mairl.sampling.propagate_error",
    sizes=EXACT_SIZES,
    floor=EXACT_VALUES,
    reason="The floor is one solve, of a size that ignores the actions. The moved reward and its"
    " bound take some twenty exact passes over every player's table.",
)
def propagate_error(arrays):
    (game, policy, _), other = arrays.problem(), _rough_run(arrays)
    values = mairl.Rationals(np.arange(game.n_states) % 19 - 9)
    ahead = action_values(game, mairl.Rationals.zeros(game.shape), values)
    shaping = [values.reshape(-1, *[1] * game.n_players) - ahead] * game.n_players
    reward = mairl.Rationals.stack(shaping)
    return partial(sampling.propagate_error, game, policy, reward, other.game, other.policy)


@job(
    "`simulation_bound`",
    covers="mairl.sampling.simulation_bound",
    sizes=EXACT_SIZES,
    floor=EXACT_VALUES,
    reason="It solves six exact systems per player. Two have the first model's values on their"
    " right side, so that their answers are as long as both models' together.",
)
def simulation_bound(arrays):
    problem = arrays.problem()
    return partial(sampling.simulation_bound, *problem, _rough_run(arrays).game, problem[2])


def _json_round_trip(arrays):
    seen = _rough_run(arrays).counts
    moves, path = seen.transitions.tocoo(), Path("floor.json")
    tables = [moves.row, moves.col, moves.data, *seen.actions]

    def write_and_read():
        path.write_text(json.dumps([table.tolist() for table in tables]))
        return [np.array(table) for table in json.loads(path.read_text())]

    return write_and_read


@job(
    "saving and loading a run",
    covers="Run.save mairl.sampling.load_run",
    sizes=SIZES,
    floor=Floor("its counts through `json`", _json_round_trip),
)
def storage(arrays):
    run = _rough_run(arrays)
    return lambda: (run.save("run.json"), sampling.load_run("run.json"))


def _two_sets(arrays):
    run = _rough_run(arrays)
    sets = partial(mairl.feasible_set, run.game, run.policy, bound=1)
    return lambda: (sets(), sets(slack=1))


@job(
    "a run's feasible sets",
    covers="Run.recovered_set Run.outer_set",
    sizes=SIZES,
    floor=Floor("`feasible_set` on ready estimates", _two_sets),
)
def sets(arrays):
    run = _rough_run(arrays)
    return lambda: (run.recovered_set(), run.outer_set())


def _level(arrays):
    distinct = np.diff(arrays.transitions.indptr)
    return lambda: gammaln(distinct + 1) + np.log(distinct + 1e4)


@job(
    "radii and the errors that they allow",
    covers="mairl.sampling.kl_radius mairl.sampling.mean_error mairl.sampling.variation_bound",
    sizes=SIZES,
    floor=Floor("one log-gamma and one logarithm per row", _level),
)
def radii(arrays):
    distinct, states = np.diff(arrays.transitions.indptr), arrays.transitions.shape[1]

    def errors():
        radius = sampling.kl_radius(10**4, distinct, states, 1e-6)
        return sampling.mean_error(radius, 1, 2), sampling.variation_bound(radius, 0.6)

    return errors


def _bisect(arrays):
    seen = arrays.transitions.data

    def ends():
        entropy = xlogy(seen, seen) + xlogy(1 - seen, 1 - seen)
        for start in (0.0, 1.0):
            inside, outside = seen, np.full(len(seen), start)
            for _ in range(40):
                middle = (inside + outside) / 2

                is_in = entropy - xlogy(seen, middle) - xlogy(1 - seen, 1 - middle) <= 1e-3
                inside, outside = np.where(is_in, middle, inside), np.where(is_in, outside, middle)

    return ends


@job(
    "`probability_interval`",
    covers="mairl.sampling.probability_interval mairl.sampling.extreme_mean",
    sizes=LOOP_SIZES,
    floor=Floor("bisecting on the divergence by NumPy", _bisect),
    reason="It bisects on the dual, which serves any mean and errs on the safe side.",
)
def intervals(arrays):
    return partial(sampling.probability_interval, arrays.transitions.data, 1e-3)


def _stepper(arrays):
    count = arrays.transitions.shape[1]
    return lambda state, actions, rng: (state + actions[0] + (rng.random() < 0.3)) % count


def _bare_calls(arrays):
    step, rng = _stepper(arrays), np.random.default_rng(0)
    rows = [(state, joint) for state, *joint in np.ndindex(arrays.reward.shape[1:])]
    return lambda: [step(state, joint, rng) for state, joint in rows for _ in range(CALLS)]


def _drawing(model):
    rows, states = np.full(model.layout.playable.size, CALLS), np.zeros(model.layout.n_states, int)
    rows *= model.layout.playable.ravel()
    return partial(model.draw, rows, states, np.random.default_rng(0))


@job(
    "`FunctionSimulator`",
    covers="mairl.sampling.FunctionSimulator",
    sizes=LOOP_SIZES,
    floor=Floor("bare calls of the step", _bare_calls),
    reason=BOOKKEEPING,
)
def functions(arrays):
    sizes = {"states": arrays.transitions.shape[1], "actions": arrays.actions, "discount": 0.9}
    return _drawing(sampling.FunctionSimulator(_stepper(arrays), "uniform", **sizes))


class _Ring:
    """About the cheapest parallel environment."""

    def __init__(self, arrays):
        self.possible_agents = [f"p{k}" for k in range(len(arrays.actions))]
        self.sizes, self.move = dict(zip(self.possible_agents, arrays.actions)), _stepper(arrays)
        self.reset()

    def action_space(self, agent):
        from gymnasium.spaces import Discrete

        return Discrete(self.sizes[agent])

    def reset(self, seed=None, options=None):
        self.rng, self.place = np.random.default_rng(seed), 0

    def state(self):
        return self.place

    def step(self, actions):
        self.place = self.move(self.place, [actions["p0"]], self.rng)
        return [dict.fromkeys(self.possible_agents, False) for _ in range(5)]


def _bare_steps(arrays):
    env, steps = _Ring(arrays), _steps(arrays)[:, 1:].tolist()
    agents = env.possible_agents
    return lambda: [env.step(dict(zip(agents, joint))) and env.state() for joint in steps]


@job(
    "`PettingZooSimulator`",
    covers="mairl.sampling.PettingZooSimulator",
    sizes=LOOP_SIZES,
    floor=Floor("bare steps of the environment", _bare_steps),
    reason=BOOKKEEPING,
)
def rollouts(arrays):
    sizes = {"states": arrays.transitions.shape[1], "discount": 0.9}
    return _drawing(sampling.PettingZooSimulator(_Ring(arrays), "uniform", **sizes))
