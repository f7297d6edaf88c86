"""Fitting, saving and the uses that train a network."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import mairl
from mairl import embeddings
from mairl.embeddings import Episode, InteractionGraph, Match, Settings, Training
from mairl.embeddings.ppo import Learner, new_actor_critic
from verify.errors import InputError

pytest.importorskip("jax")
pytest.importorskip("optax")

SMALL = Settings(size=4, encoder=(16,), decoder=(16,), steps=300, groups=6, learning_rate=0.01)


def steering(angle, rng):
    """An agent turns what it sees by its own angle, which no mean of raw features shows."""
    seen = rng.normal(size=(rng.integers(10, 21), 2))
    turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return Episode(seen, seen @ turn + 0.2 * rng.normal(size=seen.shape))


def population(angles, seed):
    rng, agents = np.random.default_rng(seed), np.repeat(angles, 12)
    return [steering(angle, rng) for angle in agents], agents


TRAIN, HELD_OUT = population(np.arange(12) / 2, 0), population([0.25, 1.75, 3.25, 4.75], 1)


@pytest.fixture(scope="module")
def model():
    return embeddings.fit(*TRAIN, weight=0.1, settings=SMALL)


@pytest.mark.parametrize("objective", embeddings.OBJECTIVES)
def test_each_objective_tells_unseen_agents_apart(objective):
    fitted = embeddings.fit(*TRAIN, objective=objective, weight=0.1, settings=SMALL)
    episodes, agents = HELD_OUT
    raw = embeddings.Baselines.fitted(episodes).mean_features(episodes)
    assert embeddings.identification_error(fitted.embed(episodes), agents) < 0.1
    assert embeddings.identification_error(raw, agents) > 0.5


def test_the_decoder_imitates_the_agent_that_it_is_given(model):
    episodes, agents = HELD_OUT
    rows = model.embed(episodes)
    own, others = (model.log_likelihood(episodes, np.roll(rows, k, axis=0)) for k in (0, 24))
    ceiling = -np.log(2 * np.pi * np.e * 0.2**2)  # the true policy's
    assert others.mean() + 5 < own.mean() < ceiling
    assert embeddings.identification_error(model.scorer(episodes), agents, rounds=2) < 0.1


def test_an_embedding_depends_on_the_steps_alone(model):
    (seen, done), other = HELD_OUT[0][:2]
    twice = (np.tile(seen, (2, 1)), np.tile(done, (2, 1)))
    rows = model.embed([(seen[::-1], done[::-1]), other, twice])
    assert np.allclose(rows[[0, 2]], model.embed([(seen, done)]), atol=1e-4)
    joined = [tuple(map(np.concatenate, zip(twice, other)))]
    assert np.allclose(
        model.embed_agents([twice, other], "aa")["a"], model.embed(joined), atol=1e-4
    )


def test_the_seed_decides_and_an_executor_does_not():
    settings = replace(SMALL, steps=20)
    with ThreadPoolExecutor(2) as pool:
        options = [{"seed": 1}, {"seed": 1, "executor": pool}, {"seed": 2}]
        models = [embeddings.fit(*TRAIN, settings=settings, **option) for option in options]
    one, same, other = (fitted.embed(HELD_OUT[0]) for fitted in models)
    assert np.array_equal(one, same) and not np.allclose(one, other)
    trials = models[0].trials
    assert [trial.weight for trial in trials] == [0.01, 0.05, 0.1, 0.5]
    chosen = next(trial for trial in trials if trial.weight == models[0].weight)
    assert chosen.error == min(trial.error for trial in trials)


def test_training_stops_when_there_is_nothing_to_learn():
    shuffled = np.random.default_rng(0).permutation(TRAIN[1])
    settings = replace(SMALL, steps=5000, patience=100)
    run = embeddings.fit(TRAIN[0], shuffled, objective="identification", settings=settings).training
    assert run.kept_step + 100 == run.last_step < 1000


def test_validation_episodes_are_not_trained_on():
    settings = replace(SMALL, steps=50)  # one check, so both runs keep the last step
    swapped = (HELD_OUT[0], np.arange(48) % 4)
    one, other = (
        embeddings.fit(*TRAIN, weight=0.1, validation=held, settings=settings)
        for held in (HELD_OUT, swapped)
    )
    assert np.array_equal(one.embed(TRAIN[0]), other.embed(TRAIN[0]))
    assert one.held_out == 48 and one.training.error < other.training.error


def test_a_saved_model_loads_without_jax(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = embeddings.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.embed(HELD_OUT[0]), model.embed(HELD_OUT[0]))
    assert loaded.training == model.training
    script = """
