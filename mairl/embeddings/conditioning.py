"""Policy optimisation conditioned on the other agent's embedding z.

    unconditioned   the same network, trained for as long, with z always zero
    online          z of the opponent's previous episode against the learner
    offline         z of a few of the opponent's episodes against others, taken together
    zero            the offline policy, given zeros (the mean training episode)
    random          the offline policy, given the z of an agent drawn at random

The unconditioned and offline policies share a first stage without z, and then each trains on
rewards for the same time. The online policy sees no more rewards: it starts as the offline one and
learns to act as that would, from what little the previous episode tells it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mairl.embeddings.arenas import Arena, Rollout
from mairl.embeddings.checks import Floats, Integers, generator, numbered, require
from mairl.embeddings.episodes import Episodes
from mairl.embeddings.groups import members
from mairl.embeddings.model import Model
from mairl.embeddings.networks import Array, Network, draw, forward, log_softmax
from mairl.embeddings.ppo import Act, Learner, Pupil, Training, new_actor_critic
from mairl.progress import progress
from verify.arguments import whole
from verify.errors import InputError

_EPISODES_IN_A_ROW = 4  # scored against one opponent, after an unscored first meeting


@dataclass(frozen=True, eq=False)
class Policy:
    """π(a | o, z). Observations come a row each, and `embeddings` has a row for each of them."""

    network: Network = field(repr=False)
    scale: float  # divides z

    def _outputs(self, observations: Array, embeddings: Floats) -> Array:
        contexts = (np.asarray(embeddings) / self.scale).astype(np.float32)
        return forward(self.network, np.asarray(observations), contexts)

    def act(self, observations: Array, embeddings: Floats, rng: np.random.Generator) -> Array:
        return draw(self.network, self._outputs(observations, embeddings), rng)

    def probabilities(self, observations: Array, embeddings: Floats) -> Floats:
        if "log_deviation" in self.network:
            raise InputError("this policy's actions are continuous; draw them with `act`")
        return np.exp(log_softmax(self._outputs(observations, embeddings).astype(np.float64)))

    def given(self, embeddings: Floats, rng: np.random.Generator) -> Act:
        """The policy as an arena calls it, with a row of `embeddings` per episode."""
        return lambda observations, lanes: self.act(observations, embeddings[lanes], rng)


class _Dossiers:
    """The embeddings of the opponents' episodes against others."""

    def __init__(self, model: Model, episodes: Episodes, agents: Iterable[Hashable], shots: int):
        require(model, Model, "model")
        self._model, self._sums, self._shots = model, model.sums(episodes), whole(shots, "shots", 1)
        self.rows = model.embed_sums(self._sums)
        self.agents, codes = numbered(agents, len(self.rows), "agents")
        self._own = members(codes)

    def lanes(self, count: int) -> Integers:
        """Every agent equally often, in about `count` episodes."""
        return np.tile(np.arange(len(self.agents)), max(1, round(count / len(self.agents))))

    def named(self, codes: Integers) -> list[Hashable]:
        return [self.agents[code] for code in codes]

    def summaries(self, codes: Integers, rng: np.random.Generator) -> Floats:
        chosen = (rng.permutation(self._own[code])[: self._shots] for code in codes)
        return self._model.embed_sums(np.stack([self._sums[some].sum(axis=0) for some in chosen]))


