"""A size in episodes counts those of 50 steps, 12 observed numbers and 2 actions; the other shapes
hold about as many numbers. Networks have the default sizes. "The products" are their dense layers'
matrix products alone, in 32 bits and cached blocks, on every step, after joining the episodes.
JAX's compilation, a few seconds once a process, is not counted. Needs the extra `populations`.
"""

import io
import os
from functools import partial

import numpy as np

import mairl
from benchmarks.episodes import LOGS, PLAY, ROWS, TABULAR, matches, play
from benchmarks.shapes import SHAPES
from benchmarks.survey import Floor, job
from mairl import embeddings
from mairl.embeddings import InteractionGraph, Settings, Training

TITLE = "Policy embeddings and kinds of agent"
LAYERS = (
    "Biases, ReLUs, exponentials and sums each pass over the layers in NumPy, and at these widths"
    " together cost more than the products."
)
STEPS, ROUNDS = 40, 4


def names(text):
    return " ".join(f"mairl.embeddings.{name}" for name in text.split())


def by_episodes(name, covers, floor, *, sizes=(50, 500, 5000), shapes=PLAY, reason=""):
    options = {"sizes": sizes, "unit": "episodes", "shapes": shapes, "reason": reason}
    return job(name, covers=covers, floor=floor, **options)


def _joined(played):
    return [np.concatenate(parts) for parts in zip(*played.episodes)]


def _multiply(played, count, *networks):
    """The products of the networks on `count` rows. A discrete input needs none."""
    looked_up = {"input0"} if played.observations.discrete else set()
    weights = [
        array
        for name in networks
        for key, array in played.model.networks[name].items()
        if array.ndim == 2 and key not in looked_up
    ]
    block = np.ones((1024, max(map(len, weights))), np.float32)
    inputs = [block[:, : len(array)].copy() for array in weights]
    for done in range(0, count, len(block)):
        for rows, array in zip(inputs, weights):
            rows[: count - done] @ array


def products(*networks, times=lambda played: 1):
    def prepare(played):
        return lambda: _multiply(played, int(len(_joined(played)[0]) * times(played)), *networks)

    return Floor("the products", prepare)


def _training_products(played):
    rows = 48 * min(64, max(len(episode.actions) for episode in played.episodes))
    embed = products("encoder", "weigher").prepare(played)
    return lambda: (embed(), _multiply(played, 3 * STEPS * rows, *played.model.networks))


@by_episodes(
    f"`fit`, {STEPS} steps",
    names("fit Settings"),
    Floor("the products, forwards and back", _training_products),
    reason="A step also has its activations, losses and Adam's update, which XLA runs at about the"
    " cost of the products; a table of many states is updated whole.",
)
def fitting(played):
    sizes = {"n_observations": played.observations.size} if played.observations.discrete else {}
    fit = partial(embeddings.fit, played.episodes, played.agents, weight=0.1, **sizes)
    fit(settings=Settings(steps=1))
    return lambda: fit(settings=Settings(steps=STEPS))


@by_episodes(
    "`embed_agents`",
    "Model.embed Model.embed_agents Model.sums Model.embed_sums " + names("Model Episode Space"),
    products("encoder", "weigher"),
    reason=LAYERS,
)
def embedding(played):
    return partial(played.model.embed_agents, played.episodes, played.agents)


@by_episodes("`log_likelihood`", "Model.log_likelihood", products("decoder"), reason=LAYERS)
def likelihood(played):
    rows = np.zeros((len(played.episodes), played.model.size))
    return partial(played.model.log_likelihood, played.episodes, rows)


@by_episodes(
    "identifying by the decoder",
    "Model.scorer",
    products("decoder", times=lambda played: _queries(played) * (played.agents.max() + 1)),
    sizes=(16, 100, 1000),
    reason=LAYERS + " The floor leaves out embedding the episodes, and drawing the enrolment.",
)
def scoring(played):
    model = played.model
    return lambda: embeddings.identification_error(
        model.scorer(played.episodes), played.agents, rounds=1
    )


def _queries(played):
    return 1 - 5 * (played.agents.max() + 1) / len(played.agents)