import sys; sys.modules["jax"] = None
from mairl import embeddings
episodes = [([[1.0, 2.0]], [[3.0, 4.0]])] * 4
print(embeddings.load("model.npz").embed(episodes).shape)
try: embeddings.fit(episodes, "aabb")
except ImportError as error: print(error)"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (
        done.stdout
        == "(4, 4)\ntraining needs JAX and optax: pip install '.[embeddings]' in a clone\n"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": json.dumps({"format": 2})}, "has format 2"),
        ({"header": "{}"}, "lacks 'format'"),
        ({"centre": np.array([{}], dtype=object)}, "allow_pickle"),
        ({"centre": np.full(4, np.nan)}, "finite"),
        ({"centre": np.zeros(7)}, "not a saved embedding model"),
        ({"decoder.output": np.zeros((3, 2))}, "not a saved embedding model"),
    ],
)
def test_damaged_files_are_refused(model, tmp_path, change, message):
    path = tmp_path / "model.npz"
    model.save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **arrays | change)
    with pytest.raises(InputError, match=message):
        embeddings.load(path)


def test_files_of_other_sorts_are_refused(model, tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(InputError, match="No such file"):
        embeddings.load(path)
    model.save(path)
    for content in (b"", b"text", path.read_bytes()[:900]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a saved embedding model"):
            embeddings.load(path)


GOOD = [([0, 1], [1, 0])] * 4


@pytest.mark.parametrize(
    ("episodes", "agents", "options", "message"),
    [
        ([], [], {}, "episodes is empty"),
        ([*GOOD, ([0, 1, 2], [0, 1])], "aabbb", {}, r"\[4\] has 3 observations and 2 actions"),
        ([*GOOD, ([], [])], "aabbb", {}, "at least one step"),
        ([*GOOD, ([0, np.nan], [0, 1])], "aabbb", {}, r"\[4\]: observations hold nan at step 1"),
        ([*GOOD, ([[0, 1]], [0])], "aabbb", {}, "2 numbers per step"),
        ([*GOOD, ([0], ["left"])], "aabbb", {}, "must be numbers, not 'left'"),
        ([*GOOD, 3], "aabbb", {}, "must be a pair"),
        ([*GOOD, ([10**9], [0])], "aabbb", {}, "past the limit"),
        (GOOD, "aab", {}, "3 entries, but 4"),
        (GOOD, "aaaa", {}, "at least two agents"),
        (GOOD, "abcd", {}, "no agent has two episodes"),
        (GOOD, "aabb", {"objective": "hybird"}, "did you mean 'hybrid'"),
        (GOOD, "aabb", {"weight": -1}, "weight: must be above 0"),
        (GOOD, "aabb", {"n_actions": 1}, "actions include 1"),
        (GOOD, "aabb", {"seed": -1}, "seed.*-1"),
        (GOOD, "aabb", {"validation": GOOD}, "must be a pair"),
    ],
)
def test_bad_input(episodes, agents, options, message):
    with pytest.raises(InputError, match=message):
        embeddings.fit(episodes, agents, **options)


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"encoder": 64}, {"groups": 1}, {"pooling": "max"}]
)
def test_bad_settings(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Settings(**options)


def ranked_matches(outcome_of):
    rng, angles = np.random.default_rng(0), np.linspace(0, 3, 20)
    return InteractionGraph(
        Match(pair, tuple(steering(angle, rng) for angle in pair), (outcome_of(*pair), 0))
        for pair in itertools.permutations(angles, 2)
    )


def test_outcomes_are_predicted_for_unseen_agents(model):
    split = ranked_matches(lambda one, other: one - other).strong_split()
    result = embeddings.predict_outcomes(model, split)
    assert result.accuracy > 0.85 and result.majority == 0.5
    assert set(result.actual) == {"win", "loss"}


def test_a_match_does_not_give_its_own_outcome_away(model):
    rng = np.random.default_rng(0)
    pairs = list(itertools.combinations(range(24), 2))
    matches = [
        Match(pair, (steering(3 * won, rng), steering(0, rng)), (won, 0.5))
        for pair, won in zip(pairs, rng.integers(2, size=len(pairs)))
    ]
    split = InteractionGraph(matches).strong_split()
    assert embeddings.predict_outcomes(model, split, shots=100).accuracy < 0.65


@pytest.fixture(scope="module")
def biased_coins():
    """Matching pennies against agents who mostly play one side, and a model of them."""
    pennies = np.array([[1, -1], [-1, 1]])
    game = mairl.Game(np.ones((1, 2, 2, 1)), "9/10")
    policies = {k: [[p, 1 - p]] for k, p in enumerate([0.9, 0.1, 0.8, 0.2, 0.85, 0.15])}
    arena = embeddings.GameArena(game, policies, [pennies, -pennies], horizon=20)
    agents, rng = np.repeat(range(6), 10), np.random.default_rng(0)
    episodes = arena.play(lambda states, _: 0 * states, agents, rng).opponents
    return (
        arena,
        embeddings.fit(episodes[:40], agents[:40], weight=0.1, settings=SMALL),
        episodes,
        agents,
    )


def test_conditioning_reaches_the_best_response_to_unseen_agents(biased_coins):
    arena, fitted, episodes, agents = biased_coins
    training = Training(
        rounds=25, shared_rounds=1, episodes=32, hidden=(16,), batch=128, learning_rate=0.03
    )
    policies = embeddings.condition(arena, fitted, episodes[:40], agents[:40], training=training)
    returns = policies.returns(arena, episodes[40:], agents[40:])
    best = (0.85 - 0.15) * (1 - 0.9**20) / (1 - 0.9)
    for variant, expected in {
        "online": best,
        "offline": best,
        "unconditioned": 0,
        "zero": 0,
    }.items():
        assert returns[variant] == pytest.approx(expected, abs=0.6), returns
    assert abs(returns["random"]) < best / 3
    heads = fitted.embed_agents(episodes, agents)[4]
    assert policies.offline.probabilities([0], [heads])[0, 0] > 0.9


def test_kinds_by_embeddings(biased_coins):
    _, fitted, episodes, agents = biased_coins
    kinds = embeddings.find_kinds(episodes, agents, model=fitted, kinds=2)
    assert kinds.labels.tolist() == [0, 1, 0, 1, 0, 1]
    with pytest.raises(InputError, match="numbered 0 to 1; tell `fit` how many there are"):
        fitted.embed([([0], [2])])


def test_a_branch_takes_no_long_steps_on_the_weights_of_a_new_context():
    rng, space = np.random.default_rng(0), embeddings.Space("either", 2)
    training = Training(hidden=(16,), batch=128, passes=1)
    learner = Learner(new_actor_critic(rng, space, space, 4, training), 0.9, training)
    seen, done = rng.integers(2, size=(2, 32, 4), dtype=np.int32)
    experience = embeddings.Experience(seen, done, 1.0 * done, np.ones((32, 4), bool))
    for _ in range(30):  # the learning rate falls to half
        learner.learn(experience, np.zeros((32, 4)), rng)
    branch = learner.branch()
    branch.learn(experience, rng.normal(size=(32, 4)), rng)
    step = np.abs(branch.networks["critic"]["input1"]).max()
    assert step == pytest.approx(training.learning_rate / 2, rel=0.01)  # Adam's first step
    assert not learner.networks["critic"]["input1"].any()
