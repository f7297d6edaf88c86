"""The Nash gap as a careful user of each peer would compute it, from the same arrays as mairl."""

from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.games import Arrays


def induced(transitions: Any, policy: list[Any], reward: Any, player: int) -> tuple[Any, Any]:
    """A player's MDP while the others keep to the policy: rows (s, own action), and rewards."""
    shape = reward.shape[1:]
    others = [np.ones_like(own) if k == player else own for k, own in enumerate(policy)]
    weights = reduce(lambda x, y: (x[:, :, None] * y[:, None]).reshape(len(x), -1), others)
    width = weights.shape[1] // shape[player + 1]
    columns = np.moveaxis(np.arange(weights.size).reshape(shape), player + 1, 1).ravel()
    indptr = np.arange(0, weights.size + 1, width)
    average = sparse.csr_array((weights.ravel()[columns], columns, indptr))
    average.resize(average.shape[0], weights.size)
    return average @ transitions, average @ reward[player].ravel()


def mixed(rows: Any, rewards: Any, own: Any) -> tuple[Any, Any]:
    """The chain that a player's own policy makes of its MDP."""
    indptr = np.arange(0, own.size + 1, own.shape[1])
    average = sparse.csr_array((own.ravel(), np.arange(own.size), indptr))
    return average @ rows, average @ rewards


def quantecon(arrays: Arrays, sweeps: int, method: str = "modified_policy_iteration") -> float:
    from quantecon.markov import DiscreteDP

    def solve(rows: Any, rewards: Any) -> Any:
        states, actions = np.divmod(np.arange(rows.shape[0]), rows.shape[0] // rows.shape[1])
        process = DiscreteDP(rewards, rows, float(arrays.discount), states, actions)
        return process.solve(
            method, epsilon=1e-9 / float(1 - arrays.discount), k=sweeps, max_iter=100_000
        ).v

    gaps = []
    for player, own in enumerate(arrays.policy):
        process = induced(arrays.transitions, arrays.policy, arrays.reward, player)
        gaps.append((solve(*process) - solve(*mixed(*process, own))).max())
    return float(max(gaps))


def _whole(arrays: Arrays) -> Any:
    """Each player's MDP and chain in integers, with the denominators of chances and rewards.

    The exact peers are told that chances are tenths and policies twelfths; mairl finds that out.
    """
    tenths = (arrays.transitions * 10).rint().astype(np.int64)
    twelfths = [np.rint(own * 12).astype(np.int64) for own in arrays.policy]
    scale = 12 ** (len(twelfths) - 1)
    for player, own in enumerate(twelfths):
        process = induced(tenths, twelfths, arrays.reward, player)
        yield (*process, 10 * scale, scale), (*mixed(*process, own), 120 * scale, 12 * scale)


def flint_script(arrays: Arrays) -> Fraction:
    """A float warm start, then exact policy iteration on FLINT's Dixon solver."""
    from flint import fmpq, fmpq_mat, fmpz_mat

    top, bottom = arrays.discount.as_integer_ratio()
    size = arrays.transitions.shape[1]

    def evaluate(rows: Any, rewards: Any, chances: int, payoffs: int) -> Any:
        system = bottom * chances * np.eye(size, dtype=np.int64) - top * rows.toarray()
        right = fmpq_mat(size, 1, (rewards * (bottom * chances // payoffs)).tolist())
        return fmpq_mat(fmpz_mat(system.tolist())).solve(right, algorithm="dixon")

    gap = fmpq(0)
    for (rows, rewards, chances, payoffs), chain in _whole(arrays):
        first, values = np.arange(0, len(rewards), len(rewards) // size), np.zeros(size)
        for _ in range(300):
            q = (rewards / payoffs + top / bottom / chances * (rows @ values)).reshape(size, -1)
            values = q.max(axis=1)
        picks = first + q.argmax(axis=1)
        while True:
            best = evaluate(rows[picks], rewards[picks], chances, payoffs)
            numerators, denominator = best.numer_denom()
            ahead = np.array(numerators.entries(), dtype=object)[rows.indices]
            q = top * np.add.reduceat(ahead * rows.data.astype(object), rows.indptr[:-1])
            q += rewards.astype(object) * (denominator * (bottom * chances // payoffs))
            better = first + q.reshape(size, -1).argmax(axis=1)
            if (q[better] == q[picks]).all():
                break
            picks = better
        gap = max(gap, *(best - evaluate(*chain)).entries())
    return Fraction(int(gap.p), int(gap.q))


def storm(arrays: Arrays, method: str) -> Fraction:
    """Storm's exact engine. The discount is a jump to a sink, and rewards are shifted above 0."""
    import stormpy
    from stormpy import Rational, datastructures, environments, models

    top, bottom = arrays.discount.as_integer_ratio()
    size, lowest = arrays.transitions.shape[1], int(arrays.reward.min())
    environment = environments.exact()
    environment.solver().min_max().method = getattr(environments.MinMaxMethod, method)
    question = stormpy.parse_property('Rmax=? [F "sink"]')

    def solve(rows: Any, rewards: Any, chances: int, payoffs: int) -> list[Fraction]:
        rows.sort_indices()
        builder = datastructures.SparseMatrixBuilder[Rational](
            force_dimensions=False, has_custom_row_grouping=True
        )
        for row in range(len(rewards) + 1):
            if row % (len(rewards) // size) == 0:
                builder.new_row_group(row)
            if row < len(rewards):
                entries = slice(*rows.indptr[row : row + 2])
                for column, chance in zip(
                    rows.indices[entries].tolist(), rows.data[entries].tolist()
                ):
                    builder.add_next_value(
                        row, column, Rational(f"{top * chance}/{bottom * chances}")
                    )
            builder.add_next_value(
                row, size, Rational(str(1 - arrays.discount if row < len(rewards) else 1))
            )
        labels = models.StateLabeling(size + 1)
        for label, state in (("init", 0), ("sink", size)):
            labels.add_label(label)
            labels.add_label_to_state(label, state)
        earned = [Rational(f"{r - lowest * payoffs}/{payoffs}") for r in rewards.tolist()] + [
            Rational(0)
        ]
        reward = models.SparseRewardModel[Rational](optional_state_action_reward_vector=earned)
        parts = models.SparseModelComponents[Rational](builder.build(), labels, {"": reward})
        result = stormpy.model_checking(
            models.SparseMdp[Rational](parts), question, environment=environment
        )
        return [Fraction(str(result.get_value(state))) for state in range(size)]

    return max(w - v for mdp, chain in _whole(arrays) for w, v in zip(solve(*mdp), solve(*chain)))


def gambit(payoffs: Any, policy: list[list[Fraction]]) -> Fraction:
    import pygambit

    game = pygambit.StrategicGame.from_arrays(*payoffs)
    return Fraction(game.mixed_strategy_profile(data=policy, rational=True).max_regret())