@dataclass(frozen=True, eq=False)
class ConditionedPolicies:
    model: Model = field(repr=False)
    shots: int
    unconditioned: Policy
    online: Policy
    offline: Policy

    def returns(
        self,
        arena: Arena,
        episodes: Episodes,
        agents: Iterable[Hashable],
        *,
        matches: int = 1000,
        seed: int = 0,
    ) -> dict[str, float]:
        """Each variant's mean discounted return over about `matches` matches against `agents`.

        `episodes` are those agents' games with others, from which offline embeddings come.
        """
        require(arena, Arena, "arena")
        dossiers = _Dossiers(self.model, episodes, agents, self.shots)
        codes = dossiers.lanes(whole(matches, "matches", 1) // _EPISODES_IN_A_ROW)
        opponents, nothing = dossiers.named(codes), np.zeros((len(codes), self.model.size))

        def mean_return(policy: Policy, context: Callable[[], Floats] | None) -> float:
            # Every variant meets the same luck, so that differences between them are less noisy.
            own, first, *scored = generator(seed).spawn(2 + _EPISODES_IN_A_ROW)
            if context is None:
                last = arena.play(policy.given(nothing, own), opponents, first)
            totals = []
            for luck in scored:
                z = self.model.embed(last.opponents) if context is None else context()
                last = arena.play(policy.given(z, own), opponents, luck)
                totals.append(_returns(last, arena.discount))
            return float(np.mean(totals))

        draws = generator(seed)
        return {
            "unconditioned": mean_return(self.unconditioned, lambda: nothing),
            "online": mean_return(self.online, None),
            "offline": mean_return(self.offline, lambda: dossiers.summaries(codes, draws)),
            "zero": mean_return(self.offline, lambda: nothing),
            "random": mean_return(
                self.offline, lambda: dossiers.summaries(draws.permutation(codes), draws)
            ),
        }


def _returns(rollout: Rollout, discount: float) -> Floats:
    rewards = rollout.learner.rewards * rollout.learner.alive
    return rewards @ discount ** np.arange(rewards.shape[1])


def condition(
    arena: Arena,
    model: Model,
    episodes: Episodes,
    agents: Iterable[Hashable],
    *,
    shots: int = 5,
    training: Training = Training(),  # noqa: B008 (frozen)
    seed: int = 0,
) -> ConditionedPolicies:
    """Train new policies against `agents`, whose games with others are `episodes`."""
    require(arena, Arena, "arena")
    require(training, Training, "training")
    dossiers, rng = _Dossiers(model, episodes, agents, shots), generator(seed)
    codes = dossiers.lanes(training.episodes)
    opponents: Sequence[Hashable] = dossiers.named(codes)
    scale = float(np.sqrt((dossiers.rows**2).mean())) or 1.0
    nothing: Floats = np.zeros((len(codes), model.size))

    def policy(learner: Learner | Pupil) -> Policy:
        return Policy(learner.networks["actor"], scale)

    def play(learner: Learner | Pupil, z: Floats) -> Rollout:
        bar.update(1)
        return arena.play(policy(learner).given(z, rng), opponents, rng)

    def trained(learner: Learner, rounds: int, context: Callable[[], Floats]) -> Learner:
        for _ in range(rounds):
            z = context()
            learner.learn(play(learner, z).learner, z / scale, rng)
        return learner

    networks = new_actor_critic(rng, arena.observations, arena.actions, model.size, training)
    both_stages = replace(training, rounds=training.shared_rounds + training.rounds)
    with progress(total=both_stages.rounds + 2 * training.rounds, description="policies") as bar:
        # The rate falls once, over both stages: raised again, it undoes some of the first.
        shared = Learner(networks, arena.discount, both_stages)
        trained(shared, training.shared_rounds, lambda: nothing)
        unconditioned, offline = (
            trained(shared.branch(), training.rounds, context)
            for context in (lambda: nothing, lambda: dossiers.summaries(codes, rng))
        )
        online, z = Pupil(offline.networks, training), nothing
        for _ in range(training.rounds):
            last, teacher = (
                play(online, z),
                policy(offline).given(dossiers.summaries(codes, rng), rng),
            )
            online.learn(last.learner, z / scale, teacher, rng)
            meets_again = rng.integers(1 + _EPISODES_IN_A_ROW, size=(len(codes), 1)) > 0
            z = model.embed(last.opponents) * meets_again  # a first meeting has z = 0
    return ConditionedPolicies(model, shots, policy(unconditioned), policy(online), policy(offline))