def _save_and_load(played):
    arrays = [array for network in played.model.networks.values() for array in network.values()]

    def call():
        with open("floor.npz", "wb") as file:
            np.savez(file, *arrays)
            file.flush()
            os.fsync(file.fileno())
        return dict(np.load("floor.npz"))

    return call


@job(
    "`save` and `load` a model",
    covers="Model.save " + names("load"),
    sizes=(20, 2000, 20_000),
    unit="states or observed numbers",
    shapes={
        "discrete": lambda n: play(1, states=n),
        "continuous": lambda n: play(1, steps=1, width=n),
    },
    floor=Floor("NumPy's `savez` and `load`", _save_and_load),
)
def storing(played):
    model = played.model
    return lambda: (model.save("model.npz"), embeddings.load("model.npz"))


def _nearest_cells(played):
    def call():
        seen, done = _joined(played)
        if not played.observations.discrete:
            seen, done = ((v @ v[:k].T).argmax(axis=1) for v, k in ((seen, 16), (done, 6)))
        lengths, cells = [len(each.actions) for each in played.episodes], (seen.max() + 1) * 6
        return np.bincount(np.repeat(np.arange(len(lengths)), lengths) * cells + seen * 6 + done)

    return call


@by_episodes(
    "`Baselines`, fitted and counted",
    "Baselines.fitted Baselines.counts Baselines.frequencies Baselines.mean_features"
    " Baselines.scorer " + names("Baselines"),
    Floor("counting in given cells", _nearest_cells),
    reason="The episodes are read and standardised twice, continuous cells come from up to 100"
    " rounds of k-means on 5,000 steps, and a large table of counts is copied into floats.",
)
def baselines(played):
    return lambda: embeddings.Baselines.fitted(played.episodes).counts(played.episodes)


def _count(played):
    def call():
        seen, done = _joined(played)
        agents = np.repeat(played.agents, [len(each.actions) for each in played.episodes])
        return np.bincount((agents * played.observations.size + seen) * 4 + done)

    return call


@by_episodes(
    "`find_kinds`",
    names("find_kinds Kinds") + " Kinds.members",
    Floor("counting each agent's actions", _count),
    shapes=TABULAR,
    reason="After counting, it runs expectation-maximisation from eight starts for each number of"
    " kinds, up to three past the best.",
)
def kinds(played):
    return partial(embeddings.find_kinds, played.episodes, played.agents)


def by_rows(name, covers, floor, *, reason=""):
    return by_episodes(
        name, names(covers), floor, sizes=(80, 800, 8000), shapes=ROWS, reason=reason
    )


def _each_pair(given):
    rows = given[0]
    return lambda: [
        np.sqrt(abs(rows[k : k + 64] @ rows[k:].T)).sum() for k in range(0, len(rows), 64)
    ]


@by_rows("`iicr`", "iicr shuffled_iicr", Floor("a product and a root for each pair", _each_pair))
def clustering(given):
    return partial(embeddings.iicr, *given)


def _nearest_of_given(given):
    rows, count = given[0], given[1].max() + 1
    return lambda: [(rows[5 * count :] @ rows[:count].T).argmax(axis=1) for _ in range(20)]


@by_rows(
    "`identification_error`",
    "identification_error",
    Floor("a product and its argmax, 20 times", _nearest_of_given),
    reason="Each round draws an enrolment, averages it, gathers and centres the queries, and"
    " shares the credit for ties.",
)
def identifying(given):
    return partial(embeddings.identification_error, *given)


@by_rows(
    "`whitening` and `project`",
    "whitening project",
    Floor(
        "two covariances and their `eigh`",
        lambda given: lambda: [np.linalg.eigh(np.cov(given[0].T)) for _ in range(2)],
    ),
    reason="The rows are also checked, centred on each agent's mean, and projected.",
)
def axes(given):
    return lambda: (embeddings.whitening(*given), embeddings.project(given[0]))


def _scatter(given):
    from matplotlib.figure import Figure

    def call():
        figure = Figure()
        figure.add_subplot().scatter(*given[0].T[:2], c=given[1], s=14, alpha=0.7)
        figure.savefig(io.BytesIO(), dpi=150)

    return call


@by_rows(
    "`plot_projection`",
    "plot_projection",
    Floor("one scatter plot", _scatter),
    reason="Matplotlib lays the figure out and crops it, which draws its axes twice more.",
)
def plotting(given):
    return partial(embeddings.plot_projection, *given, path="plot.png")


@by_rows(
    "`triplet_loss`",
    "triplet_loss imitation_loss",
    Floor(
        "two differences and their norms",
        lambda given: lambda: [np.linalg.norm(given[0] - given[0][::-1], axis=1) for _ in range(2)],
    ),
)
def loss(given):
    return partial(embeddings.triplet_loss, given[0], given[0][::-1], given[0][::-1])


MATCHES = {
    "40 agents": partial(matches, agents=40),
    "many agents": lambda count: matches(count, agents=count // 10),
    "5 seats": partial(matches, agents=40, seats=5),
}


def _by_edge(listed):
    def call():
        edges = {}
        for match in listed:
            edges.setdefault(frozenset(match.agents), []).append(match)
        return [episode for match in listed for episode in match.episodes]

    return call


@job(
    "`InteractionGraph`, split both ways",
    covers=names("InteractionGraph Match Split") + " InteractionGraph.weak_split"
    " InteractionGraph.strong_split InteractionGraph.episodes InteractionGraph.opponents",
    sizes=(300, 3000, 30_000),
    unit="matches",
    shapes=MATCHES,
    floor=Floor("grouping the matches by edge", _by_edge),
    reason="It builds seven graphs and a spanning forest, each by a pass over matches in Python.",
)
def splitting(listed):
    def call():
        graph = InteractionGraph(listed)
        return graph.weak_split(), graph.strong_split().train.episodes()

    return call


def _season(shape, agents, count):
    played = PLAY[shape](2 * count)
    listed = matches(len(played.episodes) // 2, agents=agents(count), episodes=played.episodes)
    return played, InteractionGraph(listed).strong_split()


@job(
    "`predict_outcomes`",
    covers=names("predict_outcomes"),
    sizes=(200, 500, 5000),
    unit="matches",
    shapes={
        "continuous": partial(_season, "continuous", lambda count: 20),
        "20 states, many agents": partial(_season, "20 states", lambda count: count // 10),
    },
    floor=Floor("the products", lambda given: products("encoder", "weigher").prepare(given[0])),
    reason="Beyond embedding the episodes, it draws descriptions of both agents for each match and"
    " trains a classifier for 600 steps.",
)
def outcomes(given):
    return partial(embeddings.predict_outcomes, given[0].model, given[1])


def _arena(arrays):
    states = arrays.transitions.shape[1]
    game = mairl.Game(
        arrays.transitions, arrays.discount, actions=arrays.actions, start=np.eye(1, states)[0]
    )
    population = dict.fromkeys(range(4), arrays.policy[1])
    return embeddings.GameArena(game, population, arrays.reward, horizon=50)


def _draws(arrays):
    def call():
        rng, states = np.random.default_rng(0), np.zeros(1000, int)
        moves, totals = arrays.transitions.copy(), arrays.policy[1].cumsum(axis=1)
        running = moves.data.cumsum()
        for _ in range(50):
            rows = states * np.prod(arrays.actions) + (totals[states] < rng.random((1000, 1))).sum(
                1
            )
            states = moves.indices[np.searchsorted(running, rows + rng.random(1000) * 0.999)]

    return call


@job(
    "`GameArena`, 1,000 episodes",
    covers=names("GameArena Arena Rollout Experience") + " GameArena.play",
    sizes=(30, 300, 3000),
    shapes={name: shape for name, shape in SHAPES.items() if name != "5 players"},  # it seats two
    floor=Floor("drawing the actions and next states", _draws),
    reason="The game, its rewards and every agent's policy are first read exactly and checked.",
)
def arena(arrays):
    opponents, rng = np.arange(1000) % 4, np.random.default_rng(0)
    return lambda: _arena(arrays).play(lambda states, _: 0 * states, opponents, rng)


def _environment(*, turns=False, continuous=False):
    from mpe2 import simple_speaker_listener_v4 as module

    made = (module.env if turns else module.parallel_env)(continuous_actions=continuous)
    spaces = {name: made.action_space(name) for name in made.possible_agents}
    return made, {name: space.sample() for name, space in spaces.items()}


def _bare_steps(given):
    (environment, actions), count = given

    def call():
        for seed in range(count):
            environment.reset(seed=seed)
            if hasattr(environment, "agent_iter"):
                for name in environment.agent_iter():
                    environment.step(None if any(environment.last()[2:4]) else actions[name])
            while environment.agents:
                environment.step(actions)

    return call


@job(
    "`from_pettingzoo`",
    covers=names("from_pettingzoo PettingZooArena") + " PettingZooArena.play",
    sizes=(1, 5, 50),
    unit="matches",
    shapes={
        "parallel": lambda count: (_environment(), count),
        "turn-based": lambda count: (_environment(turns=True), count),
        "continuous": lambda count: (_environment(continuous=True), count),
    },
    floor=Floor("stepping `mpe2`", _bare_steps),
)
def pettingzoo(given):
    (environment, actions), count = given
    population = {name: lambda *_, action=action: action for name, action in actions.items()}
    return partial(embeddings.from_pettingzoo, environment, population, [list(actions)] * count)


def _opponents(agents, count):
    game, rng = mairl.catalog.grudge(), np.random.default_rng(0)
    population = dict(enumerate(rng.dirichlet([1, 1], (agents(count), 2))))
    arena = embeddings.GameArena(game.game, population, game.reward, horizon=25)
    owners = np.arange(8 * len(population)) % len(population)
    episodes = arena.play(lambda states, _: 0 * states, owners, rng).opponents
    return arena, play(1, states=2), episodes, owners, count


def _ppo_products(given):
    _, played, *_, count = given
    rows = 25 * count  # two passes forwards and back, and two forwards, of each of two networks
    return lambda: _multiply(played, rows * (3 * ROUNDS + 1) * 2 * 8, "decoder")


@job(
    f"`condition`, {ROUNDS} rounds, and `returns`",
    covers=names("condition ConditionedPolicies Training") + " ConditionedPolicies.returns",
    sizes=(16, 64, 640),
    unit="episodes a round",
    shapes={
        "4 opponents": partial(_opponents, lambda count: 4),
        "many opponents": partial(_opponents, lambda count: count),
    },
    floor=Floor("the products, forwards and back", _ppo_products),
    reason="Each round also plays its episodes a step at a time, and each small batch pays JAX's"
    " dispatch and Adam's update.",
)
def conditioning(given):
    arena, played, episodes, agents, count = given
    training = Training(rounds=ROUNDS, shared_rounds=1, episodes=count)
    return lambda: embeddings.condition(
        arena, played.model, episodes, agents, training=training
    ).returns(arena, episodes, agents, matches=count)


def by_logs(name, covers, floor, reason):
    return by_episodes(name, covers, floor, sizes=(200, 2000, 20_000), shapes=LOGS, reason=reason)


def _cut(log):
    cuts = log.starts[1:-1]
    return lambda: [np.split(column, cuts) for column in (log.states, *log.actions.T)]


@by_logs(
    "`from_log`",
    names("from_log"),
    Floor("splitting the columns by episode", _cut),
    "It also checks the ids, adds up the returns, and makes a checked Python object for each"
    " match and each seat.",
)
def reading(log):
    return partial(embeddings.from_log, log, mairl.catalog.grudge())


def _pooled(log):
    return partial(mairl.infer, log.select(np.arange(log.n_episodes)), mairl.catalog.grudge())


@by_logs(
    "`infer_kinds`",
    names("infer_kinds KindsInference") + " KindsInference.pair KindsInference.to_dict",
    Floor("`infer` on the same log", _pooled),
    "It sorts both seats' agents, and then runs `infer` for each player in each pair of kinds:"
    " eight times here.",
)
def inferring(log):
    return partial(embeddings.infer_kinds, log, mairl.catalog.grudge())
